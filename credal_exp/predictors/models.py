"""The one path from training rows to sets, which the estimators and the command both take."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.checks import check_distributions, check_sets
from credal_exp.credal.conformal import Calibration, Conformal
from credal_exp.credal.costs import Costs, best_class
from credal_exp.credal.deciders import (
    AtLevel,
    BayesSet,
    Decider,
    Fitted,
    UnfittedDecider,
    fit_deciders,
)
from credal_exp.credal.rules import BestClass, Rule
from credal_exp.credal.tuning import PAPER_GRID, Tuning
from credal_exp.credal.utilities import Utility, bayes_set
from credal_exp.ensembles.classifiers import FittedClassifier, fit_classifier, with_seed
from credal_exp.ensembles.familiarity import Familiarity, FamiliarRows
from credal_exp.ensembles.fitted import Features, FittedEnsemble, on_jobs, own_threads_only
from credal_exp.ensembles.pool.calibrated import Pool
from credal_exp.ensembles.training import Training
from credal_exp.errors import blamed_on
from credal_exp.predictors.inputs import TableClassifier

FINDINGS = ("alpha", "noise_rate")


@dataclass(frozen=True)
class EnsembleModel:
    """A fitted ensemble, a decider on its members, and what is `familiar` to it; with any
    `held_out` sets and classes that fitting it has given."""

    members: FittedEnsemble
    decider: Decider
    familiar: Familiarity | FamiliarRows
    held_out: tuple[Bools, Ints] | None = None

    @classmethod
    def of(cls, training: Training, fitted: Fitted, denoise: bool = False) -> "EnsembleModel":
        """Return a decider on the ensemble of some training rows."""
        members = training.fitted.denoised() if denoise else training.fitted
        decider = fitted.decider.with_noise(members.noise)
        return cls(members, decider, training.familiar_rows(members), fitted.held_out)

    @property
    def level(self) -> float:
        """α or ε, or NaN if the decider has none."""
        return self.decider.level if isinstance(self.decider, AtLevel) else np.nan

    def findings(self) -> dict[str, float]:
        """Return the numbers that fitting found."""
        wrong = self.members.noise * (1 - 1 / self.members.shape[1])
        return {"alpha": self.level} | ({"noise_rate": wrong} if self.members.noise else {})

    @contextmanager
    def on_jobs(self, n_jobs: int | None) -> Iterator[None]:
        """Return the block in which to predict with so many threads, if that is safe."""
        if self.members.runs_users_code or self.decider.runs_users_code():
            yield
            return
        with on_jobs(n_jobs), own_threads_only():
            yield

    def predict_proba(self, X: Features) -> Floats:
        """Return the members' mean, as (n, K)."""
        return self.members.mean(X)

    def predict_set(self, X: Features) -> Bools:
        """Return the (n, K) sets."""
        if self.decider.reads == "mean":
            return self.decider.predict(self.members.mean(X))
        return self.members.map(self.decider.predict, X, counts=self.decider.reads == "counts")

    def predict(self, X: Features) -> Ints:
        """Return the (n,) best class in each set, under the members' mean and any costs."""

        def best(members: Floats) -> Ints:
            centred = self.decider.centred(members)
            return best_class(
                centred.mean, self.decider.costs_of_errors(), self.decider.decide(centred)
            )

        if self.decider.reads == "members":
            return self.members.map(best, X)
        mean = self.members.mean(X)
        sets = self.decider.predict(mean) if self.decider.reads == "mean" else self.predict_set(X)
        return best_class(mean, self.decider.costs_of_errors(), sets)


@dataclass(frozen=True)
class OnPool:
    """A decider on the calibrated pool, whatever the ensemble of the other predictors is.

    With `denoise`, it shares the pool's learners, and joins their forecasts in its own way.
    """

    decider: Decider | UnfittedDecider
    denoise: bool = False


@dataclass(frozen=True)
class Standalone:
    """A classifier that needs no ensemble of ours. `make()` gives a new one for each fit.

    Its sets are those of its `predict_set`, or else the Bayes sets of its `predict_proba`.
    """

    make: Callable[[], Any]
    utility: Utility = "u65"

    def fit(self, training: Training, seed: int | None) -> "StandaloneModel":
        """Fit it on the encoded rows, with `seed` wherever it has none, and with the groups if
        its `fit` takes them."""
        X, dependence = training.encoded.X.copy(), training.splits.dependence
        with blamed_on(self.make):
            classifier = with_seed(self.make(), seed)
            groups = dependence if isinstance(classifier, TableClassifier) else dependence.groups
            options = (
                {"groups": groups}
                if groups is not None and has_fit_parameter(classifier, "groups")
                else {}
            )
            fitted = fit_classifier(classifier, X, training.y, training.classes, **options)
        return StandaloneModel(self, training.encode, fitted, training.familiar_rows(None))


