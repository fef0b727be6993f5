"""Split conformal prediction over the levels of a rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints, blockwise
from credal_exp.credal.checks import check_choice, check_fraction
from credal_exp.credal.deciders import Evidence, Fitted, HeldOut, RuleDecider, UnfittedDecider
from credal_exp.credal.hulls import CentredMembers, Outputs
from credal_exp.credal.rules import NESTED_RULES, CredalRule, Rule
from credal_exp.credal.ties import TIE, is_best

COVERAGE_BY = ("all", "class")


@dataclass(frozen=True, eq=False)
class Conformal(RuleDecider):
    """The classes whose nonconformity is within their (K,) `thresholds`.

    The best class joins a set that would be empty, or with `always_best` every set.
    """

    levels: Sequence[float]
    thresholds: Floats
    always_best: bool = False

    def decide(self, centred: CentredMembers) -> Bools:
        return self.within(nonconformity(self.rule, centred, self.levels))

    def within(self, scores: Floats) -> Bools:
        """Return the sets of (n, K) nonconformities."""
        sets = scores <= self.thresholds + TIE
        needs_best = ~sets.any(axis=1, keepdims=True) | self.always_best
        return sets | (is_best(-scores) & needs_best)


@dataclass(frozen=True, eq=False)
class TextbookConformal(Conformal):
    """The classes within their thresholds, even if that is none. With no levels, these are the
    least ambiguous sets (LAC) of Sadinle, Lei and Wasserman (2019)."""

    def within(self, scores: Floats) -> Bools:
        return scores <= self.thresholds + TIE


@dataclass(frozen=True)
class Calibration(UnfittedDecider):
    """Conformal sets of a given coverage, over `all` rows or for each `class`."""

    levels: Sequence[float]
    coverage: float
    by: str = "all"
    kind: type[Conformal] = Conformal

    is_guarantee = True

    def __post_init__(self) -> None:
        check_fraction("coverage", self.coverage)
        check_choice("value of coverage_by", self.by, COVERAGE_BY)
        if isinstance(self.rule, CredalRule):
            check_choice("rule for a coverage", self.rule.name, NESTED_RULES)

    def evidence(self, rows: HeldOut) -> Evidence:
        """Return the rows' nonconformities, their classes, and their groups (−1 for none)."""

        def scores(members: Outputs) -> Floats:
            return nonconformity(self.rule, self.rule.centred(members), self.levels)

        return blockwise(scores, rows.members), rows.y, rows.groups

    def fitted(self, evidence: list[Evidence], n_classes: int) -> Fitted:
        scores, y, groups = (np.concatenate(each) for each in zip(*evidence, strict=True))
        own, groups = scores[np.arange(len(y)), y], np.where(groups < 0, np.arange(len(y)), groups)
        parts = [y == k for k in range(n_classes)] if self.by == "class" else [y >= 0]
        found = [threshold(own[rows], groups[rows], self.coverage) for rows in parts]
        decider = self.kind(self.rule, self.levels, np.broadcast_to(found, n_classes))
        return Fitted(decider, (decider.within(scores), y))


def check_coverage(coverage: float | None, by: str) -> None:
    """Raise if a way to guarantee a coverage is given without one."""
    if check_choice("value of coverage_by", by, COVERAGE_BY) == "class" and coverage is None:
        raise ValueError('coverage_by="class" needs a coverage')


def threshold(scores: Floats, groups: Ints, coverage: float) -> float:
    """Return the least score up to which the rows weigh `coverage` (G + 1), if each of their G
    groups weighs 1. With too few groups for that it is infinite.

    Where each row is a group, that is the usual ⌈coverage (n + 1)⌉-th least score.
    """
    _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(scores)
    rank = np.searchsorted((1 / sizes[which[order]]).cumsum(), coverage * (len(sizes) + 1) - 1e-9)
    return float(np.append(scores[order], np.inf)[rank])


def nonconformity(rule: Rule, centred: CentredMembers, levels: Sequence[float]) -> Floats:
    """Return, as (n, K), how many levels leave a class out, plus a fraction that falls with its
    mean probability.

    The fraction orders the classes that enter together, and carries the nesting on past the
    widest credal set, up to all classes.
    """
    left_out = (~rule.path_of(centred, levels)).sum(axis=1) if len(levels) else 0
    return left_out + (1 - centred.mean) / 2
