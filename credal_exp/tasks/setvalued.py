"""Set-valued prediction (section 6.1.3): Table 1, and Figs. 7 and F1."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from sklearn.model_selection import KFold

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools
from credal_exp.credal.belief import cautious_sets
from credal_exp.credal.checks import check_choice
from credal_exp.credal.conformal import conformalised
from credal_exp.credal.distances import SquaredEuclidean
from credal_exp.credal.nested import NESTED_RULES, AtLevel, NestedSets
from credal_exp.credal.ties import first_best
from credal_exp.credal.tuning import tuned
from credal_exp.credal.utilities import bayes_set
from credal_exp.data.encoding import encoder_for
from credal_exp.ensembles import held_out
from credal_exp.predictors.calibrated import CalibratedSetClassifier
from credal_exp.tasks.averages import estimate, mean, ratio, tidy_table
from credal_exp.tasks.base import CredalTask, Plan, Tables
from credal_exp.tasks.folds import Fold, Split, folds_of, on_other_copies, plan_folds
from credal_exp.tasks.measures import ON_SETS, set_measures
from credal_exp.tasks.options import Count, OneOrMore, OpenFraction, Some, one_of
from credal_exp.tasks.settings import Settings

FOLDS = 10
OTHER_COPY = "This is another copy of the data: experiment=table1 gives the published numbers."
Prediction = tuple[str, Bools, float]  # the predictor's name, its sets, and its α if it has one


class SetValued(CredalTask):
    """Ten folds, with α tuned inside each training part."""

    repeats: Count
    tuning: OneOrMore[Literal["cv", "oob"]]
    extra: Some[Annotated[str, one_of("extra predictor", ["calibrated"])]]
    coverage: Some[OpenFraction]

    def plan(self, settings: Settings) -> Plan:
        for rule in settings.rule if self.coverage else ():
            check_choice("rule for task.coverage", rule, NESTED_RULES)
        predictors = self.predictors(settings)
        folds = folds_of(settings, self.repeats, FOLDS, shuffle_first=False)
        if "oob" in self.tuning:
            settings.with_bootstrap()
        # More repeats must find the earlier ones in the cache.
        options = self.model_copy(update={"repeats": 1})
        plan = plan_folds(folds, evaluate_fold, (predictors, options), _tables)
        if on_other_copies(folds):
            return replace(plan, notes=[*plan.notes, OTHER_COPY])
        return plan


def evaluate_fold(fold: Fold, predictors: dict[str, NestedSets], task: SetValued) -> Arrays:
    """Return each predictor's measures on one fold. All of them share its forests."""
    split = fold.split()
    fitted = fold.fit(split.X, split.y)
    average = fitted.mean(split.X_test)
    whole_hull = AtLevel(NestedSets(SquaredEuclidean(), rule="max"), 0)
    predictions: list[Prediction] = [
        ("ndc", bayes_set(average), np.nan),
        ("crf", fitted.map(cautious_sets, split.X_test, counts=True), np.nan),
        ("ch0", fitted.map(whole_hull.predict, split.X_test), 0),
    ]
    for tuning in task.tuning:
        if tuning == "cv":
            inner = KFold(min(FOLDS, len(split.y))).split(split.y)
            rows = held_out.cross_validation(fold.ensemble, *split[:2], fold.data.classes, inner)
        else:
            rows = held_out.out_of_bag(fitted, split.X, split.y)
        suffix = "-oob" if tuning == "oob" and len(task.tuning) > 1 else ""
        deciders = tuned(list(predictors.values()), rows, task.alphas)
        predictions += [
            (name + suffix, fitted.map(decider.predict, split.X_test), decider.level)
            for name, decider in zip(predictors, deciders, strict=True)
        ]
    if "calibrated" in task.extra:
        model = CalibratedSetClassifier(random_state=fold.seed + fold.repeat)
        predictions.append(("calibrated", _calibrated_sets(model, fold, split), np.nan))
    if task.coverage:
        predictions += _conformal(fold, split, predictors, task)
    names, sets, alphas = zip(*predictions, strict=True)
    measures = set_measures(np.stack(sets, axis=1), split.y_test, first_best(average))
    return {"predictor": np.array(names), **measures, "alpha": np.array(alphas)}


def _calibrated_sets(model: CalibratedSetClassifier, fold: Fold, split: Split) -> Bools:
    X, X_test = split.X, split.X_test
    if encoder := encoder_for(fold.data):
        X, X_test = encoder.fit_transform(X), encoder.transform(X_test)
    sets = np.zeros((len(X_test), len(fold.data.labels)), dtype=bool)
    sets[:, np.unique(split.y)] = model.fit(X, split.y).predict_set(X_test)
    return sets


def calibration_rows(split: Split) -> held_out.Fold:
    """Return the training rows that the conformal predictors fit on, and calibrate on."""
    seed = split.random.integers(2**31)
    return held_out.calibration_split(len(split.y), held_out.CALIBRATION_SHARE, seed)


def _conformal(
    fold: Fold, split: Split, predictors: dict[str, NestedSets], task: SetValued
) -> Iterator[Prediction]:
    train, rest = calibration_rows(split)
    fitted = fold.fit(split.X[train], split.y[train])
    for name, nested in predictors.items():
        rows = held_out.validation(fitted, split.X[rest], split.y[rest])
        deciders = conformalised(nested, rows, task.alphas, task.coverage)
        for coverage, decider in zip(task.coverage, deciders, strict=True):
            yield f"{name}@{coverage:g}", fitted.map(decider.predict, split.X_test), np.nan


def _tables(results: Arrays) -> Tables:
    names, n_sets = results.pop("predictor")[0, 0], results["n_sets"]
    summary = estimate("u65", results["u65"]) | {name: mean(v) for name, v in results.items()}
    for name in ON_SETS:
        summary[name] = ratio(np.nansum(results[name] * n_sets, (0, 1)), n_sets.sum((0, 1)))
    summary |= estimate("coverage", results["coverage"]) | {"n_sets": n_sets.sum((0, 1))}
    axes = {"repeat": range(len(n_sets)), "fold": range(FOLDS), "predictor": names}
    return {
        "summary": tidy_table({"predictor": names}, summary),
        "folds": tidy_table(axes, results),
    }
