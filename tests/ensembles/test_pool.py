"""The calibrated pool: its learners against scikit-learn, and what it promises as a model."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, csr_matrix, random_array
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, pairwise_distances
from threadpoolctl import threadpool_info, threadpool_limits

from credal_exp import CalibratedSetClassifier, CredalClassifier, bayes_set, load_run
from credal_exp.credal.pooling import Pooling, fit_pooling
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.ensembles.nearness import Standardiser
from credal_exp.ensembles.pool import ensemble as calibrated
from credal_exp.ensembles.pool.forecasters import (
    fit_kernel_ridge,
    fit_linear_discriminant,
    fit_quadratic_discriminant,
)
from credal_exp.splitting import sample_of

POOL = ("ensemble=calibrated", "ensemble.n_estimators=12", "n_jobs=1")


def pool(**options):
    return CalibratedSetClassifier(20, random_state=0, **options)


def world(n, seed=0, offsets=(0, 0, 0)):
    """Rows, their classes, and the probabilities that those were drawn from."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4))
    p = softmax(1.5 * X[:, :3] + offsets, axis=1)
    return X, random.multinomial(1, p).argmax(axis=1), p


@pytest.mark.parametrize(("power", "weights"), [(1, None), (2, None), (2, np.linspace(0.2, 3, 40))])
def test_kernel_ridge_and_its_left_out_forecasts_are_scikit_learns(power, weights):
    (X, y, _), each = world(40), np.ones(40) if weights is None else weights
    kernel = np.exp(-((pairwise_distances(X) / np.sqrt(X.var(axis=0).sum())) ** power))
    shares = np.bincount(y, each) / each.sum()

    def theirs(train):
        fitted = KernelRidge(0.3, kernel="precomputed")
        fitted.fit(kernel[train][:, train], np.eye(3)[y[train]] - shares, each[train])
        return (fitted.predict(kernel[:, train]) + shares).clip(0, 1)

    fitted, left_out = fit_kernel_ridge(X, y, 3, weights, 0, power=power, ridge=0.3)
    assert_allclose(fitted.mean(X), theirs(np.arange(40) >= 0), atol=1e-4)
    assert_allclose(left_out, [theirs(np.arange(40) != i)[i] for i in range(40)], atol=1e-4)


@pytest.mark.parametrize(
    ("fit", "scales"), [(fit_linear_discriminant, [1, 1]), (fit_quadratic_discriminant, [1, 3])]
)
def test_discriminants_find_the_posterior_of_normal_classes(fit, scales):
    random = np.random.default_rng(0)
    classes = [multivariate_normal([k, -k], np.array([[2, 1], [1, 1]]) * scales[k]) for k in (0, 1)]
    X = np.vstack([classes[0].rvs(30000, random), classes[1].rvs(10000, random)])
    joint = np.column_stack([3 * classes[0].pdf(X), np.zeros(len(X)), classes[1].pdf(X)])
    p = fit(X, y := np.repeat([0, 2], [30000, 10000]), 3, None).mean(X)
    assert np.abs(p - joint / joint.sum(axis=1, keepdims=True)).mean() < 0.005
    times = random.integers(1, 4, len(y))
    repeated = fit(X.repeat(times, axis=0), y.repeat(times), 3, None)
    assert_allclose(fit(X, y, 3, times.astype(float)).mean(X), repeated.mean(X), atol=1e-9)


def test_out_of_bag_means_are_those_of_the_trees_that_never_drew_a_row():
    X, y, _ = world(5000)
    forest, rows = Forest(30, random_state=0).grow(X, y, np.arange(3)), np.arange(1, 5000)
    unseen = forest.unseen(len(y))[rows, :, None]
    expected = (forest.members(X[rows]) * unseen).sum(axis=1) / unseen.sum(axis=1)
    assert_allclose(forest.out_of_bag_mean(X[rows], rows), expected)


def test_pooling_finds_the_weights_biases_and_noise_that_made_the_labels():
    random = np.random.default_rng(0)
    forecasts = random.dirichlet([0.3] * 4, (40000, 3))
    p = softmax([2, 0.5, 0] @ np.log(forecasts) + [1, 0, 0, -1], axis=1)
    y = random.multinomial(1, 0.8 * p + 0.05).argmax(axis=1)
    found = fit_pooling(forecasts, y, np.ones(len(y)), denoise=True)
    assert_allclose(found.weights, [2, 0.5, 0], atol=0.1)
    assert_allclose(found.biases - found.biases.mean(), [1, 0, 0, -1], atol=0.1)
    assert found.noise == pytest.approx(0.2, abs=0.02)


