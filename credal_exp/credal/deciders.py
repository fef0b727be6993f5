"""Deciders turn members into sets. Some are first fitted on held-out members."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from credal_exp.credal.arrays import Bools, Floats, Ints, blockwise
from credal_exp.credal.belief import IMPRECISION, LARGEST_SET, cautious_sets
from credal_exp.credal.costs import Costs
from credal_exp.credal.distances import Convex, SquaredEuclidean, average
from credal_exp.credal.grades import Order, best_set, without_holes
from credal_exp.credal.hulls import CentredMembers, Outputs, WithExtras, concatenated
from credal_exp.credal.pooling import without_noise
from credal_exp.credal.rules import Rule
from credal_exp.credal.sets import CredalSet
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import Utility, utilities
from credal_exp.errors import UserError

# Steps of 0.05, except at 0.55, 0.8 and 0.9. There the published runs kept one member fewer
# than (31) says, through rounding, and these values do the same on purpose.
PAPER_GRID = (
    *(0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45),
    *(0.5, 0.56, 0.6, 0.65, 0.7, 0.75, 0.81, 0.85, 0.91, 0.95),
)


class Decider(ABC):
    """From what an ensemble says of n rows to (n, K) sets.

    It `reads` the (n, M, K) `members`, the (n, M, K) `counts` of their leaves, their (n, K) `mean`,
    or the (n, K) `sets` of a classifier that makes its own.
    """

    reads: ClassVar[str] = "members"

    @abstractmethod
    def predict(self, values: Any, /) -> Bools:
        """Return the (n, K) sets."""

    @property
    def extras(self) -> tuple[str, ...]:
        """What it reads of an ensemble beside the members."""
        return ()

    def centred(self, outputs: Outputs) -> CentredMembers:
        """Return one block of rows' members, with their representative."""
        return CentredMembers(outputs, SquaredEuclidean(), costs=self.costs_of_errors())

    def decide(self, centred: CentredMembers) -> Bools:
        """Return the (n, K) sets of one block of rows, unless they take the leaves' counts."""
        return self.predict(centred.mean)

    @property
    def grades(self) -> Order:
        """The order in which its sets are ranges, if there is one."""
        return getattr(self, "order", None)

    def graded(self: Any, order: Order) -> Decider:
        """Return the decider whose sets are ranges in this order."""
        return replace(self, order=order)

    def credal_set(self, centred: CentredMembers) -> CredalSet:
        """Return the credal set that goes with the predictions."""
        return centred.hull

    def costs_of_errors(self) -> Costs | None:
        """Return the costs by which the best class is chosen."""
        return None

    def runs_users_code(self) -> bool:
        """Return whether deciding does, and must therefore be left to one thread."""
        return False

    def with_noise(self, noise: float) -> Decider:
        """Return the decider for members of which this share stands for random labels."""
        return self


@dataclass(frozen=True)
class BayesSet(Decider):
    """The set of greatest expected utility under the members' mean (6), less any `noise`.

    With `costs`, the class of least expected cost joins it. That goes by the mean as it is, since
    what looks like noise may be a rare class that is dear to miss.
    """

    utility: Utility = "u65"
    costs: Costs | None = None
    noise: float = 0.0
    order: Order = None
    reads = "mean"

    def predict(self, mean: Floats) -> Bools:
        best = None if self.costs is None else self.costs.best(mean)
        return best_set(without_noise(mean, self.noise), self.utility, self.order, best)

    def costs_of_errors(self) -> Costs | None:
        return self.costs

    def runs_users_code(self) -> bool:
        return callable(self.utility)

    def with_noise(self, noise: float) -> Decider:
        return replace(self, noise=noise)


@dataclass(frozen=True)
class CautiousSet(Decider):
    """The decision of the cautious random forest."""

    s: float = IMPRECISION
    largest: int = LARGEST_SET
    order: Order = None
    reads = "counts"

    def __post_init__(self) -> None:
        if not (self.s >= 0 and self.largest >= 1):
            raise ValueError("s must be at least 0, and largest_set at least 1")

    def predict(self, counts: Floats) -> Bools:
        return without_holes(cautious_sets(counts, self.s, self.largest), self.order)


