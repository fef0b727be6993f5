"""Credal sets that are convex hulls: the quantile set (31) and ε-contamination (29)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats, Ints, blockwise, kernel
from credal_exp.credal.checks import (
    check_distributions,
    check_fraction,
    check_members,
    check_weights,
)
from credal_exp.credal.costs import Costs, best_class
from credal_exp.credal.distances import FLOOR, Distance, DistanceLike, as_distance, average
from credal_exp.credal.entropy import entropy, greatest_entropy_on_hulls
from credal_exp.credal.games import admissibility_ranks, first_win, maximality_ranks
from credal_exp.credal.intervals import Intervals
from credal_exp.credal.sets import CONTAINMENT, CredalSet
from credal_exp.credal.ties import ascending

EXTRAS = ("features", "counts")  # what an ensemble gives beside its members, on request


@dataclass(frozen=True, eq=False)
class Hull(CredalSet):
    """The convex hull of (n, V, K) `points`. The ensemble's (n, K) `mean` breaks ties."""

    points: Floats
    mean: Floats

    @cached_property
    def lower(self) -> Floats:
        return self.points.min(axis=1)

    @cached_property
    def upper(self) -> Floats:
        return self.points.max(axis=1)

    def entropy_bounds(self) -> tuple[Floats, Floats]:
        least = blockwise(lambda points: entropy(points).min(axis=1), self.points)
        return least, np.maximum(least, blockwise(greatest_entropy_on_hulls, self.points))

    def nearest(self, count: int) -> Hull:
        """Return the hull of the first point, p*, and of the `count` points after it."""
        return Hull(np.ascontiguousarray(self.points[:, : count + 1]), self.mean)

    def shrunk(self, epsilon: float) -> Hull:
        """Return this hull, scaled by `epsilon` towards its first point (Proposition 4)."""
        points = epsilon * self.points
        points += (1 - epsilon) * self.points[:, :1]
        return Hull(points, self.mean)

    def entry_ranks(
        self, costs: Costs | None, break_ties: bool, admissible: bool, least: int = 0
    ) -> Ints:
        """Return, as (n, K), the first `count`, from `least` on, for which `nearest(count)`
        predicts each class, under E-admissibility or else maximality (E45, E46)."""
        if costs is not None and costs.are_far_apart:
            ranks_of = partial(self._exact_ranks, costs, break_ties, admissible, least)
            return np.column_stack([ranks_of(y) for y in range(self._n_classes)])
        gains = self.points if costs is None else self.points @ costs.gains
        preference = self.mean if costs is None else self.mean @ costs.gains
        ranks = np.maximum(maximality_ranks(gains, preference * break_ties), least)
        return admissibility_ranks(gains, ranks) if admissible else ranks

    def _exact_ranks(
        self, costs: Costs, break_ties: bool, admissible: bool, least: int, y: int
    ) -> Ints:
        """Return the (n,) entry ranks of class y, from its own leads over the others."""
        leads, tolerance = costs.leads(y)

        def standing(p: Floats) -> Floats:  # 1 for a rival that is better than y, −1 for a worse
            return 1.0 * (p @ (leads + tolerance) < 0) - (p @ (leads - tolerance) > 0)

        ranks = maximality_ranks(standing(self.points), standing(self.mean) * break_ties)
        ranks = np.maximum(ranks[:, y], least)
        if admissible:
            for i in np.flatnonzero(ranks < self.points.shape[1]):
                ranks[i] = first_win(self.points[i] @ (leads + tolerance), ranks[i])
        return ranks

    @property
    def _n_classes(self) -> int:
        return self.points.shape[2]

    def _contains(self, p: Floats, is_within_bounds: Bools) -> Bools:
        """A mixture of the points is p if it is nowhere below p. So it is one at which an added
        class 0, which gains ½ throughout, is no worse than any that gains ½ + (p − point) / 2."""
        rows, (_, V, K) = np.flatnonzero(is_within_bounds), self.points.shape
        gains = np.full((len(rows), V, K + 1), 0.5)
        gains[:, :, 1:] += (p[rows, None] - self.points[rows] - CONTAINMENT) / 2
        earliest = np.tile([V - 1, *[V] * K], (len(rows), 1))
        contains = is_within_bounds.copy()
        contains[rows] = admissibility_ranks(gains, earliest)[:, 0] < V
        return contains

    def _expectation_bounds(self, values: Floats) -> tuple[Floats, Floats]:
        expected = self.points @ values
        return expected.min(axis=1), expected.max(axis=1)

    def _maximal(self, costs: Costs | None, break_ties: bool) -> Bools:
        return self.entry_ranks(costs, break_ties, admissible=False) < self.points.shape[1]

    def _e_admissible(self, costs: Costs | None, break_ties: bool) -> Bools:
        last = self.points.shape[1] - 1
        return self.entry_ranks(costs, break_ties, admissible=True, least=last) <= last


