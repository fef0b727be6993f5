"""Classification with a reject option (section 6.1.2): Figs. 5 and 6."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.ties import TIE, ascending
from credal_exp.metrics.measures import ratio
from credal_exp.metrics.standard_errors import MERIT, jackknife_variances
from credal_exp.options.shared import Settings
from credal_exp.tasks.curves import Contest, CurveNames, CurveTask
from credal_exp.tasks.folds import Fold
from credal_exp.tasks.plans import Plan


class Reject(CurveTask):
    """Train on one fold, and reject the least sure rows of the others."""

    other_defaults = {"folds": 5, "repeats": 20}

    def plan(self, settings: Settings) -> Plan:
        names = CurveNames("aurc", "rejections", "acceptance_rate")
        return self.plan_curves(settings, evaluate_fold, names, growth=1)


def evaluate_fold(fold: Fold, contest: Contest) -> Arrays:
    """Return the curves of one fold, each as (distances, scores, …)."""
    split = fold.split(reverse=True)
    each = [
        contest.best_and_scores(split.training, split.X_test, distance, contest.scores)
        for distance in contest.distances
    ]
    best, sureness = map(np.stack, zip(*each, strict=True))
    order = ascending(sureness)
    by_row = contest.outcomes(best[:, None], split.y_test) | {"chosen_score": sureness}
    by_row = {name: np.take_along_axis(values, order, axis=2) for name, values in by_row.items()}
    weights = split.test_weights[order]

    def curves_of(kept: Bools) -> Arrays:
        """Return the curves of some rows, at the same shares of rejections as those of all."""
        shape, n = (*order.shape[:2], -1), len(kept)
        own = {name: values[kept[order]].reshape(shape) for name, values in by_row.items()}
        curves = _curves(own, weights[kept[order]].reshape(shape), contest.thresholds)
        steps = np.arange(n) * kept.sum() // n
        return curves | {name: curves[name][..., steps] for name in by_row}

    result = _curves(by_row, weights, contest.thresholds)
    if shared := fold.shared_rows(split.test, reverse=True):
        result |= jackknife_variances(shared, curves_of)
        for name in by_row:  # at single steps the jackknife jumps, as it does for a median
            key, width = f"{name} variance", len(split.test) // 10 + 1
            result[key] = uniform_filter1d(result[key], width).clip(0)
    return result


def _curves(by_row: Arrays, weights: Floats, thresholds: Floats) -> Arrays:
    """Return the curves of (distances, scores, n) rows, which are in the order of rejection."""
    sureness = by_row["chosen_score"]
    rejected = (sureness[:, :, None] <= thresholds[:, None] + TIE).sum(axis=3)
    accepted = _sums_of_the_rest(weights)
    rates = np.take_along_axis(accepted, rejected, axis=2) / accepted[..., :1]
    curves = {"chosen_score": sureness, "acceptance_rate": rates}
    for name in by_row.keys() - {"chosen_score"}:
        means = ratio(_sums_of_the_rest(weights * by_row[name]), accepted)
        curves[name] = means[..., :-1]
        curves[f"threshold_{name}"] = np.take_along_axis(means, rejected, axis=2)
    curves["aurc"] = 1 - np.average(curves["accuracy"], 2, weights)
    if "cost" in curves:
        curves["mean_cost"] = np.average(curves["cost"], 2, weights)
    return curves | {MERIT: -curves.get("mean_cost", curves["aurc"])}


def _sums_of_the_rest(values: Floats) -> Floats:
    """Entry r is about the rows that are left after r rejections, and entry n about none."""
    return np.cumulative_sum(values[..., ::-1], axis=-1, include_initial=True)[..., ::-1]
