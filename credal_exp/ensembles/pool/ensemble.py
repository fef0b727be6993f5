"""The pool as an ensemble: fitting its learners, and weighting them by held-out rows."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.credal.pooling import Pooling, fit_pooling
from credal_exp.ensembles.forest.compiled import tree_seeds
from credal_exp.ensembles.interface import Abilities, Ensemble, FittedEnsemble
from credal_exp.ensembles.pool.forecasters import quiet_logistic
from credal_exp.ensembles.pool.learners import LEARNERS, Fit, Forecaster, LearnerInput
from credal_exp.ensembles.pool.views import Space, Views
from credal_exp.splitting import INDEPENDENT, Dependence, Sample, Splits, sample_of
from credal_exp.threads import counted, map_in_threads, mapped, on_jobs, own_threads_only

MEMBERS, TREES = 40, 100
FOLDS = 5
SAMPLE_ROWS, SAMPLE_VALUES = 1 << 15, 1 << 22  # the second limits rows × classes or features
WIDE = 512  # features, beyond which the sample shrinks no further
ROWS_PER_COLUMN = 4  # with fewer, a space fits its own rows better than it will fit new ones


@dataclass(frozen=True)
class Pool(Ensemble):
    """The unfitted pool. With `denoise` it takes what it cannot explain for wrong labels."""

    n_estimators: int = TREES
    denoise: bool = False
    n_jobs: int | None = None
    random_state: Any = None

    @property
    def abilities(self) -> Abilities:
        return Abilities(holds_rows_out=True, takes_gaps=False)

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        if not (isinstance(self.n_estimators, Integral) and self.n_estimators > 0):
            raise ValueError(f"n_estimators must be at least 1, not {self.n_estimators!r}")
        with on_jobs(self.n_jobs), own_threads_only():
            return self._grown(X, y, len(classes), dependence)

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
        evidence = HeldOutForecasts(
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
class HeldOutForecasts:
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
    evidence: HeldOutForecasts | None = None

    values_per_call = 1 << 21
    runs_users_code = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.pooling.factors), len(self.pooling.biases)

    @property
    def noise(self) -> float:
        return self.pooling.noise

    def findings(self) -> dict[str, Any]:
        return {"noise_rate": self.noise * (1 - 1 / self.shape[1])} if self.noise else {}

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

        return map_in_threads(block, X.shape[0], max(len(self.space.columns), 1024), 1 << 22)

    def own_held_out(self) -> Iterator[tuple[Ints, Floats]]:
        if self.evidence is not None:
            yield from self.evidence.held_out(self.values_per_call // math.prod(self.shape) + 1)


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
        fitted = self._fit_all(every, rows, leave_out=set(every) - set(in_folds))
        for e, (_, own) in fitted.items():
            held_out[:, e] = np.nan if own is None else own
        for train, test in counted(folds, "folds"):
            part, places = rows.part(train, self.seed), np.flatnonzero(np.isin(rows.sample, test))
            seen = Views(part.space, rows.X[rows.sample[places]])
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
        others = [e for e in chosen if e not in forests]
        fitted = {e: self._fit(e, rows, e in leave_out) for e in counted(forests, "forests")}
        with quiet_logistic():
            fits = mapped(lambda e: self._fit(e, rows, e in leave_out), others, "other learners")
            return fitted | dict(zip(others, fits, strict=True))

    def _fit(self, e: int, rows: Rows, leave_out: bool) -> Fit:
        learner, places = LEARNERS[e], np.arange(len(rows.sample))
        views, y = rows.sampled, rows.y[rows.sample]
        if learner.takes_all_rows:
            views, y, places = rows.all, rows.y, rows.sample
        X = getattr(views, learner.view)
        given = LearnerInput(X, y, rows.n_classes, self.seeds[e], self.n_trees)
        return learner.fit(given, places if leave_out else None)
