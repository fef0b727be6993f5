"""Certainty scores (39, C14, C15) and their robust versions (44). Higher means surer."""

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats, Ints, blockwise, kernel
from credal_exp.credal.checks import (
    check_choice,
    check_distributions,
    check_members,
    check_weights,
)
from credal_exp.credal.costs import CostLike, Costs, as_costs
from credal_exp.credal.distances import FLOOR, DistanceLike, as_distance
from credal_exp.credal.ties import TIE, first_best

PLAIN_SCORES = ("sm", "cl", "entropy")
SCORES = (*PLAIN_SCORES, *(f"robust_{name}" for name in PLAIN_SCORES))
AGREEING = ("nearest", "all")
_MARGIN, _CONFIDENCE = 0, 1  # positions in PLAIN_SCORES, by which the kernels know them


def certainty_score(p: ArrayLike, score: str = "sm") -> Floats:
    """Return the (n,) scores of (n, K) distributions.

    `sm` is the gap between the two greatest probabilities (39), `cl` the greatest (C14), and
    `entropy` is 1 − H / log K (C15).
    """
    p = check_distributions(p, "p", ("rows", "classes"))
    return plain_score(p, check_choice("score", score, PLAIN_SCORES))


def robust_score(
    members: ArrayLike,
    score: str = "sm",
    distance: DistanceLike = "sqe",
    weights: ArrayLike | None = None,
    *,
    agreeing: str = "nearest",
    cost: CostLike = None,
    floor: float = FLOOR,
) -> Floats:
    """Return the (n,) robust scores of (n, M, K) members (44).

    The score of p* and of the members that agree with it on the best class is summed, and
    divided by M + 1. `agreeing="nearest"` counts those nearer to p* than any that disagrees
    (Algorithm 1); `"all"` counts every one (slides, 8). With `cost[true, predicted]`, the
    best class and the margin are those of the least expected cost.
    """
    members, metric = check_members(members), as_distance(distance, floor)
    shares = check_weights(weights, members.shape[1])
    check_choice("score", score, PLAIN_SCORES)
    check_choice("value of agreeing", agreeing, AGREEING)
    costs = as_costs(cost, np.arange(members.shape[2]))
    if costs is not None and score != "sm":
        raise ValueError(f'cost is for the margin, score="sm"; {score!r} has no form with costs')

    def scores(block: Floats) -> Floats:
        centre, distances = metric.locate(block, shares)
        if costs is not None:
            return robust_cost_margin(block, centre, distances, agreeing, costs)
        return robust_sum(block, centre, supporters(block, centre, distances, agreeing), score)

    return blockwise(scores, members)


def plain_score(p: Floats, score: str) -> Floats:
    """Return S(p), as (n,)."""
    alone = np.array(p[:, None], order="C")
    return _summed_scores(alone, np.ones((len(p), 1), bool), PLAIN_SCORES.index(score))


def supporters(members: Floats, centre: Floats, distances: Floats, agreeing: str) -> Bools:
    """Mark the (n, M) members that count in (44)."""
    agrees = _agreeing(members, first_best(centre))
    return agrees if agreeing == "all" else _before_dissent(agrees, distances)


def robust_cost_margin(
    members: Floats, centre: Floats, distances: Floats, agreeing: str, costs: Costs
) -> Floats:
    """Return (44) for the margin of the class of least expected cost."""
    best = costs.best(centre)
    margins, agrees = costs.margins(members, best)
    counted = agrees if agreeing == "all" else _before_dissent(agrees, distances)
    own = costs.margins(centre[:, None], best)[0][:, 0]
    return (own + (margins * counted).sum(axis=1)) / (members.shape[1] + 1)


def robust_sum(members: Floats, centre: Floats, counted: Bools, score: str) -> Floats:
    """Return (44): the score of p* and of the counted members, over M + 1."""
    total = plain_score(centre, score) + _summed_scores(members, counted, PLAIN_SCORES.index(score))
    return total / (members.shape[1] + 1)


@kernel
def _agreeing(members: Floats, best: Ints) -> Bools:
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


@kernel
def _summed_scores(members: Floats, counted: Bools, score: int) -> Floats:
    n, M, K = members.shape
    sums = np.zeros(n)
    for i in range(n):
        for m in range(M):
            if not counted[i, m]:
                continue
            if score in (_MARGIN, _CONFIDENCE):
                first = second = 0.0
                for k in range(K):
                    second = max(second, min(first, members[i, m, k]))
                    first = max(first, members[i, m, k])
                sums[i] += first - second if score == _MARGIN else first
            else:
                sums[i] += 1
                for k in range(K):
                    if 0 < members[i, m, k] < 1:
                        sums[i] += members[i, m, k] * np.log(members[i, m, k]) / np.log(K)
    return sums
