"""Out-of-distribution detection: by distance, and by the members' doubt (slides, 16 to 19)."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Features, Floats
from credal_exp.credal.deciders import BayesSet
from credal_exp.credal.distances import SquaredEuclidean
from credal_exp.credal.hulls import CentredMembers, Outputs
from credal_exp.credal.scores import Score, extras_of
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.images import IMAGE_SETS, N_CLASSES, Images
from credal_exp.ensembles.interface import Ensemble
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.metrics.measures import tidy_table
from credal_exp.models.predictors import fit_models, fitted_scores
from credal_exp.options.base import OpenFraction, listed, one_of, option
from credal_exp.options.ensembles import NetworkOptions
from credal_exp.options.methods import ScoreOptions, named
from credal_exp.options.shared import Settings
from credal_exp.run.units import Unit
from credal_exp.splitting import Splits, TrainTest
from credal_exp.tasks.deep import ImageTask
from credal_exp.tasks.folds import FoldCount, training_on, with_fold_count
from credal_exp.tasks.plans import Plan, Tables

FALSE_ALARMS = np.linspace(0, 1, 101)
UNFAMILIAR = "unfamiliar"

Scores = Sequence[Score | None]  # None is the unfamiliarity, which takes more than the members


class OutOfDistribution(ScoreOptions, ImageTask):
    """Tell unfamiliar rows from familiar ones: other images, or a class that training lacked."""

    other_defaults = {
        "scores": [
            "unfamiliar",
            "entropy_gap",
            "single_entropy",
            "mean_entropy",
            "mutual_information",
            "robust_sm",
        ]
    }

    folds: FoldCount = option(5, "the number of folds on a table")
    unfamiliar: Annotated[str, one_of("image data set", IMAGE_SETS)] = option(
        "mnist", f"the other images, for a neural ensemble: {listed(IMAGE_SETS)}"
    )
    likelihood: OpenFraction | None = option(
        0.9, "with ensemble=deep, the relative-likelihood ensemble's alpha; null leaves it out"
    )

    def plan(self, settings: Settings) -> Plan:
        scores = {
            name: None if method == UNFAMILIAR else self.score_of(method, [UNFAMILIAR])
            for name, method in named(self.scores).items()
        }
        if isinstance(settings.ensemble, NetworkOptions):
            return self._on_images(settings, scores)
        datasets = settings.tables()
        shared = settings.unfitted_ensemble(), [*scores.values()]
        units, names = [], []
        notes: list[str] = []
        for data in datasets:
            if len(data.labels) < 3:
                raise UserError(f"{data.name} has two classes; holding one out needs three")
            splits = Splits(self.folds, settings.seed, dependence=data.dependence)
            folds = splits.folds(data.X, data.y)
            notes += with_fold_count(data, len(folds), self.folds).notes
            units += [Unit(hold_out, (data, k, *shared, folds), len(data.y)) for k in data.classes]
            names += [(data.name, settings.ensemble.title, label) for label in data.labels]
        inputs = [data.record() for data in datasets]
        return Plan(units, partial(_tables, names, list(scores)), inputs, notes)

    def _on_images(self, settings: Settings, scores: dict[str, Score | None]) -> Plan:
        options, (train, (learned, _), test) = settings.networks(), self.image_splits(settings)
        shape = IMAGE_SETS[self.unfamiliar].shape
        if self.unfamiliar == train.name or shape != test.pixels.shape[1:]:
            raise UserError(f"task.unfamiliar must be other images of {train.name}'s shape")
        other = self.images(self.unfamiliar, "test", settings)
        build = partial(options.build, train.name, settings.seed, settings.cache_of("networks"))
        ensembles = {options.name: build()}
        if not options.draws and self.likelihood is not None:
            ensembles["relative_likelihood"] = build(self.likelihood)
        rows = train.pixels[learned], train.y[learned], np.arange(N_CLASSES)
        units = [
            Unit(against_images, (Training(ensemble, *rows), test, other, [*scores.values()]))
            for ensemble in ensembles.values()
        ]

        def tables(results: list[Arrays]) -> Tables:
            names = [(train.name, kind, other.name) for kind in ensembles]
            tables = _tables(names, list(scores), results)
            if "wanted" in (last := results[-1]):
                columns = {name: last[name] for name in ("wanted", "reached")}
                columns["fell_short"] = last["reached"] < last["wanted"] - 1e-6
                tables["likelihood"] = tidy_table({"member": range(options.members)}, columns)
            return tables

        return Plan(units, tables, [part.record() for part in (train, test, other)], solo=True)


def doubts(scores: Scores, training: Training, X: Features) -> Floats:
    """Return the (n, S) scores of new rows, turned so that higher means less familiar."""
    (model,) = fit_models([BayesSet()], training)
    scores = fitted_scores(scores, training, SquaredEuclidean())

    def mean_and_scores(block: Outputs) -> Floats:
        centred = CentredMembers.of(block, SquaredEuclidean())
        columns = [-score(centred) if score else np.zeros(block.shape[0]) for score in scores]
        return np.column_stack([*columns, centred.mean])

    columns = model.members.map(mean_and_scores, X, extras_of(scores))
    values, mean = np.split(columns, [len(scores)], axis=1)
    if None in scores:
        values[:, scores.index(None)] = model.familiar.unfamiliarity(X, mean)
    return np.nan_to_num(values)


def detection(scores: Floats, unfamiliar: Bools, weights: Floats | None = None) -> Arrays:
    """Return each score's AUROC, and its detection rate at each rate of `FALSE_ALARMS`."""
    if unfamiliar.all() or not unfamiliar.any():  # in time, a class can end before the first test
        undefined = np.full((scores.shape[1], len(FALSE_ALARMS)), np.nan)
        return {"auroc": undefined[:, 0], "detection_rate": undefined}
    columns = scores.round(12).T  # rounding noise must not order rows that are tied
    curves = [
        np.interp(FALSE_ALARMS, *roc_curve(unfamiliar, c, sample_weight=weights)[:2])
        for c in columns
    ]
    aurocs = [roc_auc_score(unfamiliar, column, sample_weight=weights) for column in columns]
    return {"auroc": np.array(aurocs), "detection_rate": np.array(curves)}


