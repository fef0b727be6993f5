"""A family of credal sets with a decision rule: one set-valued prediction for each level.

The level is α for quantile and interval sets, and ε for contamination sets.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, blockwise
from credal_exp.credal.costs import Costs
from credal_exp.credal.distances import Distance
from credal_exp.credal.hulls import Hull, kept_members, ordered_hull
from credal_exp.credal.intervals import Intervals
from credal_exp.credal.sets import CredalSet


def _quantile(hull: Hull, alpha: float) -> Hull:
    return hull.nearest(int(kept_members(alpha, hull.points.shape[1] - 1)))


def _interval(hull: Hull, alpha: float) -> Intervals:
    kept = _quantile(hull, alpha)
    return Intervals(kept.lower, kept.upper)


SETS: dict[str, Callable[[Hull, float], CredalSet]] = {
    "quantile": _quantile,
    "contamination": Hull.shrunk,
    "interval": _interval,
}

RULES: dict[str, Callable[[CredalSet, "NestedSets"], Bools]] = {
    "ead": lambda credal, how: credal.e_admissible(how.cost, how.ties),
    "max": lambda credal, how: credal.maximal(how.cost, how.ties),
    "interval_dominance": lambda credal, how: credal.interval_dominant(how.cost),
    "gamma_maximin": lambda credal, how: credal.gamma_maximin(how.cost),
    "gamma_maximax": lambda credal, how: credal.gamma_maximax(how.cost),
    "hurwicz": lambda credal, how: credal.hurwicz(how.cost, how.optimism),
}
NESTED_RULES = ("ead", "max", "interval_dominance")  # whose predictions grow with the credal set


@dataclass(frozen=True)
class NestedSets:
    """How members become predictions, all but the level."""

    distance: Distance
    kind: str = "quantile"
    rule: str = "ead"
    ties: str = "break"
    cost: Costs | None = None
    weights: Floats | None = None
    optimism: float = 0.5

    def widest(self, members: Floats) -> Hull:
        """Return the hull of p* and all members, from which every level's set is cut."""
        return ordered_hull(members, self.distance, self.weights)

    def credal_set(self, widest: Hull, level: float) -> CredalSet:
        """Return the credal set at one level."""
        return SETS[self.kind](widest, level)

    def decide(self, widest: Hull, level: float) -> Bools:
        """Return the (n, K) predictions at one level."""
        return RULES[self.rule](self.credal_set(widest, level), self)

    def path(self, members: Floats, levels: Sequence[float]) -> Bools:
        """Return the (n, G, K) predictions at each of G levels."""
        return blockwise(lambda block: self.path_from(self.widest(block), levels), members)

    def path_from(self, widest: Hull, levels: Sequence[float]) -> Bools:
        """Return `path` from a hull. The paper's rules need one pass for all levels."""
        if self.kind == "quantile" and self.rule in ("ead", "max"):
            kept = kept_members(levels, widest.points.shape[1] - 1)
            ranks = widest.entry_ranks(
                self.cost, self.ties == "break", self.rule == "ead", kept.min()
            )
            return ranks[:, None] <= kept[:, None]
        return np.stack([self.decide(widest, level) for level in levels], axis=1)


@dataclass(frozen=True)
class Decider(ABC):
    """Nested sets, and a way to choose among them."""

    nested: NestedSets

    def predict(self, members: Floats) -> Bools:
        """Return the (n, K) predictions."""
        return blockwise(lambda block: self.decide(self.nested.widest(block)), members)

    @abstractmethod
    def decide(self, widest: Hull) -> Bools:
        """Return the (n, K) predictions, from the hull of p* and all members."""

    def credal_set(self, widest: Hull) -> CredalSet:
        """Return the credal set that goes with the predictions."""
        return widest


@dataclass(frozen=True)
class AtLevel(Decider):
    """The rule's predictions at one level."""

    level: float

    def decide(self, widest: Hull) -> Bools:
        return self.nested.decide(widest, self.level)

    def credal_set(self, widest: Hull) -> CredalSet:
        return self.nested.credal_set(widest, self.level)
