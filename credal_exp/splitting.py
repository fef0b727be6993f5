"""How rows are split: into folds, into rows to fit on and to calibrate on, and into a sample."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.utils import check_random_state

from credal_exp.copies import copies_in
from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.errors import UserError

TrainTest = tuple[Ints, Ints]

INNER_FOLDS = 10
CALIBRATION_SHARE = 0.25
FEW_FOLDS, ENOUGH_ROWS = 5, 5000
FEW_COPIES = 0.2  # of each class: a fit can do without so many
EXTRA_SHARE = 0.25  # of a sample's size: at most so many rows are added for rare classes


@dataclass(frozen=True, eq=False)
class Dependence:
    """Rows with the same number in `groups`, or in `copies`, are never on both sides of a split.
    With `times`, all training rows come before all test rows. Positive `weights` are what the rows
    count for. Each is (n,), or None."""

    groups: Ints | None = None
    copies: Ints | None = None
    times: Floats | None = None
    weights: Floats | None = None

    def row_weights(self, n_rows: int) -> Floats:
        """Return the weights, which are 1 by default."""
        return np.ones(n_rows) if self.weights is None else self.weights

    def part(self, rows: Ints | slice) -> Dependence:
        """Return the dependence of some of the rows."""
        return Dependence(*(None if each is None else each[rows] for each in vars(self).values()))

    def with_copies(self, X: Features, y: Ints) -> Dependence:
        """Return it with the rows' copies. A fit that splits nothing has not looked for any."""
        return replace(self, copies=copies_in(X, y)) if self.copies is None else self

    @property
    def units(self) -> Ints | None:
        """What is drawn independently: the groups, or else the rows with their copies."""
        return self.copies if self.groups is None else self.groups

    @property
    def are_independent(self) -> bool:
        """Whether no row hangs together with another."""
        return self.units is None and self.times is None

    def originals(self, n_rows: int) -> tuple[Ints, Ints]:
        """Return the rows that copy no earlier one, and the place among them of each row's."""
        if self.copies is None:
            return np.arange(n_rows), np.arange(n_rows)
        places = pd.factorize(self.copies)[0]
        return np.unique(places, return_index=True)[1], places

    def apart_from(self, test: Ints, train: Ints) -> Ints:
        """Return the training rows that may be learned from, if these test rows are scored."""
        for links in (self.groups, self.copies):
            if links is not None:
                train = train[~np.isin(links[train], links[test])]
        if self.times is not None and len(test):
            train = train[self.times[train] < self.times[test].min()]
        return train


INDEPENDENT = Dependence()


def group_numbers(names: Any) -> Ints:
    """Return the number of each row's group. A row whose name is missing is a group by itself."""
    codes = pd.factorize(names, sort=True)[0]
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    return np.asarray(codes)


