"""The costs of wrong predictions (appendix D), and comparing classes by their expected cost."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.ties import TIE, first_best

WIDEST_RATIO = 1e3  # of two errors' costs, up to which one tolerance serves for all of them


@dataclass(frozen=True, eq=False)
class Costs:
    """`matrix[true, predicted]`. No decision depends on its unit."""

    matrix: Floats

    @cached_property
    def regrets(self) -> Floats:
        """What each prediction costs beyond the best one for the true class, in `unit`s."""
        return self._excess / self.unit

    @cached_property
    def unit(self) -> float:
        """The cost of the cheapest error."""
        return float(self._excess[self._excess > 0].min()) if self._excess.any() else 1.0

    @cached_property
    def are_far_apart(self) -> bool:
        """Whether rounding in the dearest errors could hide the cheapest ones in `gains`."""
        return bool(self.regrets.max() > WIDEST_RATIO)

    @cached_property
    def gains(self) -> Floats:
        """The costs as gains from 0 to 1. Those of 0/1 loss are the identity."""
        return 1 - self.regrets / max(self.regrets.max(), 1)

    def leads(self, y: int, rivals: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """Return what predicting y saves over each rival, as `[true, rival]`, and its tolerance.

        Costs are subtracted before they are weighed by probabilities, so a huge cost that two
        predictions share cancels exactly. The tolerance is that of the probabilities.
        """
        leads = (self.matrix[:, rivals] - self.matrix[:, [y]]) / self.unit
        return leads, TIE * np.maximum(np.abs(leads), 1)

    def best(self, p: Floats, among: Bools | bool = True) -> Ints:
        """Return the first class of least expected cost under each of (n, K) distributions."""
        # The expected costs can be too large to tell apart, but their differences are not.
        guess = np.where(among, p @ self.regrets, np.inf).argmin(axis=1)
        extra = np.empty_like(p)
        for y in np.unique(guess):
            extra[guess == y] = p[guess == y] @ self.leads(y)[0]
        return first_best(np.where(among, -extra, -np.inf))

    def margins(self, points: Floats, best: Ints) -> tuple[Floats, Bools]:
        """Return the margin of each row's class `best` at (n, V, K) points, and whether it is
        among the best there, each as (n, V).

        The margin is the expected saving over the next best class, as a share of what the class
        saves when it is certain, and at most 1.
        """
        margins, agrees = np.empty(points.shape[:2]), np.empty(points.shape[:2], dtype=bool)
        for y in np.unique(best):
            rows = best == y
            leads, tolerance = (np.delete(part, y, axis=1) for part in self.leads(y))
            savings = leads[y][leads[y] > 0]
            least = (points[rows] @ leads).min(axis=2, initial=np.inf)
            margins[rows] = least / (savings.min() if savings.size else 1)
            agrees[rows] = (points[rows] @ (leads + tolerance) >= 0).all(axis=2)
        return margins.clip(0, 1), agrees

    @property
    def _excess(self) -> Floats:
        return self.matrix - self.matrix.min(axis=1, keepdims=True)


CostLike = ArrayLike | Costs | None


def best_class(p: Floats, costs: Costs | None = None, among: Bools | None = None) -> Ints:
    """Return the best class under each of (n, K) distributions, of those that `among` marks."""
    if costs is not None:
        return costs.best(p, True if among is None else among)
    return first_best(p if among is None else np.where(among, p, -np.inf))


def as_costs(cost: CostLike, classes: NDArray[Any]) -> Costs | None:
    """Return a user's `cost[true, predicted]`, or None for 0/1 loss.

    An array is in the order of `classes`. A data frame is matched with them by its labels.
    """
    if cost is None or isinstance(cost, Costs):
        return cost
    matrix, K = np.array(cost, dtype=np.float64, order="C"), len(classes)
    if hasattr(cost, "columns"):
        columns = _places(cost.columns, classes, "columns")
        rows = _places(getattr(cost, "index", range(len(matrix))), classes, "index")
        if rows is None and columns not in (None, list(range(K))):
            raise ValueError(
                "cost names its columns but not its rows, so the order of the rows is unclear; "
                "give it the true classes as its index"
            )
        matrix = matrix[rows or slice(None)][:, columns or slice(None)]
    if matrix.shape != (K, K):
        raise ValueError(
            f"cost must have the shape ({K}, {K}), with a row for each true class "
            f"and a column for each predicted class, not {matrix.shape}"
        )
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(
            f"cost[{row}, {column}] is {matrix[row, column]}, not a finite number; "
            'for "never", use up to 1e15'
        )
    return Costs(matrix)


def _places(labels: Any, classes: NDArray[Any], axis: str) -> list[int] | None:
    """Return where each class is among a frame's labels, or None if they only count 0, 1, …"""

    def spelled(values: Any) -> list[str]:  # a CSV file's header is text, and its first column not
        return [str(value).removesuffix(".0") for value in values]

    names, wanted = spelled(labels), spelled(classes)
    if all(names.count(name) == 1 for name in wanted):
        return [names.index(name) for name in wanted]
    if list(labels) == list(range(len(names))):
        return None
    raise ValueError(
        f"the {axis} of cost must name each of the classes {', '.join(wanted)} once, not "
        f"{', '.join(names)}; to go by position, pass an array"
    )
