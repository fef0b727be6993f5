"""Sweeps, comparisons, and the rows behind a summary."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.stats import wilcoxon

from credal_exp import cli, load_run
from credal_exp.datasets.sources import BUNDLED
from tests import plain
from tests.helpers import QUICK, contents, csv_bytes

pytestmark = pytest.mark.slow

FAST = ("task.folds=3", "distance=kl", "task.tuning=oob", *QUICK)
THREE = "dataset=[wine,glass,ecoli]"


def preset(text):
    Path("mine/experiment").mkdir(parents=True, exist_ok=True)
    Path("mine/experiment/e.yaml").write_text("# @package _global_\n" + text)
    return "-cd", "mine", "experiment=e"


def swept(run, key, *arguments):
    values = list(yaml.safe_load_all(run(*arguments, "--cfg", "job")))
    for part in key.split("."):
        values = [config[part] for config in values]
    return values


@pytest.mark.parametrize(
    ("typed", "key", "values"),
    [
        ("dataset=choice(wine,glass)", "dataset", ["wine", "glass"]),
        ("dataset=choice(é 1.csv,b.csv)", "dataset", ["é 1.csv", "b.csv"]),
        ("dataset=glob(wine*)", "dataset", ["wine", "wine_quality"]),
        ("dataset=[wine,glass],[ecoli]", "dataset", [["wine", "glass"], ["ecoli"]]),
        ("dataset=wine,['a,b.csv',c]", "dataset", ["wine", ["a,b.csv", "c"]]),
        ("target=range(km)", "target", ["range(km)"]),
        ("note=one, two", "note", ["one, two"]),
        ("distance=[sqe,kl],[l1]", "distance", [["sqe", "kl"], ["l1"]]),
        ("rule=ead,mine:f", "rule", ["ead", "mine:f"]),
        ("seed=range(1,4)", "seed", [1, 2, 3]),
        ("noise=range(0,0.3,0.1)", "noise", [0, 0.1, 0.2]),
        ("ensemble=glob(*,exclude=[b*,c*,d*,m*])", "ensemble.name", ["forest", "extra_trees"]),
        ("ensemble=forest,mine:make", "ensemble.name", ["forest", "mine:make"]),
        ("experiment=null,table1", "source", ["auto", "authors"]),
        ("ensemble.max_depth=2,null", "ensemble.max_depth", [2, None]),
    ],
)
def test_sweeps_as_hydras_users_type_them(run, typed, key, values):
    assert swept(run, key, "-m", typed) == values


def test_a_presets_sweep_is_run_and_what_is_typed_wins(run):
    mine = preset("hydra:\n  sweeper:\n    params:\n      seed: 1,2\n      dataset: wine,glass\n")
    assert swept(run, "seed", *mine) == swept(run, "seed", "-m", *mine) == [1, 1, 2, 2]
    assert swept(run, "dataset", *mine, "seed=7") == ["wine", "glass"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m seed=range(3,3)", "empty sweep"),
        ("-m ensemble=glob(x*)", "empty sweep"),
        ("-m noise=interval(0,1)", "use range("),
        ("hydra.run.dir=x", "out="),
        ("-m hydra/launcher=joblib", "n_jobs="),
        ("task=compare", "task.runs="),
        ("task=compare task.runs=[nowhere]", "nowhere has no run.json"),
    ],
)
def test_what_cannot_be_swept_is_named(refusal, arguments, message):
    assert message in refusal(*arguments.split())


def test_a_preset_cannot_drop_hydras_own_settings_in_silence(refusal):
    assert "out=" in refusal(*preset("hydra:\n  sweep:\n    dir: x\n"))
    assert "backend=dask" in refusal(*preset("defaults:\n  - override /hydra/launcher: joblib\n"))


def test_a_sweep_ends_with_one_summary_a_plot_and_paired_tests(run):
    printed = run("-m", *preset("noise: 0.1\n"), THREE, "ensemble.min_samples_leaf=20,1", *FAST)
    jobs = [pd.read_csv(f"out/{job}/summary.csv") for job in range(2)]
    summary = load_run("out")["summary"]
    assert summary.pop("ensemble.min_samples_leaf").tolist() == [20] * 15 + [1] * 15
    pd.testing.assert_frame_equal(summary, pd.concat(jobs, ignore_index=True), check_dtype=False)
    large, small = (job.query("predictor == 'ndc'").u65 for job in jobs)
    assert f"{100 * small.mean():.2f}" in printed.split("on average over 3 data sets")[1]
    test = pd.read_csv("out/tests.csv").query("method == 'ndc'").iloc[0]
    assert_allclose(
        [test.lead, test.p], [(large - small).mean(), wilcoxon(large, small).pvalue], 1e-5
    )
    assert Path("out/setvalued_by_ensemble-min_samples_leaf.png").exists()
    before = contents("out")
    run("task=report")
    assert contents("out") == before


def test_a_jobs_own_command_repeats_it_in_its_own_folder(run):
    run("-m", "dataset=wine", "rule=ead,hurwicz", "task.optimism=0.9", *FAST)
    before = {folder: csv_bytes(folder) for folder in ("out", "out/0", "out/1")}
    record = json.loads(Path("out/0/run.json").read_text())
    Path("out/0/summary.csv").unlink()
    assert cli.main(shlex.split(record["command"])[1:]) == 0
    assert before == {folder: csv_bytes(folder) for folder in before}
    assert record["config"]["out"] == str(Path("out/0"))
    assert pd.Timestamp.now("UTC") - pd.Timestamp(record["date"]) < pd.Timedelta(minutes=5)


@pytest.mark.parametrize(
    "sweep",
    [
        "task=reject,ood,alpha,simplex dataset=wine",
        "task=sampling dataset=wine,glass task.scores=sm task.repeats=1 task.batch=50",
        "task=predict dataset=t.csv task.input=t.csv task.alpha=0,0.5",
        "dataset=wine noise=0,0.2 rule=max task.folds=2",
    ],
)
def test_any_task_can_be_swept(run, iris, sweep):
    iris.to_csv("t.csv", index=False)
    run("-m", *sweep.split(), *QUICK)
    assert list(Path("out").glob("*.png"))
    assert Path("out/summary.csv").exists()


def test_any_runs_can_be_compared_and_are_never_written_to(run, command):
    run(THREE, *FAST, "out=a")
    run("dataset=[glass,wine]", *FAST, "rule=max", "out=b")
    record = json.loads(Path("a/run.json").read_text())
    del record["config"]["noise_model"], record["config"]["task"]["utility"]  # as of version 0.1
    Path("a/run.json").write_text(json.dumps(record))
    before = contents("a"), contents("b")
    run("task=compare", "task.runs=[a,b]")
    tables = load_run("out")
    assert list(tables["summary"].columns[:2]) == ["rule", "dataset"]
    pairs = tables["tests"][["method", "versus"]].to_numpy().tolist()
    assert pairs == [*([name] * 2 for name in ("top", "ndc", "crf", "ch0")), ["kl-ead", "kl-max"]]
    assert (tables["tests"].eval("wins + losses") <= 2).all()
    for out in ("a", "b/inside"):
        assert "never writes into" in command("task=compare", "task.runs=[a,b]", f"out={out}").err
    assert (contents("a"), contents("b")) == before


def test_runs_that_no_key_tells_apart_are_named_by_their_folders(run):
    for out in ("a", "b"):
        run("task=safety", f"out={out}")
    run("task=compare", "task.runs=[a,b]")
    assert load_run("out")["summary"].run.tolist() == ["a"] * 3 + ["b"] * 3


def test_the_summary_can_be_computed_again_from_the_rows(run):
    glass = pd.read_csv(BUNDLED / "glass.csv")
    names = dict(
        zip(sorted(set(glass["class"])), ["01", "1", "=a", "b, c", "é", "None"], strict=True)
    )
    labels = glass["class"].map(names).mask(glass.index == 3, "")
    glass.assign(**{"class": labels}).to_csv("007.csv", index=False)
    run("dataset=007.csv", "noise=[0,0.3]", "task.repeats=2", "task.coverage=0.8", *FAST)
    tables, keys = load_run("out"), ["dataset", "noise", "predictor"]
    rows, summary = tables["rows"], tables["summary"].set_index(keys)
    assert rows.truth.tolist() == labels[rows.row].tolist()
    assert (rows.groupby([*keys, "repeat"]).row.nunique() == 213).all()
    size = rows.set.map(len)
    held = np.array([truth in labels for truth, labels in zip(rows.truth, rows.set, strict=True)])
    each = rows.assign(
        u65=held * plain.g65(size),
        coverage=held,
        mean_size=size,
        determinacy=size == 1,
        ensemble_accuracy=rows.ensemble_prediction == rows.truth,
    )
    measures = ["u65", "coverage", "mean_size", "determinacy", "ensemble_accuracy", "alpha"]
    ours = each.groupby([*keys, "repeat", "fold"])[measures].mean().groupby(keys).mean()
    assert_allclose(ours.loc[summary.index], summary[measures], atol=1e-5)
    assert_allclose(
        each[size > 1].groupby(keys).coverage.mean().reindex(summary.index),
        summary.set_accuracy,
        1e-5,
    )


def test_labels_and_kept_columns_are_loaded_as_typed(run, iris):
    labels = np.repeat(["01", "1", "=2"], 50)
    iris.assign(id=[f"{i:03}" for i in range(150)], species=labels).to_csv("t.csv", index=False)
    call = "task=predict", "dataset=t.csv", "task.input=t.csv", "target=species", "task.keep=[id]"
    run(*call, *QUICK)
    table = load_run("out")["predictions"]
    assert (table.prediction == labels).mean() > 0.9
    assert (table.row[7], table.id[7], table["in_=2"].dtype) == (7, "007", bool)


@pytest.mark.parametrize(
    ("task", "measure", "sign"),
    [("reject", "aurc", -1), ("sampling task.batch=40", "mean_accuracy", 1)],
)
def test_scores_are_ranked_and_tested_over_the_data_sets(run, task, measure, sign):
    scores = "task.scores=[sm,bald,vote_entropy]"
    run(*f"task={task}".split(), THREE, scores, "task.repeats=1", "task.folds=3", *QUICK)
    tables = load_run("out")
    wide = sign * tables["summary"].pivot(index="dataset", columns="score", values=measure)
    assert len(tables["tests"]) == len(tables["ranks"]) == 3
    for test in tables["tests"].itertuples():
        assert test.wins == (wide[test.score] > wide[test.versus]).sum()
        assert test.p == pytest.approx(wilcoxon(wide[test.score], wide[test.versus]).pvalue)


def test_a_matrix_of_flips_is_matched_by_its_labels(run, iris):
    iris.to_csv("t.csv", index=False)
    Path("flips.csv").write_text(
        ",virginica,setosa,versicolor\nversicolor,1,0,0\nsetosa,0,0,1\nvirginica,0,1,0\n"
    )
    for model in ("flips.csv", "next", "uniform"):
        run("dataset=t.csv", "noise=0.9", f"noise_model={model}", *FAST, f"out={model}.run")
    assert csv_bytes("flips.csv.run") == csv_bytes("next.run") != csv_bytes("uniform.run")


def test_a_comparison_names_every_key_in_which_its_runs_differ(run):
    run("dataset=wine", *FAST, "seed=1", "task.folds=2", "out=a")
    run("dataset=wine", *FAST, "seed=2", "task.folds=3", "out=b")
    printed = run("task=compare", "task.runs=[a,b]")
    assert "seed" in printed
    assert "task.folds" in printed


def test_predictions_from_several_tables_are_compared(run, iris):
    iris[::2].to_csv("even.csv", index=False)
    iris[1::2].to_csv("odd.csv", index=False)
    printed = run("-m", "task=predict", "dataset=even.csv,odd.csv", "task.input=odd.csv")
    assert pd.read_csv("out/summary.csv").dataset.tolist() == ["even.csv", "odd.csv"]
    assert "2 runs of task=predict on “even” and “odd”" in printed
