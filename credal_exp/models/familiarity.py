"""How unfamiliar a row is: the share of held-out training rows that are more familiar.

A row is judged by its rank in distance to the three nearest training rows. If the ensemble has
held-out members of its own, a higher rank in their doubt moves that two thirds of the way up.
It never moves it down, so sure members cannot hide a far row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.utils import check_array

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.credal.entropy import entropy
from credal_exp.ensembles.interface import FittedEnsemble
from credal_exp.ensembles.nearness import Standardiser, distance_to_nearest, without_wild_cells
from credal_exp.ensembles.training import Training
from credal_exp.rows import rows_of
from credal_exp.splitting import Dependence, Sample, Splits, sample_of
from credal_exp.threads import map_in_threads

SAMPLE_ROWS = 2048
FOLDS = 10
UNFAMILIAR = 0.99  # above which a run counts a row


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Standardised training rows, and the sorted `distances`, `doubts` and joined `scores` of
    held-out ones. There may be no doubts."""

    encode: Callable[[Features], Features]
    standardiser: Standardiser
    rows: Features
    distances: Floats
    doubts: Floats
    scores: Floats

    def unfamiliarity(self, X: Features, mean: Floats) -> Floats:
        """Return the (n,) shares. `mean` is the (n, K) mean of the rows' members.

        They are NaN if no training row could be held out.
        """
        if not len(self.scores):
            return np.full(X.shape[0], np.nan)

        def block(rows: slice) -> Floats:
            encoded = _as_numbers(self.encode(rows_of(X, rows)))
            return _distances(self.standardiser, self.rows, encoded)

        distances = map_in_threads(block, X.shape[0], 1, SAMPLE_ROWS)
        return _ranks(self._scores(distances, entropy(mean)), self.scores)

    def _scores(self, distances: Floats, doubts: Floats) -> Floats:
        far = _ranks(distances, self.distances)
        return np.maximum(far, (far + 2 * _ranks(doubts, self.doubts)) / 3)


@dataclass(frozen=True, eq=False)
class LazyFamiliarity:
    """A sample of training rows, whose `familiarity` is worked out only if it is asked for."""

    X: Features
    y: Ints
    sample: Sample
    dependence: Dependence
    encode: Callable[[Features], Features]
    members: FittedEnsemble

    @classmethod
    def of(cls, training: Training, members: FittedEnsemble) -> LazyFamiliarity:
        """Keep a sample of the rows that `members` were fitted on."""
        sample = sample_of(training.y, SAMPLE_ROWS)
        own, encode = training.part(sample.rows), members.embedding or training.encode
        return cls(own.X, own.y, sample, own.splits.dependence, encode, members)

    def unfamiliarity(self, X: Features, mean: Floats) -> Floats:
        """Return `Familiarity.unfamiliarity`."""
        return self.familiarity.unfamiliarity(X, mean)

    @cached_property
    def familiarity(self) -> Familiarity:
        X = without_wild_cells(_as_numbers(self.encode(self.X)))
        links, distances = self.dependence.with_copies(self.X, self.y), np.full(len(self.y), np.nan)
        for train, test in Splits(FOLDS, 0, dependence=links).folds(X, self.y):
            own = Standardiser.of(X[train])
            distances[test] = _distances(own, own(X[train]), X[test])
        known = ~np.isnan(distances) & self.sample.is_random
        means = self.members.held_out_mean(self.sample.rows)
        doubts, has_doubts = entropy(np.nan_to_num(means)), known & ~np.isnan(means[:, 0])
        known, standardiser = has_doubts if has_doubts.any() else known, Standardiser.of(X)
        ranks = np.sort(distances[known]), np.sort(doubts[has_doubts])
        unjoined = Familiarity(
            self.encode, standardiser, standardiser(X), *ranks, scores=np.empty(0)
        )
        return replace(unjoined, scores=np.sort(unjoined._scores(distances[known], doubts[known])))


def _distances(standardiser: Standardiser, rows: Features, X: Features) -> Floats:
    return distance_to_nearest(standardiser(X), rows).round(9)


def _ranks(values: Floats, ordered: Floats) -> Floats:
    return np.searchsorted(ordered, values) / max(len(ordered), 1)


def _as_numbers(X: Features) -> Features:
    return check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
