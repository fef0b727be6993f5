"""How well predictions should do, by held-out training rows, and how well they did."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Ints
from credal_exp.credal.work import part_of_work
from credal_exp.data.labels import class_codes, classes_among
from credal_exp.ensembles.training import Training
from credal_exp.evaluation.averages import ratio
from credal_exp.evaluation.by_class import by_class_table, class_sums, missed_classes
from credal_exp.evaluation.plans import Tables
from credal_exp.predictors.models import EnsembleModel, Model, Predictor, fit_models

Sums = tuple[Arrays, Sequence[str]]  # `class_sums`, and the classes' labels

MOST_STRANGERS = 20
KINDS = {"held_out": "held-out training rows", "new": "the new rows that have a label"}


def held_out_sums(model: Model, predictor: Predictor, training: Training, seed: int) -> Arrays:
    """Return the `class_sums` of a model's sets for training rows that it never saw."""
    pieces = [model.held_out] if model.held_out else list(_of_own_members(model, training))
    pieces = pieces or list(_cross_validated(predictor, training.encoded, seed))
    none = np.empty((0, len(training.classes)), bool), training.y[:0]
    sets, y = map(np.concatenate, zip(none, *pieces, strict=True))
    return class_sums(sets[:, None], y)


def _of_own_members(model: Model, training: Training) -> Iterator[tuple[Bools, Ints]]:
    if isinstance(model, EnsembleModel):
        for rows, members in model.members.own_held_out():
            yield model.decider.decide(model.decider.centred(members)), training.y[rows]


def _cross_validated(
    predictor: Predictor, rows: Training, seed: int
) -> Iterator[tuple[Bools, Ints]]:
    folds = rows.splits.enough_folds(rows.X, rows.y)
    for number, (train, test) in enumerate(folds):
        with part_of_work(1 / (len(folds) - number)):
            (model,) = fit_models([predictor], rows.part(train), seed)
        yield model.predict_set(rows.X[test]), rows.y[test]


def labelled_sums(sets: Bools, labels: pd.Series, classes: Sequence[str]) -> Sums:
    """Return the sums of new rows' sets. A class that training never had is in no set."""
    strangers = classes_among(labels[class_codes(labels, classes) < 0].unique())
    every = [*classes, *strangers[:MOST_STRANGERS]]
    codes = class_codes(labels, every)
    if len(strangers) > MOST_STRANGERS:
        every.append("(other unknown labels)")
    sets = np.pad(sets, ((0, 0), (0, len(every) - len(classes))))
    return class_sums(sets[:, None], codes % len(every)), every


def scores_of(kinds: Mapping[str, Sums]) -> tuple[Arrays, Tables]:
    """Return the numbers over all rows of each kind, and the table by class if there is any."""
    numbers: Arrays = {}
    tables = []
    for kind, (sums, labels) in kinds.items():
        n = int(sums["rows"].sum())
        numbers |= {f"{kind}_{name}": ratio(values.sum(), n) for name, values in sums.items()}
        numbers[f"{kind}_rows"] = np.array(n)
        tables.append(by_class_table(sums, {"of": [kind]}, labels))
    return numbers, {"by_class": pd.concat(tables, ignore_index=True)} if tables else {}


def missed_in(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """Yield, for each kind of rows, a sentence on any classes that their sets mostly miss."""
    for kind, rows in tables["by_class"].groupby("of", sort=False) if "by_class" in tables else ():
        yield from missed_classes(rows, f"The sets of {KINDS[kind]}")
