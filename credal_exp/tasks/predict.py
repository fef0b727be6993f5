"""Predict the rows of a table, by a model that is learned now or was saved."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import create_model

from credal_exp.cache import Arrays
from credal_exp.copies import row_ids
from credal_exp.credal.arrays import Bools, Features
from credal_exp.credal.ties import TIE
from credal_exp.datasets.dataset import Conventions, Dataset
from credal_exp.datasets.user_tables import NewRows, new_rows_of, read_new_rows
from credal_exp.errors import UserError
from credal_exp.metrics.measures import by_class_table, class_sums, overall
from credal_exp.models.base import SetClassifier
from credal_exp.models.familiarity import UNFAMILIAR
from credal_exp.models.model import OWN_COLUMNS, class_columns
from credal_exp.models.saved.files import TEXT, load_model
from credal_exp.models.saved.format import NAMES
from credal_exp.options.base import Fraction, Location, option
from credal_exp.options.shared import Settings
from credal_exp.readers.files import name_of
from credal_exp.run.driver import watched
from credal_exp.run.folder import check_stays
from credal_exp.schema.labels import class_codes, classes_among
from credal_exp.tasks.plans import Plan, Tables, Task
from credal_exp.tasks.train import LearningTask, held_out_tables, model_in_words, remarks_on

NEXT_ROWS, MOST_STRANGERS = 20, 20
# Python cannot spell a field `from` in a class's body.
_FROM: dict[str, Any] = {
    "from": (Location | None, option(None, "a saved model's folder, in place of dataset"))
}
FromOption: Any = create_model("FromOption", __base__=LearningTask, **_FROM)


class PredictingTask(Task):
    """A task that predicts the rows of a file."""

    threshold: Fraction | None = option(
        None, "marks the rows whose robust_sm is at most this as rejected"
    )


class Predict(PredictingTask, FromOption):
    """Any predictor, from files."""

    input: Location | None = option(
        None, "the table of new rows; null takes the rows of dataset that have no label"
    )

    def plan(self, settings: Settings) -> Plan:
        (folder,), threshold = self.read("from").values(), self.threshold
        if folder is None:
            data, model, notes = self.table_and_estimator(settings)
            name, record, conventions = self.model_name, data.record(), data.conventions
        else:
            data, model = None, self._saved_model(folder, settings)
            name, conventions = NAMES[type(model)], model.conventions()
            digest = hashlib.sha256((folder / TEXT).read_bytes()).hexdigest()
            record = {"name": name_of(folder.resolve()), "source": "saved model", "digest": digest}
            notes = [f"Read the model in {folder}.", model_in_words(name)]
        new = self._new_rows(data, conventions, settings)
        kept, notes_on_kept = self._kept_columns(new, conventions)

        def tables(_: list[Arrays]) -> Tables:
            if data is not None:
                watched("learning", partial(model.fit_dataset, data))
            scores, by_class = held_out_tables(model)
            frame = watched("predicting", partial(model.frame_of, new.X, settings.n_jobs))
            if new.labelled.any():
                sums, labels = _labelled_sums(frame, new, conventions.labels)
                scores |= {f"new_{name}": value for name, value in overall(sums).items()}
                own = by_class_table(sums, {"of": ["new"]}, labels)
                by_class = pd.concat([by_class, own], ignore_index=True)
            is_known = frame.unfamiliar.notna().all()
            unfamiliar = (frame.unfamiliar > UNFAMILIAR).sum() if is_known else np.nan
            numbers = model.model_.findings() | {"unfamiliar_rows": unfamiliar} | scores
            frame = frame.assign(row=new.row_numbers, prediction=frame.prediction.astype("str"))
            to_label = worth_labelling(new.X, new.labelled)
            found = prediction_tables(frame, kept, numbers, threshold, to_label)
            return found | {"by_class": by_class}

        return Plan(
            [],
            tables,
            [record],
            [*notes, *notes_on_kept, *new.notes],
            solo=True,
            facts={"model": name},
            remarks=lambda _, found: remarks_on(model, found, "here"),
        )

    def _saved_model(self, folder: Path, settings: Settings) -> SetClassifier:
        if self.input is None:
            raise UserError("name the rows for the saved model: task.input=new.csv")
        if settings.out:
            check_stays(folder, settings.out)
        model = load_model(folder)
        if model.schema_ is None:
            raise UserError(
                f"the model in {folder} was fitted on an array, so it knows no column's name. Fit "
                "it on a data frame, or use load_model in Python"
            )
        return model.set_params(**settings.read("decimal", "dayfirst"))

    def _new_rows(self, data: Dataset | None, training: Conventions, settings: Settings) -> NewRows:
        if self.input is not None:
            return read_new_rows(self.input, training, settings)
        assert data is not None
        if data.unlabelled is None:
            raise UserError(
                f"every row of {data.name} has a label, so name the new rows: task.input=new.csv"
            )
        new = new_rows_of(*data.unlabelled, training, settings)
        new.notes.insert(0, f"The rows to predict are those without a label ({len(new.X):,}).")
        return new

    def _kept_columns(self, new: NewRows, training: Conventions) -> tuple[pd.DataFrame, list[str]]:
        """Return the columns `keep`, and a note on each that the model uses."""
        kept = {name: new.table.text(name).array for name in map(new.table.find, self.keep)}
        if clash := set(kept) & {*OWN_COLUMNS, *class_columns(training.labels)}:
            raise UserError(f"task.keep: predictions.csv has a column {min(clash)!r} of its own")
        features = {new.table.find(feature.name) for feature in training.schema.features_}
        note = "The model learned from {!r}, and uses it. task.keep only copies it."
        return pd.DataFrame(kept), [note.format(name) for name in kept if name in features]


def prediction_tables(
    frame: pd.DataFrame,
    kept: pd.DataFrame,
    numbers: Mapping[str, Any],
    threshold: float | None,
    to_label: Bools,
) -> Tables:
    """Return a `prediction_frame` with any `kept` columns, a summary with more `numbers`, and the
    least sure of the rows that are `to_label`."""
    per_class, sizes = frame.columns.difference(OWN_COLUMNS), frame.set_size
    if threshold is not None:
        frame = frame.assign(reject=frame.robust_sm <= threshold + TIE)
    table = pd.concat([frame, kept], axis=1)
    summary = {"rows": len(frame), "determinacy": (sizes == 1).mean(), "mean_size": sizes.mean()}
    unsure = frame.robust_sm[to_label].nsmallest(NEXT_ROWS).index
    return {
        "predictions": table,
        "summary": pd.DataFrame([{**summary, **numbers}]),
        "label_next": table.loc[unsure].drop(columns=per_class),
    }


def worth_labelling(X: Features, labelled: Bools) -> Bools:
    """Mark the rows that have no label, but only the first of any that are equal."""
    wanted = ~labelled
    wanted[wanted] = ~pd.Series(row_ids(np.asarray(X).reshape(len(X), -1))[wanted]).duplicated()
    return wanted


def _labelled_sums(
    frame: pd.DataFrame, new: NewRows, classes: Sequence[str]
) -> tuple[Arrays, list[str]]:
    """Return the `class_sums` of the new rows that have a label, and the labels of their classes.
    A class that training never had is in no set."""
    assert new.labels is not None
    sets = frame[[f"in_{label}" for label in classes]].to_numpy()[new.labelled]
    labels = new.labels[new.labelled]
    strangers = classes_among(labels[class_codes(labels, classes) < 0].unique())
    every = [*classes, *strangers[:MOST_STRANGERS]]
    codes = class_codes(labels, every)
    if len(strangers) > MOST_STRANGERS:
        every.append("(other unknown labels)")
    sets = np.pad(sets, ((0, 0), (0, len(every) - len(classes))))
    return class_sums(sets[:, None], codes % len(every)), every
