import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from scipy.stats import entropy

from credal_exp import interval_set, quantile_set
from tests import plain, strategies


def greatest_entropy(points):
    points = np.unique(points.round(12), axis=0)
    weights = cp.Variable(len(points), nonneg=True)
    bits = cp.sum(cp.entr(weights @ points[:, points.any(axis=0)])) / np.log(2)
    return cp.Problem(cp.Maximize(bits), [cp.sum(weights) == 1]).solve(solver="CLARABEL")


def test_a_hull_on_the_edge_of_the_simplex():
    bounds = quantile_set([[[1, 0, 0], [0.5, 0.5, 0]]], 0).entropy_bounds()
    assert_allclose(bounds, [[0], [1]], atol=1e-8)


@given(strategies.members(12, 6))
def test_hull_bounds_agree_with_the_vertices_and_cvxpy(members):
    expected = entropy(members, base=2, axis=1).min(), greatest_entropy(members)
    assert_allclose(np.ravel(quantile_set([members], 0).entropy_bounds()), expected, atol=1e-6)


@settings(max_examples=150)
@given(strategies.members(5, 7))
def test_interval_bounds_agree_with_brute_force(members):
    lower, upper = members.min(axis=0), members.max(axis=0)
    vertices = plain.interval_vertices(lower, upper)
    (least,), (greatest,) = interval_set([lower], [upper]).entropy_bounds()
    assert least == pytest.approx(entropy(vertices, base=2, axis=1).min(), abs=1e-9)
    assert greatest == pytest.approx(greatest_entropy(vertices), abs=1e-6)


@pytest.mark.parametrize("concentration", [0.003, 0.1, 50])
def test_bounds_are_never_nan_however_extreme_the_members(concentration):
    members = np.random.default_rng(0).dirichlet(np.full(10, concentration), (300, 6))
    hull = quantile_set(members, 0)
    least, greatest = hull.entropy_bounds()
    outer_least, outer_greatest = interval_set(hull.lower, hull.upper).entropy_bounds()
    middle = entropy(members.mean(axis=1), base=2, axis=1)
    assert (np.diff([outer_least, least, middle, greatest, outer_greatest], axis=0) > -1e-8).all()


def test_a_search_that_is_out_of_reach_is_refused():
    with pytest.raises(ValueError, match=r"out of reach.*20 classes"):
        interval_set(np.zeros((1, 80)), np.full((1, 80), 0.03)).entropy_bounds()
