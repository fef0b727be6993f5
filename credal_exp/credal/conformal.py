"""Split conformal prediction over the levels of a rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, blockwise
from credal_exp.credal.centred import CentredMembers
from credal_exp.credal.checks import check_choice, check_fraction
from credal_exp.credal.deciders import HeldOut, RuleDecider, UnfittedDecider
from credal_exp.credal.rules import NESTED_RULES, CredalRule, Rule
from credal_exp.credal.ties import TIE, is_best


@dataclass(frozen=True)
class Conformal(RuleDecider):
    """The classes whose nonconformity is within a threshold, and always the best one."""

    levels: Sequence[float]
    threshold: float

    def decide(self, centred: CentredMembers) -> Bools:
        scores = nonconformity(self.rule, centred, self.levels)
        return (scores <= self.threshold + TIE) | is_best(-scores)


@dataclass(frozen=True)
class Calibration(UnfittedDecider):
    """Conformal sets of a given coverage, from n rows that the members never saw.

    The threshold is the ⌈coverage (n + 1)⌉-th least score of the true classes. With too few rows
    for that it is infinite, and every set holds all classes.
    """

    rule: Rule
    levels: Sequence[float]
    coverage: float

    def __post_init__(self) -> None:
        check_fraction("coverage", self.coverage)
        if isinstance(self.rule, CredalRule):
            check_choice("rule for a coverage", self.rule.name, NESTED_RULES)

    def evidence(self, rows: HeldOut) -> Floats:
        """Return the nonconformity of each row's true class."""

        def scores(members: Floats) -> Floats:
            return nonconformity(self.rule, self.rule.centred(members), self.levels)

        return blockwise(scores, rows.members)[np.arange(len(rows.y)), rows.y]

    def fitted(self, evidence: list[Floats]) -> Conformal:
        ranked = np.sort(np.concatenate([*evidence, [np.inf]]))
        rank = max(math.ceil(self.coverage * len(ranked) - 1e-9), 1)
        return Conformal(self.rule, self.levels, float(ranked[rank - 1]))


def nonconformity(rule: Rule, centred: CentredMembers, levels: Sequence[float]) -> Floats:
    """Return, as (n, K), how many levels leave a class out, plus a fraction that falls with its
    mean probability.

    The fraction orders the classes that enter together, and carries the nesting on past the
    widest credal set, up to all classes.
    """
    return (~rule.path_of(centred, levels)).sum(axis=1) + (1 - centred.mean) / 2
