"""`rows.parquet`: each held-out row's set, under the user's own labels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from credal_exp.cache import Arrays
from credal_exp.credal.utilities import sizes
from credal_exp.evaluation.folds import Fold


def rows_of_fold(fold: Fold, result: Arrays, predictors: Sequence[str]) -> pa.Table:
    """Return a row for each test row and predictor, from the `test` rows, their (n, P, K) `sets`,
    the ensemble's own best class (`precise`), each predictor's `alpha`, and with costs the `best`
    class of each set."""
    (n, P, K), data, test = result["sets"].shape, fold.data, result["test"]
    sets, labels = result["sets"].reshape(-1, K), pa.array(data.labels)
    same = {
        "dataset": data.name,
        "noise": float(fold.noise),
        "repeat": fold.repeat,
        "fold": fold.number,
    }
    starts = pa.array(np.append(0, sizes(sets).cumsum()), pa.int32())
    decided = {"prediction": labels.take(result["best"].ravel())} if "best" in result else {}
    return pa.table(
        {
            **{name: pa.repeat(value, n * P) for name, value in same.items()},
            "row": data.row_numbers[test].repeat(P),
            "predictor": pa.array(predictors).take(np.tile(np.arange(P), n)),
            "truth": labels.take(data.y[test].repeat(P)),
            "set": pa.ListArray.from_arrays(starts, labels.take(sets.nonzero()[1])),
            **decided,
            "ensemble_prediction": labels.take(result["precise"].repeat(P)),
            "alpha": pa.array(np.tile(result["alpha"], n), from_pandas=True),
        }
    )
