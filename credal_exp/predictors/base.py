"""What the set-valued classifiers share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.costs import best_class
from credal_exp.ensembles.fitted import Features, FittedEnsemble
from credal_exp.ensembles.fitting import (
    Ensemble,
    fit_ensemble,
    known_classes,
    parts,
    with_seed,
    wrap_fitted,
)
from credal_exp.ensembles.forest import TREE_INPUT, Forest, classes_and_codes


class EnsembleSetClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that makes sets of classes from the members of its `ensemble`."""

    ensemble: Ensemble
    random_state: Any
    members_: FittedEnsemble

    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Fit a copy of the ensemble, unless it came fitted."""
        X, codes = self._learn_classes(X, y)
        self.members_ = self._fitted(self._ensemble(), X, codes)
        return self

    @abstractmethod
    def predict_set(self, X: Features) -> Bools:
        """Return (n, K) booleans, with columns as in `classes_` and no row empty."""

    def predict_proba(self, X: Features) -> Floats:
        """Return the members' mean, as (n, K)."""
        X = self._checked(X)
        return self.members_.mean(X)

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the label in each predicted set that is best under the members' mean."""
        best = best_class(self.predict_proba(X), among=self.predict_set(X))
        return self.classes_[best]

    def predict_members(self, X: Features) -> Floats:
        """Return the members, as (n, M, K)."""
        X = self._checked(X)
        return self.members_.members(X)

    def _came_fitted(self) -> bool:
        return self.ensemble is not None and bool(known_classes(self.ensemble))

    def _ensemble(self) -> Ensemble:
        if self.ensemble is None:
            return Forest(random_state=self.random_state)
        if self._came_fitted() or self.random_state is None:
            return self.ensemble
        return with_seed(self.ensemble, self.random_state)

    def _fitted(self, ensemble: Ensemble, X: Features, codes: Ints) -> FittedEnsemble:
        if self._came_fitted():
            return wrap_fitted(ensemble, self.classes_)
        return fit_ensemble(ensemble, X, codes, self.classes_)

    def _learn_classes(self, X: Features, y: ArrayLike) -> tuple[Features, Ints]:
        for part in parts(self.ensemble) if self._came_fitted() else ():
            part.predict_proba(_safe_indexing(X, [0]))  # it raises if X has other features
        options = self._input_options(X)
        X, labels = validate_data(self, X, y, **options)
        if "skip_check_array" in options:
            labels = column_or_1d(labels, warn=True)
            check_consistent_length(X, labels)
        own, codes = classes_and_codes(labels)
        known = known_classes(self.ensemble) if self._came_fitted() else []
        self.classes_ = unique_labels(own, *known) if known else own
        return X, np.searchsorted(self.classes_, own)[codes]

    def _checked(self, X: Features) -> Features:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._input_options(X))

    def _input_options(self, X: Features) -> dict[str, Any]:
        if self.ensemble is None or isinstance(self.ensemble, Forest):
            return TREE_INPUT
        # Other members may pick columns by name, or encode text.
        return {"skip_check_array": True} if hasattr(X, "iloc") else TREE_INPUT | {"dtype": None}

    def __sklearn_clone__(self) -> Self:
        # Cloning would strip fitted members of what they learned, and they would be refitted.
        copy = super().__sklearn_clone__()
        return copy.set_params(ensemble=self.ensemble) if self._came_fitted() else copy

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = [get_tags(part).input_tags for part in parts(self._ensemble())]
        tags.input_tags.allow_nan = all(part.allow_nan for part in inputs)
        tags.input_tags.sparse = all(part.sparse for part in inputs)
        return tags
