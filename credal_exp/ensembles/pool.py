"""Four forests, pooled and calibrated on forecasts for rows that they never saw."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from credal_exp.credal.arrays import Floats
from credal_exp.credal.pooling import Pool, fit_pool
from credal_exp.ensembles.compiled_forest import tree_seeds
from credal_exp.ensembles.forest import Forest
from credal_exp.ensembles.held_out import out_of_bag_mean
from credal_exp.ensembles.projection import WhitenedProjection
from credal_exp.ensembles.training import Training

LEAF_SIZES = (1, 5)
TRIED_PER_SPLIT: tuple[str | int, ...] = ("sqrt", 4)  # of the features, and of the directions
FOLDS = 5


@dataclass(frozen=True)
class PooledForests:
    """The forests on the features and on their projection, and the way to join their means."""

    encode: Any
    projection: WhitenedProjection
    forests: list[list[Any]]
    pool: Pool

    @classmethod
    def fit(
        cls, training: Training, n_trees: int, denoise: bool, random_state: Any
    ) -> "PooledForests":
        """Grow the forests on the training rows, whose own ensemble has no part in it."""
        rows, seeds = (
            training.encoded,
            iter(tree_seeds(random_state, 1 + 2 * len(LEAF_SIZES)).tolist()),
        )
        projection = WhitenedProjection(next(seeds)).fit(rows.X)
        trainings = [
            [
                replace(
                    rows,
                    X=view,
                    ensemble=Forest(
                        n_trees, min_samples_leaf=leaf, max_features=tried, random_state=next(seeds)
                    ),
                )
                for leaf in LEAF_SIZES
            ]
            for view, tried in zip(
                (rows.X, projection.transform(rows.X)), TRIED_PER_SPLIT, strict=True
            )
        ]
        forecasts = np.stack([_held_out_mean(each) for pair in trainings for each in pair], axis=2)
        known = ~np.isnan(forecasts[:, 0, 0])
        pool = fit_pool(forecasts[known], rows.y[known], denoise)
        return cls(
            training.encode,
            projection,
            [[each.fitted for each in pair] for pair in trainings],
            pool,
        )

    def forecasts(self, X: Floats) -> Floats:
        """Return the four forests' means, as (n, K, 4)."""
        X = self.encode(X)
        pairs = zip((X, self.projection.transform(X)), self.forests, strict=True)
        return np.stack(
            [forest.mean(view) for view, forests in pairs for forest in forests], axis=2
        )


def _held_out_mean(rows: Training) -> Floats:
    """Return the (n, K) mean of members that saw neither a row nor any that is linked with it, or
    NaN where there are none."""
    n, splits = len(rows.y), replace(rows.splits, cv=FOLDS)
    if splits.allow_out_of_bag(rows.y):
        return np.where(
            splits.dependence.unlinked(n)[:, None], out_of_bag_mean(rows.fitted, rows.X), np.nan
        )
    means = np.full((n, len(rows.classes)), np.nan)
    for train, test in splits.folds(rows.X, rows.y):
        means[test] = rows.part(train).fitted.mean(rows.X[test])
    return means
