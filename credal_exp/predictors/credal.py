"""The paper's credal classifier."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import KFold, check_cv

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.checks import check_choice, check_fraction, check_weights
from credal_exp.credal.conformal import conformalised
from credal_exp.credal.costs import CostLike, as_costs, best_class
from credal_exp.credal.distances import FLOOR, DistanceLike, as_distance, average
from credal_exp.credal.nested import NESTED_RULES, RULES, SETS, AtLevel, Decider, NestedSets
from credal_exp.credal.sets import TIE_RULES, CredalSet
from credal_exp.credal.tuning import PAPER_GRID, HeldOut, tuned
from credal_exp.ensembles import held_out
from credal_exp.ensembles.fitted import Features, rows_of
from credal_exp.ensembles.fitting import fit_ensemble
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.predictors.base import EnsembleSetClassifier


class CredalClassifier(EnsembleSetClassifier):
    """Set-valued predictions from a credal set around an ensemble's representative.

    Parameters
    ----------
    ensemble : estimator or list, default `Forest()`
        A `Forest`, scikit-learn's forest, extra trees or bagging, a classifier that has
        `predict_members`, a pipeline that ends in one of those, or a list of classifiers. Any
        other classifier is bagged. `fit` fits a clone, but leaves a `FrozenEstimator` as it is.
    distance : str or callable, default "sqe"
        A distance's name, or a function of (p, z) that returns a convex cvxpy expression.
    alpha : float, "cv", "oob" or "holdout", default "cv"
        The share of members to drop (for contamination sets, ε), or how to tune it for u65: by
        cross-validation, out of bag, or, for frozen members, on the rows given to `fit`.
        "holdout" is your word that the members never saw those rows.
    cv : int or splitter, default 10
        The inner folds. A number of folds is shuffled.
    rule : str, default "ead"
        "ead", "max", "interval_dominance", "gamma_maximin", "gamma_maximax" or "hurwicz".
    credal_set : str, default "quantile"
        "quantile", "contamination" or "interval".
    alphas : sequence of float, default the paper's grid
    cost : array of shape (K, K), optional
        `cost[true, predicted]`, in the order of `classes_`, or a data frame labelled with them.
    weights : array of shape (M,), optional
        The members' weights in p* (18).
    ties, optimism, floor
        As in `CredalSet.maximal`, `CredalSet.hurwicz` and `representative`.
    coverage : float, optional
        Replaces the tuning of α by split conformal calibration, so that a new row's set holds
        its class with at least this probability, if it is exchangeable with the rows of `fit`.
    calibration_size : float, default 0.25
        The share of rows that `coverage` keeps from the ensemble.
    random_state : int, optional
        Seeds the splits, and any part of the ensemble that has no seed of its own.

    Attributes
    ----------
    classes_ : array of shape (K,)
    alpha_ : float, or None with `coverage`
    """

    def __init__(
        self,
        ensemble: Ensemble = None,
        distance: DistanceLike = "sqe",
        alpha: float | str = "cv",
        cv: Any = 10,
        *,
        rule: str = "ead",
        credal_set: str = "quantile",
        alphas: Sequence[float] = PAPER_GRID,
        cost: CostLike = None,
        weights: ArrayLike | None = None,
        ties: str = "break",
        optimism: float = 0.5,
        floor: float = FLOOR,
        coverage: float | None = None,
        calibration_size: float = held_out.CALIBRATION_SHARE,
        random_state: Any = None,
    ) -> None:
        self.ensemble = ensemble
        self.distance = distance
        self.alpha = alpha
        self.cv = cv
        self.rule = rule
        self.credal_set = credal_set
        self.alphas = alphas
        self.cost = cost
        self.weights = weights
        self.ties = ties
        self.optimism = optimism
        self.floor = floor
        self.coverage = coverage
        self.calibration_size = calibration_size
        self.random_state = random_state

    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Fit the ensemble, and tune α or calibrate the coverage."""
        X, codes = self._learn_classes(X, y)
        self._check_options()
        ensemble = self._ensemble()
        levels = sorted(check_fraction("each of alphas", level) for level in self.alphas)
        fitting = X, codes
        if self.coverage is not None and not self._frozen_classes():
            train, rest = held_out.calibration_split(
                len(codes), self.calibration_size, self.random_state
            )
            fitting, X, codes = (rows_of(X, train), codes[train]), rows_of(X, rest), codes[rest]
        self.members_ = fit_ensemble(ensemble, *fitting, self.classes_)
        self._check_frozen(X)
        if self._frozen_classes() and self.members_.shape[0] == 1 and self.coverage is None:
            raise ValueError(
                "one frozen classifier is a single member, whose credal set is a point. Pass a "
                "list of several, or leave it unfrozen to have it bagged"
            )

        nested = self._nested()
        self.decider_: Decider
        if self.coverage is not None:
            rows = held_out.validation(self.members_, X, codes)
            (self.decider_,) = conformalised(nested, rows, levels, [self.coverage])
        elif isinstance(self.alpha, str):
            (self.decider_,) = tuned([nested], self._held_out(ensemble, X, codes), levels)
        else:
            self.decider_ = AtLevel(nested, float(self.alpha))
        self.alpha_ = self.decider_.level if isinstance(self.decider_, AtLevel) else None
        return self

    def predict_set(self, X: Features) -> Bools:
        X = self._checked(X)
        return self.members_.map(self.decider_.predict, X)

    def predict(self, X: Features) -> NDArray[Any]:
        X = self._checked(X)

        def best(members: Floats) -> Ints:
            return best_class(
                average(members), self.decider_.nested.cost, self.decider_.predict(members)
            )

        return self.classes_[self.members_.map(best, X)]

    def predict_representative(self, X: Features) -> Floats:
        """Return p*, as (n, K). Under `kl` it is nearly one-hot, and no calibrated probability."""
        X = self._checked(X)
        nested = self.decider_.nested
        return self.members_.map(lambda m: nested.distance.centre(m, nested.weights), X)

    def predict_credal_set(self, X: Features) -> CredalSet:
        """Return the credal sets, for their bounds or for another rule."""
        members = self.predict_members(X)
        return self.decider_.credal_set(self.decider_.nested.widest(members))

    def _check_options(self) -> None:
        if not len(self.alphas):
            raise ValueError("alphas must not be empty")
        if not isinstance(self.alpha, str):
            check_fraction("alpha", self.alpha)
        elif check_choice("alpha", self.alpha, ("cv", "oob", "holdout")) == "holdout":
            if not self._frozen_classes():
                raise ValueError(
                    'alpha="holdout" is for members that `fit` leaves as they are: wrap the fitted '
                    "ensemble, or each fitted member, in sklearn.frozen.FrozenEstimator"
                )
        elif self._frozen_classes():
            raise ValueError(
                "the members are frozen, and tuning on their own training rows would "
                'mislead. Give alpha a number, or pass alpha="holdout" and fit on rows that they '
                "never saw"
            )
        if self.coverage is not None:
            check_fraction("coverage", self.coverage)
            check_fraction("calibration_size", self.calibration_size)
            check_choice("rule for coverage", self.rule, NESTED_RULES)
            if not isinstance(self.alpha, str):
                raise ValueError("coverage takes the place of alpha: give only one a number")

    def _nested(self) -> NestedSets:
        return NestedSets(
            as_distance(self.distance, self.floor),
            check_choice("credal_set", self.credal_set, SETS),
            check_choice("rule", self.rule, RULES),
            check_choice("tie rule", self.ties, TIE_RULES),
            as_costs(self.cost, self.classes_),
            check_weights(self.weights, self.members_.shape[0]),
            check_fraction("optimism", self.optimism),
        )

    def _held_out(self, ensemble: Ensemble, X: Features, codes: Ints) -> Iterable[HeldOut]:
        if self.alpha == "holdout":
            return held_out.validation(self.members_, X, codes)
        if self.alpha == "oob":
            if self.weights is not None:
                raise ValueError('weights need all members for each row: use alpha="cv"')
            return held_out.out_of_bag(self.members_, X, codes)
        if len(codes) == 1:
            return []
        if isinstance(self.cv, Integral):
            # Users' rows are often sorted by class, and unshuffled folds would mistune α.
            cv = KFold(min(int(self.cv), len(codes)), shuffle=True, random_state=self.random_state)
        else:
            cv = check_cv(self.cv)
        return held_out.cross_validation(ensemble, X, codes, self.classes_, cv.split(X, codes))
