"""The options that describe predictors: their rules, what they aim at, and which one is meant."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import AfterValidator

from credal_exp.credal.conformal import COVERAGE_BY
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import PAPER_GRID, CautiousSet, Decider, UnfittedDecider
from credal_exp.credal.rules import SETS, CredalRule, FunctionRule, Rule, rule_options
from credal_exp.credal.sets import TIE_RULES
from credal_exp.credal.utilities import UTILITIES, Utility, rewards
from credal_exp.datasets.class_tables import read_class_matrix
from credal_exp.datasets.dataset import Dataset
from credal_exp.errors import UserError
from credal_exp.models.base import SetClassifier
from credal_exp.models.calibrated import CalibratedSetClassifier
from credal_exp.models.credal import CredalClassifier
from credal_exp.models.predictors import OnOwnEnsemble, rule_predictor
from credal_exp.models.standalone import AnyPredictor
from credal_exp.options.base import (
    Fraction,
    Location,
    OneOrMore,
    OpenFraction,
    Some,
    Text,
    listed,
    one_of,
    option,
)
from credal_exp.options.ensembles import PoolOptions
from credal_exp.options.methods import PREDICTORS, DistanceOptions, named, predictor
from credal_exp.options.own_methods import MethodName, is_own, load
from credal_exp.options.shared import Settings
from credal_exp.schema.screening import DECLARATIONS

PAPERS_KEYS = (
    *("distance", "rule", "task.set", "task.alpha", "task.alphas", "task.tuning"),
    *("task.ties", "task.optimism", "task.floor"),
)

ON_THE_POOL = ("calibrated", "calibrated-denoised")


class SetOptions(DistanceOptions):
    """What the rules take."""

    set: OneOrMore[Annotated[str, one_of("set", SETS)]] = option(
        "quantile", f"the kind of credal set of a built-in rule: {listed(SETS)}, or a list"
    )
    ties: Annotated[str, one_of("tie rule", TIE_RULES)] = option(
        "break", "ties under rule=ead or max: break (by the mean), keep (as in the textbooks)"
    )
    optimism: Fraction = option(0.5, "the weight of the best case under rule=hurwicz")
    alphas: Annotated[OneOrMore[Fraction], AfterValidator(lambda grid: tuple(sorted(grid)))] = (
        option(
            list(PAPER_GRID), "the values to try for alpha, the share of members that a rule drops"
        )
    )
    utility: MethodName = option(
        "u65",
        f"what tuned sets and Bayes sets aim at: {listed(UTILITIES)}, f1, f2, module:function",
    )

    def rules(
        self, settings: Settings, costs: Costs | None = None, taken: Collection[str] = ()
    ) -> dict[str, Rule]:
        """Return each built-in rule with each distance and kind of set, and then the user's.

        Their names, such as `kl-ead`, avoid those that are `taken`.
        """
        own = [method for method in settings.rule if is_own(method)]
        built_in = [str(name) for name in settings.rule if name not in own]
        distances = self.distances(settings.distance) if built_in else {}
        rules: dict[str, Rule] = {
            f"{distance}-{name}-{kind}".removesuffix("-quantile"): CredalRule(
                name=name, kind=kind, distance=metric, costs=costs, **rule_options(name, self)
            )
            for distance, metric in distances.items()
            for name in built_in
            for kind in self.set
        }
        for name, method in named(own, taken).items():
            rules[name] = FunctionRule(function=load("rule", method), costs=costs)
        return rules

    def aim(self) -> Utility:
        """Return the utility."""
        return self._utility

    def utility_name(self, measures: Collection[str]) -> str:
        """Return the utility's name as a column, beside those of other `measures`."""
        return next(iter(named([self.utility], measures)))

    def predictor_of(
        self, rule: Rule, alpha: float | str, coverage: float | None = None, by: str = "all"
    ) -> Decider | UnfittedDecider:
        """Return `rule_predictor`, with the grid and the utility where it has a use for them."""
        uses_grid = rule.has_levels and isinstance(alpha, str)
        grid = self.alphas if uses_grid else ()
        utility = self.aim() if uses_grid and coverage is None else "u65"
        return rule_predictor(rule, alpha, grid, utility, coverage, by)

    @cached_property
    def _utility(self) -> Utility:
        utility = load("task.utility", self.utility) if is_own(self.utility) else str(self.utility)
        rewards(utility, 2)
        return utility


class DecisionOptions(SetOptions):
    """What the tasks on users' own decisions also take."""

    coverage_by: Annotated[str, one_of("value of coverage_by", COVERAGE_BY)] = option(
        "all", "whether a coverage is guaranteed over all rows, or for each class: all, class"
    )
    cost: Location | None = option(
        None,
        "a table of costs for calibrated and the rules: true classes down, predicted across",
    )

    def costs(self, labels: Sequence[str], settings: Settings) -> Costs | None:
        """Return the costs of a data set's classes."""
        return None if self.cost is None else Costs(read_class_matrix(self.cost, labels, settings))


