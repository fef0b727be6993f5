"""Certainty scores (39, C14, C15), their robust versions (44), and the usual baselines.

Higher means surer, and the built-in scores lie between 0 and 1.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats, Ints, blockwise, kernel
from credal_exp.credal.checks import (
    check_choice,
    check_distributions,
    check_members,
    check_scores,
    check_weights,
)
from credal_exp.credal.costs import CostLike, Costs, as_costs
from credal_exp.credal.distances import FLOOR, DistanceLike, as_distance
from credal_exp.credal.entropy import entropy
from credal_exp.credal.hulls import CentredMembers
from credal_exp.credal.intervals import Intervals
from credal_exp.credal.ties import TIE, first_best
from credal_exp.credal.users_functions import UsersFunction

AGREEING = ("nearest", "all")
Score = Callable[[CentredMembers], Floats]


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


def margin(p: Floats) -> Floats:
    """Return the gap between the two greatest probabilities of (n, K) distributions (39)."""
    first, second = _two_greatest(np.ascontiguousarray(p))
    return first - second


def confidence(p: Floats) -> Floats:
    """Return the greatest probability of (n, K) distributions (C14)."""
    return _two_greatest(np.ascontiguousarray(p))[0]


def negentropy(p: Floats) -> Floats:
    """Return 1 − H / log K of (…, K) distributions (C15)."""
    return 1 - entropy(p) / _most_entropy(p)


@dataclass(frozen=True)
class Plain:
    """A score of p* alone."""

    of: Callable[[Floats], Floats]

    def __call__(self, centred: CentredMembers) -> Floats:
        return self.of_centre(centred.centre, centred.costs)

    def of_centre(self, centre: Floats, costs: Costs | None) -> Floats:
        """Return the score of (n, K) representatives. With costs, the margin is in those."""
        if costs is None or self.of is not margin:
            return self.of(centre)
        return costs.margins(centre[:, None], costs.best(centre))[0][:, 0]


@dataclass(frozen=True)
class Robust:
    """(44): the score of p* and of the members that agree with it, over M + 1."""

    of: Callable[[Floats], Floats]
    agreeing: str = "nearest"

    def __call__(self, centred: CentredMembers) -> Floats:
        n, M, K = centred.members.shape
        if centred.costs is None:
            agrees = agreeing_members(centred.members, centred.best)
        else:
            margins, agrees = centred.costs.margins(centred.members, centred.best)
        counted = np.flatnonzero(counted_members(agrees, centred.distances, self.agreeing))
        if centred.costs is not None and self.of is margin:
            scores = margins.take(counted)
        else:
            scores = self.of(centred.members.reshape(-1, K).take(counted, axis=0))
        return (Plain(self.of)(centred) + np.bincount(counted // M, scores, n)) / (M + 1)


def bald(centred: CentredMembers) -> Floats:
    """Return 1 − I / log K, where I is the mutual information of the class and the member: the
    entropy of the mean, less the mean entropy (BALD; Houlsby et al., 2011)."""
    return 1 + mean_entropy(centred) - negentropy(centred.members).mean(axis=1)


def vote_entropy(centred: CentredMembers) -> Floats:
    """Return 1 − H / log K of the members' votes for their best classes (query by committee)."""
    votes = first_best(centred.members)[:, :, None] == np.arange(centred.members.shape[2])
    return negentropy(votes.mean(axis=1))


def entropy_gap(centred: CentredMembers) -> Floats:
    """Return 1 − the gap between the entropy bounds of the members' intervals (slides, 16–19)."""
    members = centred.members
    least, greatest = Intervals(members.min(axis=1), members.max(axis=1)).entropy_bounds()
    return 1 - (greatest - least) / _most_entropy(members)


def mean_entropy(centred: CentredMembers) -> Floats:
    """Return 1 − H / log K of the members' mean, whatever the distance."""
    return negentropy(centred.mean)


def single_entropy(centred: CentredMembers) -> Floats:
    """Return 1 − H / log K of the last member: in a relative-likelihood ensemble, the best."""
    return negentropy(centred.members[:, -1])


def no_score(p: Floats) -> Floats:
    """Return NaN, which leaves the rows in their order: in every task, a random one."""
    return np.full(len(p), np.nan)


PLAIN_SCORES = {"sm": margin, "cl": confidence, "entropy": negentropy}

