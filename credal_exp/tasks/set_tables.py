"""The tables and remarks of `task=setvalued`, from what `evaluate_fold` gave for each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats
from credal_exp.credal.deciders import FittedFirst, HeldOutSets, Tuning
from credal_exp.credal.grades import Order, listing
from credal_exp.credal.utilities import Utility, sizes
from credal_exp.metrics.measures import (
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
from credal_exp.metrics.probabilities import probability_measures
from credal_exp.metrics.standard_errors import MERIT, estimate, paired_table, variances_of_means
from credal_exp.models.predictors import Predictor
from credal_exp.tasks.folds import CrossValidation, Fold, cross_validations
from credal_exp.tasks.plans import Tables
from credal_exp.wording import with_counts


def first_repeat(case: CrossValidation, chief: int) -> HeldOutSets:
    """Return the chief predictor's probabilities and sets for all test rows."""
    data, results = case.folds[0].data, [result for result in case.results if "p" in result]
    p, sets, test = (
        np.concatenate([own[name] for own in results]) for name in ("p", "sets", "test")
    )
    rows = HeldOutSets.of(p, sets[:, chief], data.y[test], data.weights[test])
    units = data.dependence.units
    return rows if units is None else rows._replace(groups=units[test])


def remarks(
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
