"""How the predictions change with α, which the paper tunes but does not show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.rules import Rule
from credal_exp.credal.utilities import Utility
from credal_exp.datasets.dataset import Dataset
from credal_exp.metrics.measures import MEASURES, measures_by_row, tidy_table
from credal_exp.metrics.standard_errors import MERIT, estimate, paired_table, variances_of_means
from credal_exp.options.predictors import SetOptions
from credal_exp.options.shared import Settings
from credal_exp.schema.labels import grade_order
from credal_exp.tasks.folds import CrossValidation, Fold, FoldTask, plan_folds
from credal_exp.tasks.plans import Plan

SHOWN = ("u65", "u80", "determinacy", "mean_size", "coverage")


class Alpha(SetOptions, FoldTask):
    """The folds of Table 1, at every α of the grid."""

    shared_defaults = {"distance": ["sqe", "l1", "kl"]}

    def plan(self, settings: Settings) -> Plan:
        rules, utility = self.rules(settings), self.utility_name(MEASURES)
        self.check_levels(rules)
        against = self.one_of(rules)
        axes = {"predictor": list(rules), "alpha": self.alphas}

        def tables(case: CrossValidation) -> dict[str, pd.DataFrame]:
            columns = {k: v for name in (utility, *SHOWN) for k, v in estimate(case, name).items()}
            paired = paired_table(case, {"alpha": self.alphas, "predictor": list(rules)}, against)
            return {"by_alpha": tidy_table(axes, columns), "paired": paired}

        def arguments(data: Dataset) -> tuple[Any, ...]:
            order = grade_order(settings.ordered, data.labels)
            graded = [replace(rule, order=order) for rule in rules.values()]
            return graded, self.alphas, {utility: self.aim()}

        folds = self.all_folds(settings, shuffle_first=False)
        plan = plan_folds(folds, evaluate_fold, arguments, tables)
        return replace(plan, facts={"utility": utility})


def evaluate_fold(
    fold: Fold, rules: list[Rule], levels: Sequence[float], aim: dict[str, Utility]
) -> Arrays:
    """Return the measures of each rule at each level."""
    split, (utility,) = fold.split(), aim
    each = []
    for rule in rules:
        if rule.needs_fit:
            rule = rule.fitted_on(*split.training.all_held_out(rule.extras)[:2])
        path = split.training.fitted.map(
            partial(rule.path, levels=levels), split.X_test, rule.extras
        )
        each.append(measures_by_row(path, split.y_test, aim))
    by_row = {name: np.stack([own.pop(name) for own in each], axis=1) for name in list(each[0])}
    by_row[MERIT] = by_row[utility].swapaxes(1, 2)
    result = {name: np.average(values, 0, split.test_weights) for name, values in by_row.items()}
    shared = fold.shared_rows(split.test)
    return result | variances_of_means(shared, by_row) if shared else result
