"""From a user's table to a data set: its labelled rows, its target and its features."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.dependence import weights_in
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.readers.headers import TrainingFile
from credal_exp.schema import screening
from credal_exp.schema.features import Feature
from credal_exp.schema.labels import class_codes, classes_among, labels_in
from credal_exp.schema.numbers import numbers
from credal_exp.schema.schema import Schema
from credal_exp.schema.table import FEWEST_ROWS, Table, check_limits
from credal_exp.splitting import Dependence
from credal_exp.wording import count_of, with_counts


class Purpose(NamedTuple):
    """What a table is read for. The columns `unlearned` are left out if it has them.

    A column that only recodes the target would make a score meaningless, but may be just what
    `predicts` new rows. A purpose that `takes_test` can be scored on a file of its own.
    """

    unlearned: Collection[str] = ()
    predicts: bool = False
    takes_test: bool = False


def to_dataset(
    table: Table, name: str, source: str, reading: ReadOptions, purpose: Purpose
) -> Dataset:
    """Return the labelled rows of a table, with its columns typed."""
    target, names = _roles(table, reading, purpose)
    labels = labels_in(table, target, reading.unlabelled)
    labelled = (labels != "").to_numpy()
    others = table.filled_rows() & ~labelled
    n_unlabelled = int(others.sum())
    unlabelled = None
    if n_unlabelled and purpose.predicts:
        unlabelled = table.rows(others), np.flatnonzero(others)
    weights = weights_in(table, reading.weight, labelled, reading)
    if reading.weight and labelled.any() and not weights.any():
        problem = "is zero, as all weights are, so no row would count"
        raise table.fault(table.find(reading.weight), labelled, problem)
    labelled = weights > 0
    classes = classes_among(labels[labelled].unique())
    is_trusted = target in {*map(table.look_up, reading.categorical), *table.nominal}
    _check_target(table, target, classes, int(labelled.sum()), is_trusted)
    y, table = class_codes(labels[labelled], classes), table.rows(labelled)

    given = Schema(reading.mark, reading.dayfirst, **reading.read(*screening.DECLARATIONS))
    schema, X, identifiers, notes = screening.read_features(table, names, given)
    read = [*_description(table, target, schema.features_, X, y, classes, n_unlabelled)]
    schema, X, more = screening.without_recodings(schema, X, y, keep=purpose.predicts)
    notes = [*screening.look_alikes(classes, schema.features_), *table.notes, *notes, *more]
    if reading.group is None:
        notes += screening.group_hints(schema.features_, X, y)
    if reading.time is None:
        notes += screening.order_hints(schema.features_, X)
    if worded := [feature.name for feature in schema.features_ if feature.has_words]:
        read.append(
            f"Columns that are read by their words, and by parts of those: {', '.join(worded)}."
        )
    features = tuple(feature.name for feature in schema.features_)
    file = TrainingFile(table.layout, target, features, reading.weight, reading.group)
    return Dataset(
        name,
        source,
        schema.with_text(X, table),
        y,
        classes,
        schema,
        np.flatnonzero(labelled),
        file,
        (*read, *notes),
        Dependence(weights=weights[labelled]),
        identifiers=tuple(identifiers),
        unlabelled=unlabelled,
    )


def _roles(table: Table, reading: ReadOptions, purpose: Purpose) -> tuple[str, list[str]]:
    """Return the target, and the columns that may be features."""
    ignored = {*map(table.find, reading.ignore)}
    roles = reading.read("group", "time", "weight")
    apart = {table.find(name, key) for key, name in roles.items() if name}
    names = [column for column in table.cells if column not in ignored | apart]
    if len(names) < 2:
        raise UserError(f"{table.where} needs a class column and a feature, but has only {names}")
    target = names[-1] if reading.target is None else table.find(reading.target, "target column")
    if target in apart:
        raise UserError(
            f"{target!r} is the class column, so it cannot also be group=, time= or weight="
        )
    apart -= {*map(table.look_up, (*reading.numeric, *reading.categorical, *reading.text))}
    others = {target, *ignored, *apart, *map(table.look_up, purpose.unlearned)}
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
