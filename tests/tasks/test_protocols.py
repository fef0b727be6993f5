"""The three protocols, against plain versions of them and against the published results."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.model_selection import KFold

from credal_exp.credal.distances import as_distance
from credal_exp.credal.scores import SCORES
from credal_exp.datasets.catalogue import CATALOGUE
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.sources import BUNDLED
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.report.pages import published
from credal_exp.schema.schema import Schema
from credal_exp.tasks import sampling
from credal_exp.tasks.curves import Contest
from credal_exp.tasks.folds import Fold
from tests import plain
from tests.helpers import QUICK, outside_data

TREES = 12
THRESHOLDS = np.arange(1, 21) / 20


def bundled(name):
    table = pd.read_csv(BUNDLED / f"{name}.csv").to_numpy()
    table = table[np.random.default_rng(42).permutation(len(table))]
    return table[:, :-1].astype(float), np.unique(table[:, -1], return_inverse=True)[1]


def published_table():
    cells = published.table1()
    return 100 * cells.pivot(index=["noise", "dataset"], columns="predictor", values="published")


def test_the_published_table_is_restated_as_the_authors_sheets_have_it():
    sheets = pd.read_csv(outside_data("../reference/table1.csv")).set_index(["noise", "dataset"])
    assert_allclose(published_table() - sheets, 0, atol=1e-9)


@pytest.mark.slow
def test_table_1_meets_the_published_one(run, authors_files):
    run("experiment=table1", authors_files)
    ours = 100 * pd.read_csv("out/summary.csv").pivot(
        index=["noise", "dataset"], columns="predictor", values="u65"
    )
    theirs = published_table()
    clean, noisy = (ours - theirs).loc[0], (ours - theirs).loc[0.25]
    assert clean.shape == noisy.shape == (12, 6)
    assert (clean[["ndc", "crf", "sqe-ead"]].abs() <= 0.01).all(axis=None)
    assert (clean.abs() <= 1).all(axis=None)
    assert (clean.mean().abs() <= 0.4).all()
    assert (noisy.abs() <= 4).all(axis=None)
    assert (noisy.mean().abs() < 1).all()
    assert len(pd.read_csv("out/versus_published.csv")) == 144


@pytest.mark.slow
def test_the_curves_meet_the_reference(run, authors_files):
    reference = pd.read_csv(outside_data("../reference/curves.csv"))
    common = authors_files, "noise=[0,0.25]"
    run("experiment=fig5", *common, "out=reject")
    run("experiment=fig3", *common, "dataset=wine", "task.scores=[sm,robust_sm]", "out=sampling")
    for point in reference.itertuples():
        table = pd.read_csv(f"{point.task}/{point.file}")
        rows = table.query(
            "dataset == @point.dataset & noise == @point.noise & score == @point.score"
        )
        rows = rows if np.isnan(point.at) else rows[rows.iloc[:, 4] == point.at]
        assert rows[point.column].item() == pytest.approx(point.value, abs=point.tolerance), point


def test_the_set_valued_protocol_equals_a_plain_version(run):
    X, y = bundled("wine")
    grid, n_trees = [0, 0.4, 0.81], 6

    def u65s(train, test, distance, alphas, rule=plain.e_admissible):
        members = forests(tuple(train), tuple(test))
        sets = [
            [rule(plain.quantile_points(m, a, distance), m.mean(0)) for m in members]
            for a in alphas
        ]
        return [
            np.mean([plain.u65(s, k) for s, k in zip(row, y[test], strict=True)]) for row in sets
        ]

    @functools.cache
    def forests(train, test):
        return plain.members_of(plain.forest(X[[*train]], y[[*train]], n_trees), X[[*test]], 3)

    expected = []
    for train, test in KFold(10).split(X):
        means = forests(tuple(train), tuple(test)).mean(axis=1)
        row = [np.mean([plain.best_of(p) for p in means] == y[test])]
        row += [
            np.mean([plain.u65(plain.bayes_set(p), k) for p, k in zip(means, y[test], strict=True)])
        ]
        row += u65s(train, test, "sqe", [0], plain.maximal)
        for distance in ("sqe", "l1", "kl"):
            inner = [u65s(train[a], train[b], distance, grid) for a, b in KFold(10).split(train)]
            row += u65s(train, test, distance, [grid[plain.best_of(np.mean(inner, axis=0))]])
        expected.append(row)

    printed = run(
        "dataset=wine", f"ensemble.n_estimators={n_trees}", f"task.alphas={grid}", "n_jobs=1"
    )
    assert "experiment=table1 gives the published numbers" in printed
    folds = pd.read_csv("out/folds.csv").query("predictor != 'crf'")
    assert_allclose(folds.u65, np.ravel(expected), atol=1e-6)
    summary = pd.read_csv("out/summary.csv").query("predictor != 'crf'")
    assert_allclose(summary.u65, np.mean(expected, axis=0), atol=1e-6)
    assert_allclose(summary.u65_se, np.sqrt(1.5 * np.var(expected, axis=0, ddof=1) / 10), atol=1e-6)
    by_fold = folds.pivot(index="fold", columns="predictor", values="u65")
    for test in pd.read_csv("out/paired.csv").query("predictor != 'crf' != versus").itertuples():
        leads = by_fold[test.predictor] - by_fold[test.versus]
        p = 2 * stats.t.sf(leads.mean() / leads.sem() / 2**0.5, 9) if leads.any() else 1
        assert_allclose([test.lead, test.p], [leads.mean(), p], atol=1e-4)


def test_the_reject_protocol_equals_a_plain_version(run):
    X, y = bundled("glass")
    aurc, accepted, first = np.empty((2, 5)), np.empty((2, 5, 20)), np.empty((2, 5, 171))
    of_rows = []
    for repeat in range(2):
        for fold, (test, train) in enumerate(
            KFold(5, shuffle=True, random_state=42 + 10 * repeat).split(X)
        ):
            members = plain.members_of(
                plain.forest(X[train], y[train], TREES, 42 + repeat), X[test], 6
            )
            scores = np.array([plain.robust_score(m, "sm") for m in members])
            right = np.array([plain.best_of(m.mean(axis=0)) for m in members]) == y[test]
            left = [right[plain.in_order(scores)][r:].mean() for r in range(len(test))]
            aurc[repeat, fold], first[repeat, fold] = 1 - np.mean(left), left[:171]
            if repeat == 0:  # the jackknife, over 20 blocks
                rest = [test % 20 != block for block in range(20)]
                ordered = [right[rows][plain.in_order(scores[rows])] for rows in rest]
                means = [np.mean([o[r:].mean() for r in range(len(o))]) for o in ordered]
                of_rows.append(19 * np.mean((means - np.mean(left)) ** 2))
            kept = [right[scores > t + plain.TIE] for t in THRESHOLDS]
            accepted[repeat, fold] = [rows.mean() if len(rows) else np.nan for rows in kept]

    run("task=reject", "dataset=glass", "task.repeats=2", "task.scores=robust_sm", *QUICK)
    summary = pd.read_csv("out/summary.csv")
    assert_allclose(summary.aurc, aurc.mean(), atol=1e-6)
    variance = aurc.var(axis=1, ddof=1).mean() / 5 + 3 / 4 * np.mean(of_rows)
    assert_allclose(summary.aurc_se, np.sqrt(variance), atol=1e-6)
    assert_allclose(
        pd.read_csv("out/by_rejections.csv").accuracy, first.mean(axis=(0, 1)), atol=1e-6
    )
    assert_allclose(
        pd.read_csv("out/by_threshold.csv").accuracy,
        pd.DataFrame(accepted.reshape(10, 20)).mean(),
        atol=1e-6,
    )


@pytest.mark.parametrize("score", ["robust_sm", "entropy"])
def test_a_sampling_fold_equals_a_plain_version(score):
    X, y = (array[::3] for array in load_wine(return_X_y=True))  # it starts from two rows
    data = Dataset(
        "wine", "file", X, y, ("a", "b", "c"), Schema().fit(pd.DataFrame(X)), np.arange(len(y))
    )
    fold = Fold(data, Forest(TREES, random_state=42), 42, 5, shuffle=True, noise=0.25)
    split = fold.split()
    order = split.random.permutation(48)
    X, y = split.training.X[order], split.training.y[order]

    pool, labelled, accuracy, chosen = list(range(46)), [46, 47], [], [np.nan]
    for _ in range(16):
        forest = plain.forest(X[labelled], y[labelled], TREES)
        means = plain.members_of(forest, split.X_test, 3).mean(axis=1)
        accuracy.append(np.mean([plain.best_of(p) for p in means] == split.y_test))
        scores = np.array([plain.any_score(m, score) for m in plain.members_of(forest, X[pool], 3)])
        batch = plain.in_order(scores)[:3]
        chosen.append(scores[batch].mean())
        labelled += [pool[i] for i in batch]
        pool = [row for row in pool if row not in labelled]
    stops = [next((b for b in range(1, 16) if chosen[b] > t + plain.TIE), 15) for t in THRESHOLDS]

    ours = sampling.evaluate_fold(
        fold, Contest([as_distance("sqe")], [SCORES[score]], np.array(THRESHOLDS), None), None
    )
    assert_allclose(ours["accuracy"][0, 0], accuracy)
    assert_allclose(ours["chosen_score"][0, 0], chosen[:16], atol=1e-12)
    assert_allclose(ours["used_budget"][0, 0], np.array(stops) / 15)


def test_the_bundled_sets_have_the_papers_shapes():
    for name, entry in CATALOGUE.items():
        if entry.bundled:
            X, y = bundled(name)
            assert (*X.shape, y.max() + 1) == entry.shape