def limits_of_guarantee(datasets: Sequence[Dataset]) -> list[str]:
    """Return what a user who asks for a coverage has to know of it on these data sets."""
    if any(data.dependence.times is not None for data in datasets):
        return ["Rows in time are not exchangeable, so the coverage is aimed at, not guaranteed."]
    if any(data.dependence.groups is not None for data in datasets):
        return ["The coverage is guaranteed on average over new groups, each counting the same."]
    return []


def check_out_of_bag(settings: Settings) -> None:
    """Raise if the ensemble leaves no row out of bag."""
    abilities = settings.table_ensemble().abilities
    if not (abilities.has_bootstrap or abilities.holds_rows_out):
        raise UserError(
            "task.tuning=oob needs members that are fitted on bootstraps, as with "
            "ensemble.bootstrap=true"
        )


class RuleOptions(DecisionOptions):
    """One rule, and its way to a level."""

    alpha: Fraction | None = option(
        None, "the share of members that a rule drops, unless a coverage is set; null tunes it"
    )
    coverage: OpenFraction | None = option(
        None, "the guaranteed share of sets that hold the truth, in place of a rule's alpha"
    )

    def one_rule(self, settings: Settings, costs: Costs | None = None) -> Rule:
        """Return the rule that the options describe."""
        rule, *others = self.rules(settings, costs).values()
        if others:
            raise UserError("this task takes one distance, rule and task.set; sweep with -m")
        return rule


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
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Choose the model that the given keys are for, and the ensemble that it runs on."""
        keys = {key.removeprefix("ensemble.") for key in given if key.startswith("ensemble.")}
        is_pool = given["ensemble"] in (None, "calibrated") and keys <= {*PoolOptions.defaults()}
        is_calibrated = is_pool and given.keys().isdisjoint(PAPERS_KEYS)
        model = given.get("task.model", "calibrated" if is_calibrated else "credal")
        ensemble = "calibrated" if model in ON_THE_POOL else "forest"
        return {"task": {"model": model}, "ensemble": {"name": ensemble}}

    def estimator(self, settings: Settings, data: Dataset) -> SetClassifier:
        """Return the unfitted estimator that the options describe."""
        if self.model not in (*ON_THE_POOL, "credal"):
            return self._other_estimator(settings, data.labels)
        costs, features = self.costs(data.labels, settings), {f.name for f in data.schema.features_}
        parameters: dict[str, Any] = {
            "cost": costs and pd.DataFrame(costs.matrix, data.labels, data.labels),
            **{
                key: [n for n in getattr(data.schema, key) if n in features] for key in DECLARATIONS
            },
            "random_state": settings.seed,
            **{name: settings.peek(name) for name in ("dayfirst", "decimal", "copies")},
        }
        if self.model != "calibrated-denoised" and self.coverage is not None:
            parameters |= self.read("coverage", "coverage_by")
        if self.model == "credal":
            ensemble = settings.table_ensemble().build(settings.seed, settings.n_jobs)
            return CredalClassifier(ensemble, **parameters, **self._rule_parameters(settings))
        model = CalibratedSetClassifier(n_jobs=settings.n_jobs)
        if isinstance(settings.peek("ensemble"), PoolOptions):
            model = settings.table_ensemble().build(settings.seed, settings.n_jobs)
        if self.model == "calibrated-denoised":
            parameters["denoise"] = True
        if "coverage" not in parameters:
            parameters["utility"] = self.aim()
        return model.set_params(**parameters)

    def _rule_parameters(self, settings: Settings) -> dict[str, Any]:
        """Return those parameters of `CredalClassifier` that its rule has a use for."""
        rule, (distance, *_) = self.one_rule(settings), settings.peek("distance")
        parameters: dict[str, Any] = {}
        if isinstance(rule, FunctionRule):
            parameters["rule"] = rule.function
        elif isinstance(rule, CredalRule):
            parameters = {"rule": rule.name, "credal_set": rule.kind, "floor": self.peek("floor")}
            parameters |= rule_options(rule.name, self)
            parameters["distance"] = rule.distance if is_own(distance) else distance
        if self.coverage is not None:
            self.predictor_of(rule, "split", self.coverage)  # it raises for a rule that cannot
        if not rule.has_levels:
            return parameters
        if self.coverage is not None:
            return parameters | self.read("alphas")
        if self.alpha is not None:
            return parameters | self.read("alpha")
        if self.tuning == "oob":
            check_out_of_bag(settings)
        return parameters | {"alpha": self.tuning, "alphas": self.alphas, "utility": self.aim()}

    def _other_estimator(self, settings: Settings, labels: Sequence[str]) -> SetClassifier:
        chosen = predictor(
            "task.model", self.model, self.aim, partial(self.costs, labels, settings)
        )
        if isinstance(chosen, OnOwnEnsemble):
            return AnyPredictor(chosen, None, settings.seed)
        options = settings.table_ensemble()
        if isinstance(chosen, CautiousSet) and not options.abilities.has_trees:
            raise UserError("task.model=crf needs an ensemble of trees")
        return AnyPredictor(chosen, options.build(settings.seed, settings.n_jobs), settings.seed)
