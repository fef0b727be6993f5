"""How good set-valued predictions are, and tidy tables of such measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.utilities import Utility, contains_truth, sizes, utilities

ON_SETS = ("set_accuracy", "set_size", "ensemble_accuracy_on_sets")
ALWAYS = {"u65": "u65", "u80": "u80"}
# The columns beside which a user's utility has to find a name.
MEASURES = (
    *ALWAYS,
    *ON_SETS,
    "determinacy",
    "single_accuracy",
    "ensemble_accuracy",
    "coverage",
    "mean_size",
    "mean_cost",
    "n_sets",
    "alpha",
    "dataset",
    "noise",
    "predictor",
    "repeat",
    "fold",
)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Return the quotient, which is NaN where it is undefined."""
    return np.asarray(numerator) / np.where(np.equal(denominator, 0), np.nan, denominator)


def mean(values: Floats, axis: int | tuple[int, ...] = (0, 1)) -> Floats:
    """Return the mean of (repeats, folds, …) values over the folds where they are defined."""
    return ratio(np.nansum(values, axis), np.isfinite(values).sum(axis))


def tidy_table(
    axes: Mapping[str, Sequence[Any] | NDArray[Any]], columns: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """Return a row for each combination of the axes, from columns that have those axes."""
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: np.ravel(c) for name, c in columns.items()}, index).reset_index()


def measures_by_row(sets: Bools, y: Ints, aim: Mapping[str, Utility]) -> Arrays:
    """Return the (n, G) values of those measures that are means over the rows of (n, G, K) sets."""
    size = sizes(sets)
    return {
        **{name: utilities(sets, y, g) for name, g in {**aim, **ALWAYS}.items()},
        "determinacy": size == 1,
        "coverage": contains_truth(sets, y),
        "mean_size": size,
    }


def set_measures(sets: Bools, y: Ints, precise: Ints, aim: Mapping[str, Utility]) -> Arrays:
    """Return (G,) measures of (n, G, K) sets. `precise` is the ensemble's own best class.

    `aim` names any further utility. Those named in `ON_SETS` are over the `n_sets` rows
    predicted as more than one class.
    """
    by_row = measures_by_row(sets, y, aim)
    size, right = by_row.pop("mean_size"), by_row.pop("coverage")
    single, precise_right = size == 1, np.broadcast_to((precise == y)[:, None], size.shape)
    n_sets = (~single).sum(axis=0)
    return {
        **{name: values.mean(axis=0) for name, values in by_row.items()},
        "single_accuracy": ratio((right & single).sum(axis=0), single.sum(axis=0)),
        "set_accuracy": ratio((right & ~single).sum(axis=0), n_sets),
        "set_size": ratio((size * ~single).sum(axis=0), n_sets),
        "ensemble_accuracy": precise_right.mean(axis=0),
        "ensemble_accuracy_on_sets": ratio((precise_right & ~single).sum(axis=0), n_sets),
        "coverage": right.mean(axis=0),
        "mean_size": size.mean(axis=0),
        "n_sets": n_sets,
    }
