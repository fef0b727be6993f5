"""Predict the rows of a table, by a model that is learned now or was saved."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import create_model

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Features
from credal_exp.credal.conformal import Conformal
from credal_exp.credal.deciders import HeldOutSets
from credal_exp.credal.grades import listing
from credal_exp.credal.ties import TIE
from credal_exp.datasets.dataset import Conventions, Dataset
from credal_exp.datasets.new_rows import NewRows, new_rows_of, read_calibration_rows, read_new_rows
from credal_exp.errors import UserError
from credal_exp.metrics.measures import by_class_table, class_sums, overall
from credal_exp.models.base import SetClassifier
from credal_exp.models.explaining import reasons
from credal_exp.models.familiarity import UNFAMILIAR
from credal_exp.models.model import OWN_COLUMNS, class_columns
from credal_exp.models.saved.files import TEXT, load_model
from credal_exp.models.saved.format import NAMES
from credal_exp.options.base import Fraction, Location, option
from credal_exp.options.predictors import limits_of_guarantee
from credal_exp.options.shared import Settings
from credal_exp.readers.files import name_of
from credal_exp.rows import row_ids
from credal_exp.run.driver import watched
from credal_exp.run.folder import check_stays
from credal_exp.schema.labels import class_codes, classes_among
from credal_exp.schema.schema import without_features
from credal_exp.tasks.plans import Plan, Tables, Task
from credal_exp.tasks.train import (
    LearningTask,
    held_out_tables,
    model_in_words,
    remarks_on,
    write_model,
)
from credal_exp.tasks.trust import ranking_and_costs
from credal_exp.wording import count_of

NEXT_ROWS, MOST_STRANGERS = 20, 20
AS_SAVED = ("utility", "coverage_by")
# Python cannot spell a field `from` in a class's body.
_FROM: dict[str, Any] = {
    "from": (Location | None, option(None, "a saved model's folder, in place of dataset")),
    # Beside a saved model these are null, unless they are given, and it keeps its own.
    **{
        name: (field.rebuild_annotation() | None, option(field.default, field.description or ""))
        for name, field in LearningTask.model_fields.items()
        if name in AS_SAVED
    },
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

    calibrate: Location | None = option(
        None, "with task.from, a table of fresh labelled rows on which to calibrate a coverage"
    )
    explain: bool = option(False, "whether to say which columns matter, in all and for each row")

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """A saved model keeps the options that are not given."""
        implied = super().implied_by(given)
        if given.get("task.from"):
            implied["task"] |= dict.fromkeys(AS_SAVED)
        return implied

    def plan(self, settings: Settings) -> Plan:
        (folder,), threshold, explains = self.read("from").values(), self.threshold, self.explain
        if folder is None:
            for key in AS_SAVED:
                if self.peek(key) is None:
                    raise UserError(f"task.{key}=null keeps a saved model's, so it needs task.from")
            data, model, notes = self.table_and_estimator(settings)
            name, record, conventions = self.model_name, data.record(), data.conventions
        else:
            data = None
            model, notes = self._decided(self._saved_model(folder, settings), settings)
            name, conventions = NAMES[type(model)], model.conventions()
            digest = hashlib.sha256((folder / TEXT).read_bytes()).hexdigest()
            record = {"name": name_of(folder.resolve()), "source": "saved model", "digest": digest}
            notes = [f"Read the model in {folder}.", model_in_words(name), *notes]
        new = self._new_rows(data, conventions, settings)
        kept, notes_on_kept = self._kept_columns(new, conventions)

        def tables(_: list[Arrays]) -> Tables:
            if data is not None:
                watched("learning", partial(model.fit_dataset, data))
            scores, found = held_out_tables(model)
            frame = watched("predicting", partial(model.frame_of, new.X, settings.n_jobs))
            if new.weights.any():
                more, by_class = _new_scores(frame, new, model)
                scores |= {f"new_{name}": value for name, value in more.items()}
                found["by_class"] = pd.concat([found["by_class"], by_class], ignore_index=True)
            if explains:
                after = frame.columns.get_loc("unfamiliar") + 1
                frame.insert(after, "reasons", watched("explaining", partial(_reasons, model, new)))
            if explains and data is not None:
                importance = watched("shuffling columns", partial(model.importance_in, data))
                found["importance"] = importance.reset_index()
            is_known = frame.unfamiliar.notna().all()
            unfamiliar = (frame.unfamiliar > UNFAMILIAR).sum() if is_known else np.nan
            numbers = model.model_.findings() | {"unfamiliar_rows": unfamiliar} | scores
            frame = frame.assign(row=new.row_numbers, prediction=frame.prediction.astype("str"))
            to_label = worth_labelling(new.X, new.labelled)
            return prediction_tables(frame, kept, numbers, threshold, to_label) | found

        return Plan(
            [],
            tables,
            [record],
            [*notes, *notes_on_kept, *new.notes],
            solo=True,
            facts={"model": name},
            remarks=lambda _, found: remarks_on(model, found, "here"),
            write=partial(write_model, model) if folder and self.calibrate else Plan.write,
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

    def _decided(self, model: SetClassifier, settings: Settings) -> tuple[SetClassifier, list[str]]:
        """Return a saved model under any options that are given, and notes on that."""
        conventions, old = model.conventions(), model.model_.decider
        options: dict[str, Any] = {
            "cost": self.costs(conventions.labels, settings),
            "coverage": self.coverage,
            "coverage_by": self.coverage_by,
        }
        if self.calibrate is None:
            options["utility"] = self.utility and self.aim()
            if all(value is None for value in options.values()):
                return model, []
            has_lost_it = options["utility"] and isinstance(old, Conformal)
            notes = ["Its sets now aim at that utility, and no coverage is guaranteed."]
            return model.deciding(**options), notes if has_lost_it else []
        if options["coverage"] is None:
            if not (isinstance(old, Conformal) and old.coverage > 0):
                raise UserError("task.calibrate needs a coverage, such as task.coverage=0.9")
            options["coverage"] = old.coverage
        rows, dependence = read_calibration_rows(self.calibrate, conventions, settings)
        note = (
            f"Calibrated on {count_of(len(rows.X), 'labelled row')}, which are now its held-out "
            "rows. The coverage holds for rows like those, if training never had them. The run's "
            "folder has that model, for task.from."
        )
        model = model.calibrated_on(rows, rows.labels, groups=dependence, **options)  # type: ignore[arg-type]
        return model, [*rows.notes, note, *limits_of_guarantee([dependence])]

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
        taken = {*OWN_COLUMNS, *class_columns(training.labels)}
        if not self.explain:
            taken.remove("reasons")
        if clash := set(kept) & taken:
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


def _reasons(model: SetClassifier, new: NewRows) -> pd.Series:
    changes = model.explain(new)
    cells = [new.table.text(new.table.find(name)).rename(name) for name in changes]
    return reasons(changes.to_numpy(), cells).mask(without_features(new.X), "")


def _new_scores(
    frame: pd.DataFrame, new: NewRows, model: SetClassifier
) -> tuple[dict[str, float], pd.DataFrame]:
    """Return the scores of the new rows that have a label, and their table by class. A class that
    training never had is in no set, and has no part in the AUC and the costs."""
    assert new.labels is not None
    classes, decider, scored = model.conventions().labels, model.model_.decider, new.weights > 0
    p, sets = (frame[[f"{kind}_{c}" for c in classes]].to_numpy()[scored] for kind in ("p", "in"))
    labels, weights, K = new.labels[scored], new.weights[scored], len(classes)
    strangers = classes_among(labels[class_codes(labels, classes) < 0].unique())
    every = [*classes, *strangers[:MOST_STRANGERS]]
    y = class_codes(labels, every)
    if len(strangers) > MOST_STRANGERS:
        every.append("(other unknown labels)")
    y %= len(every)
    known = HeldOutSets.of(p[y < K], sets[y < K], y[y < K], weights[y < K])
    sums = class_sums(np.pad(sets, ((0, 0), (0, len(every) - K)))[:, None], y, weights)
    order = (*listing(decider.grades, K), *range(K, len(every)))
    scores = overall(sums) | ranking_and_costs(known, decider.costs_of_errors())
    return scores, by_class_table(sums, {"of": ["new"]}, every, order)
