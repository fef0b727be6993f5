from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_iris

from credal_exp import cli
from credal_exp.data import downloads
from tests.server import serving

ROOT = Path(__file__).parents[1]
QUICK = ("ensemble.n_estimators=12", "n_jobs=1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def shared():
    """The folder beside the project with the authors' files and the reference results."""
    folder = ROOT.parent / "shared"
    if not (folder / "data" / "authors").is_dir():
        pytest.skip("needs the authors' data files in ../shared, which are not ours to ship")
    return folder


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
