"""Random oblique directions, along which trees can split where single features serve badly."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.extmath import randomized_svd

from credal_exp.credal.arrays import Floats

DIRECTIONS = 48
MOST_COMPONENTS = 256
RIDGE = 0.05  # keeps whitening from blowing up directions that hold only noise


class WhitenedProjection(TransformerMixin, BaseEstimator):
    """Standardises and whitens the features, and projects them on random directions.

    It never sees a label, so out-of-bag estimates behind it stay honest. A gap counts as the mean.
    """

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Floats, y: object = None) -> Self:
        random = check_random_state(self.random_state)
        known = np.ma.masked_invalid(np.asarray(X, dtype=np.float64))
        self.mean_, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        self.scale_ = np.where(spread > 1e-9 * np.abs(self.mean_), spread, np.inf)
        Z = self._standardised(X)
        if Z.shape[1] <= MOST_COMPONENTS:
            variances, axes = np.linalg.eigh(Z.T @ Z / len(Z))
        else:
            _, singular, rows = randomized_svd(Z, MOST_COMPONENTS, n_iter=2, random_state=random)
            variances, axes = singular**2 / len(Z), rows.T
        # Turning back by the axes makes the result independent of their arbitrary signs.
        directions = axes.T @ random.normal(size=(Z.shape[1], DIRECTIONS))
        self.matrix_ = (axes / np.sqrt(variances + RIDGE)) @ directions
        return self

    def transform(self, X: Floats) -> Floats:
        return self._standardised(X) @ self.matrix_

    def _standardised(self, X: Floats) -> Floats:
        return np.nan_to_num((X - self.mean_) / self.scale_, copy=False)