SCORES: dict[str, Score] = {
    **{name: Plain(of) for name, of in PLAIN_SCORES.items()},
    **{f"robust_{name}": Robust(of) for name, of in PLAIN_SCORES.items()},
    "bald": bald,
    "mutual_information": bald,
    "vote_entropy": vote_entropy,
    "entropy_gap": entropy_gap,
    "mean_entropy": mean_entropy,
    "single_entropy": single_entropy,
    "random": Plain(no_score),
}


@dataclass(frozen=True)
class FunctionScore:
    """A user's `function`, which gives (n,) numbers."""

    function: UsersFunction

    def __call__(self, centred: CentredMembers) -> Floats:
        return self.function(centred, partial(check_scores, n_rows=len(centred.members)))


def extras_of(scores: Iterable[Score | None]) -> set[str]:
    """Return what some scores read of an ensemble beside the members."""
    return {name for s in scores if isinstance(s, FunctionScore) for name in s.function.extras}


def certainty_score(p: ArrayLike, score: str = "sm") -> Floats:
    """Return how sure each distribution is of its most probable class.

    Parameters
    ----------
    p : array of shape (n, K)
        For each of n rows, a distribution over K classes.
    score : {"sm", "cl", "entropy"}, default "sm"
        The smallest margin is the gap between the two greatest probabilities, the confidence
        level is the greatest, and "entropy" is 1 − H / log K, where H is the entropy.

    Returns
    -------
    array of shape (n,)
        Scores from 0 to 1. Higher is surer.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equations (39), (C14) and (C15).

    Examples
    --------
    >>> certainty_score([[0.7, 0.2, 0.1], [0.4, 0.4, 0.2]])
    array([0.5, 0. ])
    """
    p = check_distributions(p, "p", ("rows", "classes"))
    return PLAIN_SCORES[check_choice("score", score, PLAIN_SCORES)](p)


def robust_score(
    members: ArrayLike,
    score: str | Callable[[Floats], ArrayLike] = "sm",
    distance: DistanceLike = "sqe",
    weights: ArrayLike | None = None,
    *,
    agreeing: str = "nearest",
    cost: CostLike = None,
    floor: float = FLOOR,
) -> Floats:
    """Return a certainty score that is low where the members disagree on the best class.

    The scores of the representative and of the members that agree with it on the best class are
    summed, and divided by M + 1.

    Parameters
    ----------
    members : array of shape (n, M, K)
        For each of n rows, the distributions of M members over K classes.
    score : {"sm", "cl", "entropy"} or callable, default "sm"
        The score of one distribution, as in `certainty_score`. Or a function that takes (…, K)
        distributions to (…) numbers, of which 0 is the least sure.
    distance : str or callable, default "sqe"
    weights : array of shape (M,), optional
    floor : float, default 1e-10
        These three define the representative, as in `representative`.
    agreeing : {"nearest", "all"}, default "nearest"
        "nearest" counts only the members that are nearer to the representative than any that
        disagrees, as the paper does. "all" counts every member that agrees.
    cost : array of shape (K, K), optional
        `cost[true, predicted]`. The best class and the margin "sm" then go by the expected cost.

    Returns
    -------
    array of shape (n,)
        Scores from 0 to 1, unless your function has another range. Higher is surer.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equations (40) to (44), and Algorithm 1.

    Examples
    --------
    Both rows have the same mean, with a margin of 0.1. In the second, no member agrees with it.

    >>> robust_score([[[0.3, 0.4, 0.3], [0.3, 0.4, 0.3]], [[0.6, 0.4, 0], [0, 0.4, 0.6]]]).round(3)
    array([0.1  , 0.033])
    """
    members, metric = check_members(members), as_distance(distance, floor)
    shares = check_weights(weights, members.shape[1])

    def checked(p: Floats) -> Floats:
        return check_scores(score(p.copy()), len(p)) if len(p) and callable(score) else p[:, 0]

    of = checked if callable(score) else PLAIN_SCORES[check_choice("score", score, PLAIN_SCORES)]
    robust = Robust(of, check_choice("value of agreeing", agreeing, AGREEING))
    costs = as_costs(cost, np.arange(members.shape[2]))
    return blockwise(lambda block: robust(CentredMembers(block, metric, shares, costs)), members)


def _most_entropy(p: Floats) -> float:
    return float(np.log2(max(p.shape[-1], 2)))


@kernel
def _two_greatest(p: Floats) -> tuple[Floats, Floats]:
    n, K = p.shape
    firsts, seconds = np.empty(n), np.empty(n)
    for i in range(n):
        first = second = 0.0
        for k in range(K):
            second = max(second, min(first, p[i, k]))
            first = max(first, p[i, k])
        firsts[i], seconds[i] = first, second
    return firsts, seconds
