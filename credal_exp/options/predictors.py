"""The options that describe predictors: their rules, what they aim at, and which one is meant."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, Literal

import pandas as pd
from pydantic import AfterValidator

from credal_exp.credal.conformal import COVERAGE_BY
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import PAPER_GRID, Decider, UnfittedDecider
from credal_exp.credal.rules import (
    BAYES_RULES,
    SETS,
    BayesRule,
    CredalRule,
    FunctionRule,
    Rule,
    RuleOnUsersSet,
    rule_options,
)
from credal_exp.credal.sets import TIE_RULES
from credal_exp.credal.users_functions import UsersFunction
from credal_exp.credal.utilities import UTILITIES, Utility, rewards
from credal_exp.datasets.dataset import Dataset
from credal_exp.errors import UserError
from credal_exp.models.base import SetClassifier
from credal_exp.models.calibrated import CalibratedSetClassifier
from credal_exp.models.credal import CredalClassifier
from credal_exp.models.predictors import OnOwnEnsemble, rule_predictor
from credal_exp.models.standalone import AnyPredictor
from credal_exp.options.base import (
    Finite,
    Fraction,
    OneOrMore,
    OpenFraction,
    Some,
    Text,
    listed,
    one_of,
    option,
)
from credal_exp.options.ensembles import PoolOptions
from credal_exp.options.methods import (
    ON_TREES,
    PREDICTORS,
    CostOptions,
    DistanceOptions,
    named,
    predictor,
)
from credal_exp.options.own_methods import MethodName, is_own, load
from credal_exp.options.shared import Settings
from credal_exp.schema.labels import grade_order
from credal_exp.schema.screening import DECLARATIONS
from credal_exp.splitting import Dependence

PAPERS_KEYS = (
    *("distance", "rule", "task.set", "task.alpha", "task.alphas", "task.tuning"),
    *("task.ties", "task.optimism", "task.floor"),
)

ON_THE_POOL = ("calibrated", "calibrated-denoised")


class SetOptions(DistanceOptions):
    """What the rules take."""

    compares: ClassVar[bool] = True  # then a user's rule may give an empty set, which scores 0

    set: OneOrMore[MethodName] = option(
        "quantile", f"the credal set of a built-in rule: {listed(SETS)}, module:function, or a list"
    )
    ties: Annotated[str, one_of("tie rule", TIE_RULES)] = option(
        "break", "ties under rule=ead or max: break (by the mean), keep (as in the textbooks)"
    )
    optimism: Fraction = option(0.5, "the weight of the best case under rule=hurwicz")
    alphas: Annotated[OneOrMore[Finite], AfterValidator(lambda grid: tuple(sorted(grid)))] = option(
        list(PAPER_GRID), "the values to try for alpha, the share of members that a rule drops"
    )
    utility: MethodName = option(
        "u65",
        f"what tuned sets and Bayes sets aim at: {listed(UTILITIES)}, f1, f2, module:function",
    )

    def rules(
        self, settings: Settings, costs: Costs | None = None, taken: Collection[str] = ()
    ) -> dict[str, Rule]:
        """Return each built-in rule with each distance and kind of set, and then the user's.

        Their names, such as `kl-ead`, avoid those that are `taken`. A user's rule or set goes with
        each distance only if it asks for the representative.
        """
        own = named([method for method in settings.rule if is_own(method)], taken)
        functions = {name: UsersFunction(load("rule", method)) for name, method in own.items()}
        built_in = [str(name) for name in settings.rule if not is_own(name)]
        centred = [name for name, f in functions.items() if f.asks_for("representative")]
        distances = self.distances(settings.distance) if built_in or centred else {}
        rules: dict[str, Rule] = {}
        for place, (distance, metric) in enumerate(distances.items()):
            for name in built_in:
                for ending, rule in self._built_in(name, is_first_distance=not place).items():
                    key = f"{distance}-{name}{ending}"
                    rules[key] = replace(rule, distance=metric, costs=costs)
        for name, function in functions.items():
            rule = FunctionRule(function=function, costs=costs, may_be_empty=self.compares)
            if name not in centred:
                rules[name] = rule
                continue
            for distance, metric in distances.items():
                key = name if len(distances) == 1 else f"{distance}-{name}"
                rules[key] = replace(rule, distance=metric)
        return rules

    def _built_in(self, name: str, is_first_distance: bool) -> dict[str, Rule]:
        """Return a rule on each kind of credal set, by the ending of its name."""
        if name in BAYES_RULES:
            return {"": BayesRule(utility=self.aim(), is_tempered=name == "tempered")}
        options: dict[str, Any] = {"name": name, **rule_options(name, self)}
        rules: dict[str, Rule] = {}
        for kind, method in named(self.set, SETS if any(map(is_own, self.set)) else ()).items():
            if not is_own(method):
                rules[f"-{kind}".removesuffix("-quantile")] = CredalRule(kind=kind, **options)
                continue
            function = UsersFunction(load("task.set", method))
            if is_first_distance or function.asks_for("representative"):
                rules[f"-{kind}"] = RuleOnUsersSet(function=function, **options)
        return rules

    def check_levels(self, rules: Mapping[str, Rule]) -> None:
        """Raise unless every rule takes every value of the grid."""
        for name, rule in rules.items():
            if not all(map(rule.takes, self.alphas)):
                raise UserError(f"task.alphas must be from 0 to 1 for {name}")

    def aim(self) -> Utility:
        """Return the utility."""
        return self._utility

    def utility_name(self, measures: Collection[str]) -> str:
        """Return the utility's name as a column, beside those of other `measures`."""
        return next(iter(named([self.utility], measures)))

    def predictor_of(
        self, rule: Rule, alpha: float | str, coverage: float | None = None, by: str = "all"
    ) -> Decider | UnfittedDecider:
        """Return `rule_predictor`, with the grid and the utility where it has a use for them. A
        built-in rule gets the part of the grid from 0 to 1."""
        uses_grid = rule.has_levels and isinstance(alpha, str)
        grid = self.grid_of(rule) if uses_grid else ()
        if not isinstance(alpha, str) and not rule.takes(alpha):
            raise UserError(f"task.alpha={alpha:g}: for a built-in rule it must be from 0 to 1")
        utility = self.aim() if uses_grid and coverage is None else "u65"
        return rule_predictor(rule, alpha, grid, utility, coverage, by)

    def grid_of(self, rule: Rule) -> tuple[float, ...]:
        """Return the values of the grid that a rule takes."""
        if not (grid := tuple(filter(rule.takes, self.alphas))):
            raise UserError("task.alphas must have values from 0 to 1 for a built-in rule")
        return grid

    @cached_property
    def _utility(self) -> Utility:
        utility = load("task.utility", self.utility) if is_own(self.utility) else str(self.utility)
        rewards(utility, 2)
        return utility


