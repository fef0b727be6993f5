"""What the rest of the package needs of a fitted ensemble."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from credal_exp.credal.arrays import Bools, Floats, Ints, blocks, blockwise, map_row_blocks
from credal_exp.credal.distances import average
from credal_exp.credal.work import on_threads

Features = Any  # an (n, P) array, or a table or sparse matrix that the members take


def rows_of(X: Features, rows: slice | Ints) -> Features:
    """Return some rows of an array, a sparse matrix or a DataFrame."""
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def on_jobs(n_jobs: int | None) -> AbstractContextManager[None]:
    """Return a block whose long work runs on so many threads: 1 for None, and all cores for −1."""
    return on_threads(1 if n_jobs is None else effective_n_jobs(n_jobs))


class _OneBlasThread:
    """The limit is the whole process's, so the first block sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._open_blocks, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._open_blocks:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._open_blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open_blocks -= 1
            if not self._open_blocks:
                self._limit.close()


_libraries, _one_blas_thread = cache(ThreadpoolController), _OneBlasThread()


def own_threads_only() -> AbstractContextManager[None]:
    """Return a block in which BLAS starts no threads. Its idle ones would spin, in NumPy's copy
    and in SciPy's, and its rounding can depend on their number."""
    return _one_blas_thread


class FittedEnsemble(ABC):
    """M fitted classifiers over the classes 0 to K − 1. An unseen class has probability 0."""

    values_per_call = 1 << 23  # 64 MB of members: few calls, and bounded memory

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """(M, K)."""

    @abstractmethod
    def members(self, X: Features) -> Floats:
        """Return the (n, M, K) members."""

    @property
    def runs_users_code(self) -> bool:
        """Whether its methods may do so, and must therefore be called from one thread."""
        return True

    @property
    def noise(self) -> float:
        """The share of the members' probability that stands for labels drawn at random."""
        return 0.0

    def denoised(self) -> "FittedEnsemble":
        """Return the ensemble with an estimate of its `noise`, if it can make one."""
        return self

    def own_held_out(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield training rows, each with (M, K) members that never saw it, if fitting gave any."""
        return iter(())

    def counts(self, X: Features) -> Floats:
        """Return the (n, M, K) class counts of the leaves that the rows reach."""
        raise ValueError("the cautious forest needs an ensemble of trees")

    def unseen(self, n_rows: int) -> Bools:
        """Mark, as (n, M), the members that never saw each training row."""
        return np.zeros((n_rows, self.shape[0]), dtype=bool)

    def mean(self, X: Features) -> Floats:
        """Return the (n, K) mean of the members."""
        return self.map(average, X)

    def chosen_members(self, X: Features, chosen: Ints) -> Floats:
        """Return, as (n, m, K), the members that (n, m) `chosen` names for each row."""
        return np.take_along_axis(self.members(X), chosen[:, :, None], axis=1)

    def map(
        self, function: Callable[[Floats], NDArray[Any]], X: Features, counts: bool = False
    ) -> NDArray[Any]:
        """Return `function(members)`, or of the counts, without ever holding all of them."""
        source = self.counts if counts else self.members

        def block(rows: slice) -> NDArray[Any]:
            return blockwise(function, source(rows_of(X, rows)))

        return map_row_blocks(block, X.shape[0], math.prod(self.shape), self.values_per_call)

    def row_blocks(self, n_rows: int) -> list[slice]:
        """Return slices of rows whose members fit in memory."""
        return blocks(n_rows, math.prod(self.shape), self.values_per_call)


@dataclass(frozen=True)
class GivenMembers(FittedEnsemble):
    """An ensemble that was run elsewhere: its "features" are the (n, M, K) members themselves."""

    n_members: int
    n_classes: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_members, self.n_classes

    def members(self, X: Floats) -> Floats:
        return X

    def grow(self, X: Floats, y: Ints, classes: NDArray[Any]) -> FittedEnsemble:
        """Return itself: there is nothing to fit."""
        return self
