"""How unlike the training rows a row is."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import clone

from credal_exp import CalibratedSetClassifier, CredalClassifier, Forest, NDCClassifier, u65_scorer
from credal_exp.ensembles.nearness import distance_to_nearest, without_wild_cells

MODELS = [
    CalibratedSetClassifier(10, random_state=0),
    CalibratedSetClassifier(10, coverage=0.9, random_state=0),
    CredalClassifier(Forest(10), alpha=0.5, random_state=0),
]


def two_blobs(n, width=3):
    X = np.random.default_rng(0).normal(size=(n, width))
    y = np.arange(n) % 2
    X[:, 0] += 4 * y
    return X, y


@given(n=st.integers(1, 9), m=st.integers(1, 9), form=st.sampled_from([np.asarray, csr_array]))
def test_the_distance_is_the_mean_over_the_three_nearest(n, m, form):
    A, B = np.split(np.random.default_rng(n * m).integers(3, size=(n + m, 4)) / 3, [n])
    assert_allclose(distance_to_nearest(form(A), form(B)), np.sort(cdist(A, B))[:, :3].mean(axis=1))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", [(3000, 3), (150, 600)])
def test_rows_like_the_training_rows_are_spread_evenly(model, shape):
    X, y = two_blobs(shape[0] + 2000, shape[1])
    shares = model.fit(X[2000:], y[2000:]).unfamiliarity(X[:2000])
    assert np.mean(shares > 0.99) < 0.03
    assert 0.3 < shares.mean() < 0.58


@pytest.mark.parametrize("model", MODELS)
def test_sure_members_do_not_hide_a_far_row(model):
    X, y = two_blobs(600)
    far = [[40, 0, 0], [4, 0, 1e30]]
    assert model.fit(X, y).predict_proba(far).max(axis=1).min() > 0.8
    assert model.unfamiliarity(far).tolist() == [1, 1]


def test_a_new_value_of_a_constant_feature_is_unfamiliar():
    X, y = two_blobs(300)
    X[:, 2] = 0
    assert NDCClassifier(Forest(5)).fit(X, y).unfamiliarity([[0, 0, 7]]).tolist() == [1]


@pytest.mark.parametrize("grouped", [False, True])
def test_copies_and_groups_do_not_make_every_new_row_unfamiliar(grouped):
    X, y = two_blobs(1200)
    rows = np.arange(200).repeat(5)
    jitter = np.random.default_rng(1).normal(size=(1000, 3)) * 1e-3 * grouped
    model = NDCClassifier(Forest(5)).fit(X[rows] + jitter, y[rows], rows if grouped else None)
    assert np.mean(model.unfamiliarity(X[200:]) > 0.99) < 0.05


@pytest.mark.parametrize("model", ["calibrated", "credal", "sklearn.naive_bayes:GaussianNB"])
def test_the_run_counts_and_lists_the_unfamiliar_rows(run, iris, model):
    iris.to_csv("train.csv", index=False)
    new = iris.iloc[[0, 60, 120, 121], :4].assign(name=["a", "b", "in millimetres", "blank"])
    new.iloc[2, :4] *= 10
    new.iloc[3, :4] = np.nan
    new.to_csv("new.csv", index=False)
    arguments = "dataset=train.csv", "task.input=new.csv", "task.keep=name", f"task.model={model}"
    assert "and 2 came out less familiar than 99%" in run("task=predict", *arguments)
    assert (pd.read_csv("out/predictions.csv").unfamiliar > 0.99).tolist() == [0, 0, 1, 1]
    assert "in millimetres" in Path("out/report.html").read_text().split("check these")[1]


@pytest.mark.parametrize("wild", [9999, -1e12])
def test_one_wild_training_cell_blinds_nothing_and_costs_nothing(wild):
    X, y = two_blobs(2080)
    spoiled = X[:80].copy()
    spoiled[7, 0] = wild
    clean, model = (clone(MODELS[0]).fit(rows, y[:80]) for rows in (X[:80], spoiled))
    assert (model.unfamiliarity(X[80:99] + np.array([30, 0, 0])) > 0.99).all()
    assert np.mean(model.unfamiliarity(X[80:]) > 0.99) < 0.05
    assert u65_scorer(model, X[80:], y[80:]) > u65_scorer(clean, X[80:], y[80:]) - 0.015


@pytest.mark.parametrize(
    "column",
    [
        np.random.default_rng(0).lognormal(0, 1.5, 2000),
        np.repeat([0, 1, 2, 1000], 500),
        np.append(np.full(1979, 5), 5 + 10 * np.arange(21) ** 2),
        np.append(np.zeros(1999), 1),
        np.full(2000, np.nan),
        np.array([3.0]),
    ],
)
def test_long_tails_far_levels_and_rare_values_are_not_wild(column):
    assert_allclose(without_wild_cells(column[:, None])[:, 0], column)
