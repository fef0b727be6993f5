"""What can serve as an ensemble, and what is known of one before it is fitted."""

from itertools import chain
from typing import Any

from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from credal_exp.ensembles.bagged import MEMBERS, Bagged
from credal_exp.ensembles.classifiers import with_seed
from credal_exp.ensembles.compiled_forest import tree_seeds
from credal_exp.ensembles.forest import Forest

Ensemble = Any  # any classifier, or a list of them

SCIKIT_ENSEMBLES = (RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier)


def as_ensemble(given: Ensemble, random_state: Any = None, n_bagged: int = MEMBERS) -> Ensemble:
    """Return a seeded copy that yields several members: a classifier that has none is bagged."""
    first, *others = classifiers = parts(given)
    if others:
        seeds = tree_seeds(random_state, len(classifiers)).tolist()
        return [with_seed(member, seed) for member, seed in zip(classifiers, seeds, strict=True)]
    if has_members(first) or frozen_classes(first):
        return with_seed(first, random_state)
    return Bagged(first, n_bagged, random_state)


def parts(ensemble: Ensemble) -> list[Any]:
    """Return the classifiers that make up an ensemble: those of a list, or the one that it is."""
    classifiers = list(ensemble) if isinstance(ensemble, list | tuple) else [ensemble]
    if not classifiers or not all(map(_is_classifier, classifiers)):
        raise ValueError(f"ensemble must be a classifier or a list of them, not {ensemble!r}")
    return classifiers


def has_members(classifier: Any) -> bool:
    """Return whether a classifier is an ensemble by itself."""
    last = _last_step(classifier)
    return isinstance(last, SCIKIT_ENSEMBLES) or hasattr(last, "predict_members")


def has_trees(ensemble: Ensemble) -> bool:
    """Return whether the members are trees, whose leaves the cautious forest can read."""
    last = _last_step(ensemble)
    if isinstance(last, list):
        return all(isinstance(member, DecisionTreeClassifier) for member in last)
    if isinstance(last, Bagged | BaggingClassifier):
        return isinstance(last.estimator, DecisionTreeClassifier | None)
    return isinstance(last, (Forest, *SCIKIT_ENSEMBLES))


def has_bootstrap(ensemble: Ensemble) -> bool:
    """Return whether each member is fitted on a sample that leaves rows out of bag, or the
    ensemble holds rows out by itself."""
    last = _last_step(ensemble)
    return (
        isinstance(last, Bagged)
        or hasattr(last, "grow_with_splits")
        or (isinstance(last, (Forest, *SCIKIT_ENSEMBLES)) and last.bootstrap)
    )


def frozen_classes(ensemble: Ensemble) -> list[NDArray[Any]]:
    """Return the labels that each frozen part knows: none, if the ensemble is to be fitted."""
    classifiers = parts(ensemble)
    frozen = [part for part in classifiers if is_frozen(part)]
    if 0 < len(frozen) < len(classifiers):
        raise ValueError("some members are frozen and some are not: freeze all of them, or none")
    if not all(hasattr(part, "classes_") for part in frozen):
        raise ValueError("a FrozenEstimator must hold a classifier that is fitted already")
    return [part.classes_ for part in frozen]


def is_frozen(classifier: Any) -> bool:
    """Return whether fitting would leave a classifier, or any in a list, as it is."""
    if isinstance(classifier, list | tuple):
        return any(map(is_frozen, classifier))
    if isinstance(classifier, Pipeline):
        return is_frozen(classifier[-1])
    return isinstance(classifier, FrozenEstimator)


def _last_step(classifier: Any) -> Any:
    if isinstance(classifier, FrozenEstimator):
        return _last_step(classifier.estimator)
    return _last_step(classifier[-1]) if isinstance(classifier, Pipeline) else classifier


def _is_classifier(candidate: Any) -> bool:
    last = _last_step(candidate)
    if isinstance(last, type) or (hasattr(last, "__sklearn_tags__") and is_regressor(last)):
        return False
    outputs = ("predict_members", "predict_proba", "predict")
    return any(hasattr(last, method) for method in outputs)


def has_pipeline(ensemble: Ensemble) -> bool:
    """Return whether a member, or an estimator inside one, has steps of its own for the input."""
    inner = (part.get_params().values() for part in parts(ensemble) if hasattr(part, "get_params"))
    return any(isinstance(each, Pipeline) for each in chain(parts(ensemble), *inner))
