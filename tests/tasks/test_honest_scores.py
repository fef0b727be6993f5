"""Scores on users' tables hold on tomorrow's rows: with copies, groups, time and rare classes."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate

from credal_exp import CalibratedSetClassifier, CredalClassifier, Forest, load_run, save_model
from credal_exp.copies import copies_in
from credal_exp.credal.conformal import threshold
from credal_exp.errors import UserError
from credal_exp.splitting import Dependence, Splits
from tests import plain
from tests.helpers import QUICK, load, outside_data

SMALL = ("dataset=t.csv", "distance=kl", "ensemble.min_samples_leaf=1", *QUICK)
PREDICT = ("task=predict", "dataset=t.csv", "task.input=new.csv", *QUICK)


FORMS = [np.asarray, csr_array]


def noise(n, seed=0):
    """Features, and labels that have nothing to do with them."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n, 4)), columns=list("abcd"))
    return table.assign(y=random.integers(3, size=n))


def visits(patients, each, seed=0, signal=0):
    """Several near-equal rows for each patient, who has one label."""
    table = noise(patients, seed).rename_axis("patient").reset_index()
    table["a"] += signal * table.y
    table = table.loc[table.index.repeat(each)].reset_index(drop=True)
    table[list("abcd")] += np.random.default_rng(seed).normal(0, 0.05, (len(table), 4))
    return table


def walk():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(900, 4)).cumsum(axis=0), columns=list("abcd"))
    table.insert(0, "day", pd.date_range("2020", periods=900))
    return table.assign(y=random.integers(3, size=60).repeat(15)).sample(frac=1, random_state=0)


def oversampled(table, n_rows, seed=0):
    """Two classes, of which one is `n_rows` rows that are resampled to the other's size."""
    common, few = table[:-n_rows].assign(y=0), table[-n_rows:].assign(y=1)
    return pd.concat([common, few.sample(len(common), replace=True, random_state=seed)])


def answers(n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).integers(1, 6, (n, 5))).add_prefix("q")


def sorted_with_an_identifier():
    table = noise(300).sort_values("y")
    table.insert(1, "order_no", np.random.default_rng(0).integers(1, 500, 300).cumsum())
    return table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "option", "leaky"),
    [
        (pd.concat([noise(150)] * 3), None, None),
        (pd.concat([(noise(150) * 1.5).round().assign(y=noise(150).y)] * 3), None, None),
        (oversampled(noise(308), 8), None, "copies=natural"),
        (oversampled(answers(440), 40), None, "copies=natural"),
        (sorted_with_an_identifier(), None, "numeric=[order_no]"),
        (visits(100, 4), "group=patient", "ignore=[patient]"),
        (walk(), "time=day", "ignore=[day]"),
    ],
    ids=[
        "tripled",
        "tripled and coarse",
        "oversampled",
        "oversampled and coarse",
        "identifier",
        "visits",
        "time",
    ],
)
def test_labels_that_cannot_be_learned_are_not(run, table, option, leaky):
    table.to_csv("t.csv", index=False)
    shares = table.y.value_counts(normalize=True).cumsum().to_numpy()
    best_constant = (shares * plain.g65(1 + np.arange(len(shares)))).max()
    more = "task.tuning=[cv,oob]", "task.extra=[calibrated]", "task.coverage=0.9"
    printed = run(*SMALL, *more, *filter(None, [option]))
    assert ("not guaranteed" in printed) == (option == "time=day")
    summary = pd.read_csv("out/summary.csv").set_index("predictor")
    assert (summary.u65 <= best_constant + 3 * summary.u65_se + 1e-6).all()
    if leaky != "copies=natural":  # there the guarantee is for distinct rows, nearly all of class 0
        assert summary.coverage["kl-ead@0.9"] > 0.9 - 3 * summary.coverage_se["kl-ead@0.9"]
    if leaky:
        run(*SMALL, leaky)
        assert pd.read_csv("out/summary.csv").u65[0] > 0.75


@pytest.mark.parametrize("name", ["led7digit", "flare"])
def test_natural_repeats_are_hardly_touched(name):
    data = load(outside_data(f"suite/{name}.csv"))
    assert pd.DataFrame(data.X).duplicated().mean() > 0.6
    assert data.dependence.copies is None


