import platform
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier

from credal_exp import Forest
from credal_exp.datasets.catalogue import GROUPS
from credal_exp.datasets.sources import load_datasets
from credal_exp.ensembles.forest import growing
from credal_exp.ensembles.forest.compiled import CompiledForest
from credal_exp.options.reading import ReadOptions

# On Arm, scikit-learn's wheels fuse a multiplication with a subtraction. They then choose otherwise
# between splits that are exactly as good, and the trees part from there on.
ROUNDS_OTHERWISE = platform.machine().lower() in ("arm64", "aarch64")


def arrays_of(nodes, number, n_classes):
    """Return one of our trees as scikit-learn has it, with a line for each node or each leaf."""
    own = slice(*np.append(nodes.roots, len(nodes.link))[number : number + 2])
    shares, is_leaf = np.zeros((len(nodes.size), n_classes)), nodes.feature[own] < 0
    classes = nodes.first_class[:, None] + np.arange(nodes.shares.shape[1])
    shares[np.arange(len(shares)).repeat(np.diff(nodes.starts))[:, None], classes] = nodes.shares
    leaves = nodes.link[own][is_leaf]
    splits = np.column_stack([nodes.feature[own], np.where(is_leaf, 0, nodes.threshold[own])])
    return splits, shares[leaves], nodes.size[leaves]


def purity(X, y, split):
    """Return what Gini's criterion maximises, as an exact fraction."""
    goes_left = X[:, int(split[0])].astype(np.float32) <= split[1]
    sides = y[goes_left], y[~goes_left]
    return sum(Fraction(int(np.square(np.bincount(side)).sum()), len(side)) for side in sides)


def assert_same_trees(X, y, **options):
    ours = Forest(**options).fit(X, y)
    theirs = RandomForestClassifier(**ours.get_params()).fit(X, y)
    assert isinstance(ours.trees_, CompiledForest)
    in_bag = [np.isin(range(len(y)), rows) for rows in theirs.estimators_samples_]
    assert_array_equal(ours.trees_.unseen(len(y)), ~np.transpose(in_bag))
    new = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    members = ours.predict_members(new)
    assert_allclose(ours.predict_proba(new), members.mean(axis=1))

    for m, (member, rows) in enumerate(zip(theirs, theirs.estimators_samples_, strict=True)):
        tree, is_leaf = member.tree_, member.tree_.feature < 0
        splits, shares, sizes = arrays_of(ours.trees_.nodes, m, len(ours.classes_))
        expected = np.where(is_leaf[:, None], [-1, 0], np.c_[tree.feature, tree.threshold])
        if ROUNDS_OTHERWISE and not np.array_equal(splits, expected):
            node = next(i for i in range(len(splits)) if (splits[i] != expected[i]).any())
            rows = rows[member.decision_path(X[rows]).toarray()[:, node] > 0]
            assert purity(X[rows], y[rows], splits[node]) == purity(
                X[rows], y[rows], expected[node]
            )
            continue
        assert_array_equal(splits, expected)
        assert_array_equal(shares, tree.value[is_leaf, 0])
        assert_array_equal(sizes, tree.weighted_n_node_samples[is_leaf])
        assert_array_equal(members[:, m], member.predict_proba(new))


@pytest.mark.parametrize("name", GROUPS["bundled"])
def test_the_trees_are_scikit_learns_on_the_papers_data(name, tmp_path):
    (data,) = load_datasets([name], "bundled", tmp_path, ReadOptions())
    assert_same_trees(data.X, data.y, n_estimators=25, random_state=42)


@settings(max_examples=200)
@given(
    shape=st.tuples(st.integers(1, 140), st.integers(1, 9)),
    n_classes=st.sampled_from([1, 2, 3, 6, 40]),
    levels=st.sampled_from([1, 2, 4, 64, 65, 1000]),
    step=st.sampled_from([1, 6e-8, 1e-7, 1e30]),
    random_state=st.integers(0, 2**32 - 1),
    min_samples_leaf=st.integers(1, 6),
    max_features=st.sampled_from(["sqrt", "log2", None, 1]),
    max_depth=st.sampled_from([None, None, 1, 3]),
    n_jobs=st.sampled_from([None, None, None, 3]),
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_the_trees_are_scikit_learns_with_ties_and_constants(
    shape, n_classes, levels, step, **options
):
    random = np.random.default_rng(options["random_state"])
    X = random.integers(levels, size=shape) * step * random.integers(3, size=shape[1])
    assert_same_trees(X, random.integers(n_classes, size=len(X)), n_estimators=4, **options)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_the_trees_are_scikit_learns_on_many_rows_and_in_several_groves(n_jobs, monkeypatch):
    monkeypatch.setattr(growing, "GROVE_WORK", 1)
    random = np.random.default_rng(0)
    X = random.normal(size=(9000, 4)).round(2)
    y = (X[:, 0] + random.normal(size=len(X)) > 0).astype(int) + (X[:, 1] > 1)
    assert_same_trees(X, y, n_estimators=3, min_samples_leaf=1, random_state=0, n_jobs=n_jobs)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "entropy"},
        {"bootstrap": False},
        {"class_weight": {"setosa": 3}},
        {"max_features": 0.7},
        {},
    ],
)
def test_other_settings_and_gaps_go_to_scikit_learn(options, iris):
    X, y = iris.drop(columns="species"), iris.species
    X = X if options else X.mask(X > 6.5)
    ours = Forest(5, random_state=0, **options).fit(X, y)
    theirs = RandomForestClassifier(**ours.get_params()).fit(X, y)
    assert_allclose(ours.predict_members(X).mean(axis=1), theirs.predict_proba(X))
