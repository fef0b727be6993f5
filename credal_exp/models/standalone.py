"""Classifiers that need no ensemble of ours, as predictors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray
from sklearn.utils.validation import has_fit_parameter

from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.credal.checks import check_distributions, check_sets
from credal_exp.credal.deciders import OwnSets
from credal_exp.credal.utilities import Utility, bayes_set
from credal_exp.ensembles.adapters import EnsembleLike
from credal_exp.ensembles.classifiers import FittedClassifier, fit_classifier, with_seed
from credal_exp.ensembles.interface import Ensemble, FittedEnsemble
from credal_exp.ensembles.training import Training
from credal_exp.errors import blamed_on
from credal_exp.models.base import SetClassifier
from credal_exp.models.predictors import OnOwnEnsemble, Predictor
from credal_exp.splitting import INDEPENDENT, Dependence


@dataclass(frozen=True)
class Standalone(Ensemble):
    """A classifier as an ensemble of one member. `make()` gives a new one for each fit.

    Its sets are those of its `predict_set`, or else the Bayes sets of its `predict_proba`. In a
    comparison, a set `may_be_empty`.
    """

    make: Callable[[], Any]
    utility: Utility = "u65"
    may_be_empty: bool = False
    seed: Any = None

    def predictor(self) -> OnOwnEnsemble:
        """Return it as a predictor beside others."""
        return OnOwnEnsemble(OwnSets(), self._seeded)

    def _seeded(self, shared: Ensemble, seed: Any) -> Ensemble:
        return replace(self, seed=seed)

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        with blamed_on(self.make):
            classifier = with_seed(self.make(), self.seed)
            groups: Any = dependence.groups
            weights = dependence.weights
            if isinstance(classifier, SetClassifier):
                groups, weights = dependence, None
            takes_groups = groups is not None and has_fit_parameter(classifier, "groups")
            options = {"groups": groups} if takes_groups else {}
            return _Fitted(
                self, fit_classifier(classifier, X.copy(), y, classes, weights, **options)
            )


@dataclass(frozen=True)
class _Fitted(FittedEnsemble):
    unfitted: Standalone
    fitted: FittedClassifier

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.fitted.n_classes

    def findings(self) -> dict[str, Any]:
        alpha, noise = (getattr(self.fitted.classifier, n, None) for n in ("alpha_", "noise_rate_"))
        found = {"alpha": alpha, "noise_rate": noise or None}
        return {name: value for name, value in found.items() if isinstance(value, float)}

    def members(self, X: Features) -> Floats:
        """Return its probabilities: even ones over its set, if it has only that."""
        if self._has("predict_set") and not self._has("predict_proba"):
            sets = self.sets(X)[:, None]
            sets = sets | ~sets.any(axis=2, keepdims=True)
            return sets / sets.sum(axis=2, keepdims=True)
        with blamed_on(self.unfitted.make):
            p = self.fitted.probabilities(X.copy())
            return check_distributions(p, "predict_proba", ("rows", "classes"))[:, None]

    def sets(self, X: Features) -> Bools:
        if not self._has("predict_set"):
            return bayes_set(self.members(X)[:, 0], self.unfitted.utility)
        with blamed_on(self.unfitted.make):
            sets = self.fitted.output("predict_set", X.copy(), ndim=2)
            return check_sets(sets, sets.shape, self.unfitted.may_be_empty)

    def _has(self, method: str) -> bool:
        return hasattr(self.fitted.classifier, method)


@dataclass(eq=False, repr=False)
class AnyPredictor(SetClassifier):
    """An estimator around any `Predictor`, for those of the command's that have no class."""

    predictor: Predictor
    ensemble: EnsembleLike

    def _predictor(self, training: Training) -> Predictor:
        return self.predictor
