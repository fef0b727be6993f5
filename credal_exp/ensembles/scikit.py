"""Fitted classifiers that follow scikit-learn's conventions, as members."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.utils.validation import validate_data

from credal_exp.credal.arrays import Bools, Floats, Ints, map_row_blocks
from credal_exp.credal.checks import check_members
from credal_exp.ensembles.classifiers import FittedClassifier
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of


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
    def of(cls, fitted: FittedClassifier) -> "ScikitEnsemble":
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
    def of(cls, classifier: FittedClassifier, X: Features) -> "OwnMembers":
        """Wrap a classifier, and count its members on a row of `X`."""
        return cls(
            classifier, classifier.output("predict_members", rows_of(X, slice(1)), 3).shape[1]
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_members, self.classifier.n_classes

    def members(self, X: Features) -> Floats:
        return check_members(self.classifier.output("predict_members", X, ndim=3))


@dataclass(frozen=True, eq=False)
class Preprocessed(FittedEnsemble):
    """An ensemble behind a `transform`: the first steps of a pipeline, or a check of the input."""

    transform: Callable[[Features], Features]
    ensemble: FittedEnsemble
    is_pipeline: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.ensemble.shape

    @property
    def runs_users_code(self) -> bool:
        return self.is_pipeline or self.ensemble.runs_users_code

    @property
    def noise(self) -> float:
        return self.ensemble.noise

    def denoised(self) -> FittedEnsemble:
        return replace(self, ensemble=self.ensemble.denoised())

    def own_held_out(self) -> Iterator[tuple[Ints, Floats]]:
        return self.ensemble.own_held_out()

    def members(self, X: Features) -> Floats:
        return self.ensemble.members(self._input(X))

    def mean(self, X: Features) -> Floats:
        return map_row_blocks(
            lambda rows: self.ensemble.mean(self._input(rows_of(X, rows))), X.shape[0], 1, 1 << 14
        )

    def chosen_members(self, X: Features, chosen: Ints) -> Floats:
        return self.ensemble.chosen_members(self._input(X), chosen)

    def counts(self, X: Features) -> Floats:
        return self.ensemble.counts(self._input(X))

    def unseen(self, n_rows: int) -> Bools:
        return self.ensemble.unseen(n_rows)

    def _input(self, X: Features) -> Features:
        transformed = self.transform(X)
        transformed = transformed if hasattr(transformed, "shape") else np.asarray(transformed)
        if transformed.shape[0] != X.shape[0]:
            raise ValueError(f"the pipeline made {transformed.shape[0]} rows of {X.shape[0]}")
        return transformed


def _leaf_counts(member: FittedClassifier, X: Features) -> Floats:
    tree = member.classifier
    if not hasattr(tree, "tree_"):
        raise ValueError(f"the cautious forest needs trees, not {type(tree).__name__}")
    leaves = tree.apply(X)  # `value` holds fractions, not counts
    return member.placed(
        tree.tree_.value[leaves, 0] * tree.tree_.weighted_n_node_samples[leaves, None]
    )
