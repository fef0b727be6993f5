"""Representatives that have no formula, but need no general solver either.

The kernels for Minkowski's distances (19, 20) take one row's members as (K, M) `z`, and (M,)
`weights` that are positive and sum to 1.
"""

from typing import Any

import numpy as np

from credal_exp.credal.arrays import Floats, Ints, kernel
from credal_exp.credal.ties import RESIDUE, TIE

NEWTON_STEPS = 100
PRECISION = 1e-9  # of the summed distance
MOST_STEPS, MOST_CHEAP_STEPS = 200, 2000


def median_centre(members: Floats, weights: Floats | None) -> Floats:
    """Return the L1 representative, as (n, K).

    The classes' medians need not sum to 1 (Proposition 2), but their quantiles at some common
    level do. Of all minimisers, that one treats all classes alike.
    """
    values = members.transpose(0, 2, 1).copy()
    if weights is None:
        values.sort()
        levels = np.broadcast_to(np.arange(1, values.shape[2] + 1) / values.shape[2], values.shape)
    else:
        values = np.ascontiguousarray(values[:, :, weights > 0])
        levels = weights[weights > 0][values.argsort()].cumsum(axis=2)
        values.sort()
    return _quantiles_summing_to_one(values, levels)


@kernel
def _quantiles_summing_to_one(values: Floats, levels: Floats) -> Floats:
    """Raise the level until the quantiles' sum passes 1, and interpolate the last step."""
    n, K, M = values.shape
    centre = np.empty((n, K))
    at = np.empty(K, np.intp)
    for i in range(n):
        at[:] = 0
        total, level = 0.0, 0.0
        for k in range(K):
            centre[i, k] = values[i, k, 0]
            total += values[i, k, 0]
        while total < 1 - RESIDUE and level < np.inf:
            level = np.inf
            for k in range(K):
                if at[k] < M - 1:
                    level = min(level, levels[i, k, at[k]])
            raised = 0.0
            for k in range(K):
                at[k] += at[k] < M - 1 and levels[i, k, at[k]] <= level + TIE
                raised += values[i, k, at[k]]
            share = (1 - total) / (raised - total) if raised > 1 else 1.0
            for k in range(K):
                centre[i, k] += share * (values[i, k, at[k]] - centre[i, k])
            total = raised
    return centre


@kernel
def divergence_centre(members: Floats, weights: Floats, symmetric: bool) -> Floats:
    """Return the representative of the K divergence (B8), or of Topsøe's (23) if `symmetric`.

    At the minimum, every class has the same derivative: the Lagrange multiplier. The derivative
    is concave and increasing in log p, so Newton's method in log p converges from any start.
    """
    n, M, K = members.shape
    centre = np.zeros((n, K))
    log_p, derivative, slope = np.empty(K), np.empty(K), np.empty(K)
    for i in range(n):
        for m in range(M):
            for k in range(K):
                centre[i, k] += weights[m] * members[i, m, k]
        support: Any = np.flatnonzero(centre[i] > 1e-200)
        for k in support:
            log_p[k] = np.log(centre[i, k])
        for _ in range(NEWTON_STEPS):
            for k in support:
                derivative[k] = slope[k] = 0.0
                for m in range(M):
                    z = members[i, m, k]
                    if z > 0:
                        share = z / (centre[i, k] + z)
                        term = log_p[k] - np.log(centre[i, k] + z)
                        derivative[k] += weights[m] * (term if symmetric else term + share)
                        slope[k] += weights[m] * (share if symmetric else share * share)
            _step_onto_simplex(log_p, derivative, slope, support)
            change = 0.0
            for k in support:
                change = max(change, abs(np.exp(log_p[k]) - centre[i, k]))
                centre[i, k] = np.exp(log_p[k])
            if change < 1e-13:
                break
    return centre


