"""The naive credal classifier (Zaffalon, 2002), as a baseline that needs no ensemble."""

from typing import Self

import numpy as np
from scipy.special import softmax

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel, map_row_blocks

BINS, PRIOR_STRENGTH = 5, 1.0
BISECTIONS = 40


class NaiveCredalClassifier:
    """Naive Bayes under every Dirichlet prior of one strength s. It predicts each class that no
    other beats under all of them. A feature with more than five values is cut at its quantiles."""

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        """Count the rows of each class, and those in each bin of each feature."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.sizes_ = np.bincount(codes, weights).astype(np.float64)
        self.cuts_ = [_cuts(column) for column in X.T]
        self.counts_ = np.zeros((X.shape[1], BINS, len(self.classes_)))
        np.add.at(
            self.counts_, (np.arange(X.shape[1]), self._bins(X), codes[:, None]), weights[:, None]
        )
        return self

    def predict_set(self, X: Floats) -> Bools:
        """Return (n, K) sets."""

        def block(rows: slice) -> Bools:
            return undominated(self._counts_of(X[rows]), self.sizes_, PRIOR_STRENGTH)

        return map_row_blocks(block, len(X), self.counts_.size)

    def predict_proba(self, X: Floats) -> Floats:
        """Return the (n, K) probabilities under the prior that is even over classes and bins."""
        prior = PRIOR_STRENGTH / len(self.classes_)
        n_bins = np.array([len(cuts) + 1 for cuts in self.cuts_])[:, None]

        def block(rows: slice) -> Floats:
            shares = (self._counts_of(X[rows]) + prior / n_bins) / (self.sizes_ + prior)
            return softmax(np.log(self.sizes_ + prior) + np.log(shares).sum(axis=1), axis=1)

        return map_row_blocks(block, len(X), self.counts_.size)

    def _bins(self, X: Floats) -> Ints:
        pairs = zip(self.cuts_, X.T, strict=True)
        return np.column_stack([np.searchsorted(cuts, column) for cuts, column in pairs])

    def _counts_of(self, X: Floats) -> Floats:
        return self.counts_[np.arange(X.shape[1]), self._bins(X)]


def _cuts(values: Floats) -> Floats:
    """Return the upper ends of all bins but the last."""
    if len(distinct := np.unique(values)) <= BINS:
        return (distinct[:-1] + distinct[1:]) / 2
    return np.unique(np.quantile(values, np.arange(1, BINS) / BINS))


@kernel
def undominated(counts: Floats, sizes: Floats, s: float) -> Bools:
    """Return (n, K) sets, from the (n, P, K) counts of the rows' bins and the classes' sizes."""
    n, _, K = counts.shape
    sets = np.ones((n, K), np.bool_)
    for i in range(n):
        for a in range(K):
            for b in range(K if counts[i, :, a].min() > 0 else 0):
                if b != a and sets[i, b]:
                    odds = _least_log_odds(counts[i, :, a], sizes[a], counts[i, :, b], sizes[b], s)
                    sets[i, b] = odds <= 0
    return sets


@kernel
def _least_log_odds(
    own: Floats, size: float, rivals: Floats, rivals_size: float, s: float
) -> float:
    """Return the least log odds of a class against a rival, to which the prior gives x of its s.

    They are convex in x, so bisection finds where their slope is 0.
    """
    power, low, high = len(own) - 1, 0.0, s
    for _ in range(BISECTIONS):
        x = (low + high) / 2
        slope = power / (rivals_size + x) + power / (size + s - x)
        for count in rivals:
            slope -= 1 / (count + x)
        low, high = (low, x) if slope > 0 else (x, high)
    return power * np.log((rivals_size + x) / (size + s - x)) + np.log(own / (rivals + x)).sum()
