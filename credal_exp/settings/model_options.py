"""The options that describe one model: its way to a level, and which predictor it is."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, Literal

from credal_exp.credal.deciders import CautiousSet, Decider, UnfittedDecider
from credal_exp.credal.rules import Rule
from credal_exp.ensembles.kinds import Ensemble, has_trees
from credal_exp.ensembles.pool.calibrated import Pool
from credal_exp.errors import UserError
from credal_exp.options import Fraction, OpenFraction, Some, Text, listed, option
from credal_exp.predictors.models import OnPool, Predictor, Standalone, calibrated_decider
from credal_exp.settings.methods import PREDICTORS, Aim, predictor
from credal_exp.settings.own_methods import MethodName
from credal_exp.settings.set_options import DecisionOptions, check_out_of_bag
from credal_exp.settings.shared import Settings
from credal_exp.settings.table_ensembles import PoolOptions

PAPERS_KEYS = (
    *("distance", "rule", "ensemble", "task.set", "task.alpha", "task.alphas", "task.tuning"),
    *("task.ties", "task.optimism", "task.floor"),
)


class RuleOptions(DecisionOptions):
    """One rule, and its way to a level."""

    alpha: Fraction | None = option(
        None, "the share of members that a rule drops, unless a coverage is set; null tunes it"
    )
    coverage: OpenFraction | None = option(
        None, "the guaranteed share of sets that hold the truth, in place of a rule's alpha"
    )

    def one_rule(self, settings: Settings, labels: Sequence[str]) -> Rule:
        """Return the rule that the options describe."""
        costs = self.costs(labels, settings)
        rule, *others = self.rules(settings, costs).values()
        if others:
            raise UserError("this task takes one distance, rule and task.set; sweep with -m")
        return rule

    def is_tuned(self, rule: Rule) -> bool:
        """Return whether α is left to be tuned."""
        return self.coverage is None and rule.has_levels and self.alpha is None

    def decider(self, rule: Rule, source: str) -> Decider | UnfittedDecider:
        """Return the rule with its way to a level. `source` is that of the held-out members."""
        if self.coverage is not None:
            return self.predictor_of(rule, source, self.coverage, self.coverage_by)
        given = self.alpha if rule.has_levels else None
        return self.predictor_of(rule, source if given is None else given)


class ModelOptions(RuleOptions):
    """Any one predictor, which learns from a user's table."""

    model: MethodName = option(
        "calibrated",
        f"the predictor: credal (the paper's rules), {listed(PREDICTORS)}, module:Class. "
        "An option that only credal reads, such as distance, selects credal",
    )
    tuning: Literal["cv", "oob"] = option(
        "cv",
        "how credal tunes alpha, if neither it nor a coverage is set: cv (ten inner folds), "
        "oob (out of bag, and much faster)",
    )
    keep: Some[Text] = option([], "columns never to learn from; predictions carry them through")

    @classmethod
    def implied_by(cls, keys: Collection[str]) -> dict[str, Any]:
        is_papers = any(key in PAPERS_KEYS or key.startswith("ensemble.") for key in keys)
        return {"model": "credal"} if is_papers else {}

    def predictor(self, settings: Settings, labels: Sequence[str]) -> Predictor:
        """Return the predictor that the options describe."""
        costs = partial(self.costs, labels, settings)
        if self.model == "credal":
            rule = self.one_rule(settings, labels)
            source = self.tuning if self.is_tuned(rule) else "split"
            if source == "oob":
                check_out_of_bag(settings)
            return self.decider(rule, source)
        if self.model == "calibrated" and self.coverage is not None:
            return OnPool(calibrated_decider("u65", costs(), self.coverage, self.coverage_by))
        chosen = predictor("task.model", self.model, Aim(self.aim, costs))
        if isinstance(chosen, CautiousSet) and not has_trees(settings.table_ensemble().example()):
            raise UserError("task.model=crf needs an ensemble of trees")
        return chosen

    def ensemble_for(self, chosen: Predictor, settings: Settings) -> Ensemble:
        """Return the unfitted ensemble that a predictor is to use, if any."""
        if isinstance(chosen, Standalone):
            return None
        if isinstance(chosen, OnPool) and not isinstance(settings.peek("ensemble"), PoolOptions):
            return Pool(n_jobs=settings.n_jobs, random_state=settings.seed)
        return settings.table_ensemble().build(settings.seed, settings.n_jobs)
