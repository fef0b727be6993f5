"""Training rows, and the ensembles and held-out members that come of them."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credal_exp.credal.arrays import BLOCK_VALUES, Bools, Features, Ints, kernel
from credal_exp.credal.deciders import HeldOut
from credal_exp.credal.hulls import WithExtras
from credal_exp.ensembles.interface import Ensemble, FittedEnsemble, Preprocessed
from credal_exp.errors import UserError
from credal_exp.rows import WithText, rows_of
from credal_exp.splitting import Dependence, Splits
from credal_exp.threads import counted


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
    def encoded(self) -> Training:
        """These rows, encoded."""
        return replace(self, X=self.encode(self.X), encoder=None)

    @property
    def for_folds(self) -> Training:
        """These rows, encoded if their folds may share the encoding."""
        return self.encoded if self.splits.dependence.are_independent else self

    def part(self, rows: Ints) -> Training:
        """Return some of the rows."""
        return replace(self, X=rows_of(self.X, rows), y=self.y[rows], splits=self.splits.part(rows))

    def given(self, dependence: Dependence) -> Training:
        """Return the rows, with splits that respect this dependence."""
        return replace(self, splits=replace(self.splits, dependence=dependence))

    def held_out(
        self, source: str, extras: Collection[str] = ()
    ) -> tuple[Training, Iterator[HeldOut]]:
        """Return the rows whose ensemble is to predict, and members of rows that they never saw.

        Those come from inner folds (`cv`), from out of bag (`oob`), from rows that are kept from
        the ensemble (`split`), or from all rows, if the ensemble is frozen (`holdout`). Where the
        bootstrap would mix groups, times or many copies, or is uneven, inner folds take its place.
        """
        dependence, abilities, n = self.splits.dependence, self.ensemble.abilities, len(self.y)
        if source == "split":
            return self._split(*self.splits.calibration(self.X, self.y), extras)
        if source == "holdout":
            return self, validation(self.fitted, self.X, self.y, dependence, extras)
        if source == "oob" and abilities.holds_rows_out:
            return self, self._own_held_out(extras)
        wants_bootstrap = source == "oob" and not abilities.weighs_classes
        if wants_bootstrap and self.splits.allow_out_of_bag(self.y):
            originals, places = dependence.originals(n)
            learned = self if len(originals) == n else self.part(originals)
            return learned, out_of_bag(learned.fitted, self.X, self.y, places, extras)
        rows = self.encoded if "features" in extras else self.for_folds
        return self, joined(rows._cross_validation(extras))

    def all_held_out(self, extras: Collection[str]) -> HeldOut:
        """Return held-out members at little cost: out of bag if there are any, or from a split."""
        abilities = self.ensemble.abilities
        source = "oob" if abilities.has_bootstrap or abilities.holds_rows_out else "split"
        if not (batches := list(self.held_out(source, extras)[1])):
            raise UserError("no row could be held out, so your function cannot be fitted")
        return HeldOut.joined(batches)

    def _cross_validation(self, extras: Collection[str]) -> Iterator[HeldOut]:
        for train, test in counted(self.splits.folds(self.X, self.y), "folds"):
            yield from self._split(train, test, extras)[1]

    def _split(
        self, train: Ints, test: Ints, extras: Collection[str]
    ) -> tuple[Training, Iterator[HeldOut]]:
        part, rest = self.part(train), self.part(test)
        return part, validation(part.fitted, rest.X, rest.y, rest.splits.dependence, extras)

    def _own_held_out(self, extras: Collection[str]) -> Iterator[HeldOut]:
        weights = self.splits.dependence.row_weights(len(self.y))
        for rows, members in self.fitted.own_held_out():
            found = {name: getattr(self.fitted, name)(rows_of(self.X, rows)) for name in extras}
            outputs = WithExtras(members, found) if found else members
            yield HeldOut.of(outputs, self.y[rows], weights[rows])


@dataclass(frozen=True)
class Unchanged:
    """The encoding of rows that need none."""

    def __call__(self, X: Features) -> Features:
        return X


def validation(
    fitted: FittedEnsemble, X: Features, y: Ints, dependence: Dependence, extras: Collection[str]
) -> Iterator[HeldOut]:
    """Yield the members of one fold of rows that the ensemble never saw."""
    total = dependence.row_weights(len(y)).sum()
    for rows in fitted.row_blocks(len(y)):
        members, own = fitted.outputs(rows_of(X, rows), extras), dependence.part(rows)
        yield HeldOut.of(members, y[rows], own.weights, own.units, total)


def out_of_bag(
    fitted: FittedEnsemble, X: Features, y: Ints, places: Ints, extras: Collection[str] = ()
) -> Iterator[HeldOut]:
    """Yield, for each row, the members whose bootstrap left it out. `places` say where the rows,
    or their originals, are among the rows that the members were fitted on.

    Those members are repeated until they are as many as the ensemble's. So a level means to any
    rule about what it will on new rows, with no correction that would suit only some rules.
    """
    unseen = fitted.unseen(int(places.max()) + 1)
    if not unseen.any():
        raise ValueError("no row is out of bag: that needs bootstrap=True, and more than 1 sample")
    usable = np.flatnonzero(np.count_nonzero(unseen, axis=1)[places])
    for block in fitted.row_blocks(len(usable)):
        rows = usable[block]
        chosen = _marked_in_turn(unseen[places[rows]])
        yield HeldOut.of(fitted.outputs(rows_of(X, rows), extras, chosen), y[rows])


def joined(batches: Iterable[HeldOut]) -> Iterator[HeldOut]:
    """Yield the same rows in fewer batches. On a small table, a batch's fixed cost is most of its
    cost."""
    waiting: HeldOut | None = None
    for batch in batches:
        if waiting is None:
            waiting = batch
        elif (
            waiting.members.shape[1] == batch.members.shape[1]
            and math.prod(waiting.members.shape) + math.prod(batch.members.shape) <= BLOCK_VALUES
        ):
            waiting = HeldOut.joined([waiting, batch])
        else:
            yield waiting
            waiting = batch
    if waiting is not None:
        yield waiting


@kernel
def _marked_in_turn(marks: Bools) -> Ints:
    """Return, for each of (n, M) rows that has any, M marked columns: all, and then all again."""
    n, M = marks.shape
    chosen = np.empty((n, M), np.intp)
    for i in range(n):
        count = 0
        for m in range(M):
            chosen[i, count] = m
            count += marks[i, m]
        for j in range(count, M):
            chosen[i, j] = chosen[i, j - count]
    return chosen
