"""A forest grown by `growing`, and the routing of rows to its leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_random_state

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel, map_row_blocks
from credal_exp.ensembles.fitted import Features, FittedEnsemble
from credal_exp.ensembles.growing import SEED_RANGE, Columns, Nodes, grow_forest

Leaves = NDArray[np.uint32]

ROWS_PER_PASS = 4096


def tree_seeds(random_state: Any, n_trees: int) -> Ints:
    """Return the seeds that scikit-learn's forest would give its trees."""
    return check_random_state(random_state).randint(SEED_RANGE, size=n_trees, dtype=np.intp)


_tree_seeds_of_integer = lru_cache(maxsize=64)(tree_seeds)


@dataclass(frozen=True, eq=False)
class CompiledForest(FittedEnsemble):
    """Trees in flat arrays. Kernels do not check bounds, so every way into one checks shapes."""

    nodes: Nodes
    n_features: int
    n_classes: int

    values_per_call = 1 << 21

    @classmethod
    def grow(
        cls, X: Features, y: Ints, n_classes: int, n_trees: int, random_state: Any, **limits: int
    ) -> "CompiledForest":
        """Grow the trees. `limits` are those of `grow_forest`."""
        draw = _tree_seeds_of_integer if isinstance(random_state, int) else tree_seeds
        seeds = draw(random_state, n_trees)
        y = np.array(y, dtype=np.intp)
        if y.shape != X.shape[:1] or not 0 <= y.min() <= y.max() < n_classes:
            raise ValueError(f"each of the {X.shape[0]} rows needs one of {n_classes} classes")
        return cls(grow_forest(_columns(X), y, n_classes, seeds, **limits), X.shape[1], n_classes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.nodes.roots), self.n_classes

    def members(self, X: Features) -> Floats:
        return _looked_up(self.nodes, self.leaves(X), self.n_classes)

    def mean(self, X: Features) -> Floats:
        return self._mean(X, lambda _: np.ones((1, min(X.shape[0], ROWS_PER_PASS)), dtype=bool))

    def out_of_bag_mean(self, X: Features, rows: Ints) -> Floats:
        """Return the (n, K) mean of the trees that never drew each of the training `rows`, whose
        features are `X`; NaN where there are none."""
        return self._mean(X, lambda block: self.nodes.draws.take(rows[block], axis=1) == 0)

    def counts(self, X: Features) -> Floats:
        leaves = self.leaves(X)
        return _looked_up(self.nodes, leaves, self.n_classes) * self.nodes.size[leaves.T, None]

    def unseen(self, n_rows: int) -> Bools:
        return (self.nodes.draws[:, :n_rows] == 0).T

    def chosen_members(self, X: Features, chosen: Ints) -> Floats:
        leaves = _chosen_leaves(self.nodes, self._checked_columns(X), chosen)
        return _looked_up(self.nodes, leaves, self.n_classes)

    def leaves(self, X: Features) -> Leaves:
        """Return, as (M, n), the leaf of each tree that each row reaches."""
        return _route(self.nodes, self._checked_columns(X), np.ones((1, X.shape[0]), dtype=bool))

    def among(self, places: Ints, n_classes: int) -> "CompiledForest":
        """Return the forest with its classes at these `places` among `n_classes`."""
        if np.array_equal(places, np.arange(n_classes)):
            return self
        width = self.nodes.shares.shape[1]
        classes = places[self.nodes.first_class[:, None] + np.arange(width)]
        nodes = self.nodes._replace(
            starts=self.nodes.starts * width,
            first_class=classes.ravel().astype(np.uint32),
            shares=self.nodes.shares.reshape(-1, 1),
        )
        return CompiledForest(nodes, self.n_features, n_classes)

    def _mean(self, X: Features, wanted: Callable[[slice], Bools]) -> Floats:
        def block(rows: slice) -> Floats:
            trees = wanted(rows)
            leaves = _route(self.nodes, self._checked_columns(X[rows]), trees)
            return _mean_shares(self.nodes, leaves, trees, self.n_classes)

        return map_row_blocks(block, X.shape[0], 1, ROWS_PER_PASS)

    def _checked_columns(self, X: Features) -> Columns:
        if X.shape[1:] != (self.n_features,):
            raise ValueError(f"the forest has {self.n_features} features, but X is {X.shape}")
        return _columns(X)


