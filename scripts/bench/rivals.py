"""Learn from a table's first rows and forecast the others, by AutoGluon or by skrub.

It runs in an environment of its own, since AutoGluon needs an older Python and pandas.

python scripts/bench/rivals.py autogluon TABLE N_TRAINING_ROWS FORECASTS.npz
"""

import sys
import tempfile
import time

import numpy as np
import pandas as pd
import skrub
from autogluon.tabular import TabularPredictor
from sklearn.ensemble import HistGradientBoostingClassifier


def by_autogluon(training: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """Its LightGBM, XGBoost and forest models and their weighted mean, with no bagging."""
    models = {"GBM": [{}, {"extra_trees": True}], "XGB": {}, "RF": {}, "XT": {}}
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            training.columns[-1], eval_metric="log_loss", path=folder, verbosity=0
        )
        predictor.fit(training, hyperparameters=models, num_cpus=1)
        classes = np.unique(training.iloc[:, -1])
        return predictor.predict_proba(new).reindex(columns=classes, fill_value=0).to_numpy()


def by_skrub(training: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    trees = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    pipeline = skrub.tabular_pipeline(trees).fit(training.iloc[:, :-1], training.iloc[:, -1])
    return pipeline.predict_proba(new)


if __name__ == "__main__":
    rival, file, n_rows, out = sys.argv[1:]
    table, learn = pd.read_csv(file), {"autogluon": by_autogluon, "skrub": by_skrub}[rival]
    start = time.process_time()
    p = learn(table[: int(n_rows)], table.iloc[int(n_rows) :, :-1])
    np.savez(out, p=p, seconds=time.process_time() - start)
