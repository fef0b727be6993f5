"""Set-valued prediction (section 6.1.3): Table 1, and Figs. 7 and F1."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility
from credal_exp.data.catalogue import CATALOGUE
from credal_exp.ensembles.kinds import has_trees
from credal_exp.ensembles.splits import Splits
from credal_exp.ensembles.training import Training
from credal_exp.evaluation.averages import estimate, mean, ratio, tidy_table
from credal_exp.evaluation.folds import Case, Fold, FoldTask, Split, plan_folds
from credal_exp.evaluation.measures import MEASURES, ON_SETS, set_measures
from credal_exp.evaluation.plans import Plan, Tables
from credal_exp.evaluation.rows import rows_of_fold
from credal_exp.options import OneOrMore, OpenFraction, Some, listed, option
from credal_exp.predictors.models import Predictor, fit_models
from credal_exp.settings.methods import PREDICTORS, named, predictor
from credal_exp.settings.own_methods import MethodName
from credal_exp.settings.set_options import SetOptions, check_out_of_bag
from credal_exp.settings.shared import Settings

BASELINES = ("ndc", "crf", "ch0")
OTHER_COPY = "This is another copy of the data: experiment=table1 gives the published numbers."
NO_TREES = "The cautious random forest (crf) is left out: this ensemble's members are not trees."


class SetValued(SetOptions, FoldTask):
    """Cross-validation, with α tuned inside each training part."""

    shared_defaults = {"distance": ["sqe", "l1", "kl"]}

    tuning: OneOrMore[Literal["cv", "oob"]] = option(
        "cv", "how a rule's alpha is tuned: cv (ten inner folds), oob (out of bag), or both"
    )
    extra: Some[MethodName] = option(
        [],
        f"more predictors: {listed(p for p in PREDICTORS if p not in BASELINES)}, module:Class",
    )
    coverage: Some[OpenFraction] = option(
        [], "adds each rule's conformal sets with this coverage, or with each of a list"
    )

    def plan(self, settings: Settings) -> Plan:
        predictors, utility = self._predictors(settings), self.utility_name(MEASURES)
        folds = self.all_folds(settings, shuffle_first=False)
        summarise = partial(_tables, list(predictors), {utility: self.aim()})
        plan = plan_folds(folds, evaluate_fold, (list(predictors.values()),), summarise)

        def tables(results: list[Arrays]) -> Tables:
            rows = map(partial(rows_of_fold, predictors=list(predictors)), folds, results)
            return plan.summarise(results) | {"rows": rows}

        sources = {fold.data.source for fold in folds if fold.data.name in CATALOGUE}
        notes = [OTHER_COPY] * bool(sources & {"bundled", "openml"})
        notes += [NO_TREES] * ("crf" not in predictors)
        return replace(
            plan, summarise=tables, notes=[*plan.notes, *notes], facts={"utility": utility}
        )

    def _predictors(self, settings: Settings) -> dict[str, Predictor]:
        trees = has_trees(settings.table_ensemble().example())
        methods: list[MethodName] = [name for name in BASELINES if trees or name != "crf"]
        methods += [method for method in self.extra if method not in BASELINES]
        plain = {name: predictor("task.extra", m, self.aim) for name, m in named(methods).items()}
        rules = self.rules(settings, taken=plain)
        tunings = self.tuning if any(rule.has_levels for rule in rules.values()) else ("cv",)
        if "oob" in tunings:
            check_out_of_bag(settings)
        tuned = {
            name + "-oob" * (tuning == "oob" and len(tunings) > 1 and rule.has_levels): (
                self.predictor_of(rule, tuning)
            )
            for tuning in tunings
            for name, rule in rules.items()
        }
        conformal = {
            f"{name}@{coverage:g}": self.predictor_of(rule, "split", coverage)
            for name, rule in rules.items()
            for coverage in self.coverage
        }
        baselines = {name: plain[name] for name in BASELINES if name in methods}
        return {**baselines, **tuned, **plain, **conformal}


def nested(split: Split) -> Training:
    """Return a fold's training rows, with the paper's inner folds, which are not shuffled."""
    splits = Splits(random_state=split.random.integers(2**31), shuffle=False)
    return replace(split.training, splits=splits)


def evaluate_fold(fold: Fold, predictors: Sequence[Predictor]) -> Arrays:
    """Return each predictor's sets for one fold's test rows."""
    split = fold.split()
    training = nested(split)
    models = fit_models(predictors, training, fold.seed + fold.repeat)
    return {
        "test": split.test,
        "sets": np.stack([model.predict_set(split.X_test) for model in models], axis=1),
        "precise": first_best(training.fitted.mean(split.X_test)),
        "alpha": np.array([model.level for model in models], dtype=float),
    }


def _tables(names: list[str], aim: dict[str, Utility], case: Case) -> dict[str, pd.DataFrame]:
    y = case.folds[0].data.y
    measures = [
        set_measures(rows["sets"], y[rows["test"]], rows["precise"], aim) | {"alpha": rows["alpha"]}
        for rows in case.results
    ]
    results = {name: Case(case.folds, measures)[name] for name in measures[0]}
    n_sets = results["n_sets"]
    summary: Arrays = {}
    for name in (*aim, "u65"):
        summary |= estimate(name, results[name])
    summary |= {name: mean(values) for name, values in results.items()}
    for name in ON_SETS:
        summary[name] = ratio(np.nansum(results[name] * n_sets, (0, 1)), n_sets.sum((0, 1)))
    summary |= estimate("coverage", results["coverage"]) | {"n_sets": n_sets.sum((0, 1))}
    axes = {"repeat": range(n_sets.shape[0]), "fold": range(n_sets.shape[1]), "predictor": names}
    return {
        "summary": tidy_table({"predictor": names}, summary),
        "folds": tidy_table(axes, results),
    }
