"""Repeated cross-validation with label noise: the frame of the paper's section 6."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints
from credal_exp.data.dataset import Dataset
from credal_exp.data.encoding import encoder_for
from credal_exp.data.noise import NoiseModel, flip_labels, to_any_other
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.ensembles.splits import Splits
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.evaluation.plans import Plan, Tables, Task
from credal_exp.options import Count, option
from credal_exp.run.units import Unit
from credal_exp.settings.shared import Settings

FoldCount = Annotated[Count, Field(ge=2)]


def training_on(data: Dataset, ensemble: Ensemble, seed: int | None = None) -> Training:
    """Return all rows of a data set, for an ensemble to learn from. `seed` is for inner splits."""
    return Training(
        ensemble, data.X, data.y, data.classes, Splits(random_state=seed), encoder_for(data)
    )


class Split(NamedTuple):
    """A fold's rows. The training labels are noisy, and `random` serves any further draws."""

    training: Training
    test: Ints
    X_test: Floats
    y_test: Ints
    random: np.random.Generator


@dataclass(frozen=True)
class Fold:
    """One fold of one repeat, at one noise rate."""

    data: Dataset
    ensemble: Ensemble
    noise: float
    seed: int
    repeat: int
    number: int
    n_folds: int
    shuffle: bool
    flips: NoiseModel = to_any_other

    def split(self, reverse: bool = False) -> Split:
        """Return the rows. With `reverse`, the one fold is for training and the rest for tests."""
        X, y = self.data.X, self.data.y
        outer = Splits(self.n_folds, self.seed + 10 * self.repeat, self.shuffle)
        train, test = list(outer.folds(X, y))[self.number][:: -1 if reverse else 1]
        # Draws depend on the seed, the data and the fold, never on the order of the work.
        of_data = zlib.crc32(y.astype("<i8").tobytes())
        random = np.random.default_rng([self.seed, of_data, self.repeat, self.number])
        noisy = flip_labels(y[train], len(self.data.labels), self.noise, random, self.flips)
        training = replace(training_on(self.data, self.ensemble).part(train), y=noisy)
        return Split(training, test, X[test], y[test], random)


@dataclass(frozen=True)
class Case:
    """The folds of one data set at one noise rate, and their results."""

    folds: Sequence[Fold]
    results: Sequence[Arrays]

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Return one result of all folds, as (repeats, folds, …)."""
        stacked = np.stack([result[name] for result in self.results])
        return stacked.reshape(-1, self.folds[0].n_folds, *stacked.shape[1:])


class FoldTask(Task):
    """A task that repeats a cross-validation on each data set, at each noise rate."""

    folds: FoldCount = option(10, "the number of folds of the cross-validation")
    repeats: Count = option(1, "the number of times that the cross-validation is repeated")

    def all_folds(self, settings: Settings, shuffle_first: bool) -> list[Fold]:
        """Return the folds, by data set, then noise rate, then repeat."""
        seed, options, folds = settings.seed, settings.table_ensemble(), []
        ensembles = [options.build(seed + repeat) for repeat in range(self.repeats)]
        for data in (data.shuffled(seed) for data in settings.tables()):
            check_folds(self.folds, data)
            flips = settings.flips(data)
            folds += [
                Fold(data, ensemble, noise, seed, r, k, self.folds, shuffle_first or r > 0, flips)
                for noise in settings.noise
                for r, ensemble in enumerate(ensembles)
                for k in range(self.folds)
            ]
        return folds


def check_folds(n_folds: int, data: Dataset) -> None:
    """Raise if a data set is too small for so many folds."""
    if n_folds > len(data.y):
        raise UserError(f"task.folds={n_folds}: {data.name} has only {len(data.y)} rows")


def plan_folds(
    folds: Sequence[Fold],
    function: Callable[..., Arrays],
    arguments: tuple[Any, ...],
    summarise: Callable[[Case], dict[str, pd.DataFrame]],
    growth: float = 1,
) -> Plan:
    """Plan `function(fold, *arguments)` for each fold, whose cost is about rows ** `growth`."""

    def tables(results: list[Arrays]) -> Tables:
        pieces = [_labelled(summarise(case), case.folds[0]) for case in _cases(folds, results)]
        return {name: pd.concat([p[name] for p in pieces], ignore_index=True) for name in pieces[0]}

    datasets = list(dict.fromkeys(fold.data for fold in folds))
    units = [Unit(function, (fold, *arguments), len(fold.data.y) ** growth) for fold in folds]
    notes = [note for data in datasets for note in data.notes]
    return Plan(units, tables, [data.record() for data in datasets], notes)


def _cases(folds: Sequence[Fold], results: list[Arrays]) -> Iterator[Case]:
    pairs = zip(folds, results, strict=True)
    for _, group in groupby(pairs, lambda pair: (pair[0].data, pair[0].noise)):
        yield Case(*zip(*group, strict=True))


def _labelled(tables: dict[str, pd.DataFrame], fold: Fold) -> dict[str, pd.DataFrame]:
    for table in tables.values():
        table.insert(0, "noise", float(fold.noise))
        table.insert(0, "dataset", fold.data.name)
    return tables
