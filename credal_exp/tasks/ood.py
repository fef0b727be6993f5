"""Out-of-distribution detection: by distance, and by the members' doubt (slides, 16 to 19)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.centred import CentredMembers
from credal_exp.credal.distances import SquaredEuclidean
from credal_exp.credal.scores import Score
from credal_exp.data.dataset import Dataset
from credal_exp.data.images import IMAGE_SETS, Images
from credal_exp.ensembles.dependence import Dependence
from credal_exp.ensembles.familiarity import FamiliarRows
from credal_exp.ensembles.fitted import Features, FittedEnsemble, GivenMembers
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.ensembles.splits import Splits, TrainTest
from credal_exp.errors import UserError
from credal_exp.evaluation.averages import tidy_table
from credal_exp.evaluation.folds import FoldCount, training_on, with_fold_count
from credal_exp.evaluation.images import ImageTask
from credal_exp.evaluation.plans import Plan, Tables
from credal_exp.options import OpenFraction, listed, one_of, option
from credal_exp.run.units import Unit
from credal_exp.settings.methods import named
from credal_exp.settings.networks import IndependentOptions, NetworkOptions
from credal_exp.settings.score_options import ScoreOptions
from credal_exp.settings.shared import Settings

if TYPE_CHECKING:
    from credal_exp.ensembles.neural.ensembles import NeuralEnsemble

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
        datasets, ensemble = settings.tables(), settings.table_ensemble().build(settings.seed)
        shared = ensemble, [*scores.values()]
        units, names = [], []
        notes: list[str] = []
        for data in datasets:
            if len(data.labels) < 3:
                raise UserError(f"{data.name} has two classes; holding one out needs three")
            folds = Splits(self.folds, settings.seed, dependence=data.dependence).folds(
                data.X, data.y
            )
            notes += with_fold_count(data, len(folds), self.folds).notes
            units += [Unit(hold_out, (data, k, *shared, folds), len(data.y)) for k in data.classes]
            names += [(data.name, settings.ensemble.title, label) for label in data.labels]
        inputs = [data.record() for data in datasets]
        return Plan(units, partial(_tables, names, list(scores)), inputs, notes)

    def _on_images(self, settings: Settings, scores: dict[str, Score | None]) -> Plan:
        options, (train, _, test) = settings.networks(), self.image_splits(settings)
        shape = IMAGE_SETS[self.unfamiliar].shape
        if self.unfamiliar == train.name or shape != test.pixels.shape[1:]:
            raise UserError(f"task.unfamiliar must be other images of {train.name}'s shape")
        other = self.images(self.unfamiliar, "test", settings)
        trainer = options.trainer(train, settings.cache_of("networks"))
        recipes = {options.name: options.recipe(trainer, settings.seed)}
        if isinstance(options, IndependentOptions) and self.likelihood is not None:
            from credal_exp.ensembles.neural.ensembles import likelihood_ensemble

            recipes["relative_likelihood"] = partial(
                likelihood_ensemble, trainer, options.members, settings.seed, self.likelihood
            )
        units = [
            Unit(against_images, (r, train, test, other, [*scores.values()]))
            for r in recipes.values()
        ]

        def tables(results: list[Arrays]) -> Tables:
            names = [(train.name, kind, other.name) for kind in recipes]
            tables = _tables(names, list(scores), results)
            if "wanted" in (last := results[-1]):
                columns = {name: last[name] for name in ("wanted", "reached")}
                columns["fell_short"] = last["reached"] < last["wanted"] - 1e-6
                tables["likelihood"] = tidy_table({"member": range(options.members)}, columns)
            return tables

        return Plan(units, tables, [part.record() for part in (train, test, other)], solo=True)


def doubts(
    scores: Scores, members: FittedEnsemble, X: Features, unfamiliarity: Callable[[Floats], Floats]
) -> Floats:
    """Return the (n, S) scores, turned so that higher means less familiar. `unfamiliarity` is a
    function of the members' mean."""

    def mean_and_scores(block: Floats) -> Floats:
        centred = CentredMembers(block, SquaredEuclidean())
        columns = [-score(centred) if score else np.zeros(len(block)) for score in scores]
        return np.column_stack([*columns, centred.mean])

    values, mean = np.split(members.map(mean_and_scores, X), [len(scores)], axis=1)
    if None in scores:
        values[:, scores.index(None)] = unfamiliarity(mean)
    return np.nan_to_num(values)


def detection(scores: Floats, unfamiliar: Bools) -> Arrays:
    """Return each score's AUROC, and its detection rate at each rate of `FALSE_ALARMS`."""
    if unfamiliar.all() or not unfamiliar.any():  # in time, a class can end before the first test
        undefined = np.full((scores.shape[1], len(FALSE_ALARMS)), np.nan)
        return {"auroc": undefined[:, 0], "detection_rate": undefined}
    columns = scores.round(12).T  # rounding noise must not order rows that are tied
    curves = [np.interp(FALSE_ALARMS, *roc_curve(unfamiliar, column)[:2]) for column in columns]
    aurocs = [roc_auc_score(unfamiliar, column) for column in columns]
    return {"auroc": np.array(aurocs), "detection_rate": np.array(curves)}


def hold_out(
    data: Dataset,
    stranger: int,
    ensemble: Ensemble,
    scores: Scores,
    folds: list[TrainTest],
) -> Arrays:
    """Cross-validate without one class, and detect its rows among the test rows."""
    unfamiliar, rows = data.y == stranger, training_on(data, ensemble)
    values, tested = [np.empty((0, len(scores)))], [data.y[:0]]
    for train, test in folds:
        if len(familiar := train[~unfamiliar[train]]):
            part, X = rows.part(familiar), data.X[test]
            known = part.familiar_rows(part.fitted)
            values.append(doubts(scores, part.fitted, X, partial(known.unfamiliarity, X)))
            tested.append(test)
    return detection(np.concatenate(values), unfamiliar[np.concatenate(tested)])


def against_images(
    trained: Callable[[], "NeuralEnsemble"],
    train: Images,
    test: Images,
    other: Images,
    scores: Scores,
) -> Arrays:
    """Detect the `other` images among the test images. Distances are in the last hidden layer."""
    ensemble = trained()
    members = ensemble.members(pixels := np.concatenate([test.pixels, other.pixels]))
    known = FamiliarRows.of(train.pixels, train.y, Dependence(), ensemble.hidden, None)
    given = GivenMembers(*members.shape[1:])
    values = doubts(scores, given, members, partial(known.unfamiliarity, pixels))
    result = detection(values, np.arange(len(members)) >= len(test.y))
    if ensemble.wanted is not None and ensemble.reached is not None:
        result |= {"wanted": ensemble.wanted, "reached": ensemble.reached}
    return result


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
