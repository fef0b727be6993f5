"""Fitted classifiers that follow scikit-learn's conventions, as members."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import validate_data

from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.credal.checks import check_members
from credal_exp.ensembles.interface import FittedEnsemble
from credal_exp.errors import UserError
from credal_exp.rows import rows_of


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    """A classifier, and the `places` of the classes that it knows among all `n_classes`."""

    classifier: Any
    places: Ints
    n_classes: int

    @classmethod
    def of(cls, classifier: Any, classes: NDArray[Any]) -> FittedClassifier:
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
    classifier: Any,
    X: Features,
    y: Ints,
    classes: NDArray[Any],
    weights: Floats | None = None,
    **options: Any,
) -> FittedClassifier:
    """Fit a fresh copy on the labels `classes[y]`."""
    present, codes = np.unique(y, return_inverse=True)
    fitted = clone(classifier, safe=False)
    if weights is not None and not isinstance(classifier, FrozenEstimator):
        options[_weights_parameter(classifier)] = weights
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


def _weights_parameter(classifier: Any) -> str:
    if isinstance(classifier, Pipeline):
        name, last = classifier.steps[-1]
        return f"{name}__{_weights_parameter(last)}"
    parameters = signature(classifier.fit).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    if "sample_weight" not in parameters and not takes_any:
        raise UserError(
            f"the rows have weights, but {type(classifier).__name__}.fit takes no sample_weight"
        )
    return "sample_weight"


def with_seed(classifier: Any, random_state: Any) -> Any:
    """Return a fresh copy in which every `random_state` that was None is set."""
    fresh = clone(classifier, safe=False)
    parameters = fresh.get_params() if hasattr(fresh, "set_params") else {}
    unset = [name for name, v in parameters.items() if name.endswith("random_state") and v is None]
    if unset:
        fresh.set_params(**dict.fromkeys(unset, random_state))
    return fresh


@dataclass(frozen=True, eq=False)
class ClassifierList(FittedEnsemble):
    """A member for each classifier. `out_of_bag` is (n, M), if they were fitted on bootstraps."""

    classifiers: list[FittedClassifier]
    out_of_bag: Bools | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.classifiers), self.classifiers[0].n_classes

    def members(self, X: Features) -> Floats:
        return check_members(self._stacked(FittedClassifier.probabilities, X))

    def counts(self, X: Features) -> Floats:
        return self._stacked(_leaf_counts, X)

    def unseen(self, n_rows: int) -> Bools:
        return super().unseen(n_rows) if self.out_of_bag is None else self.out_of_bag

    def _inputs(self, X: Features) -> Iterator[Features]:
        return (X for _ in self.classifiers)

    def _stacked(
        self, output: Callable[[FittedClassifier, Features], Floats], X: Features
    ) -> Floats:
        stacked = np.empty((X.shape[0], *self.shape))
        for m, (member, own) in enumerate(zip(self.classifiers, self._inputs(X), strict=True)):
            stacked[:, m] = output(member, own)
        return stacked


@dataclass(frozen=True, eq=False)
class ScikitEnsemble(ClassifierList):
    """The members of scikit-learn's random forest, extra trees or bagging."""

    parent: Any = None

    @classmethod
    def of(cls, fitted: FittedClassifier) -> ScikitEnsemble:
        """Wrap a fitted ensemble, whose members know classes by their position."""
        members = [
            FittedClassifier(each, fitted.places[each.classes_.astype(np.intp)], fitted.n_classes)
            for each in fitted.classifier.estimators_
        ]
        return cls(members, parent=fitted.classifier)

    def members(self, X: Features) -> Floats:
        if isinstance(self.parent, BaggingClassifier):
            return super().members(X)
        return self._stacked(
            lambda tree, x: tree.placed(tree.classifier.predict_proba(x, check_input=False)), X
        )

    def unseen(self, n_rows: int) -> Bools:
        samples = self.parent.estimators_samples_
        return np.column_stack([np.bincount(rows, minlength=n_rows) == 0 for rows in samples])

    def _inputs(self, X: Features) -> Iterator[Features]:
        features = getattr(self.parent, "estimators_features_", None)
        dtype = np.float32 if features is None else None
        options = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "dtype": dtype}
        X = validate_data(self.parent, X, reset=False, **options)
        return super()._inputs(X) if features is None else (X[:, own] for own in features)


@dataclass(frozen=True, eq=False)
class OwnMembers(FittedEnsemble):
    """A classifier that has `predict_members`."""

    classifier: FittedClassifier
    n_members: int

    @classmethod
    def of(cls, classifier: FittedClassifier, X: Features) -> OwnMembers:
        """Wrap a classifier, and count its members on a row of `X`."""
        return cls(
            classifier, classifier.output("predict_members", rows_of(X, slice(1)), 3).shape[1]
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_members, self.classifier.n_classes

    def members(self, X: Features) -> Floats:
        return check_members(self.classifier.output("predict_members", X, ndim=3))


def _leaf_counts(member: FittedClassifier, X: Features) -> Floats:
    tree = member.classifier
    if not hasattr(tree, "tree_"):
        raise UserError(f"the cautious forest needs trees, not {type(tree).__name__}")
    leaves = tree.apply(X)  # `value` holds fractions, not counts
    return member.placed(
        tree.tree_.value[leaves, 0] * tree.tree_.weighted_n_node_samples[leaves, None]
    )
