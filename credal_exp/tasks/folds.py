"""Repeated cross-validation with label noise: the frame of the paper's section 6."""

import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.model_selection import PredefinedSplit

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.checks import check_choice
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.noise import NoiseModel, flip_labels, to_any_other
from credal_exp.datasets.user_tables import Purpose
from credal_exp.ensembles.interface import Ensemble
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.metrics.standard_errors import FoldResults, SharedRows
from credal_exp.options.base import Count, Text, option
from credal_exp.options.shared import Settings
from credal_exp.run.units import Unit
from credal_exp.splitting import Splits, TrainTest
from credal_exp.tasks.plans import Plan, Tables, Task

FoldCount = Annotated[Count, Field(ge=2)]


def training_on(data: Dataset, ensemble: Ensemble, seed: int | None = None) -> Training:
    """Return all rows of a data set, for an ensemble to learn from. `seed` is for inner splits."""
    splits = Splits(random_state=seed, dependence=data.dependence)
    return Training(ensemble, data.X, data.y, data.classes, splits, data.encoder())


class FoldRows(NamedTuple):
    """A fold's rows. The training labels are noisy, and `random` serves any further draws."""

    training: Training
    test: Ints
    X_test: Floats
    y_test: Ints
    test_weights: Floats
    random: np.random.Generator


@dataclass(frozen=True)
class Fold:
    """One fold of one repeat, at one noise rate."""

    data: Dataset
    ensemble: Ensemble
    seed: int
    n_folds: int
    shuffle: bool
    flips: NoiseModel = to_any_other
    stratify: bool = False
    noise: float = 0
    repeat: int = 0
    number: int = 0

    def split(self, reverse: bool = False) -> FoldRows:
        """Return the rows. With `reverse`, the one fold is for training and the rest for tests,
        unless time or a test file has settled which is which."""
        X, y = self.data.X, self.data.y
        train, test = self.all_splits()[self.number]
        if reverse and self._can_reverse:
            train, test = test, train
        # Draws depend on the seed, the data and the fold, never on the order of the work.
        of_data = zlib.crc32(y.astype("<i8").tobytes())
        random = np.random.default_rng([self.seed, of_data, self.repeat, self.number])
        noisy = flip_labels(y[train], len(self.data.labels), self.noise, random, self.flips)
        training = replace(training_on(self.data, self.ensemble).part(train), y=noisy)
        return FoldRows(training, test, X[test], y[test], self.data.weights[test], random)

    def shared_rows(self, test: Ints, reverse: bool = False) -> SharedRows | None:
        """Return its `test` rows, if it has to measure the variance that they cause."""
        if self.repeat > 0:
            return None
        k = len(self.all_splits())
        overlap = 1 if k == 1 else (k - 2) / (k - 1) if reverse and self._can_reverse else 0
        return SharedRows(test, self.data.dependence.part(test), overlap) if overlap else None

    @property
    def _can_reverse(self) -> bool:
        return self.data.dependence.times is None and self.data.is_test is None

    def all_splits(self) -> list[TrainTest]:
        """Return the training rows and the test rows of each of the repeat's folds."""
        data = self.data
        cv = self.n_folds if data.is_test is None else PredefinedSplit(data.is_test - 1)
        seed = self.seed + 10 * self.repeat
        splits = Splits(cv, seed, self.shuffle, dependence=data.dependence, stratify=self.stratify)
        return splits.folds(data.X, data.y)


@dataclass(frozen=True)
class CrossValidation(FoldResults):
    """The `folds` of one data set at one noise rate, and their results."""

    folds: Sequence[Fold]


