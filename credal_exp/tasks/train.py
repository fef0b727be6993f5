"""Learn from a table, and save the model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from credal_exp.cache import Arrays
from credal_exp.ensembles.forest import Forest
from credal_exp.ensembles.pool.calibrated import Pool
from credal_exp.errors import UserError
from credal_exp.evaluation.by_class import always_included
from credal_exp.evaluation.learning import Learning, findings, outlook_in
from credal_exp.evaluation.outlook import missed_in, scores_of
from credal_exp.evaluation.plans import Plan, Tables, Task
from credal_exp.predictors.base import EnsembleSetClassifier
from credal_exp.predictors.calibrated import CalibratedSetClassifier
from credal_exp.predictors.credal import CredalClassifier
from credal_exp.predictors.models import EnsembleModel
from credal_exp.predictors.saved.contents import Saved
from credal_exp.predictors.saved.files import write_model
from credal_exp.predictors.saved.packing import SAVABLE
from credal_exp.run.units import Unit
from credal_exp.settings.model_options import ModelOptions
from credal_exp.settings.own_methods import is_own
from credal_exp.settings.shared import Settings


class Train(ModelOptions, Task):
    """The run folder is the saved model, for `task.from` and `load_model`."""

    def plan(self, settings: Settings) -> Plan:
        if self.model not in ("calibrated", "credal"):
            raise UserError("task=train saves task.model=calibrated or task.model=credal")
        learning = Learning.of(self, settings)
        data, unfitted, saved = learning.data, self._unfitted(learning, settings), []

        def train() -> Arrays:
            model, outlook = learning.fit()
            assert isinstance(model, EnsembleModel)
            names = tuple(feature.name for feature in data.schema.features_)
            saved.append(
                Saved(
                    unfitted,
                    data.labels,
                    "O",
                    len(names),
                    names,
                    data.schema,
                    model,
                    data.expected,
                    outlook,
                )
            )
            return findings(model, outlook, len(data.labels))

        def tables(results: list[Arrays]) -> Tables:
            (result,) = results
            numbers, by_class = scores_of(
                {"held_out": (outlook_in(result)["held_out"], data.labels)}
            )
            single = {name: v.item() for name, v in (result | numbers).items() if v.ndim == 0}
            return {"summary": pd.DataFrame([{"rows": len(data.y)} | single])} | by_class

        def remarks(results: list[Arrays], tables: Tables) -> Iterator[str]:
            yield from missed_in(tables)
            yield from always_included(results[0]["always"], data.labels, "of this model")

        return Plan(
            [Unit(train, ())],
            tables,
            [data.record()],
            learning.notes,
            solo=True,
            facts={"model": learning.name},
            remarks=remarks,
            write=lambda folder: write_model(saved[0], folder),
        )

    def _unfitted(self, learning: Learning, settings: Settings) -> EnsembleSetClassifier:
        """Return the classifier that has these options as its parameters, if it can be saved."""
        ensemble, given = learning.training.ensemble, {**vars(settings), **vars(self)}
        is_compiled = isinstance(ensemble, Forest) and ensemble.compiled_limits(np.zeros((1, 1)))
        methods = *given["rule"], *given["distance"], given["utility"]
        if not (is_compiled or isinstance(ensemble, Pool)) or any(map(is_own, methods)):
            raise UserError(f"task=train: {SAVABLE}")
        costs = self.costs(learning.data.labels, settings)
        shared: dict[str, Any] = {
            name: given[name] for name in ("utility", "coverage", "coverage_by", "copies")
        }
        shared |= {"cost": costs and costs.matrix, "random_state": settings.seed}
        if isinstance(ensemble, Pool):
            ensemble = CalibratedSetClassifier(ensemble.n_estimators, denoise=ensemble.denoise)
        if self.model == "calibrated":
            return ensemble.set_params(**shared)
        return CredalClassifier(
            clone(ensemble).set_params(n_jobs=None),
            given["distance"][0],
            given["tuning"] if given["alpha"] is None else given["alpha"],
            rule=given["rule"][0],
            credal_set=given["set"][0],
            **{name: given[name] for name in ("alphas", "ties", "optimism", "floor")},
            **shared,
        )
