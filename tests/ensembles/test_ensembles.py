"""What serves as an ensemble, and what `fit` does with one that is fitted already."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from credal_exp import CautiousForest, CredalClassifier, Forest, NDCClassifier
from credal_exp.ensembles.training import out_of_bag

WAYS_TO_FREEZE = {
    "itself": lambda forest, X, y: FrozenEstimator(forest.fit(X, y)),
    "in a list": lambda forest, X, y: [FrozenEstimator(forest.fit(X, y))] * 2,
    "last step": lambda forest, X, y: make_pipeline(
        FunctionTransformer(), FrozenEstimator(forest.fit(X, y))
    ),
    "pipeline": lambda forest, X, y: FrozenEstimator(
        make_pipeline(FunctionTransformer(), forest).fit(X, y)
    ),
}


@pytest.fixture
def noise():
    random = np.random.default_rng(0)
    return random.normal(size=(200, 5)), random.integers(4, size=200)


@pytest.mark.parametrize("wrap", [lambda forest: forest, lambda forest: [forest, forest]])
@pytest.mark.parametrize("kind", [CredalClassifier, NDCClassifier])
def test_an_ensemble_that_was_fitted_before_does_not_leak(noise, kind, wrap):
    fitted = RandomForestClassifier(5, random_state=0).fit(*noise)
    model = kind(wrap(fitted), **{"alpha": 0.5} if kind is CredalClassifier else {})
    assert cross_val_score(model, *noise, cv=3).mean() < 0.35


def test_a_search_leaves_the_users_forest_alone(noise):
    forest = RandomForestClassifier(5).fit(*noise)
    trees, search = forest.estimators_, {"ensemble__n_estimators": [2, 3]}
    GridSearchCV(CredalClassifier(forest, alpha=0.5), search, cv=2).fit(*noise)
    assert (forest.n_estimators, forest.estimators_) == (5, trees)


@pytest.mark.parametrize("kind", [Forest, RandomForestClassifier])
@pytest.mark.parametrize("freeze", WAYS_TO_FREEZE.values(), ids=WAYS_TO_FREEZE)
def test_frozen_members_stay_as_they_are_even_in_a_clone(kind, freeze, Xy):
    (X, y), forest = Xy, kind(10, random_state=0)
    model = clone(CredalClassifier(freeze(forest, X, y), alpha="holdout")).fit(X[:60], y[:60])
    assert list(model.classes_) == ["setosa", "versicolor", "virginica"]
    assert_allclose(model.predict_proba(X), forest.predict_proba(X))


def test_frozen_members_may_each_know_other_classes(Xy):
    X, y = Xy
    first, last = GaussianNB().fit(X[:100], y[:100]), GaussianNB().fit(X[50:], y[50:])
    model = CredalClassifier([FrozenEstimator(first), FrozenEstimator(last)], alpha=0).fit(X, y)
    assert_allclose(model.predict_members(X)[:, 1], np.c_[np.zeros(150), last.predict_proba(X)])


@pytest.mark.parametrize("relabel", [lambda y: y + 1, lambda y: y.astype(str)])
def test_a_label_that_no_frozen_member_knows_is_refused(noise, relabel):
    X, y = noise
    with pytest.raises(ValueError, match=r"no frozen member knows.*\[0, 1, 2, 3\]"):
        CredalClassifier(FrozenEstimator(Forest(5).fit(X, y)), alpha=0.5).fit(X, relabel(y))


def test_what_cannot_be_done_with_or_without_frozen_members(Xy):
    (X, y), forest, bayes = Xy, Forest(3).fit(*Xy), GaussianNB().fit(*Xy)
    for ensemble, alpha, message in (
        (forest, "holdout", "sklearn.frozen.FrozenEstimator"),
        (FrozenEstimator(forest), "cv", "their own training rows"),
        ([FrozenEstimator(bayes), bayes], 0.5, "freeze all of them, or none"),
        ([FrozenEstimator(bayes)], 0.5, "a single member"),
        (FrozenEstimator(Forest()), 0.5, "fitted already"),
    ):
        with pytest.raises(ValueError, match=message):
            CredalClassifier(ensemble, alpha=alpha).fit(X, y)
    with pytest.raises(ValueError, match="feature names"):
        CredalClassifier(FrozenEstimator(forest), alpha=0.5).fit(X.iloc[:, ::-1], y)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("batch", ["a", "xyz"], ids=["fewer categories", "other categories"])
def test_a_forest_checks_what_its_pipeline_hands_it(batch, frozen):
    X, y = pd.DataFrame({"kind": list("abc") * 20}), [0, 1, 2] * 20
    pipeline = make_pipeline(FunctionTransformer(pd.get_dummies), Forest(5))
    ensemble = FrozenEstimator(pipeline.fit(X, y)) if frozen else pipeline
    for kind in (NDCClassifier, CautiousForest):
        with pytest.raises(ValueError, match="feature names"):
            kind(ensemble).fit(X, y).predict_set(pd.DataFrame({"kind": list(batch)}))


def test_rows_that_a_pipeline_drops_are_noticed(Xy):
    (X, y), pipeline = Xy, make_pipeline(FunctionTransformer(pd.DataFrame.dropna), Forest(5))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        NDCClassifier(pipeline).fit(X.mask(X > 7), y)
    with pytest.raises(ValueError, match="made 138 rows of 150"):
        NDCClassifier(pipeline).fit(X, y).predict_set(X.mask(X > 7))


def test_the_trees_themselves_refuse_other_shapes(noise):
    X, y = noise
    with pytest.raises(ValueError, match="has 5 features"):
        Forest(5).fit(X, y).trees_.members(X[:, :2])
    for codes in (y[:50], y + 1, y - 1):
        with pytest.raises(ValueError, match="needs one of 4 classes"):
            Forest(5).grow(X, codes, np.arange(4))


@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: [one]])
def test_one_classifier_is_bagged(wrap, Xy):
    boosted = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5)
    model = CredalClassifier(wrap(boosted), alpha=0, random_state=0).fit(*Xy)
    assert model.predict_members(Xy[0]).shape == (150, 20, 3)
    assert 1 < model.predict_set(Xy[0]).sum(axis=1).mean() < 1.5


def test_a_bagged_classifier_has_honest_out_of_bag_members(noise):
    X, y = noise
    nearest = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    model = CredalClassifier(nearest, alpha="oob", random_state=0).fit(X, y)
    ((members, labels, *_),) = out_of_bag(model.model_.members, X, y, np.arange(len(y)))
    assert members[np.arange(len(labels)), :, labels].mean() < 0.33
    assert model.predict_proba(X)[np.arange(200), y].mean() > 0.65


class Consecutive(GaussianNB):
    """Like XGBoost's classifier, it takes only the labels 0, 1, …"""

    def fit(self, X, y):
        if len(set(y)) != max(y) + 1:
            raise ValueError("Invalid classes")
        return super().fit(X, y)


def test_a_member_that_needs_consecutive_labels_survives_a_rare_class(Xy):
    X, y = Xy[0], np.r_[[0] * 50, 1, [2] * 99]
    members = NDCClassifier(Consecutive(), random_state=0).fit(X, y).predict_members(X)
    assert (members[:, :, 1] == 0).all(axis=0).any()
    assert (members[100:].argmax(axis=2) == 2).all()
