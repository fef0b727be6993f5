"""A forest that is grown by `growing`, and read by `routing`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from credal_exp.credal.arrays import Bools, Floats, Ints, blocks, map_row_blocks
from credal_exp.credal.work import mapped
from credal_exp.ensembles.fitted import Features, FittedEnsemble
from credal_exp.ensembles.growing import SEED_RANGE, Nodes, grow_forest
from credal_exp.ensembles.ranking import Columns, columns_of
from credal_exp.ensembles.routing import (
    ROWS_PER_PASS,
    Leaves,
    chosen_leaves,
    fill_members,
    mean_shares,
    route,
)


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
        cls, X: Features, y: Ints, n_classes: int, n_trees: int, random_state: Any, **limits: int
    ) -> "CompiledForest":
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

    def _shares_in(self, leaves: Leaves) -> Floats:
        members = np.zeros((leaves.size, self.n_classes))
        fill_members(self.nodes, leaves, members)
        return members.reshape(*leaves.shape[::-1], self.n_classes)

    def _mean(self, X: Features, wanted: Callable[[slice], Bools]) -> Floats:
        def block(rows: slice) -> Floats:
            trees = wanted(rows)
            leaves = route(self.nodes, self._checked_columns(X[rows]), trees)
            return mean_shares(self.nodes, leaves, trees, self.n_classes)

        return map_row_blocks(block, X.shape[0], 1, ROWS_PER_PASS)

    def _checked_columns(self, X: Features) -> Columns:
        if X.shape[1:] != (self.n_features,):
            raise ValueError(f"the forest has {self.n_features} features, but X is {X.shape}")
        return columns_of(X)