@given(
    seed=st.integers(0, 999), n_classes=st.integers(1, 9), noise=st.sampled_from([1e-6, 0.3, 0.9])
)
def test_members_are_distributions_around_the_pools_own(seed, n_classes, noise):
    random = np.random.default_rng(seed)
    weights, biases = random.exponential(0.4, 4) * [1, 1, 1, 0], random.normal(size=n_classes)
    forecasts = random.dirichlet([0.3] * n_classes, (20, 4))
    pooling = Pooling(weights, biases, np.full(n_classes, noise / n_classes), noise, 0.005, None)
    members = pooling.with_members(40, seed).members(forecasts)
    p = softmax(weights @ np.log(forecasts + 0.005) + biases, axis=1)
    assert members.min() >= 0
    assert_allclose(members.sum(axis=2), 1)
    assert_allclose(members.mean(axis=1), (1 - noise) * p + noise / n_classes, atol=0.001)


@given(counts=st.lists(st.integers(0, 900), min_size=1, max_size=6).filter(any))
def test_a_sample_keeps_rare_classes_and_weighs_them_back(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    small, large = sample_of(y, 96), sample_of(y, 192)
    assert set(small.rows) <= set(large.rows)
    assert small.is_random.sum() == min(96, len(y))
    assert (np.bincount(y[small.rows]) >= np.minimum(np.bincount(y), 4)).all()
    assert_allclose(
        np.bincount(y[small.rows], small.weights) / len(small.rows), np.bincount(y) / len(y)
    )


@given(seed=st.integers(0, 999), density=st.sampled_from([0.05, 0.5, 1]))
def test_sparse_rows_are_standardised_as_dense_ones(seed, density):
    X = random_array((12, 5), density=density, rng=seed).toarray().round(seed % 3)
    sparse = Standardiser.of(csr_matrix(X))(csr_matrix(X))
    assert_allclose(sparse.toarray(), Standardiser.of(X)(X), atol=1e-12)


def test_the_probabilities_are_near_the_true_ones_and_inside_their_bounds():
    X, y, p = world(3000)
    model, new = pool().fit(X[:2000], y[:2000]), X[2000:]
    ours, credal = model.predict_proba(new), model.predict_credal_set(new)
    assert np.abs(ours - p[2000:]).mean() < 0.03
    assert_allclose(model.predict_members(new).mean(axis=1), ours)
    assert ((credal.lower <= ours) & (ours <= credal.upper)).all()
    assert ((credal.lower <= p[2000:]) & (p[2000:] <= credal.upper)).mean() > 0.8
    assert (credal.upper - credal.lower).mean() < 0.4
    plain = pool().fit(X[:300], y[:300])
    assert_array_equal(plain.predict_set(new), bayes_set(plain.predict_proba(new)))


@pytest.mark.parametrize("shape", [(60, 3000), (400, 300)])
def test_it_is_not_sure_where_many_features_say_nothing(shape):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(2, *shape)), random.integers(3, size=(2, shape[0]))
    assert log_loss(y[1], pool().fit(X[0], y[0]).predict_proba(X[1])) < np.log(3) + 0.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_weak_signal_is_not_taken_for_wrong_labels(run, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(2600, 5))).add_prefix("x")
    table["y"] = random.choice(["no", "yes"], 2600)
    table[:600].to_csv("train.csv", index=False)
    table[600:].to_csv("new.csv", index=False)
    assert "wrong" not in run("task=predict", "dataset=train.csv", "task.input=new.csv", "n_jobs=1")
    summary = pd.read_csv("out/summary.csv").iloc[0]
    assert "noise_rate" not in summary
    assert summary.new_u65 > 0.64  # both classes everywhere score 0.65


def test_those_who_ask_get_the_share_of_wrong_labels():
    random = np.random.default_rng(0)
    y = random.integers(3, size=1500)
    X = random.normal(6 * np.eye(3)[y])
    recorded = np.where(random.random(1500) < 0.2, (y + random.integers(1, 3, 1500)) % 3, y)
    assert pool(denoise=True).fit(X, recorded).noise_rate_ == pytest.approx(0.2, abs=0.04)
    assert pool().fit(X, recorded).noise_rate_ == 0


