"""The two set-valued baselines of the paper's section 6.1.3."""

from functools import partial
from typing import Any

from credal_exp.credal.arrays import Bools
from credal_exp.credal.belief import IMPRECISION, LARGEST_SET, cautious_sets
from credal_exp.credal.utilities import Utility, bayes_set
from credal_exp.ensembles.fitted import Features
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.predictors.base import EnsembleSetClassifier


class NDCClassifier(EnsembleSetClassifier):
    """The non-deterministic classifier of Del Coz et al. (2009): the mean's Bayes set (6).

    `ensemble` is as in `CredalClassifier`, and `utility` as in `bayes_set`.
    """

    def __init__(
        self, ensemble: Ensemble = None, utility: Utility = "u65", *, random_state: Any = None
    ) -> None:
        self.ensemble = ensemble
        self.utility = utility
        self.random_state = random_state

    def predict_set(self, X: Features) -> Bools:
        return bayes_set(self.predict_proba(X), self.utility)


class CautiousForest(EnsembleSetClassifier):
    """The cautious random forest of Zhang, Quost and Masson (2023). Its members must be trees.

    A tree votes for the classes whose count in the leaf is within `s` of the greatest. The
    prediction is the set of at most `largest_set` classes with the best lower expected u65.
    """

    def __init__(
        self,
        ensemble: Ensemble = None,
        s: float = IMPRECISION,
        largest_set: int = LARGEST_SET,
        *,
        random_state: Any = None,
    ) -> None:
        self.ensemble = ensemble
        self.s = s
        self.largest_set = largest_set
        self.random_state = random_state

    def predict_set(self, X: Features) -> Bools:
        X = self._checked(X)
        if not (self.s >= 0 and self.largest_set >= 1):
            raise ValueError("s must be at least 0, and largest_set at least 1")
        decide = partial(cautious_sets, s=self.s, largest=self.largest_set)
        return self.members_.map(decide, X, counts=True)
