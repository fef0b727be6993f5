"""Rules: one set-valued prediction for each level.

The level is α for quantile and interval sets, and ε for contamination sets. The baselines that are
tuned like them take α too, and are bolder the larger it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints, blockwise
from credal_exp.credal.belief import cautious_sets
from credal_exp.credal.checks import check_choice, check_fraction, check_sets
from credal_exp.credal.costs import Costs, best_class
from credal_exp.credal.distances import Distance, SquaredEuclidean
from credal_exp.credal.grades import Order, best_set, without_holes
from credal_exp.credal.hulls import CentredMembers, Hull, Outputs, kept_members
from credal_exp.credal.intervals import Intervals
from credal_exp.credal.sets import TIE_RULES, CredalSet
from credal_exp.credal.users_functions import UsersFunction
from credal_exp.credal.utilities import Utility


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
BAYES_RULES = ("bayes", "tempered")  # which need no credal set
HOTTEST, COLDEST, MOST_IMPRECISION = 2, 1e-6, 5
NESTED_RULES = ("ead", "max", "interval_dominance")  # whose predictions grow with the credal set


def rule_options(name: str, source: Any) -> dict[str, Any]:
    """Return the options that one of `RULES` takes, from the attributes of `source`."""
    taken = signature(RULES[check_choice("rule", name, [*RULES, *BAYES_RULES])]).parameters
    return {option: getattr(source, option) for option in ("ties", "optimism") if option in taken}


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """How members become predictions, all but the level."""

    distance: Distance = field(default_factory=SquaredEuclidean)
    costs: Costs | None = None
    weights: Floats | None = None
    order: Order = None

    @property
    def has_levels(self) -> bool:
        """Whether there is a level to choose."""
        return True

    @property
    def users_function(self) -> UsersFunction | None:
        """The user's rule or credal set that it calls, if any."""
        return getattr(self, "function", None)

    @property
    def extras(self) -> tuple[str, ...]:
        """What it reads of an ensemble beside the members."""
        return self.users_function.extras if self.users_function else ()

    @property
    def needs_fit(self) -> bool:
        """Whether it has to be `fitted_on` held-out members before it decides."""
        return bool(self.users_function and self.users_function.needs_fit)

    @property
    def sees_costs(self) -> bool:
        """Whether its sets can depend on the costs."""
        return self.costs is not None

    def takes(self, level: float) -> bool:
        """Return whether it has such a level. A user's function may have any."""
        return 0 <= level <= 1 or self.users_function is not None

    def fitted_on(self: Any, outputs: Outputs, y: Ints) -> Rule:
        """Return the rule, with its user's function fitted."""
        return replace(self, function=self.function.fitted_on(self.centred(outputs), y))

    def centred(self, outputs: Outputs) -> CentredMembers:
        """Return the members under this rule's distance."""
        return CentredMembers.of(outputs, self.distance, self.weights, self.costs)

    @abstractmethod
    def decide(self, centred: CentredMembers, level: float) -> Bools:
        """Return the (n, K) predictions at one level."""

    def path(self, outputs: Outputs, levels: Sequence[float]) -> Bools:
        """Return the (n, G, K) predictions at each of G levels, as ranges of any grades."""
        path = blockwise(lambda block: self.path_of(self.centred(block), levels), outputs)
        return without_holes(path, self.order)

    def path_of(self, centred: CentredMembers, levels: Sequence[float]) -> Bools:
        """Return the predictions of one block of rows at each level."""
        return np.stack([self.decide(centred, level) for level in levels], axis=1)

    def credal_set(self, centred: CentredMembers, level: float) -> CredalSet:
        """Return the credal set at one level. A rule without any has the hull of all members."""
        return centred.hull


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
        fewest = int(kept.min())
        ranks = centred.hull.entry_ranks(self.costs, self.ties == "break", admissible, fewest)
        return ranks[:, None] <= kept[:, None]


@dataclass(frozen=True, kw_only=True)
class RuleOnUsersSet(CredalRule):
    """One of `RULES`, on the credal sets that a user's `function` gives."""

    function: UsersFunction

    @property
    def has_levels(self) -> bool:
        return self.function.asks_for("alpha")

    def credal_set(self, centred: CentredMembers, level: float) -> CredalSet:
        def checked(credal: Any) -> CredalSet:
            if not isinstance(credal, CredalSet) or credal.lower.shape != centred.mean.shape:
                raise ValueError(
                    f"it must give a CredalSet of {centred.mean.shape} rows and classes, as "
                    "hull_set and interval_set do"
                )
            return replace(credal, mean=centred.mean) if isinstance(credal, Hull) else credal

        return self.function(centred, checked, level)

    def path_of(self, centred: CentredMembers, levels: Sequence[float]) -> Bools:
        return Rule.path_of(self, centred, levels)


@dataclass(frozen=True, kw_only=True)
class BayesRule(Rule):
    """The Bayes set of the representative (slides, 4), with any class of least expected cost. If it
    `is_tempered`, the representative first gets the temperature 2 (1 − α)."""

    utility: Utility = "u65"
    is_tempered: bool = False

    @property
    def has_levels(self) -> bool:
        return self.is_tempered

    def decide(self, centred: CentredMembers, level: float) -> Bools:
        p = centred.centre
        if self.is_tempered:
            p = (p / p.max(axis=1, keepdims=True)) ** (1 / max(HOTTEST * (1 - level), COLDEST))
            p /= p.sum(axis=1, keepdims=True)
        return best_set(p, self.utility, self.order, None if self.costs is None else centred.best)


@dataclass(frozen=True, kw_only=True)
class CautiousRule(Rule):
    """The cautious random forest, with the imprecision s = 5 (1 − α)."""

    @property
    def extras(self) -> tuple[str, ...]:
        return ("counts",)

    def decide(self, centred: CentredMembers, level: float) -> Bools:
        return cautious_sets(centred.extras["counts"], MOST_IMPRECISION * (1 - level))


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
    """A user's `function`, which gives (n, K) booleans. In a comparison, a set `may_be_empty`."""

    function: UsersFunction
    may_be_empty: bool = False

    @property
    def has_levels(self) -> bool:
        return self.function.asks_for("alpha")

    @property
    def sees_costs(self) -> bool:
        return self.costs is not None and self.function.asks_for("cost")

    def decide(self, centred: CentredMembers, level: float) -> Bools:
        check = partial(
            check_sets, shape=centred.members.shape[::2], may_be_empty=self.may_be_empty
        )
        return self.function(centred, check, level)
