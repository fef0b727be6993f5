import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.optimize import linprog

import credal_exp as ce
from credal_exp import bayes_set, certainty_score, robust_score
from credal_exp.credal.belief import cautious_sets
from credal_exp.credal.distances import as_distance
from credal_exp.credal.hulls import CentredMembers
from credal_exp.credal.scores import SCORES
from credal_exp.datasets.noise import FlipMatrix, flip_labels, to_next
from tests import plain, strategies


@pytest.mark.parametrize(
    ("members", "margin", "robust"),
    [
        ([[0.6, 0.4, 0]] * 50 + [[0, 0.4, 0.6]] * 50, 0.1, 0.1 / 101),
        ([[0.3, 0.4, 0.3]] * 100, 0.1, 0.1),
        ([[1, 0, 0]] * 80 + [[0, 1, 0]] * 20, 0.6, 80.6 / 101),
    ],
)
def test_the_worked_examples(members, margin, robust):
    assert certainty_score([np.mean(members, axis=0)]) == pytest.approx([margin])
    assert robust_score([members]) == pytest.approx([robust])


@settings(max_examples=400)
@given(
    strategies.members(12),
    st.sampled_from(["sm", "cl", "entropy"]),
    st.sampled_from(["sqe", "l1", "kl"]),
    st.sampled_from(["nearest", "all"]),
)
def test_the_robust_score_equals_sorting_and_looping(members, score, distance, agreeing):
    expected = plain.robust_score(members, score, distance, agreeing)
    assert robust_score([members], score, distance, agreeing=agreeing) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("utility", "g"),
    [
        ("u65", plain.g65),
        ("u80", lambda k: 2.2 / k - 1.2 / k**2),
        ("discounted", lambda k: 1 / k),
        ("f2", lambda k: 5 / (4 + k)),
        (lambda k: 1 if k < 3 else 0.1, lambda k: 1 if k < 3 else 0.1),
    ],
)
@settings(max_examples=40)
@given(points=strategies.members(4, 6))
def test_the_bayes_set_is_the_best_of_all_subsets(utility, g, points):
    assert_array_equal(bayes_set(points, utility), [plain.bayes_set(p, g) for p in points])


@settings(max_examples=200)
@given(strategies.members(12, 8), st.sampled_from([3, 6, 12, 24]))
def test_the_cautious_forest_finds_the_best_of_all_small_subsets(members, leaf):
    counts = np.round(members * leaf)
    assert_array_equal(cautious_sets(counts[None])[0], plain.cautious_set(counts))


def test_noise_flips_the_exact_share_evenly_to_other_classes():
    y = np.zeros(10_000, dtype=int)
    counts = np.bincount(flip_labels(y, 3, 0.29, np.random.default_rng(0)))
    assert counts[0] == 7100
    assert abs(counts[1] - counts[2]) < 4 * np.sqrt(2900)
    assert not y.any()


def test_the_other_noise_models_flip_the_same_rows_to_their_own_classes():
    y = np.arange(9000) % 3
    matrix = FlipMatrix(np.array([[9.0, 1, 3], [0, 1, 0], [2, 0, 0]]))
    even, to_the_next, weighted = (
        flip_labels(y, 3, 0.5, np.random.default_rng(0), *model)
        for model in ([], [to_next], [matrix])
    )
    flipped = even != y
    assert_array_equal(to_the_next, np.where(flipped, (y + 1) % 3, y))
    assert_array_equal(weighted != y, flipped & (y != 1))
    assert (weighted[flipped & (y == 2)] == 0).all()
    assert (weighted[flipped & (y == 0)] == 2).mean() == pytest.approx(0.75, abs=0.04)


@given(strategies.members(12), st.sampled_from(["bald", "vote_entropy"]))
def test_the_committee_baselines_follow_their_definitions(members, name):
    ours = SCORES[name](CentredMembers(members[None], as_distance("kl")))
    assert ours == pytest.approx([getattr(plain, name)(members)], abs=1e-12)


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(2, 5))
def test_a_hull_contains_what_a_linear_program_can_mix(seed, n_points, n_classes):
    random = np.random.default_rng(seed)
    points = random.multinomial(4, np.ones(n_classes) / n_classes, (8, n_points)) / 4
    mixtures = np.einsum("nv,nvk->nk", random.dirichlet([0.3] * n_points, 8), points)
    others = random.multinomial(8, np.ones(n_classes) / n_classes, 8) / 8
    credal = ce.hull_set(points)
    assert credal.contains(mixtures).all() and credal.contains(points[:, -1]).all()
    pairs = zip(points, others, strict=True)
    solved = [linprog(np.zeros(n_points), A_eq=own.T, b_eq=p).success for own, p in pairs]
    assert credal.contains(others).tolist() == solved
    within = ((credal.lower <= others) & (others <= credal.upper)).all(axis=1)
    assert (ce.interval_set(credal.lower, credal.upper).contains(others) == within).all()


def test_any_function_has_a_robust_score():
    members = [[[0.9, 0.1], [0.7, 0.3], [0.2, 0.8]]]  # p* is (0.6, 0.4), and the last dissents
    found = ce.robust_score(members, lambda p: 10 * p[..., 0])
    assert found == pytest.approx((6 + 7 + 9) / 4)
