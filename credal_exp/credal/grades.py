"""Sets of classes that are grades. `order` lists the classes from the lowest grade to the highest,
or is None if they are no grades."""

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel
from credal_exp.credal.ties import TIE
from credal_exp.credal.utilities import Utility, bayes_set, rewards

Order = tuple[int, ...] | None


def listing(order: Order, n_classes: int) -> list[int]:
    """Return the classes in the order in which tables list them."""
    return list(order or range(n_classes))


def without_holes(sets: Bools, order: Order) -> Bools:
    """Return the least ranges that hold some (…, K) sets."""
    return sets if order is None else ~without_peaks(~sets, order)


def without_peaks(values: np.ndarray, order: Order) -> np.ndarray:
    """Lower (…, K) values until those below any threshold are a range."""
    if order is None:
        return values
    own = values[..., order]
    from_below = np.minimum.accumulate(own, axis=-1)
    from_above = np.minimum.accumulate(own[..., ::-1], axis=-1)[..., ::-1]
    return np.maximum(from_below, from_above)[..., np.argsort(order)]


def best_set(p: Floats, utility: Utility, order: Order, with_class: Ints | None = None) -> Bools:
    """Return the sets, or the ranges, of greatest expected utility under (n, K) distributions (6).
    Each row's `with_class` joins its set."""
    if order is None:
        sets = bayes_set(p, utility)
    else:
        sets = _best_ranges(p, np.array(order), rewards(utility, p.shape[1]))
    if with_class is not None:
        sets[np.arange(len(sets)), with_class] = True
    return without_holes(sets, order)


@kernel
def _best_ranges(p: Floats, order: Ints, reward: Floats) -> Bools:
    """A tie goes to the shorter range, and then to the lower one."""
    n, K = p.shape
    sets, below = np.zeros((n, K), np.bool_), np.zeros(K + 1)
    for i in range(n):
        for k in range(K):
            below[k + 1] = below[k] + p[i, order[k]]
        best, start, end = -1.0, 0, 0
        for size in range(1, K + 1):
            for first in range(K - size + 1 if reward[size] > best else 0):
                value = reward[size] * (below[first + size] - below[first])
                if value > best + TIE:
                    best, start, end = value, first, first + size
        for k in order[start:end]:
            sets[i, k] = True
    return sets
