"""How rows hang together, which every split has to respect: in groups, as copies, and in time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from credal_exp.credal.arrays import Bools, Floats, Ints, map_row_blocks
from credal_exp.ensembles.fitted import Features

FEW_LINKED = 0.2  # of the rows: so many can just be left out of a fit, or of an estimate
BY_CHANCE = 0.05  # a row's expected twins, from which on its repeats are natural
FEWEST_PATTERNS = 20  # of fewer distinct rows, no table of any size could avoid repeats
COARSE = 5  # rows for each value of a column


@dataclass(frozen=True, eq=False)
class Dependence:
    """Rows with the same number in `groups`, or in `copies`, are never on both sides of a split.
    With `times`, all training rows come before all test rows. Each is (n,), or None."""

    groups: Ints | None = None
    copies: Ints | None = None
    times: Floats | None = None

    def part(self, rows: Ints) -> "Dependence":
        """Return the dependence of some of the rows."""
        return Dependence(*(None if each is None else each[rows] for each in vars(self).values()))

    @property
    def units(self) -> Ints | None:
        """What is drawn independently: the groups, or else the rows with their copies."""
        return self.copies if self.groups is None else self.groups

    def unlinked(self, n_rows: int) -> Bools:
        """Mark the rows that share neither a group nor their features with another."""
        alone = np.ones(n_rows, dtype=bool)
        for links in self._links():
            alone &= np.bincount(links)[links] == 1
        return alone

    def is_slight(self, n_rows: int) -> bool:
        """Return whether the rows are independent but for a few."""
        return self.times is None and (~self.unlinked(n_rows)).sum() <= FEW_LINKED * n_rows

    def mostly_single(self, y: Ints) -> bool:
        """Return whether rows are linked only as copies, and most of each class have no copy."""
        if self.groups is not None or self.times is not None:
            return False
        return bool((2 * np.bincount(y, self.unlinked(len(y))) >= np.bincount(y)).all())

    def apart_from(self, test: Ints, train: Ints) -> Ints:
        """Return the training rows that are linked with no test row."""
        for links in self._links():
            train = train[~np.isin(links[train], links[test])]
        return train

    def _links(self) -> list[Ints]:
        return [links for links in (self.groups, self.copies) if links is not None]


def group_numbers(names: Any) -> Ints:
    """Return the number of each row's group. A row whose name is missing is a group by itself."""
    codes = pd.factorize(names, sort=True)[0]
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    return np.asarray(codes)


def copies_in(X: Features) -> Ints | None:
    """Return a number for each row that its copies share, or None if there are none.

    Where features are coarse, equal rows are natural and will come again, so they are no copies.
    A row is natural if the columns' own frequencies would make a twin of it likely enough.
    """
    X = _as_numbers(X)
    _, first, ids, counts = np.unique(row_ids(X), True, True, True)
    repeated = counts > 1
    if not repeated.any() or len(counts) < FEWEST_PATTERNS:
        return None
    log_chance, log_patterns = _log_chances(X, first[repeated], counts[repeated])
    # Chance does not repeat every row the same number of times, unless no other row can exist.
    is_wholesale = np.gcd.reduce(counts) > 1 and np.log(2 * len(counts)) < log_patterns
    is_common = counts[repeated] > max(10, BY_CHANCE * len(ids))  # such as a row of zeros
    repeated[repeated] = is_wholesale | (~is_common & (log_chance < np.log(BY_CHANCE / len(ids))))
    if not repeated.any():
        return None
    return np.where(repeated[ids], first[ids], np.arange(len(ids)))


def row_ids(X: Any) -> np.ndarray:
    """Return a 64-bit hash of each row of numbers."""
    weights = np.random.default_rng(0).integers(
        2**64, size=X.shape[1], dtype=np.uint64
    ) | np.uint64(1)

    def block(rows: slice) -> np.ndarray:
        values = np.asarray(X[rows].toarray() if issparse(X) else X[rows], np.float64) + 0.0
        bits = np.where(np.isnan(values), np.nan, values).view(np.uint64)
        bits = (bits ^ bits >> np.uint64(32)) * weights
        return (bits ^ bits >> np.uint64(29)) @ weights

    if issparse(X):
        return X @ np.random.default_rng(0).random(X.shape[1])
    return map_row_blocks(block, X.shape[0], X.shape[1])


def _as_numbers(X: Features) -> Any:
    if issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
        return X
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    return np.column_stack([column.astype("str").factorize()[0] for _, column in frame.items()])


def _log_chances(X: Any, rows: Ints, counts: Ints) -> tuple[Floats, float]:
    """Return the log probability of each of some rows if columns were independent, and the log of
    how many rows could exist. A row's own `counts` copies do not make a fine value common."""
    n = X.shape[0]
    if issparse(X):
        filled = (X != 0).astype(np.float64)
        shares = np.maximum(np.asarray(filled.mean(axis=0)).ravel(), 1 / n)
        return filled[rows] @ np.log(shares), X.shape[1] * np.log(2)
    log_chance, log_patterns = np.zeros(len(rows)), 0.0
    for column in X.T:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        alike = np.bincount(codes)[codes[rows]] - (0 if COARSE * len(values) <= n else counts)
        log_chance += np.log(np.maximum(alike, 1e-9) / n)
        log_patterns += np.log(len(values))
    return log_chance, log_patterns
