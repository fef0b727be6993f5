"""The two set-valued baselines of the paper's section 6.1.3."""

from dataclasses import dataclass

from credal_exp.credal.belief import IMPRECISION, LARGEST_SET
from credal_exp.credal.deciders import BayesSet, CautiousSet
from credal_exp.credal.utilities import Utility
from credal_exp.ensembles.adapters import EnsembleLike
from credal_exp.ensembles.training import Training
from credal_exp.models.base import SetClassifier


@dataclass(eq=False, repr=False)
class NDCClassifier(SetClassifier):
    """The non-deterministic classifier: the set with the best expected utility under the mean.

    Parameters
    ----------
    ensemble : estimator or list, default `Forest()`
        What gives the members, as in `CredalClassifier`.
    utility : str or callable, default "u65"
        What the sets aim at, as in `bayes_set`.
    ordered : list or bool, optional
        The classes as grades, from the lowest to the highest, or True if they are numbers. Every
        set is then a range.
    numeric, categorical, text, dayfirst, decimal : optional
        How a data frame is read, as in the command: the columns to keep and read as numbers or
        dates, as categories, and by their words; the order of dates; and "point" or "comma".
    random_state : int, optional
        Seeds any part of the ensemble that has no seed of its own.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, in the order of the columns of sets and probabilities.
    left_out_ : list
        The columns of a data frame that it took for identifiers.
    held_out_scores_ : dict
        The "u65", "coverage" and "mean_size" of so many "rows" of training that were held out.

    References
    ----------
    Del Coz, Díez and Bahamonde (2009), Learning nondeterministic classifiers.

    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    equation (6) and section 6.1.3.

    Examples
    --------
    The second flower lies between two species.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = NDCClassifier(random_state=0).fit(X, y)
    >>> model.predict_set([[5.0, 3.4, 1.5, 0.2], [6.0, 2.7, 5.0, 1.6]])
    array([[ True, False, False],
           [False,  True,  True]])
    """

    ensemble: EnsembleLike = None
    utility: Utility = "u65"

    def _predictor(self, training: Training) -> BayesSet:
        return BayesSet(self.utility)


@dataclass(eq=False, repr=False)
class CautiousForest(SetClassifier):
    """The cautious random forest, whose trees each vote for a set of classes.

    The belief in a set is the share of trees whose vote lies inside it. The prediction is the set
    with the greatest belief times u65, which is its lower expected utility.

    Parameters
    ----------
    ensemble : estimator, default `Forest()`
        An ensemble of trees, such as scikit-learn's random forest or extra trees.
    s : float, default 2
        A tree votes for each class whose count in the leaf is within `s` of the greatest.
    largest_set : int, default 5
        The most classes in a set, unless no such set has any belief: then all are predicted.
    ordered : list or bool, optional
        The classes as grades, from the lowest to the highest, or True if they are numbers. Every
        set is then a range.
    numeric, categorical, text, dayfirst, decimal : optional
        How a data frame is read, as in the command: the columns to keep and read as numbers or
        dates, as categories, and by their words; the order of dates; and "point" or "comma".
    random_state : int, optional
        Seeds any part of the ensemble that has no seed of its own.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, in the order of the columns of sets and probabilities.
    left_out_ : list
        The columns of a data frame that it took for identifiers.
    held_out_scores_ : dict
        The "u65", "coverage" and "mean_size" of so many "rows" of training that were held out.

    References
    ----------
    Zhang, Quost and Masson (2023), Cautious decision-making for tree ensembles.

    Examples
    --------
    The second flower lies between two species.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CautiousForest(random_state=0).fit(X, y)
    >>> model.predict_set([[5.0, 3.4, 1.5, 0.2], [6.0, 2.7, 5.0, 1.6]])
    array([[ True, False, False],
           [False,  True,  True]])
    """

    ensemble: EnsembleLike = None
    s: float = IMPRECISION
    largest_set: int = LARGEST_SET

    def _predictor(self, training: Training) -> CautiousSet:
        return CautiousSet(self.s, self.largest_set)
