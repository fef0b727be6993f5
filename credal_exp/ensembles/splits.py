"""How rows are split: into folds, and into rows to fit on and rows to calibrate on."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, check_cv
from sklearn.utils import check_random_state

from credal_exp.credal.arrays import Ints
from credal_exp.ensembles.dependence import Dependence
from credal_exp.ensembles.fitted import Features
from credal_exp.errors import UserError

TrainTest = tuple[Ints, Ints]

INNER_FOLDS = 10
CALIBRATION_SHARE = 0.25


@dataclass(frozen=True)
class Splits:
    """`cv` is a number of folds, or one of scikit-learn's splitters.

    Users' rows are often sorted by class, so folds are shuffled, unless the rows were already.
    Whatever the splitter, a training row that is linked with a test row is left out.
    """

    cv: Any = INNER_FOLDS
    random_state: Any = None
    shuffle: bool = True
    calibration_share: float = CALIBRATION_SHARE
    dependence: Dependence = field(default_factory=Dependence)

    def part(self, rows: Ints) -> "Splits":
        """Return the splits of some of the rows."""
        return replace(self, dependence=self.dependence.part(rows))

    def allow_out_of_bag(self, n_rows: int) -> bool:
        """Return whether a bootstrap, which knows nothing of groups or time, can stand in."""
        return isinstance(self.cv, Integral) and self.dependence.is_slight(n_rows)

    def folds(self, X: Features, y: Ints) -> list[TrainTest]:
        """Return each fold's training rows and test rows. Few groups or times give fewer folds."""
        pairs = (
            (self.dependence.apart_from(test, train), test) for train, test in self._folds(X, y)
        )
        return [(train, test) for train, test in pairs if len(train)]

    def calibration(self, X: Features, y: Ints) -> TrainTest:
        """Return rows to fit on and rows to calibrate on: a splitter's last split, or else the
        latest share of the times, or a random share of the groups or rows."""
        if isinstance(self.cv, Integral):
            times, units = self.dependence.times, self._units(len(y))
            which = np.unique(units if times is None else -times, return_inverse=True)[1]
            count = int(which.max()) + 1
            order = (
                check_random_state(self.random_state).permutation(count)
                if times is None
                else np.arange(count)
            )
            is_held_out = np.isin(
                which, order[: min(math.ceil(self.calibration_share * count), count - 1)]
            )
            train, test = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        else:
            *_, (train, test) = self._folds(X, y)
        if not len(train := self.dependence.apart_from(test, train)):
            raise UserError("every row to fit on shares its group with a row to calibrate on")
        return train, test

    def _units(self, n_rows: int) -> Ints:
        units = self.dependence.units
        is_plain = self.dependence.groups is None and self.dependence.is_slight(n_rows)
        return np.arange(n_rows) if units is None or is_plain else units

    def _folds(self, X: Features, y: Ints) -> Iterable[TrainTest]:
        if not isinstance(self.cv, Integral):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                pairs = list(check_cv(self.cv).split(X, y, self.dependence.groups))
            return [(np.asarray(train), np.asarray(test)) for train, test in pairs]
        times = self.dependence.times
        distinct, which = np.unique(
            self._units(len(y)) if times is None else times, return_inverse=True
        )
        n_folds = min(int(self.cv), len(distinct) - (times is not None))
        if len(distinct) == 1:
            return []
        if times is not None:  # rows of the same time stay together
            pairs = list(TimeSeriesSplit(n_folds).split(distinct)) if n_folds > 1 else [([0], [1])]
            return [
                (np.flatnonzero(which <= train[-1]), np.flatnonzero(np.isin(which, test)))
                for train, test in pairs
            ]
        if len(distinct) < len(y):
            return GroupKFold(n_folds, shuffle=True, random_state=self.random_state).split(
                y, groups=which
            )
        seed = self.random_state if self.shuffle else None
        return KFold(n_folds, shuffle=self.shuffle, random_state=seed).split(y)
