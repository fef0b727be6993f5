"""Which columns a model's probabilities depend on: each column is changed, and the rest stay.

That says what the model uses. It does not say what causes a class, and of two columns that tell the
same, either or both can seem not to matter.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.errors import UserError
from credal_exp.metrics.probabilities import log_losses
from credal_exp.rows import WithText, as_pandas, numbers_of, rows_of
from credal_exp.schema.schema import Schema
from credal_exp.threads import counted

Forecast = Callable[[Features], Floats]

SAMPLE_ROWS = 2048
FEWEST_SHUFFLED = 250  # rows: fewer are shuffled several times
MOST_REASONS, LEAST_REASON = 3, 0.01
LONGEST_VALUE = 30


def typical_values(X: Features, schema: Schema | None) -> tuple[Any, ...] | None:
    """Return each column's median, or its commonest category that is not rare, or else a gap."""
    if issparse(X):
        return None
    sample = numbers_of(rows_of(X, slice(None, None, X.shape[0] // SAMPLE_ROWS + 1)))
    if hasattr(sample, "columns") or sample.dtype.kind not in "biuf":  # for a user's own pipeline
        frame = as_pandas(sample)
        return tuple(_typical(column) for _, column in frame.items())
    ordered, last = np.sort(sample.astype(np.float64), axis=0), (~np.isnan(sample)).sum(axis=0) - 1
    typical = ordered[last // 2, np.arange(X.shape[1])]
    for j, feature in enumerate(schema.features_ if schema else ()):
        if feature.kind == "text":
            counts = np.bincount(sample[sample[:, j] >= 0, j].astype(np.intp))
            typical[j] = counts.argmax() if len(counts) and feature.rare_share < 0.5 else np.nan
    return tuple(typical.tolist())


def typical_row(values: Sequence[Any] | None, schema: Schema | None, like: Features) -> Features:
    """Return `typical_values` as one row, in the form of some others."""
    if values is None or issparse(like):
        raise UserError(
            "reasons need dense rows, and a model that 0.3.0 or later has fitted on such"
        )
    if schema is not None:
        return schema.row_of(np.array(values, np.float64))
    if hasattr(like, "columns"):
        return pd.DataFrame([values], columns=like.columns)
    return np.array([values], np.float64 if like.dtype.kind in "biuf" else object)


def _typical(column: pd.Series) -> Any:
    if not len(known := column.dropna()):
        return None
    if known.dtype.kind in "iuf":
        return known.sort_values().iloc[len(known) // 2]
    return known.mode()[0]


def effects(forecast: Forecast, X: Features, typical: Features, best: Ints) -> Floats:
    """Return, as (n, P), how much of the probability of each row's class `best` is lost if one
    column takes the value of the one `typical` row."""
    rows, same = np.arange(X.shape[0]), rows_of(typical, np.zeros(X.shape[0], np.intp))
    p, changes = forecast(X)[rows, best], np.empty(X.shape)
    for j in counted(range(X.shape[1]), "columns"):
        changes[:, j] = p - forecast(_with_column(X, j, same))[rows, best]
    return changes


def importances(forecast: Forecast, X: Features, y: Ints, weights: Floats | None) -> Floats:
    """Return, as (P,), what the log loss of rows that the model never saw rises by when one column
    is shuffled."""
    random = np.random.default_rng(0)
    rows = np.resize(random.permutation(len(y)), np.clip(len(y), FEWEST_SHUFFLED, SAMPLE_ROWS))
    X, y, weights = rows_of(X, rows), y[rows], None if weights is None else weights[rows]
    if weights is None:
        shuffled = rows_of(X, random.permutation(len(y)))
    else:
        shuffled = rows_of(X, random.choice(len(y), len(y), p=weights / weights.sum()))

    def loss(rows: Features) -> float:
        return np.average(log_losses(forecast(rows), y, 1 / (len(y) + 1)), weights=weights)

    columns = counted(range(X.shape[1]), "columns")
    return np.array([loss(_with_column(X, j, shuffled)) for j in columns]) - loss(X)


def reasons(changes: Floats, cells: Sequence[pd.Series]) -> pd.Series:
    """Return each row's strongest `effects` in words, from the columns' named cells."""
    strongest = np.argsort(-changes, axis=1, kind="stable")[:, :MOST_REASONS]
    words = np.full(strongest.shape, "", object)
    for j, column in enumerate(cells):
        rows, ranks = np.nonzero((strongest == j) & (changes[:, [j]] >= LEAST_REASON))
        values = column.iloc[rows].str.replace(r"\s+", " ", regex=True).replace("", "(empty)")
        values = values.where(values.str.len() <= LONGEST_VALUE, values.str[:LONGEST_VALUE] + "…")
        pairs = zip(values, changes[rows, j], strict=True)
        words[rows, ranks] = [f"{column.name} = {value} ({change:+.2f})" for value, change in pairs]
    return pd.Series(["; ".join(filter(None, row)) for row in words], dtype="str")


def _with_column(X: Features, j: int, source: Features) -> Features:
    """Return rows with one column of as many others."""
    if hasattr(X, "columns"):
        changed, source = (as_pandas(each).copy() for each in (X, source))
        changed.isetitem(j, source.iloc[:, j].astype(changed.dtypes.iloc[j], errors="ignore").array)
        return changed
    if issparse(X):
        raise UserError("columns can be shuffled only in dense rows")
    changed = X.copy()
    numbers_of(changed)[:, j] = numbers_of(source)[:, j]
    if isinstance(X, WithText) and (place := X.text.schema.get_field_index(str(j))) >= 0:
        return WithText(changed.numbers, X.text.set_column(place, str(j), source.text[place]))
    return changed
