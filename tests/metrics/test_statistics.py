"""Ranks and tests over data sets."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from credal_exp.metrics import statistics


def test_holms_correction_by_hand():
    assert_allclose(statistics.holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])


@given(st.lists(st.integers(-4, 4), max_size=10))
def test_wilcoxons_p_is_exact_with_ties_and_zeros(leads):
    untied = np.array([lead for lead in leads if lead])
    ranks = pd.Series(np.abs(untied)).rank().to_numpy()
    sums = np.array([ranks @ signs for signs in product([-1, 1], repeat=len(ranks))])
    expected = np.mean(np.abs(sums) >= abs(ranks @ np.sign(untied)))
    assert statistics.signed_rank(pd.Series(leads, dtype=float))["p"] == pytest.approx(expected)


def test_ranks_and_tests_by_hand():
    lead = np.arange(1, 9) / 100
    scores = pd.DataFrame(
        {"c": 0.5 + lead * [1, -1, 1, -1, 1, -1, 1, -1], "b": 0.5, "a": 0.8 + lead}
    )
    ranks, tests = statistics.mean_ranks(scores), statistics.pairwise(scores)
    assert ranks.to_dict() == {"a": 1, "c": 2.5, "b": 2.5}
    assert statistics.friedman(scores) == pytest.approx(np.exp(-12 / 2))  # χ² = 12 on 2 degrees
    assert_allclose(tests.p_holm[:2], 3 * 2 / 2**8)  # eight wins of eight, in three tests
    assert statistics.cliques(list(ranks.index), tests) == [(1, 2)]
