"""What the set-valued classifiers on one ensemble share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import unique_labels

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.deciders import Decider, UnfittedDecider
from credal_exp.credal.sets import CredalSet
from credal_exp.data.schema import without_features
from credal_exp.ensembles.fitted import Features, rows_of
from credal_exp.ensembles.forest import Forest
from credal_exp.ensembles.kinds import Ensemble, as_ensemble, frozen_classes, has_pipeline, parts
from credal_exp.ensembles.splits import Splits
from credal_exp.ensembles.training import Training
from credal_exp.predictors.inputs import TableClassifier, dependence_of
from credal_exp.predictors.models import EnsembleModel, fit_models


class EnsembleSetClassifier(TableClassifier, ABC):
    """A classifier that makes sets of classes from the members of its `ensemble`."""

    ensemble: Ensemble
    random_state: Any
    copies: str | None = None
    model_: EnsembleModel

    def fit(self, X: Features, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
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

        Returns
        -------
        self
        """
        X, codes, encoder = self._training_rows(X, y)
        codes = self._among_frozen_classes(codes)
        training = Training(
            self._seeded_ensemble(), X, codes, self.classes_, self._splits(), encoder
        )
        if self._frozen_classes():
            training.fitted.members(rows_of(X, slice(1)))  # it raises if X has other features
        decider = self._decider(training)
        will_split = isinstance(decider, UnfittedDecider) or training.holds_rows_out
        dependence = dependence_of(X, codes, groups, self.copies, will_split)
        training = replace(training, splits=replace(training.splits, dependence=dependence))
        (model,) = fit_models([decider], training)
        assert isinstance(model, EnsembleModel)
        self.model_ = replace(model, held_out=None)
        self._remember_parameters()
        return self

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
            sets = self.model_.predict_set(rows)
            return sets if self.schema_ is None else sets | without_features(rows)[:, None]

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
        """
        members, decider = self.predict_members(X), self.model_.decider
        return decider.credal_set(decider.centred(members))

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
            shares = self.model_.familiar.unfamiliarity(rows, self.model_.predict_proba(rows))
            return shares if self.schema_ is None else np.maximum(shares, without_features(rows))

    @contextmanager
    def _predicting(self, X: Features) -> Iterator[Features]:
        """Yield checked rows, in a block with the threads of its own or its ensemble's `n_jobs`."""
        rows = self._new_rows(X)
        with self.model_.on_jobs(getattr(self, "n_jobs", getattr(self.ensemble, "n_jobs", None))):
            yield rows

    @abstractmethod
    def _decider(self, training: Training) -> Decider | UnfittedDecider:
        """Return what the parameters say of how members become sets."""

    def _splits(self) -> Splits:
        return Splits(random_state=self.random_state)

    def _seeded_ensemble(self) -> Ensemble:
        return as_ensemble(self._given_ensemble(), self.random_state)

    def _given_ensemble(self) -> Ensemble:
        return Forest() if self.ensemble is None else self.ensemble

    def _frozen_classes(self) -> list[NDArray[Any]]:
        return frozen_classes(self._given_ensemble())

    def _takes_input_as_it_is(self) -> bool:
        return bool(self._frozen_classes()) or has_pipeline(self._given_ensemble())

    def _among_frozen_classes(self, codes: Ints) -> Ints:
        """Take the classes of any frozen members as `classes_`, and return the rows' among them."""
        if not (known := self._frozen_classes()):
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
        given = parts(self._given_ensemble())
        inputs = [get_tags(part).input_tags for part in given if hasattr(part, "__sklearn_tags__")]
        tags.input_tags.allow_nan = all(part.allow_nan for part in inputs)
        tags.input_tags.sparse = all(part.sparse for part in inputs)
        return tags
