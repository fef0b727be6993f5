"""Learning one model from a user's table, for `task=predict` and `task=train` alike."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.data.dataset import Dataset
from credal_exp.data.tables import Use
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.evaluation.folds import check_folds, training_on
from credal_exp.evaluation.outlook import held_out_sums
from credal_exp.predictors.models import Model, Predictor, always_in_sets, fit_models
from credal_exp.run.progress import watched
from credal_exp.settings.methods import named
from credal_exp.settings.model_options import ModelOptions
from credal_exp.settings.set_options import limits_of_guarantee
from credal_exp.settings.shared import Settings

MODELS = {
    "calibrated": "a pool of forests, kernel machines and linear models",
    "credal": "the paper's rule on a credal set",
}


@dataclass(frozen=True)
class Learning:
    """A data set, and a predictor that is yet to learn from it."""

    data: Dataset
    name: str
    predictor: Predictor
    training: Training
    seed: int
    notes: list[str]

    @classmethod
    def of(cls, options: ModelOptions, settings: Settings) -> "Learning":
        """Read the table, and choose the predictor."""
        if settings.dataset in (("bundled",), ("paper",)):
            raise UserError("name the table to learn from: dataset=train.csv")
        settings.single("dataset")
        (data,) = settings.tables(Use(options.keep, predicts=True))
        chosen, (name,) = options.predictor(settings, data.labels), named([options.model])
        training = training_on(data, options.ensemble_for(chosen, settings), settings.seed)
        check_folds(data, len(training.splits.enough_folds(data.X, data.y)))
        notes = [*data.notes, model_in_words(name)]
        notes += limits_of_guarantee([data]) if options.peek("coverage") else []
        return cls(data, name, chosen, training, settings.seed, notes)

    def fit(self) -> tuple[Model, Arrays]:
        """Return the model, and the `class_sums` of its sets for held-out training rows."""
        (model,) = watched(
            "learning", lambda: fit_models([self.predictor], self.training, self.seed)
        )
        outlook = partial(held_out_sums, model, self.predictor, self.training, self.seed)
        return model, watched("scoring held-out rows", outlook)


def model_in_words(name: str) -> str:
    """Return the note that says which model a run uses."""
    return f"The model is “{name}”" + (f": {MODELS[name]}." if name in MODELS else ".")


def findings(model: Model, outlook: Arrays | None, n_classes: int) -> Arrays:
    """Return what a model has found, such as its α, with the `outlook` that training gave."""
    return {
        **{name: np.array(value) for name, value in model.findings().items()},
        **{f"held_out {name}": sums for name, sums in (outlook or {}).items()},
        "always": always_in_sets(model, n_classes),
    }


def outlook_in(result: Arrays) -> dict[str, Arrays]:
    """Return the outlook among `findings`, if there is one, under the name of its kind of rows."""
    sums = {name.split()[1]: v for name, v in result.items() if name.startswith("held_out ")}
    return {"held_out": sums} if sums else {}
