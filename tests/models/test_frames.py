"""The command, Python and a saved model make the same of a table."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score

import credal_exp as ce

pytestmark = pytest.mark.filterwarnings("ignore:Left out column", "ignore:Cells with a category")

MODELS = {
    "ensemble.n_estimators=6": ce.CalibratedSetClassifier(6),
    "ensemble.n_estimators=6 task.coverage=0.8": ce.CalibratedSetClassifier(6, coverage=0.8),
    "ensemble.n_estimators=9 distance=kl": ce.CredalClassifier(ce.Forest(9), "kl"),
    "ensemble.n_estimators=9 task.alpha=0.3 task.set=interval": ce.CredalClassifier(
        ce.Forest(9), alpha=0.3, credal_set="interval"
    ),
}


def export(seed, n_rows=150, n_classes=11):
    """Rows that are sorted by their numbered class, with identifiers, text, dates and gaps."""
    random = np.random.default_rng(seed)
    y = np.sort(np.arange(n_rows) % n_classes) + 1
    days = pd.to_timedelta(20 * y + random.integers(60, size=n_rows), "D")
    X = pd.DataFrame(
        {
            "customer_id": np.arange(n_rows) + 1000 * seed,
            "size": pd.Series(y + random.normal(size=n_rows)).mask(random.random(n_rows) < 0.1),
            "mail": [f"{seed}.{i}@example.org" for i in range(n_rows)],
            "colour": random.choice(["red", "grün", None, f"hue {seed}"], n_rows),
            "seen": pd.Timestamp("2020-01-01") + days,
        }
    )
    return X, y


@settings(max_examples=10)
@given(
    seed=st.integers(0, 1000),
    n_classes=st.integers(10, 13),
    options=st.sampled_from(list(MODELS)),
    has_costs=st.booleans(),
)
@pytest.mark.slow
def test_the_command_python_and_a_saved_model_agree(
    run, monkeypatch, tmp_path, seed, n_classes, options, has_costs
):
    monkeypatch.chdir(tempfile.mkdtemp(dir=tmp_path))
    (X, y), (new, truth) = export(seed, 150, n_classes), export(seed + 1, 40, n_classes)
    new.loc[3, ["size", "colour", "seen"]] = None
    X.assign(y=y).to_csv("train.csv", index=False)
    new.assign(y=truth).to_csv("new.csv", index=False)
    random, model = np.random.default_rng(seed), clone(MODELS[options]).set_params(random_state=42)
    learn = ["dataset=train.csv", *options.split(), *["task.cost=costs.csv"] * has_costs]
    if has_costs:
        labels = random.permutation(n_classes) + 1
        costs = random.integers(1, 9, (n_classes, n_classes)) * (1 - np.eye(n_classes))
        model.set_params(cost=pd.DataFrame(costs, labels, labels)).cost.to_csv("costs.csv")
    run("task=predict", "task.input=new.csv", "n_jobs=1", *learn)
    run("task=train", "out=trained", "n_jobs=1", *learn)
    written, summary = pd.read_csv("out/predictions.csv"), pd.read_csv("out/summary.csv").iloc[0]
    assert written.set_size[3] == n_classes

    ce.save_model(model.fit(X, y), "saved")
    trained = ce.load_model("trained")
    for each in (model, ce.load_model("saved"), trained, clone(trained).fit(X, y)):
        frame = each.predict_frame(new.iloc[:, :0:-1]).astype({"prediction": int})
        assert_frame_equal(frame, written, check_dtype=False, atol=1e-6)
        assert_array_equal(each.predict(new).astype(int), written.prediction)
        assert_array_equal(each.predict_set(new), written.filter(regex="^in_"))
        assert_allclose(each.predict_credal_set(new).upper, written.filter(regex="^up"), atol=1e-6)
        assert each.left_out_ == ["customer_id", "mail"]
        assert ce.u65_scorer(each, new, truth) == pytest.approx(summary.new_u65, abs=1e-6)
        scores = {name: summary[f"held_out_{name}"] for name in each.held_out_scores_}
        assert each.held_out_scores_ == pytest.approx(scores, rel=1e-5)


def test_identifiers_are_left_out_with_a_warning_and_never_saved(tmp_path):
    X, y = export(0)
    with pytest.warns(UserWarning, match="Left out column '(customer_id|mail)'") as caught:
        model = ce.NDCClassifier(ce.Forest(9), random_state=0).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__] * 2
    ce.save_model(model, tmp_path)
    assert "example.org" not in Path(tmp_path, "model.json").read_text()
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        by_position = model.predict(X.to_numpy())
    assert_array_equal(by_position, model.predict(X.drop(columns=model.left_out_)))
    assert clone(model).set_params(numeric=["customer_id"]).fit(X, y).left_out_ == ["mail"]
    assert clone(model).fit(X[["customer_id"]].to_numpy(), y).left_out_ == []


def test_the_reading_options_settle_what_a_frame_leaves_open():
    X = pd.DataFrame(
        {"when": ["01/02/2020", "02/01/2020"], "price": ["1,250", "2,500"], "k": [1, 2]}
    )
    X, y = X.iloc[[0, 1] * 10], [0, 1] * 10
    model = ce.NDCClassifier(ce.Forest(3), categorical=["k"])
    for advice, option in (("decimal=", {"decimal": "comma"}), ("dayfirst=", {"dayfirst": True})):
        with pytest.raises(ValueError, match=advice):
            model.fit(X, y)
        model.set_params(**option)
    assert model.fit(X, y).schema_.transform(X[:1]).tolist() == [[7305 + 31, 1.25, 0]]
    with pytest.raises(ValueError, match="name columns of a data frame"):
        model.fit(np.eye(20), y)


def test_integer_names_are_matched_too(Xy, tmp_path):
    X = Xy[0].set_axis([3, 0, 1, 2], axis=1)
    model = ce.NDCClassifier(ce.Forest(5)).fit(X, Xy[1])
    ce.save_model(model, tmp_path)
    for each in (model, ce.load_model(tmp_path)):
        assert_array_equal(each.predict_proba(X[[0, 1, 2, 3]]), model.predict_proba(X.to_numpy()))


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "bool", "int8[pyarrow]", "category"])
def test_labels_keep_their_type(Xy, dtype):
    y = pd.Series(np.arange(150) // 75).astype(dtype)
    model = ce.NDCClassifier(ce.Forest(5)).fit(Xy[0], y)
    assert model.classes_.dtype.kind == ("b" if "bool" in dtype else "i")
    assert set(model.predict_frame(Xy[0]).columns) >= {f"p_{label}" for label in y}


def test_a_blank_row_has_every_distribution_even_with_few_members():
    X, y = export(0)
    model = ce.CredalClassifier(ce.Forest(3), alpha=0.5).fit(X, y)
    credal = model.predict_credal_set(X[:1].reindex([0, 1]))
    assert (credal.lower[1].max(), credal.upper[1].min()) == (0, 1)
    assert_array_equal(credal.e_admissible(), [model.predict_set(X[:1])[0], [True] * 11])


def test_held_out_scores_are_those_of_fresh_folds_and_stay_out_of_a_pickle():
    X, y = export(0, 3000)
    X, model = X[["size"]].dropna(), ce.NDCClassifier(ce.Forest(9), random_state=0)
    y, folds = y[X.index], KFold(5, shuffle=True, random_state=1)
    expected = cross_val_score(model, X, y, cv=folds, scoring=ce.u65_scorer).mean()
    assert pickle.loads(pickle.dumps(model.fit(X, y))).held_out_scores_["rows"] == 0
    assert model.held_out_scores_["u65"] == pytest.approx(expected, abs=0.02)
    assert pickle.loads(pickle.dumps(model)).held_out_scores_["rows"] == len(y)


def test_held_out_scores_keep_to_a_splitter():
    X, y = np.arange(300.0)[:, None], np.arange(300) // 20 % 2  # only neighbours tell the class
    model = ce.CredalClassifier(ce.Forest(9), alpha=0.9, cv=TimeSeriesSplit(4), random_state=0)
    scores = model.fit(X, y).held_out_scores_
    assert scores["rows"] == 240
    assert scores["u65"] < 0.66


def test_the_command_writes_a_python_models_labels_whole(run, Xy):
    X, y = Xy[0], np.arange(150) // 75 + 12345678.0
    ce.save_model(ce.NDCClassifier(ce.Forest(5)).fit(X, y), "model")
    X.to_csv("new.csv", index=False)
    run("task=predict", "task.from=model", "task.input=new.csv")
    assert set(pd.read_csv("out/predictions.csv").prediction) == set(y)
