"""How the sets serve each class. A mean over all rows can hide that a rare one is always missed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Ints
from credal_exp.credal.utilities import contains_truth, sizes, utilities
from credal_exp.metrics.measures import ratio, tidy_table
from credal_exp.wording import with_counts

MOSTLY = 0.5


def class_sums(sets: Bools, y: Ints) -> Arrays:
    """Return (P, K) sums over each true class's rows, of their (n, P, K) sets."""
    _, P, K = sets.shape
    cells = (np.arange(P) * K + y[:, None]).ravel()
    values = {
        "rows": np.ones((len(y), P)),
        "coverage": contains_truth(sets, y),
        "u65": utilities(sets, y),
        "mean_size": sizes(sets),
    }
    sums = {name: np.bincount(cells, each.ravel(), P * K) for name, each in values.items()}
    return {name: each.reshape(P, K).astype(np.float64) for name, each in sums.items()}


def overall(sums: Arrays) -> dict[str, float]:
    """Return the number of rows behind the `class_sums` of one predictor, and their means."""
    n = int(sums["rows"].sum())
    return {name: float(ratio(values.sum(), n)) for name, values in sums.items()} | {"rows": n}


def by_class_table(
    sums: Arrays, names: Mapping[str, Sequence[str]], labels: Sequence[str], repeats: int = 1
) -> pd.DataFrame:
    """Return the means for each of P `names` and each class. `rows` are those of one repeat."""
    means = {name: ratio(values, sums["rows"]) for name, values in sums.items()}
    rows = np.rint(sums["rows"] / repeats).astype(int)
    return tidy_table({**names, "class": labels}, means | {"rows": rows})


def in_set_table(
    sets: Bools, y: Ints, predictors: Sequence[str], labels: Sequence[str]
) -> pd.DataFrame:
    """Return, for each true class, the share of its (n, P, K) sets that hold each class, unless
    that is 0."""
    pieces = []
    for k in np.unique(y):
        shares = sets[y == k].mean(axis=0)
        p, j = shares.nonzero()
        pieces.append(pd.DataFrame({"p": p, "k": k, "j": j, "share": shares[p, j]}))
    p, k, j, share = (
        c.to_numpy() for _, c in pd.concat(pieces).sort_values(["p", "k", "j"]).items()
    )
    names = np.array(labels, dtype=object)
    return pd.DataFrame(
        {
            "predictor": np.array(predictors)[p],
            "class": names[k],
            "in_set": names[j],
            "share": share,
        }
    )


def missed_classes(by_class: pd.DataFrame, sets_of: str) -> Iterator[str]:
    """Yield a sentence on the classes that the sets mostly miss, if there are any."""
    missed = by_class[by_class.coverage < MOSTLY].sort_values("coverage", kind="stable")
    found = {}
    for label, rows in missed.groupby("class", sort=False):
        worst = rows.iloc[0]
        held = f"held in {round(worst.coverage * worst.rows):,} of {worst.rows:,} rows"
        if "predictor" in rows:
            held += f" by {worst.predictor}"
        if len(rows) > 1:
            held += f", the worst of {len(rows)} predictors that miss it"
        found[str(label)] = held
    if found:
        yield f"{sets_of} mostly miss these classes: {with_counts(found)}."


def always_included(marks: Bools, labels: Sequence[str], where: str) -> Iterator[str]:
    """Yield a sentence on the classes, (K,), that too few calibration rows put in every set."""
    if marks.any():
        names = ", ".join(np.array(labels, dtype=object)[marks])
        yield (
            "There are too few calibration rows or groups for that coverage, so every set "
            f"{where} holds: {names}."
        )
