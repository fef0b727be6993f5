"""Choosing α or ε from members of rows that those members never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.arrays import Floats
from credal_exp.credal.deciders import AtLevel, HeldOut, UnfittedDecider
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

    def evidence(self, rows: HeldOut) -> Floats:
        """Return the rows' weighted utility at each level, and then their weight."""
        path = self.rule.path(rows.members, self.rule.equivalent_levels(self.levels, rows.share))
        return rows.weight * np.append(utilities(path, rows.y, self.utility).sum(axis=0), len(path))

    def fitted(self, evidence: list[Floats]) -> AtLevel:
        sums = sum(evidence, np.zeros(len(self.levels) + 1))
        best = int(first_best(sums[:-1] / (sums[-1] or 1)))
        return AtLevel(self.rule, float(self.levels[best]))
