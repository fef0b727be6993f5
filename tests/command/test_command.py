import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from credal_exp.command.groups import GROUPS, TASKS
from credal_exp.command.help import presets
from credal_exp.credal.distances import DISTANCES
from credal_exp.credal.rules import RULES, SETS
from credal_exp.credal.scores import SCORES
from credal_exp.datasets.catalogue import CATALOGUE
from credal_exp.options.ensembles import ENSEMBLES
from credal_exp.options.methods import PREDICTORS
from tests.helpers import OWN_DISTANCE, QUICK, csv_bytes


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


@pytest.mark.parametrize(
    ("arguments", "idle"),
    [
        ("task=reject", "rule=hurwicz"),
        ("task=reject", "rule=ead"),
        ("task=reject task.scores=sm", "task.agreeing=all"),
        ("dataset=wine", "target=x"),
        ("dataset=wine", "ignore=[x]"),
        ("dataset=wine", "noise_model=next"),
        ("dataset=wine", "task.optimism=0.5"),
        ("dataset=wine rule=hurwicz", "task.ties=keep"),
        ("dataset=wine distance=l1", "task.floor=0.1"),
        ("dataset=t.csv", "sheet=one"),
        ("dataset=t.parquet", "encoding=cp1252"),
        ("task=safety", "noise=0.3"),
        ("task=safety", "noise=0"),
        ("task=safety", "dataset=wine"),
        ("task=safety", "task.model=big"),
        ("task=ood dataset=wine", "distance=kl"),
        ("task=ood dataset=wine", "task.unfamiliar=cifar10"),
        ("PREDICT task.alpha=0.3", "task.tuning=oob"),
        ("PREDICT task.alpha=0.3", "task.alphas=[0,1]"),
        ("PREDICT task.alpha=0.3", "task.utility=u80"),
        ("PREDICT task.coverage=0.9", "task.alpha=0.3"),
        ("PREDICT task.model=calibrated", "ensemble=bnn"),
        ("PREDICT task.model=majority", "ensemble.n_estimators=5"),
        ("PREDICT task.model=calibrated", "distance=kl"),
        ("PREDICT task.coverage=0.9", "task.utility=u80"),
        ("-m dataset=wine rule=ead,max", "task.optimism=0.1"),
        ("task=report", "dataset=wine"),
    ],
)
def test_a_typed_key_that_has_no_effect_is_refused(refusal, iris, arguments, idle):
    iris.to_csv("t.csv", index=False)
    iris.to_parquet("t.parquet")
    arguments = arguments.replace("PREDICT", "task=predict dataset=t.csv task.input=t.csv")
    assert f"{idle} has no effect" in refusal(*arguments.split(), idle)
    assert not Path("cache").exists()


def test_where_and_how_to_run_is_always_welcome(run):
    where = "seed=1", "source=openml", "n_jobs=2", "backend=dask", "backend.patience=5", "note=x"
    assert "Report:" in run("task=safety", "cache=false", *where)


def test_what_a_preset_sets_in_vain_is_mentioned(run):
    assert "preset's dataset, noise, task.baselines had no effect" in run(
        "experiment=table1", "task=safety"
    )


@pytest.mark.parametrize("text", ["${oc.env:HOME}", "${seed}", r"a\${b}\\${", "$${x"])
@pytest.mark.slow
def test_typed_text_stays_text_and_presets_interpolate(run, iris, text):
    Path("mine/experiment").mkdir(parents=True)
    preset = "# @package _global_\ntask:\n  row: ${seed}\nnote: about ${target}\n"
    Path("mine/experiment/e.yaml").write_text(preset)
    iris.rename(columns={"species": text, "sepal": f"{text}1"}).to_csv(f"{text}.csv", index=False)
    typed = f"dataset={text}.csv", f"target={text}", f"ignore=[{text}1]", f"out={text}"
    run("-cd", "mine", "experiment=e", "task=simplex", *typed, *QUICK)
    config = json.loads(Path(text, "run.json").read_text())["config"]
    assert (config["note"], config["task"]["row"]) == (f"about {text}", 42)
    assert run("task=safety", f"note={text}").startswith(f"{text}\n")


@pytest.mark.slow
def test_only_the_papers_setting_is_set_beside_the_published_table(run, authors_files):
    job = "experiment=table1", "dataset=wine", "noise=0", authors_files, "n_jobs=1"
    for change in ("ensemble.min_samples_leaf=1", "task.tuning=oob", "task.folds=3", "seed=1"):
        run(*job, "distance=kl", change)
        assert not list(Path("out").glob("versus_published.*"))
    run(*job, "distance=kl", "task.extra=[majority]")
    assert len(pd.read_csv("out/versus_published.csv")) == 4


def test_an_out_that_cannot_be_written_is_refused(refusal):
    Path("file").touch()
    assert "cannot write to file/run" in refusal("out=file/run")


def test_help_is_one_screen_without_heavy_imports():
    call = [sys.executable, "-X", "importtime", "-m", "credal_exp", "--help"]
    result = subprocess.run(call, capture_output=True, text=True, check=True)
    assert not re.search(r"\b(numpy|hydra)\b", result.stderr)
    assert len(result.stdout.splitlines()) <= 40
    assert set(TASKS) <= set(result.stdout.split())


@pytest.mark.slow
def test_every_configuration_composes_and_its_help_lists_every_key_and_choice(run):
    words = set()
    for group, names in (*GROUPS.items(), ("experiment", presets("experiment"))):
        for name in names:
            config = next(yaml.safe_load_all(run(f"{group}={name}", "--cfg", "job")))
            assert group == "experiment" or config[group]["name"] == name
            text = run(f"{group}={name}", "--help")
            keys = [*config, *(f"{g}.{key}" for g in GROUPS for key in config[g] if key != "name")]
            assert [key for key in keys if f"{key}=" not in text] == []
            words |= set(re.findall(r"[\w-]+", text))
    assert {*DISTANCES, *RULES, *SETS, *SCORES, *CATALOGUE, *ENSEMBLES, *PREDICTORS} <= words


@pytest.mark.slow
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
        alone, together = content.splitlines(), csv_bytes("one")[name].splitlines()
        if name == "paired.csv":  # its last column is corrected for the number of pairs
            alone, together = ([line.rpartition(b",")[0] for line in f] for f in (alone, together))
        assert set(alone) <= set(together)


@pytest.mark.slow
def test_the_report_is_rebuilt_from_the_csv_files(run):
    run("dataset=[wine,glass]", *QUICK)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    for path in before:
        if path.name not in (
            "summary.csv",
            "folds.csv",
            "paired.csv",
            "by_class.csv",
            "in_set.csv",
            "probabilities.csv",
            "rows.parquet",
            "run.json",
        ):
            path.unlink()
    run("task=report")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    "task", ["setvalued task.tuning=oob", "reject task.repeats=1 task.scores=robust_sm", "simplex"]
)
@pytest.mark.usefixtures("without_report")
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


@pytest.mark.slow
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
    assert len(summary) == 4 + 3 * 6 + 2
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
    assert len(pd.read_csv("out/by_unfamiliar.csv")) == 6 * 6
    assert pd.read_csv("out/summary.csv").set_index("score").auroc["entropy_gap"] > 0.6


def test_deep_says_how_to_install_pytorch(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install '.[deep]'" in refusal("task=deep")