@kernel
def _step_onto_simplex(log_p: Floats, derivative: Floats, slope: Floats, support: Ints) -> None:
    """Move each log p to where its tangent meets the multiplier at which p sums to 1."""
    multiplier = np.inf
    for k in support:
        multiplier = min(multiplier, derivative[k] - slope[k] * log_p[k])
    for _ in range(NEWTON_STEPS):
        total = rate = 0.0
        for k in support:
            p = np.exp(log_p[k] + (multiplier - derivative[k]) / slope[k])
            total += p
            rate += p / slope[k]
        if total - 1 < 1e-15:
            break
        multiplier -= np.log(total) * total / rate
    for k in support:
        log_p[k] += (multiplier - derivative[k]) / slope[k]


def minkowski_centre(members: Floats, weights: Floats | None, order: float) -> Floats:
    """Return the (n, K) representatives of (n, M, K) members, for an order above 1."""
    weights = np.ones(members.shape[1]) if weights is None else weights
    rows, shares = members[:, weights > 0].transpose(0, 2, 1), weights[weights > 0] / weights.sum()
    centres = np.empty(rows.shape[:2])
    for centre, z in zip(centres, np.ascontiguousarray(rows), strict=True):
        if order == np.inf:
            centre[:] = _by_interior_points(z, shares)
        elif order != 2 or not _by_weiszfeld(z, shares, centre):
            centre[:] = _by_newton(z, shares, order)
    return centres / centres.sum(axis=1, keepdims=True)


@kernel
def _by_weiszfeld(z: Floats, weights: Floats, p: Floats) -> bool:
    """Put the geometric median into `p`, and return whether the iteration has settled.

    It only creeps towards a median that is itself a member, so the nearest member is tested.
    """
    p[:], tested = z @ weights, -1
    for _ in range(MOST_CHEAP_STEPS):
        distances = _euclidean(z, p)
        nearest = int(distances.argmin())
        if nearest != tested:
            member, tested = z[:, nearest].copy(), nearest
            others = _euclidean(z, member)
            pulls = np.where(others > 0, weights / others, 0)
            if (
                np.linalg.norm(z @ pulls - member * pulls.sum())
                < weights[others == 0].sum() - PRECISION
            ):
                p[:] = member
                return True
        if not distances[nearest] > 0:
            return False
        pulls = weights / distances
        step = z @ pulls / pulls.sum() - p
        p += step
        if np.linalg.norm(step) * pulls.sum() < PRECISION:  # that is the gradient
            return True
    return False


@kernel
def _euclidean(z: Floats, p: Floats) -> Floats:
    squares = np.zeros(z.shape[1])
    for k in range(len(p)):
        for m in range(len(squares)):
            squares[m] += (p[k] - z[k, m]) ** 2
    return np.sqrt(squares)


@kernel
def _by_newton(z: Floats, weights: Floats, order: float) -> Floats:
    """Return the minimum for a finite order, by Newton's method on ever less smoothed problems."""
    p, smoothing = 0.99 * (z @ weights) + 0.01 / len(z), 0.1
    while smoothing > PRECISION:
        smoothing /= 10
        value, gradient, hessian = _smoothed(z, weights, order, p, smoothing)
        for _ in range(MOST_STEPS):
            step = _step_on_simplex(hessian, -gradient)
            gain = -(gradient @ step)
            if not gain > smoothing / 100:
                break
            length, before = min(1.0, 0.9 / max((-step / p).max(), 1e-300)), value
            while True:
                value, gradient, hessian = _smoothed(
                    z, weights, order, p + length * step, smoothing
                )
                if value <= before - length * gain / 4 or length < 1e-9:
                    break
                length /= 3
            p = p + length * step
    return p


@kernel
def _smoothed(
    z: Floats, weights: Floats, order: float, p: Floats, smoothing: float
) -> tuple[float, Floats, Floats]:
    """Return the value, gradient and Hessian of the summed distance, with √(d² + smoothing²) for
    each |d|, and with a logarithmic barrier at the simplex's edge."""
    (K, M), barrier = z.shape, smoothing / len(p)
    value, gradient, diagonal = -barrier * np.log(p).sum(), -barrier / p, barrier / p**2
    slopes, squares, powers = np.empty((M, K)), np.empty(K), np.empty(K)
    for m in range(M):
        greatest = total = 0.0
        for k in range(K):
            squares[k] = (p[k] - z[k, m]) ** 2 + smoothing**2
            greatest = max(greatest, squares[k])
        for k in range(K):
            powers[k] = (squares[k] / greatest) ** (order / 2)
            total += powers[k]
        norm = np.sqrt(greatest) * total ** (1 / order)
        value += weights[m] * norm
        for k in range(K):
            gap, rate = p[k] - z[k, m], norm * powers[k] / (total * squares[k])
            gradient[k] += weights[m] * rate * gap
            diagonal[k] += weights[m] * rate * (1 + (order - 2) * gap**2 / squares[k])
            slopes[m, k] = rate * gap * np.sqrt(weights[m] * (order - 1) / norm)
    return value, gradient, np.diag(diagonal * (1 + 1e-13)) - slopes.T @ slopes


