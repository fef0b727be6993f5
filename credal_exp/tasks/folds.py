"""Repeated cross-validation with label noise: the frame of the paper's section 6."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints
from credal_exp.data.catalogue import CATALOGUE
from credal_exp.data.dataset import Dataset
from credal_exp.data.noise import flip_labels
from credal_exp.ensembles.fitted import FittedEnsemble
from credal_exp.ensembles.fitting import fit_ensemble
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.run.units import Unit
from credal_exp.tasks.base import Plan, Tables
from credal_exp.tasks.settings import Settings


class Split(NamedTuple):
    """A fold's rows. The training labels are noisy, and `random` serves any further draws."""

    X: Floats
    y: Ints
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

    @property
    def digest(self) -> tuple[Any, ...]:
        return self.data.digest, *(value for name, value in vars(self).items() if name != "data")

    def split(self, reverse: bool = False) -> Split:
        """Return the rows. With `reverse`, the one fold is for training and the rest for tests."""
        X, y = self.data.X, self.data.y
        seed = self.seed + 10 * self.repeat if self.shuffle else None
        parts = list(KFold(self.n_folds, shuffle=self.shuffle, random_state=seed).split(y))
        train, test = parts[self.number][:: -1 if reverse else 1]
        # Draws depend on the seed, the data and the fold, never on the order of the work.
        of_data = zlib.crc32(y.astype("<i8").tobytes())
        random = np.random.default_rng([self.seed, of_data, self.repeat, self.number])
        noisy = flip_labels(y[train], len(self.data.labels), self.noise, random)
        return Split(X[train], noisy, X[test], y[test], random)

    def fit(self, X: Floats, y: Ints) -> FittedEnsemble:
        """Fit the repeat's ensemble."""
        return fit_ensemble(self.ensemble, X, y, self.data.classes)


def folds_of(settings: Settings, repeats: int, n_folds: int, shuffle_first: bool) -> list[Fold]:
    """Return all folds, by data set, then noise rate, then repeat."""
    folds = []
    for data in (data.shuffled(settings.seed) for data in settings.tables()):
        ensembles = [settings.trees(data, repeat) for repeat in range(repeats)]
        folds += [
            Fold(data, ensemble, noise, settings.seed, r, number, n_folds, shuffle_first or r > 0)
            for noise in settings.noise
            for r, ensemble in enumerate(ensembles)
            for number in range(n_folds)
        ]
    return folds


def plan_folds(
    folds: Sequence[Fold],
    function: Callable[..., Arrays],
    arguments: tuple[Any, ...],
    summarise: Callable[[Arrays], Tables],
    growth: float = 1,
) -> Plan:
    """Plan `function(fold, *arguments)` for each fold, whose cost is about rows ** `growth`.

    `summarise` gets the results for one data set and noise rate, each as (repeats, folds, …).
    """

    def tables(results: list[Arrays]) -> Tables:
        pieces = list(_by_case(folds, results, summarise))
        return {name: pd.concat([p[name] for p in pieces], ignore_index=True) for name in pieces[0]}

    datasets = list(dict.fromkeys(fold.data for fold in folds))
    units = [Unit(function, (fold, *arguments), len(fold.data.y) ** growth) for fold in folds]
    notes = [note for data in datasets for note in data.notes]
    return Plan(units, tables, [data.record() for data in datasets], notes)


def on_other_copies(folds: Sequence[Fold]) -> bool:
    """Return whether any data set is one of the paper's, but not from the authors' files."""
    return any(f.data.name in CATALOGUE and f.data.source in ("bundled", "openml") for f in folds)


def _by_case(
    folds: Sequence[Fold], results: list[Arrays], summarise: Callable[[Arrays], Tables]
) -> Iterator[Tables]:
    pairs = zip(folds, results, strict=True)
    for (data, noise), group in groupby(pairs, lambda pair: (pair[0].data, pair[0].noise)):
        own_folds, own = zip(*group, strict=True)
        shape = (-1, own_folds[0].n_folds)
        stacked = {
            name: np.stack([result[name] for result in own]).reshape(*shape, *own[0][name].shape)
            for name in own[0]
        }
        tables = summarise(stacked)
        for table in tables.values():
            table.insert(0, "noise", float(noise))
            table.insert(0, "dataset", data.name)
        yield tables
