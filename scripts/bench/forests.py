"""The forest against scikit-learn-intelex, and the calibrated pool against boosted trees."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from credal_exp import CalibratedSetClassifier, CredalClassifier, Forest
from credal_exp.credal.deciders import OwnSets
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.sources import load_datasets
from credal_exp.models.predictors import fit_models
from credal_exp.models.standalone import Standalone
from credal_exp.options.reading import ReadOptions
from credal_exp.splitting import Splits
from credal_exp.tasks.folds import training_on
from scripts import peers
from scripts.bench.alternatives import intel_forest
from scripts.bench.library import table
from scripts.bench.measure import Cost, Line, side_by_side, wall_seconds


def _sets(data_dir: Path, pattern: str, *names: str) -> list[Dataset]:
    files = map(str, sorted(data_dir.glob(pattern)))
    return load_datasets([*names, *files], "authors", data_dir, ReadOptions())


def _indicators():
    """Fifteen columns of twenty categories each, all of which bear on the class."""
    random = np.random.default_rng(0)
    codes = random.integers(20, size=(10_000, 15))
    logits = random.normal(size=(15, 20, 4))[np.arange(15), codes].sum(axis=1)
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return (codes[:, :, None] == np.arange(20)).reshape(len(y), -1), y


def forests(data_dir: Path) -> Iterator[Line]:
    def encoded(sets):
        return {data.name: (training_on(data, None).encoded.X, data.y) for data in sets}

    small = encoded(_sets(data_dir, "suite/*.csv", "paper")) | {
        "digits": load_digits(return_X_y=True)
    }
    large = encoded(_sets(data_dir, "large/*.csv"))
    large |= {"100,000 × 20": table(100_000, 20, 5), "10,000 × 300 indicators": _indicators()}
    for name, (X, y) in (small | large).items():
        X, M = np.ascontiguousarray(X, np.float32), 100 if name in small else 30
        models = Forest(M, random_state=42), intel_forest(M)
        ours, theirs = side_by_side(*(partial(model.fit, X, y) for model in models))
        yield Line(f"growing, {name}", Cost(ours), "intelex", theirs, 2 if name in small else 1.5)
        ours, theirs = side_by_side(*(partial(model.predict_proba, X) for model in models))
        yield Line(f"predicting, {name}", Cost(ours), "intelex", theirs, 1.5)


def threads(_: Path) -> Iterator[Line]:
    X, y = table(300_000, 20, 5)

    def seconds(model, n_rows):
        return wall_seconds(partial(model.fit, X[:n_rows], y[:n_rows])), wall_seconds(
            partial(model.predict, X[: 3 * n_rows])
        )

    for name, make, n in (
        ("`Forest`", lambda jobs: Forest(n_jobs=jobs), 100_000),
        (
            "`CredalClassifier`, oob",
            lambda jobs: CredalClassifier(Forest(n_jobs=jobs), alpha="oob"),
            100_000,
        ),
        ("`CalibratedSetClassifier`", lambda jobs: CalibratedSetClassifier(n_jobs=jobs), 50_000),
    ):
        seconds(make(1), 300)
        one, two = (seconds(make(jobs), n) for jobs in (1, 2))
        yield Line(
            f"{name}, fitting {n:,} rows on two threads", Cost(two[0]), "one thread", one[0], 1.7
        )
        yield Line(
            f"{name}, predicting {3 * n:,} on two threads", Cost(two[1]), "one thread", one[1], 1.7
        )


def boosted_trees(data_dir: Path) -> Iterator[Line]:
    """Fit and predict one of five folds of each set in `suite`."""
    sets, costs = _sets(data_dir, "suite/*.csv"), {}
    for make in (CalibratedSetClassifier, peers.catboost) if sets else ():
        start = time.process_time()
        for data in sets:
            train, test = Splits(5, 0, dependence=data.dependence).folds(data.X, data.y)[0]
            (model,) = fit_models(
                [OwnSets()], training_on(data, Standalone(make, seed=0)).part(train)
            )
            model.predict_set(data.X[test])
        costs[make] = time.process_time() - start
    if sets:
        ours, theirs = costs.values()
        yield Line(
            "`calibrated`, a fold of each set of the suite", Cost(ours), "CatBoost", theirs, 2
        )
