"""The run folder. Files arrive in it whole, and no file that a run did not write is ever lost."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from credal_exp.errors import UserError
from credal_exp.run.csv_files import column_names, read_csv

FORMAT = 1
RECORD = "run.json"
DRAFT_PREFIX = ".credal-exp-draft-"
NAME_COLUMNS = ["dataset", "predictor", "distance", "score", "ensemble"]


@dataclass(frozen=True)
class Run:
    """A finished run: the folder with its CSV files, and what its `run.json` holds."""

    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """Return the run that is stored in `folder`."""
        record = _stored_record(folder)
        if not record:
            raise UserError(f"{folder} has no {RECORD} of a run; pass out=FOLDER of a finished run")
        if record["format"] > FORMAT:
            raise UserError(f"{folder} is in format {record['format']}; upgrade credal-exp")
        return cls(folder, record)

    @property
    def config(self) -> dict[str, Any]:
        return self.record["config"]

    def columns(self, name: str) -> list[str]:
        """Return the columns of `name`.csv."""
        return column_names(self.folder / f"{name}.csv")

    def table(
        self, name: str, text: list[str] = NAME_COLUMNS, only: list[str] | None = None
    ) -> pd.DataFrame:
        """Return `name`.csv."""
        try:
            return read_csv(self.folder / f"{name}.csv", text, only)
        except (OSError, ValueError, KeyError) as error:
            raise UserError(f"{self.folder / name}.csv is missing or damaged: {error}") from error


def check_writable(folder: Path, key: str) -> None:
    """Raise if files could not be written into `folder`. Nothing is left behind."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(
            f"cannot write to {folder}: {error.strerror}; pass another {key}="
        ) from error


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, on the same disk, in which to prepare the files for `publish`."""
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.glob(f"{DRAFT_PREFIX}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as draft:
        yield Path(draft)


def publish(draft: Path, folder: Path, record: dict[str, Any], keep_earlier: bool) -> list[str]:
    """Move the draft's files into `folder`, with `run.json` last, and return notes for the user.

    An earlier run's files are replaced, unless they were edited. Any other file that is in the
    way gets a new name.
    """
    earlier = _stored_record(folder)
    owned = earlier.get("files", {}) | ({RECORD: _digest(folder / RECORD)} if earlier else {})
    files = {path.name: _digest(path) for path in sorted(draft.iterdir())}
    listed = earlier["files"] | files if keep_earlier else files
    text = json.dumps({"format": FORMAT, **record, "files": listed}, indent=2, ensure_ascii=False)
    (draft / RECORD).write_text(text + "\n", encoding="utf-8")

    notes = []
    for name in [*files, RECORD]:
        path = folder / name
        if path.exists() and _digest(path) not in (owned.get(name, ""), files.get(name, "")):
            spares = (path.with_stem(f"{path.stem}.kept-{n}") for n in count(1))
            spare = path.rename(next(spare for spare in spares if not spare.exists()))
            notes.append(f"{path} was not written by a run, and is now {spare.name}.")
        (draft / name).replace(path)
    for path in folder.iterdir():
        if (
            path.name not in (*listed, RECORD)
            and path.name in owned
            and _digest(path) == owned[path.name]
        ):
            path.unlink()
    return notes


def _stored_record(folder: Path) -> dict[str, Any]:
    """Return the folder's `run.json`, or nothing if it has none that a run wrote."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(record, dict) and {"format", "config", "files"} <= set(record)
    return record if is_ours else {}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
