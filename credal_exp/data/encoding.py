"""From a schema's codes, gaps and any scale to plain numbers, by training rows alone."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.data.features import Feature

MOST_INDICATORS = 32
SAMPLE_ROWS = 512
# Trees work in single precision, and take values within 1e-7 for equal.
LEAST_SPREAD, LEAST_RELATIVE_SPREAD, LARGEST = 1e-3, 1e-4, 1e37


class Rescaler(TransformerMixin, BaseEstimator):
    """Shifts and scales the columns whose differences single precision would lose, and no other."""

    def fit(self, X: Floats, y: object = None) -> Self:
        ordered = np.sort(X[:: len(X) // SAMPLE_ROWS + 1], axis=0).astype(np.float64)
        last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
        low, middle, high = np.take_along_axis(ordered, np.outer([1, 2, 3], last) // 4, axis=0)
        least, greatest = (f.reduce(X, axis=0).astype(np.float64) for f in (np.fmin, np.fmax))
        spread = np.where(high > low, high / 2 - low / 2, greatest / 2 - least / 2) * 2
        too_fine = spread < np.maximum(LEAST_SPREAD, LEAST_RELATIVE_SPREAD * np.abs(middle))
        too_large = np.maximum(-least, greatest) > LARGEST
        self.columns_ = np.flatnonzero((too_fine & (spread > 0)) | too_large)
        self.centres_ = np.nan_to_num(middle[self.columns_])
        self.exponents_ = -np.frexp(spread[self.columns_])[1]  # a power of two rounds nothing
        return self

    def transform(self, X: Floats) -> Floats:
        if not len(self.columns_):
            return X
        X = X.astype(np.float64)
        with np.errstate(over="ignore"):
            scaled = np.ldexp(X[:, self.columns_] - self.centres_, self.exponents_)
        X[:, self.columns_] = scaled.clip(-LARGEST, LARGEST)
        return X


class FrequencyRanks(TransformerMixin, BaseEstimator):
    """Numbers each column's categories from the commonest, whatever their names; -1 if unseen."""

    def fit(self, X: Floats, y: object = None) -> Self:
        counts = [pd.Series(column).value_counts(sort=False, dropna=False) for column in X.T]
        self.categories_ = [
            each.sort_values(ascending=False, kind="stable").index for each in counts
        ]
        return self

    def transform(self, X: Floats) -> Ints:
        pairs = zip(self.categories_, X.T, strict=True)
        return np.column_stack([categories.get_indexer(column) for categories, column in pairs])


class TableEncoder(TransformerMixin, BaseEstimator):
    """Encodes what a `Schema` gives, in which the columns `text` hold categories.

    A text column becomes an indicator for each of its commonest categories, and if it has more,
    also one column with their sorted order. A gap in any other column becomes the median, and a
    column that has gaps in training gets an indicator of them.
    """

    def __init__(self, text: tuple[int, ...] = ()) -> None:
        self.text = text

    @classmethod
    def of(cls, features: Sequence[Feature]) -> "TableEncoder":
        """Return the encoder for a schema's features."""
        return cls(tuple(j for j, feature in enumerate(features) if feature.kind == "text"))

    def fit(self, X: Floats, y: object = None) -> Self:
        text, self.steps_ = np.array(self.text, dtype=np.intp), []
        self.numbers_ = np.setdiff1d(np.arange(X.shape[1]), text)
        if len(self.numbers_):
            self.rescaler_ = Rescaler().fit(X[:, self.numbers_])
            imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            self.imputer_ = imputer.fit(self.rescaler_.transform(X[:, self.numbers_]))
        if len(text):
            indicators = OneHotEncoder(
                max_categories=MOST_INDICATORS + 1,
                handle_unknown="ignore",
                sparse_output=False,
                dtype=np.float32,
            )
            self.steps_.append((text, make_pipeline(FrequencyRanks(), indicators).fit(X[:, text])))
            many = text[[len(each) > MOST_INDICATORS + 1 for each in indicators.categories_]]
            order = OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
            )
            self.steps_ += [(many, order.fit(X[:, many]))] if len(many) else []
        return self

    def transform(self, X: Floats) -> Floats:
        blocks = [step.transform(X[:, columns]) for columns, step in self.steps_]
        if len(self.numbers_):
            numbers = self.rescaler_.transform(X[:, self.numbers_] if self.text else X)
            if len(self.imputer_.indicator_.features_) or np.isnan(numbers).any():
                numbers = self.imputer_.transform(numbers)
            blocks.insert(0, numbers.clip(-LARGEST, LARGEST))
        return np.hstack(blocks, dtype=np.float32)
