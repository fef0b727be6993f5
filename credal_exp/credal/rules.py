"""Rules: one set-valued prediction for each level.

The level is α for quantile and interval sets, and ε for contamination sets.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, blockwise
from credal_exp.credal.checks import check_choice, check_fraction, check_sets
from credal_exp.credal.costs import Costs, best_class
from credal_exp.credal.distances import Distance, SquaredEuclidean
from credal_exp.credal.hulls import CentredMembers, Hull, kept_members
from credal_exp.credal.intervals import Intervals
from credal_exp.credal.sets import TIE_RULES, CredalSet
from credal_exp.errors import blamed_on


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

RULES: dict[str, Callable[..., Bools]] = {
    "ead": CredalSet.e_admissible,
    "max": CredalSet.maximal,
    "interval_dominance": CredalSet.interval_dominant,
    "gamma_maximin": CredalSet.gamma_maximin,
    "gamma_maximax": CredalSet.gamma_maximax,
    "hurwicz": CredalSet.hurwicz,
}
NESTED_RULES = ("ead", "max", "interval_dominance")  # whose predictions grow with the credal set


def rule_options(name: str, source: Any) -> dict[str, Any]:
    """Return the options that one of `RULES` takes, from the attributes of `source`."""
    taken = signature(RULES[check_choice("rule", name, RULES)]).parameters
    return {option: getattr(source, option) for option in ("ties", "optimism") if option in taken}


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """How members become predictions, all but the level."""

    distance: Distance = field(default_factory=SquaredEuclidean)
    costs: Costs | None = None
    weights: Floats | None = None

    @property
    def has_levels(self) -> bool:
        """Whether there is a level to choose."""
        return True

    def centred(self, members: Floats) -> CentredMembers:
        """Return the members under this rule's distance."""
        return CentredMembers(members, self.distance, self.weights)

    @abstractmethod
    def decide(self, centred: CentredMembers, level: float) -> Bools:
        """Return the (n, K) predictions at one level."""

    def path(self, members: Floats, levels: Sequence[float]) -> Bools:
        """Return the (n, G, K) predictions at each of G levels."""
        return blockwise(lambda block: self.path_of(self.centred(block), levels), members)

    def path_of(self, centred: CentredMembers, levels: Sequence[float]) -> Bools:
        """Return `path` for one block of rows."""
        return np.stack([self.decide(centred, level) for level in levels], axis=1)

    def credal_set(self, centred: CentredMembers, level: float) -> CredalSet:
        """Return the credal set that goes with the predictions at one level."""
        return centred.hull

    def equivalent_levels(self, levels: Sequence[float], share: float) -> Sequence[float]:
        """Return the levels at which a `share` of the members predicts about as all of them do."""
        return levels


@dataclass(frozen=True, kw_only=True)
class CredalRule(Rule):
    """One of `RULES`, on nested credal sets of one of the kinds in `SETS`."""

    name: str = "ead"
    kind: str = "quantile"
    ties: str = "break"
    optimism: float = 0.5

    def __post_init__(self) -> None:
        check_choice("rule", self.name, RULES)
        check_choice("kind of credal set", self.kind, SETS)
        check_choice("tie rule", self.ties, TIE_RULES)
        check_fraction("optimism", self.optimism)

    def credal_set(self, centred: CentredMembers, level: float) -> CredalSet:
        return SETS[self.kind](centred.hull, level)

    def decide(self, centred: CentredMembers, level: float) -> Bools:
        credal = self.credal_set(centred, level)
        return RULES[self.name](credal, self.costs, **rule_options(self.name, self))

    def path_of(self, centred: CentredMembers, levels: Sequence[float]) -> Bools:
        if self.kind != "quantile" or self.name not in ("ead", "max"):
            return super().path_of(centred, levels)
        # The paper's rules need one pass for all levels.
        kept, admissible = kept_members(levels, centred.members.shape[1]), self.name == "ead"
        ranks = centred.hull.entry_ranks(self.costs, self.ties == "break", admissible, kept.min())
        return ranks[:, None] <= kept[:, None]

    def equivalent_levels(self, levels: Sequence[float], share: float) -> Sequence[float]:
        # Keeping the same fraction of fewer members gives a smaller hull, and keeping the same
        # number a wider one. The geometric mean of the two is an empirical compromise.
        if share == 1 or self.kind == "contamination":
            return levels
        return [max(0.0, 1 - (1 - alpha) / share**0.5) for alpha in levels]


@dataclass(frozen=True, kw_only=True)
class BestClass(Rule):
    """The one best class under the members' mean. Conformal sets on this rule add the other
    classes by their mean probability alone, which keeps them small."""

    @property
    def has_levels(self) -> bool:
        return False

    def decide(self, centred: CentredMembers, level: float) -> Bools:
        return best_class(centred.mean, self.costs)[:, None] == np.arange(centred.mean.shape[1])


@dataclass(frozen=True, kw_only=True)
class FunctionRule(Rule):
    """A user's `function(members)` or `function(members, alpha)`, which gives (n, K) booleans."""

    function: Callable[..., Any]

    @property
    def has_levels(self) -> bool:
        is_fixed = "alpha" in getattr(self.function, "keywords", {})
        return "alpha" in signature(self.function).parameters and not is_fixed

    def decide(self, centred: CentredMembers, level: float) -> Bools:
        n, _, K = centred.members.shape
        options = {"alpha": level} if self.has_levels else {}
        with blamed_on(self.function):
            return check_sets(self.function(centred.members.copy(), **options), (n, K))
