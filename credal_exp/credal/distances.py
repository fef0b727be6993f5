"""Distances between distributions, and the representative p* that each one gives (14, 18)."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr, softmax, xlogy

from credal_exp.credal import convex
from credal_exp.credal.arrays import Floats, blockwise, kernel
from credal_exp.credal.centres import divergence_centre, median_centre, minkowski_centre
from credal_exp.credal.checks import check_members, check_weights, unknown
from credal_exp.credal.ties import first_best

FLOOR = 1e-10


def average(members: Floats, weights: Floats | None = None) -> Floats:
    """Return the (n, K) mean of the members. Weights sum to 1."""
    n_members = members.shape[1]
    return (np.full(n_members, 1 / n_members) if weights is None else weights) @ members


class Distance(ABC):
    """A distance d(p, z) from a representative p to a member z."""

    def centre(self, members: Floats, weights: Floats | None = None) -> Floats:
        """Return p*, as (n, K)."""
        return self._minimiser(self._prepared(members), weights)

    def locate(self, members: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Return p*, as (n, K), and d(p*, member), as (n, M)."""
        z = self._prepared(members)
        p = self._minimiser(z, weights)
        return p, self._between(p, z)

    def _prepared(self, members: Floats) -> Floats:
        """Return the members in the form that the other two methods take as `z`."""
        return members

    @abstractmethod
    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats: ...

    @abstractmethod
    def _between(self, p: Floats, z: Floats) -> Floats: ...


@dataclass(frozen=True)
class SquaredEuclidean(Distance):
    """Σ (p − z)² (21). p* is the mean (25)."""

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        return average(z, weights)

    def _between(self, p: Floats, z: Floats) -> Floats:
        return _summed_gaps(p, z, True)


@dataclass(frozen=True)
class Manhattan(Distance):
    """Σ |p − z| (19). p* is a median that sums to 1."""

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        return median_centre(z, weights)

    def _between(self, p: Floats, z: Floats) -> Floats:
        return _summed_gaps(p, z, False)


@dataclass(frozen=True)
class KullbackLeibler(Distance):
    """Σ p log(p / z) (22), with z raised to `floor`. p* is the normalised geometric mean."""

    floor: float

    def _prepared(self, members: Floats) -> Floats:
        return _floored_log(members, self.floor)

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        return softmax(average(z, weights), axis=1)

    def _between(self, p: Floats, z: Floats) -> Floats:
        return xlogy(p, p).sum(axis=1, keepdims=True) - (z @ p[:, :, None])[:, :, 0]


@dataclass(frozen=True)
class Pearson(Distance):
    """Σ (p − z)² / z (B11), with z raised to `floor`. p* is the normalised harmonic mean."""

    floor: float

    def _prepared(self, members: Floats) -> Floats:
        return np.maximum(members, self.floor)

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        harmonic = 1 / average(1 / z, weights)
        return harmonic / harmonic.sum(axis=1, keepdims=True)

    def _between(self, p: Floats, z: Floats) -> Floats:
        return ((p[:, None] - z) ** 2 / z).sum(axis=2)


@dataclass(frozen=True)
class InnerProduct(Distance):
    """Σ p z (B5). p* is all on the least probable class (B6), so it is of no practical use."""

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        return np.eye(z.shape[2])[first_best(-average(z, weights))]

    def _between(self, p: Floats, z: Floats) -> Floats:
        return (z @ p[:, :, None])[:, :, 0]


@dataclass(frozen=True)
class KDivergence(Distance):
    """Σ p log(2p / (p + z)) (B8). Adding its mirror image gives Topsøe's distance (23), and
    half of that is Jensen-Shannon's (24)."""

    symmetric: bool = False
    scale: float = 1.0

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        shares = np.full(z.shape[1], 1 / z.shape[1]) if weights is None else weights
        return divergence_centre(z, shares, self.symmetric)

    def _between(self, p: Floats, z: Floats) -> Floats:
        middle = (p[:, None] + z) / 2
        terms = rel_entr(p[:, None], middle) + (rel_entr(z, middle) if self.symmetric else 0)
        return self.scale * terms.sum(axis=2)


@dataclass(frozen=True)
class Minkowski(Distance):
    """The `order`-norm of p − z (19); an infinite order is Chebyshev's distance (20)."""

    order: float

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        return minkowski_centre(z, weights, self.order)

    def _between(self, p: Floats, z: Floats) -> Floats:
        return np.linalg.norm(p[:, None] - z, self.order, axis=2)


