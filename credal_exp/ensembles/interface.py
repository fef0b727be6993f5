"""What the rest of the package knows of an ensemble, before and after it is fitted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from credal_exp.credal.arrays import Bools, Features, Floats, Ints, blocks, blockwise
from credal_exp.credal.distances import average
from credal_exp.credal.hulls import Outputs, WithExtras
from credal_exp.errors import UserError
from credal_exp.rows import as_dense, rows_of
from credal_exp.splitting import INDEPENDENT, Dependence
from credal_exp.threads import map_in_threads


class Abilities(NamedTuple):
    """What an ensemble can give, and what it takes."""

    has_trees: bool = False  # whose leaves the cautious forest can read
    has_bootstrap: bool = False  # which leaves rows out of bag
    weighs_classes: bool = False  # so that a rare one is hardly ever out of bag
    holds_rows_out: bool = False  # it makes splits of its own, and so has held-out members
    takes_gaps: bool = True
    takes_text: bool = False  # as rows `WithText`, from whose words it learns by itself
    reads_input: bool = False  # the user's own steps make sense of X, so it gets that untouched
    frozen_classes: tuple[NDArray[Any], ...] = ()  # the labels of each part that stays as it is


class Ensemble(ABC):
    """An unfitted ensemble. `as_ensemble` makes one of any classifier."""

    @property
    def abilities(self) -> Abilities:
        return Abilities()

    @abstractmethod
    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        """Return members for checked features and the labels `classes[y]`, and stay as it is."""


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

    @property
    def embedding(self) -> Callable[[Features], Features] | None:
        """What gives the features by which rows are near each other, if it has learned any."""
        return None

    def findings(self) -> dict[str, Any]:
        """Return the numbers that fitting found."""
        return {}

    def denoised(self) -> FittedEnsemble:
        """Return the ensemble with an estimate of its `noise`, if it can make one."""
        return self

    def own_held_out(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield training rows, each with (M, K) members that never saw it, if fitting gave any."""
        return iter(())

    def held_out_mean(self, rows: Ints) -> Floats:
        """Return the (n, K) probabilities that some sorted training rows would get as new ones, or
        NaN. Unlike `own_held_out`, their labels may have had a small part in those."""
        return np.full((len(rows), self.shape[1]), np.nan)

    def counts(self, X: Features) -> Floats:
        """Return the (n, M, K) class counts of the leaves that the rows reach."""
        raise UserError("the cautious forest needs an ensemble of trees, as do any leaves' counts")

    def features(self, X: Features) -> Floats:
        """Return the (n, P) numbers that the members see."""
        return np.asarray(as_dense(X))

    def outputs(self, X: Features, extras: Collection[str], chosen: Ints | None = None) -> Outputs:
        """Return all members or the `chosen` ones, with any of the `EXTRAS`."""
        members = self.members(X) if chosen is None else self.chosen_members(X, chosen)
        found = {name: getattr(self, name)(X) for name in extras}
        if "counts" in found and chosen is not None:
            found["counts"] = np.take_along_axis(found["counts"], chosen[:, :, None], axis=1)
        return WithExtras(members, found) if found else members

    def sets(self, X: Features) -> Bools:
        """Return the (n, K) sets of a classifier that makes its own."""
        raise NotImplementedError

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
        self, function: Callable[[Outputs], NDArray[Any]], X: Features, extras: Collection[str] = ()
    ) -> NDArray[Any]:
        """Return `function(outputs)`, without ever holding all of them."""
        return self.in_blocks(lambda own: blockwise(function, self.outputs(own, extras)), X)

    def in_blocks(self, function: Callable[[Features], NDArray[Any]], X: Features) -> NDArray[Any]:
        """Return `function(X)`, from blocks of rows whose members fit in memory."""
        size = math.prod(self.shape)
        return map_in_threads(
            lambda own: function(rows_of(X, own)), X.shape[0], size, self.values_per_call
        )

    def row_blocks(self, n_rows: int) -> list[slice]:
        """Return slices of rows whose members fit in memory."""
        return blocks(n_rows, math.prod(self.shape), self.values_per_call)


@dataclass(frozen=True, eq=False)
class Wrapped(FittedEnsemble):
    """An `ensemble` with something around each call that takes rows. It passes on all the rest."""

    ensemble: FittedEnsemble

    @abstractmethod
    def call(self, method: Callable[..., NDArray[Any]], X: Features, *more: Any) -> NDArray[Any]:
        """Return `method(X, *more)`, in the wrapper's way."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.ensemble.shape

    @property
    def noise(self) -> float:
        return self.ensemble.noise

    def findings(self) -> dict[str, Any]:
        return self.ensemble.findings()

    def denoised(self) -> FittedEnsemble:
        return replace(self, ensemble=self.ensemble.denoised())

    def own_held_out(self) -> Iterator[tuple[Ints, Floats]]:
        return self.ensemble.own_held_out()

    def held_out_mean(self, rows: Ints) -> Floats:
        return self.ensemble.held_out_mean(rows)

    def unseen(self, n_rows: int) -> Bools:
        return self.ensemble.unseen(n_rows)

    def members(self, X: Features) -> Floats:
        return self.call(self.ensemble.members, X)

    def chosen_members(self, X: Features, chosen: Ints) -> Floats:
        return self.call(self.ensemble.chosen_members, X, chosen)

    def counts(self, X: Features) -> Floats:
        return self.call(self.ensemble.counts, X)

    def features(self, X: Features) -> Floats:
        return self.call(self.ensemble.features, X)

    def mean(self, X: Features) -> Floats:
        return self._in_blocks(self.ensemble.mean, X)

    def sets(self, X: Features) -> Bools:
        return self._in_blocks(self.ensemble.sets, X)

    def _in_blocks(self, method: Callable[..., NDArray[Any]], X: Features) -> NDArray[Any]:
        return map_in_threads(
            lambda own: self.call(method, rows_of(X, own)), X.shape[0], 1, 1 << 14
        )


@dataclass(frozen=True, eq=False)
class Preprocessed(Wrapped):
    """An ensemble behind a `transform`: an encoding, a check, or the first steps of a pipeline."""

    transform: Callable[[Features], Features]
    is_pipeline: bool = False

    @property
    def runs_users_code(self) -> bool:
        return self.is_pipeline or self.ensemble.runs_users_code

    def call(self, method: Callable[..., NDArray[Any]], X: Features, *more: Any) -> NDArray[Any]:
        transformed = self.transform(X)
        transformed = transformed if hasattr(transformed, "shape") else np.asarray(transformed)
        if transformed.shape[0] != X.shape[0]:
            raise ValueError(f"the pipeline made {transformed.shape[0]} rows of {X.shape[0]}")
        return method(transformed, *more)


@dataclass(frozen=True)
class GivenMembers(Ensemble, FittedEnsemble):
    """An ensemble that was run elsewhere: its "features" are the (n, M, K) members themselves."""

    n_members: int
    n_classes: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_members, self.n_classes

    def members(self, X: Floats) -> Floats:
        return X

    def features(self, X: Floats) -> Floats:
        raise UserError("members from a file come without features")

    def grow(self, *_: Any, **__: Any) -> FittedEnsemble:
        return self