def hold_out(
    data: Dataset, stranger: int, ensemble: Ensemble, scores: Scores, folds: list[TrainTest]
) -> Arrays:
    """Cross-validate without one class, and detect its rows among the test rows."""
    unfamiliar, rows = data.y == stranger, training_on(data, ensemble)
    values, tested = [np.empty((0, len(scores)))], [data.y[:0]]
    for train, test in folds:
        if len(familiar := train[~unfamiliar[train]]):
            values.append(doubts(scores, rows.part(familiar), data.X[test]))
            tested.append(test)
    test = np.concatenate(tested)
    return detection(np.concatenate(values), unfamiliar[test], data.weights[test])


def against_images(training: Training, test: Images, other: Images, scores: Scores) -> Arrays:
    """Detect the `other` images among the test images. Distances are in the last hidden layer."""
    values = doubts(scores, training, np.concatenate([test.pixels, other.pixels]))
    return detection(values, np.arange(len(values)) >= len(test.y)) | training.fitted.findings()


def _tables(
    names: Sequence[tuple[str, str, str]], scores: list[str], results: list[Arrays]
) -> Tables:
    def stacked(column: str, axes: dict[str, Floats]) -> pd.DataFrame:
        parts = [tidy_table({"score": scores, **axes}, {column: r[column]}) for r in results]
        return pd.concat(parts, keys=names, names=["dataset", "ensemble", "unfamiliar", None])

    def averaged(table: pd.DataFrame) -> pd.DataFrame:
        keys = ["dataset", "ensemble", *table.columns[:-1]]
        return table.groupby(keys, sort=False).mean().reset_index()

    aurocs, curves = stacked("auroc", {}), stacked("detection_rate", {"false_alarms": FALSE_ALARMS})
    each = aurocs.droplevel(-1).reset_index()
    return {"summary": averaged(aurocs), "by_unfamiliar": each, "roc": averaged(curves)}
