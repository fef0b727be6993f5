"""Training rows, and the ensembles and held-out members that come of them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credal_exp.credal.arrays import BLOCK_VALUES, Bools, Features, Ints, kernel
from credal_exp.credal.deciders import HeldOut
from credal_exp.ensembles.interface import Ensemble, FittedEnsemble, Preprocessed
from credal_exp.splitting import Dependence, Splits, rows_of
from credal_exp.threads import counted
from credal_exp.words import WithText


@dataclass(frozen=True, eq=False)
class Training:
    """An ensemble, and rows with the labels `classes[y]`. All predictors of those rows share it.

    `encoder(X)` gives the function that makes plain numbers of features. It sees no label, so inner
    folds of independent rows share one. Others could hold out all rows that have some value.
    """

    ensemble: Ensemble
    X: Features
    y: Ints
    classes: NDArray[Any]
    splits: Splits = field(default_factory=Splits)
    encoder: Any = None

    @cached_property
    def fitted(self) -> FittedEnsemble:
        """The ensemble, fitted on all rows."""
        if self.encoder is not None:
            return Preprocessed(self.encoded.fitted, self.encode)
        return self.ensemble.grow(self.X, self.y, self.classes, self.splits.dependence)

    @cached_property
    def encode(self) -> Any:
        """The function that encodes rows."""
        encode: Any = Unchanged() if self.encoder is None else self.encoder(self.X)
        if isinstance(self.X, WithText) and not self.ensemble.abilities.takes_text:
            return encode.with_words_as_numbers(self.X)
        return encode

    @cached_property
    def encoded(self) -> "Training":
        """These rows, encoded."""
        return replace(self, X=self.encode(self.X), encoder=None)

    @property
    def for_folds(self) -> "Training":
        """These rows, encoded if their folds may share the encoding."""
        return self.encoded if self.splits.dependence.are_independent else self

    def part(self, rows: Ints) -> "Training":
        """Return some of the rows."""
        return replace(self, X=rows_of(self.X, rows), y=self.y[rows], splits=self.splits.part(rows))

    def given(self, dependence: Dependence) -> "Training":
        """Return the rows, with splits that respect this dependence."""
        return replace(self, splits=replace(self.splits, dependence=dependence))

    def held_out(self, source: str) -> tuple["Training", Iterator[HeldOut]]:
        """Return the rows whose ensemble is to predict, and members of rows that they never saw.

        Those come from inner folds (`cv`), from out of bag (`oob`), from rows that are kept from
        the ensemble (`split`), or from all rows, if the ensemble is frozen (`holdout`). Where the
        bootstrap would mix groups, times or many copies, inner folds take its place.
        """
        dependence, n = self.splits.dependence, len(self.y)
        if source == "split":
            return self._split(*self.splits.calibration(self.X, self.y))
        if source == "holdout":
            return self, validation(self.fitted, self.X, self.y, dependence.units)
        if source == "oob" and self.ensemble.abilities.holds_rows_out:
            return self, (
                HeldOut.of(members, self.y[rows]) for rows, members in self.fitted.own_held_out()
            )
        if source == "oob" and self.splits.allow_out_of_bag(self.y):
            originals, places = dependence.originals(n)
            learned = self if len(originals) == n else self.part(originals)
            return learned, out_of_bag(learned.fitted, self.X, self.y, places)
        return self, joined(self.for_folds._cross_validation())

    def _cross_validation(self) -> Iterator[HeldOut]:
        for train, test in counted(self.splits.folds(self.X, self.y), "folds"):
            yield from self._split(train, test)[1]

    def _split(self, train: Ints, test: Ints) -> tuple["Training", Iterator[HeldOut]]:
        part, rest = self.part(train), self.part(test)
        return part, validation(part.fitted, rest.X, rest.y, rest.splits.dependence.units)


@dataclass(frozen=True)
class Unchanged:
    """The encoding of rows that need none."""

    def __call__(self, X: Features) -> Features:
        return X


def validation(
    fitted: FittedEnsemble, X: Features, y: Ints, groups: Ints | None = None
) -> Iterator[HeldOut]:
    """Yield the members of a validation set, whose rows together weigh 1."""
    for rows in fitted.row_blocks(len(y)):
        own = None if groups is None else groups[rows]
        members = fitted.members(rows_of(X, rows))
        yield HeldOut.of(members, y[rows], 1 / max(len(y), 1), groups=own)


def out_of_bag(fitted: FittedEnsemble, X: Features, y: Ints, places: Ints) -> Iterator[HeldOut]:
    """Yield, for each row, the members whose bootstrap left it out. `places` say where the rows,
    or their originals, are among the rows that the members were fitted on.

    Every row gets a fifth of the ensemble, which tunes as well as all 37% do, and sooner. A row
    with fewer repeats its first ones.
    """
    unseen = fitted.unseen(places.max() + 1)
    if not unseen.any():
        raise ValueError("no row is out of bag: that needs bootstrap=True, and more than 1 sample")
    M = fitted.shape[0]
    n_members = min(math.ceil(np.count_nonzero(unseen) / len(unseen)), max(20, M // 5))
    chosen = _first_marked(unseen, n_members)[places]
    usable = np.flatnonzero(chosen[:, 0] >= 0)
    for block in fitted.row_blocks(len(usable)):
        rows = usable[block]
        members = fitted.chosen_members(rows_of(X, rows), chosen[rows])
        yield HeldOut.of(members, y[rows], share=n_members / M)


def joined(batches: Iterable[HeldOut]) -> Iterator[HeldOut]:
    """Yield the same rows in fewer batches. On a small table, a batch's fixed cost is most of its
    cost."""
    waiting: HeldOut | None = None
    for batch in batches:
        if waiting is None:
            waiting = batch
        elif (
            waiting.members.shape[1] == batch.members.shape[1]
            and waiting.members.size + batch.members.size <= BLOCK_VALUES
        ):
            arrays = map(np.concatenate, zip(waiting[:-1], batch[:-1], strict=True))
            waiting = HeldOut._make((*arrays, batch.share))
        else:
            yield waiting
            waiting = batch
    if waiting is not None:
        yield waiting


@kernel
def _first_marked(marks: Bools, count: int) -> Ints:
    """Return each row's first `count` marked columns, starting over if it has too few; −1 if it
    has none."""
    n, M = marks.shape
    chosen, found = np.full((n, count), -1, np.intp), np.empty(count + 1, np.intp)
    for i in range(n):
        total = m = 0
        while m < M and total < count:
            found[total] = m
            total += marks[i, m]
            m += 1
        for j in range(count if total else 0):
            chosen[i, j] = found[j] if j < total else chosen[i, j - total]
    return chosen
