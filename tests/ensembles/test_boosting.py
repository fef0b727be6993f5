"""Boosted trees: that they are scikit-learn's, and join the pool only where they help."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier

import credal_exp as ce
from credal_exp.ensembles.pool import boosting, ensemble


def by_ratio(n, seed):
    """The class follows from the ratio of two amounts, which differ by a few per cent."""
    random = np.random.default_rng(seed)
    amount, rate = random.lognormal(8, 1, n), random.uniform(1, 1.09, n)
    X = np.column_stack([amount, amount * rate, random.normal(size=(n, 3))])
    return X, ((rate - 1) / 0.03).astype(int)


def is_boosted(model):
    return isinstance(model.model_.members.forecasters[-1], boosting.BoostedTrees)


@pytest.mark.parametrize("present", [[0, 1, 2, 3], [1, 3], [0, 2, 3]])
def test_the_trees_forecast_what_scikit_learn_does(present):
    random = np.random.default_rng(0)
    X = random.normal(size=(900, 4)).round(1)
    y = np.array(present)[(X[:, 0] * X[:, 1] * 3).astype(int) % len(present)]
    ours, _ = boosting.fit_boosted_trees(X[:600], y[:600], 4, None, seed=1, stop=7)
    theirs = HistGradientBoostingClassifier(**boosting.SETTINGS, max_iter=7, random_state=1)
    with boosting.one_openmp_thread():
        expected = theirs.fit(ours.features(X[:600]), y[:600]).predict_proba(ours.features(X))
    assert_allclose(ours.mean(X)[:, present], expected, atol=1e-12)


def test_a_ratio_is_learned_announced_and_saved(tmp_path):
    model = ce.CalibratedSetClassifier(10, random_state=0).fit(*by_ratio(3000, 0))
    X, y = by_ratio(3000, 1)
    assert is_boosted(model) and ce.u65_scorer(model, X, y) > 0.95
    assert model.held_out_scores_["u65"] == pytest.approx(ce.u65_scorer(model, X, y), abs=0.02)
    ce.save_model(model, tmp_path)
    assert_array_equal(ce.load_model(tmp_path).predict_proba(X), model.predict_proba(X))


def test_they_are_dropped_after_one_fold_if_they_add_nothing(monkeypatch):
    X, fits = by_ratio(3000, 0)[0], []

    def counted(*arguments, **options):
        fits.append(len(arguments[0]))
        return boosting.fit_boosted_trees(*arguments, **options)

    monkeypatch.setattr(ensemble, "fit_boosted_trees", counted)
    model = ce.CalibratedSetClassifier(10, random_state=0)
    y = X[:, 2] > np.random.default_rng(1).logistic(size=3000)
    assert not is_boosted(model.fit(X, y)) and fits == [2400]
    assert not is_boosted(model.fit(*by_ratio(2000, 0))) and fits == [2400]
