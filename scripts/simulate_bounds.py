"""Write how often probability bounds hold the true probability, on data where that is known.

python -m scripts.simulate_bounds results/beyond/bounds.csv
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from credal_exp import CalibratedSetClassifier, CredalClassifier
from credal_exp.run.csv_files import write_csv

FEATURES, CLASSES, NEW_ROWS, REPEATS = 6, 3, 1000, 5
SIZES = (200, 1000, 5000)
TOLERANCE = 0.01

# Each gives the classes' logits, from standard normal rows and a draw of three (6, 3) matrices.
WORLDS = {
    "linear": lambda X, W: X @ W[0],
    "curved": lambda X, W: 2 * np.sin(X @ W[0] / 2) + np.tanh(X @ W[1]) * (X @ W[2]) / 2,
    "steps": lambda X, W: 2 * (X > 0.3) @ W[0] + 2 * (X * np.roll(X, 1, axis=1) > 0) @ W[1] / 2,
}
MODELS = {
    "calibrated": lambda seed: CalibratedSetClassifier(random_state=seed),
    "sqe-ead": lambda seed: CredalClassifier(random_state=seed),
    "all trees": lambda seed: CredalClassifier(alpha=0, random_state=seed),
}


def measures(world: str, n_rows: int, name: str, seed: int) -> dict:
    random = np.random.default_rng(seed)
    W, X = (
        random.normal(size=(3, FEATURES, CLASSES)),
        random.normal(size=(n_rows + NEW_ROWS, FEATURES)),
    )
    p = softmax(WORLDS[world](X, W), axis=1)
    y = random.multinomial(1, p).argmax(axis=1)
    model, new, truth = MODELS[name](seed).fit(X[:n_rows], y[:n_rows]), X[n_rows:], p[n_rows:]
    credal = model.predict_credal_set(new)
    beyond = np.maximum(credal.lower - truth, truth - credal.upper)
    return {
        "holds": np.mean(beyond <= 0),
        "holds_within_0.01": np.mean(beyond <= TOLERANCE),
        "width": np.mean(credal.upper - credal.lower),
        "error_of_p": np.abs(model.predict_proba(new) - truth).mean(),
    }


if __name__ == "__main__":
    table = pd.DataFrame(
        {"model": name, "rows": n_rows, "world": world} | measures(world, n_rows, name, seed)
        for name, n_rows, world, seed in product(MODELS, SIZES, WORLDS, range(REPEATS))
    )
    means = table.groupby(["model", "rows", "world"], sort=False).mean()
    write_csv(means.reset_index(), Path(sys.argv[1]))
    print(means.groupby(["model", "rows"], sort=False).mean().round(3))
