"""Ensembles of users' classifiers: of a list, of one by bagging, or of one that has members."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from credal_exp.credal.arrays import Features, Ints
from credal_exp.ensembles.classifiers import (
    ClassifierList,
    FittedClassifier,
    OwnMembers,
    ScikitEnsemble,
    fit_classifier,
    with_seed,
)
from credal_exp.ensembles.forest.compiled import CompiledForest, tree_seeds
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.ensembles.interface import Abilities, Ensemble, FittedEnsemble, Preprocessed
from credal_exp.rows import rows_of
from credal_exp.splitting import INDEPENDENT, Dependence
from credal_exp.threads import counted

EnsembleLike = Any  # an `Ensemble`, any classifier, or a list of classifiers

MEMBERS = 20  # of a classifier that is bagged: one for each step of α's grid
SCIKIT_ENSEMBLES = (RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier)


def as_ensemble(given: EnsembleLike, random_state: Any = None, n_bagged: int = MEMBERS) -> Ensemble:
    """Return a seeded copy that yields several members: a classifier that has none is bagged."""
    first, *others = classifiers = classifiers_in(given)
    if others:
        seeds = tree_seeds(random_state, len(classifiers)).tolist()
        return Listed([with_seed(*pair) for pair in zip(classifiers, seeds, strict=True)])
    is_bagged = isinstance(_of_one(first, n_bagged, random_state), Bagged)  # it seeds each copy
    return _of_one(first if is_bagged else with_seed(first, random_state), n_bagged, random_state)


def abilities_of(given: EnsembleLike) -> Abilities:
    """Return the abilities of `as_ensemble(given)`, without the cost of seeding a copy."""
    first, *others = classifiers = classifiers_in(given)
    return _abilities_of(classifiers) if others else _of_one(first, MEMBERS, None).abilities


def _of_one(classifier: Any, n_bagged: int, random_state: Any) -> Ensemble:
    if isinstance(classifier, Ensemble):
        return classifier
    if _has_members(classifier) or is_frozen(classifier):
        return WithMembers(classifier)
    return Bagged(classifier, n_bagged, random_state)


def classifiers_in(given: EnsembleLike) -> list[Any]:
    """Return the classifiers that make up an ensemble: those of a list, or the one that it is."""
    classifiers = list(given) if isinstance(given, list | tuple) else [given]
    if not classifiers or not all(map(_is_classifier, classifiers)):
        raise ValueError(f"ensemble must be a classifier or a list of them, not {given!r}")
    return classifiers


def is_frozen(classifier: Any) -> bool:
    """Return whether fitting would leave a classifier, or any in a list, as it is."""
    if isinstance(classifier, list | tuple):
        return any(map(is_frozen, classifier))
    if isinstance(classifier, Pipeline):
        return is_frozen(classifier[-1])
    return isinstance(classifier, FrozenEstimator)


@dataclass(frozen=True)
class Listed(Ensemble):
    """A member for each of some classifiers."""

    classifiers: list[Any]

    @property
    def abilities(self) -> Abilities:
        return _abilities_of(self.classifiers)

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        weights = dependence.weights
        return ClassifierList([fit_classifier(c, X, y, classes, weights) for c in self.classifiers])


@dataclass(frozen=True)
class Bagged(Ensemble):
    """Copies of a classifier, each fitted on a bootstrap of the rows.

    Unlike scikit-learn's bagging, it leaves a data frame as it is, and gives no row a weight of 0,
    on which some classifiers fail when a class is rare.
    """

    classifier: Any
    n_members: int
    random_state: Any

    @property
    def abilities(self) -> Abilities:
        return _abilities_of([self.classifier])._replace(has_bootstrap=True)

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        members, out_of_bag = [], np.ones((len(y), self.n_members), dtype=bool)
        seeds = tree_seeds(self.random_state, self.n_members).tolist()
        odds = None if dependence.weights is None else dependence.weights / dependence.weights.sum()
        for m, seed in enumerate(counted(seeds, "members")):
            rows = np.random.default_rng(seed).choice(len(y), len(y), p=odds)
            member = with_seed(self.classifier, seed)
            members.append(fit_classifier(member, rows_of(X, rows), y[rows], classes))
            out_of_bag[rows, m] = False
        return ClassifierList(members, out_of_bag)


@dataclass(frozen=True)
class WithMembers(Ensemble):
    """A classifier that is an ensemble by itself, perhaps frozen or at the end of a pipeline."""

    classifier: Any

    @property
    def abilities(self) -> Abilities:
        last, abilities = _last_step(self.classifier), _abilities_of([self.classifier])
        if not isinstance(last, (Forest, *SCIKIT_ENSEMBLES)):
            return abilities
        member = last.estimator if isinstance(last, BaggingClassifier) else None
        has_trees = isinstance(member, DecisionTreeClassifier | None)
        weighs = bool(getattr(last, "class_weight", None))
        return abilities._replace(
            has_trees=has_trees, has_bootstrap=last.bootstrap, weighs_classes=weighs
        )

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        return _members_of(fit_classifier(self.classifier, X, y, classes, dependence.weights), X)


def _members_of(fitted: FittedClassifier, X: Features) -> FittedEnsemble:
    """Return the members of a fitted classifier that takes `X`."""
    classifier = fitted.classifier
    if not _has_members(classifier):
        return ClassifierList([fitted])
    if isinstance(classifier, FrozenEstimator):
        return _members_of(replace(fitted, classifier=classifier.estimator), X)
    if isinstance(classifier, Pipeline):
        steps, last = classifier[:-1], replace(fitted, classifier=classifier[-1])
        if not len(steps):
            return _members_of(last, X)
        row = steps.transform(rows_of(X, slice(1)))
        return Preprocessed(_members_of(last, row), steps.transform, is_pipeline=True)
    if isinstance(classifier, SCIKIT_ENSEMBLES):
        return ScikitEnsemble.of(fitted)
    if not isinstance(classifier, Forest):
        return OwnMembers.of(fitted, X)
    trees = classifier.trees_
    if isinstance(trees, ScikitEnsemble):
        return ScikitEnsemble.of(replace(fitted, classifier=trees.parent))
    assert isinstance(trees, CompiledForest)
    return Preprocessed(trees.among(fitted.places, fitted.n_classes), classifier.checked)


def _abilities_of(classifiers: list[Any]) -> Abilities:
    frozen = [each for each in classifiers if is_frozen(each)]
    if 0 < len(frozen) < len(classifiers):
        raise ValueError("some members are frozen and some are not: freeze all of them, or none")
    if not all(hasattr(each, "classes_") for each in frozen):
        raise ValueError("a FrozenEstimator must hold a classifier that is fitted already")
    return Abilities(
        has_trees=all(isinstance(each, DecisionTreeClassifier) for each in classifiers),
        reads_input=bool(frozen) or any(map(_has_pipeline, classifiers)),
        frozen_classes=tuple(each.classes_ for each in frozen),
    )


def _has_members(classifier: Any) -> bool:
    last = _last_step(classifier)
    return isinstance(last, SCIKIT_ENSEMBLES) or hasattr(last, "predict_members")


def _has_pipeline(classifier: Any) -> bool:
    inner = classifier.get_params().values() if hasattr(classifier, "get_params") else ()
    return any(isinstance(each, Pipeline) for each in (classifier, *inner))


def _last_step(classifier: Any) -> Any:
    if isinstance(classifier, FrozenEstimator):
        return _last_step(classifier.estimator)
    return _last_step(classifier[-1]) if isinstance(classifier, Pipeline) else classifier


def _is_classifier(candidate: Any) -> bool:
    last = _last_step(candidate)
    if isinstance(last, type) or (hasattr(last, "__sklearn_tags__") and is_regressor(last)):
        return False
    outputs = ("predict_members", "predict_proba", "predict")
    return isinstance(last, Ensemble) or any(hasattr(last, method) for method in outputs)
