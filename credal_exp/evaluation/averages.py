"""Means and standard errors over repeats and folds, and tidy tables of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from credal_exp.credal.arrays import Floats


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Return the quotient, which is NaN where it is undefined."""
    return np.asarray(numerator) / np.where(np.equal(denominator, 0), np.nan, denominator)


def mean(values: Floats, axis: int | tuple[int, ...] = (0, 1)) -> Floats:
    """Return the mean of (repeats, folds, …) values over the folds where they are defined."""
    return ratio(np.nansum(values, axis), np.isfinite(values).sum(axis))


def standard_error(values: Floats) -> Floats:
    """Return the standard error over the repeats' means; with one repeat, over the folds."""
    samples = values[0] if len(values) == 1 else mean(values, axis=1)
    count = np.isfinite(samples).sum(axis=0)
    return np.sqrt(ratio(np.nansum((samples - mean(samples, 0)) ** 2, 0), count * (count - 1)))


def estimate(name: str, values: Floats) -> dict[str, Floats]:
    """Return the columns `name` and `name_se`."""
    return {name: mean(values), f"{name}_se": standard_error(values)}


def tidy_table(
    axes: Mapping[str, Sequence[Any] | NDArray[Any]], columns: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """Return a row for each combination of the axes, from columns that have those axes."""
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: np.ravel(c) for name, c in columns.items()}, index).reset_index()
