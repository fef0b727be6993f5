"""Set-valued prediction (section 6.1.3): Table 1, and Figs. 7 and F1."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Annotated, Literal

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.conformal import Calibration, TextbookConformal
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import RuleDecider, UnfittedDecider
from credal_exp.credal.rules import BestClass, Rule
from credal_exp.credal.ties import first_best
from credal_exp.datasets.dataset import Dataset
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.metrics.measures import MEASURES, no_learning_cost
from credal_exp.metrics.probabilities import probability_sums
from credal_exp.models.predictors import (
    OnOwnEnsemble,
    Predictor,
    calibrated_decider,
    fit_models,
    the_pool,
)
from credal_exp.options.base import OneOrMore, OpenFraction, Some, listed, one_of, option
from credal_exp.options.methods import ON_TREES, PREDICTORS, named, predictor
from credal_exp.options.own_methods import MethodName
from credal_exp.options.predictors import DecisionOptions, check_out_of_bag, limits_of_guarantee
from credal_exp.options.shared import Settings
from credal_exp.schema.labels import grade_order
from credal_exp.tasks.folds import CrossValidation, Fold, FoldRows, FoldTask, plan_folds
from credal_exp.tasks.plans import Plan, Tables
from credal_exp.tasks.set_tables import first_repeat, remarks, rows_of_fold, set_tables
from credal_exp.tasks.trust import trust_tables

LAC = "lac"
FOR_USERS = ("calibrated", "majority")  # what task=predict would use, and what no learning scores
DENOISED = "calibrated-denoised"
OTHER_COPY = (
    "These data are not the authors' own files, so the scores differ a little from the paper's. "
    "experiment=table1 gives the published numbers."
)
NO_TREES = "The cautious random forest (crf) is left out: this ensemble's members are not trees."


class SetValued(DecisionOptions, FoldTask):
    """Cross-validation, with α tuned inside each training part."""

    shared_defaults = {"distance": ["sqe", "l1", "kl"]}

    tuning: OneOrMore[Literal["cv", "oob"]] = option(
        "cv", "how a rule's alpha is tuned: cv (ten inner folds), oob (out of bag), or both"
    )
    baselines: Some[Annotated[str, one_of("baseline", [*PREDICTORS, LAC])]] = option(
        ["top", "ndc", "crf", "ch0"],
        "the predictors that come before the rules: any of task.extra's",
    )
    extra: Some[MethodName] = option(
        [], f"more predictors: {listed(PREDICTORS)}, {LAC} (with a coverage), module:Class"
    )
    coverage: Some[OpenFraction] = option(
        [],
        "adds conformal sets of each rule and of calibrated, for this coverage or each of a list",
    )

    def plan(self, settings: Settings) -> Plan:
        folds = self.all_folds(settings, shuffle_first=False)
        datasets = list(dict.fromkeys(fold.data for fold in folds))
        costs = {data: self.costs(data.labels, settings) for data in datasets}
        is_users = not all(data.is_papers for data in datasets)
        predictors = {c: self._predictors(settings, c, is_users) for c in set(costs.values())}
        first, utility = predictors[costs[datasets[0]]], self.utility_name(MEASURES)
        names, blind = list(first), [name for name, each in first.items() if not sees_costs(each)]

        orders = {data: grade_order(settings.ordered, data.labels) for data in datasets}
        chief = names.index("calibrated") if is_users and "calibrated" in names else None

        def arguments(data: Dataset) -> tuple[list[Predictor], Costs | None, int | None]:
            graded = [each.graded(orders[data]) for each in predictors[costs[data]].values()]
            return graded, costs[data], chief

        against = self.one_of([name for name in names if "@" not in name])
        aim = {utility: self.aim()}

        def summarise(case: CrossValidation) -> dict[str, pd.DataFrame]:
            data = case.folds[0].data
            found = set_tables(names, aim, against, orders[data], case)
            if (own := costs[data]) is not None:
                rows = np.concatenate([result["test"] for result in case.results])
                cost = no_learning_cost(data.y[rows], data.weights[rows], own)
                found["summary"]["no_learning_cost"] = cost
            if chief is not None:
                found |= trust_tables(first_repeat(case, chief), data.labels, own, orders[data])
            return found

        plan = plan_folds(folds, evaluate_fold, arguments, summarise)

        def tables(results: list[Arrays]) -> Tables:
            pairs = zip(folds, results, strict=True)
            rows = (rows_of_fold(fold, own, names, orders[fold.data]) for fold, own in pairs)
            return plan.summarise(results) | {"rows": rows}

        notes = []
        if any(data.is_papers and data.source != "authors" for data in datasets):
            notes.append(OTHER_COPY)
        if any(name in (*self.baselines, *self.extra) and name not in names for name in ON_TREES):
            notes.append(NO_TREES)
        if self.coverage:
            notes += limits_of_guarantee([data.dependence for data in datasets])
        return replace(
            plan,
            summarise=tables,
            notes=[*plan.notes, *notes],
            facts={"utility": utility} | ({"without_costs": blind} if self.cost else {}),
            remarks=partial(remarks, folds, first),
        )

    def _predictors(
        self, settings: Settings, costs: Costs | None, is_users: bool
    ) -> dict[str, Predictor]:
        trees = settings.table_ensemble().abilities.has_trees
        wanted = [*self.baselines, *(m for m in self.extra if m not in self.baselines)]
        methods = [m for m in wanted if m != LAC and (trees or m not in ON_TREES)]
        methods += [name for name in FOR_USERS if is_users and name not in methods]
        if any(settings.noise) and "calibrated" in methods and DENOISED not in methods:
            methods.insert(methods.index("calibrated") + 1, DENOISED)
        others = {
            name: predictor("task.extra", m, self.aim, lambda: costs, may_be_empty=True)
            for name, m in named(methods, [LAC]).items()
        }
        rules = self.rules(settings, costs, taken=[*others, LAC])
        baselines = {name: others.pop(name) for name in self.baselines if name in others}
        predictors: dict[str, Predictor] = {}
        for name, method in {**baselines, **rules, **others}.items():
            predictors |= self._tuned(name, method, settings)
        if LAC in wanted and not self.coverage:
            raise UserError(f"{LAC} needs a coverage, such as task.coverage=0.9")
        others_covered = [name for name in ("calibrated", LAC) if name in (*methods, *wanted)]
        for name, coverage in product([*rules, *others_covered], self.coverage):
            predictors[f"{name}@{coverage:g}"] = self._conformal(name, rules, coverage, costs)
        return predictors

    def _conformal(
        self, name: str, rules: dict[str, Rule], coverage: float, costs: Costs | None
    ) -> Predictor:
        """Return the conformal sets of one of the rules, of `calibrated`, or of `lac`."""
        by = self.coverage_by
        if name in rules:
            return self.predictor_of(rules[name], "split", coverage, by)
        if name == LAC:
            return Calibration("split", BestClass(), (), coverage, by, TextbookConformal)
        return OnOwnEnsemble(calibrated_decider("u65", costs, coverage, by), the_pool)

    def _tuned(
        self, name: str, method: Predictor | Rule, settings: Settings
    ) -> dict[str, Predictor]:
        """Return a rule in each way of tuning it, and any other predictor as it is."""
        if not isinstance(method, Rule):
            return {name: method}
        tunings = self.tuning if method.has_levels or method.needs_fit else ("cv",)
        if "oob" in tunings:
            check_out_of_bag(settings)
        endings = {"cv": "", "oob": "-oob" if len(tunings) > 1 else ""}
        return {name + endings[tuning]: self.predictor_of(method, tuning) for tuning in tunings}


def sees_costs(method: Predictor) -> bool:
    """Return whether a predictor's sets can depend on the costs."""
    decider = method.decider if isinstance(method, OnOwnEnsemble) else method
    if isinstance(decider, RuleDecider | UnfittedDecider):
        return decider.rule.sees_costs
    return decider.costs_of_errors() is not None


