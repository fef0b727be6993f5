"""A user's method has all that a built-in one has, and the baselines are what their sources say."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import RandomForestClassifier

import credal_exp as ce
from credal_exp.metrics.probabilities import probability_measures, probability_sums
from credal_exp.metrics.statistics import holm
from credal_exp.models.naive_credal import NaiveCredalClassifier
from credal_exp.report.glossary import Glossary
from tests.helpers import QUICK, check_figures

RIVALS = """
import numpy as np

import credal_exp as ce


def nearest(members, alpha, representative):
    distances = np.square(members - representative[:, None]).sum(axis=2).round(12)
    kept = distances.argsort(axis=1, kind="stable")[:, : int((1 - alpha) * members.shape[1] + 1e-9)]
    points = np.take_along_axis(members, kept[:, :, None], axis=1)
    return ce.hull_set(np.concatenate([representative[:, None], points], axis=1))


def admissible(members, alpha, cost):
    return ce.quantile_set(members, alpha).e_admissible(cost)


def above(members, alpha):
    return members.sum(axis=1) >= alpha


def everything(members):
    return ce.interval_set(0 * members[:, 0], 0 * members[:, 0] + 1)


def point(members):
    return ce.hull_set(members.mean(axis=1, keepdims=True))


def votes(members):
    return 100 * members.sum(axis=1).max(axis=1)


class Nothing:
    def fit(self, X, y):
        pass

    def predict_set(self, X):
        return np.zeros((len(X), 3), bool)


class Asking:
    def fit(self, members, y, features):
        assert (members.argmax(axis=2) != y[:, None]).any() and len(features) == len(y)
        self.width = features.shape[1]

    def __call__(self, members, features, counts, representative):
        assert features.shape == (len(members), self.width)
        assert np.allclose(counts / counts.sum(axis=2, keepdims=True), members)
        return self.answer(representative)


class Rule(Asking):
    def answer(self, p):
        return ce.bayes_set(p)


class Set(Asking):
    def answer(self, p):
        return ce.hull_set(p[:, None])


class Score(Asking):
    def answer(self, p):
        return p.max(axis=1)
