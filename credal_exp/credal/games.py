"""Maximality (9) and E-admissibility (10), compiled.

`gains[j, k]` is the expected gain, from 0 to 1, of predicting class k under point j. A class is
E-admissible on a hull if it does not lose a matrix game: it mixes the points, and its opponent
then picks the rival class (35-37).

With a cost of 1e15 for "never" beside costs of 1, a simplex method in floating point loses the
small ones. So the file ends with one in integers, which is some hundred times slower for each game.
"""

import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel
from credal_exp.credal.ties import RESIDUE, TIE

SMALLEST_GAIN = 1e-13
SMALLEST_PIVOT = 1e-9
Integers = NDArray[Any]  # Python's, of any size

BINARY_PLACES = 64


@kernel
def maximality_ranks(gains: Floats, preference: Floats) -> Ints:
    """Return, as (n, K), the first r at which each class is maximal on the points 0 to r.

    `gains` is (n, V, K), and V stands for never. A rival that is only as good, not better,
    still dominates a class if its (n, K) `preference` is greater.
    """
    n, V, K = gains.shape
    ranks = np.zeros((n, K), np.intp)
    for i in range(n):
        leader = gains[i, 0].argmax()  # the likeliest to dominate, which ends the search
        for y in range(K):
            for offset in range(K):
                rival = leader + offset - (K if leader + offset >= K else 0)
                needed = -TIE if preference[i, rival] > preference[i, y] + TIE else TIE
                r = 0
                while r < V and gains[i, r, rival] - gains[i, r, y] > needed:
                    r += 1
                ranks[i, y] = max(ranks[i, y], r)
                if r == V:
                    break
    return ranks


@kernel
def admissibility_ranks(gains: Floats, earliest: Ints) -> Ints:
    """Return, as (n, K), the first r from `earliest` on at which each class is E-admissible.

    A game is played only between the first point where the class is no worse than the average
    class (E43), and the first where it is best (E44).
    """
    n, V, K = gains.shape
    ranks = earliest.copy()
    best, average = np.empty(V), np.empty(V)
    tableau, mixture, met = np.empty((K + 2, K)), np.empty(K), np.empty(K, np.intp)
    for i in range(n):
        known = 0
        for y in range(K):
            if ranks[i, y] == V:
                continue
            first_chance = first_win = 0
            while first_win < V:
                if first_win == known:
                    greatest = total = 0.0
                    for k in range(K):
                        greatest = max(greatest, gains[i, known, k])
                        total += gains[i, known, k]
                    best[known], average[known] = greatest, total / K
                    known += 1
                if gains[i, first_win, y] >= best[first_win] - TIE:
                    break
                if first_chance == first_win and gains[i, first_win, y] < average[first_win] - TIE:
                    first_chance += 1
                first_win += 1
            ranks[i, y] = max(ranks[i, y], first_chance)
            if ranks[i, y] < first_win:
                ranks[i, y] = _first_win(gains[i], y, ranks[i, y], first_win, tableau, mixture, met)
    return ranks


@kernel
def _first_win(
    gains: Floats, y: int, start: int, stop: int, tableau: Floats, mixture: Floats, met: Ints
) -> int:
    """Return the first r in [start, stop) at which y is best somewhere on the hull of the points
    0 to r, else `stop`. After a loss, `mixture` weighs the rivals that beat y everywhere.

    With a[k, j] = 2 + gains[j, k] − gains[j, y], y wins if max Σx, for a x ≤ 1 and x ≥ 0, is ½.
    One run of the revised simplex method serves every r: a new point is only a new column.
    `tableau` holds the columns of the inverse basis, the basic values and the entering column.
    The inverse is the identity but for the few rivals `met` so far, so only those are kept.
    """
    K = len(mixture)
    for k in range(K):
        mixture[k], tableau[K, k] = 0.0, 1.0
    total, r, pivots, n_met = 0.0, start, 0, 0
    while total < 0.5 - TIE / 4:
        # Price the slacks (negative indices), then the points. Should the steepest choice
        # circle on a degenerate vertex, the first improving one takes over.
        entering, profit, j = 0, 0.0, -n_met
        while j <= r or (profit == 0 and j < stop):
            if j < 0:
                price = -mixture[met[-1 - j]]
            else:
                price = 1 - total * (2 - gains[j, y])
                for i in range(n_met):
                    price -= mixture[met[i]] * gains[j, met[i]]
            if j > r:
                r, pivots = j, 0
            if price > max(profit, SMALLEST_GAIN) and pivots < 100 * K:
                entering, profit = j, price
                if pivots > 20 * K:
                    break
            j += 1
        if profit == 0:
            return stop
        for k in range(K):
            payoff = 2 + gains[max(entering, 0), k] - gains[max(entering, 0), y]
            tableau[K + 1, k] = tableau[met[-1 - entering], k] if entering < 0 else payoff
        for i in range(n_met if entering >= 0 else 0):
            rival = met[i]
            payoff = 2 + gains[entering, rival] - gains[entering, y]
            for k in range(K):
                tableau[K + 1, k] += (tableau[rival, k] - (k == rival)) * payoff
        leaving, n_met = _pivot(tableau, met, n_met)
        for i in range(n_met):
            mixture[met[i]] += profit * tableau[met[i], leaving]
        total += profit * tableau[K, leaving]
        pivots += 1
    return r


