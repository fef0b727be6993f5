"""How good probabilities are. Sums over rows add up across folds, and then give the measures."""

import numpy as np
from scipy.stats import rankdata

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.ties import first_best
from credal_exp.metrics.measures import mean, ratio

BINS = 10
LEAST_PROBABILITY = np.finfo(np.float64).eps  # in the log loss, as scikit-learn has it


def probability_sums(p: Floats, y: Ints) -> Arrays:
    """Return the sums of some rows' (n, K) probabilities."""
    is_true = y[:, None] == np.arange(p.shape[1])
    confidence, is_right = p.max(axis=1), first_best(p) == y
    bins = np.minimum(confidence.round(12) * BINS, BINS - 1).astype(np.intp)
    n_true, ranks = is_true.sum(axis=0), rankdata(p.round(12), axis=0)
    return {
        "rows": np.array(len(y)),
        "log_loss": -np.log(p[is_true].clip(LEAST_PROBABILITY)).sum(),
        "brier": np.square(p - is_true).sum(),
        "overconfidence": np.bincount(bins, confidence - is_right, BINS),
        "pairs": n_true * (len(y) - n_true),
        "ordered_pairs": (ranks * is_true).sum(axis=0) - n_true * (n_true + 1) / 2,
    }


def probability_measures(sums: Arrays) -> Arrays:
    """Return the measures of `probability_sums`, which may have more axes in front."""
    return {
        "log_loss": ratio(sums["log_loss"], sums["rows"]),
        "brier": ratio(sums["brier"], sums["rows"]),
        "calibration_error": ratio(np.abs(sums["overconfidence"]).sum(axis=-1), sums["rows"]),
        "auc": mean(ratio(sums["ordered_pairs"], sums["pairs"]), axis=-1),
    }
