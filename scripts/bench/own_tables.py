"""Tables with text, dates and categories: the pool beside AutoGluon and skrub."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import credal_exp as ce
from credal_exp.credal.utilities import utilities
from scripts.bench.measure import Cost, Line

RIVALS = {"autogluon": ("AutoGluon", 2), "skrub": ("skrub", 0)}  # each with its target
RIVALS_PYTHON = os.environ.get("RIVALS_PYTHON", Path(sys.prefix, "rivals/bin/python"))


def own_tables(data_dir: Path) -> Iterator[Line]:
    """Learn from the first 70% of each table in `working`, and predict the rest. Its last column is
    the class."""
    files, totals = sorted(data_dir.glob("working/*.csv*")), []
    for file in files:
        table = pd.read_csv(file)
        n, y = 7 * len(table) // 10, np.unique(table.iloc[:, -1], return_inverse=True)[1]
        if not totals:
            by_the_pool(table.iloc[:, :-1], y, n)  # it compiles
        sets, seconds, announced = by_the_pool(table.iloc[:, :-1], y, n)
        results = [(sets, seconds), *(by_rival(rival, file, n) for rival in RIVALS)]
        totals.append([(100 * utilities(s, y[n:]).mean(), time) for s, time in results])
        yield from lines(file.name.split(".")[0], totals[-1], f", {100 * announced:.1f} announced")
    if totals:
        yield from lines("the mean", np.mean(totals, axis=0), "", has_target=True)


def lines(name: str, results, remark: str, has_target: bool = False) -> Iterator[Line]:
    (u65, seconds), *theirs = results
    for (rival, target), (score, own) in zip(RIVALS.values(), theirs, strict=True):
        what = f"{name}: u65 {u65:.1f}{remark}"
        yield Line(what, Cost(seconds), f"{rival}, u65 {score:.1f}", own, target * has_target)


def by_the_pool(X: pd.DataFrame, y: np.ndarray, n: int) -> tuple[np.ndarray, float, float]:
    start = time.process_time()
    model = ce.CalibratedSetClassifier(random_state=0).fit(X[:n], y[:n])
    return model.predict_set(X[n:]), time.process_time() - start, model.held_out_scores_["u65"]


def by_rival(rival: str, file: Path, n: int) -> tuple[np.ndarray, float]:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "forecasts.npz")
        call = [RIVALS_PYTHON, Path(__file__).with_name("rivals.py"), rival, file, str(n), out]
        subprocess.run(call, env=one_thread, check=True)
        with np.load(out) as found:
            return ce.bayes_set(found["p"]), float(found["seconds"])