"""
ALONE = "dataset=wine", "distance=sqe", "task.folds=3", *QUICK


@pytest.fixture
def rivals(run):
    Path("rivals.py").write_text(RIVALS)
    Path("costs.csv").write_text(",0,1,2\n0,0,1,1\n1,1,0,1\n2,9,9,0\n")
    return run


def sets_of(folder="out"):
    rows = ce.load_run(folder)["rows"]
    return rows.assign(set=rows["set"].map(tuple)).pivot(
        index="row", columns="predictor", values="set"
    )


@pytest.mark.parametrize("options", ["", "task.tuning=oob", "task.tuning=oob task.cost=costs.csv"])
@pytest.mark.slow
def test_a_copy_of_the_built_in_set_or_rule_gives_its_sets(rivals, options):
    copies = "task.set=[quantile,rivals:nearest]", "rule=[ead,rivals:admissible]"
    rivals(*ALONE, *copies, "noise=0.25", "task.coverage=0.8", *options.split())
    sets = sets_of()
    for ending in "", "@0.8":
        assert sets[f"sqe-ead{ending}"].map(len).max() > 1
        for name in "sqe-ead-nearest", "admissible":
            assert_array_equal(sets[name + ending], sets[f"sqe-ead{ending}"])
    if "cost" in options:
        assert (
            "did not see the costs: Top class, NDC, CRF, CH0." in Path("out/table1.md").read_text()
        )


@pytest.mark.parametrize("options", ["", "task.tuning=oob task.coverage=0.8", "task=alpha"])
@pytest.mark.slow
def test_a_class_is_fitted_and_gets_what_it_names(rivals, options):
    rivals(*ALONE, "rule=[ead,rivals:Rule]", "task.set=rivals:Set", *options.split())
    if "alpha" not in options:
        assert_array_equal(sets_of()["Rule"], sets_of()["ndc"])


@pytest.mark.parametrize("task", ["reject task.repeats=1", "ood"])
def test_so_is_a_score(rivals, task):
    rivals(*f"task={task}".split(), "dataset=wine", "task.scores=[cl,rivals:Score]", *QUICK)
    ours, theirs = pd.read_csv("out/summary.csv").filter(regex="^aur.*c$").to_numpy()
    assert ours == theirs


def test_a_rule_in_python_is_fitted_as_a_copy_and_apart_from_its_calibration():
    seen = []

    class Rule:
        def fit(self, members, y):
            self.rows = seen.append(len(y))

        def __call__(self, members):
            return ce.bayes_set(members.mean(axis=1))

    X, y = load_wine(return_X_y=True)
    ce.CredalClassifier(ce.Forest(9), rule=(rule := Rule())).fit(X, y)
    calibrated = ce.CredalClassifier(ce.Forest(9), rule=Rule, coverage=0.8).fit(X, y)
    assert seen == [178, 23] and calibrated.held_out_scores_["rows"] == 22 and not vars(rule)


@pytest.mark.slow
def test_an_empty_set_scores_0_and_is_refused_as_a_prediction(rivals, refusal, iris):
    iris.to_csv("t.csv", index=False)
    predict = "task=predict", "dataset=t.csv", "task.input=t.csv", "rule=rivals:above", *QUICK
    assert "empty set" in refusal(*predict, "task.alpha=20")
    assert "empty set" in refusal(*predict[:3], "task.model=rivals:Nothing")
    assert "from 0 to 1" in refusal(*ALONE, "task.alphas=20")
    assert "The bounds are those of all members" in rivals(*predict, "task.alpha=2")
    said = rivals(*ALONE, "rule=[ead,rivals:above]", "task.alphas=[0.5,20]", "task.baselines=[]")
    assert "above (0.5 in 100%)" in said
    rivals(
        "dataset=wine", "rule=rivals:above", "task.alphas=20", "task.extra=rivals:Nothing", *QUICK
    )
    rows = pd.read_csv("out/summary.csv").iloc[-2:]
    assert (rows[["u65", "coverage", "mean_size", "n_sets"]] == 0).all(axis=None)


def test_the_thresholds_can_follow_a_scores_range(rivals):
    options = "task.scores=rivals:votes", "task.thresholds=[0,1000,5000]", "task.repeats=1"
    rivals("task=reject", "dataset=wine", *options, *QUICK)
    everyone, some, none = pd.read_csv("out/by_threshold.csv").acceptance_rate
    assert everyone == 1 > some > none == 0


@pytest.mark.slow
def test_the_baselines_meet_where_their_definitions_do(run):
    baselines = "task.baselines=[top,ndc,tempered,crf,crf-tuned]"
    for alpha, name, same in (0.5, "tempered", "ndc"), (0.6, "crf-tuned", "crf"):
        run(*ALONE, "noise=0.3", baselines, "rule=bayes", f"task.alphas={alpha}")
        assert_array_equal(sets_of()[name], sets_of()[same])
    rows = ce.load_run("out")["rows"].query("predictor == 'top'")
    assert rows["set"].tolist() == [[best] for best in rows.ensemble_prediction]
    assert_array_equal(sets_of()["sqe-bayes"], sets_of()["ndc"])


def test_the_bayes_rule_takes_the_representative_and_is_saved(tmp_path):
    X, y = make_classification(200, n_informative=4, n_classes=3, random_state=0)
    model = ce.CredalClassifier(ce.Forest(20), "l1", 0.75, rule="tempered").fit(X[:99], y[:99])
    p = ce.representative(model.predict_members(X), "l1") ** 2
    ce.save_model(model, tmp_path)
    expected = ce.bayes_set(p / p.sum(axis=1, keepdims=True))
    assert_array_equal(ce.load_model(tmp_path).predict_set(X), expected)


def test_lac_holds_the_classes_above_a_quantile_and_can_be_empty(run):
    run(*ALONE, "task.baselines=lac", "task.coverage=0.7", "task.repeats=8")
    summary = pd.read_csv("out/summary.csv").set_index("predictor").loc["lac@0.7"]
    assert summary.coverage == pytest.approx(0.71, abs=0.04) and summary.mean_size < 0.8


@pytest.mark.parametrize("seed", range(4))
def test_the_naive_credal_classifier_keeps_what_some_prior_lets_win(seed):
    """A rival dominates if its joint probability is greater under every prior (Zaffalon, 2002)."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=40)
    X = (y[:, None] + random.binomial(2, 0.3, (40, 1 + seed))) % 3.0
    t = np.linspace(1e-6, 1 - 1e-6, 2001)  # the prior share of the class that is to survive

    def joint(row, k, share, of_values):
        size, counts = np.sum(y == k), np.sum(X[y == k] == row, axis=0)[:, None]
        return (size + share) * np.prod((counts + of_values) / (size + share), axis=0)

    expected = [
        [
            all((joint(row, k, t, t) >= joint(row, other, 1 - t, 0)).any() for other in range(3))
            for k in range(3)
        ]
        for row in X
    ]
    assert_array_equal(NaiveCredalClassifier().fit(X, y).predict_set(X), expected)


@pytest.mark.slow
def test_against_corrects_for_its_own_pairs_alone(run, refusal):
    quick = "distance=kl", "task.folds=2", "task.tuning=oob", *QUICK
    assert "did you mean 'kl-ead'" in refusal(*quick, "task.against=KL-Ead")
    said = run(*quick, "task.against=ch0", "task.extra=ncc")
    tests, paired = pd.read_csv("out/tests.csv"), pd.read_csv("out/paired.csv")
    assert len(tests) == 5 and len(paired) == 50 and "It is significantly behind" in said
    assert (tests.versus == "ch0").all()
    assert_allclose(tests.p_holm, holm(tests.p.to_numpy()), rtol=1e-5)
    assert any("† differs from CH0" in text for text in check_figures("out"))


