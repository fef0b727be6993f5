"""The paper's credal classifier."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from credal_exp.credal.arrays import Features, Floats
from credal_exp.credal.checks import check_choice, check_fraction, check_weights
from credal_exp.credal.conformal import check_coverage
from credal_exp.credal.costs import CostLike, as_costs
from credal_exp.credal.deciders import PAPER_GRID, Decider, RuleDecider, UnfittedDecider
from credal_exp.credal.distances import FLOOR, DistanceLike, as_distance
from credal_exp.credal.rules import (
    BAYES_RULES,
    BayesRule,
    CredalRule,
    FunctionRule,
    Rule,
    RuleOnUsersSet,
)
from credal_exp.credal.sets import CredalSet
from credal_exp.credal.users_functions import UsersFunction
from credal_exp.credal.utilities import Utility, rewards
from credal_exp.ensembles.adapters import EnsembleLike
from credal_exp.ensembles.training import Training
from credal_exp.models.base import SetClassifier
from credal_exp.models.predictors import rule_predictor
from credal_exp.splitting import CALIBRATION_SHARE, INNER_FOLDS, Splits


@dataclass(eq=False, repr=False)
class CredalClassifier(SetClassifier):
    """The paper's classifier: a decision rule on a credal set around the members' representative.

    Parameters
    ----------
    ensemble : estimator or list, default `Forest()`
        A `Forest`, scikit-learn's forest, extra trees or bagging, a classifier that has
        `predict_members`, a pipeline that ends in one of those, or a list of classifiers. Any
        other classifier is bagged. `fit` fits a clone, but leaves a `FrozenEstimator` as it is.
    distance : str or callable, default "sqe"
        What defines the representative and the nearest members, as in `representative`.
    alpha : float, "cv", "oob" or "holdout", default "cv"
        The share α of members to drop (for contamination sets, ε), or how to tune it: by
        cross-validation, out of bag, or, for frozen members, on the rows given to `fit`. With
        "holdout" you vouch that the members never saw those rows.
    cv : int or splitter, default 10
        The inner folds that tune α. A number of folds is shuffled. With `coverage`, a splitter's
        last split is the calibration split. With `alpha="oob"`, a splitter replaces the bootstrap.
    rule : str or callable, default "ead"
        "ead" (E-admissibility), "max" (maximality), "interval_dominance", "gamma_maximin",
        "gamma_maximax" or "hurwicz", as in `CredalSet`. "bayes" is the Bayes set of the
        representative, and "tempered" that at the temperature 2 (1 − α). Or a function of the
        (n, M, K) members that returns (n, K) booleans. It also gets whichever of `alpha`,
        `representative`, `cost`, `features` and `counts` it names. If it has `fit(members, y)`, a
        copy is first fitted on held-out members. These last three kinds have no credal set of their
        own, so their bounds are those of all members.
    credal_set : {"quantile", "contamination", "interval"} or callable, default "quantile"
        The kind of credal set. "interval" widens the quantile set to an interval for each class. A
        function is called as one for `rule` is, and returns a `CredalSet`.
    alphas : sequence of float, default the paper's twenty values from 0 to 0.95
        The values among which α is tuned. For a function of yours, they may have any range.
    utility : str or callable, default "u65"
        What α is tuned for, as in `bayes_set`.
    cost : array of shape (K, K), optional
        `cost[true, predicted]`, in the order of `classes_`, or a data frame labelled with them.
    weights : array of shape (M,), optional
        The members' weights in the representative.
    ties : {"break", "keep"}, default "break"
        How the rules "ead" and "max" treat ties, as in `CredalSet.maximal`.
    optimism : float, default 0.5
        The weight of the best case under the rule "hurwicz".
    floor : float, default 1e-10
        The least probability that the distances "kl" and "pearson" see.
    coverage : float, optional
        Replaces the tuning of α by split conformal calibration, so that a new row's set holds
        its class with at least this probability, if it is exchangeable with the rows of `fit`.
    coverage_by : {"all", "class"}, default "all"
        With "class", the guarantee holds for each class. A class with too few calibration rows is
        in every set.
    calibration_size : float, default 0.25
        The share of rows that `coverage` keeps from the ensemble.
    copies : {"apart", "natural"}, optional
        Whether equal rows are copies, which no inner split separates, or will come again in new
        rows. By default they are copies, unless chance explains them.
    ordered : list or bool, optional
        The classes as grades, from the lowest to the highest, or True if they are numbers. Every
        set is then a range.
    numeric, categorical, text, dayfirst, decimal : optional
        How a data frame is read, as in the command: the columns to keep and read as numbers or
        dates, as categories, and by their words; the order of dates; and "point" or "comma".
    random_state : int, optional
        Seeds the splits, and any part of the ensemble that has no seed of its own.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, in the order of the columns of sets and probabilities.
    left_out_ : list
        The columns of a data frame that it took for identifiers.
    held_out_scores_ : dict
        The "u65", "coverage" and "mean_size" of so many "rows" of training that were held out, and
        with costs their "mean_cost".
    alpha_ : float or None
        The α in use. There is none with `coverage`, or with a rule that takes none.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification:
    sections 3 and 4.

    Examples
    --------
    The second flower lies between two species.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CredalClassifier(distance="kl", alpha=0.3, random_state=0).fit(X, y)
    >>> model.predict_set([[5.0, 3.4, 1.5, 0.2], [6.0, 2.7, 5.0, 1.6]])
    array([[ True, False, False],
           [False,  True,  True]])
    """

    ensemble: EnsembleLike = None
    distance: DistanceLike = "sqe"
    alpha: float | str = "cv"
    cv: Any = INNER_FOLDS
    _: KW_ONLY
    rule: str | Callable[..., ArrayLike] = "ead"
    credal_set: str | Callable[..., CredalSet] = "quantile"
    alphas: Sequence[float] = PAPER_GRID
    utility: Utility = "u65"
    cost: CostLike = None
    weights: ArrayLike | None = None
    ties: str = "break"
    optimism: float = 0.5
    floor: float = FLOOR
    coverage: float | None = None
    coverage_by: str = "all"
    calibration_size: float = CALIBRATION_SHARE
    copies: str | None = None

    @property
    def alpha_(self) -> float | None:
        check_is_fitted(self, "model_")
        return None if math.isnan(self.model_.level) else self.model_.level

    def predict_representative(self, X: Features) -> Floats:
        """Return the representative p* of each row's members (14).

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n, K)
            Under "kl" it gives nearly all to one class, and is no calibrated probability.
        """
        X, decider = self._new_rows(X), self.model_.decider
        assert isinstance(decider, RuleDecider)
        rule = decider.rule
        return self.model_.members.map(lambda m: rule.distance.centre(m, rule.weights), X)

    def _splits(self) -> Splits:
        share = check_fraction("calibration_size", self.calibration_size)
        return Splits(self.cv, self.random_state, calibration_share=share)

    def _predictor(self, training: Training) -> Decider | UnfittedDecider:
        rule = self._rule(training)
        levels = [_checked_level("each of alphas", a, rule) for a in self.alphas]
        rewards(self.utility, len(self.classes_))
        check_coverage(self.coverage, self.coverage_by)
        if not levels:
            raise ValueError("alphas must not be empty")
        if isinstance(self.alpha, str):
            check_choice("alpha", self.alpha, ("cv", "oob", "holdout"))
        else:
            _checked_level("alpha", self.alpha, rule)
            if self.coverage is not None:
                raise ValueError("coverage takes the place of alpha: give only one a number")
        if self.alpha == "oob" and self.weights is not None and self.coverage is None:
            raise ValueError('weights need all members for each row: use alpha="cv"')
        decider = rule_predictor(
            rule, self.alpha, sorted(levels), self.utility, self.coverage, self.coverage_by
        )
        self._check_frozen(training, decider)
        return decider

    def _rule(self, training: Training) -> Rule:
        n_members = 0 if self.weights is None else training.fitted.shape[0]
        shared: dict[str, Any] = {
            "distance": as_distance(self.distance, self.floor),
            "costs": as_costs(self.cost, self.classes_),
            "weights": check_weights(self.weights, n_members),
        }
        if callable(self.rule):
            return FunctionRule(function=UsersFunction.of(self.rule), **shared)
        if self.rule in BAYES_RULES:
            return BayesRule(utility=self.utility, is_tempered=self.rule == "tempered", **shared)
        shared |= {"name": self.rule, "ties": self.ties, "optimism": self.optimism}
        if callable(self.credal_set):
            return RuleOnUsersSet(function=UsersFunction.of(self.credal_set), **shared)
        return CredalRule(kind=self.credal_set, **shared)

    def _check_frozen(self, training: Training, decider: Decider | UnfittedDecider) -> None:
        if not training.ensemble.abilities.frozen_classes:
            if self.alpha == "holdout":
                raise ValueError(
                    'alpha="holdout" is for members that `fit` leaves as they are: wrap the fitted '
                    "ensemble, or each fitted member, in sklearn.frozen.FrozenEstimator"
                )
        elif isinstance(decider, UnfittedDecider) and decider.source != "holdout":
            raise ValueError(
                "the members are frozen, and tuning on their own training rows would mislead. "
                'Give alpha a number, or pass alpha="holdout" and fit on rows that they never saw'
            )
        elif training.fitted.shape[0] == 1 and self.coverage is None:
            raise ValueError(
                "one frozen classifier is a single member, whose credal set is a point. Pass a "
                "list of several, or leave it unfrozen to have it bagged"
            )


def _checked_level(name: str, level: Any, rule: Rule) -> float:
    is_users = rule.users_function and isinstance(level, Real) and math.isfinite(level)
    return float(level) if is_users else check_fraction(name, level)
