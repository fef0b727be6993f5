"""The options of tasks that predict sets: the rules, and the utility that they aim at."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator

from credal_exp.credal.conformal import COVERAGE_BY
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import Decider, UnfittedDecider
from credal_exp.credal.rules import SETS, CredalRule, FunctionRule, Rule, rule_options
from credal_exp.credal.sets import TIE_RULES
from credal_exp.credal.tuning import PAPER_GRID
from credal_exp.credal.utilities import UTILITIES, Utility, rewards
from credal_exp.data.class_matrices import read_class_matrix
from credal_exp.data.dataset import Dataset
from credal_exp.ensembles.kinds import has_bootstrap
from credal_exp.errors import UserError
from credal_exp.options import Fraction, Location, OneOrMore, listed, one_of, option
from credal_exp.predictors.models import rule_predictor
from credal_exp.settings.methods import DistanceOptions, named
from credal_exp.settings.own_methods import MethodName, is_own, load
from credal_exp.settings.shared import Settings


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
    if not has_bootstrap(settings.table_ensemble().example()):
        raise UserError(
            "task.tuning=oob needs members that are fitted on bootstraps, as with "
            "ensemble.bootstrap=true"
        )
