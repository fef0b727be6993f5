"""From a user's tables to a data set: its target and features, how its rows hang together, and
any further rows to predict or to be scored on."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.copies import copies_in
from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.credal.checks import check_row_weights
from credal_exp.datasets.dataset import Conventions, Dataset
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.readers.files import read_table
from credal_exp.readers.headers import TrainingFile
from credal_exp.rows import numbers_of, row_ids, stacked
from credal_exp.schema import screening
from credal_exp.schema.features import Feature
from credal_exp.schema.labels import class_codes, classes_among, labels_in, without_point_zero
from credal_exp.schema.numbers import numbers
from credal_exp.schema.schema import Schema, without_features
from credal_exp.schema.table import FEWEST_ROWS, Table, check_limits
from credal_exp.splitting import Dependence, group_numbers
from credal_exp.wording import count_of, with_counts

ASSUMED = (
    "The scores take the rows to be independent, and new rows to be like them. If rows share a "
    "patient, say, or new rows will be later, pass group= or time=."
)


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
    weights = _weights(table, reading.weight, labelled, reading)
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


def with_dependence(data: Dataset, tables: list[Table], reading: ReadOptions) -> Dataset:
    """Return the data set with the dependence of its rows, which are those of a training table
    and of any test table after it. Its notes say what is assumed."""
    dependence = Dependence(
        None if reading.group is None else _groups(tables, reading.group),
        copies_in(data.X, data.y, reading.copies),
        None if reading.time is None else _times(tables, reading.time, reading),
        check_row_weights(data.weights, len(data.y)),
    )
    data = replace(data, dependence=dependence)
    return replace(data, notes=(*data.notes, *_assumptions(data, reading)))


def _assumptions(data: Dataset, reading: ReadOptions) -> Iterator[str]:
    dependence, n = data.dependence, len(data.y)
    if dependence.groups is not None:
        n_groups = dependence.groups.max() + 1
        yield f"Each of the {n_groups:,} groups stays on one side of every split."
    if dependence.times is not None:
        yield f"Every split learns from earlier rows by {reading.time!r}, and scores later ones."
    if dependence.groups is None and dependence.times is None:
        yield ASSUMED
    if (weights := dependence.weights) is not None:
        shares = np.bincount(data.y, weights, len(data.labels)) / weights.sum()
        spelled = {label: f"{share:.1%}" for label, share in zip(data.labels, shares, strict=True)}
        yield (
            f"Rows count by {reading.weight!r}, and any of weight 0 are left out. They tell as "
            f"much as {weights.sum() ** 2 / (weights @ weights):,.0f} equal rows, and the classes "
            f"have these shares: {with_counts(spelled)}."
        )
    n_copies = n - len(dependence.originals(n)[0])
    n_natural = n - len(pd.unique(row_ids(data.X))) - n_copies
    if n_copies:
        yield (
            f"Rows that are taken for copies of another ({n_copies:,}) stay on its side of every "
            "split. If new rows will repeat old ones as often, pass copies=natural."
        )
    if n_natural:
        yield (
            f"Rows that are taken to equal another by chance ({n_natural:,}) are split like any "
            "others. If they were copied or resampled, pass copies=apart."
        )
    if data.is_test is not None:
        train, test = np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test)
        if count := len(train) - len(dependence.apart_from(test, train)):
            rows = count_of(count, "training row")
            yield f"Left out {rows}, for sharing a test row's group or being its copy."


def _groups(tables: list[Table], name: str) -> Ints:
    """Return each row's group, whatever the letter case of its name."""
    columns = [table.text(table.find(name, "group column")) for table in tables]
    names = pd.concat(columns, ignore_index=True)
    codes = group_numbers(without_point_zero(names).str.casefold().mask(names == ""))
    if not codes.any():
        raise UserError(f"group={name}: all rows are in one group, so they cannot be split")
    return codes


def _numbers_in(table: Table, column: str, reading: ReadOptions) -> tuple[Schema, Floats]:
    schema = Schema(reading.mark, reading.dayfirst, numeric=[column])
    return schema, schema.fit_transform(replace(table, cells=table.cells[[column]]))[:, 0]


def _weights(table: Table, name: str | None, labelled: Bools, reading: ReadOptions) -> Floats:
    """Return what each row counts for, which is 0 if it has no label."""
    weights = labelled.astype(np.float64)
    if name is None or not labelled.any():
        return weights
    table, column = table.rows(labelled), table.find(name, "weight column")
    schema, own = _numbers_in(table, column, reading)
    problems = {
        "is a date, not a weight": np.full(len(own), schema.features_[0].kind == "date"),
        "is a gap, but every row with a label needs a weight": np.isnan(own),
        "is negative, but a weight must be at least 0": own < 0,
    }
    for problem, rows in problems.items():
        if rows.any():
            raise table.fault(column, rows, problem)
    weights[labelled] = own
    return weights


