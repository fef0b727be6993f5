"""Saved models give what the fitted ones gave, in this release and every later one."""

import json
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import credal_exp as ce
from credal_exp.credal.conformal import Conformal
from credal_exp.credal.rules import BestClass
from credal_exp.errors import UserError
from credal_exp.models.saved.files import write_files
from credal_exp.models.saved.packing import from_format_1
from tests.helpers import ROOT

STORED = ROOT / "tests/stored"
COSTS = [[0, 1, 1], [1, 0, 1], [9, 9, 0]]
METHODS = ("predict", "predict_set", "predict_proba", "predict_members", "unfamiliarity")
MODELS = [
    ce.CalibratedSetClassifier(5, "u80", cost=COSTS),
    ce.CalibratedSetClassifier(5, coverage=0.99, coverage_by="class"),
    ce.CredalClassifier(ce.Forest(9), "kl", cv=KFold(3), credal_set="interval", cost=COSTS),
    ce.CredalClassifier(ce.Forest(4), "js", coverage=0.8, weights=[1, 2, 3, 4]),
    ce.CredalClassifier(ce.CalibratedSetClassifier(5), "l1", "oob", rule="hurwicz"),
    ce.NDCClassifier(ce.Forest(9)),
    ce.CautiousForest(ce.Forest(9)),
]


@pytest.fixture
def table(iris):
    """Irises with text, dates and gaps."""
    random = np.random.default_rng(0)
    return iris.drop(columns="species").assign(
        sepal=iris.sepal.mask(random.random(150) < 0.1),
        bed=random.choice(["north", "süd", None], 150),
        picked=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(90, size=150), "D"),
        note=[
            f"{name[:3]} seen by the {word} gate"
            for name, word in zip(iris.species, random.integers(200, size=150), strict=True)
        ],
        species=iris.species,
    )


def assert_alike(model, other, X):
    assert type(other) is type(model)
    assert other.classes_.dtype == model.classes_.dtype
    for method in METHODS:
        assert_array_equal(getattr(other, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize("model", MODELS)
def test_a_loaded_model_is_the_fitted_one(model, table, tmp_path):
    X = table.drop(columns="species")
    fitted = clone(model).fit(X[::2], table.species[::2])
    ce.save_model(fitted, tmp_path / "model")
    assert_alike(fitted, ce.load_model(tmp_path / "model"), X)
    ce.save_model(ce.load_model(tmp_path / "model"), tmp_path / "again")
    for name in ("model.json", "model.npz"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "model" / name).read_bytes()


@pytest.mark.parametrize(
    "form", [np.float32, csr_matrix, lambda X: X * 1e-60, lambda X: X.astype(int)]
)
@pytest.mark.parametrize(
    "labels", [[3, 5, 7], [True, False, True], ["a", "b", "é"], [1.0, 2.0, 4.0]]
)
def test_arrays_and_labels_of_any_type(form, labels, iris, tmp_path):
    X = form(iris.iloc[:, :4].to_numpy())
    fitted = ce.CalibratedSetClassifier(3).fit(X, np.repeat(labels, 50))
    ce.save_model(fitted, tmp_path)
    assert_alike(fitted, ce.load_model(tmp_path), X)


@pytest.mark.parametrize(
    "model",
    [
        ce.CredalClassifier(ExtraTreesClassifier(3), alpha=0.5),
        ce.CredalClassifier(ce.Forest(3), rule=lambda members: members.mean(axis=1) >= 0),
        ce.NDCClassifier(ce.Forest(3), utility=lambda k: 1 / k),
    ],
)
def test_what_would_need_a_pickle_is_refused_and_loses_nothing(model, Xy, tmp_path):
    with pytest.raises(NotFittedError):
        ce.save_model(model, tmp_path)
    ce.save_model(ce.CautiousForest(ce.Forest(3)).fit(*Xy), tmp_path)
    with pytest.raises(ValueError, match="only the calibrated pool and the compiled forest"):
        ce.save_model(clone(model).fit(*Xy), tmp_path)
    assert isinstance(ce.load_model(tmp_path), ce.CautiousForest)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "task.coverage=0.8 task.coverage_by=class task.cost=costs.csv",
        "distance=kl ensemble.n_estimators=12 task.cost=costs.csv",
        "task.model=calibrated-denoised ensemble.n_estimators=5",
        "ensemble=calibrated ensemble.n_estimators=5 task.tuning=oob rule=max",
    ],
)
@pytest.mark.slow
def test_a_saved_model_gives_the_bytes_of_the_direct_run(run, table, options):
    table[::2].to_csv("train.csv", index=False, sep=";", decimal=",")
    table[1::2].to_csv("new.csv", index_label="id", sep=";", decimal=",")
    pd.DataFrame(COSTS, *[table.species.unique()] * 2).to_csv("costs.csv")
    learn = "dataset=train.csv", *options.split()
    predict = "task=predict", "task.input=new.csv", "task.keep=id", "task.threshold=0.3"
    run(*predict, *learn, "out=direct")
    run("task=train", *learn, "out=model")
    Path("train.csv").unlink()
    assert "Held-out rows" in run(*predict, "task.from=model")
    for name in ("predictions", "summary", "by_class", "label_next"):
        assert Path(f"out/{name}.csv").read_bytes() == Path(f"direct/{name}.csv").read_bytes()

    loaded, written = ce.load_model("model"), pd.read_csv("out/predictions.csv")
    new = table[1::2].iloc[:, ::-1]
    refitted = clone(loaded).fit(table[::2].drop(columns="species"), table.species[::2])
    for model, rows in [(loaded, new), (refitted, table[1::2].drop(columns="species"))]:
        assert_array_equal(model.predict_set(rows), written.filter(regex="^in_"))
        assert_allclose(model.unfamiliarity(rows), written.unfamiliar, atol=1e-6)


