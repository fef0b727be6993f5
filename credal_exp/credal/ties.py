"""Comparing and sorting with a tolerance. Of several tied things, the first is taken."""

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel

TIE = 1e-12
RESIDUE = 1e-14  # what rounding leaves of a probability of 0, and a huge cost would magnify


def is_best(values: Floats) -> Bools:
    """Mark the values that are greatest, or tied for greatest, along the last axis."""
    return values >= values.max(axis=-1, keepdims=True) - TIE


def first_best(values: Floats) -> Ints:
    """Return the index of the first greatest value along the last axis."""
    return is_best(values).argmax(axis=-1)


def ascending(values: Floats) -> Ints:
    """Return the indices that sort the last axis, with tied values in index order."""
    rows = np.ascontiguousarray(values).reshape(-1, values.shape[-1])
    return _ties_by_index(rows, np.argsort(rows)).reshape(values.shape)


@kernel
def _ties_by_index(values: Floats, order: Ints) -> Ints:
    n, M = values.shape
    group = np.empty(M, np.intp)  # of each index: the position where its tied run starts
    free = np.empty(M, np.intp)  # of each run: its next free position
    for i in range(n):
        start, previous = 0, -np.inf
        for position in range(M):
            value = values[i, order[i, position]]
            start = position if value - previous > TIE else start
            group[order[i, position]] = start
            free[position] = position
            previous = value
        for index in range(M):
            order[i, free[group[index]]] = index
            free[group[index]] += 1
    return order