@dataclass(frozen=True)
class StandaloneModel:
    """A `Standalone` classifier, fitted."""

    predictor: Standalone
    encode: Callable[[Features], Features]
    fitted: FittedClassifier
    familiar: FamiliarRows
    level = np.nan
    held_out = None

    def findings(self) -> dict[str, float]:
        """Return the classifier's α and its share of wrong labels, if it has found them."""
        found = {name: getattr(self.fitted.classifier, f"{name}_", None) for name in FINDINGS}
        if not found["noise_rate"]:  # it has not looked for any
            del found["noise_rate"]
        return {name: value for name, value in found.items() if isinstance(value, float)}

    def on_jobs(self, n_jobs: int | None) -> AbstractContextManager[None]:
        """Return the block in which to predict. A user's code gets one thread."""
        return on_jobs(None)

    def predict_proba(self, X: Features) -> Floats:
        """Return (n, K) probabilities: even ones over its set, if it has only that."""
        if self._has("predict_set") and not self._has("predict_proba"):
            sets = self.predict_set(X)
            return sets / sets.sum(axis=1, keepdims=True)
        with blamed_on(self.predictor.make):
            p = self.fitted.probabilities(self.encode(X).copy())
            return check_distributions(p, "predict_proba", ("rows", "classes"))

    def predict_set(self, X: Features) -> Bools:
        """Return the (n, K) sets."""
        if not self._has("predict_set"):
            return bayes_set(self.predict_proba(X), self.predictor.utility)
        with blamed_on(self.predictor.make):
            sets = self.fitted.output("predict_set", self.encode(X).copy(), ndim=2)
            return check_sets(sets, sets.shape)

    def _has(self, method: str) -> bool:
        return hasattr(self.fitted.classifier, method)


Predictor = Decider | UnfittedDecider | OnPool | Standalone
Model = EnsembleModel | StandaloneModel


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
    if coverage is not None:
        source = "holdout" if alpha == "holdout" else "split"
        return Calibration(
            source, rule, levels if rule.has_levels else [np.nan], coverage, coverage_by
        )
    if not rule.has_levels:
        return AtLevel(rule, np.nan)
    if isinstance(alpha, str):
        return Tuning(alpha, rule, levels, utility)
    return AtLevel(rule, float(alpha))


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


def fit_models(
    predictors: Sequence[Predictor], training: Training, seed: int | None = None
) -> list[Model]:
    """Fit all predictors. Those that learn from the same held-out members share the ensembles."""
    models: dict[int, Model] = {}
    pooled = on_pool(training, seed)
    by_source: dict[tuple[Training, str], dict[int, UnfittedDecider]] = defaultdict(dict)
    for i, given in enumerate(predictors):
        rows, predictor = (
            (pooled, given.decider) if isinstance(given, OnPool) else (training, given)
        )
        if isinstance(predictor, UnfittedDecider):
            by_source[rows, predictor.source][i] = predictor
        elif isinstance(predictor, Standalone):
            models[i] = predictor.fit(rows, seed)
        else:
            denoise = isinstance(given, OnPool) and given.denoise
            models[i] = EnsembleModel.of(rows, Fitted(predictor), denoise)
    for (rows, source), unfitted in by_source.items():
        learned, held_out = rows.held_out(source)
        deciders = fit_deciders(list(unfitted.values()), held_out, len(rows.classes))
        models |= {i: EnsembleModel.of(learned, d) for i, d in zip(unfitted, deciders, strict=True)}
    return [models[i] for i in range(len(predictors))]


def on_pool(training: Training, seed: int | None) -> Training:
    """Return the rows with the pool as their ensemble. If it is already, it keeps its options."""
    if isinstance(training.ensemble, Pool):
        return training
    return replace(training, ensemble=Pool(random_state=seed))


def always_in_sets(model: Model, n_classes: int) -> Bools:
    """Mark the (K,) classes that are in every set, for want of calibration rows."""
    decider = model.decider if isinstance(model, EnsembleModel) else None
    return (
        np.isinf(decider.thresholds)
        if isinstance(decider, Conformal)
        else np.zeros(n_classes, bool)
    )
