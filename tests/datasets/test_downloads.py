import hashlib
import os
import re
import socket
import sys
from pathlib import Path

import numpy as np
import openml
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from credal_exp.datasets import images
from credal_exp.datasets.catalogue import CATALOGUE
from credal_exp.datasets.sources import BUNDLED, load_datasets
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from tests.helpers import QUICK


def load(name, source, folder):
    return load_datasets([name], source, folder, ReadOptions())[0]


@pytest.fixture
def wine(server, monkeypatch):
    """Offer our own copy of wine from both sources."""
    content = (BUNDLED / "wine.csv").read_bytes()
    server.files["/wine.csv"] = content
    server.offer(187, pd.read_csv(BUNDLED / "wine.csv"), "class", ["class"])
    entry = CATALOGUE["wine"]._replace(sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(CATALOGUE, "wine", entry)


@pytest.mark.parametrize("source", ["authors", "openml"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("refuse", "refused"),
        ("stall", "sent nothing"),
        ("cut", "cut off"),
        ("corrupt", "(?i:checksum)"),
    ],
)
def test_a_failed_download_names_its_cause_and_poisons_nothing(
    server, wine, tmp_path, monkeypatch, source, fault, cause
):
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))
        if fault == "refuse":
            patch.setenv("CREDAL_EXP_AUTHORS_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
            patch.setattr(openml.config, "server", os.environ["CREDAL_EXP_AUTHORS_URL"])
        server.fault = fault
        with pytest.raises(UserError, match=f"{cause}.*Try again"):
            load("wine", source, tmp_path)
    assert not list(tmp_path.iterdir())
    server.fault = None
    expected = load("wine", "bundled", tmp_path).digest
    assert load("wine", source, tmp_path).digest == expected
    server.files.clear()
    assert load("wine", source, tmp_path).digest == expected


@pytest.mark.parametrize("name", [name for name, entry in CATALOGUE.items() if entry.openml])
def test_each_openml_set_is_cleaned_up(server, tmp_path, name):
    if name == "seeds":
        clean = (
            pd.DataFrame(np.arange(1470).reshape(210, 7))
            .add_prefix("V")
            .assign(**{"class": [1, 2, 3] * 70})
        )
    else:
        clean = pd.read_csv(BUNDLED / f"{name}.csv")
    table, nominal = clean, ["class"]
    if name == "wine":
        table = clean[["class", *clean.columns[:-1]]]
    elif name == "dermatology":
        table, nominal = pd.concat([clean, clean[:8].assign(Age=np.nan)]), clean.columns.drop("Age")
    elif name == "libras":
        nominal = []
    elif name == "vowel":
        labels = np.array(
            ["hid", "hId", "hEd", "hAd", "hYd", "had", "hOd", "hod", "hUd", "hud", "hed"]
        )
        table = clean.assign(
            Speaker_Number="Andrew", Sex="Male", **{"class": labels[clean["class"]]}
        )
        nominal = ["Speaker_Number", "Sex", "class"]
    server.offer(CATALOGUE[name].openml, table, "class", nominal)
    data = load(name, "openml", tmp_path)
    assert_allclose(data.X, clean.iloc[:, :-1])
    assert (pd.factorize(data.y)[0] == pd.factorize(clean["class"])[0]).all()
    assert not any(label.endswith(".0") for label in data.labels)


def test_a_download_of_another_shape_is_refused_and_not_kept(server, tmp_path):
    server.offer(187, pd.read_csv(BUNDLED / "wine.csv")[:-1], "class", ["class"])
    with pytest.raises(UserError, match=r"\(177, 13, 3\).*not \(178, 13, 3\)"):
        load("wine", "openml", tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_foreign_file_in_data_dir_is_refused_and_left_alone(tmp_path):
    (tmp_path / "authors").mkdir()
    (tmp_path / "authors/wine.csv").write_text("mine")
    with pytest.raises(UserError, match="not the authors' file"):
        load("wine", "authors", tmp_path)
    assert (tmp_path / "authors/wine.csv").read_text() == "mine"


def test_any_openml_id(server, run, iris):
    table = iris[["species", "petal"]].assign(doors=["2", "4", "5more"] * 50)
    server.offer(61, table, "species", ["species", "doors"])
    assert "150 rows with 2 features (1 numeric, 1 text)" in run("dataset=openml:61", *QUICK)
    assert pd.read_csv("out/summary.csv").u65[0] > 0.85


def test_images_of_cifars_shape_come_in_their_standard_splits(server, tmp_path, monkeypatch):
    entry = images.IMAGE_SETS["cifar10"]._replace(n_train=5, n_test=2)
    monkeypatch.setitem(images.IMAGE_SETS, "cifar10", entry)
    pixels = np.random.default_rng(0).integers(256, size=(7, 3, 32, 32))
    table = (
        pd.DataFrame(pixels.reshape(7, -1)).add_prefix("a").join(pd.Series(range(7), name="class"))
    )
    server.offer(40927, table, "class", ["class"])
    test = images.load_images("cifar10", "test", tmp_path)
    assert (test.pixels == pixels[5:]).all()
    assert test.y.tolist() == [5, 6]


def test_without_the_authors_files_the_paper_folder_is_left_alone(
    server, monkeypatch, tmp_path, capsys
):
    from scripts import reproduce

    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["reproduce", "--data-dir", "data"])
    monkeypatch.setattr(reproduce.cli, "main", lambda call: calls.append(call) or 130)
    assert reproduce.main() == 130
    assert "cannot be had" in capsys.readouterr().out
    assert {"dataset=bundled", "source=bundled", f"out={Path('results/bundled/table1')}"} <= set(
        calls[0]
    )


def openml_error(code, message):
    fields = f"<oml:code>{code}</oml:code><oml:message>{message}</oml:message>"
    return 412, f'<oml:error xmlns:oml="http://openml.org/openml">{fields}</oml:error>'


@pytest.mark.parametrize("source", ["authors", "openml"])
def test_a_busy_server_is_asked_again(server, wine, tmp_path, source):
    server.errors = [(504, "<html>Gateway Timeout")] * 4
    with pytest.raises(UserError, match=r"kept answering '504.*Try again"):
        load("wine", source, tmp_path)
    server.errors = [(504, "<html>Gateway Timeout"), openml_error(107, "Database connection error")]
    assert len(load("wine", source, tmp_path).y) == 178


def test_an_unknown_id_is_not_worth_trying_again(server, refusal, monkeypatch):
    monkeypatch.setattr(openml.config, "apikey", "secret")
    server.errors = [openml_error(111, "Unknown dataset")] * 2
    error = refusal("dataset=openml:99")
    assert "no OpenML data set 99" in error
    assert "Unknown dataset" in error
    assert "again" not in error
    assert "secret" not in error
    assert len(server.errors) == 1


@pytest.mark.parametrize(("code", "advice"), [(103, "renew or remove"), (112, "is private")])
def test_a_stale_key_and_a_private_set_are_named(server, refusal, code, advice):
    server.errors = [openml_error(code, "No")]
    error = refusal("dataset=openml:99")
    assert advice in error
    assert "there is no" not in error


def test_a_busy_file_server_that_answers_200_is_asked_again(server, wine, tmp_path):
    description = 200, server.files["/data/187"].decode()
    server.errors = [description, (200, "Database connection error. Usually due to high load.")]
    assert len(load("wine", "openml", tmp_path).y) == 178


def test_a_set_that_has_only_a_parquet_file(server, tmp_path, iris):
    server.offer(9, iris, "species", more=f"<oml:parquet_url>{server.url}/9.pq</oml:parquet_url>")
    server.files["/data/9"] = re.sub(b"<oml:url>.*</oml:url>", b"", server.files["/data/9"])
    server.files["/9.pq"] = iris.astype({"species": "category"}).to_parquet()
    assert_allclose(load("openml:9", "auto", tmp_path).X, iris.iloc[:, :4])


def test_an_arff_file_that_is_not_utf8_keeps_its_classes_apart(server, tmp_path, iris):
    table = iris.assign(species=np.repeat(["grün", "grön", "red"], 50))
    server.offer(9, table, "species", ["species"], encoding="latin-1")
    assert np.bincount(load("openml:9", "auto", tmp_path).y).tolist() == [50, 50, 50]


@pytest.mark.parametrize("targets", ["species,genus", ""])
@pytest.mark.slow
def test_without_one_default_target_the_user_is_asked(server, run, refusal, iris, targets):
    server.offer(7, iris.assign(genus=iris.species), targets, ["species", "genus"])
    for _ in ("downloaded", "kept"):
        assert "name the class column with target=" in refusal("dataset=openml:7")
    printed = run("dataset=openml:7", "target=species", *QUICK)
    assert (
        ("4 features" in printed) == ("'genus': it is another target" in printed) == bool(targets)
    )


def test_a_sparse_set_with_nominal_and_ignored_columns(server, tmp_path):
    table = pd.DataFrame({"x": [0, 2.5], "leak": [0, 1], "kind": ["a", "b"], "y": ["no", "yes"]})
    more = "<oml:ignore_attribute>leak</oml:ignore_attribute>"
    server.offer(8, table, "y", ["kind", "y"], more, "{2 b}\n{0 2.5,1 1,3 yes}\n" * 6)
    data = load("openml:8", "auto", tmp_path)
    assert [feature.name for feature in data.schema.features_] == ["x", "kind"]
    assert data.X[:2, 0].tolist() == [0, 2.5]
    assert [data.schema.features_[1].categories[int(code)] for code in data.X[:2, 1]] == ["b", "a"]
    assert [data.labels[k] for k in data.y[:2]] == ["no", "yes"]