@given(st.integers(0, 999), st.integers(1, 7), st.integers(2, 3), st.integers(200, 900))
def test_coarse_features_repeat_naturally(seed, width, levels, n):
    random = np.random.default_rng(seed)
    X = random.integers(levels, size=(n, width))
    copies = copies_in(X, (X[:, 0] + random.integers(2, size=n)) % 2)
    assert copies is None or len(set(copies)) > 0.95 * n


@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 100), st.sampled_from(FORMS))
def test_a_resampled_class_of_measurements_is_copies(seed, width, n_rows, form):
    random = np.random.default_rng(seed)
    rows = np.r_[n_rows + np.arange(200), random.integers(n_rows, size=200)]
    X = random.normal(size=(300, width))[rows]
    assert_array_equal(copies_in(form(X), np.arange(400) // 200), pd.factorize(rows)[0])


@pytest.mark.parametrize("seed", range(3))
def test_series_of_one_artist_in_one_year_are_natural_but_uneven_copies_of_measurements_not(seed):
    random = np.random.default_rng(seed)
    artist = random.zipf(1.3, 2000) % 300
    year, y = (random.integers(n, size=300)[artist] for n in (23, 3))
    copies = copies_in(np.c_[artist, year], y)
    assert copies is None or len(set(copies)) > 0.9 * len(y)
    assert len(set(copies_in(random.normal(size=(300, 3))[artist], y))) == len(set(artist))


def test_a_coarse_table_that_is_appended_to_itself_is_copies_but_a_full_design_is_not():
    X, y = answers(300).to_numpy() % 3, np.arange(300) % 2
    assert copies_in(X, y) is None
    assert copies_in(np.r_[X, X], np.r_[y, y]) is not None
    design = np.indices((3, 3, 3)).reshape(3, -1).T.repeat(4, axis=0)
    assert copies_in(design, design[:, 0]) is None


@pytest.mark.parametrize(
    ("table", "copies", "said"),
    [
        (noise(60), None, "take the rows to be independent"),
        (noise(60).iloc[[*range(60), 0]], None, "copies of another (1)"),
        (noise(60).iloc[[*range(60), 0]], "natural", "equal another by chance (1)"),
        (answers(400) % 2, None, "by chance (384)"),
        (answers(400) % 2, "apart", "copies of another (384)"),
    ],
)
def test_a_run_says_what_it_assumed(run, table, copies, said):
    table.to_csv("t.csv", index=False)
    assert any(said in note for note in load("t.csv", copies=copies).notes)


def test_the_guarantee_for_a_resampled_class_holds_on_new_rows():
    table, new = oversampled(noise(308), 8), noise(500, seed=1)[list("abcd")]
    for copies, is_covered in ((None, True), ("natural", False)):
        model = CalibratedSetClassifier(
            20, coverage=0.9, coverage_by="class", copies=copies, random_state=0
        )
        sets = model.fit(table[list("abcd")], table.y).predict_set(new)
        assert (sets[:, 1].mean() > 0.9) == is_covered


@pytest.mark.parametrize("option", ["task.model=calibrated", "task.tuning=oob"])
@pytest.mark.parametrize("n_doubtful", [15, 120])
def test_the_announced_score_counts_the_rows_that_have_a_copy(run, option, n_doubtful):
    table = noise(400).assign(y=lambda rows: rows.a > 0)
    doubtful = table.loc[table.a.abs().nsmallest(n_doubtful).index]
    pd.concat([table, doubtful.assign(y=~doubtful.y)]).to_csv("t.csv", index=False)
    run("task=train", "dataset=t.csv", option)
    summary = pd.read_csv("out/summary.csv").iloc[0]
    assert summary.held_out_rows == 400 + n_doubtful
    # No set scores more than 0.65 on average for two opposite opinions.
    assert summary.held_out_u65 <= 1 - 0.35 * 2 * n_doubtful / (400 + n_doubtful)


@given(st.data(), st.integers(2, 40), st.sampled_from([2, 5, KFold(2)]))
def test_no_split_crosses_a_group_a_copy_or_time(data, n, cv):
    def maybe(most):
        return data.draw(
            st.none() | st.lists(st.integers(0, most), min_size=n, max_size=n).map(np.array)
        )

    groups, copies, times = maybe(20), maybe(60), maybe(9) if isinstance(cv, int) else None
    splits, y = Splits(cv, 0, dependence=Dependence(groups, copies, times)), np.zeros(n, int)
    pairs = splits.folds(y, y)
    with suppress(UserError):  # no row may be left to fit on
        pairs.append(splits.calibration(y, y))
    for train, test in pairs:
        assert len(train)
        for links in (np.arange(n), groups, copies):
            assert links is None or not set(links[train]) & set(links[test])
        assert times is None or times[train].max() < times[test].min(initial=99)


@pytest.mark.parametrize("alpha", ["cv", "oob"])
def test_the_estimators_keep_copies_and_groups_together(alpha):
    model = CredalClassifier(Forest(30, min_samples_leaf=1), alpha=alpha, cv=5, random_state=0)
    tripled, table = pd.concat([noise(100)] * 3), visits(100, 4)
    new = noise(200, seed=1).iloc[:, :4]
    assert model.fit(tripled.iloc[:, :4], tripled.y).predict_set(new).sum(axis=1).mean() > 2
    assert model.fit(table[list("abcd")], table.y).predict_set(new).sum(axis=1).mean() < 2
    assert (
        model.fit(table[list("abcd")], table.y, table.patient).predict_set(new).sum(axis=1).mean()
        > 2
    )


def test_the_calibrated_classifier_is_not_sure_of_new_groups():
    table, model = visits(100, 4), CalibratedSetClassifier(20, random_state=0)
    model.fit(table[list("abcd")], table.y, groups=table.patient.astype(str))
    assert model.predict_proba(noise(200, seed=1).iloc[:, :4]).max(axis=1).mean() < 0.45


def test_groups_are_routed_to_fit():
    table, model = visits(60, 4), CredalClassifier(Forest(10), coverage=0.9, random_state=0)
    X, y = table[list("abcd")], table.y
    with sklearn.config_context(enable_metadata_routing=True):
        options = {
            "params": {"groups": table.patient},
            "return_estimator": True,
            "return_indices": True,
        }
        result = cross_validate(model, X, y, cv=GroupKFold(2), **options)
    rows = result["indices"]["train"][0]
    direct = model.fit(X.iloc[rows], y[rows], groups=table.patient[rows])
    assert_array_equal(result["estimator"][0].predict_members(X), direct.predict_members(X))


def test_a_splitters_last_split_is_the_calibration_split():
    table, forest = noise(100), Forest(5, random_state=0)
    X, y = table.iloc[:, :4].to_numpy(), table.y
    model = CredalClassifier(forest, cv=TimeSeriesSplit(4), coverage=0.8).fit(X, y)
    assert_array_equal(model.predict_members(X), forest.fit(X[:80], y[:80]).predict_members(X))


def test_each_group_weighs_the_same_in_the_threshold():
    scores, groups = np.array([1.0, 2, 3, 4, 5, 6]), np.array([0, 0, 0, 0, 1, 2])
    assert [threshold(scores, groups, np.ones(6), c) for c in (0.25, 0.5, 0.75, 0.8)] == [
        4,
        5,
        6,
        np.inf,
    ]


def test_coverage_holds_on_new_groups():
    held = []
    for seed in range(25):
        table, new = visits(120, 5, seed, signal=1), visits(300, 1, 100 + seed, signal=1)
        model = CredalClassifier(Forest(20), coverage=0.9, random_state=seed)
        sets = model.fit(table[list("abcd")], table.y, table.patient).predict_set(new[list("abcd")])
        held.append(sets[range(300), new.y].mean())
    assert 0.9 - 2 * np.std(held) / 5 < np.mean(held) < 0.95


def rare(n, seed):
    random = np.random.default_rng(seed)
    y = random.choice(3, n, p=[0.49, 0.49, 0.02])
    return pd.DataFrame(
        {"a": random.normal(3.0 * (y == 1)), "b": random.normal(1.0 * (y == 2)), "y": y}
    )


def test_coverage_holds_for_a_class_of_two_per_cent():
    held = {"all": [], "class": []}
    for seed in range(20):
        table, new = rare(4000, seed), rare(5000, 100 + seed).query("y == 2")
        for by, shares in held.items():
            model = CredalClassifier(
                Forest(30, min_samples_leaf=40), coverage=0.9, coverage_by=by, random_state=seed
            )
            shares.append(
                model.fit(table[["a", "b"]], table.y).predict_set(new[["a", "b"]])[:, 2].mean()
            )
    assert np.mean(held["all"]) < 0.5
    assert 0.9 - 2 * np.std(held["class"]) / 20**0.5 < np.mean(held["class"]) < 0.97


@pytest.mark.slow
def test_a_rare_class_is_seen(run):
    table = rare(600, 0)
    table.to_csv("t.csv", index=False)
    printed = run(
        "dataset=t.csv", "distance=kl", "task.coverage=0.9", "task.coverage_by=class", *QUICK
    )
    assert "mostly miss these classes: 2 (held in " in printed
    assert "every set of some folds of t holds: 2." in printed
    tables = load_run("out")
    rows = tables["rows"].assign(
        size=lambda r: r.set.map(len), has_0=lambda r: ["0" in s for s in r.set]
    )
    rows["held"] = [truth in labels for truth, labels in zip(rows.truth, rows.set, strict=True)]
    ours = rows.assign(u65=rows.held * plain.g65(rows["size"])).groupby(["predictor", "truth"])
    by_class = tables["by_class"].set_index(["predictor", "class"]).sort_index()
    assert_allclose(
        by_class[["coverage", "u65", "mean_size"]], ours[["held", "u65", "size"]].mean(), atol=1e-5
    )
    assert by_class.rows["ndc"].tolist() == np.bincount(table.y).tolist()
    assert by_class.coverage["kl-ead@0.9", "2"] == 1
    assert by_class.coverage["majority", "2"] == 0
    in_set = tables["in_set"].query("in_set == '0'").set_index(["predictor", "class"]).share
    assert_allclose(in_set, ours.has_0.mean()[in_set.index], atol=1e-5)
    assert Path("out/in_set_0_noise0.png").exists()


@pytest.mark.parametrize(
    ("name", "values", "is_left_out"),
    [
        ("", np.random.default_rng(0).random(60), True),
        ("PatientID", np.random.default_rng(0).permutation(9000)[:60], True),
        ("serial no", np.random.default_rng(0).permutation(9000)[:60], True),
        ("valid", np.random.default_rng(0).permutation(9000)[:60], False),
        ("id", [1, *range(1, 60)], True),
        ("n", [*range(59), 99999], True),
        ("income", np.sort(np.random.default_rng(0).permutation(90000)[:60]), False),
        ("", pd.date_range("2024", periods=60), False),
        ("x", pd.date_range("2024", periods=60).strftime("%Y%m%d"), False),
        ("name", [f"n{i}" for i in [0, *range(59)]], True),
        ("code", noise(60).y.map({0: "x", 1: "z", 2: "w"}), True),
        ("code", noise(60).y * 1.5, True),
        ("code", noise(60).y == 1, False),
    ],
)
def test_columns_that_give_the_answer_away_are_left_out_unless_kept(run, name, values, is_left_out):
    table = noise(60)
    table.insert(0, name, values)
    table.to_csv("t.csv", index=False)
    data, name = load("t.csv"), name or "column 1"
    assert data.X.shape[1] == 5 - is_left_out
    assert any(f"Left out column {name!r}" in note for note in data.notes) == is_left_out
    assert load("t.csv", categorical=[name]).X.shape[1] == 5


def test_predict_only_mentions_a_recoding_and_a_group_gets_a_hint(run):
    table = visits(40, 3).rename(columns={"patient": "who"})
    table.insert(0, "code", table.y + 10)
    for name in ("t.csv", "new.csv"):
        table.to_csv(name, index=False)
    printed = run(*PREDICT)
    assert "Column 'code' is learned from, though it is the target under other names" in printed
    assert "pass group=who" in printed


@pytest.mark.parametrize(
    ("name", "is_hinted"),
    [("customer", True), ("ward_id", True), ("number_customer_service_calls", False)],
)
def test_a_group_is_known_by_its_whole_name(run, name, is_hinted):
    noise(200).assign(**{name: np.arange(200) % 20}).to_csv("t.csv", index=False)
    assert ("pass group=" in " ".join(load("t.csv", target="y").notes[:-1])) == is_hinted


def test_a_number_that_fixes_the_class_is_no_group(run):
    ages = np.arange(400) % 60
    noise(400).assign(a=ages, y=ages > 30).to_csv("t.csv", index=False)
    assert not any("looks like a group" in note for note in load("t.csv").notes)


@pytest.mark.parametrize(
    ("order", "is_hinted"),
    [
        (np.arange(200), True),
        (np.arange(200)[::-1] // 4, True),
        (np.arange(200) % 100, True),
        (np.arange(200) + np.arange(200) % 2 * 9, True),
        (np.random.default_rng(0).permutation(200), False),
    ],
)
def test_rows_in_the_order_of_a_date_get_a_hint(run, order, is_hinted):
    table = noise(200)
    table.insert(0, "booked on", pd.Timestamp("2024") + pd.to_timedelta(order, "D"))
    table.to_csv("t.csv", index=False)
    assert any("pass time='booked on'" in note for note in load("t.csv").notes) == is_hinted
    assert not any("pass time=" in note for note in load("t.csv", time="booked on").notes)


def test_a_test_file_needs_the_groups_and_later_times(run, refusal):
    table = visits(40, 3)
    table[:90].to_csv("t.csv", index=False)
    call = "dataset=t.csv", "test=new.csv", "distance=kl", *QUICK
    table[90:].rename(columns={"patient": "patient_id"}).to_csv("new.csv", index=False)
    assert "new.csv: unknown group column 'patient'" in refusal(*call, "group=patient")
    assert "new.csv: unknown time column 'patient'" in refusal(*call, "time=patient")
    table[89:].to_csv("new.csv", index=False)
    assert "row 2, column 'patient': '29' is not after all" in refusal(*call, "time=patient")
    assert "Left out 3 training rows" in run(*call, "group=patient")


@pytest.mark.parametrize("spelling", ["{}-W{}", "{}W{:02}"])
def test_weeks_are_in_their_order(run, spelling):
    weeks = [spelling.format(year, week) for year in (2024, 2025) for week in range(54)]
    noise(108).assign(week=weeks).to_csv("t.csv", index=False)
    assert (np.diff(load("t.csv", time="week").dependence.times) > 0).all()


def test_the_pool_is_scored_by_weights_from_earlier_rows_alone(run):
    # Each half has one class, so only a look ahead could foresee the first rows of the second.
    table = noise(600).assign(day=range(600), y=np.arange(600) >= 500)
    table.to_csv("t.csv", index=False)
    run("task=train", "dataset=t.csv", "time=day")
    assert load_run("out")["by_class"].set_index("class").coverage["True"] < 0.3


def test_a_model_that_could_hold_no_row_out_claims_nothing(run):
    X = pd.DataFrame({"x": [1.5] * 12})
    save_model(CalibratedSetClassifier(5, copies="apart").fit(X, [0, 1] * 6), "model")
    X.to_csv("new.csv", index=False)
    printed = run("task=predict", "task.from=model", "task.input=new.csv")
    assert "No training row could be held out" in printed
    assert "familiar than" not in printed
    assert pd.read_csv("out/predictions.csv").unfamiliar.isna().all()


def test_a_test_file_takes_the_place_of_the_folds(run, refusal, iris):
    iris[::2].to_csv("t.csv", index=False)
    test = pd.concat([iris[1:100:2], iris[:1], iris[1:2].assign(species="new", sepal=9)])
    test[test.columns[::-1]].to_csv("test.csv", index=False, sep=";", decimal=",")
    assert "task.folds=3 has no effect" in refusal("dataset=t.csv", "test=test.csv", "task.folds=3")
    printed = run("dataset=t.csv", "test=test.csv", "distance=kl", *QUICK)
    assert "Left out 1 training row," in printed
    rows = load_run("out")["rows"].query("predictor == 'ndc'").sort_values("row")
    assert rows.truth.tolist() == test.species.tolist()
    u65 = [plain.g65(len(s)) * (truth in s) for truth, s in zip(rows.truth, rows.set, strict=True)]
    summary = pd.read_csv("out/summary.csv").set_index("predictor").loc["ndc"]
    assert_allclose([summary.u65, summary.u65_se], [np.mean(u65), pd.Series(u65).sem()], rtol=1e-5)


@pytest.mark.parametrize("task", ["reject", "sampling task.batch=40", "alpha", "ood"])
@pytest.mark.parametrize("option", ["group=patient", "time=patient", "test=new.csv"])
@pytest.mark.slow
def test_every_protocol_takes_groups_time_and_a_test_file(command, task, option):
    visits(50, np.arange(50) % 4 + 1).to_csv("t.csv", index=False)
    visits(30, 1, seed=1).to_csv("new.csv", index=False)
    repeats = ["task.repeats=2", "task.scores=sm"] * (task[0] in "rs")
    result = command(*f"task={task}".split(), "dataset=t.csv", option, *repeats, *QUICK)
    assert result.status == 2 * ((task, option) == ("ood", "test=new.csv")), result.err


def test_few_groups_give_fewer_folds_and_what_cannot_be_split_is_refused(run, refusal):
    visits(4, 9).assign(day=[None, *range(35)], week=np.tile(range(9), 4)).to_csv(
        "t.csv", index=False
    )
    call = "dataset=t.csv", "target=y", "distance=kl", *QUICK
    assert "time= needs a time in every row" in refusal(*call, "time=day")
    for task in ("setvalued", "train"):
        assert "cannot be split" in refusal(f"task={task}", *call, "time=week", "group=patient")
    assert "only 4 folds, not 10" in run(*call, "group=patient", "task.repeats=2")
    assert len(pd.read_csv("out/folds.csv").query("predictor == 'ndc'")) == 8


def test_each_predictors_mean_cost(run):
    rare(400, 0).to_csv("t.csv", index=False)
    cost = pd.DataFrame([[0, 1, 1], [1, 0, 1], [60, 60, 0]])
    cost.iloc[::-1].to_csv("costs.csv")
    assert "Mean cost" in run("dataset=t.csv", "distance=sqe", "task.cost=costs.csv", *QUICK)
    tables = load_run("out")
    rows = tables["rows"]
    rows["cost"] = cost.to_numpy()[rows.truth.astype(int), rows.prediction.astype(int)]
    expected = rows.groupby("predictor", sort=False).cost.mean()
    assert_allclose(tables["summary"].mean_cost, expected, rtol=1e-5)
    assert all(label in labels for label, labels in zip(rows.prediction, rows.set, strict=True))
    found = rows.query("prediction == '2'").predictor.value_counts()
    assert found["sqe-ead"] > found.get("ndc", 0)


@pytest.mark.parametrize(
    "option",
    ["task.tuning=cv", "task.tuning=oob", "task.alpha=0.3", "task.coverage=0.9", "task.model=ndc"],
)
@pytest.mark.slow
def test_predict_says_how_well_it_will_do_on_new_groups(run, option):
    visits(400, 3, signal=1.5).to_csv("t.csv", index=False)
    new = visits(1500, 1, seed=1, signal=1.5).drop(columns="patient")
    new.assign(y=new.y.astype(str).mask(new.index == 0, "?")).to_csv("new.csv", index=False)
    printed = run(*PREDICT, "group=patient", option)
    tables = load_run("out")
    summary, sets = tables["summary"].iloc[0], tables["predictions"].filter(regex="^in_").to_numpy()
    u65 = np.mean([plain.u65(s, k) for s, k in zip(sets[1:], new.y[1:], strict=True)])
    assert (summary.new_rows, summary.new_u65) == (1499, pytest.approx(u65, abs=1e-5))
    assert summary.held_out_u65 == pytest.approx(u65, abs=0.06)
    assert summary.held_out_coverage == pytest.approx(summary.new_coverage, abs=0.06)
    assert f"score a u65 of {100 * summary.new_u65:.2f}%" in printed
    assert f"{100 * summary.held_out_u65:.2f}" in printed.split("Held-out rows")[1][:80]
    assert tables["by_class"].groupby("of").rows.sum().tolist() == [summary.held_out_rows, 1499]


def test_in_python_too_one_group_is_refused_and_a_row_without_one_stands_alone():
    table = rare(120, 0)
    model = CredalClassifier(Forest(10), coverage=0.8, random_state=0)

    def sets(groups):
        return model.fit(table[["a", "b"]], table.y, groups=groups).predict_set(table[["a", "b"]])

    assert_array_equal(sets([None] * 120), sets(range(120)))
    with pytest.raises(ValueError, match="cannot be split"):
        sets(["ward 7"] * 120)


@pytest.mark.parametrize(("copied", "allowed"), [([0, 1, 10, 11], True), ([0, 1, 2], False)])
def test_out_of_bag_needs_few_copies_in_every_class(copied, allowed):
    rows = np.array([*range(20), *copied])
    splits = Splits(dependence=Dependence(copies=rows))
    assert splits.allow_out_of_bag(rows // 10) == allowed
    assert not Splits(dependence=Dependence(groups=rows)).allow_out_of_bag(rows // 10)
