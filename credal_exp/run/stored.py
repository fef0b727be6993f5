"""Reading a run folder."""

import io
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

from credal_exp.errors import UserError
from credal_exp.run.csv_files import column_names, read_csv

FORMAT = 1
RECORD, EARLIER = "run.json", "earlier"
TEXT_COLUMNS = [
    *("dataset", "predictor", "distance", "score", "ensemble", "method", "versus", "run"),
    *("versus_run", "prediction", "set", "class", "in_set", "unfamiliar", "answer", "column"),
]
# Where and how a run was made, which has no part in its results.
CIRCUMSTANCES = ("data_dir", "n_jobs", "backend", "cache", "cache_dir", "out", "note")


@dataclass(frozen=True)
class Run:
    """A finished run: the folder with its CSV files, and what its `run.json` holds."""

    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Run:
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

    @property
    def task(self) -> str:
        return self.config["task"]["name"]

    @property
    def utility(self) -> str:
        """The column of the utility that the run's sets aim at."""
        return self.record.get("utility", "u65")

    @property
    def against(self) -> str | None:
        """The one method that is tested against each other, if not all pairs are."""
        return self.config["task"].get("against")

    @property
    def is_on_own_tables(self) -> bool:
        """Whether none of its data sets is the paper's."""
        datasets = self.record["datasets"]
        return all(d["source"] == "file" or d["name"].startswith("openml:") for d in datasets)

    def compared_folders(self) -> list[Path]:
        """Return the folders of the runs that a comparison joins.

        If it was set aside, a sweep's jobs went with it. Other runs stayed where they were.
        """
        was_set_aside = self.folder.resolve().parent.name == EARLIER
        origin = self.folder / "../.." if was_set_aside else self.folder
        names = [each["folder"] for each in self.record.get("runs", ())]
        return [(self.folder if name.isdigit() else origin) / name for name in names]

    def has(self, file: str) -> bool:
        """Return whether it has a file, which a run of an earlier release may lack."""
        return (self.folder / file).exists()

    def kept_columns(self) -> list[str]:
        """Return the user's own columns in `predictions.csv`, which come after each class's."""
        columns = column_names(self.folder / "predictions.csv")
        own = [
            i for i, c in enumerate(columns) if c.startswith("in_") and f"lower_{c[3:]}" in columns
        ]
        return [name for name in columns[max(own) + 1 :] if name != "reject"]

    def table(self, name: str, only: list[str] | None = None) -> pd.DataFrame:
        """Return `name`.csv, in which names, labels and the values of a sweep's keys are text."""
        try:
            text = [*TEXT_COLUMNS, *self.record.get("keys", ())]
            if name in ("predictions", "label_next"):
                text = ["prediction", "set", "reasons", *self.kept_columns()]
                if self._has_named_rows():
                    text.append("row")
            return read_csv(self.folder / f"{name}.csv", text, only)
        except (OSError, ValueError, KeyError) as error:
            raise UserError(f"{self.folder / name}.csv is missing or damaged: {error}") from error

    def missed_rows(self, dataset: str, noise: float, predictor: str) -> pd.DataFrame:
        """Return the `row`, `truth` and `set` where a set of the first repeat lacks the truth,
        with its `p_truth` unless the run is from an earlier release."""
        case = {"dataset": dataset, "predictor": predictor, "repeat": 0}
        filters = [(name, "=", value) for name, value in case.items()]
        with (self.folder / "rows.parquet").open("rb") as file:
            wanted = {"noise", "row", "truth", "set", "p_truth"} & {*pq.read_schema(file).names}
            rows = pq.read_table(file, columns=list(wanted), filters=filters)
        rows = rows.filter(np.isclose(rows["noise"], noise, rtol=1e-5, atol=0)).combine_chunks()
        owners = pc.list_parent_indices(rows["set"])
        held = owners.filter(pc.equal(pc.list_flatten(rows["set"]), rows["truth"].take(owners)))
        missed = rows.take(np.setdiff1d(np.arange(len(rows)), held)).sort_by("row")
        return missed.drop_columns("noise").to_pandas()

    def _has_named_rows(self) -> bool:
        return self.task == "decide" and not self.config["task"]["input"].lower().endswith(".npy")


def load_run(folder: str | os.PathLike[str]) -> dict[str, pd.DataFrame]:
    """Return the tables of a run folder, from this release or any earlier one.

    Parameters
    ----------
    folder : path
        The `out` of a run.

    Returns
    -------
    dict of str to pandas.DataFrame
        Each table, by its file's name without the ending. Names and labels are text, as they were
        typed. In the table `rows`, a `set` is a list of labels.

    Examples
    --------
    >>> from credal_exp.cli import main
    >>> status = main(["task=simplex", "cache=false", "out=picture"])  # doctest: +ELLIPSIS
    <BLANKLINE>
    The representative
    ...
    >>> sorted(load_run("picture"))
    ['members']
    """
    run, tables = Run.open(Path(folder).expanduser()), {}
    for path in (run.folder / Path(name).name for name in run.record["files"]):
        if path.suffix == ".csv":
            tables[path.stem] = _with_numbers(run.table(path.stem), run.record.get("keys", ()))
        elif path.suffix == ".parquet" and path.exists():  # it is large, and often not shared
            rows = pd.read_parquet(io.BytesIO(path.read_bytes()))
            tables[path.stem] = rows.assign(set=[labels.tolist() for labels in rows["set"]])
    return tables


def _with_numbers(table: pd.DataFrame, keys: Collection[str]) -> pd.DataFrame:
    """Return the table with a sweep's keys as numbers, where all their values are."""
    for key in set(keys) & set(table) - set(TEXT_COLUMNS):
        with suppress(ValueError):
            table[key] = pd.to_numeric(table[key])
    return table


def stored_record(folder: Path) -> dict[str, Any]:
    """Return the folder's `run.json`, or nothing if it has none that a run wrote."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except OSError, ValueError:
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
