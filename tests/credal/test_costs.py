"""Costs: matched by name, right however far apart, and heeded by the scores."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from credal_exp import CredalClassifier, Forest, interval_set, quantile_set, robust_score
from credal_exp.credal.costs import Costs
from credal_exp.credal.games import first_win
from tests import plain, strategies
from tests.helpers import QUICK

RULES = ("e_admissible", "maximal", "interval_dominant", "gamma_maximin", "gamma_maximax")
COST = np.array([[0, 1, 1], [1, 0, 1], [100, 100, 0]])


def fit(iris, cost, labels=None):
    y = iris.species if labels is None else np.repeat(labels, 50)
    model = CredalClassifier(Forest(20), alpha=0.5, cost=cost, random_state=0)
    return model.fit(iris.iloc[:, :4], y).predict_set(iris.iloc[:, :4])


@pytest.mark.parametrize("labels", [["a", "b", "c"], [1, 2, 10], [0, 1, 2]])
def test_a_frame_of_costs_is_matched_by_name(iris, labels):
    # As `read_csv(index_col=0)` gives it: the header is text, whatever the first column is.
    frame = pd.DataFrame(COST, labels, map(str, labels)).iloc[[2, 0, 1], [1, 2, 0]]
    assert_array_equal(fit(iris, frame, labels), fit(iris, COST, labels))
    assert_array_equal(fit(iris, pd.DataFrame(COST), labels), fit(iris, COST, labels))
    assert (fit(iris, frame.to_numpy(), labels) != fit(iris, COST, labels)).any()


def test_a_frame_of_costs_that_cannot_be_matched_is_refused(iris):
    with pytest.raises(ValueError, match="each of the classes setosa, versicolor, virginica"):
        fit(iris, pd.DataFrame(COST, list("abc"), list("abc")))
    with pytest.raises(ValueError, match="names its columns but not its rows"):
        fit(iris, pd.DataFrame(COST, columns=["virginica", "setosa", "versicolor"]))
    credal = quantile_set([[[0.5, 0.4, 0.1]]], 0)
    assert credal.maximal(pd.DataFrame(COST).iloc[::-1, ::-1]).tolist() == [[False, False, True]]
    with pytest.raises(ValueError, match="pass an array"):
        credal.maximal(pd.DataFrame(COST, list("cba"), list("cba")))


@pytest.mark.parametrize("never", [1e8, 1e12, 1e15])
@settings(max_examples=40)
@given(members=strategies.members(), as_intervals=st.booleans())
def test_a_class_that_is_never_to_be_predicted_changes_nothing_else(never, members, as_intervals):
    def credal(points):
        hull = quantile_set([points], 0)
        return interval_set(hull.lower, hull.upper) if as_intervals else hull

    K = members.shape[1]
    cost = 1 - np.eye(K + 1)
    cost[:K, K] = never
    for rule in RULES:
        ours = getattr(credal(np.c_[members, np.zeros(len(members))]), rule)(cost)
        assert ours[0].tolist() == [*getattr(credal(members), rule)()[0], False]


def best_somewhere(loss, y):
    """Try every vertex of the region in which y is best, in fractions. It is for three classes,
    where a vertex mixes at most three points."""
    leads = np.delete(loss - loss[:, [y]], y, axis=1)
    if (leads >= 0).all(axis=1).any():
        return True
    for a, b in combinations(leads, 2):  # the region is a quadrant, so an edge must cross it
        for k in range(2):
            if a[k] * b[k] < 0 and (a * abs(b[k]) + b * abs(a[k]) >= 0).all():
                return True
    return False


@settings(max_examples=300)
@given(
    counts=st.lists(st.tuples(*[st.integers(0, 7)] * 3).filter(any), min_size=1, max_size=5),
    cells=st.lists(st.sampled_from([1, 1, 2, 5, 10**8, 10**15]), min_size=9, max_size=9),
    as_intervals=st.booleans(),
)
def test_far_apart_costs_give_what_fractions_give(counts, cells, as_intervals):
    cost = np.array(cells, dtype=object).reshape(3, 3) * (1 - np.eye(3, dtype=int))
    points = np.array([[Fraction(c, sum(row)) for c in row] for row in counts])
    credal = quantile_set([points.astype(float)], 0)
    if as_intervals:
        credal = interval_set(credal.lower, credal.upper)
        vertices = plain.interval_vertices(credal.lower[0], credal.upper[0])
        points = np.frompyfunc(lambda p: Fraction(p).limit_denominator(10**5), 1, 1)(vertices)

    def rules(y, slack):  # probabilities within 1e-12 are tied, so the answer lies between two
        loss = points @ (cost + slack * abs(cost - cost[:, [y]]))
        return [(loss >= loss[:, [y]]).any(axis=0).all(), best_somewhere(loss, y)]

    ours = np.r_[credal.maximal(cost, "keep"), credal.e_admissible(cost, "keep")]
    assert (np.transpose([rules(y, 0) for y in range(3)]) <= ours).all()
    assert (ours <= np.transpose([rules(y, Fraction(1, 10**11)) for y in range(3)])).all()


@settings(max_examples=100)
@given(strategies.members(12, 6), st.data())
def test_the_exact_game_agrees_with_highs(members, data):
    y = data.draw(st.integers(0, members.shape[1] - 1))
    wins = [plain.game_value(members[: r + 1], y) >= -plain.TIE for r in range(len(members))]
    assert first_win(members[:, [y]] - members + plain.TIE, 0) == [*wins, True].index(True)


def test_a_huge_cost_that_two_classes_share_does_not_hide_the_better_one():
    costs = Costs(np.array([[0, 1, 1], [1, 0, 1], [1e15, 1e15, 0]]))
    p, among = np.array([[0.25, 0.251, 0.499]]), np.array([[True, True, False]])
    assert costs.best(p, among).tolist() == [1]


@given(strategies.members(), st.sampled_from(["sqe", "kl"]), st.sampled_from([1, 7, 1e-9]))
def test_equal_costs_give_the_usual_robust_margin(members, distance, unit):
    cost = unit * (1 - np.eye(members.shape[1]))
    ours = robust_score([members], "sm", distance, cost=cost)
    assert_allclose(ours, plain.robust_score(members, "sm", distance), atol=1e-12)


def test_the_margin_under_costs_by_hand():
    # Class 1 is the cheaper one from a probability of 1/6 on, and saves 5 when it is certain.
    members, cost = [[[0.7, 0.3], [0.8, 0.2], [0.9, 0.1]]], [[0, 1], [5, 0]]
    assert robust_score(members, cost=cost) == pytest.approx([(0.04 + 0.04 + 0.16) / 4])
    never = [[0, 1, 1e15], [1, 0, 1], [1, 1, 0]]
    assert robust_score([[[0.8, 0.2, 0]]], cost=never) == pytest.approx([0.6])


def test_a_row_that_the_costs_put_in_doubt_is_rejected(run):
    np.save("members.npy", [[[0.98, 0.02], [0.999, 0.001]], [[1, 0], [1, 0]]])
    pd.DataFrame([[0, 1], [100, 0]]).to_csv("costs.csv")
    options = "task.alpha=0", "task.cost=costs.csv", "task.threshold=0.5"
    run("task=decide", "task.input=members.npy", *options, QUICK[1])
    table = pd.read_csv("out/predictions.csv")
    assert table[["set_size", "reject"]].to_numpy().tolist() == [[2, True], [1, False]]