@dataclass(frozen=True)
class OwnSets(Decider):
    """The sets of a classifier."""

    order: Order = None

    reads = "sets"

    def predict(self, sets: Any) -> Bools:
        return without_holes(sets, self.order)


@dataclass(frozen=True)
class RuleDecider(Decider):
    """A rule, and a way to choose among its levels."""

    rule: Rule

    @property
    def extras(self) -> tuple[str, ...]:
        return self.rule.extras

    @property
    def grades(self) -> Order:
        return self.rule.order

    def graded(self, order: Order) -> Decider:
        return replace(self, rule=replace(self.rule, order=order))

    def predict(self, outputs: Outputs) -> Bools:
        return blockwise(lambda block: self.decide(self.centred(block)), outputs)

    def centred(self, outputs: Outputs) -> CentredMembers:
        return self.rule.centred(outputs)

    @abstractmethod
    def decide(self, centred: CentredMembers) -> Bools:
        """Return the (n, K) sets of one block of rows."""

    def costs_of_errors(self) -> Costs | None:
        return self.rule.costs

    def runs_users_code(self) -> bool:
        has_own_utility = callable(getattr(self.rule, "utility", None))
        return bool(
            self.rule.users_function or isinstance(self.rule.distance, Convex) or has_own_utility
        )


@dataclass(frozen=True)
class AtLevel(RuleDecider):
    """The rule's predictions at one level."""

    level: float

    def decide(self, centred: CentredMembers) -> Bools:
        return without_holes(self.rule.decide(centred, self.level), self.grades)

    def credal_set(self, centred: CentredMembers) -> CredalSet:
        return self.rule.credal_set(centred, self.level)


class HeldOutSets(NamedTuple):
    """A model's (n, K) probabilities `p` and `sets` for rows that it never saw, and what `HeldOut`
    has of those rows."""

    p: Floats
    sets: Bools
    y: Ints
    weights: Floats
    groups: Ints

    @classmethod
    def of(cls, p: Floats, sets: Bools, y: Ints, weights: Floats | None = None) -> HeldOutSets:
        """Return independent rows."""
        return cls(p, sets, y, np.ones(len(y)) if weights is None else weights, np.full(len(y), -1))

    @classmethod
    def joined(cls, batches: Iterable[HeldOutSets], n_classes: int) -> HeldOutSets:
        """Return any number of batches as one."""
        shape = 0, n_classes
        none = cls.of(np.empty(shape), np.empty(shape, bool), np.empty(0, np.intp))
        return cls._make(map(np.concatenate, zip(none, *batches, strict=True)))


class HeldOut(NamedTuple):
    """The members of some rows that those members never saw, and the rows' true classes.

    `weights` are what the rows count for, and `shares` the same in tuning, where each fold counts
    alike. Rows with the same one of the `groups` are not independent, unless that is −1.
    """

    members: Outputs
    y: Ints
    weights: Floats
    groups: Ints
    shares: Floats

    @classmethod
    def of(
        cls,
        members: Outputs,
        y: Ints,
        weights: Floats | None = None,
        groups: Ints | None = None,
        fold_weight: float = 1,
    ) -> HeldOut:
        """Return rows that by default weigh 1, and are independent."""
        weights = np.ones(len(y)) if weights is None else weights
        groups = np.full(len(y), -1) if groups is None else groups
        return cls(members, y, weights, groups, weights / fold_weight)

    @classmethod
    def joined(cls, batches: Iterable[Sequence[Any]]) -> HeldOut:
        """Return batches of rows as one."""
        return cls._make(map(concatenated, zip(*batches, strict=True)))

    def part(self, rows: Bools) -> HeldOut:
        """Return some of the rows."""
        return HeldOut._make(each[rows] for each in self)

    def undecided(self) -> HeldOutSets:
        """Return the rows with their members' mean, and with empty sets."""
        p = average(self.members.members if isinstance(self.members, WithExtras) else self.members)
        return HeldOutSets(p, np.zeros(p.shape, bool), self.y, self.weights, self.groups)


