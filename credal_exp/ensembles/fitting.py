"""From an ensemble, as `as_ensemble` gives it, to a `FittedEnsemble`."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from credal_exp.credal.arrays import Ints
from credal_exp.ensembles.classifiers import FittedClassifier, fit_classifier
from credal_exp.ensembles.compiled_forest import CompiledForest
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of
from credal_exp.ensembles.forest import Forest
from credal_exp.ensembles.kinds import SCIKIT_ENSEMBLES, Ensemble, has_members
from credal_exp.ensembles.scikit import ClassifierList, OwnMembers, Preprocessed, ScikitEnsemble


def fit_ensemble(ensemble: Ensemble, X: Features, y: Ints, classes: NDArray[Any]) -> FittedEnsemble:
    """Fit a copy of `ensemble` on checked features and the labels `classes[y]`.

    What is in a `FrozenEstimator` stays as it is.
    """
    if isinstance(ensemble, FrozenEstimator):
        return _wrapped(FittedClassifier.of(ensemble.estimator, classes), X)
    if hasattr(ensemble, "grow"):
        return ensemble.grow(X, y, classes)
    if isinstance(ensemble, list):
        return ClassifierList([fit_classifier(member, X, y, classes) for member in ensemble])
    if not isinstance(ensemble, Pipeline):
        return _wrapped(fit_classifier(ensemble, X, y, classes), X)
    steps, last = clone(ensemble[:-1]), ensemble[-1]
    X = steps.fit_transform(X, classes[y]) if len(steps) else X
    # The steps may give anything, so a forest has to check its input, now and for each batch.
    last = FrozenEstimator(clone(last).fit(X, classes[y])) if isinstance(last, Forest) else last
    fitted = fit_ensemble(last, X, y, classes)
    return Preprocessed(steps.transform, fitted, is_pipeline=True) if len(steps) else fitted


def _wrapped(fitted: FittedClassifier, X: Features) -> FittedEnsemble:
    """Return the members of a fitted classifier that takes `X`."""
    classifier = fitted.classifier
    if not has_members(classifier):
        return ClassifierList([fitted])
    if isinstance(classifier, FrozenEstimator):
        return _wrapped(replace(fitted, classifier=classifier.estimator), X)
    if isinstance(classifier, Pipeline):
        steps, last = classifier[:-1], replace(fitted, classifier=classifier[-1])
        if not len(steps):
            return _wrapped(last, X)
        row = steps.transform(rows_of(X, slice(1)))
        return Preprocessed(steps.transform, _wrapped(last, row), is_pipeline=True)
    if isinstance(classifier, SCIKIT_ENSEMBLES):
        return ScikitEnsemble.of(fitted)
    if not isinstance(classifier, Forest):
        return OwnMembers.of(fitted, X)
    trees = classifier.trees_
    if isinstance(trees, ScikitEnsemble):
        return ScikitEnsemble.of(replace(fitted, classifier=trees.parent))
    assert isinstance(trees, CompiledForest)
    return Preprocessed(classifier.checked, trees.among(fitted.places, fitted.n_classes))
