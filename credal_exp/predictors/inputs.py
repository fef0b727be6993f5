"""How the classifiers take their input: arrays, and data frames through the command's schema."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Ints
from credal_exp.data.encoding import Rescaling, encoder_of
from credal_exp.data.headers import Expected
from credal_exp.data.schema import Schema
from credal_exp.data.table import Table
from credal_exp.ensembles.copies import copies_in
from credal_exp.ensembles.dependence import Dependence, group_numbers
from credal_exp.ensembles.fitted import Features
from credal_exp.ensembles.forest import classes_and_codes

ARRAYS: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of arrays, and of pandas and polars frames with text, dates and gaps.

    After `fit`, `schema_` is what training showed of a frame's columns, or None. A model that the
    command trained on a file also has that file's `expected_` look, and its `outlook_`.
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    schema_: Schema | None
    expected_: Expected | None
    outlook_: Arrays | None

    def _takes_input_as_it_is(self) -> bool:
        """Return whether the user's own estimators make sense of `X`."""
        return False

    def _training_rows(self, X: Features, y: ArrayLike) -> tuple[Features, Ints, Any]:
        """Learn the features and `classes_`. Return the rows, their classes, and their encoder."""
        as_it_is = self._takes_input_as_it_is()
        self.schema_ = self.expected_ = self.outlook_ = None
        if not _is_frame(X):
            X, labels = validate_data(self, X, y, dtype=None if as_it_is else "numeric", **ARRAYS)
        else:
            validate_data(self, X, y, skip_check_array=True)
            labels = check_array(
                column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
            )
            check_consistent_length(X, labels)
        self.classes_, codes = classes_and_codes(labels)
        if as_it_is or issparse(X):
            return X, codes, None
        if not _is_frame(X):
            return X, codes, Rescaling.of if len(Rescaling.of(X).columns) else None
        self.schema_ = Schema()
        return (
            self.schema_.fit_transform(self._table(X)),
            codes,
            encoder_of(self.schema_.features_),
        )

    def _new_rows(self, X: Features) -> Features:
        """Return rows to predict, in the form that `_training_rows` gave."""
        check_is_fitted(self, "model_")
        if self.schema_ is not None and self.outlook_ is not None and _is_frame(X):
            return self.schema_.transform(X)  # by name, as the command would
        as_it_is = self._takes_input_as_it_is()
        if self.schema_ is None and not (as_it_is and _is_frame(X)):
            return validate_data(
                self, X, reset=False, dtype=None if as_it_is else "numeric", **ARRAYS
            )
        if self.schema_ is not None and self.schema_.takes_as_it_is(X):
            return validate_data(self, X, reset=False, dtype=np.float64, **ARRAYS)
        if not _is_frame(X):
            X = check_array(X.toarray() if issparse(X) else X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=False, skip_check_array=True)
        return X if self.schema_ is None else self.schema_.transform(self._table(X))

    def _table(self, X: Features) -> Table:
        """Return a frame under training's names, which scikit-learn has checked by now."""
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return Table.of("X", X if _is_frame(X) else pd.DataFrame(X), list(map(str, names)))


def dependence_of(
    X: Features,
    y: Ints,
    groups: ArrayLike | Dependence | None,
    copies: str | None,
    will_split: bool,
) -> Dependence:
    """Return how the rows of `fit` hang together. The command knows, and hands that over."""
    if isinstance(groups, Dependence):
        return groups
    codes = None
    if groups is not None:
        check_consistent_length(X, groups)
        codes = group_numbers(column_or_1d(groups))
        if will_split and not codes.any():
            raise ValueError("all rows are in one of the groups, so they cannot be split")
    return Dependence(codes, copies_in(X, y, copies) if will_split or copies else None)


def _is_frame(X: Features) -> bool:
    return hasattr(X, "columns") and hasattr(X, "shape")
