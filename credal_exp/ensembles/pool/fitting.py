"""Fitting the pool's learners, and getting their forecasts for rows that they never saw."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.work import mapped, part_of_work
from credal_exp.ensembles.fitted import Features
from credal_exp.ensembles.pool.learners import LEARNERS, Fit, Forecaster, LearnerInput
from credal_exp.ensembles.pool.linear import quiet_logistic
from credal_exp.ensembles.pool.views import Space, Views
from credal_exp.ensembles.splits import Splits

ROWS_PER_COLUMN = 4  # with fewer, a space fits its own rows better than it will fit new ones


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows, the places of a `sample` of them, and the space that they are seen in."""

    X: Features
    y: Ints
    n_classes: int
    sample: Ints
    space: Space

    @cached_property
    def all(self) -> Views:
        return Views(self.space, self.X)

    @cached_property
    def sampled(self) -> Views:
        return self.all if len(self.sample) == len(self.y) else self.all.part(self.sample)

    @property
    def are_few(self) -> bool:
        """Whether a row has to be held out of the space too, not only of the learners."""
        return len(self.sample) < ROWS_PER_COLUMN * len(self.space.columns)

    def part(self, rows: Ints, seed: int) -> "Rows":
        """Return some of the rows."""
        X, sample = self.X[rows], np.flatnonzero(np.isin(rows, self.sample))
        space = Space.of(X[sample], len(rows), seed) if self.are_few and len(sample) else self.space
        return Rows(X, self.y[rows], self.n_classes, sample, space)


@dataclass(frozen=True)
class Fitter:
    """Fits the learners. It has a seed for spaces, one for each learner, and a forest's size."""

    seed: int
    seeds: Sequence[int]
    n_trees: int

    def fit(self, rows: Rows, splits: Splits) -> tuple[list[Forecaster], Floats]:
        """Return the E forecasters, and their (n, E, K) held-out forecasts of the sample, or NaN.

        A learner that can leave a row out by itself does, where that is honest. Others get folds.
        """
        held_out = np.full((len(rows.sample), len(LEARNERS), rows.n_classes), np.nan)
        are_independent = splits.dependence.units is None and splits.dependence.times is None
        in_folds = [
            e
            for e, learner in enumerate(LEARNERS)
            if not (learner.leaves_out and are_independent)
            or (rows.are_few and learner.view != "plain")
        ]
        every, folds = range(len(LEARNERS)), splits.enough_folds(rows.X, rows.y)
        efforts = [sum(_efforts(every, rows)), *[sum(_efforts(in_folds, rows))] * len(folds)]
        with part_of_work(efforts[0] / sum(efforts)):
            fitted = self._fit_all(every, rows, leave_out=set(every) - set(in_folds))
        for e, (_, own) in fitted.items():
            held_out[:, e] = np.nan if own is None else own
        for number, (train, test) in enumerate(folds):
            part, places = rows.part(train, self.seed), np.flatnonzero(np.isin(rows.sample, test))
            seen = Views(part.space, rows.X[rows.sample[places]])
            with part_of_work(1 / (len(folds) - number)):
                wanted = in_folds if len(part.sample) and len(places) else []
                for e, (forecaster, _) in self._fit_all(wanted, part, leave_out=()).items():
                    held_out[places, e] = forecaster.mean(getattr(seen, LEARNERS[e].view))
        return [fitted[e][0] for e in every], held_out

    def _fit_all(
        self, chosen: Sequence[int], rows: Rows, leave_out: Collection[int]
    ) -> dict[int, Fit]:
        """Fit some learners. A forest shares its trees out among any threads, so forests go one by
        one, and then the others side by side."""
        forests = [e for e in chosen if LEARNERS[e].takes_all_rows]
        others, fitted = [e for e in chosen if e not in forests], {}
        efforts = _efforts([*forests, *others], rows)
        for place, e in enumerate(forests):
            with part_of_work(efforts[place] / sum(efforts[place:])):
                fitted[e] = self._fit(e, rows, e in leave_out)
        with quiet_logistic():
            fits = mapped(lambda e: self._fit(e, rows, e in leave_out), others)
            return fitted | dict(zip(others, fits, strict=True))

    def _fit(self, e: int, rows: Rows, leave_out: bool) -> Fit:
        learner, places = LEARNERS[e], np.arange(len(rows.sample))
        views, y = rows.sampled, rows.y[rows.sample]
        if learner.takes_all_rows:
            views, y, places = rows.all, rows.y, rows.sample
        with part_of_work(0):
            X = getattr(views, learner.view)
        given = LearnerInput(X, y, rows.n_classes, self.seeds[e], self.n_trees)
        return learner.fit(given, places if leave_out else None)


def _efforts(chosen: Sequence[int], rows: Rows) -> list[float]:
    return [LEARNERS[e].effort(len(rows.y), len(rows.sample)) for e in chosen]