def nested(split: FoldRows) -> Training:
    """Return a fold's training rows, with the paper's inner folds, which are not shuffled."""
    splits = replace(
        split.training.splits, random_state=split.random.integers(2**31), shuffle=False
    )
    return replace(split.training, splits=splits)


def evaluate_fold(
    fold: Fold, predictors: Sequence[Predictor], costs: Costs | None, chief: int | None
) -> Arrays:
    """Return each predictor's sets for one fold's test rows, what it gave their true class, and
    sums of its probabilities and bounds; and all probabilities of any `chief` predictor. With
    costs, add the class of least expected cost in each set, and what it did cost."""
    split = fold.split()
    training, X, y, weights = nested(split), split.X_test, split.y_test, split.test_weights
    models = fit_models(predictors, training, fold.seed + fold.repeat)
    sets, sums, best, p_truth, of_chief = [], [], [], [], {}
    for place, model in enumerate(models):
        rows = model.predictions(X)
        p, own, width = rows["p"], rows["in"].copy(), (rows["upper"] - rows["lower"]).mean(axis=1)
        sets.append(own)
        p_truth.append(p[np.arange(len(y)), y])
        sums.append(probability_sums(p, y, weights) | {"width": weights @ width})
        if costs is not None:  # an empty set rules no class out
            best.append(costs.best(p, own | ~own.any(axis=1, keepdims=True)))
        if place == chief and fold.repeat == 0:
            of_chief["p"] = p.copy()
    result = {
        **{f"sum of {name}": np.array([each[name] for each in sums]) for name in sums[0]},
        **of_chief,
        "test": split.test,
        "p_truth": np.column_stack(p_truth).astype(np.float32),
        "sets": np.stack(sets, axis=1),
        "precise": first_best(training.fitted.mean(X)),
        "alpha": np.array([model.level for model in models], dtype=float),
        "always": np.any([model.always_included for model in models], axis=0),
    }
    if costs is not None:
        result["best"] = np.column_stack(best)
        result["mean_cost"] = np.average(costs.matrix[y[:, None], result["best"]], 0, weights)
    return result
