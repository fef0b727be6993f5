"""How much a cross-validated mean would vary on another sample of rows, or of groups.

The variance of a repeat's k folds, over k, estimates that. Repeats use the same rows again: they
steady the estimate, and do not divide it.

Folds cannot show what comes from test rows that they share. That happens in the reject task, and
with a test file. There the first repeat also measures the variance that its test rows cause, and
stores it beside each measure.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from scipy.sparse import csr_array

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.metrics.measures import mean, ratio, tidy_table
from credal_exp.metrics.statistics import holm, pairs_among
from credal_exp.splitting import Dependence

MERIT = "merit"  # the measure by which methods are compared: more is better, and they come last
BLOCKS = 20
# Two rows of different folds each help to predict the other, and the folds' variance counts that
# once. So it falls short by a factor between 1, if only a row's own difficulty matters, and 2. In a
# lead that difficulty cancels.
MEAN_FACTOR, LEAD_FACTOR = 1.5, 2


@dataclass(frozen=True)
class FoldResults:
    """The results of each fold of each repeat, on so many rows with some dependence."""

    results: Sequence[Arrays]
    repeats: int
    n_rows: int
    dependence: Dependence

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Return one result of all folds, as (repeats, folds, …). Curves end with the shortest."""
        each = [result[name] for result in self.results]
        common = tuple(map(slice, np.min([values.shape for values in each], axis=0).astype(int)))
        stacked = np.stack([values[common] for values in each])
        return stacked.reshape(self.repeats, -1, *stacked.shape[1:])


class SharedRows(NamedTuple):
    """Some test `rows`, of which another fold or repeat tests the share `overlap` too."""

    rows: Ints
    dependence: Dependence
    overlap: float


def variances_of_means(shared: SharedRows, by_row: Arrays) -> Arrays:
    """Return the variances of measures that are the means of (n, …) values of the test rows."""
    units = pd.factorize(_units(shared.dependence, shared.rows))[0]
    n, count = len(units), units.max() + 1
    weights = shared.dependence.row_weights(n)
    sums = csr_array((weights, (units, np.arange(n))))
    scale = np.sqrt(ratio(count, count - 1)) / weights.sum()

    def deviations(values: Floats) -> Floats:
        centred = (values - np.average(values, 0, shared.dependence.weights)).reshape(n, -1)
        return scale * (sums @ centred).reshape(count, *values.shape[1:])

    each = ({name: deviations(values)} for name, values in by_row.items())
    return _variances(each, shared.overlap, count)


def jackknife_variances(shared: SharedRows, measures: Callable[[Bools], Arrays]) -> Arrays:
    """Return the variances of any `measures` of the test rows that a mask keeps, by leaving out
    one block of them at a time."""
    blocks = _units(shared.dependence, shared.rows) % BLOCKS  # a row's is the same in every fold
    count, whole = len(set(blocks)), measures(blocks >= 0)
    scale = np.sqrt((count - 1) / count) if count > 1 else np.nan

    def deviations() -> Iterator[Arrays]:
        for block in range(BLOCKS):
            without = measures(blocks != block) if count > 1 else whole
            yield {k: scale * np.nan_to_num(without[k] - whole[k])[None] for k in whole}

    return _variances(deviations(), shared.overlap, count)


def estimate(folds: FoldResults, name: str, column: str | None = None) -> Arrays:
    """Return a measure's mean and its standard error, as the columns `column` and `column_se`."""
    values, column, key = folds[name], column or name, f"{name} variance"
    common = tuple(map(slice, values.shape[2:]))  # curves end with the shortest
    found = [result[key][common] for result in folds.results if key in result]
    errors = standard_error(values, np.mean(found, axis=0) if found else None)
    return {column: mean(values), f"{column}_se": errors}


def standard_error(values: Floats, of_shared_rows: Floats | None = None) -> Floats:
    """Return the standard error of the mean of (repeats, folds, …) values."""
    if of_shared_rows is None:
        return np.sqrt(MEAN_FACTOR * _variance_of_folds(values))
    if values.shape[1] == 1:  # one fold, and only the repeats' random draws differ
        return np.sqrt(of_shared_rows + np.nan_to_num(_variance_of_mean(values[:, 0])))
    return np.sqrt(of_shared_rows + _variance_of_folds(values))


