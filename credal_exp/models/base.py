"""What the set-valued classifiers on one ensemble share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.credal.conformal import Conformal
from credal_exp.credal.costs import CostLike, as_costs
from credal_exp.credal.deciders import BayesSet, Fitted, UnfittedDecider, fit_deciders
from credal_exp.credal.hulls import vacuous_at
from credal_exp.credal.sets import CredalSet
from credal_exp.credal.utilities import Utility
from credal_exp.datasets.dataset import Dataset
from credal_exp.ensembles.adapters import EnsembleLike, abilities_of, as_ensemble, classifiers_in
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.ensembles.interface import Abilities, Ensemble
from credal_exp.ensembles.training import Training, validation
from credal_exp.metrics.measures import mean_cost, overall
from credal_exp.models.explaining import effects, importances, typical_row, typical_values
from credal_exp.models.held_out import HeldOutScores, calibration_of, decided_anew
from credal_exp.models.inputs import TableClassifier, counted_rows
from credal_exp.models.model import Model, prediction_frame
from credal_exp.models.predictors import OnOwnEnsemble, Predictor, fit_models
from credal_exp.rows import rows_of
from credal_exp.schema.encoding import Encoding, Rescaling, encoder_of
from credal_exp.schema.labels import grade_order
from credal_exp.schema.schema import without_features
from credal_exp.splitting import Splits


@dataclass(eq=False, repr=False, kw_only=True)
class SetClassifier(TableClassifier, ABC):
    """A classifier that makes sets of classes from the members of its `ensemble`."""

    ordered: Sequence[Any] | bool | None = None
    random_state: Any = None

    # Some classifiers have these as parameters.
    ensemble = cast("EnsembleLike", None)
    copies = cast("str | None", None)

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit a clone of the ensemble, unless it is frozen, and then the way to decide.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            The features of n rows. A frame can hold text, dates and gaps.
        y : array of shape (n,)
            Their labels.
        groups : array of shape (n,), optional
            Each row's group, such as its patient. No inner split separates the rows of a group,
            or the copies of a row.
        sample_weight : array of shape (n,), optional
            What each row counts for in fitting, tuning, calibration and the held-out scores. Only
            the ratios matter, and a row of weight 0 is left out.

        Returns
        -------
        self
        """
        X, codes = self._training_rows(X, y)
        codes, ensemble = self._among_frozen_classes(codes), self._ensemble()
        abilities = ensemble.abilities
        encoder = self._encoder(X, abilities)
        training = Training(ensemble, X, codes, self.classes_, self._splits(), encoder)
        if abilities.frozen_classes:
            training.fitted.members(rows_of(X, slice(1)))  # it raises if X has other features
        predictor = self._predictor(training)
        will_split = isinstance(predictor, UnfittedDecider) or abilities.holds_rows_out
        X, codes, dependence = counted_rows(
            X, codes, groups, sample_weight, self.copies, will_split
        )
        return self._fit(predictor, replace(training, X=X, y=codes).given(dependence))

    def fit_dataset(self, data: Dataset) -> Self:
        """Fit on a table that the command has read, with its groups, copies, times and weights."""
        self._adopt(data)
        training = self._training_on(data)
        return self._fit(self._predictor(training), training)

    def _training_on(self, data: Dataset) -> Training:
        splits = replace(self._splits(), dependence=data.dependence)
        return Training(self._ensemble(), data.X, data.y, data.classes, splits, data.encoder())

    def _fit(self, predictor: Predictor, training: Training) -> Self:
        predictor = predictor.graded(grade_order(self.ordered, self.classes_.tolist()))
        (model,) = fit_models([predictor], training, self.random_state)
        self.model_: Model = replace(model, held_out=None)
        self.held_out_ = HeldOutScores.of(model, predictor, training, self.random_state)
        self.typical_ = typical_values(training.X, self.schema_)
        self._remember_parameters()
        return self

    @property
    def held_out_scores_(self) -> dict[str, float]:
        check_is_fitted(self, "model_")
        scores, costs = overall(self.held_out_.sums()), self.model_.decider.costs_of_errors()
        return scores | ({"mean_cost": mean_cost(self.held_out_.rows(), costs)} if costs else {})

    def deciding(
        self,
        cost: CostLike = None,
        utility: Utility | None = None,
        coverage: float | None = None,
        coverage_by: str | None = None,
    ) -> Self:
        """Return a copy that decides otherwise, with no new fit. Its held-out scores follow.

        The pool and NDC can do so. A tuned α would not suit other options, so the paper's
        classifier has to be `calibrated_on` fresh rows.

        Parameters
        ----------
        cost, utility, coverage, coverage_by : optional
            As in `CalibratedSetClassifier`. Those that are not given stay as they are, except that
            a utility takes the place of a coverage. A coverage needs the calibration rows that a
            model keeps if it was fitted or calibrated with one.

        Returns
        -------
        classifier
        """
        check_is_fitted(self, "model_")
        costs, rows = as_costs(cost, self.classes_), self.held_out_.rows()
        return self._with(decided_anew(self.model_, rows, costs, utility, coverage, coverage_by))

    def calibrated_on(
        self,
        X: Features,
        y: ArrayLike,
        coverage: float = 0.9,
        coverage_by: str | None = None,
        *,
        cost: CostLike = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Return a copy with conformal sets, whose coverage is guaranteed for rows like these.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            Rows that training never had. They become the copy's held-out rows.
        y : array of shape (n,)
            Their labels.
        coverage, coverage_by, cost : optional
            As in `CalibratedSetClassifier`. The last two stay as they are, unless they are given.
        groups, sample_weight : array of shape (n,), optional
            As in `fit`.

        Returns
        -------
        classifier
        """
        X, codes = self._labelled_rows(X, y)
        X, codes, dependence = counted_rows(X, codes, groups, sample_weight, self.copies, True)
        levels, model = sorted(self._fitted_with.get("alphas", ())), self.model_
        costs = as_costs(cost, self.classes_)
        calibration = calibration_of(model.decider, levels, costs, coverage, coverage_by)
        with model.on_jobs(self._n_jobs()):
            rows = validation(model.members, X, codes, dependence, calibration.rule.extras)
            return self._with(fit_deciders([calibration], rows, len(self.classes_))[0])

    def _with(self, fitted: Fitted) -> Self:
        """Return a copy with another decider, and with the parameters that go with that."""
        other, (decider, held_out) = copy(self), fitted
        assert held_out is not None
        other.model_ = replace(self.model_, decider=decider)
        other.held_out_ = HeldOutScores(held_out)
        options: dict[str, Any] = {"coverage": None, "coverage_by": "all"}
        if isinstance(decider, Conformal):
            options = {"coverage": decider.coverage, "coverage_by": decider.by}
            if not isinstance(self._fitted_with.get("alpha"), str):
                options["alpha"] = "cv"  # a number would exclude the coverage
        if isinstance(decider, BayesSet):
            options["utility"] = decider.utility
        options |= other.cost_parameter()
        options = {name: value for name, value in options.items() if name in self._fitted_with}
        other._fitted_with = self._fitted_with | options
        return other.set_params(**options)

    def cost_parameter(self) -> dict[str, pd.DataFrame]:
        """Return the fitted model's costs as a parameter, if it has both. They go by label, since a
        refit may sort the classes anew."""
        costs = self.model_.decider.costs_of_errors()
        if costs is None or not hasattr(self, "cost"):
            return {}
        return {"cost": pd.DataFrame(costs.matrix, self.classes_, self.classes_)}

    def _remember_parameters(self) -> None:
        """Keep the parameters that `model_` was fitted with, since `set_params` leaves it as it is.

        Those are the ones that are saved with it.
        """
        self._fitted_with = {
            name: copy(value) if isinstance(value, BaseEstimator) else value
            for name, value in self.get_params(deep=False).items()
            if name != "n_jobs"
        }

    def predict_set(self, X: Features) -> Bools:
        """Return a set of classes for each row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        boolean array of shape (n, K)
            Whether each of `classes_` is in the row's set. No set is empty, and a frame's row with
            no feature at all gets every class.
        """
        with self._predicting(X) as rows:
            return self.model_.predict_set(rows) | self._are_blank(rows)[:, None]

    def predict_proba(self, X: Features) -> Floats:
        """Return the probability of each class, which is the members' mean.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n, K)
            The columns are those of `classes_`.
        """
        with self._predicting(X) as rows:
            return self.model_.predict_proba(rows)

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the best label of each row's set.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n,)
            The most probable label of the set or, with costs, the one of least expected cost.
        """
        with self._predicting(X) as rows:
            return self.classes_[self.model_.predict(rows)]

    def predict_members(self, X: Features) -> Floats:
        """Return the members' distributions.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n, M, K)
            For each row, the probabilities that each of M members gives to `classes_`.
        """
        with self._predicting(X) as rows:
            return self.model_.members.members(rows)

    def predict_credal_set(self, X: Features) -> CredalSet:
        """Return the credal sets, for their bounds or for another decision rule.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        CredalSet
            The sets of the n rows. Unless α cuts them down, they are the hulls of all members.
            That of a frame's row with no feature at all holds every distribution.
        """
        with self._predicting(X) as rows:
            decider = self.model_.decider
            members = self.model_.members.outputs(rows, decider.extras)
        return vacuous_at(decider.credal_set(decider.centred(members)), self._are_blank(rows))

    def predict_frame(self, X: Features) -> pd.DataFrame:
        """Return all that the command writes to `predictions.csv`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        pandas.DataFrame
            The columns `row, prediction, set, set_size, robust_sm, unfamiliar`, and then `p_C,
            lower_C, upper_C, in_C` for each class C. It has the index of a pandas frame.
        """
        frame = self.frame_of(self._new_rows(X), self._n_jobs())
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def frame_of(self, rows: Features, n_jobs: int | None) -> pd.DataFrame:
        """Return `predict_frame` of rows that have been read by its `conventions`."""
        with self.model_.on_jobs(n_jobs):
            records, blank = self.model_.predictions(rows), self._are_blank(rows)
            unfamiliar = self.model_.familiar.unfamiliarity(rows, records["p"])
        records["robust_sm"][blank], records["in"][blank] = 0, True
        for name, bound in (("lower", 0), ("upper", 1)):
            records[name][blank[:, None] & ~np.isnan(records[name])] = bound
        return prediction_frame(
            records, self.classes_, self.model_.decider.grades, np.maximum(unfamiliar, blank)
        )

    def unfamiliarity(self, X: Features) -> Floats:
        """Return how unlike the training rows each row is.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        array of shape (n,)
            The share of held-out training rows that are more familiar than the row. About 1% of
            rows like those of training are above 0.99. It is NaN if no row could be held out.
        """
        with self._predicting(X) as rows:
            return np.maximum(self.model_.unfamiliarity(rows), self._are_blank(rows))

    def explain(self, X: Features) -> pd.DataFrame:
        """Return how far each column moves the probability of each row's predicted class.

        That says what the model uses, not what causes a class.

        Parameters
        ----------
        X : array or data frame of shape (n, P)
            New rows, with the features of `fit`.

        Returns
        -------
        pandas.DataFrame
            For each row and feature, the probability that would be lost if that one cell had
            training's typical value: the median, or the commonest category, or no text.
        """
        with self._predicting(X) as rows:
            typical = typical_row(self.typical_, self.schema_, rows)
            changes = effects(self.model_.predict_proba, rows, typical, self.model_.predict(rows))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(changes, index, self._feature_names())

    def importance(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> pd.Series:
        """Return what the log loss of some rows rises by when one column is shuffled.

        Of two columns that tell the same, either or both can seem not to matter.

        Parameters
        ----------
        X : array or data frame of shape (n, P)
            Rows that training never had. At most 2,048 of them are used.
        y : array of shape (n,)
            Their labels.
        sample_weight : array of shape (n,), optional
            As in `fit`.

        Returns
        -------
        pandas.Series
            A number for each feature, the greatest first.
        """
        X, codes = self._labelled_rows(X, y)
        X, codes, dependence = counted_rows(X, codes, None, sample_weight, None, False)
        return self._importance(self.model_, X, codes, dependence.weights)

    def importance_in(self, data: Dataset) -> pd.Series:
        """Return the `importance` in a quarter of a table's rows, by one more fit on the others."""
        training = self._training_on(data)
        train, test = training.splits.calibration(data.X, data.y)
        predictor, rest = self._predictor(training), training.part(test)
        if not isinstance(predictor, OnOwnEnsemble):
            predictor = BayesSet()  # probabilities need no tuning
        (model,) = fit_models([predictor], training.part(train), self.random_state)
        return self._importance(model, rest.X, rest.y, rest.splits.dependence.weights)

    def _importance(self, model: Model, X: Features, y: Ints, weights: Floats | None) -> pd.Series:
        with model.on_jobs(self._n_jobs()):
            rises = importances(model.predict_proba, X, y, weights)
        named = pd.Series(rises, self._feature_names(), name="importance").rename_axis("column")
        return named.sort_values(ascending=False, kind="stable")

    @contextmanager
    def _predicting(self, X: Features) -> Iterator[Features]:
        """Yield checked rows, in a block with its threads."""
        rows = self._new_rows(X)
        with self.model_.on_jobs(self._n_jobs()):
            yield rows

    def _n_jobs(self) -> int | None:
        return getattr(self, "n_jobs", getattr(self.ensemble, "n_jobs", None))

    def _are_blank(self, rows: Features) -> Bools:
        """Mark a frame's rows that have no feature at all, and of which it knows nothing."""
        return np.zeros(rows.shape[0], bool) if self.schema_ is None else without_features(rows)

    @abstractmethod
    def _predictor(self, training: Training) -> Predictor:
        """Return what the parameters say of how members become sets."""

    def _splits(self) -> Splits:
        return Splits(random_state=self.random_state)

    def _ensemble(self) -> Ensemble:
        return as_ensemble(self._given_ensemble(), self.random_state)

    def _given_ensemble(self) -> EnsembleLike:
        return Forest() if self.ensemble is None else self.ensemble

    def _reads_input(self) -> bool:
        return abilities_of(self._given_ensemble()).reads_input

    def _encoder(self, X: Features, abilities: Abilities) -> Any:
        """Return what finds the encoding of the rows, if they need any."""
        if self.schema_ is not None:
            return encoder_of(self.schema_.features_)
        if abilities.reads_input or issparse(X):
            return None
        if not abilities.takes_gaps and np.isnan(X).any():
            return Encoding.of
        return Rescaling.of if len(Rescaling.of(X).columns) else None

    def _among_frozen_classes(self, codes: Ints) -> Ints:
        """Take the classes of any frozen members as `classes_`, and return the rows' among them."""
        if not (known := abilities_of(self._given_ensemble()).frozen_classes):
            return codes
        own, self.classes_ = self.classes_, unique_labels(*known)
        if strangers := set(own.tolist()) - set(self.classes_.tolist()):
            raise ValueError(
                f"y has the labels {sorted(strangers)}, which no frozen member knows: their "
                f"classes are {self.classes_.tolist()}. Use their labels, or leave those rows out"
            )
        return np.searchsorted(self.classes_, own)[codes]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        given = classifiers_in(self._given_ensemble())
        inputs = [get_tags(part).input_tags for part in given if hasattr(part, "__sklearn_tags__")]
        tags.input_tags.allow_nan = all(part.allow_nan for part in inputs)
        tags.input_tags.sparse = all(part.sparse for part in inputs)
        return tags