Evidence = tuple[NDArray[Any], ...]


class Fitted(NamedTuple):
    """A decider, and its sets for any held-out rows that it has seen."""

    decider: Decider
    held_out: HeldOutSets | None = None


@dataclass(frozen=True)
class UnfittedDecider(ABC):
    """A `rule` that has yet to see held-out members. `source` names where it takes them from."""

    source: str
    rule: Rule

    is_guarantee: ClassVar[bool] = False  # then nothing else may have been fitted on its rows

    def graded(self, order: Order) -> UnfittedDecider:
        """Return `Decider.graded`."""
        return replace(self, rule=replace(self.rule, order=order))

    @abstractmethod
    def evidence(self, rows: HeldOut) -> Evidence:
        """Return the little that it needs to remember of some rows."""

    @abstractmethod
    def fitted(self, evidence: list[Evidence], rows: HeldOutSets) -> Fitted:
        """Return the decider, from the evidence of all `rows`, which have no sets yet."""


def fit_deciders(
    deciders: Sequence[UnfittedDecider], held_out: Iterable[HeldOut], n_classes: int
) -> list[Fitted]:
    """Fit deciders. `held_out` is read once, so they share the ensembles that are fitted for it."""
    evidence, batches = [], []
    for batch in held_out:
        evidence.append([decider.evidence(batch) for decider in deciders])
        batches.append(batch.undecided())
    rows = HeldOutSets.joined(batches, n_classes)
    return [each.fitted([own[i] for own in evidence], rows) for i, each in enumerate(deciders)]


@dataclass(frozen=True)
class Tuning(UnfittedDecider):
    """A rule at its level of greatest mean utility; on a tie, the first."""

    levels: Sequence[float]
    utility: Utility

    def evidence(self, rows: HeldOut) -> Evidence:
        """Return the rows' weighted utility at each level and their weight, and their sets at each
        level, as bits."""
        path = self.rule.path(rows.members, self.levels)
        sums = np.append(rows.shares @ utilities(path, rows.y, self.utility), rows.shares.sum())
        return sums, np.packbits(path.reshape(len(path), -1), axis=1)

    def fitted(self, evidence: list[Evidence], rows: HeldOutSets) -> Fitted:
        if not evidence:
            return Fitted(AtLevel(self.rule, float(self.levels[0])))
        sums, paths = zip(*evidence, strict=True)
        total, K = np.sum(sums, axis=0), rows.p.shape[1]
        best = int(first_best(total[:-1] / total[-1]))
        own = slice(best * K, (best + 1) * K)
        sets = np.concatenate([np.unpackbits(bits, axis=1)[:, own].astype(bool) for bits in paths])
        return Fitted(AtLevel(self.rule, float(self.levels[best])), rows._replace(sets=sets))


@dataclass(frozen=True)
class FittedFirst(UnfittedDecider):
    """A user's function is fitted on the held-out rows, and `then` the decider that calls it.

    Before a calibration it gets every second row or group, and the calibration gets the others.
    """

    then: RuleDecider | UnfittedDecider

    def evidence(self, rows: HeldOut) -> Evidence:
        return rows

    def fitted(self, evidence: list[Evidence], rows: HeldOutSets) -> Fitted:
        if not evidence:
            raise UserError("no row could be held out, so your function cannot be fitted")
        first = second = HeldOut.joined(evidence)
        is_guarantee = isinstance(self.then, UnfittedDecider) and self.then.is_guarantee
        if is_guarantee:
            units = np.where(first.groups < 0, np.arange(len(first.y)), first.groups)
            is_first = np.unique(units, return_inverse=True)[1] % 2 == 0
            first, second = first.part(is_first), first.part(~is_first)
        then = replace(self.then, rule=self.rule.fitted_on(first.members, first.y))
        if isinstance(then, Decider):
            return Fitted(then)
        (fitted,) = fit_deciders([then], [second], rows.p.shape[1])
        return fitted if is_guarantee else Fitted(fitted.decider)  # it has seen those rows' classes
