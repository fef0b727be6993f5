"""Fitting the pool's learners, and getting their forecasts for rows that they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.ensembles.fitted import Features
from credal_exp.ensembles.pool.learners import LEARNERS, Forecaster, Lesson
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
class Teacher:
    """A seed for spaces and one for each learner, and what a forest may spend."""

    seed: int
    seeds: Sequence[int]
    n_trees: int
    threads: int

    def teach(self, rows: Rows, splits: Splits) -> tuple[list[Forecaster], Floats]:
        """Return the E forecasters, and their (n, E, K) held-out forecasts of the sample, or NaN.

        A learner that can leave a row out by itself does, where that is honest. Others get folds.
        """
        held_out = np.full((len(rows.sample), len(LEARNERS), rows.n_classes), np.nan)
        alone = splits.dependence.unlinked(len(rows.y))[rows.sample]
        are_independent, forecasters, in_folds = splits.allow_out_of_bag(rows.y), [], []
        for e, learner in enumerate(LEARNERS):
            is_honest = are_independent and (learner.view == "plain" or not rows.are_few)
            forecaster, own = self._fit(e, rows, leave_out=is_honest)
            forecasters.append(forecaster)
            if own is None:
                in_folds.append(e)
            else:
                held_out[alone, e] = own[alone]
        for train, test in splits.enough_folds(rows.X, rows.y):
            part, places = rows.part(train, self.seed), np.flatnonzero(np.isin(rows.sample, test))
            seen = Views(part.space, rows.X[rows.sample[places]])
            for e in in_folds if len(part.sample) and len(places) else ():
                forecaster, _ = self._fit(e, part, leave_out=False)
                held_out[places, e] = forecaster.mean(getattr(seen, LEARNERS[e].view))
        return forecasters, held_out

    def _fit(self, e: int, rows: Rows, leave_out: bool) -> tuple[Forecaster, Floats | None]:
        learner, places = LEARNERS[e], np.arange(len(rows.sample))
        views, y = rows.sampled, rows.y[rows.sample]
        if learner.takes_all_rows:
            views, y, places = rows.all, rows.y, rows.sample
        X = getattr(views, learner.view)
        lesson = Lesson(X, y, rows.n_classes, self.seeds[e], self.n_trees, self.threads)
        return learner.fit(lesson, places if leave_out else None)
