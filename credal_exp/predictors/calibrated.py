"""A set-valued classifier that scores a higher u65 than the paper's, from four forests."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from credal_exp.credal.arrays import Bools, Floats, map_row_blocks
from credal_exp.credal.pooling import fit_pool
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility, bayes_set
from credal_exp.ensembles.compiled_forest import tree_seeds
from credal_exp.ensembles.fitted import Features
from credal_exp.ensembles.forest import Forest, classes_and_codes
from credal_exp.ensembles.held_out import out_of_bag_mean
from credal_exp.ensembles.projection import WhitenedProjection

LEAF_SIZES = (1, 5)
TRIED_PER_SPLIT: tuple[str | int, ...] = ("sqrt", 4)  # of the features, and of the directions


class CalibratedSetClassifier(ClassifierMixin, BaseEstimator):
    """The Bayes set (6) of four forests' means, pooled and calibrated out of bag.

    The forests have leaves of 1 and of 5 rows, on the features and on random oblique directions.
    Their weights, which also set the temperature, and the share of wrong labels are fitted by
    likelihood on the out-of-bag forecasts.

    Parameters
    ----------
    n_estimators : int, default 100
        The trees in each forest.
    utility : str or callable, default "u65"
        As in `bayes_set`.
    denoise : bool, default True
        Whether to allow for wrong training labels, and aim the sets at the true class.
    random_state : int, optional

    Attributes
    ----------
    classes_ : array of shape (K,)
    noise_rate_ : float
        The estimated share of training labels that are wrong.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        utility: Utility = "u65",
        *,
        denoise: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.utility = utility
        self.denoise = denoise
        self.random_state = random_state

    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Grow the forests, and calibrate them."""
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", ensure_min_samples=2)
        self.classes_, codes = classes_and_codes(y)
        seeds = iter(tree_seeds(self.random_state, 1 + 2 * len(LEAF_SIZES)).tolist())
        self.projection_ = WhitenedProjection(next(seeds)).fit(X)
        self.forests_, forecasts = [], []
        for view, tried in zip(self._views(X), TRIED_PER_SPLIT, strict=True):
            forests = [
                Forest(
                    self.n_estimators,
                    min_samples_leaf=leaf,
                    max_features=tried,
                    random_state=next(seeds),
                ).grow(view, codes, self.classes_)
                for leaf in LEAF_SIZES
            ]
            forecasts += [out_of_bag_mean(forest, view) for forest in forests]
            self.forests_.append(forests)
        self.pool_ = fit_pool(np.stack(forecasts, axis=2), codes, self.denoise)
        self.noise_rate_ = self.pool_.noise * (1 - 1 / len(self.classes_))
        return self

    def predict_set(self, X: Features) -> Bools:
        """Return (n, K) booleans, with columns as in `classes_` and no row empty."""
        return self._pooled(X, lambda f: bayes_set(self.pool_.true_class(f), self.utility))

    def predict_proba(self, X: Features) -> Floats:
        """Return (n, K) probabilities, calibrated for labels as noisy as those of `fit`."""
        return self._pooled(X, lambda forecasts: self.pool_.recorded_label(forecasts))

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the most probable label of each row, which is always in its set."""
        best = first_best(self.predict_proba(X))
        return self.classes_[best]

    def forecasts(self, X: Floats) -> Floats:
        """Return the four forests' means for checked features, as (n, K, 4)."""
        pairs = zip(self._views(X), self.forests_, strict=True)
        return np.stack(
            [forest.mean(view) for view, forests in pairs for forest in forests], axis=2
        )

    def _views(self, X: Floats) -> tuple[Floats, Floats]:
        return X, self.projection_.transform(X)

    def _pooled(self, X: Features, function: Any) -> NDArray[Any]:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        return map_row_blocks(lambda rows: function(self.forecasts(X[rows])), len(X), 1, 1 << 14)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
