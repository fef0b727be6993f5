"""From the names that users type to data sets."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from credal_exp.credal.checks import unknown
from credal_exp.datasets.catalogue import CATALOGUE, GROUPS
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.dependence import with_dependence
from credal_exp.datasets.downloads import DownloadError, authors_file, openml_table
from credal_exp.datasets.new_rows import with_test_rows
from credal_exp.datasets.user_tables import Purpose, to_dataset
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.readers.files import name_of, named_table, read_table
from credal_exp.schema.labels import class_codes, classes_among
from credal_exp.schema.numbers import numbers
from credal_exp.schema.schema import Schema
from credal_exp.schema.table import Table, as_text

SOURCES = ("auto", "bundled", "openml", "authors")
BUNDLED = Path(__file__).parent / "bundled"
CROSS_VALIDATION = Purpose()


def load_datasets(
    names: Sequence[str],
    source: str,
    data_dir: Path,
    reading: ReadOptions,
    purpose: Purpose = CROSS_VALIDATION,
) -> list[Dataset]:
    """Return the data sets that names, groups, `openml:ID`s and paths stand for."""
    wanted = list(dict.fromkeys(one for name in names for one in GROUPS.get(name, [name])))
    for name in wanted:
        _check_name(name, source)
    datasets = [_load(name, source, data_dir, reading, purpose) for name in wanted]
    for name, count in Counter(data.name for data in datasets).items():
        if count > 1:
            raise UserError(f"{count} data sets are named {name!r}; rename a file")
    return datasets


def _check_name(name: str, source: str) -> None:
    if name in CATALOGUE:
        if source not in ("auto", *_sources_of(name)):
            have = " or ".join(f"source={other}" for other in _sources_of(name))
            raise UserError(f"{name} has no copy in source={source}; use {have}, or source=auto")
    elif not re.fullmatch(r"openml:\d+", name) and not Path(name).expanduser().is_file():
        if Path(name).suffix or len(Path(name).parts) > 1:
            raise UserError(f"there is no file {name}")
        if "," in name:
            raise UserError(f"write several data sets as 'dataset=[{name}]', or sweep with -m")
        raise UserError(unknown("dataset", name, [*CATALOGUE, *GROUPS, "openml:ID", "a file"]))


def _sources_of(name: str) -> list[str]:
    """Return the sources that have a set. `auto` takes the first, whatever can be reached."""
    entry = CATALOGUE[name]
    have = {"bundled": entry.bundled, "openml": entry.openml, "authors": True}
    return [source for source in have if have[source]]


def _load(
    name: str, source: str, data_dir: Path, reading: ReadOptions, purpose: Purpose
) -> Dataset:
    if name in CATALOGUE:
        return _paper_set(name, _sources_of(name)[0] if source == "auto" else source, data_dir)
    if re.fullmatch(r"openml:\d+", name):
        return _openml_set(name, data_dir, reading, purpose)
    path = Path(name).expanduser()
    return _users_set(read_table(path, reading), name_of(path), "file", reading, purpose)


def _users_set(
    table: Table, name: str, source: str, reading: ReadOptions, purpose: Purpose
) -> Dataset:
    data = to_dataset(table, name, source, reading, purpose)
    tables = [table.rows(np.isin(np.arange(len(table.cells)), data.row_numbers))]
    if purpose.takes_test and reading.test is not None:
        data, test = with_test_rows(data, reading.test, reading)
        tables.append(test)
    return with_dependence(data, tables, reading)


def _openml_set(name: str, data_dir: Path, reading: ReadOptions, purpose: Purpose) -> Dataset:
    frame = openml_table(int(name.removeprefix("openml:")), data_dir)
    targets, table = frame.attrs.get("targets", frame.columns[-1:]), named_table(name, frame)
    if reading.target is None and len(targets) != 1:
        have = f"the default targets {', '.join(targets)}" if targets else "no default target"
        raise UserError(f"{name} has {have}; name the class column with target=")
    target = table.find(reading.target or targets[0], "target column")
    # Like the target, the others will not be known when a new row is predicted.
    others = [other for other in targets if other != target and target in targets]
    data = _users_set(
        replace(table, cells=table.cells.drop(columns=others)), name, "openml", reading, purpose
    )
    notes = [f"Left out column {other!r}: it is another target." for other in others]
    return replace(data, notes=(*data.notes, *notes))


def _paper_set(name: str, source: str, data_dir: Path) -> Dataset:
    if source == "openml":
        dataset_id = CATALOGUE[name].openml
        assert dataset_id is not None
        table = openml_table(dataset_id, data_dir, lambda table: _checked(name, source, table))
    else:
        path = BUNDLED / f"{name}.csv" if source == "bundled" else authors_file(name, data_dir)
        table = pd.read_csv(path)
    return _checked(name, source, table)


def _checked(name: str, source: str, table: pd.DataFrame) -> Dataset:
    """Return one of the paper's sets, cleaned up, if it has the shape that the paper gives."""
    if name == "dermatology":
        table = table.dropna()  # eight rows have no age
    if name == "vowel":
        table = table.loc[:, ~table.columns.str.contains("speaker|sex|train", case=False)]
    labels = classes_among(text := as_text(table.iloc[:, -1]))
    # OpenML has some ordinal features as nominal.
    columns = (as_text(c) if c.dtype.kind == "O" else c for _, c in table.iloc[:, :-1].items())
    X = np.column_stack([numbers(column, ".") for column in columns])
    shape = (*X.shape, len(labels))
    if shape != CATALOGUE[name].shape or np.isnan(X).any():
        raise DownloadError(
            f"{name} from source={source} has {shape} rows, features and classes, with "
            f"{np.isnan(X).sum()} gaps, not {CATALOGUE[name].shape} with none; use source=authors"
        )
    schema = Schema().fit(pd.DataFrame(X, columns=table.columns[:-1]))
    return Dataset(
        name, source, X, class_codes(text, labels), labels, schema, table.index.to_numpy()
    )