@pytest.mark.slow
def test_a_run_that_flips_labels_also_shows_the_denoised_pool(run):
    call = "dataset=wine", "task.extra=[calibrated]", "task.folds=2", "task.tuning=oob", *POOL
    sets = {}
    for denoise in ("false", "true"):
        run(*call, "distance=kl", "noise=0.4", f"ensemble.denoise={denoise}")
        sets[denoise] = load_run("out")["rows"].groupby("predictor").set.apply(list)
    assert sets["false"]["calibrated-denoised"] == sets["true"]["calibrated"]
    assert sets["false"]["calibrated-denoised"] != sets["false"]["calibrated"]
    assert "denoised" not in run(*call, "distance=kl")


def test_probabilities_go_low_enough_for_costs_of_200_to_1():
    random = np.random.default_rng(0)
    X = random.normal(size=(32000, 4))
    p = expit(2 * X[:, 0] - 4.8)
    y, new, p = random.random(12000) < p[:12000], X[12000:], p[12000:]
    ours = pool(cost=[[0, 1], [200, 0]]).fit(X[:12000], y)
    theirs = LogisticRegression().fit(X[:12000], y).predict_proba(new)[:, 1] > 1 / 201
    costs = [np.where(alarm, 1 - p, 200 * p).mean() for alarm in (ours.predict(new), theirs)]
    assert costs[0] < 1.03 * costs[1]
    assert ours.predict_proba(new)[p < 0.0002, 1].mean() < 0.0005


@pytest.mark.slow
def test_words_in_a_wide_sparse_matrix():
    random = np.random.default_rng(0)
    y = random.integers(3, size=900)
    words = np.column_stack(
        [random.integers(100_000, size=(900, 15)), 20 * y + random.integers(20, size=900)]
    )
    X = csr_array((np.ones(words.size), (np.arange(900).repeat(16), words.ravel())), (900, 100_000))
    assert pool().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.98


def test_sparse_and_dense_rows_give_the_same_model():
    X, y, _ = world(200)
    X[X < 0.3] = 0
    dense, sparse = pool().fit(X, y), pool().fit(csr_matrix(X), y)
    for model, rows in [(sparse, csr_matrix(X)), (sparse, X), (dense, csr_matrix(X))]:
        assert_allclose(model.predict_proba(rows), dense.predict_proba(X), atol=0.01)


def test_a_gap_in_an_array_can_tell_the_class():
    X, y, _ = world(200)
    X[y == 2, 3] = np.nan
    assert_array_equal(pool().fit(X[:100], y[:100]).predict(X[100:]) == 2, y[100:] == 2)


@settings(max_examples=30)
@given(
    n=st.integers(1, 12),
    levels=st.sampled_from([1, 2, 100]),
    scale=st.sampled_from([1, 1e-200, 1e200]),
)
def test_any_few_rows_give_sets(n, levels, scale):
    random = np.random.default_rng(n)
    X, y = random.integers(levels, size=(n, 3)) * scale, random.integers(3, size=n)
    model = CalibratedSetClassifier(3, random_state=0).fit(X, y)
    new = np.vstack([X, [[1e300, -1e300, np.nan]]])
    assert model.predict_set(new).any(axis=1).all()
    assert_allclose(model.predict_proba(new).sum(axis=1), 1)
    is_one_row = (X[0] == X).all()  # with its copies, so that none can be held out
    assert np.isfinite(model.unfamiliarity(new)).all() or is_one_row


def test_a_rare_class_survives_the_sample(monkeypatch):
    monkeypatch.setattr(calibrated, "SAMPLE_ROWS", 400)
    X, y, _ = world(8000)
    X[::200, 3], y[::200] = X[::200, 3] + 9, 3
    model = pool().fit(X[:6000], y[:6000])
    assert (model.predict(X[6000::200]) == 3).all()
    assert model.predict_proba(X[6000:])[:, 3].mean() < 0.015


