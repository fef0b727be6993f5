"""A sample of the training rows, for work that could not take them all."""

from typing import NamedTuple

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints

EXTRA_SHARE = 0.25  # of a sample's size: at most so many rows are added for rare classes


class Sample(NamedTuple):
    """Some `rows`, in order. Those that `is_random` marks were drawn without a look at their class,
    and the others top up rare classes. Their `weights` give each class its share of all rows."""

    rows: Ints
    is_random: Bools
    weights: Floats


def sample_of(y: Ints, size: int) -> Sample:
    """Return about `size` of the rows with the classes `y`. A larger sample holds a smaller one."""
    if len(y) <= size:
        return Sample(np.arange(len(y)), np.ones(len(y), dtype=bool), np.ones(len(y)))
    turn, counts = np.random.default_rng(0).permutation(len(y)), np.bincount(y)
    turn_in_class = np.empty_like(turn)
    turn_in_class[np.lexsort((turn, y))] = np.arange(len(y)) - (counts.cumsum() - counts).repeat(
        counts
    )
    rows = np.flatnonzero((turn < size) | (turn_in_class < EXTRA_SHARE * size / len(counts)))
    weights = counts[y[rows]] / np.bincount(y[rows])[y[rows]]
    return Sample(rows, turn[rows] < size, weights / weights.mean())
