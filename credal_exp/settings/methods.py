"""From the names of methods to their definitions. A user's method gives the same kind as ours."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from sklearn.dummy import DummyClassifier

from credal_exp.credal import convex
from credal_exp.credal.checks import check_choice
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import AtLevel, BayesSet, CautiousSet
from credal_exp.credal.distances import FLOOR, Convex, Distance, as_distance
from credal_exp.credal.rules import CredalRule
from credal_exp.credal.scores import SCORES
from credal_exp.credal.utilities import UTILITIES, Utility
from credal_exp.ensembles.kinds import is_frozen
from credal_exp.options import OpenFraction, Options, option
from credal_exp.predictors.models import OnPool, Predictor, Standalone, calibrated_decider
from credal_exp.settings.own_methods import MethodName, is_own, load, names_of


class Aim(NamedTuple):
    """Functions that give the user's utility and costs. Call one only where it has an effect."""

    utility: Callable[[], Utility]
    costs: Callable[[], Costs | None]


PREDICTORS: dict[str, Callable[[Aim], Predictor]] = {
    "ndc": lambda aim: BayesSet(aim.utility()),
    "crf": lambda _: CautiousSet(),
    "ch0": lambda _: AtLevel(CredalRule(name="max"), 0),
    "calibrated": lambda aim: OnPool(calibrated_decider(aim.utility(), aim.costs())),
    "calibrated-denoised": lambda aim: OnPool(
        calibrated_decider(aim.utility(), aim.costs()), denoise=True
    ),
    "majority": lambda _: Standalone(partial(DummyClassifier, strategy="most_frequent")),
}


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


def predictor(key: str, method: MethodName, aim: Aim) -> Predictor:
    """Return one of `PREDICTORS`, or a user's classifier."""
    if not is_own(method):
        return PREDICTORS[check_choice("predictor", str(method), PREDICTORS)](aim)
    make = load(key, method, is_factory=True)
    with make.blamed():
        sample = make()
        check_fittable(sample)
        if not (hasattr(sample, "predict_set") or hasattr(sample, "predict_proba")):
            raise TypeError(
                f"it must give a classifier with predict_set or predict_proba, not {sample!r}"
            )
    return Standalone(make) if hasattr(sample, "predict_set") else Standalone(make, aim.utility())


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
