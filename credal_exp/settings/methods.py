"""From the names of methods to their definitions. A user's method gives the same kind as ours."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from sklearn.dummy import DummyClassifier

from credal_exp.credal import convex
from credal_exp.credal.checks import check_choice
from credal_exp.credal.deciders import AtLevel, BayesSet, CautiousSet
from credal_exp.credal.distances import FLOOR, Convex, Distance, as_distance
from credal_exp.credal.rules import CredalRule
from credal_exp.credal.utilities import Utility
from credal_exp.ensembles.kinds import is_frozen
from credal_exp.options import OpenFraction, Options, option
from credal_exp.predictors.calibrated import CalibratedSetClassifier
from credal_exp.predictors.models import Predictor, Standalone
from credal_exp.settings.own_methods import MethodName, is_own, load, names_of

Definition = TypeVar("Definition")

# Each gets a function that returns the utility, and calls it only if it has a use for one.
PREDICTORS: dict[str, Callable[[Callable[[], Utility]], Predictor]] = {
    "ndc": lambda utility: BayesSet(utility()),
    "crf": lambda _: CautiousSet(),
    "ch0": lambda _: AtLevel(CredalRule(name="max"), 0),
    "calibrated": lambda utility: Standalone(partial(CalibratedSetClassifier, utility=utility())),
    "majority": lambda _: Standalone(partial(DummyClassifier, strategy="most_frequent")),
}


def named(methods: Iterable[MethodName], taken: Collection[str] = ()) -> dict[str, MethodName]:
    """Return methods by their names in the output. A user's is named by its last part, unless
    another has that name."""
    methods = list(methods)
    names = [names_of(method) if is_own(method) else (str(method),) * 2 for method in methods]
    short = [*taken, *(name for name, _ in names)]
    return {
        name if short.count(name) == 1 else longer: method
        for (name, longer), method in zip(names, methods, strict=True)
    }


def predictor(key: str, method: MethodName, utility: Callable[[], Utility]) -> Predictor:
    """Return one of `PREDICTORS`, or a user's classifier."""
    if not is_own(method):
        return PREDICTORS[check_choice("predictor", str(method), PREDICTORS)](utility)
    make = load(key, method, is_factory=True)
    with make.blamed():
        sample = make()
        check_fittable(sample)
        if not (hasattr(sample, "predict_set") or hasattr(sample, "predict_proba")):
            raise TypeError(
                f"it must give a classifier with predict_set or predict_proba, not {sample!r}"
            )
    return Standalone(make) if hasattr(sample, "predict_set") else Standalone(make, utility())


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
