"""Large and awkward inputs give what small ones do, in little memory and on any threads."""

import os
import re
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from openpyxl import Workbook
from scipy.optimize import linprog

import credal_exp as ce
from credal_exp.schema.table import LIMITS
from credal_exp.threads import counting, mapped, on_jobs
from tests.helpers import QUICK


def rows(n, width=6):
    X = np.random.default_rng(0).normal(size=(n, width))
    return X, (X[:, 0] + X[:, 1] > 0) + 2 * (X[:, 2] > 1)


def peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@given(n=st.integers(2, 12), threads=st.integers(1, 3))
def test_pieces_come_in_order_and_the_outermost_are_counted(n, threads):
    counts, seen = {}, []

    def piece(number):
        return list(mapped(str, [number] * 3))

    with counting(counts), on_jobs(threads):
        for number, result in enumerate(mapped(piece, range(n))):
            assert result == [str(number)] * 3
            seen.append(dict(counts))
    assert seen == [{"blocks": (number, n)} for number in range(n)]
    assert counts == {}


@pytest.mark.parametrize(
    ("model", "kinds"),
    [
        (ce.CredalClassifier(ce.Forest(10), cv=3), {"folds": 3}),
        (ce.CalibratedSetClassifier(10), {"forests": 5, "other learners": 7, "folds": 5}),
    ],
)
def test_a_fit_counts_its_pieces(model, kinds):
    seen = set()

    class Watched(dict):
        def __setitem__(self, kind, count):
            seen.add((kind, *count))
            super().__setitem__(kind, count)

    with counting(Watched()):
        model.fit(*rows(400))
    assert {(kind, done, n) for kind, n in kinds.items() for done in range(n)} <= seen


def test_threads_change_no_prediction_and_never_run_a_users_rule():
    (X, y), callers = rows(60_000), set()

    def rule(members):
        callers.add(threading.get_ident())
        return members.mean(axis=1) >= 0.25

    for options in ({"alpha": 0.5}, {"rule": rule}):
        models = (
            ce.CredalClassifier(ce.Forest(20, n_jobs=n), random_state=0, **options) for n in (1, 2)
        )
        assert_array_equal(*(model.fit(X[:500], y[:500]).predict_set(X) for model in models))
    assert callers == {threading.get_ident()}


def test_a_forest_of_many_classes_takes_no_room_for_each_in_each_leaf():
    X, _ = rows(3000)
    forest = ce.Forest(20, min_samples_leaf=1).fit(X[:20], np.arange(20) % 2)
    assert peak_megabytes(lambda: forest.fit(X, np.arange(3000) % 1000)) < 20  # not 480


def test_intervals_of_many_classes_with_costs():
    p = np.random.default_rng(0).dirichlet(np.full(300, 0.05), 2)
    credal, found = ce.interval_set(p * 0.7, p * 1.3), []
    ce.interval_set(p * 0.7, p * 1.3).e_admissible(1 - np.eye(300))  # compiling takes memory too
    assert peak_megabytes(lambda: found.append(credal.e_admissible(5 - 5 * np.eye(300)))) < 20
    assert_array_equal(found[0], credal.e_admissible())


@pytest.mark.slow
def test_a_stray_space_far_away_changes_nothing(run, iris):
    book = Workbook()
    for cells in [list(iris), *iris.to_numpy().tolist()]:
        book.active.append(cells)
    book.save("clean.xlsx")
    for name, cell in {"near": "H170", "far": "ZZ1000000"}.items():
        book.active[cell] = " "
        book.save(f"{name}.xlsx")
    for name in ("clean", "near", "far"):
        run(
            "task=predict", f"dataset={name}.xlsx", f"task.input={name}.xlsx", *QUICK, f"out={name}"
        )
        assert (
            Path(name, "predictions.csv").read_bytes() == Path("clean/predictions.csv").read_bytes()
        )


@pytest.mark.slow
def test_small_integers_in_parquet_give_what_their_text_does(run):
    X, y = rows(200)
    table = pd.DataFrame((X * [1, 9, 99, 999, 9999, 1]).astype(int)).add_prefix("x").assign(y=y)
    for name, own in {"small": table.drop(columns="x4"), "large": table}.items():
        own.to_csv("t.csv", index=False)
        own.to_parquet("t.parquet")
        for kind in ("csv", "parquet"):
            run(
                "task=predict",
                f"dataset=t.{kind}",
                f"task.input=t.{kind}",
                *QUICK,
                f"out={name}{kind}",
            )
        first, second = (Path(name + kind, "predictions.csv") for kind in ("csv", "parquet"))
        assert first.read_bytes() == second.read_bytes()


def test_an_array_past_the_limit_is_refused(refusal, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 1000)
    np.save("members.npy", np.full((50, 4, 2), 0.5))
    assert "the limit is 1,000" in refusal("task=decide", "task.input=members.npy", "task.alpha=0")


def test_a_prompt_of_thousands_of_answers_gets_the_programs_optimum():
    risk = np.random.default_rng(0).random((1, 5000))
    gain, found = np.sqrt(risk), []  # every answer is on the frontier
    assert peak_megabytes(lambda: found.append(ce.choose_answers(gain, risk, 0.3))) < 5
    best = linprog(-gain[0], risk, [0.3], np.ones_like(risk), [1])
    assert (found[0] * gain).sum() == pytest.approx(-best.fun)
    assert (found[0] * risk).sum() <= 0.3 + 1e-12


def test_a_curve_of_many_rows_has_at_most_400_points(run):
    X, y = rows(5000, 3)
    pd.DataFrame(X).assign(y=y).to_csv("t.csv", index=False)
    one_curve = "task.repeats=1", "task.folds=2", "task.scores=[sm]", "ensemble.n_estimators=1"
    run("task=sampling", "dataset=t.csv", *one_curve, "n_jobs=1")
    assert 300 < len(pd.read_csv("out/by_batch.csv")) <= 400


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.slow
def test_a_long_fit_shows_its_progress_and_stops_at_ctrl_c(tmp_path):
    import pty
    import termios

    X, y = rows(60_000, 20)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(tmp_path / "t.parquet")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    call = [sys.executable, "-m", "credal_exp", "task=train", "dataset=t.parquet", "out=out"]
    process = subprocess.Popen(
        [*call, "task.model=credal", "ensemble.n_estimators=10000"],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    try:
        shown = b""
        while not re.search(rb"learning, \d\d:\d\d gone: 0 of 10 folds, \d+ of \d+ batches", shown):
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=20) == 130
    finally:
        process.kill()
        os.close(ours)
    assert not (tmp_path / "out").exists()
