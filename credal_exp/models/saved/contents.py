"""What a saved model holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from credal_exp.cache import Arrays
from credal_exp.models.base import SetClassifier
from credal_exp.models.baselines import CautiousForest, NDCClassifier
from credal_exp.models.calibrated import CalibratedSetClassifier
from credal_exp.models.credal import CredalClassifier
from credal_exp.models.model import Model
from credal_exp.models.predictors import HeldOutScores
from credal_exp.readers.headers import TrainingFile
from credal_exp.schema.schema import Schema

NAMES = {
    CalibratedSetClassifier: "calibrated",
    CredalClassifier: "credal",
    NDCClassifier: "ndc",
    CautiousForest: "crf",
}


@dataclass(frozen=True, eq=False)
class Saved:
    """A fitted `model`, and an `unfitted` classifier with its parameters.

    The `classes` have NumPy's type `class_type`. `held_out_sums` are the `class_sums` of held-out
    training rows. The other fields are the classifier's attributes.
    """

    unfitted: SetClassifier
    classes: tuple[str | float, ...]
    class_type: str
    n_features: int
    feature_names: tuple[str, ...] | None
    schema: Schema | None
    model: Model
    training_file: TrainingFile | None
    held_out_sums: Arrays | None
    columns: tuple[str, ...] | None
    left_out: tuple[str | float, ...]

    @classmethod
    def of(cls, fitted: SetClassifier) -> "Saved":
        """Return what there is to keep of a classifier."""
        if type(fitted) not in NAMES:
            raise TypeError(f"only the set-valued classifiers can be saved, not {fitted!r}")
        check_is_fitted(fitted, "model_")
        unfitted = clone(clone(fitted).set_params(**fitted._fitted_with))
        if fitted.model_.decider.costs_of_errors():  # the model has them
            unfitted.set_params(cost=None)
        names = getattr(fitted, "feature_names_in_", None)
        return cls(
            unfitted,
            tuple(fitted.classes_.tolist()),
            fitted.classes_.dtype.str,
            fitted.n_features_in_,
            None if names is None else tuple(names),
            fitted.schema_,
            fitted.model_,
            fitted.training_file_,
            fitted.held_out_sums(),
            fitted.columns_,
            tuple(fitted.left_out_),
        )

    def classifier(self) -> SetClassifier:
        """Return the fitted classifier."""
        fitted = clone(self.unfitted)
        fitted.classes_ = np.array(self.classes, dtype=self.class_type)
        fitted.n_features_in_, fitted.schema_ = self.n_features, self.schema
        fitted.model_, fitted.training_file_ = self.model, self.training_file
        fitted.columns_, fitted.left_out_ = self.columns or self.feature_names, list(self.left_out)
        sums, K = self.held_out_sums, len(self.classes)
        fitted._held_out = HeldOutScores(sums) if sums else HeldOutScores.none(K)
        if costs := self.model.decider.costs_of_errors():  # by label, as a refit may sort anew
            fitted.set_params(cost=pd.DataFrame(costs.matrix, fitted.classes_, fitted.classes_))
        if self.feature_names is not None:
            fitted.feature_names_in_ = np.array(self.feature_names, dtype=object)
        fitted._remember_parameters()
        return fitted
