import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from credal_exp import (
    CalibratedSetClassifier,
    CautiousForest,
    CredalClassifier,
    Forest,
    NDCClassifier,
    u65_scorer,
    u80_scorer,
)
from credal_exp.ensembles.training import out_of_bag
from tests import plain

ENSEMBLES = {
    "compiled": Forest(15),
    "forest": RandomForestClassifier(10),
    "extra trees": ExtraTreesClassifier(10),
    "bagging": BaggingClassifier(n_estimators=10, max_features=0.5),
    "list": [GaussianNB(), LogisticRegression(max_iter=500), DecisionTreeClassifier()],
    "pipeline": make_pipeline(StandardScaler(), Forest(15)),
    "one classifier": GaussianNB(),
    "no probabilities": make_pipeline(StandardScaler(), SVC()),
    "own members": NDCClassifier(Forest(15)),
}


@parametrize_with_checks(
    [
        Forest(10),
        CredalClassifier(Forest(10), cv=3),
        NDCClassifier(Forest(10)),
        CautiousForest(Forest(10)),
        CalibratedSetClassifier(10),
    ],
    # As in scikit-learn's own forests, weights are odds in a bootstrap, and not repeated rows.
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "a bootstrap"
        for kind in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
def test_every_ensemble_works_on_a_sorted_frame_with_text_labels(ensemble, Xy):
    model = pickle.loads(
        pickle.dumps(CredalClassifier(ensemble, "kl", cv=3, random_state=0).fit(*Xy))
    )
    X, y = Xy
    assert u65_scorer(model, X, y) > 0.9
    assert_allclose(model.predict_proba(X), model.predict_members(X).mean(axis=1))
    assert model.predict_set(X)[model.predict(X)[:, None] == model.classes_].all()
    assert_array_equal(clone(model).fit(X, y).predict_set(X), model.predict_set(X))


def test_the_inner_folds_are_shuffled(Xy):
    # Each unshuffled third of the irises is a class that its forest never saw.
    assert CredalClassifier(Forest(20), cv=KFold(3), random_state=0).fit(*Xy).alpha_ == 0
    assert CredalClassifier(Forest(20), cv=3, random_state=0).fit(*Xy).alpha_ > 0


def test_grid_search_over_a_pipeline(Xy):
    pipeline = make_pipeline(StandardScaler(), CredalClassifier(Forest(20), random_state=0))
    search = GridSearchCV(pipeline, {"credalclassifier__alpha": [0, 0.8]}, scoring=u65_scorer).fit(
        *Xy
    )
    assert search.best_params_ == {"credalclassifier__alpha": 0.8}
    assert u80_scorer(search, *Xy) >= search.score(*Xy) > 0.9


def test_the_scorers_by_hand():
    class Fixed:
        classes_ = np.array(["a", "c"])

        def predict_set(self, X):
            return np.array([[1, 0], [1, 1], [0, 1], [1, 1]], dtype=bool)

    assert u65_scorer(Fixed(), None, ["a", "c", "a", "b"]) == pytest.approx(1.65 / 4)
    assert u80_scorer(Fixed(), None, ["a", "c", "a", "z"]) == pytest.approx(1.8 / 4)


@pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
def test_fewer_rows_than_folds_and_a_class_with_one_row(ensemble):
    X, y = np.arange(14.0).reshape(7, 2) ** 1.5, [1, 1, 1, 1, 1, 1, 2]
    model = CredalClassifier(ensemble, random_state=0).fit(X, y)
    assert model.predict_set(X).any(axis=1).all()
    assert model.predict(X[:1]) == [1]


def test_a_bagged_member_that_lacks_a_class_or_some_features(Xy):
    bagging = BaggingClassifier(
        KNeighborsClassifier(1), 20, max_samples=3, max_features=2, random_state=0
    )
    bagging.fit(*Xy)
    assert min(len(member.classes_) for member in bagging) < 3
    model = CredalClassifier(FrozenEstimator(bagging), alpha=0.5).fit(*Xy)
    assert_allclose(model.predict_proba(Xy[0]), bagging.predict_proba(Xy[0]))


def test_unanimous_one_hot_members_give_their_one_class(Xy):
    for distance in ("sqe", "l1", "kl", "pearson", "js"):
        model = CredalClassifier([DecisionTreeClassifier()] * 3, distance, alpha=0).fit(*Xy)
        assert_array_equal(model.predict_set(Xy[0]), Xy[1].to_numpy()[:, None] == model.classes_)


def test_members_may_encode_text_columns_by_name(Xy):
    X, y = Xy[0].assign(size=np.where(Xy[0].petal > 3, "big", "small")), Xy[1]
    encoder = make_column_transformer((OneHotEncoder(), ["size"]), remainder="passthrough")
    for ensemble in (
        make_pipeline(encoder, Forest(10)),
        [make_pipeline(encoder, DecisionTreeClassifier())],
    ):
        assert CredalClassifier(ensemble, cv=3, random_state=0).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": "kll"}, "did you mean 'kl'"),
        ({"alpha": 2}, "from 0 to 1"),
        ({"cost": np.ones((2, 2))}, r"shape \(3, 3\)"),
        ({"ensemble": LinearRegression()}, "ensemble must be"),
        ({"ensemble": GaussianNB}, "ensemble must be"),
        ({"ensemble": ExtraTreesClassifier(3), "alpha": "oob"}, "bootstrap=True"),
        ({"coverage": 0.9, "alpha": 0.3}, "give only one"),
    ],
)
def test_wrong_options_are_explained(options, message, Xy):
    with pytest.raises(ValueError, match=message):
        CredalClassifier(**options).fit(*Xy)


