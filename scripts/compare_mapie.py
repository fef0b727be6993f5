"""Write MAPIE's coverage and set size on the forests and splits of `experiment=beyond`.

python -m scripts.compare_mapie results/beyond/mapie.csv [data_dir=...]
"""

import sys
import warnings
from pathlib import Path

import pandas as pd
from mapie.classification import SplitConformalClassifier
from sklearn.base import clone

from credal_exp import NDCClassifier
from credal_exp.cli import configuration
from credal_exp.command.jobs import prepare
from credal_exp.credal.utilities import holds
from credal_exp.run.csv_files import write_csv
from credal_exp.tasks.folds import Fold
from credal_exp.tasks.setvalued import calibration_rows


def measures(fold: Fold, coverages: list[float]) -> list[dict]:
    split = fold.split()
    train, rest = calibration_rows(split)
    forest = clone(fold.ensemble).fit(split.X[train], split.y[train])
    # The wrapper refits nothing. It only gives a column to each class that the forest never saw.
    padded = NDCClassifier(forest).fit(fold.data.X, fold.data.y)
    rows = []
    for score in ("lac", "aps"):
        mapie = SplitConformalClassifier(padded, coverages, score, prefit=True, random_state=0)
        _, sets = mapie.conformalize(split.X[rest], split.y[rest]).predict_set(split.X_test)
        for coverage, own in zip(coverages, sets.transpose(2, 0, 1), strict=True):
            size = own.sum(axis=1)
            case = {"dataset": fold.data.name, "predictor": f"mapie-{score}@{coverage:g}"}
            covered = holds(own, split.y_test).mean()
            rows.append(
                case | {"coverage": covered, "mean_size": size.mean(), "empty": (size == 0).mean()}
            )
    return rows


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="mapie")
    config = configuration(["experiment=beyond", "noise=0", *sys.argv[2:]])
    folds = [unit.arguments[0] for unit in prepare(config, "").plan.units]
    table = pd.DataFrame(
        row for fold in folds for row in measures(fold, config["task"]["coverage"])
    )
    write_csv(
        table.groupby(["dataset", "predictor"], sort=False).mean().reset_index(), Path(sys.argv[1])
    )
