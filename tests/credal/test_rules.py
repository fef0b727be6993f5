import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from credal_exp import contamination_set, interval_set, quantile_set
from credal_exp.credal.costs import Costs
from credal_exp.credal.distances import as_distance
from credal_exp.credal.hulls import Hull
from credal_exp.credal.rules import CredalRule
from tests import plain, strategies

distances = st.sampled_from(["sqe", "l1", "kl"])
tie_rules = st.sampled_from(["break", "keep"])


def test_example_1_a_class_can_be_best_only_inside_the_hull():
    points = np.array([[[0.6, 0.4, 0], [0, 0.4, 0.6]]])
    assert Hull(points, points.mean(axis=1)).e_admissible().all()


def test_a_maximal_class_need_not_be_e_admissible():
    credal = quantile_set([[[0.7, 0.3, 0], [0, 0.3, 0.7]]], 0)
    assert credal.maximal().tolist() == [[True, True, True]]
    assert credal.e_admissible().tolist() == [[True, False, True]]


@pytest.mark.parametrize(("alpha", "kept"), [(0, 100), (0.55, 45), (0.8, 20), (0.9, 10), (1, 0)])
def test_the_floor_is_that_of_the_exact_value(alpha, kept):
    assert quantile_set(np.full((1, 100, 2), 0.5), alpha).points.shape[1] == 1 + kept


@settings(max_examples=150)
@given(strategies.members(), distances, tie_rules, st.data())
def test_one_pass_gives_what_highs_gives_at_every_alpha(members, distance, ties, data):
    cost, levels = data.draw(strategies.costs(members.shape[1])), [0, 0.2, 0.5, 0.75, 1]
    for rule, oracle in (("ead", plain.e_admissible), ("max", plain.maximal)):
        costs = None if cost is None else Costs(cost)
        nested = CredalRule(name=rule, distance=as_distance(distance), ties=ties, costs=costs)
        (path,) = nested.path(members[None], levels)
        for alpha, ours in zip(levels, path, strict=True):
            points = plain.quantile_points(members, alpha, distance)
            assert_array_equal(ours, oracle(points, members.mean(axis=0), cost, ties))
        assert path.any(axis=1).all()
        assert (path[:-1] >= path[1:]).all()


@pytest.mark.parametrize(
    ("n_members", "n_classes", "leaf"), [(60, 8, 12), (100, 15, 30), (300, 40, 200)]
)
def test_large_degenerate_games_agree_with_highs(n_members, n_classes, leaf):
    random = np.random.default_rng(n_classes)
    for _ in range(4):
        members = (
            random.multinomial(leaf, random.dirichlet(np.full(n_classes, 6.0)), n_members) / leaf
        )
        expected = plain.e_admissible(plain.quantile_points(members, 0.3, "sqe"), members.mean(0))
        assert_array_equal(quantile_set([members], 0.3).e_admissible()[0], expected)


@given(strategies.members(), distances, st.sampled_from([0, 0.25, 0.5, 1]), st.data())
def test_contamination_sets_agree_with_highs(members, distance, epsilon, data):
    cost = data.draw(strategies.costs(members.shape[1]))
    p, _ = plain.centre_and_order(members, distance)
    points = np.vstack([p, (1 - epsilon) * p + epsilon * members])
    credal = contamination_set([members], epsilon, distance)
    assert_allclose(credal.upper[0], points.max(axis=0), atol=1e-12)
    assert_array_equal(
        credal.e_admissible(cost)[0], plain.e_admissible(points, members.mean(0), cost)
    )


@settings(max_examples=200)
@given(strategies.members(), tie_rules, st.data())
def test_intervals_agree_with_highs_on_their_vertices(members, ties, data):
    cost = data.draw(strategies.costs(members.shape[1]))
    slack = data.draw(st.sampled_from([0, 0.125]))
    lower, upper = np.maximum(members.min(axis=0) - slack, 0), members.max(axis=0)
    credal, vertices = interval_set([lower], [upper]), plain.interval_vertices(lower, upper)
    assert_allclose(credal.lower[0], vertices.min(axis=0), atol=1e-11)
    assert_allclose(credal.upper[0], vertices.max(axis=0), atol=1e-11)
    # Being better on average over all vertices is weak dominance.
    arguments = vertices, vertices.mean(axis=0), cost, ties
    assert_array_equal(credal.maximal(cost, ties)[0], plain.maximal(*arguments))
    assert_array_equal(credal.e_admissible(cost, ties)[0], plain.e_admissible(*arguments))


@given(strategies.members(), st.booleans(), st.data())
def test_the_textbook_rules_follow_the_bounds_on_expected_cost(members, as_intervals, data):
    K = members.shape[1]
    cost = data.draw(strategies.costs(K))
    credal, points = quantile_set([members], 0), members
    if as_intervals:
        credal = interval_set(credal.lower, credal.upper)
        points = plain.interval_vertices(members.min(axis=0), members.max(axis=0))
    loss = points @ (1 - np.eye(K) if cost is None else cost)
    best, worst = loss.min(axis=0), loss.max(axis=0)
    blend = 0.3 * best + 0.7 * worst
    assert_array_equal(credal.interval_dominant(cost)[0], best <= worst.min() + 1e-11)
    assert_array_equal(credal.gamma_maximin(cost)[0], worst <= worst.min() + 1e-11)
    assert_array_equal(credal.gamma_maximax(cost)[0], best <= best.min() + 1e-11)
    assert_array_equal(credal.hurwicz(cost, 0.3)[0], blend <= blend.min() + 1e-11)


@pytest.mark.parametrize(
    ("lower", "upper", "message"),
    [
        ([0.6, 0.6], [0.7, 0.7], "lower bounds sum to more than 1"),
        ([0.1, 0.1], [0.4, 0.4], "upper bounds sum to less than 1"),
        ([0.6, 0.1], [0.5, 0.9], "exceeds its upper bound"),
        ([np.nan, 0], [1, 1], "NaN"),
    ],
)
def test_bounds_that_leave_no_distribution_are_an_error(lower, upper, message):
    with pytest.raises(ValueError, match=f"row 1 .*{message}"):
        interval_set([[0, 0], lower], [[1, 1], upper])


def test_a_cost_matrix_of_the_wrong_shape_is_an_error():
    with pytest.raises(ValueError, match=r"cost must have the shape \(2, 2\).*not \(3, 3\)"):
        quantile_set([[[0.5, 0.5]]], 0).maximal(np.ones((3, 3)))


def test_a_thousand_members_over_a_hundred_classes():
    members = np.random.default_rng(0).dirichlet(np.full(100, 0.05), (2, 1000))
    credal = quantile_set(members, 0.9)
    best_at_a_point = np.eye(100, dtype=bool)[credal.points.argmax(axis=2)].any(axis=1)
    assert (best_at_a_point <= credal.e_admissible()).all()
    assert (credal.e_admissible() <= credal.maximal()).all()
    assert (credal.entropy_bounds()[1] <= np.log2(100)).all()


def test_bounds_in_half_precision():
    p = np.random.default_rng(0).dirichlet(np.ones(7), 200).astype(np.float16)
    credal = interval_set(p, p)
    assert_allclose(credal.lower, p, atol=1e-3)
    assert credal.e_admissible()[range(200), p.argmax(axis=1)].all()
