"""From the names of methods to their definitions. A user's method gives the same kind as ours."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from sklearn.dummy import DummyClassifier

from credal_exp.credal import convex
from credal_exp.credal.checks import check_choice
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import AtLevel, BayesSet, CautiousSet
from credal_exp.credal.distances import FLOOR, Convex, Distance, as_distance
from credal_exp.credal.rules import BayesRule, CautiousRule, CredalRule, Rule
from credal_exp.credal.scores import AGREEING, SCORES, FunctionScore, Robust, Score
from credal_exp.credal.users_functions import UsersFunction
from credal_exp.credal.utilities import UTILITIES, Utility
from credal_exp.datasets.class_tables import read_class_matrix
from credal_exp.ensembles.adapters import is_frozen
from credal_exp.models.naive_credal import NaiveCredalClassifier
from credal_exp.models.predictors import OnOwnEnsemble, Predictor, the_pool
from credal_exp.models.standalone import Standalone
from credal_exp.options.base import (
    Location,
    OneOrMore,
    OpenFraction,
    Options,
    listed,
    one_of,
    option,
)
from credal_exp.options.own_methods import MethodName, is_own, load, names_of
from credal_exp.options.reading import ReadOptions

Aim = Callable[[], Utility]
GetCosts = Callable[[], Costs | None]
# Each takes functions that give the user's utility and costs, and calls those that have an effect.
# A rule has yet to be tuned. Under the discounted accuracy, the Bayes set is the top class.
PREDICTORS: dict[str, Callable[[Aim, GetCosts], Predictor | Rule]] = {
    "top": lambda utility, costs: BayesSet("discounted"),
    "ndc": lambda utility, costs: BayesSet(utility()),
    "tempered": lambda utility, costs: BayesRule(utility=utility(), is_tempered=True),
    "crf": lambda utility, costs: CautiousSet(),
    "crf-tuned": lambda utility, costs: CautiousRule(),
    "ch0": lambda utility, costs: AtLevel(CredalRule(name="max"), 0),
    "ncc": lambda utility, costs: Standalone(NaiveCredalClassifier).predictor(),
    "calibrated": lambda utility, costs: OnOwnEnsemble(BayesSet(utility(), costs()), the_pool),
    "calibrated-denoised": lambda utility, costs: OnOwnEnsemble(
        BayesSet(utility(), costs()), the_pool, denoise=True
    ),
    "majority": lambda utility, costs: Standalone(DummyClassifier, "discounted").predictor(),
}
ON_TREES = ("crf", "crf-tuned")


def named(methods: Iterable[MethodName], taken: Collection[str] = ()) -> dict[str, MethodName]:
    """Return methods by their names in the output. A user's is named by its last part, unless
    another one, or a built-in one, has that name."""
    methods = list(methods)
    names = [names_of(method) if is_own(method) else (str(method),) * 2 for method in methods]
    short = [*taken, *PREDICTORS, *SCORES, *UTILITIES, *(name for name, _ in names)]
    return {
        name if short.count(name) == 1 else longer: method
        for (name, longer), method in zip(names, methods, strict=True)
    }


def predictor(
    key: str, method: MethodName, utility: Aim, costs: GetCosts, may_be_empty: bool = False
) -> Predictor | Rule:
    """Return one of `PREDICTORS`, or a user's classifier."""
    if not is_own(method):
        return PREDICTORS[check_choice("predictor", str(method), PREDICTORS)](utility, costs)
    make = load(key, method, is_factory=True)
    with make.blamed():
        sample = make()
        check_fittable(sample)
        if not (hasattr(sample, "predict_set") or hasattr(sample, "predict_proba")):
            raise TypeError(
                f"it must give a classifier with predict_set or predict_proba, not {sample!r}"
            )
    aim = "u65" if hasattr(sample, "predict_set") else utility()
    return Standalone(make, aim, may_be_empty).predictor()


def check_fittable(given: Any) -> None:
    """Raise if a user's classifier, or the ensemble inside it, would not learn from the folds."""
    if is_frozen(given) or is_frozen(getattr(given, "ensemble", None)):
        raise TypeError("it is frozen, but the command has to fit it on each fold's own rows")


class DistanceOptions(Options):
    """What the distances take."""

    floor: OpenFraction = option(
        FLOOR, "the least probability that the distances kl and pearson see"
    )

    def distances(self, methods: Iterable[MethodName]) -> dict[str, Distance]:
        """Return the distances by name. A user's keeps the name that was typed."""
        return {
            names_of(method)[1] if is_own(method) else str(method): self._distance(method)
            for method in methods
        }

    def _distance(self, method: MethodName) -> Distance:
        if not is_own(method):
            distance: Any = as_distance(str(method))
            return replace(distance, floor=self.floor) if hasattr(distance, "floor") else distance
        expression = load("distance", method)
        with expression.blamed():
            convex.check_expression(expression, 3)
        return Convex(expression)


class ScoreOptions(Options):
    """What the scores take."""

    scores: OneOrMore[MethodName] = option(
        ["sm", "cl", "robust_sm", "robust_cl"],
        f"the certainty scores to compare: {listed(SCORES)}, module:function; "
        "in task=ood also unfamiliar",
    )
    agreeing: Annotated[str, one_of("value of agreeing", AGREEING)] = option(
        "nearest", "the members that a robust score counts: nearest (the paper), all (the slides)"
    )

    def chosen_scores(self) -> dict[str, Score]:
        """Return the scores by name."""
        return {name: self.score_of(method) for name, method in named(self.scores).items()}

    def score_of(self, method: MethodName, others: Sequence[str] = ()) -> Score:
        """Return one score. A message also offers the names of `others`, which the task knows."""
        if is_own(method):
            return FunctionScore(UsersFunction(load("task.scores", method)))
        score = SCORES[check_choice("score", str(method), [*SCORES, *others])]
        return replace(score, agreeing=self.agreeing) if isinstance(score, Robust) else score


class CostOptions(Options):
    """What a task takes that can decide by expected cost."""

    cost: Location | None = option(
        None, "a table of the errors' costs: true classes down, predicted ones across"
    )

    def costs(self, labels: Sequence[str], reading: ReadOptions) -> Costs | None:
        """Return the costs of a data set's classes."""
        return None if self.cost is None else Costs(read_class_matrix(self.cost, labels, reading))
