"""What every credal set offers: probability bounds, entropy bounds and decision rules."""

from abc import ABC, abstractmethod

from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.checks import check_choice, check_cost, check_fraction
from credal_exp.credal.ties import TIE, is_best

TIE_RULES = ("break", "keep")


class CredalSet(ABC):
    """A convex set of distributions over K classes, for each of n rows.

    Every rule takes `cost[true, predicted]`, by default 0/1 loss (appendix D), and returns
    (n, K) booleans, with at least one class in each row.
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

    def maximal(self, cost: ArrayLike | None = None, ties: str = "break") -> Bools:
        """Return the classes that no other class beats everywhere in the set (8, 9).

        With `ties="break"`, a class also falls to one that is never worse, and is better on
        average over the ensemble. `ties="keep"` is the textbook rule.
        """
        return self._maximal(self._gain(cost), _breaks(ties))

    def e_admissible(self, cost: ArrayLike | None = None, ties: str = "break") -> Bools:
        """Return the maximal classes that are best somewhere in the set (10)."""
        return self._e_admissible(self._gain(cost), _breaks(ties))

    def interval_dominant(self, cost: ArrayLike | None = None) -> Bools:
        """Return the classes whose best case is no worse than any class's worst case."""
        worst, best = self._gain_bounds(self._gain(cost))
        return best >= worst.max(axis=1, keepdims=True) - TIE

    def hurwicz(self, cost: ArrayLike | None = None, optimism: float = 0.5) -> Bools:
        """Return the classes with the best blend of best case (`optimism`) and worst case."""
        optimism = check_fraction("optimism", optimism)
        worst, best = self._gain_bounds(self._gain(cost))
        return is_best(optimism * best + (1 - optimism) * worst)

    def gamma_maximin(self, cost: ArrayLike | None = None) -> Bools:
        """Return the classes with the best worst case."""
        return self.hurwicz(cost, optimism=0)

    def gamma_maximax(self, cost: ArrayLike | None = None) -> Bools:
        """Return the classes with the best best case."""
        return self.hurwicz(cost, optimism=1)

    def _gain(self, cost: ArrayLike | None) -> Floats | None:
        return check_cost(cost, self._n_classes)

    def _gain_bounds(self, gain: Floats | None) -> tuple[Floats, Floats]:
        return (self.lower, self.upper) if gain is None else self._expectation_bounds(gain)

    @property
    @abstractmethod
    def _n_classes(self) -> int: ...

    @abstractmethod
    def _expectation_bounds(self, gain: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _maximal(self, gain: Floats | None, break_ties: bool) -> Bools: ...

    @abstractmethod
    def _e_admissible(self, gain: Floats | None, break_ties: bool) -> Bools: ...


def _breaks(ties: str) -> bool:
    return check_choice("tie rule", ties, TIE_RULES) == "break"
