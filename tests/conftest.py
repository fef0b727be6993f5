import gc
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_iris

from credal_exp import cli
from credal_exp.__main__ import GC_THRESHOLD
from credal_exp.datasets import downloads
from credal_exp.datasets.catalogue import CATALOGUE
from tests.helpers import DATA_DIR, MINE, outside_data
from tests.server import serving

gc.set_threshold(GC_THRESHOLD)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def authors_files():
    """The key that gives the command the authors' files, so that it has nothing to download."""
    for name in CATALOGUE:
        outside_data(f"authors/{name}.csv")
    return f"data_dir={DATA_DIR}"


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    """Call the command in an empty folder, with a cache of its own."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = cli.main(["cache_dir=cache", "data_dir=data", "out=out", *map(str, arguments)])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return call


@pytest.fixture
def run(command):
    """Call the command, which has to succeed, and return what it printed."""

    def call(*arguments):
        result = command(*arguments)
        assert result.status == 0, result.err
        return result.out

    return call


@pytest.fixture
def refusal(command):
    """Call the command, which has to refuse, and return its one message."""

    def call(*arguments):
        result = command(*arguments)
        assert result.status == 2
        assert len(result.err.strip().splitlines()) == 1
        assert not Path("out").exists()
        return result.err

    return call


@pytest.fixture
def without_report(monkeypatch):
    """For tests that repeat one run and open no report, which takes most of a small run's time."""
    monkeypatch.setattr("credal_exp.command.jobs.build_report", lambda *_: "")


@pytest.fixture
def iris():
    """Fisher's irises, sorted by species, as users' tables often are."""
    data = load_iris()
    table = pd.DataFrame(data.data, columns=["sepal", "sepal width", "petal", "petal width"])
    return table.assign(species=data.target_names[data.target])


@pytest.fixture
def server(monkeypatch):
    """A loopback server, at which all downloads are aimed."""
    import openml

    with serving() as running:
        monkeypatch.setenv("CREDAL_EXP_AUTHORS_URL", running.url)
        monkeypatch.setattr(openml.config, "server", running.url)
        monkeypatch.setattr(openml.config, "apikey", "")
        monkeypatch.setattr(downloads, "PATIENCE", 1)
        monkeypatch.setattr(downloads, "PAUSES", (0, 0, 0))
        yield running


@pytest.fixture
def Xy(iris):
    return iris.drop(columns="species"), iris.species


@pytest.fixture
def write(run, monkeypatch):
    """Write `mine.py`, and forget the last one, as a new process would."""
    monkeypatch.setattr(sys, "path", [*sys.path])

    def files(mine=MINE, helper="def g65(k):\n    return 1.6 / k - 0.6 / k**2\n"):
        for name, source in (("mine", mine), ("my_helper", helper)):
            Path(f"{name}.py").write_text(source)
            sys.modules.pop(name, None)

    files()
    yield files
    for name in ("mine", "my_helper"):
        sys.modules.pop(name, None)
