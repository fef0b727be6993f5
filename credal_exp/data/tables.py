"""From a user's table to a data set: its target and its features."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.data.dataset import Dataset
from credal_exp.data.features import Feature
from credal_exp.data.headers import Expected
from credal_exp.data.labels import class_codes, classes_among, labels_in
from credal_exp.data.limits import FEWEST_ROWS, check_limits
from credal_exp.data.look_alikes import look_alikes
from credal_exp.data.numbers import numbers
from credal_exp.data.reading import ReadOptions
from credal_exp.data.schema import Schema
from credal_exp.data.screening import (
    group_hints,
    order_hints,
    without_non_features,
    without_recodings,
)
from credal_exp.data.table import Table
from credal_exp.errors import UserError
from credal_exp.wording import count_of, with_counts


class Use(NamedTuple):
    """What a table is read for. The columns `unlearned` are left out if it has them.

    A column that only recodes the target would make a score meaningless, but may be just what
    `predicts` new rows. A use that `takes_test` can be scored on a file of its own.
    """

    unlearned: Collection[str] = ()
    predicts: bool = False
    takes_test: bool = False


def to_dataset(table: Table, name: str, source: str, reading: ReadOptions, use: Use) -> Dataset:
    """Return the labelled rows of a table, with its columns typed."""
    target, names = _roles(table, reading, use)
    categorical, numeric = (
        {*map(table.find, given)} for given in (reading.categorical, reading.numeric)
    )
    if both := categorical & numeric:
        raise UserError(f"column {min(both)!r} cannot be both categorical and numeric")
    labels = labels_in(table, target, reading.unlabelled)
    labelled = (labels != "").to_numpy()
    n_unlabelled = int((others := table.filled_rows() & ~labelled).sum())
    unlabelled = (
        (table.rows(others), np.flatnonzero(others)) if n_unlabelled and use.predicts else None
    )
    classes = classes_among(labels[labelled].unique())
    _check_target(
        table, target, classes, int(labelled.sum()), target in categorical | table.nominal
    )
    y, table = class_codes(labels[labelled], classes), table.rows(labelled)

    schema = Schema(reading.mark, reading.dayfirst, sorted(categorical), sorted(numeric))
    X = schema.fit_transform(replace(table, cells=table.cells[names]))
    insisted = categorical | numeric
    schema, X, notes = without_non_features(table, schema, X, insisted)
    read = [*_description(table, target, schema.features_, X, y, classes, n_unlabelled)]
    schema, X, more = without_recodings(schema, X, y, insisted, keep=use.predicts)
    hints = [*group_hints(schema.features_, X, y)] if reading.group is None else []
    hints += order_hints(schema.features_, X) if reading.time is None else []
    expected = Expected(table.layout, target, tuple(feature.name for feature in schema.features_))
    notes = [*read, *look_alikes(classes, schema.features_), *table.notes, *notes, *more, *hints]
    places = np.flatnonzero(labelled)
    return Dataset(
        name, source, X, y, classes, schema, places, expected, tuple(notes), unlabelled=unlabelled
    )


def _roles(table: Table, reading: ReadOptions, use: Use) -> tuple[str, list[str]]:
    """Return the target, and the columns that may be features."""
    ignored = {*map(table.find, reading.ignore)}
    apart = {table.find(name, key) for key, name in reading.read("group", "time").items() if name}
    names = [column for column in table.cells if column not in ignored | apart]
    if len(names) < 2:
        raise UserError(f"{table.where} needs a class column and a feature, but has only {names}")
    target = names[-1] if reading.target is None else table.find(reading.target, "target column")
    if target in apart:
        raise UserError(f"{target!r} is the class column, so it cannot also be group= or time=")
    apart -= {*map(table.look_up, (*reading.numeric, *reading.categorical))}
    others = {target, *ignored, *apart, *map(table.look_up, use.unlearned)}
    return target, [column for column in table.cells if column not in others]


def _description(
    table: Table,
    target: str,
    features: Sequence[Feature],
    X: Floats,
    y: Ints,
    classes: Sequence[str],
    n_unlabelled: int,
) -> Iterator[str]:
    counts = Counter(feature.kind.replace("number", "numeric") for feature in features)
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in counts.items())
    left_out = f", and left out {n_unlabelled:,} without a label" if n_unlabelled else ""
    size = f"{len(y):,} rows with {count_of(len(features), 'feature')}"
    yield f"Read {table.where}: {size} ({kinds}){left_out}."
    sizes = dict(zip(classes, np.bincount(y), strict=True))
    yield f"Target {target!r} has {len(classes)} classes: {with_counts(sizes)}."
    if gaps := {f.name: np.isnan(X[:, j]).sum() for j, f in enumerate(features) if f.has_gaps}:
        yield f"Columns with gaps: {with_counts(gaps)}."


def _check_target(table: Table, target: str, classes: Sequence[str], n: int, trusted: bool) -> None:
    column, K = f"{table.where}, target column {target!r}", len(classes)
    if n < FEWEST_ROWS:
        raise UserError(f"{column}: only {n} rows have a label, and {FEWEST_ROWS} are needed")
    if K < 2:
        raise UserError(f"{column}: every row has the one class {classes[0]!r}; two are needed")
    values = np.fmax(*(numbers(pd.Series(classes, dtype="str"), mark) for mark in ".,"))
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
