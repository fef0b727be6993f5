"""Learn from one table, and predict the rows of another."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, gathered
from credal_exp.credal.nested import NestedSets
from credal_exp.credal.scores import plain_score
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import bayes_set
from credal_exp.data.dataset import Dataset
from credal_exp.data.encoding import encoder_for
from credal_exp.data.files import read_table
from credal_exp.data.tables import features_of
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.errors import UserError
from credal_exp.predictors.calibrated import CalibratedSetClassifier
from credal_exp.predictors.credal import CredalClassifier
from credal_exp.run.units import Unit
from credal_exp.tasks.base import Plan, Tables
from credal_exp.tasks.options import Some
from credal_exp.tasks.predictions import PredictingTask, class_columns, describe, summary_table
from credal_exp.tasks.settings import Settings

OWN_COLUMNS = ("row", "prediction", "set", "set_size", "robust_sm", "reject")


class Predict(PredictingTask):
    """`CredalClassifier` or `CalibratedSetClassifier`, from files."""

    model: Literal["credal", "calibrated"]
    tuning: Literal["cv", "oob"]
    keep: Some[str]

    def plan(self, settings: Settings) -> Plan:
        if self.input is None or settings.dataset in (("bundled",), ("paper",)):
            raise UserError("name both tables: task=predict dataset=train.csv task.input=new.csv")
        settings.single("dataset")
        (data,) = settings.tables(unlearned=self.keep)
        nested = self.predictor(settings, data.labels)
        new = read_table(self.input, settings.reading())
        X = features_of(new, data.features, settings.reading())
        kept = {name: new.text(name).array for name in map(new.find, self.keep)}
        if clash := set(kept) & {*OWN_COLUMNS, *class_columns(data.labels)}:
            raise UserError(f"task.keep: predictions.csv has a column {min(clash)!r} of its own")
        rows = pd.DataFrame({"row": np.arange(len(X)), **kept})

        if self.model == "calibrated":
            if (self.alpha, self.coverage, self.cost) != (None, None, None):
                raise UserError("task.alpha, task.coverage and task.cost need task.model=credal")
            unit = Unit(predict_calibrated, (data, X, settings.seed))
        else:
            ensemble = settings.trees(data, n_jobs=settings.n_jobs)
            if self.tuning == "oob":
                settings.with_bootstrap()
            unit = Unit(predict_credal, (data, X, ensemble, nested, self, settings.seed))

        def tables(results: list[Arrays]) -> Tables:
            predictions = self.table(rows, results[0]["described"], data.labels)
            return {"predictions": predictions, "summary": summary_table(results[0])}

        return Plan([unit], tables, [data.record()], data.notes, solo=True)


def predict_credal(
    data: Dataset, X: Floats, ensemble: Ensemble, nested: NestedSets, task: Predict, seed: int
) -> Arrays:
    """Describe the new rows by their credal sets."""
    model = CredalClassifier(
        ensemble,
        nested.distance,
        task.tuning if task.alpha is None else task.alpha,
        rule=nested.rule,
        credal_set=nested.kind,
        alphas=task.alphas,
        cost=nested.cost,
        ties=nested.ties,
        optimism=nested.optimism,
        coverage=task.coverage,
        random_state=seed,
    ).fit(data.X, data.y)
    described = model.members_.map(partial(describe, model.decider_), X)
    return {"described": described, "alpha": np.array(model.alpha_, dtype=float)}


def predict_calibrated(data: Dataset, X: Floats, seed: int) -> Arrays:
    """Describe the new rows by calibrated probabilities: a plain margin, and no bounds."""
    encoder = encoder_for(data)
    encode = np.asarray if encoder is None else encoder.fit(data.X).transform
    model = CalibratedSetClassifier(random_state=seed).fit(encode(data.X), data.y)

    def block(rows: slice) -> Floats:
        forecasts = model.forecasts(encode(X[rows]))
        p, sets = (
            model.pool_.recorded_label(forecasts),
            bayes_set(model.pool_.true_class(forecasts)),
        )
        bound = np.full_like(p, np.nan)
        return np.column_stack([first_best(p), plain_score(p, "sm"), p, bound, bound, sets])

    described = gathered(block, len(X), 1, 1 << 14)
    return {"described": described, "noise_rate": np.array(model.noise_rate_)}
