"""Standard errors and paired tests, against independent samples of one population."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from credal_exp.command.composing import request
from credal_exp.command.jobs import planned
from credal_exp.tasks import setvalued
from tests.helpers import QUICK

# The classes are alike but for their names, so `first` and `second` are exactly as good.
TWINS = """
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

def tree(*columns):
    only = make_column_transformer(("passthrough", list(columns)))
    return make_pipeline(only, DecisionTreeClassifier(min_samples_leaf=5))

def first(): return tree(0)
def second(): return tree(1)
"""
TWIN_SCORES = """
def first(members): return members.mean(axis=1)[:, 0]
def second(members): return members.mean(axis=1)[:, 1]
"""
SCORES = "task.scores=[sm,random,twin_scores:first,twin_scores:second]"
TASKS = {
    "setvalued": ("u65", "distance=sqe task.tuning=oob task.extra=[twins:first,twins:second]"),
    "reject": ("aurc", SCORES),
    "sampling": ("mean_accuracy", f"{SCORES} task.batch=40"),
}


def sample(seed, group_size=1, n_groups=None):
    """Three classes that overlap. A group's rows have one class, and nearly the same features."""
    random, n_groups = np.random.default_rng(seed), n_groups or 150 // min(group_size, 2)
    y = random.integers(3, size=n_groups)
    X = (random.normal(size=(n_groups, 3)) + 1.5 * np.eye(3)[y]).repeat(group_size, axis=0)
    table = pd.DataFrame(X + random.normal(size=X.shape) / 10, columns=["a", "b", "c"])
    if group_size > 1:
        table["patient"] = [f"{seed}-{n}" for n in np.arange(n_groups).repeat(group_size)]
    return table.assign(y=y.repeat(group_size))


@pytest.fixture
def simulate(run, monkeypatch):
    """Return the summaries and the paired tests of a task on many samples."""
    Path("twins.py").write_text(TWINS)
    Path("twin_scores.py").write_text(TWIN_SCORES)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(setvalued, "FOR_USERS", ())  # the pool would take minutes

    def simulated(task, options, n_groups=None, n_samples=80):
        words = f"task={task} {TASKS[task][1]} dataset=train.csv cache=false {options}".split()
        (call,), tables = request([*words, *QUICK], False, None, True).calls, []
        group_size, file = (4 if "group=" in options else 1), "test=" in options
        sample(1000, group_size).to_csv("train.csv", index=False)
        for seed in range(n_samples):
            rows = sample(seed, group_size, n_groups)
            rows.to_csv("test.csv" if file else "train.csv", index=False)
            plan = planned(call).plan
            tables.append(plan.summarise([unit() for unit in plan.units]))
        return [
            pd.concat(each[name] for each in tables).rename(columns={"score": "predictor"})
            for name in ("summary", "paired")
        ]

    return simulated


def leads(paired, first, second):
    """Return the tests of one pair, with the leads of the first."""
    own = paired[paired.predictor.isin([first, second]) & paired.versus.isin([first, second])]
    return own.assign(lead=np.where(own.predictor == first, own.lead, -own.lead))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("setvalued", "task.repeats=1"),
        ("setvalued", "task.repeats=3"),
        ("setvalued", "task.repeats=2 group=patient"),
        ("setvalued", "task.repeats=2 group=patient test=test.csv"),
        ("reject", "task.repeats=1"),
        ("reject", "task.repeats=8"),
        ("reject", "task.repeats=2 group=patient"),
        ("reject", "task.repeats=2 test=test.csv"),
        ("sampling", "task.repeats=1"),
        ("sampling", "task.repeats=4"),
        ("sampling", "task.repeats=2 group=patient test=test.csv"),
    ],
)
def test_errors_are_the_spread_between_samples_and_a_true_null_stands(simulate, task, options):
    summary, paired = simulate(task, options, n_samples=240 if task == "reject" else 80)
    measure = TASKS[task][0]
    methods = summary.groupby("predictor")
    ratios = methods[f"{measure}_se"].mean() / methods[measure].std()
    assert ratios.between(*(1 / 1.5, 1.5) if task == "setvalued" else (0.8, 2.5)).all(), ratios
    if "test=" not in options:  # the twins differ once they have learned from the same rows
        assert (leads(paired, "first", "second").p < 0.05).mean() <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "pair", "n_rows"),
    [("setvalued", ("ndc", "first"), 70), ("reject", ("sm", "random"), 130)],
)
def test_a_lead_of_four_standard_errors_is_found_in_most_samples(simulate, task, pair, n_rows):
    tests = leads(simulate(task, "task.repeats=2", n_rows)[1], *pair)
    assert 3 < tests.lead.mean() / tests.lead.std() <= 4
    assert (tests.p < 0.05).mean() > 0.5


def test_the_report_on_one_data_set_has_the_paired_tests(run):
    sample(0, n_groups=400).to_csv("train.csv", index=False)
    printed = run("dataset=train.csv", "task=reject", "task.scores=[random,sm]", *QUICK)
    (test,) = pd.read_csv("out/paired.csv").itertuples()
    aurc = pd.read_csv("out/summary.csv").set_index("score").aurc
    assert (test.score, test.versus) == ("sm", "random")
    assert test.lead == pytest.approx(aurc["random"] - aurc["sm"], abs=1e-5)
    assert "is significant" in printed
    assert f"{100 * test.lead:.2f} ± {100 * test.lead_se:.2f}" in Path("out/tests.md").read_text()


@pytest.mark.slow
def test_the_errors_at_each_alpha_are_those_of_the_set_valued_task(run):
    for name, seed in (("train", 0), ("test", 1)):
        sample(seed, 4).to_csv(f"{name}.csv", index=False)
    call = "dataset=train.csv", "test=test.csv", "group=patient", "task.alphas=[0.3]", *QUICK
    run(*call, "out=sets")
    run(*call, "task=alpha")
    for file, other in (("by_alpha", "summary"), ("paired", "paired")):
        ours, theirs = pd.read_csv(f"out/{file}.csv"), pd.read_csv(f"sets/{other}.csv")
        columns = [name for name in ours if name in theirs and name != "p_holm"]
        theirs = theirs.merge(ours.filter(["predictor", "versus"]))
        pd.testing.assert_frame_equal(ours[columns], theirs[columns])


@pytest.mark.parametrize("task", ["task=setvalued", "task=reject"])
@pytest.mark.slow
def test_a_run_from_before_the_paired_tests_opens_with_a_warning(run, task):
    assert "earlier release" not in run(task, "dataset=wine", "task.repeats=2", *QUICK)
    record = json.loads(Path("out/run.json").read_text())
    del record["files"]["paired.csv"]
    Path("out/run.json").write_text(json.dumps(record))
    Path("out/paired.csv").unlink()
    assert "standard errors can be far too small" in run("task=report", "n_jobs=1")
