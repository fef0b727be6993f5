"""Credal sets given by a lower and an upper probability for each class (slides, 19)."""

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats, gathered
from credal_exp.credal.entropy import greatest_entropy_on_intervals, least_entropy_on_intervals
from credal_exp.credal.games import admissible_on_intervals, greatest_on_intervals
from credal_exp.credal.sets import CredalSet
from credal_exp.credal.ties import TIE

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

    def _expectation_bounds(self, gain: Floats) -> tuple[Floats, Floats]:
        directions = np.ascontiguousarray(gain.T)
        least = -greatest_on_intervals(self.lower, self.upper, -directions)
        return least, greatest_on_intervals(self.lower, self.upper, directions)

    def _maximal(self, gain: Floats | None, break_ties: bool) -> Bools:
        n, K = self.lower.shape

        def undominated(rows: slice) -> Bools:
            lower, upper = self.lower[rows], self.upper[rows]
            # lead[i, y, rival] is the most that y can gain over the rival.
            if gain is None:
                lead = (upper[:, :, None] - lower[:, None, :]) * (1 - np.eye(K))
            else:
                differences = (gain.T[:, None] - gain.T).reshape(K * K, K)
                lead = greatest_on_intervals(lower, upper, differences).reshape(-1, K, K)
            weakly = (lead <= TIE) & (lead.transpose(0, 2, 1) > TIE)
            return np.logical_not((weakly if break_ties else lead < -TIE).any(axis=2))

        return gathered(undominated, n, K * K)

    def _e_admissible(self, gain: Floats | None, break_ties: bool) -> Bools:
        maximal = self._maximal(gain, break_ties)
        if gain is not None:
            return admissible_on_intervals(self.lower, self.upper, gain, maximal)

        # Under 0/1 loss, a class at its upper bound is best if the rest fits in beneath it.
        def room(rows: slice) -> Floats:
            return np.minimum(self.upper[rows, :, None], self.upper[rows, None, :]).sum(axis=2)

        return maximal & (gathered(room, len(maximal), self._n_classes**2) >= 1 - TIE)


def interval_set(lower: ArrayLike, upper: ArrayLike) -> Intervals:
    """Return the distributions between (n, K) bounds, tightened to those that can be reached."""
    low, high = (np.array(bound, dtype=np.float64, order="C") for bound in (lower, upper))
    if low.ndim != 2 or low.shape != high.shape:
        shapes = f"{low.shape} and {high.shape}"
        raise ValueError(f"lower and upper must both have the shape (rows, classes), not {shapes}")
    least, most = low.sum(axis=1, keepdims=True), high.sum(axis=1, keepdims=True)
    faults = {
        "a bound is NaN": np.isnan(low + high),
        "a bound lies outside [0, 1]": (low < 0) | (high > 1 + ROUNDING),
        "a lower bound exceeds its upper bound": low > high + TIE,
        "the lower bounds sum to more than 1": least > 1 + ROUNDING,
        "the upper bounds sum to less than 1": most < 1 - ROUNDING,
    }
    for fault, where in faults.items():
        if where.any():
            raise ValueError(f"row {np.argwhere(where)[0, 0]} holds no distribution: {fault}")
    low, high = low / np.maximum(least, 1), high / np.minimum(most, 1)
    spare, excess = np.maximum(1 - least, 0), np.maximum(most - 1, 0)
    low, high = np.maximum(low, high - excess), np.minimum(high, low + spare)
    return Intervals(low, np.maximum(low, high))
