"""How near rows are to each other: one scale for their features, and distances on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from credal_exp.credal.arrays import Features, Floats, kernel, map_row_blocks
from credal_exp.rows import as_dense

FARTHEST = 1e100  # so that squares stay finite
WILD = 10  # times the range of the other values
NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Standardiser:
    """(X − `centre`) / `scale`, in which a gap is 0. Sparse rows stay sparse.

    A feature is measured from its mean, in standard deviations. But those would blow up a rare
    indicator or word, so a feature that is mostly 0, or only ever 0 and 1, is measured in halves of
    its usual other value. One that is mostly 0 is measured from 0.
    """

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Features) -> Standardiser:
        """Return the standardiser of some rows."""
        if issparse(X):
            X = csr_array(X, dtype=np.float64)
            filled = X.count_nonzero(axis=0)
            centre, scale = np.zeros(X.shape[1]), _half_usual(X.power(2).sum(axis=0), filled)
            own = cls.of(X[:, (full := 2 * filled >= X.shape[0])].toarray())
            centre[full], scale[full] = own.centre, own.scale
            return cls(centre, scale)
        X = np.asarray(X, dtype=np.float64)
        known = ~np.isnan(X)
        X, n = np.where(known, X, 0), np.maximum(known.sum(axis=0), 1)
        mean, filled = X.sum(axis=0) / n, np.count_nonzero(X, axis=0)
        spread = np.sqrt(np.square((X - mean) * known).sum(axis=0) / n)
        is_rare, is_constant = 2 * filled < n, spread <= 1e-12 * np.abs(mean)
        by_usual = is_rare | is_constant | ((X == 0) | (X == 1)).all(axis=0)
        scale = np.where(by_usual, _half_usual(np.square(X).sum(axis=0), filled), spread)
        return cls(np.where(is_rare, 0, mean), scale)

    def __call__(self, X: Features, farthest: float = FARTHEST) -> Features:
        """Return the rows, with no value beyond ± `farthest`."""
        if issparse(X):
            shifts = csr_array(np.ones((X.shape[0], 1))) @ csr_array(self.centre[None])
            Z = csr_array(X, dtype=np.float64) - shifts
            Z.data = _limited(Z.data, self.scale[Z.indices], farthest)
            return Z
        return _limited(X - self.centre, self.scale, farthest)


def without_wild_cells(X: Features) -> Features:
    """Return dense rows with gaps for cells, such as a 9999, that would set their column's scale.

    A cell is wild if it lies ten ranges outside the range of the others. That range leaves out, on
    each side, a hundredth of the cells that differ from the median, and at least one.
    """
    if issparse(X):
        return X
    ordered, columns = np.sort(X.T).astype(np.float64), np.arange(X.shape[1])
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    n_usual = (ordered == ordered[columns, last // 2, None]).sum(axis=1)
    trimmed = np.clip((last + 1 - n_usual) // 100, 1, last // 2)
    low, high = ordered[columns, trimmed], ordered[columns, last - trimmed]
    reach = np.where(high > low, WILD * (high - low), np.inf)
    is_wild = (low - reach > X) | (high + reach < X)
    return np.where(is_wild, np.nan, X) if is_wild.any() else X


def _half_usual(squares: Floats, filled: Floats) -> Floats:
    return np.where(squares > 0, np.sqrt(squares / np.maximum(filled, 1)), 1) / 2


def _limited(values: Floats, scale: Floats, farthest: float) -> Floats:
    with np.errstate(over="ignore"):
        values /= scale
    values[np.isnan(values)] = 0
    return values.clip(-farthest, farthest, out=values)


def squared_distances(A: Any, B: Any) -> Floats:
    """Return, as (n, m), the squared distances between the rows of (n, P) and (m, P) matrices."""
    products = np.ascontiguousarray(as_dense(A @ B.T))
    return _from_products(products, (A * A).sum(axis=1), (B * B).sum(axis=1))


def distance_to_nearest(A: Any, B: Any) -> Floats:
    """Return the mean distance from each row of A to its three nearest rows of B, as (n,)."""

    def block(rows: slice) -> Floats:
        return np.sqrt(_least(squared_distances(A[rows], B), NEIGHBOURS)).mean(axis=1)

    return map_row_blocks(block, A.shape[0], B.shape[0], 1 << 20)


@kernel
def _from_products(products: Floats, own: Floats, other: Floats) -> Floats:
    for i in range(len(own)):
        for j in range(len(other)):
            both = own[i] + other[j]
            squared = both - 2 * products[i, j]
            # What is left of a row's distance to itself is rounding, which a root would magnify.
            products[i, j] = squared if squared > 1e-12 * both else 0.0
    return products


@kernel
def _least(values: Floats, count: int) -> Floats:
    least = np.full((len(values), min(count, values.shape[1])), np.inf)
    for i in range(len(values)):
        bar = np.inf
        for value in values[i]:
            if value < bar:
                for place in range(least.shape[1]):
                    held = least[i, place]
                    least[i, place], value = min(held, value), max(held, value)
                bar = least[i, -1]
    return least