def test_the_command_takes_a_model_from_python(run, refusal, Xy):
    X, y = Xy
    X.to_csv("new.csv", index=False)
    ce.save_model(ce.NDCClassifier(ce.Forest(5)).fit(X.to_numpy(), y), "model")
    predict = "task=predict", "task.from=model", "task.input=new.csv"
    assert "fitted on an array" in refusal(*predict)
    ce.save_model(model := ce.NDCClassifier(ce.Forest(5)).fit(X, y), "model")
    assert "task.calibrate=FILE" in refusal(*predict, "task.coverage=0.9")
    assert "The model is “ndc”" in run(*predict)
    assert_array_equal(pd.read_csv("out/predictions.csv").prediction, model.predict(X))


@pytest.mark.parametrize(
    "option", ["ensemble=extra_trees", "ensemble.criterion=entropy", "task.model=ndc"]
)
def test_train_refuses_before_it_fits(refusal, iris, option):
    iris.to_csv("train.csv", index=False)
    assert "task=train" in refusal("task=train", "dataset=train.csv", option)


@pytest.mark.parametrize(
    ("predictions", "rows", "options"),
    [
        ("calibrated/predictions.csv", "new.csv", []),
        ("credal/predictions.csv", "new.csv", []),
        ("postcodes/predictions.csv", "postcodes/new.csv", []),
        ("tickets/predictions.csv", "tickets/new.csv", ["task.explain=true"]),
        ("tickets/discounted.csv", "tickets/new.csv", ["task.utility=discounted"]),
        ("conformal/predictions.csv", "conformal/new.csv", ["task.explain=true"]),
    ],
)
def test_models_of_earlier_releases_still_give_their_predictions(run, predictions, rows, options):
    path = STORED / predictions
    run("task=predict", f"task.from={path.parent}", f"task.input={STORED / rows}", *options)
    expected = pd.read_csv(path)
    assert_frame_equal(pd.read_csv("out/predictions.csv")[expected.columns], expected, atol=1e-5)


def stored(name):
    with np.load(STORED / name / "model.npz") as file:
        record, arrays = json.loads((STORED / name / "model.json").read_text()), dict(file)
    return record | {"model": from_format_1(record["model"], arrays)}, arrays


@pytest.mark.parametrize("file", ["model.json", "model.npz"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b.replace(b"a1", b"a2"), None],
)
def test_a_damaged_file_gets_a_message(refusal, file, damage):
    record, arrays = stored("credal")
    write_files(record["model"], arrays, Path("model"))
    path = Path("model", file)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    message = refusal("task=predict", "task.from=model", f"task.input={STORED / 'new.csv'}")
    assert "is damaged" in message or "has no model.json" in message


