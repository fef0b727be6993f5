"""Set-valued prediction (section 6.1.3): Table 1, and Figs. 7 and F1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats
from credal_exp.credal.conformal import Calibration, TextbookConformal
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import (
    FittedFirst,
    HeldOutSets,
    RuleDecider,
    Tuning,
    UnfittedDecider,
)
from credal_exp.credal.grades import Order, listing
from credal_exp.credal.rules import BestClass, Rule
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility, sizes
from credal_exp.datasets.dataset import Dataset
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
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
    no_learning_cost,
    ratio,
    set_measures,
    tidy_table,
)
from credal_exp.metrics.probabilities import probability_measures, probability_sums
from credal_exp.metrics.standard_errors import MERIT, estimate, paired_table, variances_of_means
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
from credal_exp.tasks.folds import (
    CrossValidation,
    Fold,
    FoldRows,
    FoldTask,
    cross_validations,
    plan_folds,
)
from credal_exp.tasks.plans import Plan, Tables
from credal_exp.tasks.trust import trust_tables
from credal_exp.wording import with_counts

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
                found |= trust_tables(_first_repeat(case, chief), data.labels, own, orders[data])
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
            remarks=partial(_remarks, folds, first),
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


def _first_repeat(case: CrossValidation, chief: int) -> HeldOutSets:
    """Return the chief predictor's probabilities and sets for all test rows."""
    data, results = case.folds[0].data, [result for result in case.results if "p" in result]
    p, sets, test = (
        np.concatenate([own[name] for own in results]) for name in ("p", "sets", "test")
    )
    rows = HeldOutSets.of(p, sets[:, chief], data.y[test], data.weights[test])
    units = data.dependence.units
    return rows if units is None else rows._replace(groups=units[test])


def _remarks(
    folds: Sequence[Fold], predictors: dict[str, Predictor], results: list[Arrays], tables: Tables
) -> Iterator[str]:
    """Name the predictors whose grid is too short, and the classes that are mostly missed, or
    always included, at the least noise."""
    yield from _at_ends_of_grids(predictors, np.array([result["alpha"] for result in results]))
    table: pd.DataFrame = tables["by_class"]
    least = table.noise.min()
    table = table[(table.noise == least) & ~table.predictor.isin(["top", "majority"])]
    for case in cross_validations(folds, results):
        data, always = case.folds[0].data, case["always"].max(axis=(0, 1))
        if case.folds[0].noise == least:
            yield from missed_classes(
                table[table.dataset == data.name], f"On {data.name}, the sets"
            )
            yield from always_included(always, data.labels, f"of some folds of {data.name}")


def _at_ends_of_grids(predictors: dict[str, Predictor], alphas: Floats) -> Iterator[str]:
    """Yield a sentence on the predictors whose (folds, P) `alphas` are mostly at an end of their
    grid, where that could go on."""
    found = {}
    for (name, method), own in zip(predictors.items(), alphas.T, strict=True):
        tuning = method.then if isinstance(method, FittedFirst) else method
        if isinstance(tuning, Tuning) and len(tuning.levels) > 1:
            for end, step in (tuning.levels[0], -1e-6), (tuning.levels[-1], 1e-6):
                if (share := np.mean(own == end)) > 0.5 and tuning.rule.takes(end + step):
                    found[name] = f"{end:g} in {share:.0%}"
    if found:
        yield (
            f"Most folds tuned α to an end of its grid for {with_counts(found)}. A longer "
            "task.alphas may score better."
        )


def set_tables(
    names: list[str],
    aim: dict[str, Utility],
    against: str | None,
    order: Order,
    case: CrossValidation,
) -> dict[str, pd.DataFrame]:
    """Return the named predictors' measures: over all folds, in each fold, and for each class.

    Conformal sets, whose names end in their coverage, aim at no utility, and are not compared.
    """
    data, (utility,) = case.folds[0].data, aim
    compared = [i for i, name in enumerate(names) if "@" not in name]
    measures, for_errors = [], []
    for fold, rows in zip(case.folds, case.results, strict=True):
        sets, y = rows["sets"], data.y[rows["test"]]
        own = set_measures(sets, y, data.weights[rows["test"]], rows["precise"], aim)
        measures.append(own | {name: rows[name] for name in ("alpha", "mean_cost") if name in rows})
        own[MERIT] = own[utility][compared]
        if shared := fold.shared_rows(rows["test"]):
            by_row = measures_by_row(sets, y, aim)
            own |= variances_of_means(shared, by_row | {MERIT: by_row[utility][:, compared]})
        for_errors.append(own)

    by_fold = {name: replace(case, results=measures)[name] for name in measures[0]}
    of_sets = by_fold.pop("weight_of_sets")
    repeats, n_folds, _ = by_fold["u65"].shape
    sets, test = (
        np.concatenate([rows[name] for rows in case.results]) for name in ("sets", "test")
    )
    y, predictors, scored = data.y[test], {"predictor": names}, replace(case, results=for_errors)
    by_class = class_sums(sets, y, data.weights[test])
    balanced = {"balanced_u65": mean(ratio(by_class["u65"], by_class["weight"]), axis=1)}
    summed = [key for key in case.results[0] if key.startswith("sum of ")]
    sums = {key.removeprefix("sum of "): case[key].sum(axis=(0, 1)) for key in summed}
    width = {"width": sums["width"] / sums["rows"]}
    return {
        "summary": tidy_table(predictors, _summary(scored, by_fold, of_sets, utility) | balanced),
        "probabilities": tidy_table(predictors, probability_measures(sums) | width),
        "folds": tidy_table(
            {"repeat": range(repeats), "fold": range(n_folds), **predictors}, by_fold
        ),
        "paired": paired_table(scored, {"predictor": [names[i] for i in compared]}, against),
        "by_class": by_class_table(by_class, predictors, data.labels, order, repeats),
        "in_set": in_set_table(sets, y, data.weights[test], names, data.labels, order),
    }


def _summary(scored: CrossValidation, by_fold: Arrays, of_sets: Floats, utility: str) -> Arrays:
    summary = estimate(scored, utility) | estimate(scored, "u65")
    summary |= {name: mean(values) for name, values in by_fold.items()}
    for name in ON_SETS:
        summary[name] = ratio(np.nansum(by_fold[name] * of_sets, (0, 1)), of_sets.sum((0, 1)))
    return summary | estimate(scored, "coverage") | {"n_sets": by_fold["n_sets"].sum((0, 1))}


def rows_of_fold(fold: Fold, result: Arrays, predictors: Sequence[str], order: Order) -> pa.Table:
    """Return a row for each test row and predictor, from the result of `evaluate_fold`."""
    (n, P, K), data, test = result["sets"].shape, fold.data, result["test"]
    listed, labels = np.array(listing(order, K)), pa.array(data.labels)
    sets = result["sets"].reshape(-1, K)[:, listed]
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
            "set": pa.ListArray.from_arrays(starts, labels.take(listed[sets.nonzero()[1]])),
            **decided,
            "p_truth": result["p_truth"].ravel(),
            "ensemble_prediction": labels.take(result["precise"].repeat(P)),
            "alpha": pa.array(np.tile(result["alpha"], n), from_pandas=True),
        }
    )
