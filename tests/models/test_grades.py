"""Classes that are grades."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

import credal_exp as ce
from credal_exp.credal.grades import best_set, without_holes
from tests.helpers import QUICK

GRADES = ["none", "light", "severe", "fatal"]
ORDERS = st.integers(2, 6).flatmap(lambda K: st.permutations(range(K))).map(tuple)


def injuries(n, seed=0):
    """Half of the rows are at an extreme, and no feature says at which."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 3)).round(4), columns=list("abc"))
    usual = np.digitize(X.a + random.normal(size=n) / 2, [-1, 0, 1])
    return X, np.array(GRADES)[np.where(X.b > 0, random.choice([0, 3], n), usual)]


def have_holes(sets):
    return (np.diff(sets.astype(int), prepend=0, axis=1) == 1).sum(axis=1) > 1


@given(ORDERS, st.integers(0, 99))
def test_the_bayes_set_is_the_best_of_all_ranges(order, seed):
    p = np.random.default_rng(seed).dirichlet(np.ones(len(order)), 5)
    ranges = [order[a : b + 1] for a, b in combinations_with_replacement(range(len(order)), 2)]
    for row, found in zip(p, best_set(p, "u65", order), strict=True):
        best = max(ranges, key=lambda r: row[[*r]].sum() * (1.6 / len(r) - 0.6 / len(r) ** 2))
        assert set(np.flatnonzero(found)) == set(best)


@given(ORDERS, st.integers(0, 63))
def test_holes_are_filled_and_nothing_else(order, bits):
    given = (bits >> np.arange(len(order))) % 2 == 1
    places = [place for place, k in enumerate(order) if given[k]]
    expected = set(order[min(places) : max(places) + 1]) if places else set()
    assert set(np.flatnonzero(without_holes(given[None], order))) == expected


@pytest.mark.parametrize(
    "model",
    [
        ce.CalibratedSetClassifier(8, cost=np.abs(np.subtract.outer([3, 1, 0, 2], [3, 1, 0, 2]))),
        ce.CalibratedSetClassifier(8, coverage=0.8, coverage_by="class"),
        ce.CredalClassifier(ce.Forest(12), "kl", alpha=0.5),
        ce.CredalClassifier(ce.Forest(12), cv=3, rule="tempered"),
        ce.CredalClassifier(ce.Forest(12), coverage=0.8),
        ce.NDCClassifier(ce.Forest(12)),
        ce.CautiousForest(ce.Forest(12)),
    ],
    ids=repr,
)
def test_every_set_is_a_range(model, tmp_path):
    (X, y), (new, truth) = injuries(800), injuries(2000, 1)
    model, columns = clone(model).set_params(random_state=0), [f"in_{grade}" for grade in GRADES]
    assert have_holes(model.fit(X, y).predict_frame(new)[columns].to_numpy()).any()
    ce.save_model(model.set_params(ordered=GRADES).fit(X, y), tmp_path)
    frame = ce.load_model(tmp_path).predict_frame(new)
    assert list(frame.filter(like="in_")) == columns and list(model.classes_) == sorted(GRADES)
    assert not have_holes(frame[columns].to_numpy()).any()
    assert_array_equal(frame[sorted(columns)], model.predict_set(new))
    assert {"{none, light}", "{none, light, severe, fatal}"} & set(frame["set"])
    delivered = ce.u65_scorer(model, new, truth)
    assert model.held_out_scores_["u65"] == pytest.approx(delivered, abs=0.05)


def test_the_coverage_of_ranges_is_the_one_that_was_asked():
    model = ce.NDCClassifier(ce.Forest(20), ordered=GRADES, random_state=0).fit(*injuries(500))
    (new, truth), found = injuries(3000, 1), []
    for seed in range(2, 22):
        sets = model.calibrated_on(*injuries(300, seed), coverage=0.8).predict_set(new)
        found.append(sets[np.arange(len(truth)), np.searchsorted(model.classes_, truth)].mean())
    assert np.mean(found) == pytest.approx(0.8, abs=0.02)


@pytest.mark.slow
def test_the_commands_tables_list_the_grades_in_order(run):
    X, y = injuries(300)
    X.assign(y=y).to_csv("injuries.csv", index=False)
    same = "dataset=injuries.csv", f"ordered=[{','.join(GRADES)}]", *QUICK
    run(*same, "task.folds=2", "distance=sqe", "task.extra=[ncc,lac]", "task.coverage=0.8")
    tables, spelled = ce.load_run("out"), ", ".join(GRADES)
    assert all(", ".join(each) in spelled for each in tables["rows"]["set"])
    for name in "by_class", "in_set", "reliability":
        assert list(tables[name]["class"].unique()) == GRADES
    run("task=predict", *same, "task.input=injuries.csv")
    tables = ce.load_run("out")
    assert all(each[1:-1] in spelled for each in tables["predictions"]["set"])
    assert list(tables["by_class"]["class"]) == GRADES * 2


def test_numbers_go_by_their_value_and_other_labels_need_a_list(run, refusal):
    X, y = injuries(200)
    X.assign(y=y).to_csv("words.csv", index=False)
    assert "list the classes" in refusal("dataset=words.csv", "ordered=true")
    assert "lacks fatal, light" in refusal("dataset=words.csv", "ordered=[none,lihgt,severe]")
    with pytest.raises(ValueError, match="twice"):
        ce.NDCClassifier(ordered=[*GRADES, "none"]).fit(X, y)
    assert "no effect" in refusal("task=reject", "dataset=words.csv", "ordered=true")
    labels = pd.Series(y).map(dict(zip(GRADES, ["-1", "2", "10", "100"], strict=True)))
    model = ce.NDCClassifier(ce.Forest(8), ordered=True).fit(X, labels)
    assert list(model.predict_frame(X).filter(like="p_")) == ["p_-1", "p_2", "p_10", "p_100"]
    X.assign(y=labels).to_csv("numbers.csv", index=False)
    run("task=predict", "dataset=numbers.csv", "task.input=numbers.csv", "ordered=true", *QUICK)
    assert not have_holes(pd.read_csv("out/predictions.csv").filter(like="in_").to_numpy()).any()
