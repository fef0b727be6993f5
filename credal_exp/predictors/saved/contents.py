"""What a saved model holds."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from credal_exp.cache import Arrays
from credal_exp.data.headers import Expected
from credal_exp.data.schema import Schema
from credal_exp.predictors.base import EnsembleSetClassifier
from credal_exp.predictors.baselines import CautiousForest, NDCClassifier
from credal_exp.predictors.calibrated import CalibratedSetClassifier
from credal_exp.predictors.credal import CredalClassifier
from credal_exp.predictors.models import EnsembleModel

NAMES = {
    CalibratedSetClassifier: "calibrated",
    CredalClassifier: "credal",
    NDCClassifier: "ndc",
    CautiousForest: "crf",
}


@dataclass(frozen=True, eq=False)
class Saved:
    """A fitted `model`, and an `unfitted` classifier with its parameters.

    The `classes` have NumPy's type `class_type`. A model that the command trained also has the
    `expected` look of a file, and an `outlook`: the `class_sums` of held-out training rows.
    """

    unfitted: EnsembleSetClassifier
    classes: tuple[str | float, ...]
    class_type: str
    n_features: int
    feature_names: tuple[str, ...] | None
    schema: Schema | None
    model: EnsembleModel
    expected: Expected | None = None
    outlook: Arrays | None = None

    @classmethod
    def of(cls, fitted: EnsembleSetClassifier) -> "Saved":
        """Return what there is to keep of a classifier."""
        if type(fitted) not in NAMES:
            raise TypeError(f"only the set-valued classifiers can be saved, not {fitted!r}")
        check_is_fitted(fitted, "model_")
        unfitted = clone(clone(fitted).set_params(**fitted._fitted_with))
        names = getattr(fitted, "feature_names_in_", None)
        if costs := fitted.model_.decider.costs_of_errors():  # they may have been a data frame
            unfitted.set_params(cost=costs.matrix)
        return cls(
            unfitted,
            tuple(fitted.classes_.tolist()),
            fitted.classes_.dtype.str,
            fitted.n_features_in_,
            None if names is None else tuple(names),
            fitted.schema_,
            fitted.model_,
            fitted.expected_,
            fitted.outlook_,
        )

    @property
    def name(self) -> str:
        """What `task.model` calls it."""
        return NAMES[type(self.unfitted)]

    def classifier(self) -> EnsembleSetClassifier:
        """Return the fitted classifier."""
        fitted = clone(self.unfitted)
        fitted.classes_ = np.array(self.classes, dtype=self.class_type)
        fitted.n_features_in_, fitted.schema_ = self.n_features, self.schema
        fitted.model_, fitted.expected_, fitted.outlook_ = self.model, self.expected, self.outlook
        if self.feature_names is not None:
            fitted.feature_names_in_ = np.array(self.feature_names, dtype=object)
        fitted._remember_parameters()
        return fitted
