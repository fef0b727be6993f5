"""Predictors, and the one way to fit them, which the estimators and the experiments both take."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from credal_exp.credal.conformal import Calibration
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import (
    PAPER_GRID,
    AtLevel,
    BayesSet,
    Decider,
    Fitted,
    FittedFirst,
    RuleDecider,
    Tuning,
    UnfittedDecider,
    fit_deciders,
)
from credal_exp.credal.distances import Distance
from credal_exp.credal.grades import Order
from credal_exp.credal.hulls import CentredMembers
from credal_exp.credal.rules import BestClass, Rule
from credal_exp.credal.scores import FunctionScore
from credal_exp.credal.utilities import Utility
from credal_exp.ensembles.interface import Ensemble
from credal_exp.ensembles.pool.ensemble import Pool
from credal_exp.ensembles.training import Training
from credal_exp.models.familiarity import LazyFamiliarity
from credal_exp.models.model import Model


@dataclass(frozen=True)
class OnOwnEnsemble:
    """A decider that need not have the ensemble of the other predictors. `choose` gives its own,
    from theirs and a seed. With `denoise`, that is fitted as usual, and then `denoised`."""

    decider: Decider | UnfittedDecider
    choose: Callable[[Ensemble, Any], Ensemble]
    denoise: bool = False

    def graded(self, order: Order) -> OnOwnEnsemble:
        """Return `Decider.graded`."""
        return replace(self, decider=self.decider.graded(order))


Predictor = Decider | UnfittedDecider | OnOwnEnsemble


def rule_predictor(
    rule: Rule,
    alpha: float | str = "cv",
    levels: Sequence[float] = PAPER_GRID,
    utility: Utility = "u65",
    coverage: float | None = None,
    coverage_by: str = "all",
) -> Decider | UnfittedDecider:
    """Return a rule with a guaranteed `coverage`, or else at a given `alpha`, or else tuned.

    As text, `alpha` is one of the sources of `Training.held_out`.
    """
    decider: RuleDecider | UnfittedDecider
    source = alpha if isinstance(alpha, str) else "cv"
    if coverage is not None:
        source = "holdout" if alpha == "holdout" else "split"
        levels = levels if rule.has_levels else [np.nan]
        decider = Calibration(source, rule, levels, coverage, coverage_by)
    elif rule.has_levels and isinstance(alpha, str):
        decider = Tuning(source, rule, levels, utility)
    else:
        decider = AtLevel(rule, float(alpha) if rule.has_levels else np.nan)
    return FittedFirst(source, rule, decider) if rule.needs_fit else decider


def fitted_scores(
    scores: Sequence[Any], training: Training, distance: Distance, costs: Costs | None = None
) -> list[Any]:
    """Return the scores. Those of a user that have `fit` are fitted on held-out members."""
    fitted = list(scores)
    for i, score in enumerate(scores):
        if isinstance(score, FunctionScore) and score.function.needs_fit:
            rows = training.all_held_out(score.function.extras)
            centred = CentredMembers.of(rows.members, distance, costs=costs)
            fitted[i] = FunctionScore(score.function.fitted_on(centred, rows.y))
    return fitted


def calibrated_decider(
    utility: Utility = "u65",
    costs: Costs | None = None,
    coverage: float | None = None,
    coverage_by: str = "all",
) -> Decider | UnfittedDecider:
    """Return the way from calibrated members to sets: the Bayes set, or conformal sets."""
    if coverage is None:
        return BayesSet(utility, costs)
    return rule_predictor(BestClass(costs=costs), coverage=coverage, coverage_by=coverage_by)


def the_pool(shared: Ensemble, seed: Any) -> Ensemble:
    """Choose the calibrated pool. If the other predictors have it too, it keeps their options."""
    return shared if shared.abilities.holds_rows_out else Pool(random_state=seed)


def fit_models(
    predictors: Sequence[Predictor], training: Training, seed: Any = None
) -> list[Model]:
    """Fit all predictors. Those that learn from the same held-out members share the ensembles."""

    @cache
    def rows_for(choose: Callable[[Ensemble, Any], Ensemble]) -> Training:
        ensemble = choose(training.ensemble, seed)
        return training if ensemble is training.ensemble else replace(training, ensemble=ensemble)

    models: dict[int, Model] = {}
    by_source: dict[tuple[Training, str], dict[int, UnfittedDecider]] = defaultdict(dict)
    for i, decider in enumerate(predictors):
        rows, denoise = training, False
        if isinstance(decider, OnOwnEnsemble):
            rows, denoise, decider = rows_for(decider.choose), decider.denoise, decider.decider
        if isinstance(decider, UnfittedDecider):
            by_source[rows, decider.source][i] = decider
        else:
            models[i] = _model(rows, Fitted(decider), denoise)
    for (rows, source), unfitted in by_source.items():
        learned, held_out = rows.held_out(
            source, {e for d in unfitted.values() for e in d.rule.extras}
        )
        deciders = fit_deciders(list(unfitted.values()), held_out, len(rows.classes))
        models |= {i: _model(learned, each) for i, each in zip(unfitted, deciders, strict=True)}
    return [models[i] for i in range(len(predictors))]


def _model(training: Training, fitted: Fitted, denoise: bool = False) -> Model:
    members = training.fitted.denoised() if denoise else training.fitted
    decider = fitted.decider.with_noise(members.noise)
    return Model(members, decider, LazyFamiliarity.of(training, members), fitted.held_out)
