"""Scorers for `scoring=` in scikit-learn's model selection."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from credal_exp.credal.arrays import Features
from credal_exp.credal.utilities import utilities
from credal_exp.schema.labels import label_places


def u65_scorer(estimator: Any, X: Features, y: ArrayLike) -> float:
    """Return the mean u65 of a classifier's sets. It serves as `scoring=` in scikit-learn.

    A set of k classes scores 1.6/k − 0.6/k² if it holds the true class, and 0 if not.

    Parameters
    ----------
    estimator : classifier
        A fitted classifier that has `predict_set`, or a pipeline or a search around one.
    X : array or data frame of shape (n, P)
        The rows to predict.
    y : array of shape (n,)
        Their true labels.

    Returns
    -------
    float
        The mean over the rows, from 0 to 1.

    References
    ----------
    Zaffalon, Corani and Mauá (2012), Evaluating credal classifiers by utility-discounted
    predictive accuracy.

    Examples
    --------
    Nothing tells these two classes apart, so each set holds both.

    >>> from credal_exp import NDCClassifier
    >>> X, y = [[0]] * 40, ["cat", "dog"] * 20
    >>> round(u65_scorer(NDCClassifier(random_state=0).fit(X, y), X, y), 2)
    0.65
    """
    return _mean_utility(estimator, X, y, "u65")


def u80_scorer(estimator: Any, X: Features, y: ArrayLike) -> float:
    """Return the mean u80 of a classifier's sets. It serves as `scoring=` in scikit-learn.

    A set of k classes scores 2.2/k − 1.2/k² if it holds the true class, and 0 if not.

    Parameters
    ----------
    estimator : classifier
        A fitted classifier that has `predict_set`, or a pipeline or a search around one.
    X : array or data frame of shape (n, P)
        The rows to predict.
    y : array of shape (n,)
        Their true labels.

    Returns
    -------
    float
        The mean over the rows, from 0 to 1.

    References
    ----------
    Zaffalon, Corani and Mauá (2012), Evaluating credal classifiers by utility-discounted
    predictive accuracy.

    Examples
    --------
    Nothing tells these two classes apart, so each set holds both.

    >>> from credal_exp import NDCClassifier
    >>> X, y = [[0]] * 40, ["cat", "dog"] * 20
    >>> round(u80_scorer(NDCClassifier(random_state=0).fit(X, y), X, y), 2)
    0.8
    """
    return _mean_utility(estimator, X, y, "u80")


def _mean_utility(estimator: Any, X: Features, y: ArrayLike, utility: str) -> float:
    if hasattr(estimator, "best_estimator_"):
        return _mean_utility(estimator.best_estimator_, X, y, utility)
    if isinstance(estimator, Pipeline):
        X = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return _mean_utility(estimator[-1], X, y, utility)
    codes = label_places(np.ravel(y), estimator.classes_)
    scores = utilities(estimator.predict_set(X), codes.clip(0), utility)
    return float(np.mean(scores * (codes >= 0)))  # a label that training never saw is in no set
