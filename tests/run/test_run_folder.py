"""Nothing in a run folder is lost, and a damaged one gets a message."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from credal_exp import load_model, load_run
from credal_exp.errors import UserError
from credal_exp.run import driver
from tests.helpers import QUICK, SLOW, contents, entries, start, wait_until


def test_no_file_of_the_users_is_lost_in_out(run):
    Path("out").mkdir()
    theirs = {"notes.txt": "a", "summary.csv": "b", "run.json": "c", "summary.kept-1.csv": "d"}
    for name, text in theirs.items():
        Path("out", name).write_text(text)
    assert "is now summary.kept-2.csv" in run("task=safety")
    Path("out/summary.md").write_text("e")
    assert "is now summary.kept-1.md" in run("task=safety")
    assert {b"a", b"b", b"c", b"d", b"e"} <= set(contents("out").values())


@pytest.mark.slow
def test_an_earlier_run_makes_way_whole_unless_it_is_repeated(run):
    run("task=safety")
    Path("out/notes.txt").write_text("mine")
    run("task=safety", "n_jobs=1", "cache=false")
    run("task=report")
    assert not Path("out/earlier").exists()
    for number, call in enumerate([("task=safety", "task.budget=0.3"), ("task=simplex", *QUICK)]):
        before = contents("out")
        assert f"is now in {Path('out/earlier', str(number + 1))}" in run(*call)
        assert contents(f"out/earlier/{number + 1}") | {"notes.txt": b"mine"} == before
    assert "choices.csv" not in contents("out")
    run("task=report", "out=out/earlier/1")


def test_the_predictions_for_other_rows_under_the_same_name_are_kept(run, iris):
    iris.to_csv("train.csv", index=False)
    for rows in (iris[:5], iris[-5:]):
        rows.to_csv("new.csv", index=False)
        run("task=predict", "dataset=train.csv", "task.input=new.csv", *QUICK)
    assert "0,setosa" in Path("out/earlier/1/predictions.csv").read_text()
    assert "0,virginica" in Path("out/predictions.csv").read_text()


def tree(folder):
    paths = Path(folder).rglob("*")
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in paths}


def test_a_model_with_edited_costs_makes_way_and_one_that_is_read_stays(run, command, iris):
    iris.to_csv("train.csv", index=False)
    for cost in (1, 1.01, 1.01):
        pd.DataFrame(cost * (1 - np.eye(3)), *[iris.species.unique()] * 2).to_csv("costs.csv")
        run("task=train", "dataset=train.csv", "task.cost=costs.csv")
    costs = [load_model(folder).cost.setosa["virginica"] for folder in ("out/earlier/1", "out")]
    assert costs == [1, 1.01]
    assert not Path("out/earlier/2").exists()
    before, call = tree("out"), ("task=predict", "task.from=out", "task.input=train.csv")
    assert "would replace it" in command(*call).err
    assert tree("out") == before
    run(*call, "out=out/predictions")


@pytest.mark.parametrize("name", ["choices.csv", "summary.csv", "report.html", "run.json"])
@pytest.mark.parametrize("budget", [0.2, 0.3])
@pytest.mark.slow
def test_a_file_that_cannot_be_renamed_leaves_the_earlier_run_whole(
    run, command, monkeypatch, name, budget
):
    run("task=safety", "task.budget=0.2")
    before, rename = tree("out"), Path.rename

    def as_on_windows(path, to):
        if path == Path("out", name):
            raise PermissionError(13, "another program has it open", str(path))
        return rename(path, to)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    assert name in command("task=safety", f"task.budget={budget}").err
    assert tree("out") == before


def budgets(folder):
    jobs = sorted(Path(folder).glob("[0-9]"))
    return [json.loads((job / "run.json").read_text())["config"]["task"]["budget"] for job in jobs]


@pytest.mark.slow
def test_a_sweep_makes_way_whole_and_can_still_be_compared(run, command):
    sweep = "-m", "task=safety", "n_jobs=1"
    for _ in range(2):
        run(*sweep, "task.budget=0.1,0.2,0.3")
    assert not list(Path("out").rglob("earlier"))
    assert "would replace it" in command("task=compare", "task.runs=[out/0,out/1]").err
    run(*sweep, "task.budget=0.1,0.4")
    run(*sweep, "task.budget=0.1")
    run("task=safety")
    folders = "out/earlier/1", "out/earlier/2", "out/earlier/3", "out"
    assert list(map(budgets, folders)) == [[0.1, 0.2, 0.3], [0.1, 0.4], [0.1], []]
    run("task=compare", "task.runs=[out/earlier/1]", "n_jobs=1", "out=compared")
    run("task=safety", "out=compared")
    run("task=compare", "task.runs=[compared/earlier/1]", "n_jobs=1", "out=again")
    assert set(load_run("again")["summary"]["task.budget"]) == {0.1, 0.2, 0.3}


@pytest.mark.slow
def test_a_stopped_sweep_mixes_no_new_job_with_old_ones(run, command, monkeypatch):
    sweep, compute, calls = ("-m", "task=safety", "n_jobs=1"), driver.compute, []
    run(*sweep, "task.budget=0.1,0.2,0.3")
    before = tree("out")

    def only_once(*arguments):
        calls.append(arguments)
        if len(calls) > 1:
            raise UserError("stopped")
        return compute(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(driver, "compute", only_once)
        assert command(*sweep, "task.budget=0.4,0.5").status == 2
    assert (budgets("out"), contents("out"), tree("out/earlier/1")) == ([0.4], {}, before)
    run(*sweep, "task.budget=0.4,0.5")
    assert budgets("out") == [0.4, 0.5]
    assert not Path("out/earlier/2").exists()


def test_a_foreign_record_moves_nothing_outside_its_folder(run):
    Path("out").mkdir()
    Path("mine.txt").touch()
    record = {"format": 1, "config": {"task": {"name": "x"}}, "files": {"../mine.txt": ""}}
    Path("out/run.json").write_text(json.dumps(record))
    run("task=safety")
    assert Path("mine.txt").exists()


@pytest.mark.slow
def test_a_second_run_into_a_folder_is_refused_while_the_first_goes_on(command):
    with start(*SLOW, "out=out") as first:
        wait_until(entries)
        second = command("task=safety", f"out={Path('out').absolute()}")
        assert first.wait() == 0
    assert second.status == 2
    assert "another run is writing to" in second.err
    assert Path("out/by_batch.csv").exists()
    assert sorted(path.name for path in Path().iterdir()) == ["cache", "out"]


def damages(record):
    yield "run.json", b"{"
    yield "run.json", b"[1]"
    changes = [{"format": "1"}, {"config": 3}, {"files": []}, {"config": {"task": {"name": "x"}}}]
    for change in [*changes, {"notes": 3}, {"format": 99}]:
        yield "run.json", json.dumps(record | change).encode()
    header = Path("whole/summary.csv").read_bytes().splitlines()[0]
    for content in (b"", b"a,b\n1,2\n", header + b"\n", np.random.default_rng(0).bytes(99)):
        yield "summary.csv", content


@pytest.mark.slow
def test_a_damaged_folder_gets_one_message_and_stays_as_it_is(run, command):
    run("dataset=wine", "distance=kl", *QUICK, "out=whole")
    for name, content in damages(json.loads(Path("whole/run.json").read_text())):
        shutil.copytree("whole", "out", dirs_exist_ok=True)
        Path("out", name).write_bytes(content)
        before, result = contents("out"), command("task=report", "n_jobs=1")
        assert (result.status, len(result.err.splitlines())) == (2, 1), content
        assert contents("out") == before
