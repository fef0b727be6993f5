"""Choosing α or ε from members of rows that those members never saw."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.nested import AtLevel, NestedSets
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import utilities

# Steps of 0.05, except at 0.55, 0.8 and 0.9. There the published runs kept one member fewer
# than (31) says, through rounding, and these values do the same on purpose.
PAPER_GRID = (
    *(0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45),
    *(0.5, 0.56, 0.6, 0.65, 0.7, 0.75, 0.81, 0.85, 0.91, 0.95),
)


class HeldOut(NamedTuple):
    """The members of some rows, and their true classes.

    `weight` is what a row counts for, and `share` the part of the ensemble that the members are.
    """

    members: Floats
    y: Ints
    weight: float = 1.0
    share: float = 1.0


def tuned(
    predictors: Sequence[NestedSets], held_out: Iterable[HeldOut], levels: Sequence[float]
) -> list[AtLevel]:
    """Return each predictor at its level of greatest u65; on a tie, the first.

    `held_out` is read once, so all predictors share the ensembles that are fitted for it.
    """
    u65, total_weight = np.zeros((len(predictors), len(levels))), 0.0
    for members, y, weight, share in held_out:
        total_weight += weight * len(y)
        for sums, predictor in zip(u65, predictors, strict=True):
            path = predictor.path(members, _stand_ins(predictor, levels, share))
            sums += weight * utilities(path, y).sum(axis=0)
    best = first_best(u65 / (total_weight or 1))
    return [AtLevel(nested, float(levels[g])) for nested, g in zip(predictors, best, strict=True)]


def _stand_ins(predictor: NestedSets, levels: Sequence[float], share: float) -> Sequence[float]:
    """Return the α at which a `share` of the members spans about what all of them do at each level.

    Keeping the same fraction of fewer members gives a smaller hull, and keeping the same number
    a wider one. The geometric mean of the two is an empirical compromise.
    """
    if share == 1 or predictor.kind == "contamination":
        return levels
    return [max(0.0, 1 - (1 - alpha) / share**0.5) for alpha in levels]