class DecisionOptions(CostOptions, SetOptions):
    """What the tasks on users' own decisions also take."""

    coverage_by: Annotated[str, one_of("value of coverage_by", COVERAGE_BY)] = option(
        "all", "whether a coverage is guaranteed over all rows, or for each class: all, class"
    )


def whose_bounds(rules: Mapping[str, Rule]) -> list[str]:
    """Return a note on any rules that have no credal set."""
    names = [name for name, rule in rules.items() if not isinstance(rule, CredalRule)]
    note = "The bounds are those of all members for a rule with no credal set of its own: {}."
    return [note.format(", ".join(names))] if names else []


def limits_of_guarantee(dependences: Sequence[Dependence]) -> list[str]:
    """Return what a user who asks for a coverage has to know of it on such rows."""
    limits = {
        "times": "Rows in time are not exchangeable, so the coverage is aimed at, not guaranteed.",
        "groups": "The coverage is guaranteed on average over new groups, each counting the same.",
        "weights": "The coverage is a share of the rows' weight, not of their number.",
    }
    found = [kind for kind in limits if any(getattr(d, kind) is not None for d in dependences)]
    return [limits[kind] for kind in found if kind != "groups" or "times" not in found]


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

    compares = False

    alpha: Finite | None = option(
        None, "the share of members that a rule drops, unless a coverage is set; null tunes it"
    )
    coverage: OpenFraction | None = option(
        None, "the guaranteed share of sets that hold the truth, in place of a rule's alpha"
    )

    def one_rule(self, settings: Settings, costs: Costs | None = None) -> tuple[Rule, list[str]]:
        """Return the rule that the options describe, and any note on it."""
        rule, *others = (rules := self.rules(settings, costs)).values()
        if others:
            raise UserError("this task takes one distance, rule and task.set; sweep with -m")
        return rule, whose_bounds(rules)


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
        grade_order(settings.ordered, data.labels)  # it raises now, where fitting would later
        if self.model not in (*ON_THE_POOL, "credal"):
            return self._other_estimator(settings, data.labels)
        costs = self.costs(data.labels, settings)
        features = {feature.name for feature in data.schema.features_}
        parameters: dict[str, Any] = {
            "cost": costs and pd.DataFrame(costs.matrix, data.labels, data.labels),
            "ordered": settings.ordered,
            "random_state": settings.seed,
            **{name: settings.peek(name) for name in ("dayfirst", "decimal", "copies")},
        }
        for key in DECLARATIONS:
            parameters[key] = [name for name in getattr(data.schema, key) if name in features]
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
        (rule, _), (distance,) = self.one_rule(settings), settings.peek("distance")[:1]
        parameters: dict[str, Any] = {"floor": self.peek("floor"), "rule": settings.rule[0]}
        if not isinstance(rule, FunctionRule) or rule.function.asks_for("representative"):
            parameters["distance"] = rule.distance if is_own(distance) else distance
        if isinstance(rule, FunctionRule):
            parameters["rule"] = rule.function.given
        elif isinstance(rule, BayesRule):
            parameters["utility"] = rule.utility
        elif isinstance(rule, CredalRule):
            own = rule.users_function
            parameters["credal_set"] = own.given if own else rule.kind
            parameters |= rule_options(rule.name, self)
        if self.coverage is not None:
            self.predictor_of(rule, "split", self.coverage)  # it raises for a rule that cannot
            return parameters | ({"alphas": self.grid_of(rule)} if rule.has_levels else {})
        if rule.has_levels and self.alpha is not None:
            self.predictor_of(rule, self.alpha)
            return parameters | self.read("alpha")
        if rule.has_levels or rule.needs_fit:
            parameters["alpha"] = self._tuning(settings)
        if rule.has_levels:
            parameters |= {"alphas": self.grid_of(rule), "utility": self.aim()}
        return parameters

    def _tuning(self, settings: Settings) -> str:
        if self.tuning == "oob":
            check_out_of_bag(settings)
        return self.tuning

    def _other_estimator(self, settings: Settings, labels: Sequence[str]) -> SetClassifier:
        chosen = predictor(
            "task.model", self.model, self.aim, partial(self.costs, labels, settings)
        )
        estimator = partial(AnyPredictor, ordered=settings.ordered, random_state=settings.seed)
        if isinstance(chosen, OnOwnEnsemble):
            return estimator(chosen, None)
        options = settings.table_ensemble()
        if self.model in ON_TREES and not options.abilities.has_trees:
            raise UserError(f"task.model={self.model} needs an ensemble of trees")
        if isinstance(chosen, Rule):
            chosen = self.predictor_of(chosen, self._tuning(settings))
        return estimator(chosen, options.build(settings.seed, settings.n_jobs))
