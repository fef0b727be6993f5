"""Further rows, read as the training rows were: to predict, to be scored on, or to calibrate on."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.copies import copies_in
from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.credal.checks import check_row_weights
from credal_exp.datasets.dataset import Conventions, Dataset
from credal_exp.datasets.dependence import groups_in, weights_in
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.readers.files import read_table
from credal_exp.rows import numbers_of, stacked
from credal_exp.schema.labels import class_codes, classes_among, labels_in
from credal_exp.schema.schema import without_features
from credal_exp.schema.table import Table
from credal_exp.splitting import Dependence
from credal_exp.wording import count_of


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
        weights = weights_in(table, weight or None, labelled, reading)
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
        groups_in([table], group) if group else None,
        copies_in(X, pd.factorize(labels)[0], reading.copies),
        weights=check_row_weights(new.weights[own], len(X)),
    )
    return NewRows(table, new.row_numbers[own], X, labels, new.weights[own], new.notes), dependence
