"""From whatever a user hands in as an ensemble to a `FittedEnsemble`."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from credal_exp.credal.arrays import Ints
from credal_exp.ensembles.compiled_forest import CompiledForest, tree_seeds
from credal_exp.ensembles.fitted import Features, FittedEnsemble
from credal_exp.ensembles.forest import TREE_INPUT, Forest
from credal_exp.ensembles.scikit import Preprocessed, ScikitEnsemble

Ensemble = Any  # one of `KINDS`, a pipeline that ends in one, or a list of classifiers
KINDS = (Forest, RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier)


def parts(ensemble: Ensemble) -> list[Any]:
    """Return the estimators that make up an ensemble: those of a list, or the one that it is."""
    if isinstance(ensemble, list | tuple):
        if not ensemble or not all(hasattr(member, "predict_proba") for member in ensemble):
            raise ValueError("a list of members must hold classifiers that have predict_proba")
        return list(ensemble)
    last = _thawed(ensemble)
    if not isinstance(_thawed(last[-1]) if isinstance(last, Pipeline) else last, KINDS):
        names = ", ".join(kind.__name__ for kind in KINDS)
        raise ValueError(f"ensemble must be a {names} or a list of classifiers, not {ensemble!r}")
    return [ensemble]


def known_classes(ensemble: Ensemble) -> list[NDArray[Any]]:
    """Return the labels that each fitted part knows: none, if the ensemble is not fitted."""
    known = [part.classes_ for part in parts(ensemble) if hasattr(part, "classes_")]
    if 0 < len(known) < len(parts(ensemble)):
        raise ValueError("some members are fitted and some are not: fit all of them, or none")
    return known


def fit_ensemble(ensemble: Ensemble, X: Features, y: Ints, classes: NDArray[Any]) -> FittedEnsemble:
    """Fit a copy of `ensemble` on the labels `classes[y]`."""
    if isinstance(ensemble, Forest):
        return ensemble.grow(X, y, classes)
    if isinstance(ensemble, Pipeline) and len(ensemble) > 1:
        steps = clone(ensemble[:-1])
        X = steps.fit_transform(X, classes[y])
        X = check_array(X, **TREE_INPUT) if isinstance(ensemble[-1], Forest) else X
        return Preprocessed(steps, fit_ensemble(ensemble[-1], X, y, classes))
    if isinstance(ensemble, list | tuple):
        # Many classifiers refuse a single class, which a small fold can be left with.
        members = ensemble if np.ptp(y) else [DummyClassifier()] * len(ensemble)
        return wrap_fitted([clone(member).fit(X, classes[y]) for member in members], classes)
    return wrap_fitted(clone(ensemble).fit(X, classes[y]), classes)


def wrap_fitted(ensemble: Ensemble, classes: NDArray[Any]) -> FittedEnsemble:
    """Wrap a fitted ensemble whose labels are among the sorted `classes`."""
    ensemble = _thawed(ensemble)
    if isinstance(ensemble, list | tuple):
        return ScikitEnsemble.of_list(list(ensemble), classes)
    if isinstance(ensemble, Pipeline):
        last = wrap_fitted(ensemble[-1], classes)
        return Preprocessed(ensemble[:-1], last) if len(ensemble) > 1 else last
    if not isinstance(ensemble, Forest):
        return ScikitEnsemble.of_parent(ensemble, classes)
    trees = ensemble.trees_
    if isinstance(trees, CompiledForest):
        shares = np.zeros((len(trees.nodes.shares), len(classes)))
        shares[:, np.searchsorted(classes, ensemble.classes_)] = trees.nodes.shares
        return replace(trees, nodes=trees.nodes._replace(shares=shares))
    assert isinstance(trees, ScikitEnsemble)
    return ScikitEnsemble.of_parent(trees.parent, classes)


def with_seed(ensemble: Ensemble, random_state: Any) -> Ensemble:
    """Return an unfitted copy in which every `random_state` that was None is set."""
    if isinstance(ensemble, list | tuple):
        seeds = tree_seeds(random_state, len(ensemble)).tolist()
        return [with_seed(member, seed) for member, seed in zip(ensemble, seeds, strict=True)]
    unset = [
        name
        for name, value in ensemble.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(ensemble).set_params(**dict.fromkeys(unset, random_state))


def _thawed(estimator: Any) -> Any:
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator
