"""How the rows of a user's tables hang together: their groups, copies, times and weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from credal_exp.copies import copies_in
from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.checks import check_row_weights
from credal_exp.datasets.dataset import Dataset
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.rows import row_ids
from credal_exp.schema.labels import without_point_zero
from credal_exp.schema.schema import Schema
from credal_exp.schema.table import Table
from credal_exp.splitting import Dependence, group_numbers
from credal_exp.wording import count_of, with_counts

ASSUMED = (
    "The scores take the rows to be independent, and new rows to be like them. If rows share a "
    "patient, say, or new rows will be later, pass group= or time=."
)


def with_dependence(data: Dataset, tables: list[Table], reading: ReadOptions) -> Dataset:
    """Return the data set with the dependence of its rows, which are those of a training table
    and of any test table after it. Its notes say what is assumed."""
    dependence = Dependence(
        None if reading.group is None else groups_in(tables, reading.group),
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


def groups_in(tables: list[Table], name: str) -> Ints:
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


def weights_in(table: Table, name: str | None, labelled: Bools, reading: ReadOptions) -> Floats:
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
