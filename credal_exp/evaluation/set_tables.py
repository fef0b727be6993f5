"""The tables of set-valued predictors, all from their sets for the held-out rows."""

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.utilities import Utility
from credal_exp.evaluation.averages import mean, ratio, tidy_table
from credal_exp.evaluation.by_class import by_class_table, class_sums, in_set_table
from credal_exp.evaluation.folds import Case
from credal_exp.evaluation.measures import ON_SETS, measures_by_row, set_measures
from credal_exp.evaluation.standard_errors import MERIT, estimate, paired_table, variances_of_means


def set_tables(names: list[str], aim: dict[str, Utility], case: Case) -> dict[str, pd.DataFrame]:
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

    by_fold = {name: Case(case.folds, measures)[name] for name in measures[0]}
    repeats, n_folds, _ = by_fold["u65"].shape
    sets, test = (
        np.concatenate([rows[name] for rows in case.results]) for name in ("sets", "test")
    )
    y, predictors, scored = data.y[test], {"predictor": names}, Case(case.folds, for_errors)
    return {
        "summary": tidy_table(predictors, _summary(scored, by_fold, utility)),
        "folds": tidy_table(
            {"repeat": range(repeats), "fold": range(n_folds), **predictors}, by_fold
        ),
        "paired": paired_table(scored, {"predictor": [names[i] for i in compared]}),
        "by_class": by_class_table(class_sums(sets, y), predictors, data.labels, repeats),
        "in_set": in_set_table(sets, y, names, data.labels),
    }


def _summary(scored: Case, by_fold: Arrays, utility: str) -> Arrays:
    n_sets = by_fold["n_sets"]
    summary = estimate(scored, utility) | estimate(scored, "u65")
    summary |= {name: mean(values) for name, values in by_fold.items()}
    for name in ON_SETS:
        summary[name] = ratio(np.nansum(by_fold[name] * n_sets, (0, 1)), n_sets.sum((0, 1)))
    return summary | estimate(scored, "coverage") | {"n_sets": n_sets.sum((0, 1))}
