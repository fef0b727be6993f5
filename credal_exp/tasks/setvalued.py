"""Set-valued prediction (section 6.1.3): Table 1, and Figs. 7 and F1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from credal_exp.cache import Arrays
from credal_exp.credal.costs import Costs
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility, sizes
from credal_exp.datasets.dataset import Dataset
from credal_exp.ensembles.training import Training
from credal_exp.metrics.measures import (
    MEASURES,
    ON_SETS,
    always_included,
    by_class_table,
    class_sums,
    in_set_table,
    mean,
    measures_by_row,
    missed_classes,
    ratio,
    set_measures,
    tidy_table,
)
from credal_exp.metrics.standard_errors import MERIT, estimate, paired_table, variances_of_means
from credal_exp.models.predictors import (
    OnOwnEnsemble,
    Predictor,
    calibrated_decider,
    fit_models,
    the_pool,
)
from credal_exp.options.base import OneOrMore, OpenFraction, Some, listed, option
from credal_exp.options.methods import PREDICTORS, named, predictor
from credal_exp.options.own_methods import MethodName
from credal_exp.options.predictors import DecisionOptions, check_out_of_bag, limits_of_guarantee
from credal_exp.options.shared import Settings
from credal_exp.tasks.folds import (
    CrossValidation,
    Fold,
    FoldRows,
    FoldTask,
    cross_validations,
    plan_folds,
)
from credal_exp.tasks.plans import Plan, Tables

BASELINES = ("ndc", "crf", "ch0")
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
    extra: Some[MethodName] = option(
        [],
        f"more predictors: {listed(p for p in PREDICTORS if p not in BASELINES)}, module:Class",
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
        names, utility = list(predictors[costs[datasets[0]]]), self.utility_name(MEASURES)

        def arguments(data: Dataset) -> tuple[list[Predictor], Costs | None]:
            return list(predictors[costs[data]].values()), costs[data]

        summarise = partial(set_tables, names, {utility: self.aim()})
        plan = plan_folds(folds, evaluate_fold, arguments, summarise)

        def tables(results: list[Arrays]) -> Tables:
            rows = map(partial(rows_of_fold, predictors=names), folds, results)
            return plan.summarise(results) | {"rows": rows}

        notes = []
        if any(data.is_papers and data.source != "authors" for data in datasets):
            notes.append(OTHER_COPY)
        if "crf" not in names:
            notes.append(NO_TREES)
        notes += limits_of_guarantee(datasets) if self.coverage else []
        return replace(
            plan,
            summarise=tables,
            notes=[*plan.notes, *notes],
            facts={"utility": utility},
            remarks=partial(_remarks, folds),
        )

    def _predictors(
        self, settings: Settings, costs: Costs | None, is_users: bool
    ) -> dict[str, Predictor]:
        trees = settings.table_ensemble().abilities.has_trees
        methods: list[MethodName] = [name for name in BASELINES if trees or name != "crf"]
        methods += [method for method in self.extra if method not in BASELINES]
        methods += [name for name in FOR_USERS if is_users and name not in methods]
        if any(settings.noise) and "calibrated" in methods and DENOISED not in methods:
            methods.insert(methods.index("calibrated") + 1, DENOISED)
        plain = {
            name: predictor("task.extra", m, self.aim, lambda: costs)
            for name, m in named(methods).items()
        }
        rules = self.rules(settings, costs, taken=plain)
        tunings = self.tuning if any(rule.has_levels for rule in rules.values()) else ("cv",)
        if "oob" in tunings:
            check_out_of_bag(settings)
        tuned = {
            name + ("-oob" if tuning == "oob" and len(tunings) > 1 and rule.has_levels else ""): (
                self.predictor_of(rule, tuning)
            )
            for tuning in tunings
            for name, rule in rules.items()
        }
        conformal: dict[str, Predictor] = {
            f"{name}@{coverage:g}": self.predictor_of(rule, "split", coverage, self.coverage_by)
            for name, rule in rules.items()
            for coverage in self.coverage
        }
        for coverage in self.coverage if "calibrated" in methods else ():
            decider = calibrated_decider(
                costs=costs, coverage=coverage, coverage_by=self.coverage_by
            )
            conformal[f"calibrated@{coverage:g}"] = OnOwnEnsemble(decider, the_pool)
        baselines = {name: plain[name] for name in BASELINES if name in methods}
        return {**baselines, **tuned, **plain, **conformal}


def nested(split: FoldRows) -> Training:
    """Return a fold's training rows, with the paper's inner folds, which are not shuffled."""
    splits = replace(
        split.training.splits, random_state=split.random.integers(2**31), shuffle=False
    )
    return replace(split.training, splits=splits)


def evaluate_fold(fold: Fold, predictors: Sequence[Predictor], costs: Costs | None) -> Arrays:
    """Return each predictor's sets for one fold's test rows, and with costs, the class of least
    expected cost in each set and what it did cost."""
    split = fold.split()
    training, X = nested(split), split.X_test
    models = fit_models(predictors, training, fold.seed + fold.repeat)
    sets = [model.predict_set(X) for model in models]
    result = {
        "test": split.test,
        "sets": np.stack(sets, axis=1),
        "precise": first_best(training.fitted.mean(X)),
        "alpha": np.array([model.level for model in models], dtype=float),
        "always": np.any([model.always_included for model in models], axis=0),
    }
    if costs is not None:
        best = [
            costs.best(model.predict_proba(X), own) for model, own in zip(models, sets, strict=True)
        ]
        result["best"] = np.column_stack(best)
        result["mean_cost"] = costs.matrix[split.y_test[:, None], result["best"]].mean(axis=0)
    return result


def _remarks(folds: Sequence[Fold], results: list[Arrays], tables: Tables) -> Iterator[str]:
    """Name the classes that are mostly missed, or always included, at the least noise."""
    table: pd.DataFrame = tables["by_class"]
    least = table.noise.min()
    table = table[(table.noise == least) & (table.predictor != "majority")]
    for case in cross_validations(folds, results):
        data, always = case.folds[0].data, case["always"].max(axis=(0, 1))
        if case.folds[0].noise == least:
            yield from missed_classes(
                table[table.dataset == data.name], f"On {data.name}, the sets"
            )
            yield from always_included(always, data.labels, f"of some folds of {data.name}")


def set_tables(
    names: list[str], aim: dict[str, Utility], case: CrossValidation
) -> dict[str, pd.DataFrame]:
    """Return the named predictors' measures: over all folds, in each fold, and for each class.

    Conformal sets, whose names end in their coverage, aim at no utility, and are not compared.
    """
    data, (utility,) = case.folds[0].data, aim
    compared = [i for i, name in enumerate(names) if "@" not in name]
    measures, for_errors = [], []
    for fold, rows in zip(case.folds, case.results, strict=True):
        sets, y = rows["sets"], data.y[rows["test"]]
        own = set_measures(sets, y, rows["precise"], aim)
        measures.append(own | {name: rows[name] for name in ("alpha", "mean_cost") if name in rows})
        own[MERIT] = own[utility][compared]
        if shared := fold.shared_rows(rows["test"]):
            by_row = measures_by_row(sets, y, aim)
            own |= variances_of_means(shared, by_row | {MERIT: by_row[utility][:, compared]})
        for_errors.append(own)

    by_fold = {name: replace(case, results=measures)[name] for name in measures[0]}
    repeats, n_folds, _ = by_fold["u65"].shape
    sets, test = (
        np.concatenate([rows[name] for rows in case.results]) for name in ("sets", "test")
    )
    y, predictors, scored = data.y[test], {"predictor": names}, replace(case, results=for_errors)
    return {
        "summary": tidy_table(predictors, _summary(scored, by_fold, utility)),
        "folds": tidy_table(
            {"repeat": range(repeats), "fold": range(n_folds), **predictors}, by_fold
        ),
        "paired": paired_table(scored, {"predictor": [names[i] for i in compared]}),
        "by_class": by_class_table(class_sums(sets, y), predictors, data.labels, repeats),
        "in_set": in_set_table(sets, y, names, data.labels),
    }


def _summary(scored: CrossValidation, by_fold: Arrays, utility: str) -> Arrays:
    n_sets = by_fold["n_sets"]
    summary = estimate(scored, utility) | estimate(scored, "u65")
    summary |= {name: mean(values) for name, values in by_fold.items()}
    for name in ON_SETS:
        summary[name] = ratio(np.nansum(by_fold[name] * n_sets, (0, 1)), n_sets.sum((0, 1)))
    return summary | estimate(scored, "coverage") | {"n_sets": n_sets.sum((0, 1))}


def rows_of_fold(fold: Fold, result: Arrays, predictors: Sequence[str]) -> pa.Table:
    """Return a row for each test row and predictor, from the `test` rows, their (n, P, K) `sets`,
    the ensemble's own best class (`precise`), each predictor's `alpha`, and with costs the `best`
    class of each set."""
    (n, P, K), data, test = result["sets"].shape, fold.data, result["test"]
    sets, labels = result["sets"].reshape(-1, K), pa.array(data.labels)
    same = {
        "dataset": data.name,
        "noise": float(fold.noise),
        "repeat": fold.repeat,
        "fold": fold.number,
    }
    starts = pa.array(np.append(0, sizes(sets).cumsum()), pa.int32())
    decided = {"prediction": labels.take(result["best"].ravel())} if "best" in result else {}
    return pa.table(
        {
            **{name: pa.repeat(value, n * P) for name, value in same.items()},
            "row": data.row_numbers[test].repeat(P),
            "predictor": pa.array(predictors).take(np.tile(np.arange(P), n)),
            "truth": labels.take(data.y[test].repeat(P)),
            "set": pa.ListArray.from_arrays(starts, labels.take(sets.nonzero()[1])),
            **decided,
            "ensemble_prediction": labels.take(result["precise"].repeat(P)),
            "alpha": pa.array(np.tile(result["alpha"], n), from_pandas=True),
        }
    )
