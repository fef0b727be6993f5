"""A model's sets for rows that it never saw, and deciding anew from what it keeps of those."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.conformal import Calibration, Conformal, check_coverage
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import (
    BayesSet,
    Decider,
    Fitted,
    FittedFirst,
    HeldOut,
    HeldOutSets,
    UnfittedDecider,
    fit_deciders,
)
from credal_exp.credal.grades import Order
from credal_exp.credal.rules import NESTED_RULES, BestClass, CredalRule
from credal_exp.credal.utilities import Utility
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.metrics.measures import class_sums
from credal_exp.models.model import Model
from credal_exp.models.predictors import Predictor, fit_models
from credal_exp.threads import counted

CALIBRATE = "calibrate it on fresh labelled rows, by task.calibrate=FILE or calibrated_on"


@dataclass
class HeldOutScores:
    """The `known` sets of held-out rows. A model of format 1 has only their `old_sums`.

    If they take more fits, they are `pending` until first asked for. Those hold on to all training
    rows, so a pickle leaves them out.
    """

    known: HeldOutSets
    old_sums: Arrays | None = None
    pending: Callable[[], Iterable[HeldOutSets]] | None = None
    holds_rows: bool = False

    @classmethod
    def of(cls, model: Model, predictor: Predictor, rows: Training, seed: Any) -> HeldOutScores:
        """Return the sets that fitting gave, or else those of the ensemble's own held-out members,
        or else of cross-validation. Frozen members may have seen any row, and get none."""
        abilities, none = rows.ensemble.abilities, HeldOutSets.joined([], len(rows.classes))
        if model.held_out:
            return cls(model.held_out)
        if abilities.frozen_classes:
            return cls(none)
        needs_more = model.decider.extras or isinstance(predictor, FittedFirst)
        if abilities.holds_rows_out and not needs_more:
            weights = rows.splits.dependence.row_weights(len(rows.y))
            return cls(none, pending=partial(_of_own_members, model, rows.y, weights))
        pending = partial(_cross_validated, predictor, replace(rows), seed)
        return cls(none, pending=pending, holds_rows=True)

    def rows(self) -> HeldOutSets:
        """Return the rows' sets."""
        if self.pending:
            self.known = HeldOutSets.joined(self.pending(), self.known.p.shape[1])
        self.pending = None
        return self.known

    def sums(self) -> Arrays:
        """Return their `class_sums`."""
        if self.old_sums:
            return {"weight": self.old_sums["rows"], **self.old_sums}
        rows = self.rows()
        return class_sums(rows.sets[:, None], rows.y, rows.weights)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"pending": None} if self.holds_rows else vars(self)


def _of_own_members(model: Model, y: Ints, weights: Floats) -> Iterator[HeldOutSets]:
    for rows, members in model.members.own_held_out():
        centred = model.decider.centred(members)
        yield HeldOutSets.of(centred.mean, model.decider.decide(centred), y[rows], weights[rows])


def _cross_validated(predictor: Predictor, rows: Training, seed: Any) -> Iterator[HeldOutSets]:
    rows = rows.given(rows.splits.dependence.with_copies(rows.X, rows.y)).for_folds
    for train, test in counted(rows.splits.enough_folds(rows.X, rows.y), "folds"):
        (model,), rest = fit_models([predictor], rows.part(train), seed), rows.part(test)
        p, sets = model.predict_proba(rest.X), model.predict_set(rest.X)
        yield HeldOutSets.of(p, sets, rest.y, rest.splits.dependence.weights)


def decided_anew(
    model: Model,
    rows: HeldOutSets,
    costs: Costs | None,
    utility: Utility | None,
    coverage: float | None,
    by: str | None,
) -> Fitted:
    """Return the decider with other options; one that is None stays as it is. That takes a model
    that goes by its members' mean, since that is all that it keeps of its held-out `rows`."""
    old = model.decider
    if not (isinstance(old, BayesSet) or isinstance(getattr(old, "rule", None), BestClass)):
        raise UserError(
            "this model's α or thresholds go with the options that it was trained with. Train it "
            f"again, or give a coverage and {CALIBRATE}"
        )
    if utility is not None and coverage is not None:
        raise UserError("sets aim at a utility or at a coverage: give only one")
    costs = costs or old.costs_of_errors()
    if isinstance(old, Conformal) and utility is None:
        coverage, by = old.coverage if coverage is None else coverage, by or old.by
    check_coverage(coverage, by or "all")
    if coverage is None:
        utility = getattr(old, "utility", "u65") if utility is None else utility
        decider = BayesSet(utility, costs, model.members.noise, old.grades)
        return Fitted(decider, rows._replace(sets=decider.predict(rows.p)))
    if not (isinstance(old, Conformal) and len(rows.y)):
        raise UserError(f"this model has kept no calibration rows, so for a coverage {CALIBRATE}")
    return conformal_sets(rows, coverage, by or "all", costs, old.grades)


def conformal_sets(
    rows: HeldOutSets, coverage: float, by: str, costs: Costs | None, order: Order
) -> Fitted:
    """Return the conformal sets of the members' mean, calibrated on some rows."""
    calibration = Calibration("split", BestClass(costs=costs, order=order), [np.nan], coverage, by)
    held_out = HeldOut.of(rows.p[:, None], rows.y, rows.weights, rows.groups)
    return fit_deciders([calibration], [held_out], rows.p.shape[1])[0]


def calibration_of(
    old: Decider, levels: Sequence[float], costs: Costs | None, coverage: float, by: str | None
) -> UnfittedDecider:
    """Return the way to calibrate a model again: by its own rule, unless it has none that is
    nested."""
    rule = getattr(old, "rule", None)
    if rule is None or (isinstance(rule, CredalRule) and rule.name not in NESTED_RULES):
        rule = BestClass(order=old.grades)
    rule = replace(rule, costs=costs or old.costs_of_errors())
    by = by or (old.by if isinstance(old, Conformal) else "all")
    return Calibration("holdout", rule, levels if rule.has_levels else [np.nan], coverage, by)
