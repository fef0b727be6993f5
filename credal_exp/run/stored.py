"""Reading a run folder."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from credal_exp.errors import UserError
from credal_exp.run.csv_files import column_names, read_csv

FORMAT = 1
RECORD = "run.json"
NAME_COLUMNS = ["dataset", "predictor", "distance", "score", "ensemble"]
# Where and how a run was made, which has no part in its results.
CIRCUMSTANCES = ("data_dir", "n_jobs", "backend", "cache", "cache_dir", "out", "note")


@dataclass(frozen=True)
class Run:
    """A finished run: the folder with its CSV files, and what its `run.json` holds."""

    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Run":
        """Return the run that is stored in `folder`."""
        record = stored_record(folder)
        if not record:
            raise UserError(f"{folder} has no {RECORD} of a finished run, or it is damaged")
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


def stored_record(folder: Path) -> dict[str, Any]:
    """Return the folder's `run.json`, or nothing if it has none that a run wrote."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return {}
    match record:
        case {"format": int(), "config": {"task": {"name": str()}}, "files": dict()}:
            return dict(record)
    return {}


def flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each key, as `ensemble.max_depth`, with its value."""
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def result_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys of a configuration that its results can depend on."""
    return dict(flattened({key: v for key, v in config.items() if key not in CIRCUMSTANCES}))