@dataclass(frozen=True)
class Convex(Distance):
    """A user's `expression(p, z)`, in cvxpy."""

    expression: convex.Expression

    def _minimiser(self, z: Floats, weights: Floats | None) -> Floats:
        return convex.minimisers(self.expression, z, weights)

    def _between(self, p: Floats, z: Floats) -> Floats:
        return convex.values(self.expression, p, z)


DistanceLike = str | Distance | Callable[[Any, Any], Any]

DISTANCES: dict[str, Callable[[float], Distance]] = {
    "sqe": lambda floor: SquaredEuclidean(),
    "l1": lambda floor: Manhattan(),
    "kl": KullbackLeibler,
    "pearson": Pearson,
    "inner_product": lambda floor: InnerProduct(),
    "kdiv": lambda floor: KDivergence(),
    "topsoe": lambda floor: KDivergence(symmetric=True),
    "js": lambda floor: KDivergence(symmetric=True, scale=0.5),
    "l2": lambda floor: Minkowski(2.0),
    "chebyshev": lambda floor: Minkowski(np.inf),
}


def as_distance(distance: DistanceLike, floor: float = FLOOR) -> Distance:
    """Return the distance that a name, such as `kl` or `l1.5`, or a cvxpy function stands for."""
    if not 0 < floor < 1:
        raise ValueError(f"floor must lie strictly between 0 and 1, not {floor!r}")
    if isinstance(distance, Distance):
        return distance
    if callable(distance):
        return Convex(distance)
    if distance in DISTANCES:
        return DISTANCES[distance](floor)
    if re.fullmatch(r"l[1-9]\d*(\.\d+)?", str(distance)):
        order = float(distance[1:])
        return Manhattan() if order == 1 else Minkowski(order)
    raise ValueError(unknown("distance", distance, [*DISTANCES, "l1.5", "l3"]))


def representative(
    members: ArrayLike,
    distance: DistanceLike = "sqe",
    weights: ArrayLike | None = None,
    *,
    floor: float = FLOOR,
) -> Floats:
    """Return the representative p*: the distribution with the least summed distance to the members.

    Parameters
    ----------
    members : array of shape (n, M, K)
        For each of n rows, the distributions of M members over K classes.
    distance : str or callable, default "sqe"
        "sqe" (squared Euclidean), "kl" (Kullback–Leibler), "pearson", "kdiv", "topsoe", "js"
        (Jensen–Shannon), "inner_product", "chebyshev", or a Minkowski distance such as "l1" or
        "l2.5". Or a function of (p, z) that returns a cvxpy expression, convex in p.
    weights : array of shape (M,), optional
        Each member's weight in the sum. By default they are equal.
    floor : float, default 1e-10
        "kl" and "pearson" raise smaller probabilities to this, since they cannot take a zero.

    Returns
    -------
    array of shape (n, K)
        Each row's representative.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equations (14) and (18) to (24), and appendix B.

    Examples
    --------
    Under "sqe" it is the mean, and under "kl" the normalised geometric mean.

    >>> members = [[[0.5, 0.5], [0.9, 0.1]]]
    >>> representative(members)
    array([[0.7, 0.3]])
    >>> representative(members, "kl")
    array([[0.75, 0.25]])
    """
    members, metric = check_members(members), as_distance(distance, floor)
    shares = check_weights(weights, members.shape[1])
    return blockwise(lambda block: metric.centre(block, shares), members)


@kernel
def _summed_gaps(p: Floats, members: Floats, squared: bool) -> Floats:
    n, M, K = members.shape
    sums = np.empty((n, M))
    for i in range(n):
        for m in range(M):
            total = 0.0
            for k in range(K):
                gap = p[i, k] - members[i, m, k]
                total += gap * gap if squared else abs(gap)
            sums[i, m] = total
    return sums


@kernel
def _floored_log(members: Floats, floor: float) -> Floats:
    # Most of a tree's probabilities are 0. Listing the others first avoids a branch on each.
    flat = members.ravel()
    logs = np.full(flat.size, np.log(floor))
    above, count = np.empty(flat.size + 1, np.uintp), 0
    for index in range(flat.size):
        above[count] = index
        count += flat[index] > floor
    for index in above[:count]:
        logs[index] = np.log(flat[index])
    return logs.reshape(members.shape)
