"""Predictions from the members of any ensemble, given as a file."""

import hashlib
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints, blockwise
from credal_exp.credal.conformal import conformalised
from credal_exp.credal.nested import AtLevel, Decider, NestedSets
from credal_exp.credal.ties import first_best
from credal_exp.credal.tuning import HeldOut, tuned
from credal_exp.credal.utilities import holds, utilities
from credal_exp.data.limits import FEWEST_ROWS
from credal_exp.data.members import read_labels, read_members
from credal_exp.errors import UserError
from credal_exp.run.units import Unit
from credal_exp.tasks.base import Plan, Tables
from credal_exp.tasks.options import Location
from credal_exp.tasks.predictions import PredictingTask, describe, summary_table
from credal_exp.tasks.settings import Settings

FOLDS = 5


class Decide(PredictingTask):
    """α is given, or else comes from the rows that have `labels`."""

    labels: Location | None

    def plan(self, settings: Settings) -> Plan:
        if self.input is None:
            raise UserError("name the members: task=decide task.input=members.npy task.alpha=0.3")
        if self.alpha is None and self.labels is None:
            raise UserError("give task.alpha, or task.labels=FILE to tune or calibrate on")
        file = read_members(self.input, settings.reading())
        nested = self.predictor(settings, file.labels)
        n, M, K = file.members.shape
        y = np.full(n, -1)
        if self.labels is not None:
            y = read_labels(self.labels, file, settings.reading())
            if (y >= 0).sum() < FEWEST_ROWS:
                raise UserError(
                    f"{self.labels} labels {(y >= 0).sum()} rows; {FEWEST_ROWS} are needed"
                )

        def tables(results: list[Arrays]) -> Tables:
            rows = pd.DataFrame({"row": file.rows})
            predictions = self.table(rows, results[0]["described"], file.labels)
            return {"predictions": predictions, "summary": summary_table(results[0])}

        digest = hashlib.sha256(file.members.data).hexdigest()
        record = {"name": self.input.stem, "source": "file", "digest": digest, "rows": n}
        note = f"Read {self.input}: {n:,} rows, each with {M:,} members over {K:,} classes."
        unit = Unit(decide, (file.members, y, nested, self, settings.seed))
        return Plan([unit], tables, [record], [note], solo=True)


def decide(members: Floats, y: Ints, nested: NestedSets, task: Decide, seed: int) -> Arrays:
    """Describe all rows. If some have labels, measure u65 by cross-validating the tuning."""

    def decider_from(rows: Ints) -> Decider:
        if task.alpha is not None:
            return AtLevel(nested, task.alpha)
        held_out = [HeldOut(members[rows], y[rows])]
        if task.coverage is not None:
            return conformalised(nested, held_out, task.alphas, [task.coverage])[0]
        return tuned([nested], held_out, task.alphas)[0]

    labelled = np.flatnonzero(y >= 0)
    decider = decider_from(labelled)
    result = {
        "described": blockwise(partial(describe, decider), members),
        "alpha": np.array(decider.level if isinstance(decider, AtLevel) else np.nan),
    }
    if len(labelled):
        sets = np.empty((len(labelled), members.shape[2]), dtype=bool)
        for tune, test in KFold(FOLDS, shuffle=True, random_state=seed).split(labelled):
            sets[test] = decider_from(labelled[tune]).predict(members[labelled[test]])
        truth = y[labelled]
        result |= {
            "labelled_rows": np.array(len(labelled)),
            "u65": utilities(sets, truth).mean(),
            "coverage": holds(sets, truth).mean(),
            "ensemble_accuracy": (first_best(members.mean(axis=1))[labelled] == truth).mean(),
        }
    return result
