"""Euclidean distances between rows, which may be sparse."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from credal_exp.credal.arrays import Floats, kernel, map_row_blocks

NEIGHBOURS = 3


def squared_distances(A: Any, B: Any) -> Floats:
    """Return, as (n, m), the squared distances between the rows of (n, P) and (m, P) matrices."""
    products = A @ B.T
    products = np.ascontiguousarray(products.toarray() if issparse(products) else products)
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
