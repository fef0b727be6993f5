"""Choosing α or ε from members of rows that those members never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.deciders import AtLevel, Evidence, Fitted, HeldOut, UnfittedDecider
from credal_exp.credal.rules import Rule
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility, utilities

# Steps of 0.05, except at 0.55, 0.8 and 0.9. There the published runs kept one member fewer
# than (31) says, through rounding, and these values do the same on purpose.
PAPER_GRID = (
    *(0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45),
    *(0.5, 0.56, 0.6, 0.65, 0.7, 0.75, 0.81, 0.85, 0.91, 0.95),
)


@dataclass(frozen=True)
class Tuning(UnfittedDecider):
    """A rule at its level of greatest mean utility; on a tie, the first."""

    rule: Rule
    levels: Sequence[float]
    utility: Utility

    def evidence(self, rows: HeldOut) -> Evidence:
        """Return the rows' weighted utility at each level and their weight; their sets at each
        level, as bits; and their classes."""
        path = self.rule.path(rows.members, self.rule.equivalent_levels(self.levels, rows.share))
        sums = np.append(rows.weights @ utilities(path, rows.y, self.utility), rows.weights.sum())
        return sums, np.packbits(path.reshape(len(path), -1), axis=1), rows.y

    def fitted(self, evidence: list[Evidence], n_classes: int) -> Fitted:
        if not evidence:
            return Fitted(AtLevel(self.rule, float(self.levels[0])))
        sums, paths, y = zip(*evidence, strict=True)
        total = np.sum(sums, axis=0)
        best = int(first_best(total[:-1] / total[-1]))
        own = slice(best * n_classes, (best + 1) * n_classes)
        sets = np.concatenate([np.unpackbits(bits, axis=1)[:, own].astype(bool) for bits in paths])
        return Fitted(AtLevel(self.rule, float(self.levels[best])), (sets, np.concatenate(y)))
