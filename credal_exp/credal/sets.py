"""What every credal set offers: probability bounds, entropy bounds and decision rules."""

from abc import ABC, abstractmethod

import numpy as np

from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.checks import check_choice, check_fraction
from credal_exp.credal.costs import CostLike, Costs, as_costs
from credal_exp.credal.ties import TIE

TIE_RULES = ("break", "keep")


class CredalSet(ABC):
    """A convex set of distributions over K classes, for each of n rows.

    Every rule takes `cost[true, predicted]`, by default 0/1 loss (appendix D), and returns
    (n, K) booleans, with at least one class in each row. The classes are called 0 to K − 1.
    """

    @property
    @abstractmethod
    def lower(self) -> Floats:
        """The least probability of each class, as (n, K)."""

    @property
    @abstractmethod
    def upper(self) -> Floats:
        """The greatest probability of each class, as (n, K)."""

    @abstractmethod
    def entropy_bounds(self) -> tuple[Floats, Floats]:
        """Return the least and the greatest entropy in the set, each (n,), in bits."""

    def maximal(self, cost: CostLike = None, ties: str = "break") -> Bools:
        """Return the classes that no other class beats everywhere in the set (8, 9).

        With `ties="break"`, a class also falls to one that is never worse, and is better on
        average over the ensemble. `ties="keep"` is the textbook rule.
        """
        return self._maximal(self._costs(cost), _breaks(ties))

    def e_admissible(self, cost: CostLike = None, ties: str = "break") -> Bools:
        """Return the maximal classes that are best somewhere in the set (10)."""
        return self._e_admissible(self._costs(cost), _breaks(ties))

    def interval_dominant(self, cost: CostLike = None) -> Bools:
        """Return the classes whose best case is no worse than any class's worst case."""
        best, worst = self._cost_bounds(cost)
        return _within_least(best, worst)

    def hurwicz(self, cost: CostLike = None, optimism: float = 0.5) -> Bools:
        """Return the classes with the best blend of best case (`optimism`) and worst case."""
        optimism = check_fraction("optimism", optimism)
        best, worst = self._cost_bounds(cost)
        blend = optimism * best + (1 - optimism) * worst
        return _within_least(blend, blend)

    def gamma_maximin(self, cost: CostLike = None) -> Bools:
        """Return the classes with the best worst case."""
        return self.hurwicz(cost, optimism=0)

    def gamma_maximax(self, cost: CostLike = None) -> Bools:
        """Return the classes with the best best case."""
        return self.hurwicz(cost, optimism=1)

    def _costs(self, cost: CostLike) -> Costs | None:
        return as_costs(cost, np.arange(self._n_classes))

    def _cost_bounds(self, cost: CostLike) -> tuple[Floats, Floats]:
        """Return each class's least and greatest expected cost, as (n, K)."""
        if (costs := self._costs(cost)) is None:
            return 1 - self.upper, 1 - self.lower
        # A constant in a row of the costs does matter here: it moves the two bounds unequally.
        return self._expectation_bounds((costs.matrix - costs.matrix.min()) / costs.unit)

    @property
    @abstractmethod
    def _n_classes(self) -> int: ...

    @abstractmethod
    def _expectation_bounds(self, values: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _maximal(self, costs: Costs | None, break_ties: bool) -> Bools: ...

    @abstractmethod
    def _e_admissible(self, costs: Costs | None, break_ties: bool) -> Bools: ...


def _breaks(ties: str) -> bool:
    return check_choice("tie rule", ties, TIE_RULES) == "break"


def _within_least(costs: Floats, rivals: Floats) -> Bools:
    """Mark the expected costs that are no greater than the least of `rivals` in their row."""
    least = rivals.min(axis=1, keepdims=True)
    return costs <= least + TIE * np.maximum(least, 1)