def kept_members(alpha: ArrayLike, n_members: int) -> Ints:
    """Return ⌊(1 − α) M⌋, as exact arithmetic has it: α = 0.9 keeps 10 of 100, not 9."""
    return np.floor((1 - np.asarray(alpha)) * n_members + 1e-9).astype(np.intp)


def hull_set(points: ArrayLike, mean: ArrayLike | None = None) -> Hull:
    """Return the convex hull of some distributions.

    Parameters
    ----------
    points : array of shape (n, V, K)
        For each of n rows, V distributions over K classes.
    mean : array of shape (n, K), optional
        What breaks ties, as in `CredalSet.maximal`. By default it is the points' mean. A classifier
        or a task that gets the set from your function puts in its ensemble's.

    Returns
    -------
    CredalSet
        The credal sets of the n rows.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification: section 4.

    Examples
    --------
    The second distribution is within each class's bounds, but is no mixture of the two points.

    >>> credal = hull_set([[[0.6, 0.2, 0.2], [0.2, 0.4, 0.4]]])
    >>> credal.contains([0.4, 0.3, 0.3]), credal.contains([0.4, 0.2, 0.4])
    (array([ True]), array([False]))
    """
    points = check_distributions(points, "points", ("rows", "points", "classes"))
    if mean is None:
        return Hull(points, average(points))
    mean = check_distributions(mean, "mean", ("rows", "classes"))
    if mean.shape != points.shape[::2]:
        raise ValueError(f"mean must have the shape {points.shape[::2]}, not {mean.shape}")
    return Hull(points, mean)


def quantile_set(
    members: ArrayLike,
    alpha: float,
    distance: DistanceLike = "sqe",
    weights: ArrayLike | None = None,
    *,
    floor: float = FLOOR,
) -> Hull:
    """Return the convex hull of the representative and the ⌊(1 − α) M⌋ members nearest to it.

    Parameters
    ----------
    members : array of shape (n, M, K)
        For each of n rows, the distributions of M members over K classes.
    alpha : float
        The share of members to drop: 0 keeps all, and 1 leaves the representative alone.
    distance : str or callable, default "sqe"
    weights : array of shape (M,), optional
    floor : float, default 1e-10
        These three define the representative, as in `representative`.

    Returns
    -------
    CredalSet
        The credal sets of the n rows.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equations (30) and (31).

    Examples
    --------
    One member of four is far from the others, and α = 0.25 drops it.

    >>> members = [[[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.2, 0.8]]]
    >>> quantile_set(members, alpha=0).e_admissible()
    array([[ True,  True]])
    >>> quantile_set(members, alpha=0.25).e_admissible()
    array([[ True, False]])
    """
    members = check_members(members)
    count = int(kept_members(check_fraction("alpha", alpha), members.shape[1]))
    metric, shares = as_distance(distance, floor), check_weights(weights, members.shape[1])

    points = blockwise(lambda block: CentredMembers(block, metric, shares).lined_up(count), members)
    return Hull(points, average(members))


