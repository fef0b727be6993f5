"""Training rows, and the ensembles and held-out members that come of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from credal_exp.credal.arrays import Ints
from credal_exp.credal.deciders import HeldOut
from credal_exp.credal.work import part_of_work
from credal_exp.ensembles.familiarity import FamiliarRows
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of
from credal_exp.ensembles.fitting import fit_ensemble
from credal_exp.ensembles.held_out import joined, out_of_bag, validation
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.ensembles.scikit import Preprocessed
from credal_exp.ensembles.splits import Splits


@dataclass(frozen=True, eq=False)
class Training:
    """An ensemble, and rows with the labels `classes[y]`. All predictors of those rows share it.

    `encoder(X)` gives the function that makes plain numbers of features. It sees no label, so inner
    folds share one. An ensemble that holds rows out by itself has `grow_with_splits`.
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
            return Preprocessed(self.encode, self.encoded.fitted)
        if self.holds_rows_out:
            return self.ensemble.grow_with_splits(self.X, self.y, len(self.classes), self.splits)
        return fit_ensemble(self.ensemble, self.X, self.y, self.classes)

    @cached_property
    def encode(self) -> Any:
        """The function that encodes rows."""
        return Unchanged() if self.encoder is None else self.encoder(self.X)

    @cached_property
    def encoded(self) -> "Training":
        """These rows, encoded."""
        return replace(self, X=self.encode(self.X), encoder=None)

    def part(self, rows: Ints) -> "Training":
        """Return some of the rows."""
        return replace(self, X=rows_of(self.X, rows), y=self.y[rows], splits=self.splits.part(rows))

    def familiar_rows(self, members: FittedEnsemble | None) -> FamiliarRows:
        """Return what new rows are compared with, for `members` that were fitted on these."""
        return FamiliarRows.of(self.X, self.y, self.splits.dependence, self.encode, members)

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
        if source == "oob" and self.holds_rows_out:
            return self, (
                HeldOut.of(members, self.y[rows]) for rows, members in self.fitted.own_held_out()
            )
        if source == "oob" and self.splits.allow_out_of_bag(self.y):
            originals, places = dependence.originals(n)
            learned = self if len(originals) == n else self.part(originals)
            return learned, out_of_bag(learned.fitted, self.X, self.y, places)
        return self, joined(self.encoded._cross_validation())

    @property
    def holds_rows_out(self) -> bool:
        """Whether the ensemble makes splits of its own, and so has held-out members."""
        return hasattr(self.ensemble, "grow_with_splits")

    def _cross_validation(self) -> Iterator[HeldOut]:
        folds = self.splits.folds(self.X, self.y)
        for number, (train, test) in enumerate(folds):
            with part_of_work(1 / (len(folds) + 1 - number)):  # the fit on all rows comes last
                _, held_out = self._split(train, test)
            yield from held_out

    def _split(self, train: Ints, test: Ints) -> tuple["Training", Iterator[HeldOut]]:
        part, rest = self.part(train), self.part(test)
        return part, validation(part.fitted, rest.X, rest.y, rest.splits.dependence.units)


@dataclass(frozen=True)
class Unchanged:
    """The encoding of rows that need none."""

    def __call__(self, X: Features) -> Features:
        return X
