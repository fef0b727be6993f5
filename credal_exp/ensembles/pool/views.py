"""The forms in which the pool's learners see the features. None of them depends on a label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, issparse
from sklearn.utils.extmath import randomized_svd

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.ensembles.nearness import Standardiser, without_wild_cells
from credal_exp.rows import as_dense, numbers_of
from credal_exp.threads import map_in_threads

DIRECTIONS = 48
MOST_AXES = 256
RIDGE = 0.05  # keeps whitening from blowing up axes that hold only noise
FARTHEST = 5.0  # standard deviations: an outlier should not set a linear model's course
PIECES, MOST_RAMPS = 6, 1024
RAMP_HEIGHT = 2.5  # a ramp of that height varies about as much as a standardised feature
DENSE_VALUES, DENSE_COLUMNS = 1 << 25, (256, 4096)  # how much of a sparse matrix is made dense


@dataclass(frozen=True, eq=False)
class Space:
    """What the training rows showed of the P features.

    `columns` are the C that are used as dense ones. They have the (C, A) principal `axes`, greatest
    first, with their (A,) `variances`. `directions` are (A, 48) random combinations of the axes.
    Ramp r rises along the `ramp_columns[r]`-th of the C, between the two values `ramp_ends[:, r]`.
    """

    standardiser: Standardiser
    columns: Ints
    axes: Floats
    variances: Floats
    directions: Floats
    ramp_columns: Ints
    ramp_ends: Floats

    @classmethod
    def of(cls, X: Features, n_rows: int, seed: int) -> Space:
        """Return the space of a sample `X` of `n_rows` training rows."""
        X = numbers_of(X)
        standardiser, columns = Standardiser.of(without_wild_cells(X)), np.arange(X.shape[1])
        if issparse(X):
            commonest = np.argsort(-csr_array(X).count_nonzero(axis=0), kind="stable")
            columns = np.sort(commonest[: np.clip(DENSE_VALUES // n_rows, *DENSE_COLUMNS)])
        Z = as_dense(standardiser(X, FARTHEST)[:, columns])
        ramps = _ramps(Z)
        Z -= Z.mean(axis=0)
        if len(columns) <= MOST_AXES:
            variances, axes = (each[..., ::-1] for each in np.linalg.eigh(Z.T @ Z / len(Z)))
        else:
            _, singular, rows = randomized_svd(Z, MOST_AXES, n_iter=2, random_state=seed)
            variances, axes = singular**2 / len(Z), rows.T
        # Turning by the axes makes the directions independent of the axes' arbitrary signs.
        directions = axes.T @ np.random.default_rng(seed).normal(size=(len(columns), DIRECTIONS))
        return cls(
            standardiser, columns, np.ascontiguousarray(axes), variances.clip(0), directions, *ramps
        )


@dataclass(frozen=True, eq=False)
class Views:
    """Some rows, in each form. A form is computed on first use."""

    space: Space
    rows: Features

    @property
    def X(self) -> Features:
        """Their numbers."""
        return numbers_of(self.rows)

    @property
    def text(self) -> pa.Table:
        """The cells of the columns that are read by their words."""
        return self.rows.text

    @cached_property
    def plain(self) -> Floats:
        """The dense columns as they are, but without gaps."""
        X = as_dense(self.X[:, self.space.columns]) if issparse(self.X) else self.X
        X = X if X.shape[1] == len(self.space.columns) else X[:, self.space.columns]
        gaps, centre = np.isnan(X), self.space.standardiser.centre[self.space.columns]
        return np.where(gaps, centre, X) if gaps.any() else X

    @cached_property
    def standardised(self) -> Features:
        """All features, on one scale."""
        return self.space.standardiser(self.X, FARTHEST)

    @cached_property
    def principal(self) -> Floats:
        """The coordinates along the principal axes."""
        Z, columns = self.standardised, self.space.columns
        return (Z if Z.shape[1] == len(columns) else Z[:, columns]) @ self.space.axes

    @cached_property
    def ramps(self) -> Floats:
        """Each feature in pieces between its quantiles. A sum of them is any broken line."""
        (low, high), Z = self.space.ramp_ends, self.standardised
        columns = self.space.columns[self.space.ramp_columns]

        def block(rows: slice) -> Floats:
            values = as_dense(Z[rows][:, columns]).clip(low, high)
            return RAMP_HEIGHT * ((values - low) / (high - low) - 0.5)

        return map_in_threads(block, Z.shape[0], len(columns))

    @cached_property
    def whitened(self) -> Floats:
        """Those coordinates, each with about the same spread."""
        return self.principal / np.sqrt(self.space.variances + RIDGE)

    @cached_property
    def oblique(self) -> Floats:
        """The random directions, along which trees can split where single features serve badly."""

        def block(rows: slice) -> Floats:
            is_all = rows.stop >= self.X.shape[0] and not rows.start
            own = self if is_all else Views(self.space, self.X[rows])
            return (own.whitened @ self.space.directions).astype(np.float32)

        return map_in_threads(block, self.X.shape[0], MOST_AXES, 1 << 22)

    def part(self, rows: slice | Ints) -> Views:
        """Return some of the rows."""
        return Views(self.space, self.rows[rows])


def _ramps(Z: Floats) -> tuple[Ints, Floats]:
    """Return the ramps' columns and ends. Many columns get fewer ramps each, or none."""
    columns = np.sort(np.argsort(-np.count_nonzero(Z, axis=0), kind="stable")[:MOST_RAMPS])
    pieces, knots = min(PIECES, MOST_RAMPS // len(columns)), []
    for values in np.sort(Z[:, columns].T):
        if len(distinct := values[np.append(True, values[1:] > values[:-1])]) > pieces + 1:
            distinct = np.unique(values[np.linspace(0, len(Z) - 1, pieces + 1).round().astype(int)])
        knots.append(distinct if len(distinct) > 1 else distinct + np.arange(2))
    ends = np.hstack([[each[:-1], each[1:]] for each in knots])
    return columns.repeat([len(each) - 1 for each in knots]), ends
