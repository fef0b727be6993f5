"""Uncertainty sampling (section 6.1.1): Figs. 3 and 4."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.distances import Distance
from credal_exp.credal.scores import Score
from credal_exp.credal.ties import TIE, ascending
from credal_exp.metrics.standard_errors import MERIT, jackknife_variances
from credal_exp.options.base import Count, option
from credal_exp.options.shared import Settings
from credal_exp.tasks.curves import Contest, CurveNames, CurveTask
from credal_exp.tasks.folds import Fold, FoldRows
from credal_exp.tasks.plans import Plan

START_PER_CENT = 3
MOST_POINTS = 400


class Sampling(CurveTask):
    """Start from 3% of the rows, and label the least sure of the pool, batch by batch."""

    other_defaults = {"folds": 5, "repeats": 10}

    batch: Count | None = option(
        None,
        "the rows labelled at a time; null is 3, or 5 for a pool of 500 or more, "
        f"or as many as keep a curve to {MOST_POINTS} points",
    )

    def plan(self, settings: Settings) -> Plan:
        names = CurveNames("mean_accuracy", "batch", "used_budget")
        return self.plan_curves(settings, partial(evaluate_fold, batch=self.batch), names, growth=2)


def evaluate_fold(fold: Fold, contest: Contest, batch: int | None) -> Arrays:
    """Return the curves of one fold, each as (distances, scores, …)."""
    split = fold.split()
    order = split.random.permutation(len(split.training.y))
    rows, X_test = split.training.encoded.part(order), split.training.encode(split.X_test)
    split, pool_size = split._replace(training=rows, X_test=X_test), _pool_size(fold, len(order))
    batch = max(1, min(batch or _usual_batch(fold), pool_size))

    distances, scores = contest.distances, contest.scores
    queries = [_query(split, contest, d, s, pool_size, batch) for d in distances for s in scores]
    best, chosen_score = (
        np.reshape(each, (len(distances), len(scores), *each[0].shape))
        for each in zip(*queries, strict=True)
    )
    budget = pool_size // batch
    stops = chosen_score[:, :, None] > contest.thresholds[:, None] + TIE
    stops[..., : budget // 100 + 1] = False
    stop, stopped = stops.argmax(axis=3), stops.any(axis=3)
    best_with_all = np.array([contest.best_and_scores(rows, X_test, d, [])[0] for d in distances])
    by_batch, with_all = (contest.outcomes(each, split.y_test) for each in (best, best_with_all))
    used_budget = np.where(stopped, stop / max(budget, 1), 1.0)

    def curves_of(kept: Bools) -> Arrays:
        curves = {"chosen_score": chosen_score, "used_budget": used_budget}
        weights = split.test_weights * kept
        for name, values in by_batch.items():
            curves[name] = _weighted_mean(values, weights)
            curves[f"mean_{name}"] = curves[name].mean(axis=-1)
            at_stop = np.take_along_axis(curves[name], stop, axis=2)
            at_end = _weighted_mean(with_all[name], weights)[:, None, None]
            curves[f"threshold_{name}"] = np.where(stopped, at_stop, at_end)
        return curves | {
            MERIT: -curves["mean_cost"] if "cost" in curves else curves["mean_accuracy"]
        }

    result, shared = curves_of(np.ones(len(split.test), bool)), fold.shared_rows(split.test)
    return result | jackknife_variances(shared, curves_of) if shared else result


def _weighted_mean(values: NDArray[Any], weights: Floats) -> Floats:
    return np.einsum("...n,n", values, weights) / weights.sum()


def _usual_batch(fold: Fold) -> int:
    """Return the paper's batch, or a larger one if a curve would have too many points."""
    largest = max(_pool_size(fold, len(train)) for train, _ in fold.all_splits())
    return max(3 if _pool_size(fold, None) < 500 else 5, largest // MOST_POINTS + 1)


def _pool_size(fold: Fold, n_training: int | None) -> int:
    """Return how many training rows are not labelled at the start: with five folds, 77% of all
    rows. Without `n_training`, it is the size that all folds have, or have about."""
    n, k = len(fold.data.y), fold.n_folds
    smallest = n - math.ceil(n / k)
    if k > 1 and (n_training is None or n_training in (smallest, smallest + 1)):
        return min(n * ((100 - START_PER_CENT) * k - 100) // (100 * k), smallest - 1)
    return (100 - START_PER_CENT) * (n_training or n) // 100


def _query(
    split: FoldRows, contest: Contest, distance: Distance, score: Score, pool_size: int, batch: int
) -> tuple[Ints, Floats]:
    """Return the test rows' predictions after each batch, and the batch's mean score."""
    rows = split.training
    pool, labelled = np.split(np.arange(len(rows.y)), [pool_size])
    best, chosen_score = [], [np.nan]
    while True:
        training = rows.part(labelled)
        best.append(contest.best_and_scores(training, split.X_test, distance, [])[0])
        if len(pool) < batch:
            return np.array(best, np.int16), np.array(chosen_score)
        _, (sureness,) = contest.best_and_scores(training, rows.X[pool], distance, [score])
        chosen = ascending(sureness)[:batch]
        chosen_score.append(sureness[chosen].mean())
        # The bootstrap depends on the order of the rows, so they are never reordered.
        labelled, pool = np.append(labelled, pool[chosen]), np.delete(pool, chosen)
