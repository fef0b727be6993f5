"""The pool's learners."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, isqrt
from typing import NamedTuple

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.ensembles.forest.compiled import CompiledForest
from credal_exp.ensembles.forest.growing import NO_DRAWS
from credal_exp.ensembles.pool import forecasters
from credal_exp.ensembles.pool.boosting import BoostedTrees, fit_boosted_trees

Forecaster = (
    CompiledForest
    | forecasters.KernelRidge
    | forecasters.Linear
    | forecasters.Quadratic
    | forecasters.WordLogistic
    | BoostedTrees
)
Fit = tuple[Forecaster, Floats | None]

ROWS_FOR_EACH_LEAF_ROW = 1 << 16  # beyond that many rows leaves grow, and a forest's size does not


class LearnerInput(NamedTuple):
    """What a learner is given: rows in its own view, their classes and any weights, and what it may
    spend."""

    X: Features
    y: Ints
    n_classes: int
    weights: Floats | None
    seed: int
    n_trees: int


@dataclass(frozen=True)
class Learner(ABC):
    """A way to forecast from one of the `Views`. All but the forests learn from a sample."""

    view: str

    takes_all_rows = False
    leaves_out = True

    @abstractmethod
    def fit(self, given: LearnerInput, rows: Ints | None) -> Fit:
        """Return the forecaster. If it `leaves_out` rows without folds, also return its forecasts
        of some of its `rows` from the other rows, with NaN where it has none."""


@dataclass(frozen=True)
class Trees(Learner):
    """A random forest with `leaf` rows in a leaf, which tries `breadth` √P features at a split."""

    leaf: int
    breadth: float = 1

    takes_all_rows = True

    def fit(self, given: LearnerInput, rows: Ints | None) -> Fit:
        X, y, n_classes, weights, seed, n_trees = given
        n, P = X.shape
        leaf, tried = self.leaf * ceil(n / ROWS_FOR_EACH_LEAF_ROW), ceil(self.breadth * isqrt(P))
        forest = CompiledForest.grow(
            X, y, n_classes, n_trees, seed, leaf=leaf, tried=min(tried, P), depth=n, weights=weights
        )
        held_out = None if rows is None else forest.out_of_bag_mean(X[rows], rows)
        return replace(forest, nodes=forest.nodes._replace(draws=NO_DRAWS)), held_out


@dataclass(frozen=True)
class Kernel(Learner):
    """Kernel ridge regression, with the Gaussian kernel (`power` 2) or the exponential one (1)."""

    power: int
    ridge: float

    def fit(self, given: LearnerInput, rows: Ints | None) -> Fit:
        fitted, held_out = forecasters.fit_kernel_ridge(
            *given[:5], power=self.power, ridge=self.ridge
        )
        return fitted, None if rows is None else held_out[rows]


@dataclass(frozen=True)
class Parametric(Learner):
    """A model that a `function` of the rows, their classes, the number of classes and any weights
    gives."""

    function: Callable[[Features, Ints, int, Floats | None], Forecaster]

    leaves_out = False

    def fit(self, given: LearnerInput, rows: Ints | None) -> Fit:
        return self.function(*given[:4]), None


@dataclass(frozen=True)
class Boosting(Learner):
    """So many `rounds` of boosted trees."""

    rounds: int

    leaves_out = False

    def fit(self, given: LearnerInput, rows: Ints | None) -> Fit:
        return fit_boosted_trees(*given[:5], stop=self.rounds)[0], None


WORDS = Parametric("text", forecasters.fit_word_logistic)  # it joins where rows have text
LEARNERS: tuple[Learner, ...] = (
    Trees("plain", leaf=1),
    Trees("plain", leaf=5),
    Trees("plain", leaf=1, breadth=3),  # for where few of the features matter
    Trees("oblique", leaf=1, breadth=2 / 3),
    Trees("oblique", leaf=5, breadth=2 / 3),
    Kernel("principal", power=2, ridge=0.1),
    Kernel("whitened", power=1, ridge=1.0),
    Kernel("ramps", power=1, ridge=0.3),
    Parametric("standardised", forecasters.fit_logistic),
    Parametric("ramps", forecasters.fit_logistic),  # an additive model
    Parametric("principal", forecasters.fit_linear_discriminant),
    Parametric("principal", forecasters.fit_quadratic_discriminant),
)
