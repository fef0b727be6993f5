"""The tables of set-valued predictors, all from their sets for the held-out rows."""

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.utilities import Utility, contains_truth, utilities
from credal_exp.evaluation.averages import estimate, mean, ratio, standard_error, tidy_table
from credal_exp.evaluation.by_class import by_class_table, class_sums, in_set_table
from credal_exp.evaluation.folds import Case
from credal_exp.evaluation.measures import ON_SETS, set_measures


def set_tables(names: list[str], aim: dict[str, Utility], case: Case) -> dict[str, pd.DataFrame]:
    """Return the named predictors' measures: over all folds, in each fold, and for each class."""
    data = case.folds[0].data
    measures = [
        set_measures(rows["sets"], data.y[rows["test"]], rows["precise"], aim)
        | {name: rows[name] for name in ("alpha", "mean_cost") if name in rows}
        for rows in case.results
    ]
    by_fold = {name: Case(case.folds, measures)[name] for name in measures[0]}
    repeats, n_folds, _ = by_fold["u65"].shape
    sets, test = (
        np.concatenate([rows[name] for rows in case.results]) for name in ("sets", "test")
    )
    y, summary = data.y[test], _summary(by_fold, [*aim, "u65"])
    if len(case.folds) == 1:  # a test file has no folds to vary, but its rows do
        by_row = {name: utilities(sets, y, g) for name, g in {**aim, "u65": "u65"}.items()}
        by_row["coverage"] = contains_truth(sets, y).astype(float)
        summary |= {f"{name}_se": standard_error(values[None]) for name, values in by_row.items()}
    predictors = {"predictor": names}
    return {
        "summary": tidy_table(predictors, summary),
        "folds": tidy_table(
            {"repeat": range(repeats), "fold": range(n_folds), **predictors}, by_fold
        ),
        "by_class": by_class_table(class_sums(sets, y), predictors, data.labels, repeats),
        "in_set": in_set_table(sets, y, names, data.labels),
    }


def _summary(by_fold: Arrays, utilities_first: list[str]) -> Arrays:
    n_sets = by_fold["n_sets"]
    summary = {k: v for name in utilities_first for k, v in estimate(name, by_fold[name]).items()}
    summary |= {name: mean(values) for name, values in by_fold.items()}
    for name in ON_SETS:
        summary[name] = ratio(np.nansum(by_fold[name] * n_sets, (0, 1)), n_sets.sum((0, 1)))
    return summary | estimate("coverage", by_fold["coverage"]) | {"n_sets": n_sets.sum((0, 1))}