def _error_of_leads(leads: Floats, of_shared_rows: Floats | None) -> Floats:
    """Between methods that are much alike, most variance comes from random draws. Repeats do
    average those away, and a test that ignored it would find nothing."""
    if leads.shape[1] == 1:
        return standard_error(leads, of_shared_rows)
    repeats, of_folds = len(leads), _variance_of_folds(leads)
    if repeats > 1:
        of_draws = leads.mean(axis=1).var(axis=0, ddof=1)
        of_folds = of_folds - (1 - 1 / repeats) * np.minimum(of_draws, of_folds)
    return np.sqrt(LEAD_FACTOR * (of_folds + (0 if of_shared_rows is None else of_shared_rows)))


def _variance_of_folds(values: Floats) -> Floats:
    return mean(_variance_of_mean(values.swapaxes(0, 1)), axis=0)


def paired_table(
    folds: FoldResults, axes: Mapping[str, Sequence[Any]], against: str | None = None
) -> pd.DataFrame:
    """Return a two-sided t-test of the lead in merit, for each pair of the last of the `axes`, or
    for those that have the method `against`.

    The better of a pair comes first. Holm's correction is over the pairs alone.
    """
    *outer, (column, names) = axes.items()
    pairs = [(names.index(a), names.index(b)) for a, b in pairs_among(names, against)]
    first, second = np.array(pairs, dtype=int).reshape(-1, 2).T
    merits = folds[MERIT]
    leads, shared = (merits[..., first] - merits[..., second]).round(12), None
    if found := [result["deviations"] for result in folds.results if "deviations" in result]:
        shared = _shared_variance(np.array([d[..., first] - d[..., second] for d in found]))
    lead, error = mean(leads), _error_of_leads(leads, shared)
    p = 2 * stats.t.sf(np.abs(lead) / np.maximum(error, 1e-12), _degrees_of_freedom(folds))
    labels, is_ahead = np.array(names, dtype=object), lead >= 0
    columns = {
        column: labels[np.where(is_ahead, first, second)],
        "versus": labels[np.where(is_ahead, second, first)],
        "lead": np.abs(lead),
        "lead_se": error,
        "p": p,
        "p_holm": np.apply_along_axis(holm, -1, p),
    }
    return tidy_table({**dict(outer), "pair": range(len(first))}, columns).drop(columns="pair")


def _shared_variance(deviations: Floats) -> Floats:
    """Return the variance that rows cause in all folds alike, from (folds, units, …) deviations."""
    k, own = len(deviations), np.square(deviations).sum(axis=(0, 1))
    if k == 1:
        return own
    return (np.square(deviations.sum(axis=0)).sum(axis=0) - own).clip(0) / (k * (k - 1))


def _degrees_of_freedom(folds: FoldResults) -> int:
    """Each repeat adds some, unless its folds are the same, and no more than the rows have."""
    repeats, n_folds = folds[MERIT].shape[:2]
    if n_folds == 1:
        return int(folds.results[0]["units"]) - 1
    if folds.dependence.times is not None:
        return n_folds - 1
    units = np.unique(_units(folds.dependence, np.arange(folds.n_rows)))
    return min(repeats * (n_folds - 1), len(units) - 1)


def _units(dependence: Dependence, rows: Ints) -> Ints:
    """Number the parts of some rows that are drawn independently: groups, stretches of time, or
    rows with their copies."""
    if dependence.groups is None and dependence.times is not None:
        return stats.rankdata(dependence.times, "ordinal").astype(int) * BLOCKS // (len(rows) + 1)
    return rows if dependence.units is None else dependence.units


def _variances(deviations: Iterable[Arrays], overlap: float, n_units: int) -> Arrays:
    """Sum the squares of each measure's deviations, which have an axis of units first. Those of the
    merit are kept, for the leads."""
    sums: dict[str, Any] = {}
    of_merit = []
    for name, values in (item for each in deviations for item in each.items()):
        key = f"{name} variance"
        sums[key] = sums.get(key, 0) + overlap * np.square(values).sum(axis=0)
        if name == MERIT:
            of_merit.append(values)
    return sums | {"deviations": np.concatenate(of_merit), "units": np.array(n_units)}


def _variance_of_mean(samples: Floats) -> Floats:
    count = np.isfinite(samples).sum(axis=0)
    return ratio(np.nansum((samples - mean(samples, 0)) ** 2, 0), count * (count - 1))
