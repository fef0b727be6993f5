"""What every credal set offers: probability bounds, entropy bounds and decision rules."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.checks import check_choice, check_distributions, check_fraction
from credal_exp.credal.costs import CostLike, Costs, as_costs
from credal_exp.credal.ties import TIE

TIE_RULES = ("break", "keep")
CONTAINMENT = 1e-9  # by how much a probability may lie outside a set that contains it


class CredalSet(ABC):
    """A convex set of distributions over K classes, for each of n rows.

    `quantile_set`, `contamination_set`, `hull_set`, `interval_set` and a classifier's
    `predict_credal_set` make one. Its decision rules predict the classes that it cannot rule out,
    and never none. They know the classes as 0 to K − 1.

    Attributes
    ----------
    lower, upper : array of shape (n, K)
        The least and the greatest probability of each class within the set.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equations (8) to (10), and appendix D.

    Troffaes (2007), Decision making under uncertainty using imprecise probabilities.

    Examples
    --------
    Neither of the first two classes always beats the third, but one of them always does.

    >>> from credal_exp import quantile_set
    >>> credal = quantile_set([[[0.7, 0, 0.3], [0, 0.7, 0.3]]], alpha=0)
    >>> credal.maximal()
    array([[ True,  True,  True]])
    >>> credal.e_admissible()
    array([[ True,  True, False]])
    >>> credal.gamma_maximin()
    array([[False, False,  True]])
    >>> credal.upper
    array([[0.7, 0.7, 0.3]])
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
        """Return the least and the greatest entropy within the set (slides, 16 to 18).

        Returns
        -------
        least, greatest : array of shape (n,)
            In bits. The gap between them measures the epistemic uncertainty.
        """

    def contains(self, p: ArrayLike) -> Bools:
        """Return whether each row's set holds a distribution, to within 1e-9.

        Parameters
        ----------
        p : array of shape (n, K) or (K,)
            A distribution for each row, or one for all.

        Returns
        -------
        boolean array of shape (n,)
        """
        p = check_distributions(np.atleast_2d(p), "p", ("rows", "classes"))
        if p.shape not in (self.lower.shape, (1, self._n_classes)):
            raise ValueError(f"p must have the shape {self.lower.shape}, not {p.shape}")
        p = np.broadcast_to(p, self.lower.shape)
        is_within = (self.lower - CONTAINMENT <= p) & (p <= self.upper + CONTAINMENT)
        return self._contains(p, np.asarray(is_within.all(axis=1)))

    def maximal(self, cost: CostLike = None, ties: str = "break") -> Bools:
        """Return the classes that no other class beats everywhere in the set (8, 9).

        Parameters
        ----------
        cost : array of shape (K, K), optional
            `cost[true, predicted]`. By default, each error costs 1.
        ties : {"break", "keep"}, default "break"
            With "break", a class also falls to one that is never worse, and is better on average
            over the ensemble. That gives the published results. "keep" is the textbook rule.

        Returns
        -------
        boolean array of shape (n, K)
            Whether each class is predicted.
        """
        return self._maximal(self._costs(cost), _breaks(ties))

    def e_admissible(self, cost: CostLike = None, ties: str = "break") -> Bools:
        """Return the maximal classes that are best somewhere in the set (10).

        Parameters
        ----------
        cost : array of shape (K, K), optional
            `cost[true, predicted]`. By default, each error costs 1.
        ties : {"break", "keep"}, default "break"
            As in `maximal`.

        Returns
        -------
        boolean array of shape (n, K)
            Whether each class is predicted.
        """
        return self._e_admissible(self._costs(cost), _breaks(ties))

    def interval_dominant(self, cost: CostLike = None) -> Bools:
        """Return the classes whose best case is no worse than any class's worst case.

        Parameters
        ----------
        cost : array of shape (K, K), optional
            `cost[true, predicted]`. By default, each error costs 1.

        Returns
        -------
        boolean array of shape (n, K)
            Whether each class is predicted.
        """
        best, worst = self._cost_bounds(cost)
        return _within_least(best, worst)

    def hurwicz(self, cost: CostLike = None, optimism: float = 0.5) -> Bools:
        """Return the classes with the best blend of their best case and their worst case.

        Parameters
        ----------
        cost : array of shape (K, K), optional
            `cost[true, predicted]`. By default, each error costs 1.
        optimism : float, default 0.5
            The weight of the best case, from 0 to 1.

        Returns
        -------
        boolean array of shape (n, K)
            Whether each class is predicted.
        """
        optimism = check_fraction("optimism", optimism)
        best, worst = self._cost_bounds(cost)
        blend = optimism * best + (1 - optimism) * worst
        return _within_least(blend, blend)

    def gamma_maximin(self, cost: CostLike = None) -> Bools:
        """Return the classes with the best worst case.

        Parameters
        ----------
        cost : array of shape (K, K), optional
            `cost[true, predicted]`. By default, each error costs 1.

        Returns
        -------
        boolean array of shape (n, K)
            Whether each class is predicted.
        """
        return self.hurwicz(cost, optimism=0)

    def gamma_maximax(self, cost: CostLike = None) -> Bools:
        """Return the classes with the best best case.

        Parameters
        ----------
        cost : array of shape (K, K), optional
            `cost[true, predicted]`. By default, each error costs 1.

        Returns
        -------
        boolean array of shape (n, K)
            Whether each class is predicted.
        """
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

    def _contains(self, p: Floats, is_within_bounds: Bools) -> Bools:
        return is_within_bounds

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
