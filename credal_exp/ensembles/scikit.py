"""Fitted scikit-learn classifiers as members."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import BaggingClassifier
from sklearn.utils.validation import validate_data

from credal_exp.credal.arrays import Bools, Floats, Ints, gathered
from credal_exp.credal.checks import check_members
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of


@dataclass(frozen=True, eq=False)
class ScikitEnsemble(FittedEnsemble):
    """Classifiers, the place of each one's classes among the K, and the ensemble they came from."""

    classifiers: list[Any]
    places: list[Ints]
    n_classes: int
    parent: Any = None

    @classmethod
    def of_list(cls, classifiers: list[Any], classes: NDArray[Any]) -> "ScikitEnsemble":
        """Wrap classifiers whose labels are among the sorted `classes`."""
        places = [np.searchsorted(classes, member.classes_) for member in classifiers]
        return cls(classifiers, places, len(classes))

    @classmethod
    def of_parent(cls, parent: Any, classes: NDArray[Any]) -> "ScikitEnsemble":
        """Wrap a forest or a bagging ensemble, whose members know classes by their position."""
        place = np.searchsorted(classes, parent.classes_)
        places = [place[member.classes_.astype(np.intp)] for member in parent.estimators_]
        return cls(parent.estimators_, places, len(classes), parent)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.classifiers), self.n_classes

    def members(self, X: Features) -> Floats:
        if self.parent is None or isinstance(self.parent, BaggingClassifier):
            return check_members(self._stacked(lambda member, x: member.predict_proba(x), X))
        return self._stacked(lambda tree, x: tree.predict_proba(x, check_input=False), X)

    def counts(self, X: Features) -> Floats:
        def leaf_counts(member: Any, x: Features) -> Floats:
            if not hasattr(member, "tree_"):
                raise ValueError(f"the cautious forest needs trees, not {type(member).__name__}")
            leaves = member.apply(x)  # `value` holds fractions, not counts
            return (
                member.tree_.value[leaves, 0] * member.tree_.weighted_n_node_samples[leaves, None]
            )

        return self._stacked(leaf_counts, X)

    def unseen(self, n_rows: int) -> Bools:
        unseen = np.zeros((n_rows, len(self.classifiers)), dtype=bool)
        for m, rows in enumerate(getattr(self.parent, "estimators_samples_", [])):
            unseen[:, m] = np.bincount(rows, minlength=n_rows) == 0
        return unseen

    def _stacked(self, output: Callable[[Any, Features], Floats], X: Features) -> Floats:
        features = getattr(self.parent, "estimators_features_", None)
        if self.parent is not None:
            dtype = np.float32 if features is None else None
            options = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "dtype": dtype}
            X = validate_data(self.parent, X, reset=False, **options)
        stacked = np.zeros((X.shape[0], *self.shape))
        for m, (member, place) in enumerate(zip(self.classifiers, self.places, strict=True)):
            columns = slice(None) if len(place) == self.n_classes else place
            stacked[:, m, columns] = output(member, X if features is None else X[:, features[m]])
        return stacked


@dataclass(frozen=True, eq=False)
class Preprocessed(FittedEnsemble):
    """An ensemble behind the fitted first steps of a pipeline."""

    steps: Any
    ensemble: FittedEnsemble

    @property
    def shape(self) -> tuple[int, int]:
        return self.ensemble.shape

    def members(self, X: Features) -> Floats:
        return self.ensemble.members(self._input(X))

    def mean(self, X: Features) -> Floats:
        return gathered(
            lambda rows: self.ensemble.mean(self._input(X, rows)), X.shape[0], 1, 1 << 14
        )

    def chosen_members(self, X: Features, chosen: Ints) -> Floats:
        return self.ensemble.chosen_members(self._input(X), chosen)

    def counts(self, X: Features) -> Floats:
        return self.ensemble.counts(self._input(X))

    def _input(self, X: Features, rows: slice = slice(None)) -> Features:
        return self.steps.transform(rows_of(X, rows))

    def unseen(self, n_rows: int) -> Bools:
        return self.ensemble.unseen(n_rows)