@kernel
def _pivot(tableau: Floats, met: Ints, n_met: int) -> tuple[int, int]:
    """Bring the entering column into the basis. Return the row that it took, and `n_met`."""
    K = tableau.shape[1]
    # Of the rows that block the step at about the same length, the largest pivot is the safest.
    longest, leaving, pivot = np.inf, 0, 0.0
    for k in range(K):
        if tableau[K + 1, k] > SMALLEST_PIVOT:
            longest = min(longest, (max(tableau[K, k], 0) + 1e-14) / tableau[K + 1, k])
    for k in range(K):
        entry = tableau[K + 1, k]
        if entry > max(pivot, SMALLEST_PIVOT) and tableau[K, k] <= longest * entry:
            leaving, pivot = k, entry
    is_new = True
    for i in range(n_met):
        is_new &= met[i] != leaving
    if is_new:
        met[n_met], n_met = leaving, n_met + 1
        for k in range(K):
            tableau[leaving, k] = k == leaving
    for i in range(n_met + 1):
        column = met[i] if i < n_met else K
        factor = tableau[column, leaving] / pivot
        for k in range(K):
            tableau[column, k] -= factor * tableau[K + 1, k]
        tableau[column, leaving] = factor
    return leaving, n_met


@kernel
def greatest_on_intervals(lower: Floats, upper: Floats, directions: Floats, orders: Ints) -> Floats:
    """Return, as (n, D), the greatest p · direction over each row's intervals. `orders` sort the
    directions, greatest first."""
    greatest = np.zeros((len(lower), len(directions)))
    vertex = np.empty(lower.shape[1])
    for d in range(len(directions)):
        for i in range(len(lower)):
            greatest[i, d] = best_vertex(lower[i], upper[i], directions[d], orders[d], vertex)
    return greatest


@kernel
def admissible_on_intervals(lower: Floats, upper: Floats, gain: Floats, maximal: Bools) -> Bools:
    """Return the maximal classes that are E-admissible on intervals, for `gain[true, predicted]`.

    The vertices are too many to list, so each round adds the best reply to the rivals' mixture.
    """
    n, K = lower.shape
    admissible = maximal.copy()
    tableau, mixture, met = np.empty((K + 2, K)), np.empty(K), np.empty(K, np.intp)
    vertex = np.empty(K)
    for i in range(n):
        for y in range(K):
            gains, direction, value = np.empty((0, K)), gain[:, y].copy(), -np.inf
            while maximal[i, y]:
                reply = best_vertex(lower[i], upper[i], direction, np.argsort(-direction), vertex)
                if reply < -TIE or reply <= value + SMALLEST_GAIN * 10:
                    admissible[i, y] = reply >= -TIE
                    break
                gains = np.vstack((gains, (vertex @ gain).reshape(1, K)))
                last = len(gains) - 1
                if _first_win(gains, y, last, last + 1, tableau, mixture, met) == last:
                    break
                value = 2 - 1 / mixture.sum()
                direction = gain[:, y] - gain @ mixture / mixture.sum()
    return admissible


@kernel
def best_vertex(
    lower: Floats, upper: Floats, direction: Floats, order: Ints, vertex: Floats
) -> float:
    """Hand out the spare mass in `order`, into `vertex`, and return vertex · direction."""
    spare, product = 1 - lower.sum(), 0.0
    for k in order:
        extra = min(spare, upper[k] - lower[k]) if spare > RESIDUE else 0.0
        vertex[k] = lower[k] + extra
        spare -= extra
        product += vertex[k] * direction[k]
    return product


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
