import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import rel_entr

from credal_exp import representative
from credal_exp.credal.distances import as_distance
from tests import strategies

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def floored(z):
    return np.maximum(z, 1e-10)


def topsoe(p, z):
    return cp.sum(cp.rel_entr(p, (p + z) / 2) + cp.rel_entr(z, (p + z) / 2))


DEFINITIONS = {
    "sqe": lambda p, z: cp.sum_squares(p - z),
    "l1": lambda p, z: cp.norm1(p - z),
    "kl": lambda p, z: -cp.sum(cp.entr(p)) - p @ np.log(floored(z)),
    "pearson": lambda p, z: cp.sum(cp.square(p - floored(z)) / floored(z)),
    "inner_product": lambda p, z: p @ z,
    "kdiv": lambda p, z: cp.sum(cp.rel_entr(p, (p + z) / 2)),
    "topsoe": topsoe,
    "js": lambda p, z: topsoe(p, z) / 2,
    "l2": lambda p, z: cp.norm(p - z, 2),
    "l3": lambda p, z: cp.norm(p - z, 3),
    "l1.5": lambda p, z: cp.norm(p - z, 1.5),
    "chebyshev": lambda p, z: cp.norm_inf(p - z),
}


@pytest.mark.parametrize("name", DEFINITIONS)
@settings(max_examples=15)
@given(members=strategies.members(6, 4), data=st.data())
@pytest.mark.slow
def test_the_representative_is_as_good_as_cvxpys(name, members, data):
    weights = data.draw(strategies.weights(len(members)))
    p = cp.Variable(members.shape[1], nonneg=True)
    terms = [DEFINITIONS[name](p, z) for z in members]
    objective = sum(w * term for w, term in zip(weights or [1] * len(terms), terms, strict=True))
    scale = 1e-5 if name == "pearson" and members.min() == 0 else 1  # terms reach 1e10
    cp.Problem(cp.Minimize(scale * objective), [cp.sum(p) == 1]).solve(solver="CLARABEL")
    p.value = np.maximum(p.value, 0) / np.maximum(p.value, 0).sum()
    theirs = objective.value

    (ours,) = representative([members], name, weights)
    assert ours.min() >= 0
    assert ours.sum() == pytest.approx(1)
    p.value = ours
    assert objective.value <= theirs + 1e-6 * max(1, abs(theirs))

    (p.value,), (distances,) = as_distance(name).locate(members[None])
    assert_allclose(distances, [term.value for term in terms], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["sqe", "l1", "kl", "pearson", "kdiv", "js"])
@settings(max_examples=40)
@given(members=strategies.members(), data=st.data())
def test_integer_weights_equal_repeated_members(name, members, data):
    weights = data.draw(strategies.weights(len(members)).filter(bool))
    repeated = np.repeat(members, weights, axis=0)
    expected = representative([repeated], name)
    assert_allclose(representative([members], name, weights), expected, atol=1e-10)


def test_proposition_2_the_medians_need_not_sum_to_one():
    members = [[0.8, 0.1, 0.1], [0.2, 0.5, 0.3], [0.1, 0.4, 0.5]]
    medians, maxima = np.array([0.2, 0.4, 0.3]), np.array([0.8, 0.5, 0.5])
    assert_allclose(representative([members], "l1")[0], medians + (maxima - medians) / 9)


@pytest.mark.parametrize(
    ("name", "first"), [("kl", 0.1), ("kdiv", 0.1), ("pearson", 2 / 7), ("topsoe", 0.1)]
)
def test_propositions_3_and_7_to_9_the_constraint_matters(name, first):
    # Unconstrained, the minimisers would be (0.3, 0.3)/e, infinite, (20/49, 20/49) and infinite.
    members = [[first, 1 - first], [1 - first, first]]
    assert_allclose(representative([members], name), [[0.5, 0.5]])


def test_proposition_6_the_inner_product_picks_the_least_probable_class():
    assert representative([[[0.5, 0.1, 0.4]]], "inner_product").tolist() == [[0, 1, 0]]


def test_the_floor_shapes_the_kl_representative():
    members = [[[1, 0], [0.5, 0.5]]]
    assert_allclose(representative(members, "kl", floor=0.01), [[10 / 11, 1 / 11]])


def test_js_is_stationary_on_a_networks_tiny_probabilities():
    logits = np.random.default_rng(0).normal(size=(50, 20, 6)) * 5 + np.arange(6) * 12
    members = np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)
    p = representative(members, "js")[:, None]

    def objective(q):
        return (rel_entr(q, (q + members) / 2) + rel_entr(members, (q + members) / 2)).sum((1, 2))

    for towards in np.eye(6):
        assert (objective(p) <= objective(0.999 * p + 0.001 * towards) + 1e-12).all()


@pytest.mark.parametrize(
    ("distance", "twin"),
    [
        (lambda p, z: cp.sum_squares(p - z), "sqe"),
        (lambda p, z: -cp.sum(cp.entr(p)) - p @ np.log(np.maximum(z, 1e-10)), "kl"),
    ],
)
def test_a_users_distance_gives_what_its_closed_form_does(distance, twin):
    members = np.random.default_rng(1).multinomial(9, [0.3, 0.3, 0.4], (3, 11)) / 9
    assert_allclose(representative(members, distance), representative(members, twin), atol=1e-4)


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_a_distance_that_is_infinite_on_zeros_is_explained():
    with pytest.raises(ValueError, match="exact zeros"):
        representative([[[1, 0], [0, 1]]], lambda p, z: -p @ np.log(z))


def test_a_concave_distance_is_refused():
    with pytest.raises(ValueError, match="not convex"):
        representative([[[0.5, 0.5]]], lambda p, z: -cp.norm(p - z))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([np.nan, 1], r"members\[1, 2, 0\] is NaN"),
        ([1.5, -0.5], r"members\[1, 2, 1\] is negative"),
        ([0.5, 0.6], r"members\[1, 2\] sums to 1.1"),
        ([np.inf, 0], r"members\[1, 2\] sums to inf"),
    ],
)
def test_bad_members_are_named(bad, message):
    members = np.full((2, 3, 2), 0.5)
    members[1, 2] = bad
    with pytest.raises(ValueError, match=message):
        representative(members)


def test_single_precision_rounding_is_mended():
    members = np.random.default_rng(0).dirichlet(np.ones(7), (5, 9)).astype(np.float32)
    assert_allclose(representative(members).sum(axis=1), 1, rtol=1e-14)
