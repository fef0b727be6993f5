"""How the predictions change with α, which the paper tunes but does not show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.rules import Rule
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility
from credal_exp.evaluation.averages import estimate, tidy_table
from credal_exp.evaluation.folds import Case, Fold, FoldTask, plan_folds
from credal_exp.evaluation.measures import MEASURES, set_measures
from credal_exp.evaluation.plans import Plan
from credal_exp.settings.set_options import SetOptions
from credal_exp.settings.shared import Settings

SHOWN = ("u65", "u80", "determinacy", "mean_size", "coverage")


class Alpha(SetOptions, FoldTask):
    """The folds of Table 1, at every α of the grid."""

    shared_defaults = {"distance": ["sqe", "l1", "kl"]}

    def plan(self, settings: Settings) -> Plan:
        rules, utility = self.rules(settings), self.utility_name(MEASURES)
        axes = {"predictor": list(rules), "alpha": self.alphas}

        def tables(case: Case) -> dict[str, pd.DataFrame]:
            estimates = (estimate(name, case[name]) for name in (utility, *SHOWN))
            return {"by_alpha": tidy_table(axes, {k: v for e in estimates for k, v in e.items()})}

        arguments = list(rules.values()), self.alphas, {utility: self.aim()}
        plan = plan_folds(
            self.all_folds(settings, shuffle_first=False),
            evaluate_fold,
            lambda _: arguments,
            tables,
        )
        return replace(plan, facts={"utility": utility})


def evaluate_fold(
    fold: Fold, rules: list[Rule], levels: Sequence[float], aim: dict[str, Utility]
) -> Arrays:
    """Return the measures of each rule at each level."""
    split = fold.split()
    fitted = split.training.fitted
    precise = first_best(fitted.mean(split.X_test))
    paths = (fitted.map(partial(rule.path, levels=levels), split.X_test) for rule in rules)
    measures = [set_measures(path, split.y_test, precise, aim) for path in paths]
    return {name: np.stack([each[name] for each in measures]) for name in (*aim, *SHOWN)}
