"""The pool as an ensemble: fitting its learners, and weighting them by held-out rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse

from credal_exp.credal.arrays import Floats, Ints, map_row_blocks
from credal_exp.credal.pooling import Pooling, fit_pooling
from credal_exp.ensembles.compiled_forest import tree_seeds
from credal_exp.ensembles.dependence import Dependence
from credal_exp.ensembles.fitted import Features, FittedEnsemble, on_jobs, own_threads_only
from credal_exp.ensembles.pool.fitting import Fitter, Rows
from credal_exp.ensembles.pool.learners import LEARNERS, Forecaster
from credal_exp.ensembles.pool.views import Space, Views
from credal_exp.ensembles.samples import Sample, sample_of
from credal_exp.ensembles.splits import Splits

MEMBERS, TREES = 40, 100
FOLDS = 5
SAMPLE_ROWS, SAMPLE_VALUES = 1 << 15, 1 << 22  # the second limits rows × classes or features
WIDE = 512  # features, beyond which the sample shrinks no further


@dataclass(frozen=True)
class Pool:
    """The unfitted pool. With `denoise` it takes what it cannot explain for wrong labels."""

    n_estimators: int = TREES
    denoise: bool = False
    n_jobs: int | None = None
    random_state: Any = None

    def grow_with_splits(
        self, X: Features, y: Ints, n_classes: int, splits: Splits
    ) -> "FittedPool":
        """Return the pool of these rows. Of `splits` it takes only the rows' dependence."""
        if not (isinstance(self.n_estimators, Integral) and self.n_estimators > 0):
            raise ValueError(f"n_estimators must be at least 1, not {self.n_estimators!r}")
        with on_jobs(self.n_jobs), own_threads_only():
            return self._grown(X, y, n_classes, splits.dependence)

    def _grown(self, X: Features, y: Ints, n_classes: int, dependence: Dependence) -> "FittedPool":
        seed, *seeds = tree_seeds(self.random_state, 1 + len(LEARNERS)).tolist()
        splits = Splits(FOLDS, seed, dependence=dependence)
        learned = places = np.arange(len(y))
        if splits.allow_out_of_bag(y):  # a few copies are not learned again, which saves the folds
            learned, places = dependence.originals(len(y))
            splits = Splits(FOLDS, seed)
        X = X if len(learned) == len(y) else X[learned]

        width = 1 if issparse(X) else min(X.shape[1], WIDE)
        sample = sample_of(y[learned], min(SAMPLE_ROWS, SAMPLE_VALUES // max(n_classes, width)))
        space = Space.of(X[sample.rows], len(learned), seed)
        rows = Rows(X, y[learned], n_classes, sample.rows, space)
        forecasters, held_out = Fitter(seed, seeds, self.n_estimators).fit(rows, splits)

        # Each row is scored by the forecasts of its original, if those are known.
        is_known = ~np.isnan(held_out[:, :, 0]).any(axis=1)
        scored = np.flatnonzero(np.isin(places, sample.rows[is_known]))
        own = np.searchsorted(sample.rows, places[scored])
        evidence = Evidence(
            held_out[own],
            y[scored],
            Sample(scored, sample.is_random[own], sample.weights[own]),
            Splits(FOLDS, seed, dependence=dependence.part(scored)),
            self.denoise,
        )
        views = tuple(learner.view for learner in LEARNERS)
        return FittedPool(
            rows.space, views, tuple(forecasters), evidence.pooling(slice(None)), evidence
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    """The learners' (n, E, K) `forecasts` of a `sample` of rows that they never saw."""

    forecasts: Floats
    y: Ints
    sample: Sample
    splits: Splits
    denoise: bool

    def pooling(self, rows: slice | Ints) -> Pooling:
        """Return the members that some of the rows speak for."""
        weights = self.sample.weights[rows]
        best = fit_pooling(self.forecasts[rows], self.y[rows], weights, self.denoise)
        return best.with_members(MEMBERS, self.splits.random_state)

    def held_out(self, most_rows: int) -> Iterator[tuple[Ints, Floats]]:
        """Yield randomly drawn rows, with members in whose weights they had no part either."""
        for rows, pooling in self._folds:
            own = rows[self.sample.is_random[rows]]
            for block in np.split(own, range(most_rows, len(own), most_rows)) if len(own) else ():
                yield self.sample.rows[block], pooling.members(self.forecasts[block])

    @cached_property
    def _folds(self) -> list[tuple[Ints, Pooling]]:
        return [(test, self.pooling(train)) for train, test in self.splits.folds(self.y, self.y)]


@dataclass(frozen=True, eq=False)
class FittedPool(FittedEnsemble):
    """`forecasters`, each on one of the `views`, and the members' ways of `pooling` them."""

    space: Space
    views: tuple[str, ...]
    forecasters: tuple[Forecaster, ...]
    pooling: Pooling
    evidence: Evidence | None = None

    values_per_call = 1 << 21
    runs_users_code = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.pooling.factors), len(self.pooling.biases)

    @property
    def noise(self) -> float:
        return self.pooling.noise

    def denoised(self) -> "FittedPool":
        assert self.evidence is not None
        evidence = replace(self.evidence, denoise=True)
        return replace(self, pooling=evidence.pooling(slice(None)), evidence=evidence)

    def members(self, X: Features) -> Floats:
        def block(rows: slice) -> Floats:
            seen = Views(self.space, X[rows])
            pairs = zip(self.views, self.forecasters, strict=True)
            forecasts = [forecaster.mean(getattr(seen, view)) for view, forecaster in pairs]
            return self.pooling.members(np.stack(forecasts, axis=1))

        return map_row_blocks(block, X.shape[0], max(len(self.space.columns), 1024), 1 << 22)

    def own_held_out(self) -> Iterator[tuple[Ints, Floats]]:
        if self.evidence is not None:
            yield from self.evidence.held_out(self.values_per_call // math.prod(self.shape) + 1)
