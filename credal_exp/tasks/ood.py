"""Out-of-distribution detection by the gap between entropy bounds (slides, 16 to 19)."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import KFold

from credal_exp.cache import Arrays, Cache
from credal_exp.credal.arrays import Bools, Floats, blockwise
from credal_exp.credal.distances import average
from credal_exp.credal.entropy import entropy
from credal_exp.credal.intervals import Intervals
from credal_exp.credal.scores import robust_score
from credal_exp.data.dataset import Dataset
from credal_exp.data.images import IMAGE_SETS, Images, load_images
from credal_exp.ensembles.fitting import fit_ensemble
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.errors import UserError
from credal_exp.run.units import Unit
from credal_exp.tasks.averages import tidy_table
from credal_exp.tasks.base import Plan, Tables, Task
from credal_exp.tasks.deep import RowLimit, image_splits
from credal_exp.tasks.ensembles import NetworkOptions
from credal_exp.tasks.options import OpenFraction, one_of
from credal_exp.tasks.settings import Settings

SCORES = ("entropy_gap", "single_entropy", "mean_entropy", "mutual_information", "robust_sm")
FALSE_ALARMS = np.linspace(0, 1, 101)
FOLDS = 5


class OutOfDistribution(Task):
    """Tell unfamiliar rows from familiar ones: other images, or a class that training lacked."""

    unfamiliar: Annotated[str, one_of("image data set", IMAGE_SETS)]
    likelihood: OpenFraction | None
    rows: RowLimit

    def plan(self, settings: Settings) -> Plan:
        if settings.distance != ("sqe",):
            raise UserError("interval sets need no distance; leave out distance=")
        if isinstance(settings.ensemble, NetworkOptions):
            return self._on_images(settings, settings.ensemble)
        settings.without_noise()
        datasets = settings.tables()
        units, names = [], []
        for data in datasets:
            if len(data.labels) < 3:
                raise UserError(f"{data.name} has two classes; holding one out needs three")
            ensemble = settings.trees(data)
            units += [
                Unit(hold_out, (data, k, ensemble, settings.seed), len(data.y))
                for k in data.classes
            ]
            names += [(data.name, settings.ensemble.name, label) for label in data.labels]
        notes = [note for data in datasets for note in data.notes]
        inputs = [data.record() for data in datasets]
        return Plan(units, lambda results: _tables(names, results), inputs, notes)

    def _on_images(self, settings: Settings, options: NetworkOptions) -> Plan:
        train, _, test = image_splits(settings, self.rows)
        if (
            self.unfamiliar == train.name
            or IMAGE_SETS[self.unfamiliar].shape != test.pixels.shape[1:]
        ):
            raise UserError(f"task.unfamiliar must be other images of {train.name}'s shape")
        other = load_images(self.unfamiliar, "test", settings.downloads).part(slice(self.rows))
        kinds: dict[str, float | None] = {options.name: None}
        if self.likelihood is not None and options.name == "deep":
            kinds["relative_likelihood"] = self.likelihood
        shared = train, test, other, options, settings.cache_of("networks"), settings.seed
        units = [Unit(against_images, (*shared, alpha)) for alpha in kinds.values()]

        def tables(results: list[Arrays]) -> Tables:
            tables = _tables([(train.name, kind, other.name) for kind in kinds], results)
            if "wanted" in (last := results[-1]):
                columns = {name: last[name] for name in ("wanted", "reached")}
                columns["fell_short"] = last["reached"] < last["wanted"] - 1e-6
                tables["likelihood"] = tidy_table({"member": range(options.members)}, columns)
            return tables

        return Plan(units, tables, [part.record() for part in (train, test, other)], solo=True)


def uncertainties(members: Floats) -> Floats:
    """Return the (n, S) `SCORES`, on which higher means less familiar."""
    least, greatest = Intervals(members.min(axis=1), members.max(axis=1)).entropy_bounds()
    each, total = entropy(members), entropy(average(members))
    doubt = 1 - robust_score(members)
    # The last member of a relative-likelihood ensemble is its best model.
    return np.column_stack([greatest - least, each[:, -1], total, total - each.mean(axis=1), doubt])


def detection(scores: Floats, unfamiliar: Bools) -> Arrays:
    """Return each score's AUROC, and its detection rate at each rate of `FALSE_ALARMS`."""
    columns = scores.round(12).T  # rounding noise must not order rows that are tied
    curves = [np.interp(FALSE_ALARMS, *roc_curve(unfamiliar, column)[:2]) for column in columns]
    aurocs = [roc_auc_score(unfamiliar, column) for column in columns]
    return {"auroc": np.array(aurocs), "detection_rate": np.array(curves)}


def hold_out(data: Dataset, stranger: int, ensemble: Ensemble, seed: int) -> Arrays:
    """Cross-validate without one class, and detect its rows among the test rows."""
    unfamiliar = data.y == stranger
    scores = np.empty((len(data.y), len(SCORES)))
    for train, test in KFold(FOLDS, shuffle=True, random_state=seed).split(data.y):
        train = train[~unfamiliar[train]]
        fitted = fit_ensemble(ensemble, data.X[train], data.y[train], data.classes)
        scores[test] = fitted.map(uncertainties, data.X[test])
    return detection(scores, unfamiliar)


def against_images(
    train: Images,
    test: Images,
    other: Images,
    options: NetworkOptions,
    cache: Cache,
    seed: int,
    likelihood: float | None,
) -> Arrays:
    """Detect the `other` images among the test images."""
    from credal_exp.ensembles.neural.ensembles import likelihood_ensemble

    trainer = options.trainer(train, cache)
    if likelihood is None:
        ensemble = options.fit(trainer, seed)
    else:
        ensemble = likelihood_ensemble(trainer, options.members, seed, likelihood)
    members = ensemble.members(np.concatenate([test.pixels, other.pixels]))
    result = detection(blockwise(uncertainties, members), np.arange(len(members)) >= len(test.y))
    if ensemble.wanted is not None and ensemble.reached is not None:
        result |= {"wanted": ensemble.wanted, "reached": ensemble.reached}
    return result


def _tables(names: Sequence[tuple[str, str, str]], results: list[Arrays]) -> Tables:
    def stacked(column: str, axes: dict[str, Floats]) -> pd.DataFrame:
        parts = [tidy_table({"score": SCORES, **axes}, {column: r[column]}) for r in results]
        return pd.concat(parts, keys=names, names=["dataset", "ensemble", "unfamiliar", None])

    def averaged(table: pd.DataFrame) -> pd.DataFrame:
        keys = ["dataset", "ensemble", *table.columns[:-1]]
        return table.groupby(keys, sort=False).mean().reset_index()

    aurocs, curves = stacked("auroc", {}), stacked("detection_rate", {"false_alarms": FALSE_ALARMS})
    each = aurocs.droplevel(-1).reset_index()
    return {"summary": averaged(aurocs), "by_unfamiliar": each, "roc": averaged(curves)}
