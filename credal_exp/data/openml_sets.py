"""Data sets from OpenML, kept in `data_dir` as Parquet files.

The `openml` package gives the server and the user's key. Its own downloads have no timeout, and a
cache that two runs cannot share.
"""

import io
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from credal_exp.data.arff_files import read_arff
from credal_exp.data.downloads import DownloadError, checked, explained, fetch
from credal_exp.drafts import write_whole


def openml_table(
    dataset_id: int,
    data_dir: Path,
    check: Callable[[pd.DataFrame], object] = lambda table: None,
    read: Callable[[bytes], pd.DataFrame] = lambda content: read_arff(_as_text(content)),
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
        arff = facts.findtext("{*}url")
        if arff:
            content = checked(fetch(arff, key), "md5", facts.findtext("{*}md5_checksum"))
        else:  # that file is on another host, which gets no key, and it has no checksum
            content = fetch(facts.findtext("{*}parquet_url", ""))
    try:
        table = read(content) if arff else pd.read_parquet(io.BytesIO(content))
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


def _as_text(content: bytes) -> str:
    """Return a file's text. Some are not UTF-8, and escapes keep their other letters distinct."""
    return content.decode(errors="backslashreplace")
