import gc
import os
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_iris

from credal_exp import cli
from credal_exp.__main__ import GC_THRESHOLD
from credal_exp.data import downloads
from credal_exp.data.catalogue import CATALOGUE
from credal_exp.locations import user_cache
from tests.server import serving

ROOT = Path(__file__).parents[1]
DATA_DIR = Path(os.environ.get("DATA_DIR") or user_cache("data")).expanduser().absolute()
QUICK = ("ensemble.n_estimators=12", "n_jobs=1")

gc.set_threshold(GC_THRESHOLD)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def outside_data(name):
    """Return a file or folder of `DATA_DIR`, which is not ours to ship. Skip if it is not there."""
    if not (DATA_DIR / name).exists():
        pytest.skip(f"needs {name} in DATA_DIR")
    return DATA_DIR / name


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
