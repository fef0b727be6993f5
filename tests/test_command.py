import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from credal_exp.command.help import CONF, GROUPS, choices
from credal_exp.command.jobs import TASKS
from credal_exp.credal.distances import DISTANCES
from credal_exp.credal.nested import RULES, SETS
from credal_exp.credal.scores import SCORES
from credal_exp.data.catalogue import CATALOGUE
from credal_exp.tasks.ensembles import ENSEMBLES
from tests.conftest import QUICK

OWN_DISTANCE = """
import cvxpy as cp

def squared(p, z):
    return cp.sum_squares(p - z)
"""


def csv_bytes(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("distance=kll", "did you mean 'kl'"),
        ("noise=2", "noise=2: it should be less than 1"),
        ("dataset=wien", "did you mean 'wine'"),
        ("+nosie=0.1", "did you mean 'noise'"),
        ("task=rejct", "did you mean 'reject'"),
        ("task.repeat=2", "did you mean 'task.repeats'"),
        ("task=reject task.scores=[sm,margin]", "unknown score 'margin'"),
        ("ensemble.n_estimators=20000", "ensemble.n_estimators=20000"),
        ("dataset=wine,glass", "'dataset=[wine,glass]'"),
        ("noise=0,0.1", "add -m"),
        ("dataset=forest source=openml", "source=authors"),
        ("dataset=nothing.csv", "no file nothing.csv"),
        ("distance=nowhere:f", "No module named 'nowhere'"),
        ("ensemble=extra_trees task.tuning=oob", "bootstrap=true"),
        ("task=simplex dataset=glass", "three classes"),
        ("task=report", "no run.json"),
        ("dataset=wine ensemble=bnn", "is for images"),
        ("wine", "key=value"),
        ("seed=[", "--help"),
        ("-m dataset=wine distance=kl,kll", "did you mean 'kl'"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(refusal, arguments, message):
    assert message in refusal(*arguments.split())
    assert not Path("cache").exists()


def test_an_out_that_cannot_be_written_is_refused(refusal):
    Path("file").touch()
    assert "cannot write to file/run" in refusal("out=file/run")


def test_help_lists_every_key_and_choice_without_heavy_imports():
    call = [sys.executable, "-X", "importtime", "-m", "credal_exp", "--help"]
    result = subprocess.run(call, capture_output=True, text=True, check=True)
    assert not re.search(r"\b(numpy|hydra)\b", result.stderr)
    keys = set()
    for path in CONF.rglob("*.yaml"):
        content = yaml.safe_load(path.read_text())
        keys |= {*content, *content.get("task", [])}
    wanted = {*keys, *DISTANCES, *RULES, *SETS, *SCORES, *CATALOGUE, *TASKS, *ENSEMBLES}
    assert wanted - set(re.findall(r"\w+", result.stdout)) <= {"name"}


def test_every_configuration_composes(run):
    for group in GROUPS:
        for name in choices(group):
            config = yaml.safe_load(run(f"{group}={name}", "--cfg", "job"))
            assert group == "experiment" or config[group]["name"] == name


def test_a_preset_of_ones_own_and_a_sweep(run):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/small.yaml").write_text(
        "# @package _global_\ndataset: wine\ndistance: kl\n"
    )
    run("-m", "--config-dir", "mine", "experiment=small", "ensemble.min_samples_leaf=1,10", *QUICK)
    records = [json.loads(Path(f"out/{job}/run.json").read_text()) for job in range(2)]
    assert [r["config"]["ensemble"]["min_samples_leaf"] for r in records] == [1, 10]
    assert records[0]["format"] == 1
    assert records[0]["datasets"][0]["name"] == "wine"


@pytest.mark.parametrize("task", ["setvalued", "reject", "sampling"])
def test_results_depend_on_neither_workers_nor_cache_nor_company(run, task):
    common = f"task={task}", "task.repeats=1", "noise=0.25", "ensemble.n_estimators=8"
    both = (
        *common,
        "dataset=[glass,wine]",
        "distance=[l1,kl]",
        *["task.scores=sm"] * (task != "setvalued"),
    )
    run(*both, "n_jobs=2", "out=two")
    run(*both, "n_jobs=1", "cache=false", "out=one")
    assert "are in the cache" in run(*both, "out=cached")
    assert csv_bytes("one") == csv_bytes("two") == csv_bytes("cached")
    run(*both, "dataset=wine", "distance=kl", "n_jobs=1", "out=alone")
    for name, content in csv_bytes("alone").items():
        assert set(content.splitlines()) <= set(csv_bytes("one")[name].splitlines())


def test_the_report_is_rebuilt_from_the_csv_files(run):
    run("dataset=[wine,glass]", *QUICK)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    for path in before:
        if path.name not in ("summary.csv", "folds.csv", "run.json"):
            path.unlink()
    run("task=report")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    "task", ["setvalued task.tuning=oob", "reject task.repeats=1 task.scores=robust_sm", "simplex"]
)
def test_a_users_distance_works_and_an_edit_is_noticed(run, iris, task, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    iris[::6].to_csv("iris.csv", index=False)
    call = (
        *f"task={task}".split(),
        "dataset=iris.csv",
        "distance=mine:squared",
        "ensemble.n_estimators=4",
        "n_jobs=1",
    )
    for source, cached in (
        (OWN_DISTANCE, False),
        (OWN_DISTANCE, True),
        (OWN_DISTANCE.replace("sum_squares", "norm"), False),
    ):
        Path("mine.py").write_text(source)
        sys.modules.pop("mine", None)
        assert ("in the cache" in run(*call)) == cached


@pytest.mark.parametrize("ensemble", ["extra_trees", "bagging"])
def test_scikit_learns_ensembles(run, ensemble):
    run(
        f"ensemble={ensemble}", "ensemble.bootstrap=true", "dataset=wine", "task.tuning=oob", *QUICK
    )
    u65 = pd.read_csv("out/summary.csv").set_index("predictor").u65
    assert (u65[["ndc", "crf", "kl-ead"]] > 0.85).all()


def test_all_kinds_of_set_rule_and_extra_predictor(run):
    extras = "task.tuning=[cv,oob]", "task.extra=[calibrated]", "task.coverage=0.9"
    run(
        "dataset=wine",
        "distance=js",
        "rule=[ead,max]",
        "task.set=[quantile,contamination,interval]",
        *extras,
        *QUICK,
    )
    summary = pd.read_csv("out/summary.csv").set_index("predictor")
    assert len(summary) == 3 + 3 * 6 + 1
    assert (summary.u65[["js-ead-contamination", "js-max-interval-oob", "calibrated"]] > 0.88).all()
    assert summary.coverage["js-ead@0.9"] > 0.87


def test_sets_shrink_as_alpha_grows(run):
    run("task=alpha", "dataset=glass", "task.alphas=[0,0.5,1]", *QUICK)
    for _, rows in pd.read_csv("out/by_alpha.csv").groupby("predictor"):
        assert rows.mean_size.is_monotonic_decreasing
        assert rows.mean_size.iloc[0] > 2 > rows.mean_size.iloc[-1]


def test_uncertainty_sampling_has_a_random_baseline(run):
    run("task=sampling", "dataset=wine", "task.scores=[sm,random]", "task.repeats=1", *QUICK)
    rows = pd.read_csv("out/by_batch.csv").pivot(index="batch", columns="score")
    assert rows.accuracy.sm[0] == rows.accuracy.random[0] < rows.accuracy.random[45]
    assert rows.chosen_score.random.isna().all()


def test_a_held_out_class_is_detected_without_pytorch(run):
    run("task=ood", "dataset=dermatology", *QUICK)
    assert len(pd.read_csv("out/by_unfamiliar.csv")) == 6 * 5
    assert pd.read_csv("out/summary.csv").set_index("score").auroc["entropy_gap"] > 0.6


def test_deep_says_how_to_install_pytorch(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install '.[deep]'" in refusal("task=deep")