def test_a_newer_format_and_a_pickle_are_refused(tmp_path):
    record, arrays = stored("credal")
    write_files(record["model"], arrays | {"a0": np.array([print])}, tmp_path)
    with pytest.raises(UserError, match="allow_pickle=False"):
        ce.load_model(tmp_path)
    (tmp_path / "model.json").write_text('{"format": 3}')
    with pytest.raises(UserError, match="newer format 3; upgrade"):
        ce.load_model(tmp_path)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("roots", -1), ("roots", 10**6), ("feature", 10**6), ("feature", -2), ("size", 0)],
        *[("link", 0), ("link", -1), ("link", 10**6), ("starts", 1), ("first_class", 1)],
        *[("shares", 0.123), ("threshold", np.nan)],
    ],
)
def test_a_wrong_index_with_a_right_digest_reaches_no_kernel(field, value, tmp_path, monkeypatch):
    monkeypatch.setattr("credal_exp.ensembles.forest.compiled.route", pytest.fail)
    record, arrays = stored("credal")
    arrays[record["model"]["model"]["members"]["ensemble"]["nodes"][field]["name"]].flat[0] = value
    write_files(record["model"], arrays, tmp_path)
    with pytest.raises(UserError, match=r"damaged: .*(nodes|forest)"):
        ce.load_model(tmp_path)


def leaves(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(value) if isinstance(value, dict | list) else [(tree, key)]


@pytest.mark.parametrize("name", ["calibrated", "credal"])
@settings(max_examples=120)
@given(seed=st.integers(0, 2**32), value=st.sampled_from([-1, 0, 3, 10**9, 1e29, None, "a0"]))
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Cells with a category")
@pytest.mark.slow
def test_any_change_with_a_right_digest_gives_a_message_or_sets(name, seed, value, tmp_path):
    random, (record, arrays) = np.random.default_rng(seed), deepcopy(stored(name))
    places, key = list(leaves(record["model"]["model"])), random.choice(list(arrays))
    if seed % 3 == 0:
        owner, key = places[random.integers(len(places))]
        owner[key] = value
    elif isinstance(value, int) and arrays[key].size:
        arrays[key].flat[random.integers(arrays[key].size)] = np.array(value).astype(
            arrays[key].dtype
        )
    else:
        arrays[key] = np.delete(arrays[key], slice(1), random.integers(arrays[key].ndim))
    write_files(record["model"], arrays, tmp_path)
    try:
        model = ce.load_model(tmp_path)
    except UserError as error:
        assert "is damaged" in str(error)
    else:
        assert model.predict_set(pd.read_csv(STORED / "new.csv")).any(axis=1).all()


def test_a_model_is_saved_with_the_parameters_that_it_was_fitted_with(Xy, tmp_path):
    model = ce.CredalClassifier(ce.Forest(3), alpha=0.5).fit(*Xy)
    ce.save_model(model.set_params(coverage=0.9, ensemble__n_estimators=7), tmp_path)
    ce.save_model(ce.load_model(tmp_path).set_params(alpha=0.1), tmp_path)
    loaded = ce.load_model(tmp_path)
    assert (loaded.coverage, loaded.ensemble.n_estimators, loaded.alpha) == (None, 3, 0.5)
    assert model.coverage == 0.9


def test_a_model_can_be_loaded_while_others_are_saved(Xy, tmp_path):
    models = [ce.NDCClassifier(ce.Forest(n)).fit(*Xy) for n in (2, 3)]
    ce.save_model(models[0], tmp_path)
    with ThreadPoolExecutor(2) as threads:
        saves, sizes = [threads.submit(ce.save_model, m, tmp_path) for m in models * 40], set()
        while not all(save.done() for save in saves):
            sizes.add(ce.load_model(tmp_path).ensemble.n_estimators)
    assert [save.result() for save in saves] == [None] * 80
    assert sizes == {2, 3}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "model.npz"]


@pytest.mark.parametrize("change", [{}, {"n_features": 10**10}, {"class_type": "U500000000"}])
def test_nothing_is_unpacked_beyond_the_size_of_the_files(change, tmp_path, monkeypatch):
    record, arrays = stored("credal")
    if not change:
        monkeypatch.setattr(np, "savez", np.savez_compressed)
        arrays["more"] = np.zeros(10**6)
    write_files(record["model"] | change, arrays, tmp_path)
    monkeypatch.setattr(np, "load", pytest.fail)
    with pytest.raises(UserError, match="the limit is its files' own size"):
        ce.load_model(tmp_path)


def test_conformal_sets_of_format_1_always_hold_the_best_class():
    rule = {"is": "best class", "distance": {"is": "sqe"}, "costs": None, "weights": None}
    tree = {"is": "conformal", "rule": rule, "levels": [0.0], "thresholds": [0.1, 0.5]}
    assert from_format_1(tree, {})["always_best"]
    scores, thresholds = np.array([[0.2, 0.3]]), np.array(tree["thresholds"])
    sets = [
        Conformal(BestClass(), [], thresholds, 0.9, "class", always).within(scores)
        for always in (True, False)
    ]
    assert_array_equal(sets, [[[True, True]], [[False, True]]])