def test_costs_move_the_prediction(Xy):
    cost = [[0, 1, 1], [1, 0, 1], [100, 100, 0]]  # missing a virginica is dear
    cheap, dear = (CredalClassifier(alpha=1, cost=c, random_state=0).fit(*Xy) for c in (None, cost))
    expected = cheap.classes_[(cheap.predict_proba(Xy[0]) @ cost).argmin(axis=1)]
    assert_array_equal(dear.predict(Xy[0]), expected)
    assert (dear.predict(Xy[0]) != cheap.predict(Xy[0])).any()


@pytest.mark.parametrize("kind", [Forest, RandomForestClassifier])
def test_the_cautious_forest_reads_counts_not_fractions(kind, Xy):
    X, y = Xy[0].to_numpy(), np.unique(Xy[1], return_inverse=True)[1]
    theirs = plain.forest(X, y, 10)
    counts = np.zeros((150, 10, 3))
    for m, (tree, rows) in enumerate(zip(theirs, theirs.estimators_samples_, strict=True)):
        same_leaf = tree.apply(X)[:, None] == tree.apply(X[rows])
        counts[:, m] = same_leaf @ np.eye(3)[y[rows]]
    ours = CautiousForest(kind(10, min_samples_leaf=5, random_state=42)).fit(X, y)
    assert_array_equal(ours.predict_set(X), [plain.cautious_set(row) for row in counts])


def test_out_of_bag_members_never_saw_their_row():
    # On labels that are pure noise, only members that saw a row can know its label.
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 5)), random.integers(3, size=300)
    forest = Forest(min_samples_leaf=1, random_state=0)
    for members, labels, *_ in out_of_bag(forest.fit(X, y).trees_, X, y, np.arange(len(y))):
        assert members[np.arange(300), :, labels].mean() == pytest.approx(1 / 3, abs=0.04)
    assert forest.predict_proba(X)[np.arange(300), y].mean() > 0.7


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_conformal_sets_cover_as_asked_and_no_more(coverage):
    X, y = make_classification(6000, 8, n_informative=5, n_classes=4, flip_y=0.2, random_state=0)
    held = []
    for seed in range(15):
        X_fit, X_new, y_fit, y_new = train_test_split(
            X, y, train_size=800, test_size=1500, random_state=seed
        )
        sets = (
            CredalClassifier(Forest(20), coverage=coverage, random_state=seed)
            .fit(X_fit, y_fit)
            .predict_set(X_new)
        )
        assert sets.any(axis=1).all()
        held.append(sets[np.arange(1500), y_new].mean())
    assert np.mean(held) == pytest.approx(coverage, abs=0.025)


def test_too_few_rows_for_the_coverage_give_all_classes(Xy):
    assert CredalClassifier(coverage=0.99).fit(*Xy).predict_set(Xy[0]).all()


def test_the_calibrated_classifier_finds_the_noise_rate_and_beats_ndc():
    X, y = load_digits(return_X_y=True)
    random = np.random.default_rng(0)
    noisy = np.where(random.random(len(y)) < 0.3, (y + random.integers(1, 10, len(y))) % 10, y)
    model = CalibratedSetClassifier(40, denoise=True, random_state=0).fit(X[::2], noisy[::2])
    assert model.noise_rate_ == pytest.approx((noisy != y)[::2].mean(), abs=0.05)
    ndc = NDCClassifier(random_state=0).fit(X[::2], noisy[::2])
    assert u65_scorer(model, X[1::2], y[1::2]) > u65_scorer(ndc, X[1::2], y[1::2]) + 0.02
    right = model.predict(X[1::2]) == noisy[1::2]
    assert model.predict_proba(X[1::2]).max(axis=1).mean() == pytest.approx(right.mean(), abs=0.05)


def test_cross_validation_takes_the_scorer(Xy):
    assert cross_val_score(NDCClassifier(random_state=0), *Xy, scoring=u65_scorer).mean() > 0.9


def test_the_library_loads_neither_hydra_nor_matplotlib_nor_cvxpy():
    code = "from credal_exp import *; import sys\n"
    code += "print({'hydra', 'matplotlib', 'cvxpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_rule_and_a_utility_of_ones_own(Xy):
    def above(members, alpha):
        mean = members.mean(axis=1)
        return mean >= alpha * mean.max(axis=1, keepdims=True)

    def tuned(utility):
        return CredalClassifier(Forest(20), rule=above, utility=utility, random_state=0).fit(*Xy)

    assert tuned(lambda k: 1).alpha_ == 0  # a set of all classes is never wrong
    model = tuned("discounted")
    assert model.alpha_ > 0.3
    assert_array_equal(model.predict_set(Xy[0]), above(model.predict_members(Xy[0]), model.alpha_))
    with pytest.raises(ValueError, match="empty set"):
        CredalClassifier(rule=lambda members: members.mean(1) > 2).fit(*Xy).predict_set(Xy[0])
