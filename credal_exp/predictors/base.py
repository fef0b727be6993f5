"""What the set-valued classifiers share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.costs import best_class
from credal_exp.credal.deciders import Decider, UnfittedDecider
from credal_exp.ensembles.fitted import Features, rows_of
from credal_exp.ensembles.forest import TREE_INPUT, Forest, classes_and_codes
from credal_exp.ensembles.kinds import Ensemble, as_ensemble, frozen_classes, parts
from credal_exp.ensembles.splits import Splits
from credal_exp.ensembles.training import Training
from credal_exp.predictors.models import EnsembleModel, fit_models


class EnsembleSetClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that makes sets of classes from the members of its `ensemble`."""

    ensemble: Ensemble
    random_state: Any
    model_: EnsembleModel

    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Fit a clone of the ensemble, unless it is frozen, and then the way to decide."""
        X, codes = self._learn_classes(X, y)
        ensemble = as_ensemble(self._given_ensemble(), self.random_state)
        training = Training(ensemble, X, codes, self.classes_, self._splits())
        if self._frozen_classes():
            training.fitted.members(rows_of(X, slice(1)))  # it raises if X has other features
        (model,) = fit_models([self._decider(training)], training)
        assert isinstance(model, EnsembleModel)
        self.model_ = model
        return self

    def predict_set(self, X: Features) -> Bools:
        """Return (n, K) booleans, with columns as in `classes_` and no row empty."""
        X = self._checked(X)
        return self.model_.predict_set(X)

    def predict_proba(self, X: Features) -> Floats:
        """Return the members' mean, as (n, K)."""
        X = self._checked(X)
        return self.model_.predict_proba(X)

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the label in each predicted set that is best under the members' mean."""
        best = best_class(self.predict_proba(X), among=self.predict_set(X))
        return self.classes_[best]

    def predict_members(self, X: Features) -> Floats:
        """Return the members, as (n, M, K)."""
        X = self._checked(X)
        return self.model_.members.members(X)

    @abstractmethod
    def _decider(self, training: Training) -> Decider | UnfittedDecider:
        """Return what the parameters say of how members become sets."""

    def _splits(self) -> Splits:
        return Splits(random_state=self.random_state)

    def _given_ensemble(self) -> Ensemble:
        return Forest() if self.ensemble is None else self.ensemble

    def _frozen_classes(self) -> list[NDArray[Any]]:
        return frozen_classes(self._given_ensemble())

    def _learn_classes(self, X: Features, y: ArrayLike) -> tuple[Features, Ints]:
        options = self._input_options(X)
        X, labels = validate_data(self, X, y, **options)
        if "skip_check_array" in options:
            labels = column_or_1d(labels, warn=True)
            check_consistent_length(X, labels)
        own, codes = classes_and_codes(labels)
        self.classes_ = unique_labels(*known) if (known := self._frozen_classes()) else own
        if strangers := set(own.tolist()) - set(self.classes_.tolist()):
            raise ValueError(
                f"y has the labels {sorted(strangers)}, which no frozen member knows: their "
                f"classes are {self.classes_.tolist()}. Use their labels, or leave those rows out"
            )
        return X, np.searchsorted(self.classes_, own)[codes]

    def _checked(self, X: Features) -> Features:
        check_is_fitted(self, "model_")
        return validate_data(self, X, reset=False, **self._input_options(X))

    def _input_options(self, X: Features) -> dict[str, Any]:
        if all(isinstance(part, Forest) for part in parts(self._given_ensemble())):
            return TREE_INPUT
        # Other members may pick columns by name, or encode text.
        return {"skip_check_array": True} if hasattr(X, "iloc") else TREE_INPUT | {"dtype": None}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        given = parts(self._given_ensemble())
        inputs = [get_tags(part).input_tags for part in given if hasattr(part, "__sklearn_tags__")]
        tags.input_tags.allow_nan = all(part.allow_nan for part in inputs)
        tags.input_tags.sparse = all(part.sparse for part in inputs)
        return tags