@dataclass(frozen=True)
class Splits:
    """`cv` is a number of folds, or one of scikit-learn's splitters.

    Users' rows are often sorted by class, so folds are shuffled, unless the rows were already.
    With `stratify`, they have about the same shares of the classes, unless they go by time.
    Whatever the splitter, a training row that is linked with a test row is left out.
    """

    cv: Any = INNER_FOLDS
    random_state: Any = None
    shuffle: bool = True
    calibration_share: float = CALIBRATION_SHARE
    dependence: Dependence = INDEPENDENT
    stratify: bool = False

    def part(self, rows: Ints) -> Splits:
        """Return the splits of some of the rows."""
        return replace(self, dependence=self.dependence.part(rows))

    def allow_out_of_bag(self, y: Ints) -> bool:
        """Return whether a bootstrap, which knows nothing of groups or time, can stand in. Under
        weights it would hardly ever leave a heavy row out.

        It would mix copies too, so it has to be of the `originals` alone.
        """
        rows = self.dependence
        are_plain = rows.groups is None and rows.times is None and rows.weights is None
        if not (isinstance(self.cv, Integral) and are_plain):
            return False
        n_copies = np.bincount(np.delete(y, rows.originals(len(y))[0]), minlength=y.max() + 1)
        return bool((n_copies <= FEW_COPIES * np.bincount(y)).all())

    def folds(self, X: Features, y: Ints) -> list[TrainTest]:
        """Return each fold's training rows and test rows. Few groups or times give fewer folds."""
        pairs = (
            (self.dependence.apart_from(test, train), test) for train, test in self._folds(X, y)
        )
        return [(train, test) for train, test in pairs if len(train)]

    def enough_folds(self, X: Features, y: Ints) -> list[TrainTest]:
        """Return five folds or a splitter's, but only as many last ones as hold out 5,000 rows."""
        splits = replace(self, cv=FEW_FOLDS) if isinstance(self.cv, Integral) else self
        folds = splits.folds(X, y)[::-1]
        held_out = np.cumsum([len(test) for _, test in folds])
        return folds[: np.searchsorted(held_out, ENOUGH_ROWS) + 1]

    def calibration(self, X: Features, y: Ints) -> TrainTest:
        """Return rows to fit on and rows to calibrate on: a splitter's last split, or else the
        latest share of the times, or a random share of the groups or rows."""
        if isinstance(self.cv, Integral):
            count, unit = self._units(len(y))
            order = np.arange(count)[::-1]
            if self.dependence.times is None:
                order = check_random_state(self.random_state).permutation(count)
            size = min(math.ceil(self.calibration_share * count), count - 1)
            train, test = _rows_of(unit, order[size:], order[:size])
        else:
            *_, (train, test) = self._folds(X, y)
        if not len(train := self.dependence.apart_from(test, train)):
            raise UserError("every row to fit on shares its group with a row to calibrate on")
        return train, test

    def _units(self, n_rows: int) -> tuple[int, Ints]:
        """Return how many things there are to split, and each row's: its time, in order, or its
        group, or its original."""
        rows = self.dependence
        keys = rows.units if rows.times is None else rows.times
        if keys is None:
            return n_rows, np.arange(n_rows)
        distinct, unit = np.unique(keys, return_inverse=True)
        return len(distinct), unit

    def _folds(self, X: Features, y: Ints) -> Iterable[TrainTest]:
        if not isinstance(self.cv, Integral):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                pairs = list(check_cv(self.cv).split(X, y, self.dependence.groups))
            return [(np.asarray(train), np.asarray(test)) for train, test in pairs]
        count, unit = self._units(len(y))
        if count <= 1:
            return []
        if self.dependence.times is not None:
            n_folds = min(int(self.cv), count - 1)
            pairs = (
                list(TimeSeriesSplit(n_folds).split(range(count))) if count > 2 else [([0], [1])]
            )
            return [_rows_of(unit, train, test) for train, test in pairs]
        n_folds = min(int(self.cv), count)
        if self.stratify:
            kind = StratifiedGroupKFold if count < len(y) else StratifiedKFold
            with warnings.catch_warnings(action="ignore"):  # of a class with fewer rows than folds
                splitter = kind(n_folds, shuffle=True, random_state=self.random_state)
                return [pair for pair in splitter.split(y, y, unit) if len(pair[1])]
        if count < len(y):
            splitter = GroupKFold(n_folds, shuffle=True, random_state=self.random_state)
            return splitter.split(y, groups=unit)
        seed = self.random_state if self.shuffle else None
        return KFold(n_folds, shuffle=self.shuffle, random_state=seed).split(y)


def _rows_of(unit: Ints, train: Ints, test: Ints) -> TrainTest:
    return np.flatnonzero(np.isin(unit, train)), np.flatnonzero(np.isin(unit, test))


class Sample(NamedTuple):
    """Some `rows`, in order. Those that `is_random` marks were drawn without a look at their class,
    and the others top up rare classes. Their `weights` give each class its share of all rows."""

    rows: Ints
    is_random: Bools
    weights: Floats


def sample_of(y: Ints, size: int) -> Sample:
    """Return about `size` of the rows with the classes `y`. A larger sample holds a smaller one."""
    if len(y) <= size:
        return Sample(np.arange(len(y)), np.ones(len(y), dtype=bool), np.ones(len(y)))
    turn, counts = np.random.default_rng(0).permutation(len(y)), np.bincount(y)
    turn_in_class = np.empty_like(turn)
    class_starts = counts.cumsum() - counts
    turn_in_class[np.lexsort((turn, y))] = np.arange(len(y)) - class_starts.repeat(counts)
    rows = np.flatnonzero((turn < size) | (turn_in_class < EXTRA_SHARE * size / len(counts)))
    weights = counts[y[rows]] / np.bincount(y[rows])[y[rows]]
    return Sample(rows, turn[rows] < size, weights / weights.mean())
