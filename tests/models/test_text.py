"""Learning from free text, from categories with many values, and from dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import credal_exp as ce
from tests.helpers import QUICK, load

pytestmark = pytest.mark.filterwarnings("ignore:Cells with a category")
SCRIPTS = {
    "latin": (" ", "the my since today please very again still crash refund"),
    "cyrillic": (" ", "мой очень снова сегодня когда опять ошибка возврат"),
    "chinese": ("", "我 的 今 天 请 很 又 还 是 在 了 不 错 退"),
}


def pool():
    return ce.CalibratedSetClassifier(15, random_state=0)


def forest():
    return ce.NDCClassifier(ce.Forest(30), random_state=0)


def messages(n, script="latin"):
    """One word in each message gives its class."""
    (space, words), random = SCRIPTS[script], np.random.default_rng(0)
    fillers, keys = np.split(words.split(), [-2])
    y = random.integers(2, size=n)
    texts = [space.join(random.permutation([keys[k], *random.choice(fillers, 7)])) for k in y]
    return pd.DataFrame({"message": texts}), y


def postcodes(n, seed, districts="ABCDEFGHJK"):
    """The district, which is the first two letters, gives the risk. Most postcodes are rare."""
    random = np.random.default_rng(seed)
    district = random.choice(list(districts), n)
    codes = [
        f"{d}X{number:02}" for d, number in zip(district, random.integers(60, size=n), strict=True)
    ]
    y = random.random(n) < np.where(district < "F", 0.9, 0.1)
    return pd.DataFrame({"postcode": codes, "age": random.normal(size=n)}), y


def assert_honest(model, X, y):
    """Announced and delivered u65 agree within three standard errors of a share of one half."""
    scores = model.held_out_scores_
    error = np.sqrt(0.25 / scores["rows"] + 0.25 / len(y))
    assert scores["u65"] == pytest.approx(ce.u65_scorer(model, X, y), abs=3 * error)


@pytest.mark.parametrize("make, least", [(pool, 0.98), (forest, 0.9)])
@pytest.mark.parametrize("script", SCRIPTS)
def test_one_word_gives_the_class_in_any_script(make, least, script):
    X, y = messages(500, script)
    assert ce.u65_scorer(make().fit(X[:300], y[:300]), X[300:], y[300:]) > least


@pytest.mark.parametrize(
    "pattern", ["u{}@example.org", "SN-{:05}", "Customer No {}", "INV 2024 {}", "患者{}"]
)
def test_identifiers_stay_out_unless_they_are_declared_text(pattern):
    X = pd.DataFrame({"who": map(pattern.format, range(100, 300))})
    X["x"] = np.random.default_rng(0).normal(size=200)
    y = np.arange(200) // 100
    with pytest.warns(UserWarning, match="identifier. To keep it, name it in text="):
        model = pool().fit(X, y)
    assert model.left_out_ == ["who"] and model.held_out_scores_["u65"] < 0.7
    assert pool().set_params(text=["who"]).fit(X, y).left_out_ == []


def test_an_unseen_postcode_gets_what_its_like_or_else_all_rows_would():
    model = pool().fit(*postcodes(1000, 0))
    assert_honest(model, *postcodes(4000, 1))
    new = pd.DataFrame({"postcode": ["AX77", "KX77", "ZZ99"], "age": 0.0})
    like_a, like_k, like_none = model.predict_proba(new)[:, 1]
    assert like_a > 0.7 and like_k < 0.3 and 0.3 < like_none < 0.7


@pytest.mark.parametrize("values", [np.arange(600) % 40, [f"P{i % 40}" for i in range(600)]])
def test_the_only_feature_is_no_identifier_for_telling_the_distinct_rows_apart(values):
    assert pool().fit(pd.DataFrame({"x": values}), np.arange(600) % 2).held_out_scores_["u65"] > 0.9


def test_many_categories_leak_no_label():
    X, y = postcodes(6000, 0)[0], np.random.default_rng(1).integers(2, size=6000)
    model = pool().fit(X[:2000], y[:2000])
    assert_honest(model, X[2000:], y[2000:])
    assert np.abs(model.predict_proba(X[2000:]) - 0.5).mean() < 0.05


@pytest.mark.parametrize("key", ["group", "time"])
@pytest.mark.slow
def test_values_that_new_rows_will_not_have_are_unseen_when_held_out_too(run, key):
    """Each batch has a name and a class of its own, and large batches are mostly of one class."""
    random = np.random.default_rng(0)
    classes = random.integers(2, size=400)
    batch = np.arange(400).repeat(np.where(classes, 9, 6))
    names = np.array(["".join(random.choice(list("abcdefghijklm"), 7)) for _ in classes])
    table = pd.DataFrame(
        {"batch": batch, "name": names[batch], "x": random.normal(size=len(batch))}
    )
    table["y"] = classes[batch]
    table[batch < 200].to_csv("train.csv", index=False)
    table[batch >= 200].to_csv("new.csv", index=False)
    run("task=predict", "dataset=train.csv", "task.input=new.csv", f"{key}=batch", *QUICK)
    summary = pd.read_csv("out/summary.csv").iloc[0]
    assert summary.held_out_u65 == pytest.approx(summary.new_u65, abs=0.05)


@pytest.mark.parametrize("make", [pool, forest])
@pytest.mark.parametrize("zone", [None, "Etc/GMT-9"])
@pytest.mark.parametrize(
    "rule", [lambda t: t.day_of_week > 4, lambda t: t.hour < 9, lambda t: t.month.isin([6, 7, 8])]
)
def test_a_date_gives_its_weekday_time_of_day_and_season(make, zone, rule):
    minutes = np.random.default_rng(0).integers(10**7, size=700)
    times = pd.Timestamp("1990", tz=zone) + pd.to_timedelta(minutes, "min")
    X, y = pd.DataFrame({"when": times}), rule(times)
    assert make().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.97


@pytest.mark.parametrize("long_code, kind", [("98146-1067", "text"), ("12-15", None)])
def test_codes_that_are_mostly_digits_are_categories(tmp_path, long_code, kind):
    codes = [*map(str, 98100 + np.arange(3000) % 50), long_code]
    pd.DataFrame({"zip": codes, "y": np.arange(3001) % 3}).to_csv(tmp_path / "t.csv", index=False)
    if kind:
        assert load(tmp_path / "t.csv").schema.features_[0].kind == kind
    else:
        with pytest.raises(ValueError, match="'12-15' is not a number"):
            load(tmp_path / "t.csv")


@pytest.mark.parametrize("make", [pool, forest])
def test_a_saved_model_holds_no_text_that_few_rows_have(make, tmp_path):
    X, y = messages(300)
    X["colour"] = ["vermilion"] * 4 + ["red", "blue"] * 148
    X["owner"] = [f"person{i // 3}@example.org" for i in range(300)]
    X.loc[:3, "message"] = "my secret is zanzibar"
    ce.save_model(model := make().fit(X, y), tmp_path)
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"blue" in stored
    for word in b"vermilion", b"example", b"zanzibar", b"crash":
        assert word not in stored
    assert_array_equal(ce.load_model(tmp_path).predict_members(X), model.predict_members(X))


@pytest.mark.parametrize("make", [pool, forest])
def test_oversampled_messages_are_copies_though_a_few_others_repeat(make):
    X, _ = messages(400)
    X = pd.concat([X[:300], X[:5], X[300:320].sample(300, replace=True, random_state=0)])
    assert make().fit(X, [0] * 305 + [1] * 300).held_out_scores_["u65"] < 0.7


@pytest.mark.parametrize(
    "task",
    [
        "task=setvalued distance=sqe task.folds=2 task.tuning=oob task.coverage=0.8",
        "task=setvalued distance=sqe task.tuning=oob test=t.csv copies=natural",
        "task=sampling task.repeats=1 task.folds=2 task.batch=40 ensemble=calibrated",
        "task=reject task.repeats=1",
        "task=predict task.input=t.csv task.model=sklearn.naive_bayes:GaussianNB",
    ],
)
@pytest.mark.slow
def test_every_task_takes_text(run, task):
    X, y = messages(120)
    X.assign(y=y).to_csv("t.csv", index=False)
    quick = ["n_jobs=1"] if "GaussianNB" in task else QUICK
    assert "by their words" in run("dataset=t.csv", "text=[message]", *task.split(), *quick)
