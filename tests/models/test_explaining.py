"""Which columns matter, in all and for each row."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import credal_exp as ce
from tests.helpers import QUICK, ROOT

CAUSES = {"age", "town", "note"}


def customers(n, seed=0):
    """A number, a category and a word make the label. Three more columns are noise."""
    random = np.random.default_rng(seed)
    words, is_angry = (
        [a + b for a in "bcdfgh" for b in ("ay", "ell", "int", "op", "um", "orn")],
        random.random(n) < 0.3,
    )
    notes = [" ".join([*random.choice(words, 4), "angry" if a else "fine"]) for a in is_angry]
    X = pd.DataFrame(
        {
            "height": random.normal(size=n).round(3),
            "age": random.normal(40, 10, n).round(1),
            "colour": random.choice(["red", "blue"], n),
            "town": random.choice(["Ely", "Bath", "York"], n, p=[0.6, 0.2, 0.2]),
            "note": notes,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=n), "D"),
        }
    )
    risk = (
        (X.age - 40) / 5 + 4 * (X.town == "York") + 4 * is_angry - 2 + random.logistic(size=n) / 2
    )
    return X, np.where(risk > 0, "leaves", "stays")


def own_pipeline():
    steps = make_column_transformer((OneHotEncoder(), ["town", "colour"]), ("passthrough", ["age"]))
    return make_pipeline(steps, LogisticRegression(max_iter=500))


@pytest.mark.parametrize(
    ("model", "causes"),
    [
        (ce.CalibratedSetClassifier(12), CAUSES),
        (ce.CredalClassifier(ce.Forest(30), alpha=0.5), CAUSES),
        (ce.NDCClassifier([own_pipeline(), own_pipeline()]), CAUSES - {"note"}),
    ],
    ids=["pool", "forest", "pipeline"],
)
def test_explanations_name_the_columns_that_made_the_labels(model, causes):
    model, (new, truth) = (
        clone(model).set_params(random_state=0).fit(*customers(800)),
        customers(300, 1),
    )
    assert set(model.importance(new, truth).index[: len(causes)]) == causes
    changes = model.explain(new.set_axis(new.index + 5))
    assert list(changes) == list(new) and list(changes.index) == list(new.index + 5)
    assert set(changes.abs().mean().nlargest(len(causes)).index) == causes


def test_a_reason_is_what_a_typical_value_would_take_away(tmp_path):
    (X, y), (new, _) = customers(401), customers(50, 1)
    ce.save_model(model := ce.CalibratedSetClassifier(8, random_state=0).fit(X, y), tmp_path)
    best = np.arange(50), np.searchsorted(model.classes_, model.predict(new))
    for name, typical in {"age": X.age.median(), "town": "Ely", "note": ""}.items():
        lost = model.predict_proba(new) - model.predict_proba(new.assign(**{name: typical}))
        assert_allclose(model.explain(new)[name], lost[best], atol=1e-4)
    assert_frame_equal(ce.load_model(tmp_path).explain(new), model.explain(new))


@pytest.mark.filterwarnings("ignore:Cells with a category")
def test_arrays_are_explained_by_place_and_what_cannot_be_is_refused():
    X = np.random.default_rng(0).integers(10, size=(300, 3))
    model = ce.NDCClassifier(ce.Forest(20), random_state=0).fit(X, X[:, 1] > 6)
    assert model.explain(X).abs().mean().idxmax() == 1
    with pytest.raises(ValueError, match="dense"):
        model.explain(csr_array(X))
    with pytest.raises(ValueError, match=r"0\.3\.0"):
        ce.load_model(ROOT / "tests/stored/credal").explain(
            pd.read_csv(ROOT / "tests/stored/new.csv")
        )


@pytest.mark.slow
def test_the_command_explains_a_new_model_and_a_saved_one(run):
    (X, y), (new, _) = customers(800), customers(100, 1)
    X.assign(y=y).to_csv("train.csv", index=False)
    new.to_csv("new.csv", index=False)
    predict = "task=predict", "task.input=new.csv", "task.explain=true"
    run(*predict, "dataset=train.csv", *QUICK)
    importance, rows = pd.read_csv("out/importance.csv"), ce.load_run("out")["predictions"]
    assert set(importance.column[:3]) == CAUSES and len(importance) == 6
    first = rows.reasons[(new.town == "York") & (new.age > 40) & ~new.note.str.contains("angry")]
    assert first.str.startswith("town = York (+").mean() > 0.5
    assert rows.reasons.str.count(" = ").max() <= 3
    assert "not what causes a class" in Path("out/report.html").read_text("utf-8")

    run("task=train", "dataset=train.csv", *QUICK, "out=model")
    run(*predict, "task.from=model", "out=later")
    assert Path("later/predictions.csv").read_bytes() == Path("out/predictions.csv").read_bytes()
    assert not Path("later/importance.csv").exists()