@kernel
def _by_interior_points(z: Floats, weights: Floats) -> Floats:
    """Return the minimum for Chebyshev's distance, by a primal-dual method for the linear program
    min weights · t, with |p[k] − z[k, m]| ≤ t[m] and p ≥ 0.

    `above` and `below` are the multipliers of the two sides of the first, and `bound` the second's.
    """
    K, M = z.shape
    p, t, bound = (z @ weights + 1 / K) / 2, np.full(M, 1.1), np.full(K, 1 / M)
    above = np.outer(np.full(K, 1 / (2 * K)), weights)
    below, to_above, to_below, tilts = above.copy(), above.copy(), above.copy(), above.copy()
    gap, length = weights @ t + p @ bound, 0.5
    for _ in range(MOST_STEPS):
        if gap < PRECISION:
            break
        aim = max((1 - length) ** 2, 0.05) * gap / (K * (2 * M + 1))
        curvature, force, stiffness, excess = bound / p, aim / p, np.zeros(M), -weights
        for k in range(K):
            for m in range(M):
                up, down = 1 / (t[m] - p[k] + z[k, m]), 1 / (t[m] + p[k] - z[k, m])
                to_above[k, m], to_below[k, m] = up, down
                tilts[k, m] = above[k, m] * up - below[k, m] * down
                stiffness[m] += above[k, m] * up + below[k, m] * down
                excess[m] += aim * (up + down)
            curvature[k] += above[k] @ to_above[k] + below[k] @ to_below[k]
        force += tilts @ (excess / stiffness) - aim * ((to_above - to_below) @ np.ones(M))
        step = _step_on_simplex(
            np.diag(curvature * (1 + 1e-14)) - tilts / stiffness @ tilts.T, force
        )
        rise, to_bound = (excess + step @ tilts) / stiffness, (aim - bound * step) / p - bound
        primal, dual = np.full(M, (-step / p).max()), np.full(M, (-to_bound / bound).max())
        for k in range(K):
            for m in range(M):
                up = (rise[m] - step[k]) * to_above[k, m]
                down = (rise[m] + step[k]) * to_below[k, m]
                to_above[k, m] = aim * to_above[k, m] - above[k, m] * (1 + up)
                to_below[k, m] = aim * to_below[k, m] - below[k, m] * (1 + down)
                primal[m] = max(primal[m], -up, -down)
                dual[m] = max(dual[m], -to_above[k, m] / above[k, m], -to_below[k, m] / below[k, m])
        own, theirs = 0.99 / max(primal.max(), 0.99), 0.99 / max(dual.max(), 0.99)
        p = p + own * step
        t = t + own * rise
        bound = bound + theirs * to_bound
        length = min(own, theirs)
        gaps = np.zeros(M)
        for k in range(K):
            for m in range(M):
                above[k, m] += theirs * to_above[k, m]
                below[k, m] += theirs * to_below[k, m]
                over, under = t[m] - p[k] + z[k, m], t[m] + p[k] - z[k, m]
                gaps[m] += above[k, m] * over + below[k, m] * under
        gap = gaps.sum() + p @ bound
    return p


@kernel
def _step_on_simplex(hessian: Floats, force: Floats) -> Floats:
    """Return Newton's step among those that sum to 0."""
    K = len(force)
    system = np.ones((K + 1, K + 1))
    system[:K, :K], system[K, K] = hessian, 0
    return np.linalg.solve(system, np.append(force, 0.0))[:K]
