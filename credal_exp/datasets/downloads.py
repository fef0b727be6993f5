"""Fetching the authors' files and OpenML's sets into `data_dir`, whole and checked.

The `openml` package gives the server and the user's key. Its own downloads have no timeout, and a
cache that two runs cannot share.
"""

import hashlib
import io
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from credal_exp.datasets.catalogue import CATALOGUE
from credal_exp.drafts import write_whole
from credal_exp.errors import UserError
from credal_exp.readers.files import read_arff

AUTHORS_URL = (
    "https://raw.githubusercontent.com/Haifei-ZHANG/Probability-Sets-Model/"
    "2eb5733d872f4561b1b1f9b4ad231161e35e90fd/data"
)
PATIENCE = 15  # seconds of silence from a server
PAUSES = (0.5, 2, 6)  # seconds before each further try, while a server is busy
BUSY_STATUSES = (429, 500, 502, 503, 504)
OPENML_BUSY = "107"  # its code for a database that is overloaded
OPENML_BUSY_TEXT = b"Database connection error"  # with which its file server still answers 200
OPENML_KEY_TROUBLE = {
    "103": "OpenML does not accept the API key in your openml configuration; renew or remove it",
    "112": "it is private; put the API key of an account that may read it in your openml "
    "configuration",
}


class DownloadError(UserError):
    """Data could not be had."""


def authors_file(name: str, data_dir: Path) -> Path:
    """Return the path of the file behind the published table, downloading it if need be."""
    path, expected = data_dir / "authors" / f"{name}.csv", CATALOGUE[name].sha256
    if not path.exists():
        url = f"{os.environ.get('CREDAL_EXP_AUTHORS_URL', AUTHORS_URL)}/{name}.csv"
        with explained(url, f"put the file at {path}"):
            content = checked(fetch(url), "sha256", expected)
        write_whole(path, lambda draft: draft.write_bytes(content))
    elif hashlib.sha256(path.read_bytes()).hexdigest() != expected:
        raise DownloadError(
            f"{path} is not the authors' file: its SHA-256 checksum differs. "
            "Move it away to have it downloaded, or pass another data_dir"
        )
    return path


def fetch(url: str, query: dict[str, str] | None = None) -> bytes:
    """Return what a server has at `url`, asking again while it is busy."""
    import requests

    for pause in (0, *PAUSES):
        time.sleep(pause)
        response = requests.get(url, query, timeout=PATIENCE)
        if response.ok:
            if OPENML_BUSY_TEXT not in response.content[:1000]:
                return response.content
            answer = OPENML_BUSY_TEXT.decode()
            continue
        # The library's own message would show the query, which can hold an API key.
        said = dict(re.findall(r"<oml:(code|message)>(.*?)<", response.text))
        answer = said.get("message", f"{response.status_code} {response.reason}")
        if said.get("code") in OPENML_KEY_TROUBLE:
            raise PermissionError(OPENML_KEY_TROUBLE[said["code"]])
        if response.status_code not in BUSY_STATUSES and said.get("code") != OPENML_BUSY:
            raise LookupError(answer)
    raise OSError(f"the server kept answering {answer!r}")


def checked(content: bytes, algorithm: str, expected: str | None) -> bytes:
    """Return `content`, unless it has another checksum than the one that is expected."""
    if expected and hashlib.new(algorithm, content).hexdigest() != expected:
        raise OSError("its checksum is wrong")
    return content


@contextmanager
def explained(what: str, way_out: str) -> Iterator[None]:
    """Turn a failed download into a message that says whether to try again."""
    try:
        yield
    except LookupError as error:
        raise DownloadError(
            f"there is no {what} to download: the server answers {str(error)!r}"
        ) from error
    except PermissionError as error:
        raise DownloadError(f"could not download {what}: {error}") from error
    except (OSError, SyntaxError) as error:  # the network, the server, or a reply that is no XML
        raise DownloadError(
            f"could not download {what}: {_cause(error)}. Try again, or {way_out}, "
            "or use dataset=bundled source=bundled, which needs no network"
        ) from error


def _cause(error: Any) -> str:
    import requests

    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"the server sent nothing for {PATIENCE} seconds"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the file was cut off"
    if isinstance(error, requests.ConnectionError):
        return "the connection was refused, or the server could not be reached"
    return " ".join(str(error).split())[:300]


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
