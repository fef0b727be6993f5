"""The paper's random forest, as a scikit-learn estimator."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.credal.checks import check_row_weights
from credal_exp.credal.ties import first_best
from credal_exp.ensembles.classifiers import FittedClassifier, ScikitEnsemble
from credal_exp.ensembles.forest.compiled import CompiledForest
from credal_exp.ensembles.interface import Abilities, Ensemble, FittedEnsemble
from credal_exp.splitting import INDEPENDENT, Dependence
from credal_exp.threads import on_jobs

TREE_INPUT: dict[str, Any] = {
    "dtype": np.float32,
    "accept_sparse": "csr",
    "ensure_all_finite": "allow-nan",
}


def classes_and_codes(y: Any) -> tuple[NDArray[Any], Ints]:
    """Return the sorted labels of a checked (n,) array, and each row's position among them."""
    if y.dtype.kind not in "iubU":  # those are classes for sure, and a small fit is short
        check_classification_targets(y)
    return np.unique(y, return_inverse=True)


@dataclass(eq=False, repr=False)
class Forest(Ensemble, ClassifierMixin, BaseEstimator):
    """scikit-learn's `RandomForestClassifier`, tree for tree, with access to its members.

    Gini trees on bootstraps of dense data without gaps are grown by compiled code, many times
    faster. Any other setting is handed to scikit-learn.

    Parameters
    ----------
    n_estimators : int, default 100
        The number M of trees.
    min_samples_leaf : int or float, default 5
        The fewest rows in a leaf. The default is the paper's, where scikit-learn has 1.
    max_features, max_depth, criterion, bootstrap, max_samples, class_weight
        As in scikit-learn, with its defaults.
    n_jobs : int, optional
        The number of threads that fit and predict; -1 is all cores.
    random_state : int, optional
        Seeds the bootstraps and the choice of features.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, in the order of the columns of probabilities.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification: section
    6.1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Forest(n_estimators=20).fit(X, y).predict_members(X).shape
    (150, 20, 3)
    """

    n_estimators: int = 100
    _: KW_ONLY
    min_samples_leaf: float = 5
    max_features: float | str | None = "sqrt"
    max_depth: int | None = None
    criterion: str = "gini"
    bootstrap: bool = True
    max_samples: float | None = None
    class_weight: Any = None
    n_jobs: int | None = None
    random_state: Any = None

    def fit(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, P)
            The numeric features of n rows.
        y : array of shape (n,)
            Their labels.
        sample_weight : array of shape (n,), optional
            The odds with which the bootstraps draw the rows.

        Returns
        -------
        self
        """
        X, y = validate_data(self, X, y, **TREE_INPUT)
        self.classes_, codes = classes_and_codes(y)
        weights = check_row_weights(sample_weight, len(codes))
        self.trees_ = self.grow(X, codes, self.classes_, Dependence(weights=weights))
        return self

    def predict_members(self, X: Features) -> Floats:
        """Return the trees' distributions.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n, M, K)
            For each row, the probabilities that each of M trees gives to `classes_`.
        """
        X = self.checked(X)
        with on_jobs(self.n_jobs):
            return self.trees_.members(X)

    def predict_proba(self, X: Features) -> Floats:
        """Return the probability of each class, which is the trees' mean.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n, K)
            The columns are those of `classes_`.
        """
        X = self.checked(X)
        with on_jobs(self.n_jobs):
            return self.trees_.mean(X)

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the most probable label of each row.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n,)
            Labels from `classes_`.
        """
        best = first_best(self.predict_proba(X))
        return self.classes_[best]

    def checked(self, X: Features) -> Features:
        """Return `X` as the trees take it, if it has the features of `fit`."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **TREE_INPUT)

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            has_trees=True, has_bootstrap=self.bootstrap, weighs_classes=bool(self.class_weight)
        )

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        limits, weights = self.compiled_limits(X), dependence.weights
        if limits is None:
            forest = RandomForestClassifier(**self.get_params()).fit(X, classes[y], weights)
            return ScikitEnsemble.of(FittedClassifier.of(forest, classes))
        if self.class_weight:  # balanced: each class gets the same total
            weights = dependence.row_weights(len(y))
            totals = np.bincount(y, weights)[y]
            weights = np.divide(weights, totals, out=np.zeros(len(y)), where=totals > 0)
        with on_jobs(self.n_jobs):
            return CompiledForest.grow(
                X, y, len(classes), self.n_estimators, self.random_state, weights=weights, **limits
            )

    def compiled_limits(self, X: Features) -> dict[str, int] | None:
        """Return the limits of `grow_forest`, or None to leave it to scikit-learn, which also
        has the message for a wrong parameter."""
        n, P = X.shape
        named = {"sqrt": math.isqrt(P), "log2": max(1, int(math.log2(P))), None: P}
        limits: dict[str, Any] = {
            "leaf": self.min_samples_leaf,
            "tried": next(
                (v for k, v in named.items() if k == self.max_features), self.max_features
            ),
            "depth": n if self.max_depth is None else self.max_depth,
        }
        compilable = (
            (self.criterion, self.bootstrap) == ("gini", True)
            and self.max_samples is None
            and self.class_weight in (None, "balanced")
            and all(
                isinstance(v, Integral) and int(v) > 0
                for v in (self.n_estimators, *limits.values())
            )
            and not issparse(X)
            and not np.isnan(X).any()
        )
        return {name: int(value) for name, value in limits.items()} if compilable else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
