"""Utilities of set-valued predictions, and the Bayes set (6).

A set of k classes scores g(k) if it holds the true class, and 0 if not.
"""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel
from credal_exp.credal.checks import check_distributions, unknown
from credal_exp.credal.ties import TIE, ascending
from credal_exp.errors import blamed_on

Utility = str | Callable[[int], float]

UTILITIES: dict[str, Callable[[int], float]] = {
    "u65": lambda k: 1.6 / k - 0.6 / k**2,
    "u80": lambda k: 2.2 / k - 1.2 / k**2,
    "discounted": lambda k: 1 / k,
}


def rewards(utility: Utility, n_classes: int) -> Floats:
    """Return g(0) = 0, g(1), …, g(K) for a name (`f1`, `f0.5` and so on are F-β) or a function."""
    if callable(utility):
        g = utility
    elif utility in UTILITIES:
        g = UTILITIES[utility]
    elif re.fullmatch(r"f\d+(\.\d+)?", utility):
        beta = float(utility[1:])
        return rewards(lambda k: (1 + beta**2) / (beta**2 + k), n_classes)
    else:
        raise ValueError(unknown("utility", utility, [*UTILITIES, "f1", "f2", "f0.5"]))
    with blamed_on(g):
        values = np.array([0.0, *(g(k) for k in range(1, n_classes + 1))], dtype=np.float64)
        if not (np.isfinite(values).all() and values.min() >= 0):
            raise ValueError(
                f"a utility must be finite and at least 0, but g(1...K) = {values[1:]}"
            )
    return values


def contains_truth(sets: Bools, y: Ints) -> Bools:
    """Return whether each of the (n, …, K) sets holds its row's true class, as (n, …)."""
    return sets[np.arange(len(y)), ..., y]


def sizes(sets: Bools) -> Ints:
    """Return the number of classes in each of the (…, K) sets."""
    return np.einsum("...k->...", sets, dtype=np.intp)


def utilities(sets: Bools, y: Ints, utility: Utility = "u65") -> Floats:
    """Return the utility of each of the (n, …, K) sets, as (n, …)."""
    return rewards(utility, sets.shape[-1])[sizes(sets)] * contains_truth(sets, y)


def bayes_set(p: ArrayLike, utility: Utility = "u65") -> Bools:
    """Return the set of classes with the greatest expected utility under each distribution.

    That is the k most probable classes, for the k at which g(k) times their probability is
    greatest. A tie goes to the smaller set, and then to the earlier class.

    Parameters
    ----------
    p : array of shape (n, K)
        For each of n rows, a distribution over K classes.
    utility : str or callable, default "u65"
        g(k), which a set of k classes scores if it holds the true class: "u65", "u80",
        "discounted", an F-measure such as "f1" or "f0.5", or a function of k.

    Returns
    -------
    boolean array of shape (n, K)
        Whether each class is in the row's set.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equation (6).

    Examples
    --------
    In the second row, the pair expects 0.65 × 0.9, and the best class alone only 0.5.

    >>> bayes_set([[0.8, 0.1, 0.1], [0.5, 0.4, 0.1]])
    array([[ True, False, False],
           [ True,  True, False]])
    """
    p = check_distributions(p, "p", ("rows", "classes"))
    return _best_prefixes(p, ascending(-p), rewards(utility, p.shape[1]))


@kernel
def _best_prefixes(p: Floats, order: Ints, reward: Floats) -> Bools:
    sets = np.zeros(p.shape, np.bool_)
    for i in range(len(p)):
        mass, best, size = 0.0, -1.0, 0
        for k in range(1, len(reward)):
            mass += p[i, order[i, k - 1]]
            if reward[k] * mass > best + TIE:
                best, size = reward[k] * mass, k
        for k in range(size):
            sets[i, order[i, k]] = True
    return sets
