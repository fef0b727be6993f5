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

from credal_exp.credal.arrays import Floats, Ints, map_row_blocks
from credal_exp.credal.distances import average
from credal_exp.credal.entropy import entropy
from credal_exp.credal.neighbours import distance_to_nearest
from credal_exp.ensembles.copies import copies_in
from credal_exp.ensembles.dependence import Dependence
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of
from credal_exp.ensembles.samples import Sample, sample_of
from credal_exp.ensembles.splits import Splits
from credal_exp.ensembles.standardising import Standardiser, without_wild_cells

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

        distances = map_row_blocks(block, X.shape[0], 1, SAMPLE_ROWS)
        return _ranks(self._scores(distances, entropy(mean)), self.scores)

    def _scores(self, distances: Floats, doubts: Floats) -> Floats:
        far = _ranks(distances, self.distances)
        return np.maximum(far, (far + 2 * _ranks(doubts, self.doubts)) / 3)


@dataclass(frozen=True, eq=False)
class FamiliarRows:
    """A sample of training rows, whose `familiarity` is worked out only if it is asked for."""

    X: Features
    y: Ints
    sample: Sample
    dependence: Dependence
    encode: Callable[[Features], Features]
    members: FittedEnsemble | None

    @classmethod
    def of(
        cls,
        X: Features,
        y: Ints,
        dependence: Dependence,
        encode: Callable[[Features], Features],
        members: FittedEnsemble | None,
    ) -> "FamiliarRows":
        """Keep a sample of the rows that `members` were fitted on."""
        sample = sample_of(y, SAMPLE_ROWS)
        own = dependence.part(sample.rows)
        return cls(rows_of(X, sample.rows), y[sample.rows], sample, own, encode, members)

    def unfamiliarity(self, X: Features, mean: Floats) -> Floats:
        """Return `Familiarity.unfamiliarity`."""
        return self.familiarity.unfamiliarity(X, mean)

    @cached_property
    def familiarity(self) -> Familiarity:
        X = without_wild_cells(_as_numbers(self.encode(self.X)))
        links, distances = self.dependence, np.full(len(self.y), np.nan)
        if links.copies is None:  # a fit that splits nothing has not looked for any
            links = replace(links, copies=copies_in(self.X, self.y))
        for train, test in Splits(FOLDS, 0, dependence=links).folds(X, self.y):
            own = Standardiser.of(X[train])
            distances[test] = _distances(own, own(X[train]), X[test])
        known, doubts = ~np.isnan(distances) & self.sample.is_random, self._doubts()
        has_doubts = known & ~np.isnan(doubts)
        known, standardiser = has_doubts if has_doubts.any() else known, Standardiser.of(X)
        ranks = np.sort(distances[known]), np.sort(doubts[has_doubts])
        unjoined = Familiarity(
            self.encode, standardiser, standardiser(X), *ranks, scores=np.empty(0)
        )
        return replace(unjoined, scores=np.sort(unjoined._scores(distances[known], doubts[known])))

    def _doubts(self) -> Floats:
        doubts = np.full(len(self.y), np.nan)
        for rows, members in self.members.own_held_out() if self.members else ():
            _, ours, theirs = np.intersect1d(self.sample.rows, rows, return_indices=True)
            doubts[ours] = entropy(average(members))[theirs]
        return doubts


def _distances(standardiser: Standardiser, rows: Features, X: Features) -> Floats:
    return distance_to_nearest(standardiser(X), rows).round(9)


def _ranks(values: Floats, ordered: Floats) -> Floats:
    return np.searchsorted(ordered, values) / max(len(ordered), 1)


def _as_numbers(X: Features) -> Features:
    return check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
