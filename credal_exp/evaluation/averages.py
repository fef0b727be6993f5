"""Means over repeats and folds, and tidy tables of them."""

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


def tidy_table(
    axes: Mapping[str, Sequence[Any] | NDArray[Any]], columns: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """Return a row for each combination of the axes, from columns that have those axes."""
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: np.ravel(c) for name, c in columns.items()}, index).reset_index()
