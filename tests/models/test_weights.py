"""Row weights, in fitting and in scores."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import credal_exp as ce
from credal_exp.credal.conformal import threshold
from tests.helpers import QUICK, csv_bytes

SAMPLED = np.array([0.12, 0.4, 1])  # the share of each class that a survey takes
MODELS = {
    "pool": ce.CalibratedSetClassifier(20, random_state=0),
    "credal": ce.CredalClassifier(ce.Forest(30), alpha="oob", cv=3, random_state=0),
    "bagged": ce.NDCClassifier(GaussianNB(), random_state=0),
    "list": ce.NDCClassifier([GaussianNB(), make_pipeline(StandardScaler(), LogisticRegression())]),
    "extra trees": ce.NDCClassifier(ExtraTreesClassifier(30, min_samples_leaf=20), random_state=0),
}


def population(n, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4)).round(4)
    return X, random.multinomial(1, softmax(X[:, :3] + [2, 0.7, -0.7], axis=1)).argmax(axis=1)


def survey(n, seed=0):
    X, y = population(n, seed)
    kept = np.random.default_rng([seed, 1]).random(n) < SAMPLED[y]
    return X[kept], y[kept], 1 / SAMPLED[y[kept]]


def write_survey(path, n, seed=0):
    X, y, weights = survey(n, seed)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=y, w=weights)
    table.to_csv(path, index=False)
    return table


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.slow
def test_weights_give_the_populations_shares_and_scores(model):
    (X, y, weights), (new, truth) = survey(15_000), population(10_000, 1)
    shares, fitted = np.bincount(truth) / len(truth), clone(model).fit(X, y, sample_weight=weights)
    assert abs(np.mean(y == 2) - shares[2]) > 0.15
    # A tree splits where it has many distinct rows, which favours the light ones a little.
    tolerance = 0.05 if isinstance(model.ensemble, ce.Forest) else 0.03
    assert_allclose(fitted.predict_proba(new).mean(axis=0), shares, atol=tolerance)
    delivered = ce.u65_scorer(fitted, new, truth)
    assert fitted.held_out_scores_["u65"] == pytest.approx(delivered, abs=0.03)


@pytest.mark.parametrize("model", list(MODELS.values())[:3], ids=list(MODELS)[:3])
def test_equal_weights_change_nothing_and_a_weight_of_zero_leaves_a_row_out(model):
    X, y = population(150, 0)
    plain = clone(model).fit(X[:120], y[:120]).predict_frame(X)
    for rows, weights in (120, np.full(120, 0.3)), (150, 7 * (np.arange(150) < 120)):
        weighted = clone(model).fit(X[:rows], y[:rows], sample_weight=weights)
        assert_frame_equal(weighted.predict_frame(X), plain)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_the_weighted_forest_is_scikit_learns(class_weight):
    (X, y), weights = population(200, 0), np.random.default_rng(0).integers(4, size=200)
    options = {"min_samples_leaf": 5, "class_weight": class_weight, "random_state": 0}
    ours, theirs = (
        c(10, **options).fit(X, y, weights) for c in (ce.Forest, RandomForestClassifier)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@given(st.lists(st.integers(1, 5), min_size=1, max_size=30), st.sampled_from([0.5, 0.75, 0.875]))
def test_the_threshold_counts_a_row_as_often_as_its_weight(weights, coverage):
    scores = np.random.default_rng(0).random(len(weights))
    repeated = np.append(np.sort(scores.repeat(weights)), [np.inf] * max(weights))
    expected = repeated[int(np.ceil(coverage * len(repeated))) - 1]
    assert threshold(scores, np.arange(len(scores)), np.array(weights) / 3, coverage) == expected


def test_a_coverage_holds_in_the_population():
    model, (new, truth) = ce.NDCClassifier(GaussianNB()).fit(*survey(2000)[:2]), population(4000, 1)
    found = []
    for X, y, weights in (survey(2000, seed) for seed in range(2, 12)):
        sets = model.calibrated_on(X, y, 0.9, sample_weight=weights).predict_set(new)
        found.append(sets[np.arange(len(truth)), truth].mean())
    assert 0.89 < np.mean(found) < 0.92


@pytest.mark.parametrize(
    ("weight", "problem"),
    [(-1, "negative"), (np.nan, "missing"), (np.inf, "infinite"), (0, "zero")],
)
def test_wrong_weights_are_named(refusal, weight, problem):
    table = write_survey("survey.csv", 200)
    table.loc[3 if weight else slice(None), "w"] = weight
    with pytest.raises(ValueError, match=problem):
        ce.NDCClassifier().fit(table[["a", "b"]], table.y, sample_weight=table.w)
    table.to_csv("survey.csv", index=False)
    message = refusal("dataset=survey.csv", "weight=w")
    assert f"row {5 if weight else 2}, column 'w'" in message
    assert problem.replace("missing", "gap") in message


def test_a_classifier_that_takes_no_weights_is_named():
    X, y, weights = survey(200)
    with pytest.raises(ValueError, match=r"KNeighborsClassifier\.fit takes no sample_weight"):
        ce.NDCClassifier([GaussianNB(), KNeighborsClassifier()]).fit(X, y, sample_weight=weights)


@pytest.mark.slow
def test_the_command_weighs_every_score(run):
    write_survey("survey.csv", 1500)
    write_survey("test.csv", 1500, seed=1)
    test, same = (
        pd.read_csv("test.csv"),
        ("dataset=survey.csv", "weight=w", "test=test.csv", *QUICK),
    )
    assert "with 4 features" in run(*same, "distance=sqe", "task.extra=[ncc]")
    tables = ce.load_run("out")
    rows = tables["rows"].assign(w=lambda rows: test.w.to_numpy()[rows.row])
    rows["coverage"] = [truth in each for truth, each in zip(rows.truth, rows["set"], strict=True)]
    rows["mean_size"], summary = rows["set"].map(len), tables["summary"].set_index("predictor")
    for name, own in rows.groupby("predictor"):
        for measure in "coverage", "mean_size":
            assert summary[measure][name] == pytest.approx(
                np.average(own[measure], weights=own.w), 1e-5
            )
    assert summary.u65["majority"] == pytest.approx(np.average(test.y == 0, weights=test.w), 1e-5)
    accuracy = summary.ensemble_accuracy["ndc"]

    run("task=alpha", *same, "distance=sqe", "task.alphas=[1]")
    assert pd.read_csv("out/by_alpha.csv").coverage[0] == pytest.approx(accuracy, abs=0.01)
    run("task=reject", *same, "task.repeats=1")
    assert pd.read_csv("out/by_rejections.csv").accuracy[0] == pytest.approx(accuracy, 1e-5)
    run("task=sampling", *same, "task.repeats=1", "task.scores=sm", "task.batch=150")
    assert pd.read_csv("out/by_batch.csv").accuracy.iloc[-1] == pytest.approx(accuracy, abs=0.04)


def test_the_command_and_python_weigh_alike(run):
    write_survey("survey.csv", 800)
    new = write_survey("new.csv", 400, seed=1)
    run("task=train", "dataset=survey.csv", "weight=w", *QUICK, "out=model")
    run("task=predict", "task.from=model", "task.input=new.csv")
    table, written = pd.read_csv("survey.csv"), pd.read_csv("out/predictions.csv")
    model = ce.CalibratedSetClassifier(12, random_state=42)
    model.fit(table[list("abcd")], table.y, sample_weight=table.w)
    assert_array_equal(written["set"], model.predict_frame(new)["set"])
    held = written.filter(like="in_").to_numpy()[np.arange(len(new)), new.y]
    expected = np.average(held, weights=new.w)
    assert pd.read_csv("out/summary.csv").new_coverage[0] == pytest.approx(expected, 1e-5)


@pytest.mark.slow
def test_a_column_of_equal_weights_changes_no_file(run):
    write_survey("survey.csv", 500).assign(w=2.5).to_csv("survey.csv", index=False)
    same = "dataset=survey.csv", "distance=sqe", "task.folds=2", *QUICK
    run(*same, "weight=w")
    run(*same, "ignore=[w]", "out=plain")
    assert csv_bytes("out") == csv_bytes("plain")
