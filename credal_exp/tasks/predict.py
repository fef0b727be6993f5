"""Learn from one table, and predict the rows of another."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats
from credal_exp.credal.conformal import Calibration
from credal_exp.credal.deciders import CautiousSet
from credal_exp.data.dataset import Dataset
from credal_exp.data.new_rows import read_new_rows
from credal_exp.data.schema import without_features
from credal_exp.data.tables import Use
from credal_exp.ensembles.kinds import has_trees
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.evaluation.by_class import always_included
from credal_exp.evaluation.folds import training_on
from credal_exp.evaluation.outlook import Scored, cross_validated, in_words, scores_of, with_labels
from credal_exp.evaluation.plans import Plan, Tables
from credal_exp.evaluation.predictions import (
    OWN_COLUMNS,
    PredictingTask,
    class_columns,
    describe,
    know_nothing,
    prediction_tables,
    sets_in,
)
from credal_exp.options import Location, Some, Text, listed, option
from credal_exp.predictors.models import Predictor, Standalone, always_in_sets, fit_models
from credal_exp.run.units import Unit
from credal_exp.settings.methods import PREDICTORS, predictor
from credal_exp.settings.own_methods import MethodName
from credal_exp.settings.set_options import check_out_of_bag, limits_of_guarantee
from credal_exp.settings.shared import Settings


class Predict(PredictingTask):
    """Any predictor, from files."""

    input: Location | None = option(None, "the table of new rows")
    keep: Some[Text] = option([], "its columns to carry through, and never learn from")
    model: MethodName = option(
        "credal", f"the predictor: credal (a rule), {listed(PREDICTORS)}, module:Class"
    )
    tuning: Literal["cv", "oob"] = option(
        "cv",
        "how alpha is tuned, if neither it nor a coverage is set: cv (ten inner folds), "
        "oob (out of bag, and much faster)",
    )

    def plan(self, settings: Settings) -> Plan:
        if self.input is None or settings.dataset in (("bundled",), ("paper",)):
            raise UserError("name both tables: task=predict dataset=train.csv task.input=new.csv")
        settings.single("dataset")
        (data,) = settings.tables(Use(self.keep, predicts=True))
        new = read_new_rows(self.input, data, settings)
        X, kept = (
            new.X,
            {name: new.table.text(name).array for name in map(new.table.find, self.keep)},
        )
        if clash := set(kept) & {*OWN_COLUMNS, *class_columns(data.labels)}:
            raise UserError(f"task.keep: predictions.csv has a column {min(clash)!r} of its own")
        rows, threshold = pd.DataFrame({"row": np.arange(len(X)), **kept}), self.threshold

        chosen, ensemble = self._predictor(settings, data), None
        if not isinstance(chosen, Standalone):
            ensemble = settings.table_ensemble().build(settings.seed, settings.n_jobs)
        training = training_on(data, ensemble, settings.seed)

        def tables(results: list[Arrays]) -> Tables:
            (result,) = results
            scored: dict[str, Scored] = {
                "held_out": (result["held_out_sets"], result["held_out_y"], data.labels)
            }
            if new.labels is not None and (labelled := (new.labels != "").to_numpy()).any():
                scored["new"] = with_labels(
                    sets_in(result["described"])[labelled], new.labels[labelled], data.labels
                )
            numbers, by_class = scores_of(scored)
            return prediction_tables(rows, result | numbers, data.labels, threshold) | {
                "by_class": by_class
            }

        def remarks(results: list[Arrays], tables: Tables) -> Iterator[str]:
            yield from in_words(tables["summary"], tables["by_class"])
            yield from always_included(results[0]["always"], data.labels, "here")

        unit = Unit(fit_and_predict, (chosen, training, X, settings.seed))
        notes = [*data.notes, *new.notes]
        notes += limits_of_guarantee([data]) if isinstance(chosen, Calibration) else []
        return Plan([unit], tables, [data.record()], notes, solo=True, remarks=remarks)

    def _predictor(self, settings: Settings, data: Dataset) -> Predictor:
        if self.model != "credal":
            chosen = predictor("task.model", self.model, self.aim)
            if isinstance(chosen, CautiousSet) and not has_trees(
                settings.table_ensemble().example()
            ):
                raise UserError("task.model=crf needs an ensemble of trees")
            return chosen
        rule = self.one_rule(settings, data.labels)
        source = self.tuning if self.is_tuned(rule) else "split"
        if source == "oob":
            check_out_of_bag(settings)
        return self.decider(rule, source)


def fit_and_predict(chosen: Predictor, training: Training, X: Floats, seed: int) -> Arrays:
    """Describe the new rows. Also give what the model found, such as its α, and the sets of
    training rows that were held out."""
    (model,) = fit_models([chosen], training, seed)
    described = describe(model, X)
    know_nothing(described, without_features(X))
    sets, y = model.held_out or cross_validated(chosen, training, seed)
    return {
        "described": described,
        **{name: np.array(value) for name, value in model.findings().items()},
        "always": always_in_sets(model, len(training.classes)),
        "held_out_sets": sets,
        "held_out_y": y,
    }
