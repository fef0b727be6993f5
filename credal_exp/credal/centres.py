"""Representatives that have no formula but need no general solver either."""

from typing import Any

import numpy as np

from credal_exp.credal.arrays import Floats, Ints, kernel
from credal_exp.credal.ties import RESIDUE, TIE

NEWTON_STEPS = 100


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
