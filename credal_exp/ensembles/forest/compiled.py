"""A compiled forest: sending rows down its trees, and reading the leaves that they reach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from credal_exp.credal.arrays import Bools, Features, Floats, Ints, blocks, inlined, kernel
from credal_exp.ensembles.forest.growing import SEED_RANGE, Columns, Nodes, columns_of, grow_forest
from credal_exp.ensembles.interface import FittedEnsemble
from credal_exp.threads import map_in_threads, mapped

Leaves = NDArray[np.uint32]

ROWS_PER_PASS = 4096
FEW_ROWS = 8  # below which partitioning them costs more than it saves
SMALL_TREE = 64  # nodes, up to which showing all rows to each node beats partitioning them


@kernel
def route(nodes: Nodes, columns: Columns, wanted: Bools) -> Leaves:
    """Return the (M, n) leaves, where `wanted`, which is (M, n) or (1, n) for all trees alike."""
    n = columns.shape[1]
    leaves = np.empty((len(nodes.roots), n), np.uint32)
    if len(wanted) == 1 and len(nodes.link) <= min(n, SMALL_TREE) * len(nodes.roots):
        for tree, root in enumerate(nodes.roots):
            _past_every_node(nodes, columns, root, leaves[tree])
        return leaves
    rows = np.empty((2, min(n, ROWS_PER_PASS) + 1), np.uint32)
    few, waiting = np.empty_like(rows), np.empty((rows.shape[1], 4), np.intp)
    for tree, root in enumerate(nodes.roots):
        own = wanted[tree % len(wanted)]
        for first in range(0, n, ROWS_PER_PASS):
            size = 0
            for i in range(first, min(first + ROWS_PER_PASS, n)):
                rows[0, uint64(size)] = i
                size += own[uint64(i)]
            n_few = _down_together(nodes, columns, root, rows, size, waiting, leaves[tree], few)
            _down_in_step(nodes, columns, few, n_few, leaves[tree])
    return leaves


@inlined
def _past_every_node(nodes: Nodes, columns: Columns, node: int, places: Leaves) -> None:
    """Let each node of a tree in turn move on the rows that are at it, which the processor does
    for many at once. `places` end up as the rows' leaves.

    Every place is written, if only by adding 0. Choosing which to write takes three times as long.
    """
    for i in range(len(places)):
        places[i] = node
    last = node
    while node < last or nodes.feature[node] >= 0:
        if nodes.feature[node] >= 0:
            own, jump = np.uint32(node), np.uint32(nodes.link[node] - node)
            values, threshold = columns[nodes.feature[node]], _rounded_down(nodes.threshold[node])
            gaps_go_left, last = nodes.gaps_go_left[node], max(last, nodes.link[node])
            for i in range(len(places)):
                goes_left = (values[i] <= threshold) | (np.isnan(values[i]) & gaps_go_left)
                step = np.uint32(1) if goes_left else jump
                places[i] = np.uint32(places[i] + (step if places[i] == own else np.uint32(0)))
        node += 1
    for i in range(len(places)):
        places[i] = nodes.link[places[i]]


@inlined
def _rounded_down(threshold: float) -> Any:
    """Return the number in single precision that splits such numbers as the threshold does."""
    single = np.float32(threshold)
    return single if single <= threshold else np.nextafter(single, np.float32(-np.inf))


@inlined
def _down_together(
    nodes: Nodes,
    columns: Columns,
    node: int,
    rows: Leaves,
    end: int,
    waiting: Ints,
    leaves: Leaves,
    few: Leaves,
) -> int:
    """Partition rows at each node, from one line of `rows` to the other, and note their `leaves`.

    Rows that become too few for that are listed in `few`, with their nodes. Return how many.
    """
    start = line = n_waiting = n_few = 0
    while True:
        source, target = uint64(line), uint64(1 - line)
        if nodes.feature[node] < 0:
            for i in range(start, end):
                leaves[rows[source, uint64(i)]] = nodes.link[node]
        elif end - start < FEW_ROWS:
            for i in range(start, end):
                few[0, uint64(n_few)], few[1, uint64(n_few)] = rows[source, uint64(i)], node
                n_few += 1
        else:
            feature, threshold = uint64(nodes.feature[node]), nodes.threshold[node]
            gaps_go_left, low, high = nodes.gaps_go_left[node], start, end
            for i in range(start, end):
                row = rows[source, uint64(i)]
                value = columns[feature, row]
                goes_left = not value > threshold if gaps_go_left else value <= threshold
                rows[target, uint64(low)] = rows[target, uint64(high - 1)] = row
                low, high = low + goes_left, high + goes_left - 1
            waiting[n_waiting, 0], waiting[n_waiting, 1] = nodes.link[node], low
            waiting[n_waiting, 2], waiting[n_waiting, 3] = end, 1 - line
            node, n_waiting, end, line = node + 1, n_waiting + (low < end), low, 1 - line
            continue
        if not n_waiting:
            return n_few
        n_waiting -= 1
        node, start, end, line = waiting[n_waiting]


@inlined
def _down_in_step(nodes: Nodes, columns: Columns, few: Leaves, size: int, leaves: Leaves) -> None:
    """Move each row a node further, until all are in leaves. No branch here is unpredictable."""
    while size:
        count, size = size, 0
        for i in range(count):
            row, node = few[0, i], few[1, i]
            value, right = columns[uint64(nodes.feature[node]), row], np.uint32(nodes.link[node])
            goes_left = (value <= nodes.threshold[node]) | (
                np.isnan(value) & nodes.gaps_go_left[node]
            )
            node = np.uint32(right + (node + 1 - right) * goes_left)
            few[0, uint64(size)], few[1, uint64(size)], leaves[row] = row, node, nodes.link[node]
            size += nodes.feature[node] >= 0


@kernel
def chosen_leaves(nodes: Nodes, columns: Columns, chosen: Ints) -> Leaves:
    """Return, as (m, n), the leaves of the trees that (n, m) `chosen` names for each row."""
    n, count = chosen.shape
    wanted = np.zeros((len(nodes.roots), n), np.bool_)
    for i in range(n):
        for j in range(count):
            wanted[chosen[i, j], i] = True
    leaves, picked = route(nodes, columns, wanted), np.empty((count, n), np.uint32)
    for i in range(n):
        for j in range(count):
            picked[j, i] = leaves[chosen[i, j], i]
    return picked


@kernel
def fill_members(nodes: Nodes, leaves: Leaves, members: Floats) -> None:
    """Add the class shares of (M, n) leaves to (n × M, K) `members`."""
    M, n = leaves.shape
    for i in range(n):
        for m in range(M):
            _add_shares(nodes, leaves[m, i], members, i * M + m)


@kernel
def mean_shares(nodes: Nodes, leaves: Leaves, wanted: Bools, n_classes: int) -> Floats:
    """Return the (n, K) mean class shares of the `wanted` ones of (M, n) leaves."""
    M, n = leaves.shape
    sums, counts = np.zeros((n, n_classes)), np.zeros((n, 1))
    for m in range(M):
        own = wanted[m % len(wanted)]
        for i in range(n):
            if own[i]:
                counts[i, 0] += 1
                _add_shares(nodes, leaves[m, i], sums, i)
    return sums / counts


@inlined
def _add_shares(nodes: Nodes, leaf: int, sums: Floats, row: int) -> None:
    if nodes.shares.shape[1] > 1:
        for k in range(nodes.shares.shape[1]):
            sums[uint64(row), k] += nodes.shares[leaf, k]
    else:
        for line in range(nodes.starts[leaf], nodes.starts[leaf + uint64(1)]):
            sums[uint64(row), nodes.first_class[uint64(line)]] += nodes.shares[uint64(line), 0]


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
    runs_users_code = False

    @classmethod
    def grow(
        cls, X: Features, y: Ints, n_classes: int, n_trees: int, random_state: Any, **limits: Any
    ) -> CompiledForest:
        """Grow the trees. `limits` are those of `grow_forest`."""
        draw = _tree_seeds_of_integer if isinstance(random_state, int) else tree_seeds
        seeds = draw(random_state, n_trees)
        y = np.array(y, dtype=np.intp)
        if y.shape != X.shape[:1] or not 0 <= y.min() <= y.max() < n_classes:
            raise ValueError(f"each of the {X.shape[0]} rows needs one of {n_classes} classes")
        return cls(grow_forest(X, y, n_classes, seeds, **limits), X.shape[1], n_classes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.nodes.roots), self.n_classes

    def members(self, X: Features) -> Floats:
        members = np.zeros((X.shape[0], *self.shape))

        def fill(rows: slice) -> None:
            fill_members(
                self.nodes, self.leaves(X[rows]), members[rows].reshape(-1, self.n_classes)
            )

        list(mapped(fill, blocks(len(members), 1, ROWS_PER_PASS)))
        return members

    def mean(self, X: Features) -> Floats:
        return self._mean(X, lambda _: np.ones((1, min(X.shape[0], ROWS_PER_PASS)), dtype=bool))

    def out_of_bag_mean(self, X: Features, rows: Ints) -> Floats:
        """Return the (n, K) mean of the trees that never drew each of the training `rows`, whose
        features are `X`; NaN where there are none."""
        return self._mean(X, lambda block: self.nodes.draws.take(rows[block], axis=1) == 0)

    def counts(self, X: Features) -> Floats:
        leaves = self.leaves(X)
        return self._shares_in(leaves) * self.nodes.size[leaves.T, None]

    def unseen(self, n_rows: int) -> Bools:
        return (self.nodes.draws[:, :n_rows] == 0).T

    def chosen_members(self, X: Features, chosen: Ints) -> Floats:
        leaves = chosen_leaves(self.nodes, self._checked_columns(X), chosen)
        return self._shares_in(leaves)

    def leaves(self, X: Features) -> Leaves:
        """Return, as (M, n), the leaf of each tree that each row reaches."""
        return route(self.nodes, self._checked_columns(X), np.ones((1, X.shape[0]), dtype=bool))

    def among(self, places: Ints, n_classes: int) -> CompiledForest:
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

    def _shares_in(self, leaves: Leaves) -> Floats:
        members = np.zeros((leaves.size, self.n_classes))
        fill_members(self.nodes, leaves, members)
        return members.reshape(*leaves.shape[::-1], self.n_classes)

    def _mean(self, X: Features, wanted: Callable[[slice], Bools]) -> Floats:
        def block(rows: slice) -> Floats:
            trees = wanted(rows)
            leaves = route(self.nodes, self._checked_columns(X[rows]), trees)
            return mean_shares(self.nodes, leaves, trees, self.n_classes)

        return map_in_threads(block, X.shape[0], 1, ROWS_PER_PASS)

    def _checked_columns(self, X: Features) -> Columns:
        if X.shape[1:] != (self.n_features,):
            raise ValueError(f"the forest has {self.n_features} features, but X is {X.shape}")
        return columns_of(X)
