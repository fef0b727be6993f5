"""Fetching files into `data_dir`. Only whole, checked files are kept."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from credal_exp.data.catalogue import CATALOGUE
from credal_exp.drafts import write_whole
from credal_exp.errors import UserError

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
