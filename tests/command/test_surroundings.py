"""The command as a process of its own, in folders and containers that are not kind to it."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.helpers import ROOT, SLOW, interrupted

pytestmark = pytest.mark.slow

SCRIPT = str(Path(sys.executable).with_name("credal-exp"))
SMALL = ("task=reject", "dataset=wine", "task.repeats=1", "task.scores=sm", "n_jobs=2", "out=out")


def succeeds_quietly(*call, **environment):
    result = subprocess.run(call, capture_output=True, text=True, env=os.environ | environment)
    assert (result.returncode, result.stderr) == (0, "")


def test_nothing_is_imported_from_the_current_folder(run):
    Path("credal_exp").mkdir()
    for name in ("numbers.py", "signal.py", "credal_exp/__init__.py"):
        Path(name).write_text("open('imported', 'w')")
    succeeds_quietly(SCRIPT, *SMALL, "cache=false")
    assert not Path("imported").exists()


def test_a_long_tmpdir(run):
    folder = Path("t" * 100).absolute()
    folder.mkdir()
    succeeds_quietly(SCRIPT, *SMALL, "cache=false", TMPDIR=str(folder))


def test_a_package_and_a_home_that_cannot_be_written(run, monkeypatch):
    # A file where a folder should be stops even root.
    shutil.copytree(ROOT / "conf", "site/conf")
    ignore = shutil.ignore_patterns("__pycache__")
    for file in shutil.copytree(ROOT / "credal_exp", Path("site/credal_exp"), ignore=ignore).rglob(
        "__init__.py"
    ):
        file.with_name("__pycache__").touch()
    Path("home").touch()
    Path("tmp").mkdir()
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"):
        monkeypatch.delenv(name, raising=False)
    places = {"HOME": "home", "PYTHONPATH": "site", "TMPDIR": "tmp"}
    environment = {name: str(Path(place).absolute()) for name, place in places.items()}
    code = "import credal_exp as ce; assert ce.bayes_set([[1, 0]])[0, 0] and 'site' in ce.__file__"
    succeeds_quietly(sys.executable, "-c", code, **environment)
    Path("members.csv").write_text("row,member,a,b\n0,0,1,0\n0,1,0,1\n")
    call = "task=decide", "task.input=members.csv", "task.alpha=0", "n_jobs=1"
    succeeds_quietly(SCRIPT, *call, **environment)
    assert list(Path("tmp").rglob("*.nbi"))


@pytest.mark.parametrize("seconds", [0.4, 0.9, 1.6])
def test_ctrl_c_during_start_up(run, seconds):
    interrupted(*SLOW, when=lambda: time.sleep(seconds))
