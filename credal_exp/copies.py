"""Telling copies of a row from natural repeats, which coarse features give by chance.

Natural repeats will come again in new rows, so they are split like any others. Copies will not.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csc_array, issparse

from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.credal.checks import check_choice
from credal_exp.rows import WithText, as_pandas, numbers_of, row_ids

COPIES = ("apart", "natural")
TIMES_CHANCE = 3  # columns depend on each other, so natural repeats exceed chance a little
FEWEST_PATTERNS = 20  # fewer distinct rows can be equally frequent without being copied
UNEVEN = 2  # the variance of the rows' counts over their mean, which resampling keeps below 1
SENTENCE = 30  # bytes in a column's mean cell
MOST_SPARSE_COLUMNS = 1000


def copies_in(X: Features, y: Ints, copies: str | None = None) -> Ints | None:
    """Return a number for each row that only its copies share, or None if none are found.

    `copies` is one of `COPIES`, or None to judge by the rows and their classes `y`.
    """
    rows = np.arange(len(y))
    if copies is not None and check_choice("value of copies", copies, COPIES) == "natural":
        return rows
    X = X if isinstance(X, WithText) else _as_numbers(X)
    patterns = pd.factorize(row_ids(X))[0]
    if patterns.max() == len(y) - 1:
        return None
    natural = _natural_classes(X, y, patterns)[y] if copies is None else np.zeros(len(y), bool)
    numbers = pd.factorize(np.where(natural, len(y) + rows, patterns))[0]
    return None if numbers.max() == len(y) - 1 else np.asarray(numbers)


def _natural_classes(rows: Features, y: Ints, patterns: Ints) -> Bools:
    """Mark the classes whose equal rows chance explains. `patterns` numbers the distinct rows.

    Chance gives the pairs of equal rows that a class would have if its columns were shuffled.
    """
    X, counts = numbers_of(rows), np.bincount(patterns)
    is_varied = len(counts) >= FEWEST_PATTERNS
    # Resampling repeats rows evenly. Categories that go together, such as an artist and a year, do
    # so very unevenly, and far more often than shuffled ones.
    cells, sizes = np.unique(y * len(y) + patterns, return_counts=True)
    by_class = pd.Series(sizes).groupby(cells // len(y))
    dispersion = (by_class.var() / by_class.mean()).reindex(range(y.max() + 1))
    all_pairs = _equal_pairs(np.zeros_like(y), y)

    by_chance, possible_patterns, has_fractions = all_pairs.copy(), 1.0, False
    for column in _columns(X):
        codes, values = pd.factorize(column, use_na_sentinel=False)
        by_chance *= _equal_pairs(codes, y) / np.maximum(all_pairs, 1)
        possible_patterns *= len(values)
        has_fractions |= bool((values % 1 > 0).any())
        if (by_chance < 1).all():
            break
    is_explained = by_chance >= _equal_pairs(patterns, y) / TIMES_CHANCE
    if _has_sentences(rows):  # they tell the rows apart by themselves, so a shuffle shows nothing
        is_explained[:] = False
    if not has_fractions:
        is_explained |= dispersion.to_numpy() > UNEVEN
    # Shuffling cannot expose a class that is one row many times, but the most varied class shows
    # whether the features are coarse at all. Nor can it expose anything in one measurement.
    is_one_measurement = X.shape[1] == 1 and is_varied and has_fractions
    are_coarse = by_chance[by_class.size().idxmax()] >= 1 and not is_one_measurement

    # Chance does not repeat every row equally often, as appending a table to itself does. A design
    # that has all combinations of its levels does.
    is_appended = is_varied and np.gcd.reduce(counts) > 1 and len(counts) < possible_patterns
    return np.asarray(is_explained & (by_chance >= 1) & are_coarse & (not is_appended))


def _has_sentences(X: Features) -> bool:
    columns = X.text.columns if isinstance(X, WithText) else ()
    return any(np.mean(pc.binary_length(cells)) > SENTENCE for cells in columns)


def _equal_pairs(codes: Ints, y: Ints) -> Floats:
    """Return, for each class, how many pairs of its rows have the same code."""
    n_classes = y.max() + 1
    cells, counts = np.unique(codes * n_classes + y, return_counts=True)
    return np.bincount(cells % n_classes, counts * (counts - 1) / 2).astype(np.float64)


def _columns(X: Any) -> Iterator[NDArray[Any]]:
    """Yield the columns; of a sparse matrix, the fullest ones."""
    if not issparse(X):
        yield from X.T
        return
    X = csc_array(X)
    for j in np.argsort(-np.diff(X.indptr), kind="stable")[:MOST_SPARSE_COLUMNS]:
        yield X[:, [j]].toarray().ravel()


def _as_numbers(X: Features) -> Any:
    if issparse(X):
        return X
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return X.reshape(len(X), -1)
    columns = (column for _, column in as_pandas(X).items())
    return np.column_stack([column.astype("str").factorize()[0] for column in columns])
