"""Split conformal prediction over nested credal sets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, blockwise
from credal_exp.credal.hulls import Hull
from credal_exp.credal.nested import Decider, NestedSets
from credal_exp.credal.ties import TIE, is_best
from credal_exp.credal.tuning import HeldOut


@dataclass(frozen=True)
class Conformal(Decider):
    """The classes whose nonconformity is within a threshold, and always the best one."""

    levels: Sequence[float]
    threshold: float

    def decide(self, widest: Hull) -> Bools:
        scores = nonconformity(self.nested, widest, self.levels)
        return (scores <= self.threshold + TIE) | is_best(-scores)


def nonconformity(nested: NestedSets, widest: Hull, levels: Sequence[float]) -> Floats:
    """Return, as (n, K), how many levels leave a class out, plus a fraction that falls with its
    mean probability.

    The fraction orders the classes that enter together, and carries the nesting on past the
    widest credal set, up to all classes.
    """
    return (~nested.path_from(widest, levels)).sum(axis=1) + (1 - widest.mean) / 2


def conformalised(
    nested: NestedSets,
    held_out: Iterable[HeldOut],
    levels: Sequence[float],
    coverages: Sequence[float],
) -> list[Conformal]:
    """Return a decider for each coverage, from n rows that the members never saw.

    Its threshold is the ⌈coverage (n + 1)⌉-th least score of the true classes. With too few
    rows for that it is infinite, and every set holds all classes.
    """
    scores = [np.array([np.inf])]
    for members, y, *_ in held_out:
        every = blockwise(lambda m: nonconformity(nested, nested.widest(m), levels), members)
        scores.append(every[np.arange(len(y)), y])
    ranked = np.sort(np.concatenate(scores))
    ranks = (math.ceil(coverage * len(ranked) - 1e-9) for coverage in coverages)
    return [Conformal(nested, levels, float(ranked[max(rank, 1) - 1])) for rank in ranks]
