"""Users' predictors, rules, scores, ensembles and utilities, named as `module:name`."""

import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from credal_exp import load_run
from tests import plain
from tests.helpers import MINE, QUICK

SMALL = ("dataset=glass", "task.folds=3", *QUICK)


def by(column, file="summary"):
    table = pd.read_csv(f"out/{file}.csv")
    return {
        n: rows.drop(columns=column).reset_index(drop=True) for n, rows in table.groupby(column)
    }


@pytest.mark.slow
def test_copies_of_ndc_give_its_numbers_on_workers(run, write):
    methods = "rule=mine:bayes", "task.extra=[mine:forest]", "task.repeats=2"
    run(*SMALL, *methods, "noise=[0,0.25]", "n_jobs=2")
    for file in ("summary", "folds"):
        tables = by("predictor", file)
        assert set(tables) == {"top", "ndc", "crf", "ch0", "bayes", "forest"}
        assert tables["ndc"].equals(tables["bayes"])
        assert tables["ndc"].equals(tables["forest"])


@pytest.mark.parametrize(
    ("task", "file"), [("reject", "by_rejections"), ("sampling task.batch=20", "by_batch")]
)
@pytest.mark.slow
def test_a_copy_of_a_score_gives_its_curves(run, write, task, file):
    run(
        *f"task={task}".split(),
        *SMALL,
        "task.repeats=1",
        "noise=[0,0.25]",
        "task.scores=[cl,mine:cl]",
    )
    curves = by("score", file)
    pd.testing.assert_frame_equal(curves["cl"], curves["mine:cl"], atol=1e-6)


def test_a_score_of_ones_own_detects_unfamiliar_rows(run, write):
    run("task=ood", *SMALL, "task.scores=[cl,mine:cl]")
    assert_allclose(*pd.read_csv("out/summary.csv").auroc, atol=1e-3)


@pytest.mark.slow
def test_a_copy_of_the_ensemble_gives_its_numbers(run, write):
    run(*SMALL, "distance=kl", "noise=0.25", "out=ours")
    run(*SMALL[:2], "n_jobs=1", "distance=kl", "noise=0.25", "ensemble=mine:forest")
    assert Path("out/folds.csv").read_bytes() == Path("ours/folds.csv").read_bytes()


@pytest.mark.parametrize(
    "ensemble",
    ["mine:the_one", "sklearn.naive_bayes:GaussianNB ensemble.members=4 task.tuning=oob"],
)
@pytest.mark.slow
def test_other_ensembles_run_without_the_cautious_forest(run, write, ensemble):
    call = "dataset=wine", "task.folds=3", "distance=kl", "task.extra=[mine:the_one,mine:Plain]"
    assert "(crf) is left out" in run(*call, *f"ensemble={ensemble}".split(), "n_jobs=1")
    u65 = pd.read_csv("out/summary.csv").set_index("predictor").u65
    assert list(u65.index) == ["top", "ndc", "ch0", "kl-ead", "the_one", "Plain"]
    assert u65.min() > 0.9


@pytest.mark.slow
def test_a_rules_alpha_is_tuned_for_the_utility_and_calibrated(run, write):
    call = *SMALL, "rule=mine:near", "task.alphas=[0.01,0.5,1]"
    assert "pairs (%)" in run(*call, "task.utility=mine:pairs", "task.coverage=0.9")
    lenient = load_run("out")
    run(*call, "task.utility=discounted")
    strict = load_run("out")
    assert lenient["summary"].columns[3] == "pairs"
    alphas = [each["summary"].set_index("predictor").alpha["near"] for each in (lenient, strict)]
    assert alphas[0] < alphas[1]
    assert set(lenient["rows"].query("predictor == 'ndc'").set.map(len)) == {1, 2}
    assert set(strict["rows"].query("predictor == 'ndc'").set.map(len)) == {1}
    assert lenient["summary"].set_index("predictor").coverage["near@0.9"] > 0.85


@pytest.mark.slow
def test_a_users_ensemble_can_be_the_pool(run, write):
    write("import credal_exp\n\ndef make():\n    return credal_exp.CalibratedSetClassifier(5)\n")
    call = *SMALL[:2], "n_jobs=1", "distance=kl", "task.tuning=oob"
    run(*call, "ensemble=calibrated", "ensemble.n_estimators=5", "out=ours")
    run(*call, "ensemble=mine:make")
    assert Path("out/folds.csv").read_bytes() == Path("ours/folds.csv").read_bytes()


def test_own_methods_predict_and_decide(run, write, iris):
    iris.to_csv("t.csv", index=False)
    predict = "task=predict", "dataset=t.csv", "task.input=t.csv", "n_jobs=1"
    sets = []
    for way in ("task.model=mine:forest", "ensemble=mine:forest rule=mine:bayes"):
        run(*predict, *way.split())
        sets.append(pd.read_csv("out/predictions.csv").filter(regex="^in_"))
    forest = plain.forest(iris.iloc[:, :4].to_numpy(), np.repeat(range(3), 50), 12)
    members = plain.members_of(forest, iris.iloc[:, :4].to_numpy(), 3)
    np.save("members.npy", members)
    run("task=decide", "task.input=members.npy", "rule=mine:bayes")
    for each in (*sets, pd.read_csv("out/predictions.csv").filter(regex="^in_")):
        assert_array_equal(each, [plain.bayes_set(row.mean(axis=0)) for row in members])


