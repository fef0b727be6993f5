"""How good set-valued predictions are: over all rows and, since a mean can hide a rare class that
is always missed, for each class."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.utilities import Utility, contains_truth, sizes, utilities
from credal_exp.wording import with_counts

ON_SETS = ("set_accuracy", "set_size", "ensemble_accuracy_on_sets")
ALWAYS = {"u65": "u65", "u80": "u80"}
# The columns beside which a user's utility has to find a name.
MEASURES = (
    *ALWAYS,
    *ON_SETS,
    "determinacy",
    "single_accuracy",
    "ensemble_accuracy",
    "coverage",
    "mean_size",
    "mean_cost",
    "balanced_u65",
    "n_sets",
    "alpha",
    "dataset",
    "noise",
    "predictor",
    "repeat",
    "fold",
)
MOSTLY = 0.5


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Return the quotient, which is NaN where it is undefined."""
    return np.asarray(numerator) / np.where(np.equal(denominator, 0), np.nan, denominator)


def mean(values: Floats, axis: int | tuple[int, ...] = (0, 1)) -> Floats:
    """Return the mean of (repeats, folds, …) values over the folds where they are defined."""
    return ratio(np.nansum(values, axis), np.isfinite(values).sum(axis))


def tidy_table(
    axes: Mapping[str, Sequence[Any] | NDArray[Any]], columns: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """Return a row for each combination of the axes, from columns that have those axes."""
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: np.ravel(c) for name, c in columns.items()}, index).reset_index()


def measures_by_row(sets: Bools, y: Ints, aim: Mapping[str, Utility]) -> Arrays:
    """Return the (n, G) values of those measures that are means over the rows of (n, G, K) sets."""
    size = sizes(sets)
    return {
        **{name: utilities(sets, y, g) for name, g in {**aim, **ALWAYS}.items()},
        "determinacy": size == 1,
        "coverage": contains_truth(sets, y),
        "mean_size": size,
    }


def set_measures(sets: Bools, y: Ints, precise: Ints, aim: Mapping[str, Utility]) -> Arrays:
    """Return (G,) measures of (n, G, K) sets. `precise` is the ensemble's own best class.

    `aim` names any further utility. Those named in `ON_SETS` are over the `n_sets` rows
    predicted as more than one class.
    """
    by_row = measures_by_row(sets, y, aim)
    size, right = by_row.pop("mean_size"), by_row.pop("coverage")
    single, precise_right = size == 1, np.broadcast_to((precise == y)[:, None], size.shape)
    several = size > 1
    n_sets = several.sum(axis=0)
    return {
        **{name: values.mean(axis=0) for name, values in by_row.items()},
        "single_accuracy": ratio((right & single).sum(axis=0), single.sum(axis=0)),
        "set_accuracy": ratio((right & several).sum(axis=0), n_sets),
        "set_size": ratio((size * several).sum(axis=0), n_sets),
        "ensemble_accuracy": precise_right.mean(axis=0),
        "ensemble_accuracy_on_sets": ratio((precise_right & several).sum(axis=0), n_sets),
        "coverage": right.mean(axis=0),
        "mean_size": size.mean(axis=0),
        "n_sets": n_sets,
    }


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
        pieces.append(
            pd.DataFrame({"predictor": p, "class": k, "in_set": j, "share": shares[p, j]})
        )
    table = pd.concat(pieces).sort_values(["predictor", "class", "in_set"], ignore_index=True)
    for column, names in {"predictor": predictors, "class": labels, "in_set": labels}.items():
        table[column] = pd.Index(names).take(table[column])
    return table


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
