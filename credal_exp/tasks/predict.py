"""Predict the rows of a table, by a model that is learned now or was saved."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import create_model

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats
from credal_exp.credal.work import part_of_work
from credal_exp.data.files import name_of
from credal_exp.data.new_rows import NewRows, Template, new_rows_of, read_new_rows
from credal_exp.data.schema import without_features
from credal_exp.ensembles.familiarity import UNFAMILIAR
from credal_exp.errors import UserError
from credal_exp.evaluation.by_class import always_included
from credal_exp.evaluation.learning import Learning, findings, model_in_words, outlook_in
from credal_exp.evaluation.outlook import labelled_sums, missed_in, scores_of
from credal_exp.evaluation.plans import Plan, Tables
from credal_exp.evaluation.predictions import (
    OWN_COLUMNS,
    PredictingTask,
    class_columns,
    describe,
    know_nothing,
    mean_in,
    prediction_tables,
    sets_in,
    worth_labelling,
)
from credal_exp.options import Location, option
from credal_exp.predictors.models import Model
from credal_exp.predictors.saved.files import TEXT, read_model
from credal_exp.run.folder import check_stays
from credal_exp.run.progress import watched
from credal_exp.run.units import Unit
from credal_exp.settings.model_options import ModelOptions
from credal_exp.settings.shared import Settings

NOTHING_HELD_OUT = (
    "No training row could be held out, so the model is neither tuned nor calibrated, and nothing "
    "says how good it is, or which rows are unfamiliar to it."
)
# Python cannot spell a field `from` in a class's body.
_FROM: dict[str, Any] = {
    "from": (Location | None, option(None, "a saved model's folder, in place of dataset"))
}
FromOption: Any = create_model("FromOption", __base__=ModelOptions, **_FROM)


class Source(NamedTuple):
    """Where the model comes from: `fit` gives it with its outlook. The rest is known before."""

    fit: Callable[[], tuple[Model, Arrays | None]]
    name: str
    labels: Sequence[str]
    new: NewRows
    record: dict[str, Any]
    notes: Sequence[str]


class Predict(PredictingTask, FromOption):
    """Any predictor, from files."""

    input: Location | None = option(
        None, "the table of new rows; null takes the rows of dataset that have no label"
    )

    def plan(self, settings: Settings) -> Plan:
        (folder,) = self.read("from").values()
        source = self._learned(settings) if folder is None else self._saved(folder, settings)
        new, labels, threshold = source.new, source.labels, self.threshold
        kept = {name: new.table.text(name).array for name in map(new.table.find, self.keep)}
        if clash := set(kept) & {*OWN_COLUMNS, *class_columns(labels)}:
            raise UserError(f"task.keep: predictions.csv has a column {min(clash)!r} of its own")
        rows = pd.DataFrame({"row": new.row_numbers, **kept})

        def tables(results: list[Arrays]) -> Tables:
            (result,) = results
            sums = {kind: (own, labels) for kind, own in outlook_in(result).items()}
            if new.labels is not None and new.labelled.any():
                sets = sets_in(result["described"])[new.labelled]
                sums["new"] = labelled_sums(sets, new.labels[new.labelled], labels)
            numbers, by_class = scores_of(sums)
            to_label = worth_labelling(new.X, new.labelled)
            return prediction_tables(rows, result | numbers, labels, threshold, to_label) | by_class

        def remarks(results: list[Arrays], tables: Tables) -> Iterator[str]:
            (result,) = results
            if np.isnan(result["unfamiliar_rows"]):
                yield NOTHING_HELD_OUT
            yield from missed_in(tables)
            yield from always_included(result["always"], labels, "here")

        unit = Unit(fit_and_predict, (source.fit, new.X, len(labels), settings.n_jobs))
        notes, facts = [*source.notes, *new.notes], {"model": source.name}
        return Plan([unit], tables, [source.record], notes, solo=True, facts=facts, remarks=remarks)

    def _learned(self, settings: Settings) -> Source:
        learning = Learning.of(self, settings)
        data = learning.data
        if self.input is not None:
            new = read_new_rows(self.input, data.template, settings)
        elif data.unlabelled is not None:
            new = new_rows_of(*data.unlabelled, data.template, settings)
            new.notes.insert(0, f"The rows to predict are those without a label ({len(new.X):,}).")
        else:
            raise UserError(
                f"every row of {data.name} has a label, so name the new rows: task.input=new.csv"
            )
        return Source(learning.fit, learning.name, data.labels, new, data.record(), learning.notes)

    def _saved(self, folder: Path, settings: Settings) -> Source:
        if self.input is None:
            raise UserError("name the rows for the saved model: task.input=new.csv")
        if settings.out:
            check_stays(folder, settings.out)
        saved = read_model(folder)
        if saved.schema is None:
            raise UserError(
                f"the model in {folder} was fitted on an array, so it knows no column's name. Fit "
                "it on a data frame, or use load_model in Python"
            )
        schema, labels = copy(saved.schema), tuple(map(str, saved.classes))
        schema.decimal = settings.mark or schema.decimal
        schema.dayfirst = schema.dayfirst if settings.dayfirst is None else settings.dayfirst
        new = read_new_rows(self.input, Template(schema, saved.expected, labels), settings)
        digest = hashlib.sha256((folder / TEXT).read_bytes()).hexdigest()
        record = {"name": name_of(folder.resolve()), "source": "saved model", "digest": digest}
        notes = [f"Read the model in {folder}.", model_in_words(saved.name)]
        features = {new.table.find(feature.name) for feature in schema.features_}
        notes += [
            f"The model learned from {name!r}, and uses it. task.keep only copies it."
            for name in map(new.table.find, self.keep)
            if name in features
        ]
        return Source(lambda: (saved.model, saved.outlook), saved.name, labels, new, record, notes)


def fit_and_predict(
    fit: Callable[[], tuple[Model, Arrays | None]], X: Floats, n_classes: int, n_jobs: int
) -> Arrays:
    """Describe the new rows, and give the model's `findings`."""
    (model, outlook), blank = fit(), without_features(X)

    def predict() -> tuple[Floats, Floats]:
        with model.on_jobs(n_jobs):
            with part_of_work(0.8):
                described = describe(model, X)
            return described, np.maximum(model.familiar.unfamiliarity(X, mean_in(described)), blank)

    described, unfamiliar = watched("predicting", predict)
    know_nothing(described, blank)
    count = np.nan if np.isnan(unfamiliar).any() else np.count_nonzero(unfamiliar > UNFAMILIAR)
    return findings(model, outlook, n_classes) | {
        "described": described,
        "unfamiliar": unfamiliar,
        "unfamiliar_rows": np.array(count),
    }
