"""Any one classifier: a fresh copy of it, fitted, with its columns placed among all classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.ensembles.fitted import Features


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    """A classifier, and the `places` of the classes that it knows among all `n_classes`."""

    classifier: Any
    places: Ints
    n_classes: int

    @classmethod
    def of(cls, classifier: Any, classes: NDArray[Any]) -> "FittedClassifier":
        """Wrap a fitted classifier whose labels are among the sorted `classes`."""
        return cls(classifier, np.searchsorted(classes, classifier.classes_), len(classes))

    def probabilities(self, X: Features) -> Floats:
        """Return (n, K) probabilities. A classifier that has none gives its one class all."""
        if len(self.places) == 1:
            return self.placed(np.ones((X.shape[0], 1)))
        if hasattr(self.classifier, "predict_proba"):
            return self.output("predict_proba", X, ndim=2).astype(np.float64, copy=False)
        votes = np.reshape(self.classifier.predict(X), (-1, 1)) == self.classifier.classes_
        return self.placed(votes.astype(np.float64))

    def output(self, method: str, X: Features, ndim: int) -> NDArray[Any]:
        """Return what a method gives for each row and class, with a column for all K classes."""
        values = np.asarray(getattr(self.classifier, method)(X))
        n, known = X.shape[0], len(self.places)
        if values.ndim != ndim or (len(values), values.shape[-1]) != (n, known):
            wanted = ", ".join(map(str, [n, *["members"] * (ndim - 2), known]))
            raise ValueError(f"{method} must give the shape ({wanted}), not {values.shape}")
        return self.placed(values)

    def placed(self, values: ArrayLike) -> NDArray[Any]:
        """Return `values` with a column of 0 for each class that the classifier never saw."""
        values = np.asarray(values)
        if np.array_equal(self.places, np.arange(self.n_classes)):
            return values
        every = np.zeros((*values.shape[:-1], self.n_classes), values.dtype)
        every[..., self.places] = values
        return every


def fit_classifier(
    classifier: Any, X: Features, y: Ints, classes: NDArray[Any], **options: Any
) -> FittedClassifier:
    """Fit a fresh copy on the labels `classes[y]`."""
    present, codes = np.unique(y, return_inverse=True)
    fitted = clone(classifier, safe=False)
    try:
        fitted.fit(X, classes[y], **options)
    except ValueError:
        if len(present) == len(classes):
            raise
        # A small fold can lack classes. Many classifiers refuse one class, and XGBoost a gap.
        fitted = clone(classifier, safe=False) if len(present) > 1 else DummyClassifier()
        fitted.fit(X, codes, **options if len(present) > 1 else {})
        return FittedClassifier(fitted, present, len(classes))
    if hasattr(fitted, "classes_"):
        return FittedClassifier.of(fitted, classes)
    return FittedClassifier(fitted, present, len(classes))


def with_seed(classifier: Any, random_state: Any) -> Any:
    """Return a fresh copy in which every `random_state` that was None is set."""
    fresh = clone(classifier, safe=False)
    parameters = fresh.get_params() if hasattr(fresh, "set_params") else {}
    unset = [name for name, v in parameters.items() if name.endswith("random_state") and v is None]
    if unset:
        fresh.set_params(**dict.fromkeys(unset, random_state))
    return fresh
