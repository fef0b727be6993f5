"""Which members count in the robust score (44, Algorithm 1)."""

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel
from credal_exp.credal.ties import TIE

AGREEING = ("nearest", "all")


def counted_members(agrees: Bools, distances: Floats, agreeing: str) -> Bools:
    """Mark the (n, M) members that count: all that agree with p*, or only the `nearest` ones."""
    return agrees if agreeing == "all" else _before_dissent(agrees, distances)


@kernel
def agreeing_members(members: Floats, best: Ints) -> Bools:
    """Mark the (n, M) members for which their row's class `best` is among the best."""
    n, M, K = members.shape
    agrees = np.empty((n, M), np.bool_)
    for i in range(n):
        leader = np.uintp(best[i])
        for m in range(M):
            greatest = 0.0
            for k in range(K):
                greatest = max(greatest, members[i, m, k])
            agrees[i, m] = members[i, m, leader] >= greatest - TIE
    return agrees


@kernel
def _before_dissent(agrees: Bools, distances: Floats) -> Bools:
    """Mark the members that are nearer than the first to disagree, which needs no sort."""
    n, M = agrees.shape
    counted = np.empty((n, M), np.bool_)
    for i in range(n):
        limit = np.inf
        for m in range(M):
            limit = min(limit, np.inf if agrees[i, m] else distances[i, m])
        reach = limit + TIE  # members as near as the first dissenter count until it turns up
        for m in range(M):
            if not agrees[i, m] and distances[i, m] <= reach:
                reach = limit - TIE
            counted[i, m] = agrees[i, m] & (distances[i, m] <= reach)
    return counted
