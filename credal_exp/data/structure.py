"""How a table's rows hang together, from the columns `group=` and `time=` and from its copies."""

from dataclasses import replace

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.data.dataset import Dataset
from credal_exp.data.labels import without_point_zero
from credal_exp.data.numbers import TEXT_GAPS
from credal_exp.data.reading import ReadOptions
from credal_exp.data.schema import Schema
from credal_exp.data.table import Table
from credal_exp.ensembles.dependence import Dependence, copies_in, group_numbers
from credal_exp.errors import UserError


def with_dependence(data: Dataset, tables: list[Table], reading: ReadOptions) -> Dataset:
    """Return the data set with the dependence of its rows, which are those of a training table
    and of any test table after it. Only the training table needs the two columns."""
    groups = None if reading.group is None else _groups(tables, reading.group)
    times = None if reading.time is None else _times(tables[0], reading.time, reading)
    copies, notes = copies_in(data.X), []
    if groups is not None:
        notes.append(f"Each of the {groups.max() + 1:,} groups stays on one side of every split.")
    if times is not None:
        notes.append(
            f"Every split learns from earlier rows by {reading.time!r}, and scores later ones."
        )
        times = np.append(times, np.full(len(data.y) - len(times), np.inf))
    if copies is not None:
        count = len(copies) - len(np.unique(copies))
        notes.append(
            f"Rows that are copies of another ({count:,}) stay on its side of every split."
        )
    dependence = Dependence(groups, copies, times)
    if data.is_test is not None:
        train, test = np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test)
        if count := len(train) - len(dependence.apart_from(test, train)):
            notes.append(
                f"Left out {count:,} training rows: they are of a test row's group, or its copies."
            )
    return replace(data, dependence=dependence, notes=(*data.notes, *notes))


def _groups(tables: list[Table], name: str) -> Ints:
    """Return each row's group, whatever the letter case of its name."""
    names = pd.concat(
        [
            table.text(c) if (c := table.look_up(name)) else pd.Series("", table.cells.index)
            for table in tables
        ],
        ignore_index=True,
    )
    keys = without_point_zero(names).str.casefold()
    codes = group_numbers(keys.mask(names.isin(TEXT_GAPS)))
    if not codes.any():
        raise UserError(f"group={name}: all rows are in one group, so they cannot be split")
    return codes


def _times(table: Table, name: str, reading: ReadOptions) -> Floats:
    column = table.find(name, "time")
    if table.text(column).str.fullmatch(r"\d{4}-(\d\d|[QW]\d\d?)").all():  # these sort as text
        return table.text(column).factorize(sort=True)[0].astype(np.float64)
    schema = Schema(reading.mark, reading.dayfirst, numeric=[column])
    (times,) = schema.fit_transform(replace(table, cells=table.cells[[column]])).T
    if np.isnan(times).any():
        raise table.fault(column, np.isnan(times), "is a gap, but time= needs a time in every row")
    if not np.ptp(times):
        raise UserError(f"time={name}: all rows have the same time, so they cannot be split")
    return times
