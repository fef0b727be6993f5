"""Classification with a reject option (section 6.1.2): Figs. 5 and 6."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.distances import Distance
from credal_exp.credal.scores import Score
from credal_exp.credal.ties import TIE, ascending
from credal_exp.metrics.measures import ratio
from credal_exp.metrics.standard_errors import MERIT, jackknife_variances
from credal_exp.options.methods import DistanceOptions, ScoreOptions
from credal_exp.options.shared import Settings
from credal_exp.tasks.curves import THRESHOLDS, best_and_scores, curve_tables
from credal_exp.tasks.folds import Fold, FoldTask, plan_folds
from credal_exp.tasks.plans import Plan

BY_REJECTIONS = ("accuracy", "chosen_score")


class Reject(ScoreOptions, DistanceOptions, FoldTask):
    """Train on one fold, and reject the least sure rows of the others."""

    other_defaults = {"folds": 5, "repeats": 20}

    def plan(self, settings: Settings) -> Plan:
        distances, scores = self.distances(settings.distance), self.chosen_scores()
        axes = {"distance": list(distances), "score": list(scores)}
        tables = partial(
            curve_tables, axes=axes, measure="aurc", step="rejections", companion="acceptance_rate"
        )
        folds = self.all_folds(settings, shuffle_first=True)
        arguments = [*distances.values()], [*scores.values()]
        return plan_folds(folds, evaluate_fold, lambda _: arguments, tables)


def evaluate_fold(fold: Fold, distances: Sequence[Distance], scores: Sequence[Score]) -> Arrays:
    """Return the curves of one fold, each as (distances, scores, …)."""
    split = fold.split(reverse=True)
    each = [best_and_scores(split.training.fitted, split.X_test, d, scores) for d in distances]
    best, sureness = map(np.stack, zip(*each, strict=True))
    order = ascending(sureness)
    sureness = np.take_along_axis(sureness, order, axis=2)
    right = np.take_along_axis((best == split.y_test)[:, None], order, axis=2)

    def curves_of(kept: Bools) -> Arrays:
        """Return the curves of some rows, at the same shares of rejections as those of all."""
        shape, n = (*order.shape[:2], -1), len(kept)
        curves = _curves(right[kept[order]].reshape(shape), sureness[kept[order]].reshape(shape))
        steps = np.arange(n) * kept.sum() // n
        return curves | {name: curves[name][..., steps] for name in BY_REJECTIONS}

    result = _curves(right, sureness)
    if shared := fold.shared_rows(split.test, reverse=True):
        result |= jackknife_variances(shared, curves_of)
        for name in BY_REJECTIONS:  # at single steps the jackknife jumps, as it does for a median
            key, width = f"{name} variance", len(split.test) // 10 + 1
            result[key] = uniform_filter1d(result[key], width).clip(0)
    return result


def _curves(right: Bools, sureness: Floats) -> Arrays:
    """Return the curves of (distances, scores, n) rows, which are in the order of rejection."""
    n = right.shape[-1]
    # Entry r is about the rows that are left after r rejections; entry n about none.
    n_right = np.pad(right[..., ::-1].cumsum(axis=2)[..., ::-1], ((0, 0), (0, 0), (0, 1)))
    accuracy = ratio(n_right, np.arange(n, -1, -1))
    rejected = (sureness[:, :, None] <= THRESHOLDS[:, None] + TIE).sum(axis=3)
    aurc = 1 - accuracy[..., :n].mean(axis=2)
    return {
        "aurc": aurc,
        MERIT: -aurc,
        "accuracy": accuracy[..., :n],
        "chosen_score": sureness,
        "threshold_accuracy": np.take_along_axis(accuracy, rejected, axis=2),
        "acceptance_rate": 1 - rejected / n,
    }
