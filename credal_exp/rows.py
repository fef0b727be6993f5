"""The forms that rows of features take: arrays, sparse matrices, data frames, and with text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import issparse

from credal_exp.credal.arrays import Features, Floats, Ints, map_row_blocks


@dataclass(frozen=True, eq=False)
class WithText:
    """(n, P) `numbers`, and the `text` of some columns of the same rows, named by their places.
    As an array, it is the numbers."""

    numbers: Floats
    text: pa.Table

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numbers.shape

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Any) -> WithText:
        if isinstance(rows, slice):
            return WithText(self.numbers[rows], self.text[rows])
        return WithText(self.numbers[rows], self.text.take(np.arange(len(self))[rows]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numbers, dtype, copy=copy)

    def copy(self) -> WithText:
        """Return rows whose numbers may be changed."""
        return WithText(self.numbers.copy(), self.text)


def numbers_of(X: Features) -> Features:
    """Return rows without any text."""
    return X.numbers if isinstance(X, WithText) else X


def stacked(first: Features, second: Features) -> Features:
    """Return two sets of rows as one."""
    numbers = np.concatenate([first, second])
    if isinstance(first, WithText):
        return WithText(numbers, pa.concat_tables([first.text, second.text]))
    return numbers


def rows_of(X: Features, rows: slice | Ints) -> Features:
    """Return some rows of an array, a sparse matrix or a DataFrame."""
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def as_dense(X: Features) -> Features:
    """Return a sparse matrix as an array, and any other rows as they are."""
    return X.toarray() if issparse(X) else X


def as_pandas(X: Features) -> pd.DataFrame:
    """Return an array, or a data frame of pandas or polars, as one of pandas."""
    return X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)


def row_ids(X: Any) -> NDArray[Any]:
    """Return a 64-bit hash of each row of numbers."""
    random = np.random.default_rng(0)
    if issparse(X):
        return np.asarray(X @ random.random(X.shape[1]))
    weights = random.integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)

    def block(rows: slice) -> NDArray[np.uint64]:
        values = np.asarray(X[rows], np.float64) + 0.0
        bits = np.where(np.isnan(values), np.nan, values).view(np.uint64)
        bits = (bits ^ bits >> np.uint64(32)) * weights
        return (bits ^ bits >> np.uint64(29)) @ weights

    return map_row_blocks(block, X.shape[0], X.shape[1])
