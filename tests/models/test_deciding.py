"""Deciding after training: other costs, utilities and coverages, and calibrating on fresh rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.special import softmax
from sklearn.base import clone

import credal_exp as ce
from tests.helpers import ROOT

LABELS = np.array(["a", "b", "c"])
COST = [[0, 1, 1], [1, 0, 1], [6, 6, 0]]
SMALL = ("ensemble.n_estimators=8", "n_jobs=1")


def rows(n, seed=0, shift=0.0):
    """With a shift, the classes depend less on the features, and the last is commoner."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 4)).round(4), columns=list("uvwx"))
    p = softmax((2 - shift) * X.to_numpy()[:, :3] + [0, 0, shift], axis=1)
    return X, LABELS[random.multinomial(1, p).argmax(axis=1)]


def covered(model, X, y):
    return model.predict_set(X)[np.arange(len(y)), np.searchsorted(LABELS, y)].mean()


def pool(**options):
    return ce.CalibratedSetClassifier(8, random_state=0, **options)


@pytest.fixture
def files(command):
    for name, (X, y) in {"train": rows(300), "new": rows(200, 1), "fresh": rows(250, 2, 1)}.items():
        X.assign(y=y).to_csv(f"{name}.csv", index=False)
    pd.DataFrame(COST, LABELS, LABELS).to_csv("costs.csv")


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        ({}, {"cost": COST, "utility": "u80"}),
        ({"denoise": True, "utility": "u80", "ordered": ["b", "a", "c"]}, {"cost": COST}),
        ({"coverage": 0.8, "cost": COST, "coverage_by": "class"}, {"coverage": 0.95}),
        ({"coverage": 0.9}, {"cost": COST, "coverage_by": "class"}),
    ],
)
def test_deciding_later_is_training_with_those_options(trained, later, tmp_path):
    (X, y), (new, _) = rows(300), rows(200, 1)
    ce.save_model(first := pool(**trained).fit(X, y), tmp_path)
    before, direct = first.predict_frame(new), pool(**trained | later).fit(X, y)
    for model in first.deciding(**later), ce.load_model(tmp_path).deciding(**later):
        assert_frame_equal(model.predict_frame(new), direct.predict_frame(new))
        assert model.held_out_scores_ == pytest.approx(direct.held_out_scores_)
    assert_array_equal(clone(model).fit(X, y).predict_set(new), direct.predict_set(new))
    assert_frame_equal(first.predict_frame(new), before)
    assert not before.equals(direct.predict_frame(new))


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        ("task.utility=u80", "task.cost=costs.csv task.threshold=0.3"),
        ("task.coverage_by=class task.coverage=0.8", "task.coverage=0.9"),
    ],
)
@pytest.mark.slow
def test_the_command_decides_later_as_it_would_have_at_once(run, files, trained, later):
    run("task=train", "dataset=train.csv", *SMALL, *trained.split(), "out=model")
    predict = "task=predict", "task.input=new.csv", *later.split()
    run(*predict, "task.from=model", "out=later")
    kept = [key for key in trained.split() if not key.startswith("task.coverage=")]
    run(*predict, "dataset=train.csv", *SMALL, *kept)
    for name in "predictions.csv", "summary.csv", "by_class.csv":
        assert Path("later", name).read_bytes() == Path("out", name).read_bytes()


def test_the_mean_cost_is_that_of_the_predictions(run, files):
    run("task=predict", "dataset=train.csv", "task.input=new.csv", "task.cost=costs.csv", *SMALL)
    summary, costs = pd.read_csv("out/summary.csv").iloc[0], pd.read_csv("costs.csv", index_col=0)
    truth, predicted = pd.read_csv("new.csv").y, pd.read_csv("out/predictions.csv").prediction
    paid = [costs.loc[pair] for pair in zip(truth, predicted, strict=True)]
    assert summary.new_mean_cost == pytest.approx(np.mean(paid), 1e-5)
    assert summary.new_no_learning_cost == pytest.approx(costs.loc[truth].mean().min(), 1e-5)
    assert summary.held_out_mean_cost == pytest.approx(summary.new_mean_cost, abs=0.2)


def test_what_was_fitted_for_other_options_is_not_kept():
    X, y = rows(200)
    tuned = ce.CredalClassifier(ce.Forest(8), cv=3).fit(X, y)
    old = ce.load_model(ROOT / "tests/stored/calibrated")
    for model, options in [
        (tuned, {"cost": COST}),
        (tuned, {"utility": "u80"}),
        (pool().fit(X, y), {"coverage": 0.9}),
        (old, {"coverage": 0.5}),
    ]:
        with pytest.raises(ValueError, match=r"task\.calibrate"):
            model.deciding(**options)


@pytest.mark.parametrize(
    "model",
    [
        pool(),
        ce.CredalClassifier(ce.Forest(20), "kl", alpha=0.9, random_state=0),
        ce.CredalClassifier(ce.Forest(20), alpha=0.5, rule="hurwicz", random_state=0),
        ce.CautiousForest(ce.Forest(20), random_state=0),
    ],
    ids=["pool", "credal", "not nested", "cautious"],
)
def test_fresh_labels_bring_the_coverage_back_after_a_shift(model, tmp_path):
    model, later = clone(model).fit(*rows(400)), rows(2000, 100, shift=1.5)
    assert covered(model, *later) < 0.85
    calibrated = [model.calibrated_on(*rows(800, seed, shift=1.5)) for seed in range(1, 13)]
    assert np.mean([covered(each, *later) for each in calibrated]) == pytest.approx(0.9, abs=0.02)
    ce.save_model(last := model.calibrated_on(*rows(800, 1, 1.5), 0.8, cost=COST), tmp_path)
    assert_frame_equal(
        ce.load_model(tmp_path).predict_frame(later[0]), last.predict_frame(later[0])
    )
    assert last.held_out_scores_["rows"] == 800


@pytest.mark.parametrize("key", ["task.utility", "task.coverage_by"])
def test_only_a_saved_model_has_options_to_keep(refusal, files, key):
    assert "needs task.from" in refusal("task=predict", "dataset=train.csv", f"{key}=null")


def test_the_command_calibrates_a_saved_model_and_keeps_it(run, refusal, files):
    run("task=train", "dataset=train.csv", "distance=kl", *SMALL, "out=model")
    predict = "task=predict", "task.from=model", "task.input=new.csv"
    assert "task.calibrate=FILE" in refusal(*predict, "task.cost=costs.csv")
    assert "needs a coverage" in refusal(*predict, "task.calibrate=fresh.csv")
    fresh = pd.read_csv("fresh.csv")
    fresh.replace({"c": "d"}).to_csv("strange.csv", index=False)
    fresh.drop(columns="y").to_csv("bare.csv", index=False)
    assert "such as 'd'" in refusal(*predict, "task.calibrate=strange.csv", "task.coverage=0.9")
    assert "needs labels" in refusal(*predict, "task.calibrate=bare.csv", "task.coverage=0.9")

    run(*predict, "task.calibrate=fresh.csv", "task.coverage=0.9", "out=again")
    run("task=predict", "task.from=again", "task.input=new.csv")
    assert Path("again/predictions.csv").read_bytes() == Path("out/predictions.csv").read_bytes()
    in_python = ce.load_model("model").calibrated_on(fresh, fresh.y, 0.9)
    written = pd.read_csv("out/predictions.csv")
    assert_array_equal(written["set"], in_python.predict_frame(pd.read_csv("new.csv"))["set"])
