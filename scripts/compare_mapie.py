"""Write MAPIE's coverage and set size on the forests and splits of `experiment=beyond`.

python -m scripts.compare_mapie results/beyond/mapie.csv [data_dir=...]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

from credal_exp.credal.utilities import contains_truth
from credal_exp.run.csv_files import write_csv
from credal_exp.tasks.folds import Fold
from credal_exp.tasks.setvalued import nested
from scripts.plans import units_of

COVERAGES = [0.8, 0.9, 0.95]


class Mean(ClassifierMixin, BaseEstimator):
    """A fitted forest's mean, with a column for each class, also one that it never saw."""

    def __init__(self, forest):
        self.forest = forest

    def fit(self, X, y):
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        return self

    def predict_proba(self, X):
        return self.forest.mean(X)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def measures(fold: Fold, coverages: list[float]) -> list[dict]:
    split = fold.split()
    training = nested(split)
    train, rest = training.splits.calibration(training.X, training.y)
    padded = Mean(training.part(train).fitted).fit(fold.data.X, fold.data.y)
    rows = []
    for score in ("lac", "aps"):
        mapie = SplitConformalClassifier(padded, coverages, score, prefit=True, random_state=0)
        _, sets = mapie.conformalize(training.X[rest], training.y[rest]).predict_set(split.X_test)
        for coverage, own in zip(coverages, sets.transpose(2, 0, 1), strict=True):
            size = own.sum(axis=1)
            case = {"dataset": fold.data.name, "predictor": f"mapie-{score}@{coverage:g}"}
            covered = contains_truth(own, split.y_test).mean()
            rows.append(
                case | {"coverage": covered, "mean_size": size.mean(), "empty": (size == 0).mean()}
            )
    return rows


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="mapie")
    folds = [unit.arguments[0] for unit in units_of("experiment=beyond", "noise=0", *sys.argv[2:])]
    table = pd.DataFrame(row for fold in folds for row in measures(fold, COVERAGES))
    write_csv(
        table.groupby(["dataset", "predictor"], sort=False).mean().reset_index(), Path(sys.argv[1])
    )
