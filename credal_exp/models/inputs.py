"""How the classifiers take their input: arrays as they are, and data frames as the command does."""

import warnings
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from credal_exp.copies import copies_in
from credal_exp.credal.arrays import Features, Ints
from credal_exp.credal.checks import check_choice, check_row_weights
from credal_exp.datasets.dataset import Conventions, Dataset
from credal_exp.datasets.new_rows import NewRows
from credal_exp.ensembles.forest.estimator import classes_and_codes
from credal_exp.errors import UserError
from credal_exp.readers.headers import TrainingFile
from credal_exp.rows import as_dense, as_pandas, rows_of
from credal_exp.schema.labels import label_places
from credal_exp.schema.schema import MARKS, Schema
from credal_exp.schema.screening import DECLARATIONS, read_features
from credal_exp.schema.table import Table
from credal_exp.splitting import Dependence, group_numbers

ARRAYS: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


@dataclass(eq=False, repr=False, kw_only=True)
class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of arrays, and of pandas and polars frames with text, dates and gaps.

    After `fit`, `schema_` is what training showed of a frame's columns, or None. `columns_` are the
    names of all of them, as text. A model that the command trained also has its `training_file_`.
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    numeric: Collection[Any] = ()
    categorical: Collection[Any] = ()
    text: Collection[Any] = ()
    dayfirst: bool | None = None
    decimal: str | None = None

    def conventions(self) -> Conventions:
        """Return what new rows are read by. `decimal` and `dayfirst` may be set after `fit`."""
        assert self.schema_ is not None
        schema = copy(self.schema_)
        schema.decimal = self._mark() or schema.decimal
        schema.dayfirst = schema.dayfirst if self.dayfirst is None else self.dayfirst
        return Conventions(schema, self.training_file_, tuple(map(str, self.classes_)))

    def _reads_input(self) -> bool:
        """Return whether the user's own estimators make sense of `X`."""
        return False

    def _training_rows(self, X: Features, y: ArrayLike) -> tuple[Features, Ints]:
        """Learn the features and `classes_`. Return the rows, and their classes."""
        self.schema_: Schema | None = None
        self.columns_: tuple[str, ...] | None = None
        self.training_file_: TrainingFile | None = None
        self.left_out_: list[Any] = []
        y, is_raw = _plain_labels(y), self._reads_input()
        if _is_frame(X):
            validate_data(self, X, y, skip_check_array=True)
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, y, dtype=None if is_raw else "numeric", **ARRAYS)
        self.classes_, codes = classes_and_codes(y)
        if _is_frame(X) and not is_raw:
            return self._training_frame(X), codes
        if any(len(getattr(self, key)) for key in DECLARATIONS):
            raise ValueError(
                "text, numeric and categorical name columns of a data frame, for an ensemble that "
                "is not frozen and has no pipeline"
            )
        return X, codes

    def _training_frame(self, X: Features) -> Features:
        table = Table.of("X", X)
        self.columns_ = tuple(table.cells)
        named = {key: getattr(self, key) for key in DECLARATIONS}
        declared = {
            key: [names] if isinstance(names, str) else names for key, names in named.items()
        }
        given = Schema(self._mark(), self.dayfirst, **declared)
        self.schema_, rows, identifiers, notes = read_features(table, self.columns_, given)
        names = dict(zip(self.columns_, X.columns, strict=True))
        self.left_out_ = [names[n] if isinstance(names[n], str | Real) else n for n in identifiers]
        for note in notes:
            warnings.warn(note, stacklevel=4)
        return self.schema_.with_text(rows, table)

    def _adopt(self, data: Dataset) -> None:
        """Learn the features and `classes_` of a table that the command has read."""
        self.schema_, self.training_file_ = data.schema, data.file
        self.left_out_ = list(data.identifiers)
        self.classes_ = np.array(data.labels, dtype=object)
        self.columns_ = tuple(feature.name for feature in data.schema.features_)
        self.feature_names_in_ = np.array(self.columns_, dtype=object)
        self.n_features_in_ = len(self.columns_)

    def _new_rows(self, X: Features) -> Features:
        """Return rows to predict, in the form that `_training_rows` gave."""
        check_is_fitted(self, "model_")
        if isinstance(X, NewRows):  # the command has read them
            return X.X
        if self.schema_ is None:
            is_raw = self._reads_input()
            checks = {"skip_check_array": True} if is_raw and _is_frame(X) else ARRAYS
            return validate_data(
                self, X, reset=False, dtype=None if is_raw else "numeric", **checks
            )
        if self.columns_ is None or not _is_frame(X):
            X = self._named_by_position(X, self.schema_)
        if self.schema_.takes_as_it_is(X):
            return check_array(X, dtype=np.float64, input_name="X", **ARRAYS)
        rows = self.conventions().schema.transform(X)
        for note in self.schema_.unseen_categories(np.asarray(rows)):
            warnings.warn(note, stacklevel=5)
        return rows

    def _labelled_rows(self, X: Features, y: ArrayLike) -> tuple[Features, Ints]:
        """Return new rows, and their classes among those of training."""
        rows, labels = self._new_rows(X), column_or_1d(_plain_labels(y))
        check_consistent_length(rows, labels)
        codes = label_places(labels, self.classes_)
        if (codes < 0).any():
            raise UserError(
                f"{(codes < 0).sum():,} of the rows have a label that training never had, such as "
                f"{str(labels[codes < 0][0])!r}. Train the model again, or leave those rows out"
            )
        return rows, codes

    def _named_by_position(self, X: Features, schema: Schema) -> Features:
        """Return an array as a frame. Models of format 1 may not know their columns' names."""
        if not _is_frame(X):
            X = check_array(as_dense(X), dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=False, skip_check_array=True)
        return as_pandas(X).set_axis(self.columns_ or [f.name for f in schema.features_], axis=1)

    def _feature_names(self) -> Sequence[Any]:
        """Return the names of the columns that it learns from, or else their places."""
        if self.schema_ is not None:
            return [feature.name for feature in self.schema_.features_]
        return list(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _mark(self) -> str | None:
        return MARKS[self.decimal and check_choice("decimal", self.decimal, ("point", "comma"))]


def counted_rows(
    X: Features,
    y: Ints,
    groups: ArrayLike | Dependence | None,
    sample_weight: ArrayLike | None,
    copies: str | None,
    will_split: bool,
) -> tuple[Features, Ints, Dependence]:
    """Return the rows whose weight is not 0, and how they hang together. The command knows, and
    hands that over as the `groups`."""
    if isinstance(groups, Dependence):
        return X, y, groups
    if groups is not None:
        check_consistent_length(X, groups := column_or_1d(groups))
    weights = check_row_weights(sample_weight, len(y))
    if weights is not None and len(kept := np.flatnonzero(weights)) < len(y):
        groups = None if groups is None else np.asarray(groups)[kept]
        return counted_rows(rows_of(X, kept), y[kept], groups, weights[kept], copies, will_split)
    codes = None if groups is None else group_numbers(groups)
    if will_split and codes is not None and not codes.any():
        raise ValueError("all rows are in one of the groups, so they cannot be split")
    found = copies_in(X, y, copies) if will_split or copies else None
    return X, y, Dependence(codes, found, weights=weights)


def _plain_labels(y: Any) -> Any:
    """Return pandas' nullable integers and booleans as NumPy's, which scikit-learn makes floats."""
    if not isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        return y
    if pd.isna(y).any():
        raise ValueError("y has missing labels: leave those rows out")
    return y.to_numpy()


def _is_frame(X: Features) -> bool:
    return hasattr(X, "columns") and hasattr(X, "shape")
