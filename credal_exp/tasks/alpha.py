"""How the predictions change with α, which the paper tunes but does not show."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.credal.nested import NestedSets
from credal_exp.credal.ties import first_best
from credal_exp.tasks.averages import estimate, tidy_table
from credal_exp.tasks.base import CredalTask, Plan, Tables
from credal_exp.tasks.folds import Fold, folds_of, plan_folds
from credal_exp.tasks.measures import set_measures
from credal_exp.tasks.options import Count
from credal_exp.tasks.settings import Settings
from credal_exp.tasks.setvalued import FOLDS

MEASURES = ("u65", "u80", "determinacy", "mean_size", "coverage")


class Alpha(CredalTask):
    """The folds of Table 1, at every α of the grid."""

    repeats: Count

    def plan(self, settings: Settings) -> Plan:
        predictors = self.predictors(settings)

        def tables(results: Arrays) -> Tables:
            columns = {k: v for name in MEASURES for k, v in estimate(name, results[name]).items()}
            axes = {"predictor": list(predictors), "alpha": self.alphas}
            return {"by_alpha": tidy_table(axes, columns)}

        folds = folds_of(settings, self.repeats, FOLDS, shuffle_first=False)
        return plan_folds(folds, evaluate_fold, (list(predictors.values()), self.alphas), tables)


def evaluate_fold(fold: Fold, predictors: list[NestedSets], levels: Sequence[float]) -> Arrays:
    """Return the measures of each predictor at each level."""
    split = fold.split()
    fitted = fold.fit(split.X, split.y)
    precise = first_best(fitted.mean(split.X_test))
    paths = (fitted.map(partial(p.path, levels=levels), split.X_test) for p in predictors)
    measures = [set_measures(path, split.y_test, precise) for path in paths]
    return {name: np.stack([each[name] for each in measures]) for name in MEASURES}