class FoldTask(Task):
    """A task that repeats a cross-validation on each data set, at each noise rate."""

    folds: FoldCount = option(10, "the number of folds of the cross-validation")
    repeats: Count = option(1, "the number of times that the cross-validation is repeated")
    stratify: bool = option(
        False, "whether each fold has the same shares of the classes, unless folds go by time"
    )
    against: Text | None = option(
        None, "the one method, by its name in the CSV files, to test against each other one"
    )

    def one_of(self, methods: Collection[str]) -> str | None:
        """Return the method to test `against` the others, if there is one."""
        return self.against and check_choice("task.against", self.against, methods)

    def all_folds(self, settings: Settings, shuffle_first: bool) -> list[Fold]:
        """Return the folds, by data set, then noise rate, then repeat."""
        seed, folds = settings.seed, []
        ensembles = [settings.unfitted_ensemble(repeat) for repeat in range(self.repeats)]
        for data in (data.shuffled(seed) for data in settings.tables(Purpose(takes_test=True))):
            flips, n_folds = settings.flips(data), self.folds if data.is_test is None else 1
            is_random = data.is_test is None and data.dependence.times is None
            stratify = is_random and self.stratify
            first = Fold(data, ensembles[0], seed, n_folds, shuffle_first, flips, stratify)
            count = len(first.all_splits())
            first = replace(first, data=with_fold_count(data, count, n_folds))
            for noise, r, k in product(settings.noise, range(self.repeats), range(count)):
                fold = replace(first, ensemble=ensembles[r], noise=noise, repeat=r, number=k)
                folds.append(replace(fold, shuffle=True) if r else fold)
        return folds


def check_folds(data: Dataset, possible: int) -> None:
    """Raise if no row can be held out, so that nothing could be tuned, calibrated or scored."""
    if possible:
        return
    message = (
        f"{data.name} cannot be split: each training row is of a test row's group, or its copy"
    )
    if data.dependence.groups is not None and data.dependence.times is not None:
        message += (
            ". With both group= and time=, some groups must end before others. Pass only group= if "
            "new rows will be of other groups, or only time= if they will be later rows of these"
        )
    raise UserError(message)


def with_fold_count(data: Dataset, possible: int, wanted: int) -> Dataset:
    """Return the data set, with a note if its groups or times allow fewer folds than are wanted."""
    check_folds(data, possible)
    if wanted > len(data.y):
        raise UserError(f"task.folds={wanted}: {data.name} has only {len(data.y)} rows")
    note = f"The groups or times of {data.name} allow only {possible} folds, not {wanted}."
    return replace(data, notes=(*data.notes, note)) if possible < wanted else data


def plan_folds(
    folds: Sequence[Fold],
    function: Callable[..., Arrays],
    arguments: Callable[[Dataset], tuple[Any, ...]],
    summarise: Callable[[CrossValidation], dict[str, pd.DataFrame]],
    growth: float = 1,
) -> Plan:
    """Plan `function(fold, *arguments(data))` for each fold, at a cost of rows ** `growth`."""

    def tables(results: list[Arrays]) -> Tables:
        pieces = [
            _labelled(summarise(case), case.folds[0]) for case in cross_validations(folds, results)
        ]
        return {name: pd.concat([p[name] for p in pieces], ignore_index=True) for name in pieces[0]}

    datasets = list(dict.fromkeys(fold.data for fold in folds))
    own = {data: arguments(data) for data in datasets}
    units = [Unit(function, (fold, *own[fold.data]), len(fold.data.y) ** growth) for fold in folds]
    notes = [note for data in datasets for note in data.notes]
    return Plan(units, tables, [data.record() for data in datasets], notes)


def cross_validations(folds: Sequence[Fold], results: list[Arrays]) -> Iterator[CrossValidation]:
    """Yield the folds and results of each data set and noise rate."""
    pairs = zip(folds, results, strict=True)
    for _, group in groupby(pairs, lambda pair: (pair[0].data, pair[0].noise)):
        own, found = zip(*group, strict=True)
        data = own[0].data
        yield CrossValidation(found, own[-1].repeat + 1, len(data.y), data.dependence, own)


def _labelled(tables: dict[str, pd.DataFrame], fold: Fold) -> dict[str, pd.DataFrame]:
    for table in tables.values():
        table.insert(0, "noise", float(fold.noise))
        table.insert(0, "dataset", fold.data.name)
    return tables
