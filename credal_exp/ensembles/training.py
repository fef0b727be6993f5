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

    An `encoder` makes numbers of the features. Like the ensemble, it is fitted anew on each part.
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
        transform, X = self.encoded()
        return Preprocessed(transform, fit_ensemble(self.ensemble, X, self.y, self.classes))

    def encoded(self) -> tuple[Any, Features]:
        """Return the function that encodes new rows, and these rows encoded."""
        transform = (
            _unchanged if self.encoder is None else clone(self.encoder).fit(self.X).transform
        )
        return transform, transform(self.X)

    def part(self, rows: Ints) -> "Training":
        """Return some of the rows."""
        return replace(self, X=rows_of(self.X, rows), y=self.y[rows])

    def held_out(self, source: str) -> tuple[FittedEnsemble, Iterator[HeldOut]]:
        """Return the ensemble to predict with, and members of rows that they never saw.

        Those come from inner folds (`cv`), from out of bag (`oob`), from rows that are kept from
        the ensemble (`split`), or from all rows, if the ensemble is frozen (`holdout`).
        """
        match source:
            case "cv":
                return self.fitted, self._cross_validation()
            case "oob":
                return self.fitted, out_of_bag(self.fitted, self.X, self.y)
            case "holdout":
                return self.fitted, validation(self.fitted, self.X, self.y)
            case "split":
                return self._split(*self.splits.calibration(self.X, self.y))
        raise ValueError(f"unknown source of held-out members {source!r}")

    def _cross_validation(self) -> Iterator[HeldOut]:
        for train, test in self.splits.folds(self.X, self.y):
            yield from self._split(train, test)[1]

    def _split(self, train: Ints, test: Ints) -> tuple[FittedEnsemble, Iterator[HeldOut]]:
        fitted = self.part(train).fitted
        return fitted, validation(fitted, rows_of(self.X, test), self.y[test])


def _unchanged(X: Features) -> Features:
    return X