def test_costs_go_by_the_recorded_label_of_a_rare_class():
    X, y, _ = world(2000)
    y = np.where(np.random.default_rng(1).random(2000) < 0.03, 2, X[:, 0] > 0)
    cost = np.array([[0, 1, 1], [1, 0, 1], [200, 200, 0]])
    model = pool(cost=cost).fit(X[:1500], y[:1500])
    assert model.predict_proba(X[1500:])[:, 2].mean() == pytest.approx(0.03, abs=0.012)
    assert (model.predict(X[1500:]) == 2).mean() > 0.9
    assert_array_equal(model.predict(X), (model.predict_proba(X) @ cost).argmin(axis=1))
    assert model.predict_set(X)[np.arange(2000), model.predict(X)].all()


@pytest.mark.parametrize("coverage", [None, 0.9])
def test_even_costs_change_nothing(coverage):
    X, y, _ = world(200)
    costs = None, 7 - 7 * np.eye(3)
    assert_array_equal(*(pool(cost=c, coverage=coverage).fit(X, y).predict_set(X) for c in costs))


@pytest.mark.parametrize("by", ["all", "class"])
def test_conformal_sets_have_their_coverage_and_are_never_empty(by):
    held = []
    for seed in range(12):
        X, y, _ = world(2600, seed, offsets=(1, 0, -1.5))
        model = CalibratedSetClassifier(5, coverage=0.9, coverage_by=by, random_state=seed)
        sets, y = model.fit(X[:600], y[:600]).predict_set(X[600:]), y[600:]
        assert sets.any(axis=1).all()
        held.append([sets[np.arange(2000), y].mean(), *(sets[y == k, k].mean() for k in range(3))])
    overall, *by_class = np.mean(held, axis=0)
    assert 0.885 < overall < 0.94
    assert (min(by_class) > 0.87) == (by == "class")


def test_threads_change_nothing_and_the_pool_is_an_ensemble_for_the_papers_rules():
    X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
    members = pool().fit(X, y).predict_members(X)
    assert_array_equal(pool(n_jobs=2).fit(X, y).predict_members(X), members)
    assert_array_equal(CredalClassifier(pool(), "kl", "oob").fit(X, y).predict_members(X), members)


def test_the_predictor_is_the_bayes_set_of_the_ensemble(run):
    options = "task.extra=[calibrated]", "task.tuning=[cv,oob]", "task.coverage=0.8", "task.folds=2"
    run("dataset=wine", "noise=0.2", "distance=kl", *options, *POOL)
    tables = load_run("out")
    sets = tables["rows"].groupby("predictor", observed=True).set.apply(list)
    assert sets["calibrated"] == sets["ndc"]
    assert {"calibrated@0.8", "kl-ead@0.8", "kl-ead-oob"} <= set(sets.index)
    assert tables["summary"].set_index("predictor").u65["kl-ead"] > 0.85


@pytest.mark.parametrize(
    "task", ["task=reject", "task=sampling task.batch=40 task.scores=[robust_sm]", "task=alpha"]
)
@pytest.mark.slow
def test_the_papers_tasks_take_the_pool(run, task):
    run("dataset=wine", *task.split(), "task.folds=2", "task.repeats=1", *POOL)
    assert Path("out/report.html").exists()
    scores = pd.read_csv(min(Path("out").glob("by_*.csv"))).filter(["accuracy", "u65"])
    assert scores.max(axis=None) > 0.9


@pytest.mark.slow
def test_under_coverage_by_class_a_rare_class_can_stand_alone():
    found = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        y = (random.random(16000) < 0.04).astype(int)
        X = random.normal(size=(16000, 2)) + 1.2 * y[:, None]
        model = CalibratedSetClassifier(5, coverage=0.9, coverage_by="class", random_state=seed)
        sets, truth = model.fit(X[:6000], y[:6000]).predict_set(X[6000:]), y[6000:]
        assert sets.any(axis=1).all()
        assert np.mean(~sets[:, 0]) > 0.08
        found.append([sets[truth == k, k].mean() for k in (0, 1)])
    assert_allclose(np.mean(found, axis=0), 0.9, atol=0.035)


def test_predicting_from_several_threads_gives_blas_its_threads_back(Xy):
    model = CalibratedSetClassifier(3).fit(*Xy)
    with threadpool_limits(2, "blas"):
        before = [library["num_threads"] for library in threadpool_info()]
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(model.predict_set, [Xy[0]] * 100))
        assert [library["num_threads"] for library in threadpool_info()] == before