def _times(tables: list[Table], name: str, reading: ReadOptions) -> Floats:
    """Return each row's time. Those of a test table have to come after all others."""
    training, *tests = tables
    column = training.find(name, "time column")
    schema, times = _numbers_in(training, column, reading)
    _check_gaps(training, column, times)
    for test in tests:
        own = test.find(name, "time column")
        later = schema.transform(test)[:, 0]
        _check_gaps(test, own, later)
        if (early := later <= times.max()).any():
            raise test.fault(
                own,
                early,
                f"is not after all times of {training.where}, as time={name} needs. Split the "
                "files by time, or leave out time=",
            )
        times = np.append(times, later)
    if times.min() == times.max():
        raise UserError(f"time={name}: all rows have the same time, so they cannot be split")
    return times


def _check_gaps(table: Table, column: str, times: Floats) -> None:
    if np.isnan(times).any():
        raise table.fault(column, np.isnan(times), "is a gap, but time= needs a time in every row")


class NewRows(NamedTuple):
    """A table, its rows' places in their file, its features by the training schema, and its labels
    if it has the target column. Its `weights` in a score are 0 where it has none."""

    table: Table
    row_numbers: Ints
    X: Features
    labels: pd.Series | None
    weights: Floats
    notes: list[str]

    @property
    def labelled(self) -> Bools:
        """Marks the rows that have a label."""
        if self.labels is None:
            return np.zeros(len(self.X), bool)
        return (self.labels != "").to_numpy()


def read_new_rows(path: Path, training: Conventions, reading: ReadOptions) -> NewRows:
    """Return every row of a file, read as the training rows were."""
    table = read_table(path, reading, training.file or True)
    new = new_rows_of(table, np.arange(len(table.cells)), training, reading)
    return new._replace(notes=[f"Read {table.where}: {count_of(len(new.X), 'row')}.", *new.notes])


def new_rows_of(
    table: Table, row_numbers: Ints, training: Conventions, reading: ReadOptions
) -> NewRows:
    """Return the rows of a table, read as the training rows were."""
    X, labels, weights = training.schema.transform(table), None, np.zeros(len(table.cells))
    file, unweighted = training.file, []
    if (name := file.target if file else reading.target) and (target := table.look_up(name)):
        # Rows to predict often have "?" for a label.
        labels = labels_in(table, target, reading.unlabelled, training.labels, ask=False)
        weight, labelled = reading.weight or (file and file.weight), (labels != "").to_numpy()
        if weight and labelled.any() and not table.look_up(weight):
            unweighted.append(f"{table.where} has no column {weight!r}, so its rows count alike.")
            weight = None
        weights = _weights(table, weight or None, labelled, reading)
    blank = without_features(X)
    filled = numbers_of(X)[~blank] if blank.any() else numbers_of(X)
    notes = [*training.schema.unseen_categories(filled), *training.schema.new_gaps(filled)]
    if blank.any():
        notes.append(f"Rows that have no feature at all: {blank.sum():,}.")
    return NewRows(table, row_numbers, X, labels, weights, notes + unweighted)


def with_test_rows(data: Dataset, path: Path, reading: ReadOptions) -> tuple[Dataset, Table]:
    """Return the data set with the labelled rows of another file after its own, and their table."""
    new = read_new_rows(path, data.conventions, reading)
    if reading.weight:
        new.table.find(reading.weight, "weight column")
    if new.labels is None or not (labelled := new.weights > 0).any():
        raise UserError(
            f"test={path} has no labels in the target column, or no weight, to be scored by"
        )
    labels = new.labels[labelled]
    classes = classes_among([*data.labels, *labels[class_codes(labels, data.labels) < 0]])
    X, n = stacked(data.X, new.X[labelled]), len(data.y)
    notes = [*new.notes, f"The scores are those of its {len(labels):,} labelled rows."]
    if strangers := [label for label in classes if label not in data.labels]:
        notes.append(f"Training never had its classes {', '.join(strangers)}.")
    both = replace(
        data,
        X=X,
        y=np.append(class_codes(data.labels, classes)[data.y], class_codes(labels, classes)),
        labels=classes,
        row_numbers=np.append(data.row_numbers, np.flatnonzero(labelled)),
        notes=(*data.notes, *notes),
        dependence=Dependence(weights=np.append(data.weights, new.weights[labelled])),
        is_test=np.arange(len(X)) >= n,
    )
    return both, new.table.rows(labelled)


def read_calibration_rows(
    path: Path, training: Conventions, reading: ReadOptions
) -> tuple[NewRows, Dependence]:
    """Return the labelled rows of a file, and how they hang together."""
    new = read_new_rows(path, training, reading)
    if new.labels is None or not (own := new.weights > 0).any():
        column = f"the column {training.file.target!r}" if training.file else "a column target="
        raise UserError(f"task.calibrate={path} needs labels, in {column}")
    table, X, labels = new.table.rows(own), new.X[own], new.labels[own]
    group = reading.group or (training.file and training.file.group)
    dependence = Dependence(
        _groups([table], group) if group else None,
        copies_in(X, pd.factorize(labels)[0], reading.copies),
        weights=check_row_weights(new.weights[own], len(X)),
    )
    return NewRows(table, new.row_numbers[own], X, labels, new.weights[own], new.notes), dependence
