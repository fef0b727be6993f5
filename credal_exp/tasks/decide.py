"""Predictions from the members of any ensemble, given as a file."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.deciders import Decider, UnfittedDecider
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import contains_truth, utilities
from credal_exp.datasets.class_tables import read_labels, read_members
from credal_exp.ensembles.interface import GivenMembers
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.metrics.measures import always_included
from credal_exp.models.model import prediction_frame
from credal_exp.models.predictors import fit_models
from credal_exp.options.base import Location, option
from credal_exp.options.predictors import RuleOptions
from credal_exp.options.shared import Settings
from credal_exp.readers.files import name_of
from credal_exp.run.units import Unit
from credal_exp.schema.labels import grade_order
from credal_exp.schema.table import FEWEST_ROWS
from credal_exp.splitting import Splits
from credal_exp.tasks.plans import Plan, Tables
from credal_exp.tasks.predict import PredictingTask, prediction_tables, worth_labelling
from credal_exp.wording import count_of

FOLDS = 5


class Decide(PredictingTask, RuleOptions):
    """α is given, or else comes from the rows that have `labels`."""

    input: Location | None = option(
        None, "an (n, M, K) .npy array, or a table with row, member and a column for each class"
    )
    labels: Location | None = option(
        None, "true classes, as a .npy array or a table, to tune alpha on"
    )

    def plan(self, settings: Settings) -> Plan:
        if self.input is None:
            raise UserError("name the members: task=decide task.input=members.npy task.alpha=0.3")
        file = read_members(self.input, settings)
        rule, notes = self.one_rule(settings, self.costs(file.labels, settings))
        if self.coverage is not None:
            decider = self.predictor_of(rule, "holdout", self.coverage, self.coverage_by)
        else:
            given = self.alpha if rule.has_levels else None
            decider = self.predictor_of(rule, "holdout" if given is None else given)
        decider = decider.graded(order := grade_order(settings.ordered, file.labels))
        n, M, K = file.members.shape
        y, threshold = np.full(n, -1), self.threshold
        if self.labels is not None:
            y = read_labels(self.labels, file, settings)
            if (y >= 0).sum() < FEWEST_ROWS:
                raise UserError(
                    f"{self.labels} labels {(y >= 0).sum()} rows; {FEWEST_ROWS} are needed"
                )
        elif isinstance(decider, UnfittedDecider):
            raise UserError("give task.alpha, or task.labels=FILE to tune or calibrate on")

        def tables(results: list[Arrays]) -> Tables:
            (result,), to_label = results, worth_labelling(file.members, y >= 0)
            frame = prediction_frame(result["predictions"], np.array(file.labels), order)
            numbers = {name: value.item() for name, value in result.items() if value.ndim == 0}
            frame["row"] = file.rows
            return prediction_tables(frame, pd.DataFrame(), numbers, threshold, to_label)

        def remarks(results: list[Arrays], _: Tables) -> Iterator[str]:
            return always_included(results[0]["always"], file.labels, "here")

        digest = hashlib.sha256(file.members.data).hexdigest()
        record = {"name": name_of(self.input), "source": "file", "digest": digest, "rows": n}
        note = f"Read {self.input}: {count_of(n, 'row')} with {count_of(M, 'member')} over "
        note += f"{K:,} classes."
        unit = Unit(decide, (file.members, y, decider, settings.seed))
        return Plan([unit], tables, [record], [note, *notes], solo=True, remarks=remarks)


def decide(members: Floats, y: Ints, decider: Decider | UnfittedDecider, seed: int) -> Arrays:
    """Describe all rows. If some have labels, measure u65 by cross-validating the tuning."""
    _, M, K = members.shape
    labelled = Training(GivenMembers(M, K), members[y >= 0], y[y >= 0], np.arange(K))
    (model,) = fit_models([decider], labelled)
    result: dict[str, Any] = {
        "predictions": model.predictions(members),
        "alpha": np.array(model.level),
        "always": model.always_included,
    }
    if len(truth := labelled.y):
        sets = np.empty((len(truth), K), dtype=bool)
        for tune, test in Splits(FOLDS, seed).folds(labelled.X, truth):
            sets[test] = fit_models([decider], labelled.part(tune))[0].predict_set(labelled.X[test])
        result |= {
            "labelled_rows": np.array(len(truth)),
            "u65": utilities(sets, truth).mean(),
            "coverage": contains_truth(sets, truth).mean(),
            "ensemble_accuracy": (first_best(labelled.X.mean(axis=1)) == truth).mean(),
        }
    return result