def _columns(X: Features) -> Columns:
    with np.errstate(over="ignore"):  # a new row that is beyond single precision is beyond each cut
        return np.array((X.toarray() if issparse(X) else X).T, dtype=np.float32, order="C")


@kernel
def _route(nodes: Nodes, columns: Columns, wanted: Bools) -> Leaves:
    """Return the (M, n) leaves, where `wanted`, which is (M, n) or (1, n) for all trees alike.

    Many rows go down a tree together: partitioning them needs no unpredictable branch.
    """
    n = columns.shape[1]
    leaves = np.empty((len(nodes.roots), n), np.uint32)
    rows = np.empty((2, ROWS_PER_PASS), np.uint32)  # a node reads one line and writes the other
    for tree, root in enumerate(nodes.roots):
        for first in range(0, n, ROWS_PER_PASS):
            size, own = 0, wanted[tree % len(wanted)]
            for i in range(first, min(first + ROWS_PER_PASS, n)):
                rows[0, uint64(size)] = i
                size += own[uint64(i)]
            stack = [(root, 0, size, 0)]
            while stack:
                node, start, end, line = stack.pop()
                while start < end and nodes.feature[node] >= 0:
                    feature, threshold = uint64(nodes.feature[node]), nodes.threshold[node]
                    gaps_go_left, low, high = nodes.gaps_go_left[node], start, end
                    source, target = uint64(line), uint64(1 - line)
                    for i in range(start, end):
                        row = rows[source, uint64(i)]
                        value = columns[feature, row]
                        goes_left = not value > threshold if gaps_go_left else value <= threshold
                        rows[target, uint64(low)] = rows[target, uint64(high - 1)] = row
                        low += goes_left
                        high += goes_left - 1
                    line = 1 - line
                    if low < end:
                        stack.append((np.intp(nodes.link[node]), low, end, line))
                    node, end = node + 1, low
                for i in range(start, end):
                    leaves[tree, rows[uint64(line), uint64(i)]] = nodes.link[node]
    return leaves


@kernel
def _looked_up(nodes: Nodes, leaves: Leaves, n_classes: int) -> Floats:
    (M, n), starts, first_class, shares = (
        leaves.shape,
        nodes.starts,
        nodes.first_class,
        nodes.shares,
    )
    members = np.zeros((n, M, n_classes))
    for i in range(n):
        for m in range(M):
            for line in range(starts[leaves[m, i]], starts[leaves[m, i] + uint64(1)]):
                first = uint64(first_class[uint64(line)])
                for k in range(shares.shape[1]):
                    members[i, m, first + uint64(k)] = shares[uint64(line), k]
    return members


@kernel
def _chosen_leaves(nodes: Nodes, columns: Columns, chosen: Ints) -> Leaves:
    n, count = chosen.shape
    wanted = np.zeros((len(nodes.roots), n), np.bool_)
    for i in range(n):
        for j in range(count):
            wanted[chosen[i, j], i] = True
    leaves, picked = _route(nodes, columns, wanted), np.empty((count, n), np.uint32)
    for i in range(n):
        for j in range(count):
            picked[j, i] = leaves[chosen[i, j], i]
    return picked


@kernel
def _mean_shares(nodes: Nodes, leaves: Leaves, wanted: Bools, n_classes: int) -> Floats:
    (M, n), starts, first_class, shares = (
        leaves.shape,
        nodes.starts,
        nodes.first_class,
        nodes.shares,
    )
    sums, counts = np.zeros((n, n_classes)), np.zeros((n, 1))
    for m in range(M):
        own = wanted[m % len(wanted)]
        for i in range(n):
            if own[i]:
                counts[i, 0] += 1
                for line in range(starts[leaves[m, i]], starts[leaves[m, i] + uint64(1)]):
                    first = uint64(first_class[uint64(line)])
                    for k in range(shares.shape[1]):
                        sums[i, first + uint64(k)] += shares[uint64(line), k]
    return sums / counts
