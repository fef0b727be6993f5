"""How good probabilities are. Sums over rows add up across folds, and then give the measures."""

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.ties import first_best
from credal_exp.metrics.measures import mean, ratio

BINS, ROWS_PER_BIN = 10, 50
LEAST_PROBABILITY = np.finfo(np.float64).eps  # in the log loss, as scikit-learn has it


def log_losses(p: Floats, y: Ints, least: float = LEAST_PROBABILITY) -> Floats:
    """Return −ln of the probability that each of (n, K) distributions gives its true class."""
    return -np.log(p[np.arange(len(y)), y].clip(least))


def probability_sums(p: Floats, y: Ints, weights: Floats) -> Arrays:
    """Return the weighted sums of some rows' (n, K) probabilities."""
    is_true = y[:, None] == np.arange(p.shape[1])
    confidence, is_right = p.max(axis=1), first_best(p) == y
    bins = np.minimum(confidence.round(12) * BINS, BINS - 1).astype(np.intp)
    of_classes = weights @ is_true
    return {
        "rows": weights.sum(),
        "log_loss": weights @ log_losses(p, y),
        "brier": weights @ np.square(p - is_true).sum(axis=1),
        "overconfidence": np.bincount(bins, weights * (confidence - is_right), BINS),
        "pairs": of_classes * (weights @ ~is_true),
        "ordered_pairs": np.array(
            [_ordered_pairs(*each, weights) for each in zip(p.round(12).T, is_true.T, strict=True)]
        ),
    }


def _ordered_pairs(p: Floats, is_true: Bools, weights: Floats) -> float:
    """Return the weight of the pairs in which the true row has the greater p. A tie counts half."""
    order = np.argsort(p)
    others = np.append(0, (weights * ~is_true)[order].cumsum())
    below, up_to = (others[p[order].searchsorted(p[is_true], side)] for side in ("left", "right"))
    return float(weights[is_true] @ (below + up_to) / 2)


def reliability(p: Floats, is_true: Bools, weights: Floats) -> Arrays:
    """Return the `rows`, the mean `probability` and the `frequency` of one class, in up to ten bins
    of its (n,) probabilities. Half of a bin's size is its rows, and half the true ones that it
    expects, so a rare class has bins where it is likely too."""
    order, count = np.argsort(p), np.clip(len(p) // ROWS_PER_BIN, 2, BINS)
    sizes = (p[order] + p.mean()).cumsum()
    edges = p[order][sizes.searchsorted(sizes[-1] * np.arange(1, count) / count)]
    bins = np.unique(edges.searchsorted(p), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    return {
        "rows": np.bincount(bins),
        "probability": np.bincount(bins, weights * p) / totals,
        "frequency": np.bincount(bins, weights * is_true) / totals,
    }


def probability_measures(sums: Arrays) -> Arrays:
    """Return the measures of `probability_sums`, which may have more axes in front."""
    return {
        "log_loss": ratio(sums["log_loss"], sums["rows"]),
        "brier": ratio(sums["brier"], sums["rows"]),
        "calibration_error": ratio(np.abs(sums["overconfidence"]).sum(axis=-1), sums["rows"]),
        "auc": mean(ratio(sums["ordered_pairs"], sums["pairs"]), axis=-1),
    }
