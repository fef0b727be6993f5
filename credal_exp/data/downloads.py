"""Fetching data into `data_dir`. Only whole, checked files are kept."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partialmethod
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import platformdirs

from credal_exp.cache import write_whole
from credal_exp.data.catalogue import CATALOGUE
from credal_exp.errors import UserError

AUTHORS_URL = (
    "https://raw.githubusercontent.com/Haifei-ZHANG/Probability-Sets-Model/"
    "2eb5733d872f4561b1b1f9b4ad231161e35e90fd/data"
)
USER_CACHE = platformdirs.user_cache_path("credal-exp")
PATIENCE = 15  # seconds of silence from a server


class DownloadError(UserError):
    """Data could not be had."""


def authors_file(name: str, data_dir: Path) -> Path:
    """Return the path of the file behind the published table, downloading it if need be."""
    path, expected = data_dir / "authors" / f"{name}.csv", CATALOGUE[name].sha256
    if not path.exists():
        import requests

        url = f"{os.environ.get('CREDAL_EXP_AUTHORS_URL', AUTHORS_URL)}/{name}.csv"
        with _explained(url, f"put the file at {path}"):
            response = requests.get(url, timeout=PATIENCE)
            response.raise_for_status()
            if hashlib.sha256(response.content).hexdigest() != expected:
                raise ValueError("its SHA-256 checksum is wrong")
        write_whole(path, lambda draft: draft.write_bytes(response.content))
    elif hashlib.sha256(path.read_bytes()).hexdigest() != expected:
        raise DownloadError(
            f"{path} is not the authors' file: its SHA-256 checksum differs. "
            "Move it away to have it downloaded, or pass another data_dir"
        )
    return path


def openml_table(
    dataset_id: int,
    data_dir: Path,
    check: Callable[[pd.DataFrame], object] = lambda table: None,
    read: Callable[[Any], pd.DataFrame] = lambda dataset: dataset.get_data()[0],
) -> pd.DataFrame:
    """Return an OpenML data set, with its default target last. It is kept if `check` passes."""
    path = data_dir / "openml" / f"{dataset_id}.parquet"
    if path.exists():
        return pd.read_parquet(path)
    way_out = f"copy {path.name} into {path.parent} from a machine that has it"
    with _explained(f"OpenML data set {dataset_id}", way_out), _careful_openml() as openml:
        dataset = openml.datasets.get_dataset(dataset_id, download_data=True)
        table, target = read(dataset), dataset.default_target_attribute
    table = table[sorted(table.columns, key=lambda column: column == target)]
    table = table.apply(lambda c: c.sparse.to_dense() if hasattr(c, "sparse") else c)
    check(table)
    write_whole(path, table.to_parquet)
    return table


@contextmanager
def _careful_openml() -> Iterator[Any]:
    """Yield `openml` with a timeout, which it lacks, and with a cache of its own that a broken
    download cannot outlive."""
    import openml
    import requests

    patient = partialmethod(requests.Session.request, timeout=PATIENCE)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.multiple(
            openml.config, _root_cache_directory=Path(folder), connection_n_retries=1
        ),
        mock.patch.object(requests.Session, "request", patient),
        mock.patch.dict(os.environ, OPENML_SKIP_PARQUET="true"),
        # It logs a warning through the root logger for each uncompressed reply.
        mock.patch.object(logging.root, "handlers", [logging.NullHandler()]),
    ):
        yield openml


@contextmanager
def _explained(what: str, way_out: str) -> Iterator[None]:
    import requests

    try:
        yield
    except Exception as error:  # network, server, checksum or parser: the way out is the same
        if isinstance(error, requests.Timeout) or "timed out" in str(error):
            cause = f"the server sent nothing for {PATIENCE} seconds"
        elif isinstance(error, requests.exceptions.ChunkedEncodingError):
            cause = "the file was cut off"
        elif isinstance(error, requests.ConnectionError):
            cause = "the connection was refused, or the server could not be reached"
        else:
            cause = " ".join(str(error).split())[:300]
        raise DownloadError(
            f"could not download {what}: {cause}. Try again, or {way_out}, "
            "or use dataset=bundled source=bundled, which needs no network"
        ) from error
