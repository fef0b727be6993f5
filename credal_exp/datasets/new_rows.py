"""A further file for a data set: rows to predict, or rows to be scored on."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.datasets.dataset import Conventions, Dataset
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.readers.files import read_table
from credal_exp.schema.labels import class_codes, classes_among, labels_in
from credal_exp.schema.schema import without_features
from credal_exp.schema.table import Table
from credal_exp.wording import count_of


class NewRows(NamedTuple):
    """A table, its rows' places in their file, its features by the training schema, and its labels
    if it has the target column."""

    table: Table
    row_numbers: Ints
    X: Floats
    labels: pd.Series | None
    notes: list[str]

    @property
    def labelled(self) -> Bools:
        """Marks the rows that have a label."""
        return (
            np.zeros(len(self.X), bool) if self.labels is None else (self.labels != "").to_numpy()
        )


def read_new_rows(path: Path, training: Conventions, reading: ReadOptions) -> NewRows:
    """Return every row of a file, read as the training rows were."""
    table = read_table(path, reading, training.file or True)
    new = new_rows_of(table, np.arange(len(table.cells)), training, reading)
    return new._replace(notes=[f"Read {table.where}: {count_of(len(new.X), 'row')}.", *new.notes])


def new_rows_of(
    table: Table, row_numbers: Ints, training: Conventions, reading: ReadOptions
) -> NewRows:
    """Return the rows of a table, read as the training rows were."""
    X, labels = training.schema.transform(table), None
    if training.file and (target := table.look_up(training.file.target)):
        # Rows to predict often have "?" for a label.
        labels = labels_in(table, target, reading.unlabelled, training.labels, ask=False)
    blank = without_features(X)
    filled = X[~blank] if blank.any() else X
    notes = [*training.schema.unseen_categories(filled), *training.schema.new_gaps(filled)]
    if blank.any():
        notes.append(f"Rows that have no feature at all: {blank.sum():,}.")
    return NewRows(table, row_numbers, X, labels, notes)


def with_test_rows(data: Dataset, path: Path, reading: ReadOptions) -> tuple[Dataset, Table]:
    """Return the data set with the labelled rows of another file after its own, and their table."""
    new = read_new_rows(path, data.conventions, reading)
    if new.labels is None or not (labelled := new.labelled).any():
        raise UserError(f"test={path} has no labels in the target column, so it cannot be scored")
    labels = new.labels[labelled]
    classes = classes_among([*data.labels, *labels[class_codes(labels, data.labels) < 0]])
    X, n = np.concatenate([data.X, new.X[labelled]]), len(data.y)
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
        is_test=np.arange(len(X)) >= n,
    )
    return both, new.table.rows(labelled)
