"""From a user's table to a data set, and from a table of new rows to its features."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats
from credal_exp.data.columns import decimal_mark, feature_values, infer_feature, is_gap, numbers
from credal_exp.data.dataset import Dataset, Feature, label_codes
from credal_exp.data.files import Table
from credal_exp.data.limits import FEWEST_ROWS, check_limits
from credal_exp.data.reading import ReadOptions
from credal_exp.errors import UserError

MARKS = {"point": ".", "comma": ","}


def to_dataset(
    table: Table, name: str, source: str, reading: ReadOptions, unlearned: Collection[str] = ()
) -> Dataset:
    """Return the labelled rows of a table, with its columns typed."""
    ignored = {table.find(column) for column in reading.ignore}
    categorical = {table.find(column) for column in reading.categorical}
    names = [column for column in table.cells.columns if column not in ignored]
    if len(names) < 2:
        raise UserError(f"{table.where} needs a class column and a feature, but has only {names}")
    target = names[-1] if reading.target is None else table.find(reading.target, "target column")
    unlearned = {column.strip().casefold() for column in unlearned}
    names = [column for column in names if column != target and column.casefold() not in unlearned]
    labels = table.text(target)
    _check_header(table, names, target)
    mark = mark_of(
        table, [name for name in names if name not in categorical | table.nominal], reading
    )

    features, columns, notes = [], [], []
    for column in names:
        feature = infer_feature(table, column, mark, column in categorical | table.nominal)
        values = feature_values(table, column, feature, mark)
        if is_gap(table.cells[column]).all():
            notes.append(f"Left out column {column!r}: it is empty.")
        elif column not in categorical and _is_identifier(feature, values):
            notes.append(f"Left out column {column!r}: it is a row number or an identifier.")
        else:
            features.append(feature)
            columns.append(values)
    if not features:
        raise UserError(" ".join([f"{table.where} has no feature to learn from.", *notes]))

    labelled = (labels != "").to_numpy()
    _check_target(
        table.where, target, labels[labelled], mark, target in categorical | table.nominal
    )
    y, classes = label_codes(labels[labelled])
    if alike := [n for n, c in Counter(map(str.casefold, classes)).items() if c > 1]:
        twins = " and ".join(repr(label) for label in classes if label.casefold() == alike[0])
        notes.append(f"The labels {twins} differ only in letter case, and are separate classes.")
    X = np.column_stack(columns)[labelled]
    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(f.kind for f in features).items())
    left_out = f", and left out {(~labelled).sum():,} without a label" if not labelled.all() else ""
    shown = ", ".join(
        f"{label} ({n:,})" for label, n in zip(classes[:12], np.bincount(y), strict=False)
    )
    summary = (
        f"Read {table.where}: {len(y):,} rows with {len(features):,} features ({kinds}){left_out}.",
        f"Target {target!r} has {len(classes)} classes: {shown}{', ...' * (len(classes) > 12)}.",
    )
    rows = (table.cells.index - table.cells.index[0]).to_numpy()[labelled]
    return Dataset(name, source, X, y, classes, tuple(features), rows, (*summary, *notes))


def features_of(table: Table, features: Sequence[Feature], reading: ReadOptions) -> Floats:
    """Return the features of new rows, from the columns of the same names."""
    columns = [table.find(feature.name, "feature column") for feature in features]
    numeric = [c for c, feature in zip(columns, features, strict=True) if feature.kind == "number"]
    mark = mark_of(table, numeric, reading)
    X = np.empty((len(table.cells), len(features)), order="F")
    for j, (column, feature) in enumerate(zip(columns, features, strict=True)):
        X[:, j] = feature_values(table, column, feature, mark)
    return X


def number_columns(table: Table, columns: Sequence[str], reading: ReadOptions) -> Floats:
    """Return columns in which every cell has to be a number."""
    mark = mark_of(table, list(columns), reading)
    values = np.column_stack([numbers(table.cells[column], mark) for column in columns])
    for column, bad in zip(columns, ~np.isfinite(values.T), strict=True):
        if bad.any():
            raise table.fault(column, bad, "is not a finite number")
    return values


def mark_of(table: Table, columns: list[str], reading: ReadOptions) -> str:
    """Return the decimal mark: the user's, or else the one that the cells show."""
    return MARKS[reading.decimal] if reading.decimal else decimal_mark(table, columns)


def _is_identifier(feature: Feature, values: Floats) -> bool:
    if feature.kind == "text":
        present = (values >= 0).sum()
        return len(feature.categories) == present > len(values) / 2
    if feature.kind == "date" or (values != np.round(values)).any():
        return False
    # Consecutive integers in any order, or rising ones from which a few rows were deleted.
    rising = (np.diff(values) > 0).all() and np.ptp(values) < 2 * len(values)
    return bool(rising or (np.diff(np.sort(values)) == 1).all())


def _check_header(table: Table, names: list[str], target: str) -> None:
    values = numbers(pd.Series(names, dtype="str").str.replace(",", "."), ".")
    numbered = len(values) > 1 and (np.diff(values) == 1).all()
    if np.isfinite(values).any() and not numbered and (table.text(target) == target).any():
        raise UserError(f"{table.where} starts with data; add a header row that names the columns")


def _check_target(where: str, target: str, labels: pd.Series, mark: str, trusted: bool) -> None:
    distinct = pd.Series(labels.unique())
    n, K = len(labels), len(distinct)
    column = f"{where}, target column {target!r}"
    if n < FEWEST_ROWS:
        raise UserError(f"{column}: only {n} rows have a label, and {FEWEST_ROWS} are needed")
    if K < 2:
        raise UserError(f"{column}: every row has the one class {distinct[0]!r}; two are needed")
    values = numbers(distinct, mark)
    numeric = np.isfinite(values).mean() > 0.5
    fractional = numeric and (np.nan_to_num(values) % 1 != 0).any()
    continuous = (fractional and K > 10) or (numeric and max(20, n / 5) < K)
    if not trusted and (continuous or 0.7 * n < K):
        raise UserError(
            f"{column}: {K:,} values in {n:,} rows look {'continuous' if numeric else 'like names'}"
            f", not like classes. Name the class column with target=, or insist with "
            f"'categorical=[{target}]'"
        )
    check_limits(column, classes=K)
