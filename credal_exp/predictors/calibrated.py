"""A set-valued classifier that scores a higher u65 than the paper's, from four forests."""

from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_array

from credal_exp.credal.arrays import Bools, Floats, map_row_blocks
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility, bayes_set
from credal_exp.ensembles.fitted import Features
from credal_exp.ensembles.pool import PooledForests
from credal_exp.ensembles.splits import Splits
from credal_exp.ensembles.training import Training
from credal_exp.predictors.inputs import TableClassifier, dependence_of


class CalibratedSetClassifier(TableClassifier):
    """The Bayes set (6) of four forests' means, pooled and calibrated out of bag.

    The forests have leaves of 1 and of 5 rows, on the features and on random oblique directions.
    Their weights, which also set the temperature, and the share of wrong labels are fitted by
    likelihood on the out-of-bag forecasts, or on those of five folds if rows come in groups.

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

    def fit(self, X: Features, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Grow the forests, and calibrate them on rows of other (n,) `groups` than they saw."""
        X, codes, encoder = self._training_rows(X, y)
        check_array(X, ensure_all_finite=False, ensure_min_samples=2)  # it is dense, too
        splits = Splits(
            random_state=self.random_state, dependence=dependence_of(X, groups, will_split=True)
        )
        training = Training(None, X, codes, self.classes_, splits, encoder)
        self.model_ = PooledForests.fit(
            training, self.n_estimators, self.denoise, self.random_state
        )
        self.noise_rate_ = self.model_.pool.noise * (1 - 1 / len(self.classes_))
        return self

    def predict_set(self, X: Features) -> Bools:
        """Return (n, K) booleans, with columns as in `classes_` and no row empty."""

        def sets(forecasts: Floats) -> Bools:
            return bayes_set(self.model_.pool.true_class(forecasts), self.utility)

        return self._sets_of(lambda rows: self._of_forecasts(sets, rows), X)

    def predict_proba(self, X: Features) -> Floats:
        """Return (n, K) probabilities, calibrated for labels as noisy as those of `fit`."""
        X = self._new_rows(X)
        return self._of_forecasts(self.model_.pool.recorded_label, X)

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the most probable label of each row, which is always in its set."""
        best = first_best(self.predict_proba(X))
        return self.classes_[best]

    def _of_forecasts(self, function: Callable[[Floats], NDArray[Any]], X: Floats) -> NDArray[Any]:
        X = check_array(X, ensure_all_finite=False)
        return map_row_blocks(
            lambda rows: function(self.model_.forecasts(X[rows])), len(X), 1, 1 << 14
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
