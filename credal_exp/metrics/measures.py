"""How good set-valued predictions are: over all rows and, since a mean can hide a rare class that
is always missed, for each class."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import HeldOutSets
from credal_exp.credal.grades import Order, listing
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
    "no_learning_cost",
    "balanced_u65",
    "n_sets",
    "weight_of_sets",
    "alpha",
    "dataset",
    "noise",
    "predictor",
    "repeat",
    "fold",
)
BY_CLASS = ("coverage", "u65", "mean_size")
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


def set_measures(
    sets: Bools, y: Ints, weights: Floats, precise: Ints, aim: Mapping[str, Utility]
) -> Arrays:
    """Return (G,) measures of (n, G, K) sets. `precise` is the ensemble's own best class.

    `aim` names any further utility. Those named in `ON_SETS` are over the `n_sets` rows
    predicted as more than one class.
    """
    by_row = measures_by_row(sets, y, aim)
    size, right = by_row.pop("mean_size"), by_row.pop("coverage")
    precise_right, several, every = (precise == y)[:, None], size > 1, np.ones(size.shape)

    def among(rows: NDArray[Any], values: NDArray[Any]) -> Floats:
        own = rows * weights[:, None]
        return ratio((own * values).sum(axis=0), own.sum(axis=0))

    return {
        **{name: among(every, values) for name, values in by_row.items()},
        "single_accuracy": among(size == 1, right),
        "set_accuracy": among(several, right),
        "set_size": among(several, size),
        "ensemble_accuracy": among(every, precise_right),
        "ensemble_accuracy_on_sets": among(several, precise_right),
        "coverage": among(every, right),
        "mean_size": among(every, size),
        "n_sets": several.sum(axis=0),
        "weight_of_sets": weights @ several,
    }


def mean_cost(rows: HeldOutSets, costs: Costs) -> float:
    """Return what it costs to act on the class of least expected cost in each set."""
    errors = costs.matrix[rows.y, costs.best(rows.p, rows.sets)]
    return float(ratio(rows.weights @ errors, rows.weights.sum()))


def no_learning_cost(y: Ints, weights: Floats, costs: Costs) -> float:
    """Return the mean cost of giving all rows the one answer that is cheapest for them."""
    totals = np.bincount(y, weights, len(costs.matrix))
    return float(ratio((totals @ costs.matrix).min(), totals.sum()))


def class_sums(sets: Bools, y: Ints, weights: Floats) -> Arrays:
    """Return, as (P, K), the number of each true class's `rows`, and weighted sums over them of
    their (n, P, K) sets' measures."""
    _, P, K = sets.shape
    cells, own = (np.arange(P) * K + y[:, None]).ravel(), weights.repeat(P).reshape(-1, P)
    values = {
        "rows": np.ones((len(y), P)),
        "weight": own,
        "coverage": own * contains_truth(sets, y),
        "u65": own * utilities(sets, y),
        "mean_size": own * sizes(sets),
    }
    sums = {name: np.bincount(cells, each.ravel(), P * K) for name, each in values.items()}
    return {name: each.reshape(P, K).astype(np.float64) for name, each in sums.items()}


def overall(sums: Arrays) -> dict[str, float]:
    """Return the number of rows behind the `class_sums` of one predictor, and their means."""
    means = {name: float(ratio(sums[name].sum(), sums["weight"].sum())) for name in BY_CLASS}
    return {"rows": int(sums["rows"].sum())} | means


def by_class_table(
    sums: Arrays,
    names: Mapping[str, Sequence[str]],
    labels: Sequence[str],
    order: Order,
    repeats: int = 1,
) -> pd.DataFrame:
    """Return the means for each of P `names` and each class. `rows` are those of one repeat."""
    listed = listing(order, len(labels))
    columns = {"rows": np.rint(sums["rows"] / repeats).astype(int)}
    columns |= {name: ratio(sums[name], sums["weight"]) for name in BY_CLASS}
    axes = {**names, "class": [labels[k] for k in listed]}
    return tidy_table(axes, {name: values[:, listed] for name, values in columns.items()})


def in_set_table(
    sets: Bools,
    y: Ints,
    weights: Floats,
    predictors: Sequence[str],
    labels: Sequence[str],
    order: Order,
) -> pd.DataFrame:
    """Return, for each true class, the share of its (n, P, K) sets that hold each class, unless
    that is 0."""
    pieces, listed = [], listing(order, len(labels))
    y, labels = np.argsort(listed)[y], [labels[k] for k in listed]
    for k in np.unique(y):
        own = weights[y == k]
        shares = np.einsum("n,npk->pk", own, sets[y == k])[:, listed] / own.sum()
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
        held = f"held in {worst.coverage:.0%} of {worst.rows:,} rows"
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