def contamination_set(
    members: ArrayLike,
    epsilon: float,
    distance: DistanceLike = "sqe",
    weights: ArrayLike | None = None,
    *,
    floor: float = FLOOR,
) -> Hull:
    """Return the convex hull of the representative p* and the points (1 − ε) p* + ε member.

    Parameters
    ----------
    members : array of shape (n, M, K)
        For each of n rows, the distributions of M members over K classes.
    epsilon : float
        The size of the set: 0 leaves the representative alone, and 1 reaches all members.
    distance : str or callable, default "sqe"
    weights : array of shape (M,), optional
    floor : float, default 1e-10
        These three define the representative, as in `representative`.

    Returns
    -------
    CredalSet
        The credal sets of the n rows.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equation (29).

    Examples
    --------
    >>> credal = contamination_set([[[0.5, 0.5], [0.9, 0.1]]], epsilon=0.5)
    >>> credal.lower, credal.upper
    (array([[0.6, 0.2]]), array([[0.8, 0.4]]))
    """
    epsilon = check_fraction("epsilon", epsilon)
    return quantile_set(members, 0, distance, weights, floor=floor).shrunk(epsilon)


@kernel
def _lined_up(centre: Floats, members: Floats, order: Ints) -> Floats:
    (n, count), K = order.shape, members.shape[2]
    points = np.empty((n, count + 1, K))
    for i in range(n):
        for k in range(K):
            points[i, 0, k] = centre[i, k]
        for rank in range(count):
            m = np.uintp(order[i, rank])
            for k in range(K):
                points[i, rank + 1, k] = members[i, m, k]
    return points


def vacuous_at(credal: CredalSet, rows: Bools) -> CredalSet:
    """Return the credal sets, but with all distributions in those of some rows."""
    if not rows.any():
        return credal
    if not isinstance(credal, Hull):
        blank = rows[:, None]
        return Intervals(np.where(blank, 0, credal.lower), np.where(blank, 1, credal.upper))
    _, V, K = credal.points.shape
    places = np.arange(max(V, K))
    points = credal.points.take(places % V, axis=1)
    points[rows] = np.eye(K)[places % K]
    return Hull(points, credal.mean)


@dataclass(frozen=True, eq=False)
class WithExtras:
    """(n, M, K) members, and some `EXTRAS` of the same rows, for a user's function."""

    members: Floats
    extras: Mapping[str, Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.members.shape

    def __getitem__(self, rows: Any) -> WithExtras:
        return WithExtras(self.members[rows], {k: v[rows] for k, v in self.extras.items()})


Outputs = Any  # members, perhaps `WithExtras`


def concatenated(blocks: Sequence[Outputs]) -> Outputs:
    """Return blocks of rows as one."""
    if not isinstance(first := blocks[0], WithExtras):
        return np.concatenate(blocks)
    extras = {name: np.concatenate([each.extras[name] for each in blocks]) for name in first.extras}
    return WithExtras(np.concatenate([each.members for each in blocks]), extras)


@dataclass(frozen=True, eq=False)
class CentredMembers:
    """The (n, M, K) members of some rows, under a distance and any costs, with any `extras`. Each
    part is computed on first use."""

    members: Floats
    distance: Distance
    weights: Floats | None = None
    costs: Costs | None = None
    extras: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        outputs: Outputs,
        distance: Distance,
        weights: Floats | None = None,
        costs: Costs | None = None,
    ) -> CentredMembers:
        """Return what an ensemble has given, centred."""
        if isinstance(outputs, WithExtras):
            return cls(outputs.members, distance, weights, costs, outputs.extras)
        return cls(outputs, distance, weights, costs)

    @cached_property
    def best(self) -> Ints:
        """The (n,) best class under p*."""
        return best_class(self.centre, self.costs)

    @property
    def centre(self) -> Floats:
        """p*, as (n, K)."""
        return self._located[0]

    @property
    def distances(self) -> Floats:
        """d(p*, member), as (n, M)."""
        return self._located[1]

    @cached_property
    def mean(self) -> Floats:
        """The members' mean, as (n, K)."""
        return average(self.members)

    @cached_property
    def hull(self) -> Hull:
        """The hull of p* and all members, nearest first (30), from which every set is cut."""
        return Hull(self.lined_up(), self.mean)

    def lined_up(self, count: int | None = None) -> Floats:
        """Return p* and then the `count` nearest members (all by default), in order (30)."""
        order = np.ascontiguousarray(ascending(self.distances)[:, :count])
        return _lined_up(self.centre, self.members, order)

    @cached_property
    def _located(self) -> tuple[Floats, Floats]:
        return self.distance.locate(self.members, self.weights)
