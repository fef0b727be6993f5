"""How well predictions should do, by held-out training rows, and how well they did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Ints
from credal_exp.data.labels import class_codes, classes_among
from credal_exp.ensembles.training import Training
from credal_exp.evaluation.averages import ratio
from credal_exp.evaluation.by_class import by_class_table, class_sums, missed_classes
from credal_exp.predictors.models import Predictor, fit_models

Scored = tuple[Bools, Ints, Sequence[str]]  # sets, true classes, and the classes' labels

FOLDS = 5
ENOUGH_ROWS = 5000  # from which on no further fold is fitted
MOST_STRANGERS = 20
KINDS = {"held_out": "Held-out training rows", "new": "The new rows that have a label"}


def cross_validated(predictor: Predictor, training: Training, seed: int) -> tuple[Bools, Ints]:
    """Return sets for held-out rows, and their classes, of a predictor that holds none out."""
    rows = training.encoded
    sets, y = [np.empty((0, len(rows.classes)), bool)], [rows.y[:0]]
    for train, test in reversed(replace(rows.splits, cv=FOLDS).folds(rows.X, rows.y)):
        sets.append(fit_models([predictor], rows.part(train), seed)[0].predict_set(rows.X[test]))
        y.append(rows.y[test])
        if sum(map(len, y)) >= ENOUGH_ROWS:
            break
    return np.concatenate(sets), np.concatenate(y)


def with_labels(sets: Bools, labels: pd.Series, classes: Sequence[str]) -> Scored:
    """Return sets with their rows' true classes. One that training never had is in no set."""
    strangers = classes_among(labels[class_codes(labels, classes) < 0].unique())
    every = [*classes, *strangers[:MOST_STRANGERS]]
    codes = class_codes(labels, every)
    if len(strangers) > MOST_STRANGERS:
        every.append("(other unknown labels)")
    return np.pad(sets, ((0, 0), (0, len(every) - len(classes)))), codes % len(every), every


def scores_of(scored: Mapping[str, Scored]) -> tuple[Arrays, pd.DataFrame]:
    """Return the numbers over all rows of each kind, and the table by class."""
    numbers: Arrays = {}
    tables = []
    for kind, (sets, y, labels) in scored.items():
        sums = class_sums(sets[:, None], y)
        numbers |= {f"{kind}_{name}": ratio(values.sum(), len(y)) for name, values in sums.items()}
        numbers[f"{kind}_rows"] = np.array(len(y))
        tables.append(by_class_table(sums, {"of": [kind]}, labels))
    return numbers, pd.concat(tables, ignore_index=True)


def in_words(summary: pd.DataFrame, by_class: pd.DataFrame) -> Iterator[str]:
    """Yield the scores in a sentence for each kind of rows, and any class that they hide."""
    for kind, rows in by_class.groupby("of", sort=False):
        n, u65, coverage, size = (
            summary[f"{kind}_{name}"][0] for name in ("rows", "u65", "coverage", "mean_size")
        )
        if n:
            yield (
                f"{KINDS[kind]} ({n:,}) score a u65 of {100 * u65:.1f}. Their sets hold the true "
                f"class in {coverage:.1%} of them, and have {size:.2f} classes on average."
            )
            yield from missed_classes(rows, "Those sets")
