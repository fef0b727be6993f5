"""Data sets from OpenML, kept in `data_dir` as Parquet files.

The `openml` package gives the server and the user's key. Its own downloads have no timeout, and a
cache that two runs cannot share.
"""

from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from credal_exp.cache import write_whole
from credal_exp.data.arff_files import read_arff
from credal_exp.data.downloads import DownloadError, checked, explained, fetch


def openml_table(
    dataset_id: int,
    data_dir: Path,
    check: Callable[[pd.DataFrame], object] = lambda table: None,
    read: Callable[[bytes], pd.DataFrame] = lambda content: read_arff(content.decode()),
) -> pd.DataFrame:
    """Return a data set, which is kept if `check` passes.

    Its default targets are its last columns, and `attrs["targets"]` names them.
    """
    path, what = data_dir / "openml" / f"{dataset_id}.parquet", f"OpenML data set {dataset_id}"
    if path.exists():
        return pd.read_parquet(path)
    import openml

    key = {"api_key": openml.config.apikey} if openml.config.apikey else None
    with explained(what, f"copy {path.name} into {path.parent} from a machine that has it"):
        url = f"{openml.config.server.rstrip('/')}/data/{dataset_id}"
        facts = ElementTree.fromstring(fetch(url, key))
        content = fetch(facts.findtext("{*}url", ""), key)
        checked(content, "md5", facts.findtext("{*}md5_checksum"))
    try:
        table = read(content)
    except Exception as error:  # the parsers have errors of their own
        raise DownloadError(f"{what} could not be read as a table: {error}") from error

    def columns(field: str) -> list[str]:
        texts = [element.text or "" for element in facts.iterfind("{*}" + field)]
        named = {*texts, *(name.strip(" \"'") for text in texts for name in text.split(","))}
        return [column for column in table.columns if column in named]

    targets = columns("default_target_attribute")
    features = table.columns.drop(
        targets + columns("row_id_attribute") + columns("ignore_attribute")
    )
    table = table[[*features, *targets]]
    table.attrs["targets"] = targets
    check(table)
    write_whole(path, table.to_parquet)
    return table
