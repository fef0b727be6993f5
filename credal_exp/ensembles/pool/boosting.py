"""Gradient-boosted trees. scikit-learn grows them, and the compiled forest predicts by them.

A tree cuts along one feature, and needs hundreds of cuts to follow a ratio or a sum of several. So
the trees also get the best linear discriminants of the features' logarithms.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.ensembles.forest.compiled import CompiledForest
from credal_exp.ensembles.forest.growing import Nodes
from credal_exp.ensembles.nearness import Standardiser
from credal_exp.ensembles.pool.forecasters import UNSEEN, fit_linear_discriminant
from credal_exp.threads import one_openmp_thread

SETTINGS = {
    "learning_rate": 0.2,
    "max_leaf_nodes": 12,
    "l2_regularization": 5,
    "max_features": 0.5,
    "max_bins": 127,
}
MOST_ROUNDS, MOST_TREES = 400, 2000  # a round grows a tree for each class
FEWEST_ROUNDS = 50  # with more classes than allow so many, nothing is boosted
FEWEST_ROWS = 500  # on each side of a fold: fewer could not show a gain
MOST_CUT, MOST_COMBINED = 48, 256  # features that the trees see, and that the discriminants do
DISCRIMINANTS = 2
SHRINKAGE = 0.001  # of their covariance: a ratio can vary far less than its two sides do
SMALL_SHARE = 0.02  # of a feature's sizes: below those, its logarithm turns into a line through 0


@dataclass(frozen=True, eq=False)
class TreeFeatures:
    """The first `n_cut` of C `columns`, and arsinh(columns / `scales`) @ (C, D) `directions`."""

    columns: Ints
    n_cut: int
    scales: Floats
    directions: Floats

    @classmethod
    def of(cls, X: Floats, y: Ints, n_classes: int, row_weights: Floats | None) -> TreeFeatures:
        """Return the features of training rows: first those that tell the classes apart best."""
        sizes = [np.abs(column[column != 0]) for column in X.T]
        scales = np.array([np.quantile(s, SMALL_SHARE) / 2 if len(s) else 1 for s in sizes], float)
        logarithms = np.arcsinh(X / scales)
        standardiser = Standardiser.of(logarithms)
        Z = standardiser(logarithms)
        Z -= Z.mean(axis=0)
        members = y == np.arange(n_classes)[:, None]
        between = (1 / np.maximum(members.sum(axis=1), 1)) @ (members @ Z) ** 2
        columns = np.argsort(-between / (Z.var(axis=0) + 1e-12), kind="stable")[:MOST_COMBINED]
        discriminant = fit_linear_discriminant(Z[:, columns], y, n_classes, row_weights, SHRINKAGE)
        weights = discriminant.coefficients
        weights -= weights.mean(axis=1, keepdims=True)
        axes = np.linalg.svd(Z[:, columns] @ weights, full_matrices=False).Vh
        directions = weights @ axes[: min(DISCRIMINANTS, n_classes - 1)].T
        directions /= standardiser.scale[columns, None]
        return cls(columns, min(len(columns), MOST_CUT), scales[columns], directions)

    def __call__(self, X: Floats) -> Floats:
        X = X[:, self.columns]
        combined = np.arcsinh(X / self.scales) @ self.directions
        return np.hstack([X[:, : self.n_cut], combined], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """The softmax of `offsets` and the sum of the `trees`, whose leaves each add to one class."""

    features: TreeFeatures
    trees: Nodes
    offsets: Floats

    def mean(self, X: Floats) -> Floats:
        """Return (n, K) probabilities."""
        width = self.features.n_cut + self.features.directions.shape[1]
        forest = CompiledForest(self.trees, width, len(self.offsets))
        return softmax(self.offsets + len(self.trees.roots) * forest.mean(self.features(X)), axis=1)


def is_worth_trying(y: Ints, held_out: Ints, n_classes: int) -> bool:
    """Return whether boosting on rows of the classes `y` is affordable, and whether rows of the
    classes `held_out` could show a gain."""
    is_affordable = MOST_TREES // n_classes >= FEWEST_ROUNDS
    n_rows = min(len(y), int(np.isin(held_out, y).sum()))
    return bool(is_affordable and n_rows >= FEWEST_ROWS and y.min() < y.max())


def fit_boosted_trees(
    X: Floats,
    y: Ints,
    n_classes: int,
    weights: Floats | None,
    seed: int,
    stop: int | tuple[Floats, Ints, Floats | None],
) -> tuple[BoostedTrees, int]:
    """Return the trees and their number of rounds. They `stop` after so many, or where they
    forecast some held-out rows, with their classes and any weights, best."""
    features = TreeFeatures.of(X, y, n_classes, weights)
    trees = HistGradientBoostingClassifier(**SETTINGS, random_state=seed)
    held_out: dict[str, Any] = {}
    if isinstance(stop, int):
        trees.set_params(max_iter=stop, early_stopping=False)
    else:
        trees.set_params(max_iter=min(MOST_ROUNDS, MOST_TREES // n_classes), early_stopping=True)
        known = np.isin(stop[1], y)
        held_out = {"X_val": features(stop[0][known]), "y_val": stop[1][known]}
        held_out["sample_weight_val"] = None if stop[2] is None else stop[2][known]
    with one_openmp_thread():
        trees.fit(features(X), y, weights, **held_out)
    rounds = stop if isinstance(stop, int) else max(int(np.argmax(trees.validation_score_)), 1)
    return BoostedTrees(features, *as_nodes(trees, rounds, n_classes)), rounds


def as_nodes(fitted: Any, rounds: int, n_classes: int) -> tuple[Nodes, Floats]:
    """Return the trees of scikit-learn's first `rounds`, and each class's offset.

    It has no public way to its trees, so a test compares their forecasts with its own.
    """
    scored = fitted.classes_[-fitted.n_trees_per_iteration_ :]  # of two classes, the first scores 0
    offsets = np.full(n_classes, UNSEEN)
    offsets[fitted.classes_], offsets[scored] = 0, fitted._baseline_prediction.ravel()
    trees = [tree.nodes for each in fitted._predictors[:rounds] for tree in each]
    nodes, sizes = np.concatenate(trees), np.array([len(tree) for tree in trees])
    roots, is_leaf = sizes.cumsum() - sizes, nodes["is_leaf"].astype(bool)
    link = np.where(is_leaf, is_leaf.cumsum() - 1, roots.repeat(sizes) + nodes["right"])
    converted = Nodes(
        roots=roots,
        feature=np.where(is_leaf, -1, nodes["feature_idx"]).astype(np.int32),
        link=link.astype(np.int32),
        threshold=nodes["num_threshold"].copy(),
        gaps_go_left=np.zeros(len(nodes), bool),
        starts=np.arange(is_leaf.sum() + 1),
        first_class=np.resize(scored, len(trees)).repeat(sizes)[is_leaf].astype(np.uint32),
        shares=nodes["value"][is_leaf, None],
        size=nodes["count"][is_leaf].astype(np.float64),
    )
    return converted, offsets
