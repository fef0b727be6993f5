"""The cache, and runs that end badly."""

import os
import resource
import shutil
import signal
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from credal_exp.cache import Cache, Keys
from credal_exp.datasets.sources import BUNDLED, load_datasets
from credal_exp.options.reading import ReadOptions
from credal_exp.run import driver, workers
from credal_exp.run.units import Unit
from tests.helpers import QUICK, SLOW, entries, is_alive, start, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("interrupt", [True, False], ids=["ctrl-c", "sigkill"])
def test_a_stopped_run_leaves_nothing_behind_and_goes_on(run, interrupt):
    with start(
        *SLOW, "out=out", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until(lambda: len(entries()) >= 3)
        if interrupt:
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait() == 130
            assert "Traceback" not in process.stderr.read()
        else:
            process.kill()
            process.wait()
        wait_until(lambda: not is_alive(process.pid), 20)
    finished = len(entries())
    assert finished < 30
    assert not Path("out").exists()
    assert f"{finished} of 30 units of work are in the cache" in run(*SLOW)
    run(*SLOW, "cache=false", "out=unbroken")
    assert Path("out/by_batch.csv").read_bytes() == Path("unbroken/by_batch.csv").read_bytes()


def test_changed_data_or_settings_are_never_served_from_the_cache(run, iris):
    call = "task=simplex", "dataset=iris.csv", *QUICK
    iris.to_csv("iris.csv", index=False)
    run(*call)
    assert "in the cache" in run(*call, "out=elsewhere")
    for change in ("seed=1", "ensemble.min_samples_leaf=2", "distance=kl", "task.row=3"):
        assert "in the cache" not in run(*call, change)
    iris.loc[7, "petal"] += 0.1
    iris.to_csv("iris.csv", index=False)
    assert "in the cache" not in run(*call)


def test_a_damaged_entry_is_a_miss(tmp_path):
    cache, arrays = Cache(tmp_path), {"a": np.arange(9.0), "b": np.array(["x"])}
    cache.store("key", arrays)
    whole = (tmp_path / "key.npz").read_bytes()
    for i in range(0, len(whole), 3):
        for damaged in (whole[:i], whole[:i] + bytes([whole[i] ^ 16]) + whole[i + 1 :]):
            (tmp_path / "key.npz").write_bytes(damaged)
            found = cache.load("key")
            assert found is None or repr(found) == repr(arrays)


def inverse(x):
    return {"inverse": np.array(1 / x)}


def test_a_failed_unit_is_never_stored_but_finished_ones_are(tmp_path):
    units = [Unit(inverse, (x,)) for x in (2, 0)]
    with pytest.raises(ZeroDivisionError):
        driver.compute(units, workers.in_this_process, Cache(tmp_path), print)
    assert [path.stem for path in tmp_path.iterdir()] == [units[0].key(Keys())]


def test_two_runs_share_a_cache(run):
    call = "task=reject", "dataset=wine", "task.scores=sm", *QUICK
    with start(*call, "out=a") as first, start(*call, "out=b") as second:
        assert first.wait() == second.wait() == 0
    assert Path("a/by_rejections.csv").read_bytes() == Path("b/by_rejections.csv").read_bytes()
    assert len(entries()) == 100


def test_a_failed_write_gives_a_message_and_leaves_earlier_results_whole(run):
    run("dataset=wine", *QUICK)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with start("dataset=glass", "out=out", *QUICK, preexec_fn=little_room) as process:
        assert process.wait() == 2
        assert "Earlier results are untouched" in process.stderr.read()
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_copy_of_a_bundled_set_is_not_served_its_scores(run):
    """The paper's protocol splits equal rows, and a user's file keeps them together."""
    shutil.copy(BUNDLED / "wine_quality.csv", "wine_quality.csv")
    call = "task=reject", "task.repeats=1", "task.folds=2", "task.scores=sm", *QUICK
    run(*call, "dataset=wine_quality", "source=bundled")
    assert "in the cache" not in run(*call, "dataset=wine_quality.csv")


def test_every_field_of_a_data_set_is_part_of_a_key():
    (data,) = load_datasets(["wine"], "bundled", Path(), ReadOptions())
    key = Keys().of(data)
    assert data.digest
    assert Keys().of(data) == Keys().of(replace(data, X=np.asfortranarray(data.X))) == key
    for field in fields(data):
        assert Keys().of(replace(data, **{field.name: "other"})) != key
