"""Split conformal prediction over the levels of a rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints, blockwise
from credal_exp.credal.checks import check_choice, check_fraction
from credal_exp.credal.deciders import (
    Evidence,
    Fitted,
    HeldOut,
    HeldOutSets,
    RuleDecider,
    UnfittedDecider,
)
from credal_exp.credal.grades import without_holes, without_peaks
from credal_exp.credal.hulls import CentredMembers, Outputs
from credal_exp.credal.rules import NESTED_RULES, CredalRule, Rule
from credal_exp.credal.ties import TIE, is_best
from credal_exp.errors import UserError

COVERAGE_BY = ("all", "class")


@dataclass(frozen=True, eq=False)
class Conformal(RuleDecider):
    """The classes whose nonconformity is within their (K,) `thresholds`.

    They were calibrated for a `coverage`, `by` all rows or by class. The best class joins a set
    that would be empty, or with `always_best` every set.
    """

    levels: Sequence[float]
    thresholds: Floats
    coverage: float
    by: str
    always_best: bool = False

    def decide(self, centred: CentredMembers) -> Bools:
        return self.within(nonconformity(self.rule, centred, self.levels))

    def within(self, scores: Floats) -> Bools:
        """Return the sets of (n, K) nonconformities."""
        sets = scores <= self.thresholds + TIE
        needs_best = ~sets.any(axis=1, keepdims=True) | self.always_best
        return without_holes(sets | (is_best(-scores) & needs_best), self.grades)


@dataclass(frozen=True, eq=False)
class TextbookConformal(Conformal):
    """The classes within their thresholds, even if that is none. With no levels, these are the
    least ambiguous sets (LAC) of Sadinle, Lei and Wasserman (2019)."""

    def within(self, scores: Floats) -> Bools:
        return without_holes(scores <= self.thresholds + TIE, self.grades)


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
        """Return the rows' nonconformities."""

        def scores(members: Outputs) -> Floats:
            return nonconformity(self.rule, self.rule.centred(members), self.levels)

        return (blockwise(scores, rows.members),)

    def fitted(self, evidence: list[Evidence], rows: HeldOutSets) -> Fitted:
        scores, (n, K) = np.concatenate([own for (own,) in evidence]), rows.p.shape
        own = scores[np.arange(n), rows.y]
        groups = np.where(rows.groups < 0, np.arange(n), rows.groups)
        parts = [rows.y == k for k in range(K)] if self.by == "class" else [rows.y >= 0]
        found = [threshold(own[i], groups[i], rows.weights[i], self.coverage) for i in parts]
        thresholds = np.broadcast_to(found, K)
        decider = self.kind(self.rule, self.levels, thresholds, self.coverage, self.by)
        return Fitted(decider, rows._replace(sets=decider.within(scores)))


def check_coverage(coverage: float | None, by: str) -> None:
    """Raise if a way to guarantee a coverage is given without one."""
    if check_choice("value of coverage_by", by, COVERAGE_BY) == "class" and coverage is None:
        raise UserError('coverage_by="class" needs a coverage')


def threshold(scores: Floats, groups: Ints, weights: Floats, coverage: float) -> float:
    """Return the least score up to which the rows have the share `coverage` of all weight, that of
    a new group included. With too few groups for that it is infinite.

    A group weighs the mean of its rows' `weights`, and the new one as much as the heaviest. Where
    each row is a group of one weight, that is the usual ⌈coverage (n + 1)⌉-th least score.
    """
    _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    of_groups = np.bincount(which, weights) / sizes
    heaviest, order = of_groups.max(initial=0) or 1, np.argsort(scores)
    shares, total = weights / heaviest / sizes[which], of_groups.sum() / heaviest + 1
    rank = np.searchsorted(shares[order].cumsum(), coverage * total - 1e-9)
    return float(np.append(scores[order], np.inf)[rank])


def nonconformity(rule: Rule, centred: CentredMembers, levels: Sequence[float]) -> Floats:
    """Return, as (n, K), how many levels leave a class out, plus a fraction that falls with its
    mean probability.

    The fraction orders the classes that enter together, and carries the nesting on past the
    widest credal set, up to all classes. A grade between two others enters no later than both.
    """
    left_out = (~rule.path_of(centred, levels)).sum(axis=1) if len(levels) else 0
    return without_peaks(left_out + (1 - centred.mean) / 2, rule.order)
