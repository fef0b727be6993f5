"""The least and the greatest entropy in a credal set, in bits (slides, 17 and 18)."""

import numpy as np
from scipy.special import entr, logsumexp

from credal_exp.credal.arrays import Floats, kernel
from credal_exp.errors import UserError

ENTROPY_TOLERANCE = 1e-9
SEARCH_LIMIT = 25_000_000  # more than the whole search tree of 20 classes


def entropy(p: Floats) -> Floats:
    """Return the entropy along the last axis, in bits."""
    return np.maximum(entr(p).sum(axis=-1), 0) / np.log(2)


def greatest_entropy_on_hulls(points: Floats) -> Floats:
    """Return the (n,) greatest entropy on the hulls of (n, V, K) points.

    The dual program has only K variables: minimise Σ exp θ such that points · θ ≥ 0, and its
    multipliers weigh the points into p = exp θ. An interior-point method solves it for all rows
    at once. Each step bounds the answer from both sides, and a row ends when the bounds meet.
    """
    n, V, K = points.shape
    greatest, rows = np.empty(n), np.arange(n)
    points = points + 1e-13  # keeps θ finite, and moves the entropy by far less than the tolerance
    theta, slack, weights = np.ones((n, K)), np.ones((n, V)), np.full((n, V), 1 / V)
    for _ in range(200):
        p = (weights[:, None] @ points)[:, 0]
        greatest[rows] = entropy(p / p.sum(axis=1, keepdims=True))
        gap = (logsumexp(theta, axis=1) - slack.min(axis=1)) / np.log(2) - greatest[rows]
        is_open = ~(gap <= ENTROPY_TOLERANCE)
        if not is_open.any():
            return greatest
        if not is_open.all():
            rows, points, theta, slack, weights, p, gap = (
                array[is_open] for array in (rows, points, theta, slack, weights, p, gap)
            )
        # The barrier falls no faster than the gap, which keeps the equations well conditioned.
        barrier = np.maximum(0.2 * (weights * slack).mean(axis=1), 0.01 * gap / V)
        target = barrier[:, None] / slack
        hessian = (points * (weights / slack)[:, :, None]).mT @ points + p[:, None] * np.eye(K)
        residual = (target[:, None] @ points)[:, 0] - p * (1 + theta - np.log(p))
        step = np.linalg.solve(hessian, residual[:, :, None])
        slack_step = (points @ step)[:, :, 0]
        weight_step = target - weights - weights / slack * slack_step
        shrinkage = np.maximum(-slack_step / slack, -weight_step / weights).max(axis=1)
        length = 1 / np.maximum(shrinkage / 0.99, 1)[:, None]
        theta = theta + length * step[:, :, 0]
        slack, weights = slack + length * slack_step, weights + length * weight_step
    raise ArithmeticError(f"the upper entropy of a hull over {K} classes did not converge")


def greatest_entropy_on_intervals(lower: Floats, upper: Floats) -> Floats:
    """Return the (n,) greatest entropy, by filling every class up to one common level."""
    edges = np.hstack([lower, upper])
    order = edges.argsort(axis=1)
    edges = np.take_along_axis(edges, order, axis=1)
    n_rising = np.where(order < lower.shape[1], 1, -1).cumsum(axis=1)[:, :-1]
    room = n_rising * np.diff(edges, axis=1)
    spare = 1 - lower.sum(axis=1, keepdims=True)
    poured = np.clip(spare - (room.cumsum(axis=1) - room), 0, room)
    rise = np.where(n_rising > 0, poured / np.maximum(n_rising, 1), 0)
    level = np.where(poured > 0, edges[:, :-1] + rise, 0).max(axis=1, keepdims=True)
    return entropy(np.clip(level, lower, upper))


def least_entropy_on_intervals(lower: Floats, upper: Floats) -> Floats:
    """Return the (n,) least entropy. It is exact, or else refused: the problem is NP-hard."""
    width = upper - lower
    chord = np.divide(
        entr(upper) - entr(lower), width, np.full_like(width, np.inf), where=width > 0
    )
    order = chord.argsort(axis=1)
    rise = _least_rises(*(np.take_along_axis(a, order, axis=1) for a in (lower, width, chord)))
    if np.isnan(rise).any():
        raise UserError(
            f"the exact lower entropy of row {np.isnan(rise).argmax()} is out of reach: the search "
            f"passed {SEARCH_LIMIT:,} steps. It always ends for up to 20 classes"
        )
    return np.maximum(entropy(lower) + rise / np.log(2), 0)


@kernel
def _least_rises(lower: Floats, width: Floats, chord: Floats) -> Floats:
    """Return the least rise in Σ −p log p from placing the spare mass; NaN past the limit.

    At the minimum, at most one class, the free one, is strictly inside its interval. Branch and
    bound tries each class full, free or empty. Chords lie below the entropy, so filling the
    classes in the order of their chords' slopes gives the bound.
    """
    n, K = lower.shape
    least = np.full(n, np.inf)
    for i in range(n):
        stack = [(0, -1, max(0.0, 1 - lower[i].sum()), 0.0)]
        for _ in range(SEARCH_LIMIT):
            if not stack:
                break
            k, free, spare, rise = stack.pop()
            bound, left = rise, spare
            for j in range(k - (free >= 0), K):
                c = j if j >= k else free
                if width[i, c] > 0 and left > 0:
                    bound += chord[i, c] * min(left, width[i, c])
                    left -= min(left, width[i, c])
            if left > 1e-12 or bound >= least[i] - 1e-13:
                continue
            if k == K or width[i, k] == 0 or spare <= 0:
                if free >= 0 and spare > 0:
                    start, end = lower[i, free], lower[i, free] + spare
                    rise += (start * np.log(start) if start > 0 else 0) - end * np.log(end)
                least[i] = min(least[i], rise)
                continue
            stack.append((k + 1, free, spare, rise))
            if free < 0:
                stack.append((k + 1, k, spare, rise))
            if width[i, k] <= spare:
                stack.append((k + 1, free, spare - width[i, k], rise + chord[i, k] * width[i, k]))
        if stack:
            least[i] = np.nan
            break
    return least
