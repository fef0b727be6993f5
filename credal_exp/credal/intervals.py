"""Credal sets given by a lower and an upper probability for each class (slides, 19)."""

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal import games
from credal_exp.credal.arrays import Bools, Floats, map_row_blocks
from credal_exp.credal.checks import SUM_TOLERANCE
from credal_exp.credal.costs import Costs
from credal_exp.credal.entropy import greatest_entropy_on_intervals, least_entropy_on_intervals
from credal_exp.credal.sets import CredalSet
from credal_exp.credal.ties import RESIDUE, TIE

ROUNDING = 1e-6  # bounds from single-precision members miss a sum of 1 by this much


class Intervals(CredalSet):
    """All distributions between (n, K) bounds, every one of which can be reached."""

    def __init__(self, lower: Floats, upper: Floats) -> None:
        self._lower, self._upper = lower, upper

    @property
    def lower(self) -> Floats:
        return self._lower

    @property
    def upper(self) -> Floats:
        return self._upper

    def entropy_bounds(self) -> tuple[Floats, Floats]:
        least = least_entropy_on_intervals(self.lower, self.upper)
        return least, np.maximum(least, greatest_entropy_on_intervals(self.lower, self.upper))

    @property
    def _n_classes(self) -> int:
        return self.lower.shape[1]

    def _expectation_bounds(self, values: Floats) -> tuple[Floats, Floats]:
        return -self._greatest(-values), self._greatest(values)

    def _greatest(self, values: Floats) -> Floats:
        """Return, as (n, D), the greatest expectation of each column of (K, D) `values`."""
        directions = np.ascontiguousarray(values.T)
        return games.greatest_on_intervals(
            self.lower, self.upper, directions, (-directions).argsort()
        )

    def _maximal(self, costs: Costs | None, break_ties: bool) -> Bools:
        n, K = self.lower.shape
        if costs is not None:
            return self._maximal_with_costs(costs, break_ties)

        def undominated(rows: slice) -> Bools:
            # lead[i, y, rival] is the most that y can gain over the rival.
            lead = (self.upper[rows, :, None] - self.lower[rows, None, :]) * (1 - np.eye(K))
            weakly = (lead <= TIE) & (lead.transpose(0, 2, 1) > TIE)
            return np.logical_not((weakly if break_ties else lead < -TIE).any(axis=2))

        return map_row_blocks(undominated, n, K * K)

    def _maximal_with_costs(self, costs: Costs, break_ties: bool) -> Bools:
        """A row's likely best class rules out most others, so only the rest meet in pairs."""
        leaders = ((self.lower + self.upper) @ costs.regrets).argmin(axis=1)
        left = np.empty(self.lower.shape, dtype=bool)
        for y in np.unique(leaders):
            leads, tolerance = costs.leads(y)
            left[leaders == y] = self._withstands(leaders == y, -leads, tolerance, break_ties)
        maximal = left.copy()
        for y in np.flatnonzero(left.any(axis=0)):
            rows = left[:, y]
            leads, tolerance = costs.leads(int(y), np.flatnonzero(left[rows].any(axis=0)))
            maximal[rows, y] = self._withstands(rows, leads, tolerance, break_ties).all(axis=1)
        return maximal

    def _withstands(self, rows: Bools, leads: Floats, tolerance: Floats, break_ties: bool) -> Bools:
        """Return, for some rows and each column of `leads`, whether the rival does not dominate."""
        own = Intervals(self.lower[rows], self.upper[rows])
        if not break_ties:
            return own._greatest(leads + tolerance) >= 0
        withstands = own._greatest(leads - tolerance) > 0
        if (unsettled := ~withstands.all(axis=0)).any():
            withstands[:, unsettled] |= own._greatest(-(leads + tolerance)[:, unsettled]) <= 0
        return withstands

    def _e_admissible(self, costs: Costs | None, break_ties: bool) -> Bools:
        maximal = self._maximal(costs, break_ties)
        if costs is not None and costs.are_far_apart:
            for i, y in np.argwhere(maximal & (maximal.sum(axis=1, keepdims=True) > 1)):
                leads, tolerance = costs.leads(y)
                maximal[i, y] = games.wins_on_intervals(
                    self.lower[i], self.upper[i], leads + tolerance
                )
            return maximal
        if costs is not None:
            return games.admissible_on_intervals(self.lower, self.upper, costs.gains, maximal)

        # Under 0/1 loss, a class at its upper bound is best if the rest fits in beneath it.
        def room(rows: slice) -> Floats:
            return np.minimum(self.upper[rows, :, None], self.upper[rows, None, :]).sum(axis=2)

        return maximal & (map_row_blocks(room, len(maximal), self._n_classes**2) >= 1 - TIE)


def interval_set(lower: ArrayLike, upper: ArrayLike) -> Intervals:
    """Return the set of all distributions between a lower and an upper bound for each class.

    Parameters
    ----------
    lower, upper : array of shape (n, K)
        For each of n rows, the least and the greatest probability of each of K classes.

    Returns
    -------
    CredalSet
        The credal sets of the n rows. A bound that no distribution reaches is tightened.

    Raises
    ------
    ValueError
        If a row's bounds leave no distribution.

    References
    ----------
    V.-L. Nguyen's lecture slides, Uncertainty reasoning and machine learning: equation (19).

    Examples
    --------
    If the first class has at least 0.6, the second cannot have more than 0.4.

    >>> interval_set(lower=[[0.6, 0.1]], upper=[[0.8, 0.9]]).upper
    array([[0.8, 0.4]])
    """
    is_half = np.float16 in (np.asarray(lower).dtype, np.asarray(upper).dtype)
    slack = SUM_TOLERANCE if is_half else ROUNDING
    low, high = (np.array(bound, dtype=np.float64, order="C") for bound in (lower, upper))
    if low.ndim != 2 or low.shape != high.shape:
        shapes = f"{low.shape} and {high.shape}"
        raise ValueError(f"lower and upper must both have the shape (rows, classes), not {shapes}")
    least, most = low.sum(axis=1, keepdims=True), high.sum(axis=1, keepdims=True)
    faults = {
        "a bound is NaN": np.isnan(low + high),
        "a bound lies outside [0, 1]": (low < 0) | (high > 1 + slack),
        "a lower bound exceeds its upper bound": low > high + TIE,
        "the lower bounds sum to more than 1": least > 1 + slack,
        "the upper bounds sum to less than 1": most < 1 - slack,
    }
    for fault, where in faults.items():
        if where.any():
            raise ValueError(f"row {np.argwhere(where)[0, 0]} holds no distribution: {fault}")
    low, high = low / np.maximum(least, 1), high / np.minimum(most, 1)
    spare, excess = _without_residue(1 - least), _without_residue(most - 1)
    low, high = np.maximum(low, _without_residue(high - excess)), np.minimum(high, low + spare)
    return Intervals(low, np.maximum(low, high))


def _without_residue(mass: Floats) -> Floats:
    return np.where(mass > RESIDUE, mass, 0)
