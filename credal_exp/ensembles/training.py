"""Training rows, and the ensembles and held-out members that come of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray
from sklearn.base import clone

from credal_exp.credal.arrays import Ints
from credal_exp.credal.deciders import HeldOut
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of
from credal_exp.ensembles.fitting import fit_ensemble
from credal_exp.ensembles.held_out import out_of_bag, validation
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.ensembles.scikit import Preprocessed
from credal_exp.ensembles.splits import Splits


@dataclass(frozen=True, eq=False)
class Training:
    """An ensemble, and rows with the labels `classes[y]`. All predictors of those rows share it.

    An `encoder` makes plain numbers of the features. It sees no label, so inner folds share one.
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
        if self.encoder is None:
            return fit_ensemble(self.ensemble, self.X, self.y, self.classes)
        return Preprocessed(self.encode, self.encoded.fitted)

    @cached_property
    def encode(self) -> Any:
        """The function that encodes rows."""
        return _unchanged if self.encoder is None else clone(self.encoder).fit(self.X).transform

    @cached_property
    def encoded(self) -> "Training":
        """These rows, encoded."""
        return replace(self, X=self.encode(self.X), encoder=None)

    def part(self, rows: Ints) -> "Training":
        """Return some of the rows."""
        return replace(self, X=rows_of(self.X, rows), y=self.y[rows], splits=self.splits.part(rows))

    def held_out(self, source: str) -> tuple[FittedEnsemble, Iterator[HeldOut]]:
        """Return the ensemble to predict with, and members of rows that they never saw.

        Those come from inner folds (`cv`), from out of bag (`oob`), from rows that are kept from
        the ensemble (`split`), or from all rows, if the ensemble is frozen (`holdout`). Where the
        bootstrap would mix groups or times, inner folds take its place.
        """
        dependence, n = self.splits.dependence, len(self.y)
        if source == "split":
            return self._split(*self.splits.calibration(self.X, self.y))
        if source == "holdout":
            return self.fitted, validation(self.fitted, self.X, self.y, dependence.units)
        if source == "oob" and self.splits.allow_out_of_bag(self.y):
            return self.fitted, out_of_bag(self.fitted, self.X, self.y, dependence.unlinked(n))
        return self.fitted, self.encoded._cross_validation()

    def _cross_validation(self) -> Iterator[HeldOut]:
        for train, test in self.splits.folds(self.X, self.y):
            yield from self._split(train, test)[1]

    def _split(self, train: Ints, test: Ints) -> tuple[FittedEnsemble, Iterator[HeldOut]]:
        fitted, rest = self.part(train).fitted, self.part(test)
        return fitted, validation(fitted, rest.X, rest.y, rest.splits.dependence.units)


def _unchanged(X: Features) -> Features:
    return X
