"""Scorers for `scoring=` in scikit-learn's model selection."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from credal_exp.credal.utilities import utilities
from credal_exp.ensembles.fitted import Features


def u65_scorer(estimator: Any, X: Features, y: ArrayLike) -> float:
    """Return the mean u65 of a set-valued classifier, or of a pipeline or search around one."""
    return _mean_utility(estimator, X, y, "u65")


def u80_scorer(estimator: Any, X: Features, y: ArrayLike) -> float:
    """Return the mean u80 of a set-valued classifier, or of a pipeline or search around one."""
    return _mean_utility(estimator, X, y, "u80")


def _mean_utility(estimator: Any, X: Features, y: ArrayLike, utility: str) -> float:
    if hasattr(estimator, "best_estimator_"):
        return _mean_utility(estimator.best_estimator_, X, y, utility)
    if isinstance(estimator, Pipeline):
        X = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return _mean_utility(estimator[-1], X, y, utility)
    labels, classes = np.ravel(y), estimator.classes_
    codes = np.searchsorted(classes, labels) % len(classes)
    # A label that training never saw is in no set.
    scores = utilities(estimator.predict_set(X), codes, utility) * (classes[codes] == labels)
    return float(scores.mean())
