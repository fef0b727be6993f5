"""How rows are split: into folds, and into rows to fit on and rows to calibrate on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import check_random_state

from credal_exp.credal.arrays import Ints
from credal_exp.ensembles.fitted import Features

TrainTest = tuple[Ints, Ints]

INNER_FOLDS = 10
CALIBRATION_SHARE = 0.25


@dataclass(frozen=True)
class Splits:
    """`cv` is a number of folds, or one of scikit-learn's splitters.

    Users' rows are often sorted by class, so folds are shuffled, unless the rows were already.
    """

    cv: Any = INNER_FOLDS
    random_state: Any = None
    shuffle: bool = True
    calibration_share: float = CALIBRATION_SHARE

    def folds(self, X: Features, y: Ints) -> Iterable[TrainTest]:
        """Return each fold's training rows and test rows."""
        if len(y) == 1:
            return []
        if not isinstance(self.cv, Integral):
            return check_cv(self.cv).split(X, y)
        seed = self.random_state if self.shuffle else None
        return KFold(min(int(self.cv), len(y)), shuffle=self.shuffle, random_state=seed).split(y)

    def calibration(self, X: Features, y: Ints) -> TrainTest:
        """Return rows to fit on, and a random share of the rows to calibrate on."""
        order = check_random_state(self.random_state).permutation(len(y))
        n_held_out = min(math.ceil(self.calibration_share * len(y)), len(y) - 1)
        return np.sort(order[n_held_out:]), np.sort(order[:n_held_out])
