"""The pool as an ensemble: fitting its learners, and weighting them by held-out rows."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.credal.distances import average
from credal_exp.credal.pooling import Pooling, adds_to, fit_pooling
from credal_exp.ensembles.forest.compiled import tree_seeds
from credal_exp.ensembles.interface import Abilities, Ensemble, FittedEnsemble
from credal_exp.ensembles.pool.boosting import fit_boosted_trees, is_worth_trying
from credal_exp.ensembles.pool.forecasters import quiet_logistic
from credal_exp.ensembles.pool.learners import (
    LEARNERS,
    WORDS,
    Boosting,
    Fit,
    Forecaster,
    Learner,
    LearnerInput,
)
from credal_exp.ensembles.pool.views import Space, Views
from credal_exp.rows import WithText, numbers_of
from credal_exp.splitting import INDEPENDENT, Dependence, Sample, Splits, TrainTest, sample_of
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
        return Abilities(holds_rows_out=True, takes_gaps=False, takes_text=True)

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        if not (isinstance(self.n_estimators, Integral) and self.n_estimators > 0):
            raise ValueError(f"n_estimators must be at least 1, not {self.n_estimators!r}")
        with on_jobs(self.n_jobs), own_threads_only():
            return self._grown(X, y, len(classes), dependence)

    def _grown(self, X: Features, y: Ints, n_classes: int, dependence: Dependence) -> FittedPool:
        learners = (*LEARNERS, WORDS) if isinstance(X, WithText) else LEARNERS
        seed, *seeds = tree_seeds(self.random_state, 2 + len(learners)).tolist()
        splits = Splits(FOLDS, seed, dependence=dependence)
        learned = places = np.arange(len(y))
        if splits.allow_out_of_bag(y):  # a few copies are not learned again, which saves the folds
            learned, places = dependence.originals(len(y))
            splits = Splits(FOLDS, seed)
        X = X if len(learned) == len(y) else X[learned]

        width = 1 if issparse(X) else min(X.shape[1], WIDE)
        sample = sample_of(y[learned], min(SAMPLE_ROWS, SAMPLE_VALUES // max(n_classes, width)))
        space = Space.of(X[sample.rows], len(learned), seed)
        if (weights := dependence.weights) is not None:
            # They then add up to the number of equal rows that would tell as much (Kish).
            weights = weights * weights.sum() / (weights @ weights)
            sample = sample._replace(weights=sample.weights * weights[sample.rows])
        rows = Rows(X, y[learned], n_classes, weights, sample.rows, space)
        fitter = Fitter(learners, seed, seeds, self.n_estimators)
        views, forecasters, held_out = fitter.fit(rows, splits, sample.weights)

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
        return FittedPool(rows.space, views, forecasters, evidence.pooling(slice(None)), evidence)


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
            for start in range(0, len(own), most_rows):
                block = own[start : start + most_rows]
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

    def denoised(self) -> FittedPool:
        assert self.evidence is not None
        evidence = replace(self.evidence, denoise=True)
        return replace(self, pooling=evidence.pooling(slice(None)), evidence=evidence)

    def members(self, X: Features) -> Floats:
        def block(rows: slice) -> Floats:
            seen, weights = Views(self.space, X[rows]), self.pooling.weights
            forecasts = np.zeros((seen.X.shape[0], len(weights), self.shape[1]))
            for e in np.flatnonzero(weights):  # most have none, and then no member hears them
                forecasts[:, e] = self.forecasters[e].mean(getattr(seen, self.views[e]))
            return self.pooling.members(forecasts)

        return map_in_threads(block, X.shape[0], max(len(self.space.columns), 1024), 1 << 22)

    def own_held_out(self) -> Iterator[tuple[Ints, Floats]]:
        if self.evidence is not None:
            yield from self.evidence.held_out(self.values_per_call // math.prod(self.shape) + 1)

    def held_out_mean(self, rows: Ints) -> Floats:
        means = super().held_out_mean(rows)
        if self.evidence is not None:
            _, ours, theirs = np.intersect1d(rows, self.evidence.sample.rows, return_indices=True)
            for block in self.row_blocks(len(ours)):
                members = self.pooling.members(self.evidence.forecasts[theirs[block]])
                means[ours[block]] = average(members)
        return means


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows with any `weights`, the places of a `sample` of them, and the space that they
    are seen in."""

    X: Features
    y: Ints
    n_classes: int
    weights: Floats | None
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

    def weights_of(self, rows: Ints | slice) -> Floats | None:
        """Return any weights of some of the rows."""
        return None if self.weights is None else self.weights[rows]

    def part(self, rows: Ints, seed: int) -> Rows:
        """Return some of the rows."""
        X, sample = self.X[rows], np.flatnonzero(np.isin(rows, self.sample))
        space = Space.of(X[sample], len(rows), seed) if self.are_few and len(sample) else self.space
        return Rows(X, self.y[rows], self.n_classes, self.weights_of(rows), sample, space)

    def as_new(self, X: Features) -> Features:
        """Return held-out rows as an encoding of these rows alone would give them. That has no
        indicator of a value that only a held-out group, say, has."""
        if issparse(X):
            return X
        X, own = X.copy(), numbers_of(self.X)
        is_constant = own.min(axis=0) == own.max(axis=0)
        numbers_of(X)[:, is_constant] = own[0, is_constant]
        return X


