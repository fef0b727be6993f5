"""Comparing methods over data sets: ranks, Friedman's test, and Wilcoxon's with Holm's rule."""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from credal_exp.credal.arrays import Floats

LEVEL = 0.05
MOST_EXACT = 500  # data sets; the exact test takes their number cubed


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Return each column's mean rank over the rows, best first; the greatest score has rank 1."""
    return scores.rank(axis=1, ascending=False).mean().sort_values(kind="stable")


def friedman(scores: pd.DataFrame) -> float:
    """Return the p-value of the hypothesis that all columns do equally well."""
    if scores.shape[1] < 3:  # for two, there is only the test of their pair
        return np.nan
    if (scores.nunique(axis=1) == 1).all():
        return 1.0
    return float(stats.friedmanchisquare(*scores.to_numpy().T).pvalue)


def pairs_among(methods: Iterable[Any], against: str | None) -> list[tuple[Any, Any]]:
    """Return each pair of methods, or only those that have the one `against`."""
    return [pair for pair in combinations(methods, 2) if against in (None, *pair)]


def pairwise(scores: pd.DataFrame, against: str | None = None) -> pd.DataFrame:
    """Return a two-sided signed-rank test of `pairs_among` the columns, the better-ranked first."""
    tests = [
        {"predictor": better, "versus": worse} | signed_rank(scores[better] - scores[worse])
        for better, worse in pairs_among(mean_ranks(scores).index, against)
    ]
    return with_holm(pd.DataFrame(tests))


def signed_rank(leads: pd.Series) -> dict[str, float]:
    """Return the mean of one method's leads over another, its wins and losses, and Wilcoxon's p."""
    leads = leads.round(9)
    p = wilcoxon(leads[leads != 0].to_numpy())
    return {"lead": leads.mean(), "wins": (leads > 0).sum(), "losses": (leads < 0).sum(), "p": p}


def wilcoxon(leads: Floats) -> float:
    """Return the share of all ways to sign the leads whose rank sum is as far from its mean.

    SciPy's exact test assumes that there are no ties, and its test of permutations is slow.
    """
    if len(leads) > MOST_EXACT:
        return float(stats.wilcoxon(leads, method="asymptotic").pvalue)
    ranks = (2 * stats.rankdata(np.abs(leads))).astype(int)  # doubled, as tied ones end in a half
    smaller_sum = min(ranks[leads > 0].sum(), ranks[leads < 0].sum())
    chances = np.zeros(smaller_sum + 1)  # of each sum of the positive ranks, up to that one
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank]
        chances /= 2
    return min(2 * float(chances.sum()), 1)


def with_holm(tests: pd.DataFrame) -> pd.DataFrame:
    """Return a family of tests with the column `p_holm`."""
    return tests.assign(p_holm=holm(tests.p.to_numpy()))


def holm(p: Floats) -> Floats:
    """Return p-values with Holm's correction for their number."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def fewest_data_sets(n_tests: int) -> int:
    """Return the number of data sets below which none of so many tests can be significant.

    Even a method that wins on all n of them has a p of 2 / 2ⁿ, which Holm's rule multiplies.
    """
    return math.floor(math.log2(2 * n_tests / LEVEL)) + 1


def cliques(ranked: list[str], tests: pd.DataFrame) -> list[tuple[int, int]]:
    """Return the first and last position of each longest run with no significant pair."""
    significant = tests[tests.p_holm < LEVEL]
    differ = set(zip(significant.predictor, significant.versus, strict=True))
    runs: list[tuple[int, int]] = []
    for first in range(len(ranked)):
        last = first
        while last + 1 < len(ranked):
            if differ & set(combinations(ranked[first : last + 2], 2)):
                break
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs
