"""Ranking each feature once, for all trees of a forest."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray
from scipy.sparse import issparse

from credal_exp.credal.arrays import Ints, blocks, kernel
from credal_exp.threads import mapped

Columns = NDArray[np.float32]

FEW_VALUES = 64


class Ranked(NamedTuple):
    """P features of n rows. `codes` and `values` mean something only for those with few values."""

    cells: NDArray[np.uint64]  # (P, n): the value's own 32 bits, and then its rank, without ties
    n_values: Ints  # (P,)
    codes: NDArray[np.uint8]  # (P, n): the value's place among the distinct ones
    values: NDArray[np.float32]  # (P, FEW_VALUES): those, in order


def columns_of(X: Any) -> Columns:
    """Return (n, P) features as trees read them: as (P, n), in single precision."""
    with np.errstate(over="ignore"):  # a new row that is beyond single precision is beyond each cut
        return np.array((X.toarray() if issparse(X) else X).T, dtype=np.float32, order="C")


def ranked(X: NDArray[Any], fewest: int) -> Ranked:
    """Return (n, P) features, ranked. Those with up to `fewest` values get no `cells`."""
    n, P = X.shape
    cells, codes = np.empty((P, n), np.uint64), np.empty((P, n), np.uint8)
    n_values, values = np.empty(P, np.intp), np.empty((P, FEW_VALUES), np.float32)

    def fill(own: slice) -> None:
        columns = columns_of(X[:, own])
        _fill(
            Ranked(cells[own], n_values[own], codes[own], values[own]),
            columns,
            columns.argsort(),
            fewest,
        )

    list(mapped(fill, blocks(P, n, max(4 * n, 1 << 18))))
    return Ranked(cells, n_values, codes, values)


@kernel
def _fill(features: Ranked, columns: Columns, order: Ints, fewest: int) -> None:
    cells, n_values, codes, values = features
    for f in range(order.shape[0]):
        code, previous = -1, np.float32(np.nan)
        for rank in range(order.shape[1]):
            row = uint64(order[f, rank])
            value = np.float32(columns[f, row])
            code, previous = code + (value != previous), value
            codes[f, row], values[f, uint64(min(code, FEW_VALUES - 1))] = code, value
        n_values[f] = code + 1
        for rank in range(order.shape[1] if n_values[f] > fewest else 0):
            row = uint64(order[f, rank])
            bits = uint64(np.float32(columns[f, row]).view(np.uint32))
            cells[f, row] = bits << uint64(32) | uint64(rank)
