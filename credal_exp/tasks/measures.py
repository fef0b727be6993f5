"""How good set-valued predictions are."""

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Ints
from credal_exp.credal.utilities import holds, sizes, utilities
from credal_exp.tasks.averages import ratio

ON_SETS = ("set_accuracy", "set_size", "ensemble_accuracy_on_sets")


def set_measures(sets: Bools, y: Ints, precise: Ints) -> Arrays:
    """Return (G,) measures of (n, G, K) sets. `precise` is the ensemble's own best class.

    Those named in `ON_SETS` are over the `n_sets` rows predicted as more than one class.
    """
    size, right = sizes(sets), holds(sets, y)
    single, precise_right = size == 1, np.broadcast_to((precise == y)[:, None], size.shape)
    n_sets = (~single).sum(axis=0)
    return {
        "u65": utilities(sets, y, "u65").mean(axis=0),
        "u80": utilities(sets, y, "u80").mean(axis=0),
        "determinacy": single.mean(axis=0),
        "single_accuracy": ratio((right & single).sum(axis=0), single.sum(axis=0)),
        "set_accuracy": ratio((right & ~single).sum(axis=0), n_sets),
        "set_size": ratio((size * ~single).sum(axis=0), n_sets),
        "ensemble_accuracy": precise_right.mean(axis=0),
        "ensemble_accuracy_on_sets": ratio((precise_right & ~single).sum(axis=0), n_sets),
        "coverage": right.mean(axis=0),
        "mean_size": size.mean(axis=0),
        "n_sets": n_sets,
    }
