"""Bagging, which makes an ensemble of any one classifier."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from credal_exp.credal.arrays import Ints
from credal_exp.ensembles.classifiers import fit_classifier, with_seed
from credal_exp.ensembles.compiled_forest import tree_seeds
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of
from credal_exp.ensembles.scikit import ClassifierList

MEMBERS = 20  # one for each step of α's grid


class Bagged(BaseEstimator):
    """Copies of a classifier, each fitted on a bootstrap of the rows.

    Unlike scikit-learn's bagging, it leaves a data frame as it is, and gives no row a weight of 0,
    on which some classifiers fail when a class is rare.
    """

    def __init__(self, estimator: Any, n_members: int = MEMBERS, random_state: Any = None) -> None:
        self.estimator = estimator
        self.n_members = n_members
        self.random_state = random_state

    def grow(self, X: Features, y: Ints, classes: NDArray[Any]) -> FittedEnsemble:
        """Return the members for the labels `classes[y]`."""
        members, out_of_bag = [], np.ones((len(y), self.n_members), dtype=bool)
        for m, seed in enumerate(tree_seeds(self.random_state, self.n_members).tolist()):
            rows = np.random.default_rng(seed).integers(len(y), size=len(y))
            member = with_seed(self.estimator, seed)
            members.append(fit_classifier(member, rows_of(X, rows), y[rows], classes))
            out_of_bag[rows, m] = False
        return ClassifierList(members, out_of_bag)
