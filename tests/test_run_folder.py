"""Nothing in a run folder is lost, and a damaged one gets a message."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import QUICK
from tests.test_interruptions import SLOW, entries, start, wait_until


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_no_file_of_the_users_is_lost_in_out(run):
    Path("out").mkdir()
    theirs = {"notes.txt": "a", "summary.csv": "b", "run.json": "c", "summary.kept-1.csv": "d"}
    for name, text in theirs.items():
        Path("out", name).write_text(text)
    assert "is now summary.kept-2.csv" in run("task=safety")
    Path("out/summary.md").write_text("e")
    assert "is now summary.kept-1.md" in run("task=safety")
    assert {b"a", b"b", b"c", b"d", b"e"} <= set(contents("out").values())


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


def test_a_damaged_folder_gets_one_message_and_stays_as_it_is(run, command):
    run("dataset=wine", "distance=kl", *QUICK, "out=whole")
    for name, content in damages(json.loads(Path("whole/run.json").read_text())):
        shutil.copytree("whole", "out", dirs_exist_ok=True)
        Path("out", name).write_bytes(content)
        before, result = contents("out"), command("task=report", "n_jobs=1")
        assert (result.status, len(result.err.splitlines())) == (2, 1), content
        assert contents("out") == before