def test_a_preset_gives_arguments(run, write):
    Path("p/experiment").mkdir(parents=True)
    Path("p/experiment/e.yaml").write_text(
        dedent("""\
        # @package _global_
        ensemble: {_target_: mine.forest, trees: 5}
        rule: [{_target_: mine.near, alpha: 1}]
        task:
          extra:
            - {_target_: mine.forest, trees: "${ensemble.trees}"}
            - _target_: sklearn.calibration.CalibratedClassifierCV
              estimator: {_target_: mine.forest, trees: 2}
              cv: 2
            - {_target_: mine.forest, trees: 1}
        """)
    )
    run("-cd", "p", "experiment=e", "dataset=wine", "task.folds=3", "ensemble.trees=7", "n_jobs=1")
    tables = by("predictor")
    assert tables["ndc"].equals(tables["forest(trees=7)"])
    assert tables["forest(trees=1)"].u65[0] < tables["ndc"].u65[0]
    assert tables["near"].determinacy[0] > 0.98
    assert tables["near"].alpha.isna().all()
    assert "CalibratedClassifierCV" in tables


@pytest.mark.usefixtures("without_report")
def test_an_edit_of_the_file_or_of_its_helper_is_noticed(run, write):
    call = *SMALL, "rule=mine:bayes"
    run(*call)
    write()
    assert "in the cache" in run(*call)
    write(mine=MINE.replace("round(12)", "round(11)"))
    assert "in the cache" not in run(*call)
    write(helper="def g65(k):\n    return 1.0 / k - 0.0 / k**2\n")
    assert "in the cache" not in run(*call)
    assert by("predictor")["bayes"].determinacy[0] == 1


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("from late import k", "late.py"),
        ("import late; k = late.k", "later.py"),
        ("from tools.late import k", "tools/later.py"),
        ("k = int(open('k.txt').read()[-1])", "k.txt"),
    ],
)
@pytest.mark.usefixtures("without_report")
def test_an_edit_of_a_file_that_a_function_imports_or_names_is_noticed(run, write, line, file):
    Path("tools").mkdir()
    Path("late.py").write_text("from later import k")
    Path("tools/late.py").write_text("from .later import k")
    for name in ("later.py", "tools/later.py", "k.txt"):
        Path(name).write_text("k = 0")
    for edit, is_cached in [("", False), ("", True), ("\nk = 1", False)]:
        for module in ("late", "later", "tools", "tools.late", "tools.later"):
            sys.modules.pop(module, None)
        if edit:
            Path(file).write_text(Path(file).read_text() + edit)
        write(f"def f(members):\n    {line}\n    return members[:, k] >= 0\n")
        assert ("in the cache" in run(*SMALL, "rule=mine:f")) == is_cached


CLASS = "class f:\n    def fit(self, X, y): pass\n    def {}(self, X):\n        return {}"


@pytest.mark.parametrize(
    ("key", "source", "line", "cause"),
    [
        ("rule", "import nowhere", 2, "No module named 'nowhere'"),
        ("rule", "def f(:", 2, "SyntaxError"),
        ("rule", "raise SystemExit", 2, "SystemExit"),
        ("rule", "def f(m):\n    return 1 // 0", 3, "ZeroDivisionError"),
        ("rule", "def f(m):\n    return m.reshape(7, 7)", 3, "cannot reshape"),
        ("rule", "def f(m, other):\n    pass", 2, "missing 1 required"),
        ("rule", "def f(m):\n    return m > 0", 2, "the shape (rows, classes)"),
        ("task.set", "def f(m, alpha):\n    return m", 2, "must give a CredalSet"),
        ("rule", "def f(m):\n    return m.mean(1) * np.nan", 2, "not NaN"),
        ("task=reject task.scores", "def f(m):\n    return m[:, 0]", 2, "the shape (rows,)"),
        ("task=reject task.scores", "def f(m):\n    return m[:, 0, 0] * np.nan", 2, "NaN"),
        ("task.utility", "def f(k):\n    return np.nan if k == 3 else 1", 2, "must be finite"),
        ("task.extra", "def f():\n    return 3", 2, "must give a classifier"),
        ("task.extra", CLASS.format("predict_set", "X > 0"), 2, "predict_set must give the shape"),
        ("task.extra", CLASS.format("predict_proba", "X[:, :3] * np.nan"), 2, "is NaN"),
        ("task.extra", CLASS.format("predict_proba", "X.nothing"), 5, "AttributeError"),
        ("ensemble", CLASS.format("predict_members", "X[:, None, :3] * np.nan"), 2, "is NaN"),
        ("ensemble", "def f():\n    return 3", 2, "must be a classifier"),
        ("distance", "def f(p, z):\n    return p", 2, "one scalar"),
    ],
)
def test_a_failing_method_is_named_with_its_line(refusal, write, key, source, line, cause):
    write(f"import numpy as np\n{source}\n")
    error = refusal(*f"{key}=mine:f".split(), "dataset=wine", "task.folds=2", "n_jobs=1")
    assert f"{key.split()[-1]}=mine:f failed at mine.py, line {line}" in error
    assert cause in error


def test_a_failure_on_a_worker_is_named_too(refusal, write):
    write(
        "from my_helper import g65\ndef f(members):\n    return g65(members)\n",
        "def g65(m):\n  m.x",
    )
    error = refusal("rule=mine:f", *SMALL, "n_jobs=2")
    assert "rule=mine:f failed at my_helper.py, line 2 (m.x): AttributeError" in error


def test_a_frozen_model_would_leak_and_is_refused(refusal, write):
    write(MINE + "from sklearn.frozen import FrozenEstimator as F\nf = lambda: F(forest())\n")
    for key in ("ensemble", "task.extra"):
        assert "it is frozen" in refusal(f"{key}=mine:f", "dataset=wine")
