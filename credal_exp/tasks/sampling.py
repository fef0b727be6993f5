"""Uncertainty sampling (section 6.1.1): Figs. 3 and 4."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats
from credal_exp.credal.scores import SCORES
from credal_exp.credal.ties import TIE, ascending
from credal_exp.ensembles.fitted import FittedEnsemble
from credal_exp.tasks.averages import estimate, tidy_table
from credal_exp.tasks.base import Plan, Tables
from credal_exp.tasks.certainty import FOLDS, THRESHOLDS, CertaintyTask, Judge
from credal_exp.tasks.folds import Fold, Split, folds_of, plan_folds
from credal_exp.tasks.options import Count, OneOrMore, one_of
from credal_exp.tasks.settings import Settings


class Sampling(CertaintyTask):
    """Start from 3% of the rows, and label the least sure of the pool, batch by batch."""

    scores: OneOrMore[Annotated[str, one_of("score", [*SCORES, "random"])]]
    batch: Count | None

    def plan(self, settings: Settings) -> Plan:
        axes = {"distance": settings.distance, "score": self.scores}

        def tables(results: Arrays) -> Tables:
            accuracy = results["accuracy"]
            return {
                "summary": tidy_table(axes, estimate("mean_accuracy", accuracy.mean(axis=-1))),
                "by_batch": tidy_table(
                    axes | {"batch": range(accuracy.shape[-1])},
                    estimate("accuracy", accuracy)
                    | estimate("chosen_score", results["chosen_score"]),
                ),
                "by_threshold": tidy_table(
                    axes | {"threshold": THRESHOLDS},
                    estimate("accuracy", results["stopped_accuracy"])
                    | estimate("used_budget", results["used_budget"]),
                ),
            }

        judges = self.judges(settings)
        folds = folds_of(settings, self.repeats, FOLDS, shuffle_first=True)
        return plan_folds(folds, evaluate_fold, (judges, self.scores, self.batch), tables, growth=2)


def evaluate_fold(
    fold: Fold, judges: Sequence[Judge], scores: Sequence[str], batch: int | None
) -> Arrays:
    """Return the curves of one fold, each as (distances, scores, …)."""
    split = fold.split()
    order = split.random.permutation(len(split.y))
    split = split._replace(X=split.X[order], y=split.y[order])
    n = len(fold.data.y)
    pool_size = min(77 * n // 100, n - math.ceil(n / FOLDS) - 1)
    batch = min(batch or (3 if pool_size < 500 else 5), pool_size)

    curves = np.array(
        [
            [_query(fold, split, judge, score, pool_size, batch) for score in scores]
            for judge in judges
        ]
    )
    accuracy, chosen_score = curves[:, :, 0], curves[:, :, 1]

    budget = pool_size // batch
    stops = chosen_score[:, :, None] > THRESHOLDS[:, None] + TIE
    stops[..., : budget // 100 + 1] = False
    stop, stopped = stops.argmax(axis=3), stops.any(axis=3)
    whole = fold.fit(split.X, split.y)
    with_all = np.array([_accuracy(whole, judge, split) for judge in judges])[:, None, None]
    return {
        "accuracy": accuracy,
        "chosen_score": chosen_score,
        "stopped_accuracy": np.where(stopped, np.take_along_axis(accuracy, stop, axis=2), with_all),
        "used_budget": np.where(stopped, stop / budget, 1.0),
    }


def _query(
    fold: Fold, split: Split, judge: Judge, score: str, pool_size: int, batch: int
) -> Floats:
    """Return the test accuracy after each batch, and the mean score that the batch had."""
    pool, labelled = np.split(np.arange(len(split.y)), [pool_size])
    accuracy, chosen_score = [], [np.nan]
    while True:
        fitted = fold.fit(split.X[labelled], split.y[labelled])
        accuracy.append(_accuracy(fitted, judge, split))
        if len(pool) < batch:
            return np.array([accuracy, chosen_score])
        if score == "random":  # the pool is in random order already
            chosen, mean_score = np.arange(batch), np.nan
        else:
            _, (sureness,) = judge.assess(fitted, split.X[pool], [score])
            chosen = ascending(sureness)[:batch]
            mean_score = sureness[chosen].mean()
        chosen_score.append(mean_score)
        # The bootstrap depends on the order of the rows, so they are never reordered.
        labelled, pool = np.append(labelled, pool[chosen]), np.delete(pool, chosen)


def _accuracy(fitted: FittedEnsemble, judge: Judge, split: Split) -> float:
    best, _ = judge.assess(fitted, split.X_test, [])
    return float(np.mean(best == split.y_test))