class FittedLearners(NamedTuple):
    """E forecasters, their views, and their (n, E, K) `held_out` forecasts of a sample, or NaN."""

    views: tuple[str, ...]
    forecasters: tuple[Forecaster, ...]
    held_out: Floats


@dataclass(frozen=True)
class Fitter:
    """Fits `learners`. It has a seed for spaces, one for each learner and a last one for boosting,
    and a forest's size."""

    learners: Sequence[Learner]
    seed: int
    seeds: Sequence[int]
    n_trees: int

    def fit(self, rows: Rows, splits: Splits, weights: Floats) -> FittedLearners:
        """Fit the learners, and boosted trees too if the first fold shows a gain from those."""
        folds = splits.enough_folds(rows.X, rows.y)
        are_independent = splits.dependence.are_independent
        fitted = self._fit_with_folds(rows, folds, are_independent)
        if not folds or not (trial := self._try_boosting(rows, folds[0], fitted.held_out, weights)):
            return fitted
        learner, places, forecasts = trial
        booster = replace(self, learners=[learner], seeds=self.seeds[-1:])
        views, forecasters, held_out = booster._fit_with_folds(rows, folds[1:], are_independent)
        held_out[places, 0] = forecasts
        held_out = np.concatenate([fitted.held_out, held_out], axis=1)
        return FittedLearners(fitted.views + views, fitted.forecasters + forecasters, held_out)

    def _try_boosting(
        self, rows: Rows, fold: TrainTest, others: Floats, weights: Floats
    ) -> tuple[Boosting, Ints, Floats] | None:
        """Return the learner, some places in the sample and its held-out forecasts of those, if it
        adds to the `others`' forecasts."""
        is_known = ~np.isnan(others[:, :, 0]).any(axis=1)
        train = np.isin(rows.sample, fold[0])
        test = np.flatnonzero(np.isin(rows.sample, fold[1]) & is_known)
        y, K = rows.y[rows.sample], rows.n_classes
        if not is_worth_trying(y[train], y[test], K):
            return None
        X = rows.sampled.plain
        own = rows.weights_of(rows.sample[train])
        stop = X[test], y[test], rows.weights_of(rows.sample[test])
        trees, rounds = fit_boosted_trees(X[train], y[train], K, own, self.seeds[-1], stop)
        forecasts = trees.mean(X[test])
        if not adds_to(others[test], forecasts, y[test], weights[test]):
            return None
        return Boosting("plain", rounds), test, forecasts

    def _fit_with_folds(
        self, rows: Rows, folds: list[TrainTest], are_independent: bool
    ) -> FittedLearners:
        """A learner that can leave a row out by itself does, where that is honest. Others get
        folds."""
        held_out = np.full((len(rows.sample), len(self.learners), rows.n_classes), np.nan)
        views, every = tuple(learner.view for learner in self.learners), range(len(self.learners))
        in_folds = [
            e
            for e, learner in enumerate(self.learners)
            if not (learner.leaves_out and are_independent and rows.weights is None)
            or (rows.are_few and learner.view != "plain")
        ]
        fitted = self._fit_all(every, rows, leave_out=set(every) - set(in_folds))
        for e, (_, own) in fitted.items():
            held_out[:, e] = np.nan if own is None else own
        for train, test in counted(folds, "folds"):
            part, places = rows.part(train, self.seed), np.flatnonzero(np.isin(rows.sample, test))
            X = rows.X[rows.sample[places]]
            seen = Views(part.space, X if are_independent else part.as_new(X))
            wanted = in_folds if len(part.sample) and len(places) else []
            for e, (forecaster, _) in self._fit_all(wanted, part, leave_out=()).items():
                held_out[places, e] = forecaster.mean(getattr(seen, views[e]))
        return FittedLearners(views, tuple(fitted[e][0] for e in every), held_out)

    def _fit_all(
        self, chosen: Sequence[int], rows: Rows, leave_out: Collection[int]
    ) -> dict[int, Fit]:
        """Fit some learners. A forest shares its trees out among any threads, so forests go one by
        one, and then the others side by side."""
        forests = [e for e in chosen if self.learners[e].takes_all_rows]
        others = [e for e in chosen if e not in forests]
        fitted = {e: self._fit(e, rows, e in leave_out) for e in counted(forests, "forests")}
        with quiet_logistic():
            fits = mapped(lambda e: self._fit(e, rows, e in leave_out), others, "other learners")
            return fitted | dict(zip(others, fits, strict=True))

    def _fit(self, e: int, rows: Rows, leave_out: bool) -> Fit:
        learner, places = self.learners[e], np.arange(len(rows.sample))
        views, learned = rows.sampled, rows.sample
        if learner.takes_all_rows:
            views, learned, places = rows.all, np.arange(len(rows.y)), rows.sample
        X, y, weights = getattr(views, learner.view), rows.y[learned], rows.weights_of(learned)
        given = LearnerInput(X, y, rows.n_classes, weights, self.seeds[e], self.n_trees)
        return learner.fit(given, places if leave_out else None)
