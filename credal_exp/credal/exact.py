"""E-admissibility (10) in integers, for costs that are too far apart for the compiled games.

With a cost of 1e15 for "never" beside costs of 1, a simplex method in floating point loses the
small ones. This one is exact, and some hundred times slower for each game.
"""

import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credal_exp.credal.arrays import Floats
from credal_exp.credal.games import best_vertex

Integers = NDArray[Any]  # Python's, of any size

BINARY_PLACES = 64


def first_win(leads: Floats, start: int) -> int:
    """Return the first r from `start` on at which a mixture of the points 0 to r leads every
    rival, or V if none does. `leads` is (V, K): a class's lead at each point over each rival."""
    if (leads[: start + 1] >= 0).all(axis=1).any():
        return start
    exact, r = _integers(leads), start

    def reply(mixture: Integers, bar: int) -> Integers | None:
        nonlocal r
        values = exact @ mixture
        if not (values > bar).any():
            return None
        r = max(r, int((values > bar).argmax()))  # a further point only once the nearer ones lose
        return exact[values[: r + 1].argmax()]

    return r if _wins(reply, leads.shape[1]) else len(leads)


def wins_on_intervals(lower: Floats, upper: Floats, leads: Floats) -> bool:
    """Return whether a class with `leads[true, rival]` leads all rivals at a point of the set."""
    exact, vertex = _integers(leads), np.empty(len(lower))

    def reply(mixture: Integers, bar: int) -> Integers | None:
        best_vertex(lower, upper, lower, np.argsort(-(exact @ mixture)), vertex)
        point = _integers(vertex @ leads)
        return point if point @ mixture > bar else None

    return _wins(reply, leads.shape[1])


def _wins(reply: Callable[[Integers, int], Integers | None], n_rivals: int) -> bool:
    """Return whether max Σx, for −leads · x ≤ b and x ≥ 0, is unbounded: then its ray mixes points
    into one that leads every rival. `reply` gives a point whose lead over a mixture of the rivals
    is above a bar.

    This is the revised simplex method with Bareiss's division. Any b > 0 serves, and a random one
    keeps the method from circling.
    """
    draws = random.Random(0)
    tableau = np.eye(n_rivals + 1, dtype=int).astype(object)  # the inverse basis, then b
    tableau[:, -1] = [1 + draws.getrandbits(60) for _ in tableau]
    determinant = 1
    while True:
        mixture = tableau[-1, :-1]
        if mixture.min() < 0:
            entering = tableau[:, mixture.argmin()].copy()
        elif (point := reply(mixture, -determinant)) is None:
            return False
        else:
            entering = -(tableau[:, :-1] @ point)
            entering[-1] -= determinant
        blocking = np.flatnonzero(entering[:-1] > 0)
        if not len(blocking):
            return True
        leaving = min(blocking, key=lambda k: Fraction(tableau[k, -1], entering[k]))
        row, pivot = tableau[leaving].copy(), entering[leaving]
        tableau = (tableau * pivot - np.outer(entering, row)) // determinant
        tableau[leaving], determinant = row, pivot


def _integers(values: Floats) -> Integers:
    return np.asarray(np.frompyfunc(int, 1, 1)(np.ldexp(values, BINARY_PLACES)))
