"""The two set-valued baselines of the paper's section 6.1.3."""

from typing import Any

from credal_exp.credal.belief import IMPRECISION, LARGEST_SET
from credal_exp.credal.deciders import BayesSet, CautiousSet
from credal_exp.credal.utilities import Utility
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.ensembles.training import Training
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

    def _decider(self, training: Training) -> BayesSet:
        return BayesSet(self.utility)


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

    def _decider(self, training: Training) -> CautiousSet:
        return CautiousSet(self.s, self.largest_set)
