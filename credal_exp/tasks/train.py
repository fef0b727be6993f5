"""Learn from a table, and save the model. `task=predict` learns in the same way."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.user_tables import Purpose
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.errors import UserError
from credal_exp.metrics.measures import always_included, by_class_table, missed_classes
from credal_exp.models.base import SetClassifier
from credal_exp.models.calibrated import CalibratedSetClassifier
from credal_exp.models.saved.files import save_model
from credal_exp.models.saved.packing import SAVABLE
from credal_exp.options.methods import named
from credal_exp.options.predictors import ON_THE_POOL, ModelOptions, limits_of_guarantee
from credal_exp.options.shared import Settings
from credal_exp.run.driver import watched
from credal_exp.splitting import Splits
from credal_exp.tasks.folds import check_folds
from credal_exp.tasks.plans import Plan, Tables, Task
from credal_exp.tasks.trust import ranking_and_costs, trust_tables

MODELS = {
    "calibrated": "a pool of forests, kernel machines and linear models",
    "credal": "the paper's rule on a credal set",
}
SCORED = {"held_out": "held-out rows", "new": "the new rows that have a label"}
NOTHING_HELD_OUT = (
    "No training row could be held out, so the model is neither tuned nor calibrated, and nothing "
    "says how good it is, or which rows are unfamiliar to it."
)


class LearningTask(ModelOptions, Task):
    """A task that fits one estimator on a user's table."""

    shared_defaults = {"ensemble": "calibrated"}

    def table_and_estimator(self, settings: Settings) -> tuple[Dataset, SetClassifier, list[str]]:
        """Return the table, the unfitted estimator, and notes on both."""
        if settings.dataset in (("bundled",), ("paper",)):
            raise UserError("name the table to learn from: dataset=train.csv")
        settings.single("dataset")
        (data,) = settings.tables(Purpose(self.keep, predicts=True))
        model = self.estimator(settings, data)
        splits = Splits(random_state=settings.seed, dependence=data.dependence)
        check_folds(data, len(splits.enough_folds(data.X, data.y)))
        notes = [*data.notes, model_in_words(self.model_name)]
        if self.model == "credal":
            notes += self.one_rule(settings)[1]
        if self.peek("coverage"):
            notes += limits_of_guarantee([data.dependence])
        return data, model, notes

    @property
    def model_name(self) -> str:
        """The model's name in the output."""
        return next(iter(named([self.model])))


class Train(LearningTask):
    """The run folder is the saved model, for `task.from` and `load_model`."""

    def plan(self, settings: Settings) -> Plan:
        if self.model not in (*ON_THE_POOL, "credal"):
            raise UserError("task=train saves task.model=calibrated or task.model=credal")
        data, model, notes = self.table_and_estimator(settings)
        _check_savable(model)

        def tables(_: list[Arrays]) -> Tables:
            watched("learning", partial(model.fit_dataset, data))
            numbers, found = held_out_tables(model)
            summary = {"rows": len(data.y)} | model.model_.findings() | numbers
            return {"summary": pd.DataFrame([summary]), **found}

        return Plan(
            [],
            tables,
            [data.record()],
            notes,
            solo=True,
            facts={"model": self.model_name},
            remarks=lambda _, found: remarks_on(model, found, "of this model"),
            write=partial(write_model, model),
        )


def model_in_words(name: str) -> str:
    """Return the note that says which model a run uses."""
    return f"The model is “{name}”" + (f": {MODELS[name]}." if name in MODELS else ".")


def write_model(model: SetClassifier, folder: Path) -> None:
    """Save a model, without this run's number of threads."""
    on_threads = [name for name in model.get_params() if name.endswith("n_jobs")]
    save_model(model.set_params(**dict.fromkeys(on_threads)), folder)


def held_out_tables(model: SetClassifier) -> tuple[dict[str, float], dict[str, pd.DataFrame]]:
    """Return a model's held-out scores as columns of a summary, and the tables behind them."""
    scores = watched("scoring held-out rows", lambda: model.held_out_scores_)
    labels = [*map(str, model.classes_)]
    rows, decider = model.held_out_.rows(), model.model_.decider
    costs, order = decider.costs_of_errors(), decider.grades
    by_class = by_class_table(model.held_out_.sums(), {"of": ["held_out"]}, labels, order)
    numbers = {f"held_out_{k}": v for k, v in (scores | ranking_and_costs(rows, costs)).items()}
    tables = {"by_class": by_class if scores["rows"] else by_class[:0]}
    return numbers, tables | trust_tables(rows, labels, costs, order)


def remarks_on(model: SetClassifier, tables: Mapping[str, Any], where: str) -> Iterator[str]:
    """Yield sentences on the classes that a model's sets mostly miss, or always hold."""
    if "predictions" in tables and tables["predictions"].unfamiliar.isna().any():
        yield NOTHING_HELD_OUT
    for kind, rows in tables["by_class"].groupby("of", sort=False):
        yield from missed_classes(rows, f"The sets of {SCORED[kind]}")
    yield from always_included(model.model_.always_included, [*map(str, model.classes_)], where)


def _check_savable(model: SetClassifier) -> None:
    """Raise before fitting, where `save_model` would after it."""
    ensemble, parameters = model.ensemble, model.get_params(deep=False)
    is_pool = ensemble is None or isinstance(ensemble, CalibratedSetClassifier)
    is_compiled = isinstance(ensemble, Forest) and ensemble.compiled_limits(np.zeros((1, 1)))
    methods = [parameters.get(name, "") for name in ("rule", "credal_set", "distance", "utility")]
    if not (is_pool or is_compiled) or not all(isinstance(method, str) for method in methods):
        raise UserError(f"task=train: {SAVABLE}")