def test_each_method_has_a_colour_of_its_own():
    words, names = Glossary(), ["ndc", "kl-ead", "kl-max", "kl-ead@0.9", *map(str, range(25))]
    colours = [words.colour(name) for name in names]
    assert len(set(colours)) == len(names) and colours == [words.colour(name) for name in names]


@pytest.mark.parametrize("weights", [np.ones(300), np.linspace(0.1, 5, 300)])
def test_the_measures_of_probabilities_are_scikit_learns(weights):
    random = np.random.default_rng(0)
    p = random.multinomial(8, [0.5, 0.3, 0.2], 300) / 8
    y = random.multinomial(1, p**2 / np.sum(p**2, axis=1, keepdims=True)).argmax(axis=1)
    found = probability_measures(probability_sums(p, y, weights))
    gaps = (
        pd.Series(weights * (p.max(axis=1) - (p.argmax(axis=1) == y))).groupby(p.max(axis=1)).sum()
    )
    assert found == pytest.approx(
        {
            "log_loss": metrics.log_loss(y, p, sample_weight=weights),
            "brier": metrics.brier_score_loss(y, p, sample_weight=weights),
            "calibration_error": gaps.abs().sum() / weights.sum(),
            "auc": metrics.roc_auc_score(y, p, multi_class="ovr", sample_weight=weights),
        }
    )


def test_bounds_run_from_a_point_to_everything(rivals):
    sets = "task.set=[quantile,interval,rivals:point,rivals:everything]", "distance=sqe"
    rivals("task=bounds", *sets, "task.rows=100", "task.repeats=1", "task.tuning=oob", *QUICK)
    table = (
        pd.read_csv("out/by_alpha.csv").set_index(["predictor", "dataset", "alpha"]).sort_index()
    )
    assert (table.loc["sqe-ead-everything"] == 1).all(axis=None)
    assert (table.loc["sqe-ead-point"] == 0).all(axis=None)
    hulls, boxes = table.loc["sqe-ead"], table.loc["sqe-ead-interval"]
    assert (hulls.validity <= boxes.validity).all() and hulls.validity.sum() < boxes.validity.sum()
    assert (hulls.groupby("dataset").diff().dropna() <= 0).all(axis=None)
    assert "tuned α" in check_figures("out")
    assert "earlier release" not in Path("out/report.html").read_text()


@pytest.mark.parametrize("task", ["task=reject", "task=sampling task.batch=30"])
@pytest.mark.slow
def test_curves_go_by_costs(rivals, task):
    options = *task.split(), "dataset=wine", "task.repeats=1", "noise=0.3", *QUICK
    Path("equal.csv").write_text(",0,1,2\n0,0,7,7\n1,7,0,7\n2,7,7,0\n")
    rivals(*options, "out=plain")
    rivals(*options, "task.cost=equal.csv", "out=equal")
    assert "did not see the costs: CL." in rivals(*options, "task.cost=costs.csv")
    plain, equal, uneven = (
        pd.read_csv(f"{name}/summary.csv") for name in ("plain", "equal", "out")
    )
    errors = plain.aurc if "reject" in task else 1 - plain.mean_accuracy
    assert_allclose(equal.mean_cost, 7 * errors, rtol=1e-4)
    assert not np.allclose(uneven.iloc[:, 4], plain.iloc[:, 4])
    assert any("Mean cost" in text for text in check_figures("out"))


@pytest.mark.slow
def test_rare_classes_can_be_spread_over_the_folds_and_weighed(run):
    X, y = make_classification(300, 5, weights=[0.9], flip_y=0, class_sep=0.5, random_state=0)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    options, scores = ("dataset=t.csv", "distance=sqe", "task.folds=5", "task.stratify=true"), []
    for weight in "null", "balanced":
        run(*options, f"ensemble.class_weight={weight}", "task.tuning=oob", *QUICK)
        tables = ce.load_run("out")
        by_class = tables["by_class"].query("predictor == 'top'").u65
        scores.append(tables["summary"].balanced_u65[0])
        assert scores[-1] == pytest.approx(by_class.mean(), rel=1e-5)
    rare = tables["rows"].query("predictor == 'top' and truth == '1'")
    assert np.ptp(rare.fold.value_counts()) <= 1 and scores[1] > scores[0] + 0.03
    ours = ce.Forest(20, class_weight="balanced", random_state=0)
    theirs = RandomForestClassifier(**ours.get_params()).fit(X, y)
    assert_allclose(ours.fit(X, y).predict_proba(X), theirs.predict_proba(X))
