import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from credal_exp import load_model
from tests import plain
from tests.helpers import QUICK

PREDICT = ("task=predict", "dataset=train.csv", "target=species", "task.input=new.csv", *QUICK)
SPECIES = ["setosa", "versicolor", "virginica"]


def columns(table, kind, labels):
    return table[[f"{kind}_{label}" for label in labels]].to_numpy()


@pytest.fixture
def new(iris, run):
    iris[::2].to_csv("train.csv", index=False)
    rows = iris[:0:-2].reset_index(drop=True)
    shuffled = rows[["petal width", "sepal", "petal", "sepal width"]].rename(
        columns={"sepal": "Sepal"}
    )
    shuffled.assign(id=[f"{i:03}" for i in range(75)]).to_csv("new.csv", index=False)
    return rows


def test_predictions_follow_the_input_and_equal_a_plain_version(run, iris, new):
    run(*PREDICT, "task.keep=[id]", "task.alpha=0.25", "task.threshold=0.5", "distance=kl")
    table = pd.read_csv("out/predictions.csv", dtype={"id": str})
    forest = plain.forest(iris.iloc[::2, :4].to_numpy(), np.repeat(range(3), 25), 12)
    members = plain.members_of(forest, new.iloc[:, :4].to_numpy(), 3)
    points = [plain.quantile_points(row, 0.25, "kl") for row in members]
    sets = [plain.e_admissible(p, row.mean(axis=0)) for p, row in zip(points, members, strict=True)]
    assert list(table.columns[:5]) == ["row", "prediction", "set", "set_size", "robust_sm"]
    assert_array_equal(columns(table, "in", SPECIES), sets)
    assert_allclose(columns(table, "p", SPECIES), members.mean(axis=1), atol=1e-6)
    assert_allclose(columns(table, "upper", SPECIES), np.max(points, axis=1), atol=1e-6)
    assert_allclose(
        table.robust_sm, [plain.robust_score(row, "sm", "kl") for row in members], atol=1e-6
    )
    assert table.set.tolist() == ["{" + ", ".join(np.array(SPECIES)[s]) + "}" for s in sets]
    assert_array_equal(table.reject, table.robust_sm <= 0.5)
    assert table.id[7] == "007"
    assert f">{table.id[table.robust_sm.idxmin()]}<" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    "option", ["task.tuning=oob", "task.coverage=0.9", "task.model=calibrated"]
)
def test_each_way_to_predict(run, new, option):
    run(*PREDICT[: -2 if "model" in option else None], option)
    table = pd.read_csv("out/predictions.csv")
    assert (table.prediction == new.species).mean() > 0.85
    assert all(label in labels for label, labels in zip(table.prediction, table.set, strict=True))


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("", "calibrated"),
        ("task.coverage=0.9 task.threshold=0.1 task.cost=costs.csv", "calibrated"),
        ("task.utility=u80", "calibrated"),
        ("ensemble.n_estimators=10", "calibrated"),
        ("ensemble=calibrated ensemble.denoise=false", "calibrated"),
        ("ensemble=calibrated ensemble.n_estimators=5 task.tuning=oob", "credal"),
        *((typed, "credal") for typed in ("distance=sqe", "rule=ead", "ensemble=forest")),
        *((typed, "credal") for typed in ("task.set=interval", "task.alpha=0", "task.tuning=cv")),
        *((typed, "credal") for typed in ("ensemble.max_depth=2", "task.ties=keep")),
    ],
)
@pytest.mark.slow
def test_an_option_of_the_papers_predictor_selects_it(run, new, options, model):
    pd.DataFrame(1 - np.eye(3), SPECIES, SPECIES).to_csv("costs.csv")
    assert f"The model is “{model}”" in run(*PREDICT[:-2], *options.split())
    assert json.loads(Path("out/run.json").read_text())["config"]["task"]["model"] == model
    table = pd.read_csv("out/predictions.csv")
    lower, p, upper = (columns(table, kind, SPECIES) for kind in ("lower", "p", "upper"))
    assert ((lower <= p) & (p <= upper)).all()


@pytest.mark.parametrize("model", ["", "task.model=calibrated", "task.model=credal"])
def test_an_ensembles_key_reaches_the_model_that_runs(run, new, model):
    run("task=train", "dataset=train.csv", "ensemble.n_estimators=7", *model.split())
    members = load_model("out").model_.members.ensemble
    forest = members if "credal" in model else members.forecasters[0]
    assert forest.shape[0] == 7


def test_without_new_rows_the_unlabelled_ones_are_predicted(run, refusal, iris):
    iris.to_csv("train.csv", index=False)
    assert "every row of train has a label" in refusal("task=predict", "dataset=train.csv")
    rows = [3, 70, 77, 149]
    iris.assign(species=iris.species.mask(iris.index.isin(rows))).to_csv("train.csv", index=False)
    run("task=predict", "dataset=train.csv")
    table = pd.read_csv("out/predictions.csv")
    assert (table.row.tolist(), table.prediction[0], table.prediction[3]) == (rows, *SPECIES[::2])
    run("task=predict", "dataset=train.csv", "task.input=train.csv", "out=all")
    for folder in ("out", "all"):
        listed = pd.read_csv(f"{folder}/label_next.csv")
        assert sorted(listed.row) == rows
        assert listed.robust_sm.is_monotonic_increasing


def test_a_users_table_is_scored_with_the_model_that_predicts(run):
    """The border is oblique, which the pool can learn and a forest cannot."""
    X = np.random.default_rng(0).normal(size=(1200, 8))
    table = pd.DataFrame(X).add_prefix("x").assign(species=np.where(X.sum(axis=1) > 0, "a", "b"))
    table[:200].to_csv("train.csv", index=False)
    table[200:].to_csv("new.csv", index=False)
    run("dataset=train.csv", "test=new.csv", "distance=sqe", *QUICK, "out=scored")
    run(*PREDICT[:-2])
    scored = pd.read_csv("scored/summary.csv").set_index("predictor").u65
    gaps = (scored - pd.read_csv("out/summary.csv").new_u65[0]).abs()
    assert gaps.pop("calibrated") < 0.01
    assert gaps.min() > 0.05


def test_equal_rows_are_to_be_labelled_once(run, new):
    pd.concat([new[25:30]] * 9 + [new[:20]]).iloc[:, :4].to_csv("new.csv", index=False)
    run(*PREDICT)
    listed = pd.read_csv("out/label_next.csv").row
    assert len(listed) == 20
    assert not listed.between(5, 44).any()


def test_a_saved_model_says_which_kept_columns_it_uses(run, new):
    run("task=train", "dataset=train.csv", *QUICK, "out=model")
    printed = run("task=predict", "task.from=model", "task.input=new.csv", "task.keep=[id,sepal]")
    assert re.findall("learned from '(.*?)'", printed) == ["Sepal"]


def test_labels_send_no_escape_codes_to_the_terminal(command, iris):
    iris.assign(species="\x1b]0;\x07\x9b" + iris.species).to_csv("train.csv", index=False)
    Path("costs.csv").write_text(",a,b\na,0,1\nb,1,0\n")
    for more in ((), ("task.cost=costs.csv",)):
        result = command(*PREDICT, "task.input=train.csv", *more)
        assert "setosa" in result.out + result.err
        assert not re.search("[\x1b\x07\x9b]", result.out + result.err)


def test_a_cost_matrix_is_matched_by_its_labels(run, new):
    Path("costs.csv").write_text(
        ",virginica,setosa,versicolor\nsetosa,1,0,1\nvirginica,0,90,90\nversicolor,1,1,0\n"
    )
    run(*PREDICT, "task.cost=costs.csv", "task.alpha=1")
    table = pd.read_csv("out/predictions.csv")
    cheapest = (columns(table, "p", SPECIES) @ [[0, 1, 1], [1, 0, 1], [90, 90, 0]]).argmin(axis=1)
    assert_array_equal(table.prediction, np.array(SPECIES)[cheapest])


def test_a_lacking_column_is_named(refusal, new):
    new.drop(columns="petal").to_csv("new.csv", index=False)
    assert "new.csv: unknown feature column 'petal'" in refusal(*PREDICT)


def test_a_kept_column_is_not_learned_from_and_a_new_category_works(run):
    Path("train.csv").write_text("hint,colour,species\n" + "x,red,a\ny,blue,b\n" * 20)
    Path("new.csv").write_text("hint,colour\ny,red\nx,BLUE\nx,green\n")
    assert "with 1 feature " in run(*PREDICT, "task.keep=hint")
    assert pd.read_csv("out/predictions.csv").prediction[:2].tolist() == ["a", "b"]


def test_users_text_stays_text(run, iris):
    labels = dict(zip(SPECIES, ["=1+1", "<script>", "$x^$"], strict=True))
    name = "=50%_a&b$^$<i>"
    iris.replace(labels).to_csv(f"{name}.csv", index=False)
    run("task=simplex", f"dataset={name}.csv", *QUICK, "out=simplex")
    run(f"dataset=[{name}.csv,wine]", "task.tuning=oob", *QUICK, "out=table")
    assert r"=50\%\_a\&b\$\textasciicircum{}\$\textless{}i" in Path("table/table1.tex").read_text()
    assert f"\n'{name}," in Path("table/summary.csv").read_text()
    for page in Path().glob("*/report.html"):
        assert not re.search("<script>|<i>", page.read_text())

    iris.assign(species=np.repeat(["=1+1", "-1", "+1", "../x", "@a"], 30)).to_csv(
        "train.csv", index=False
    )
    run(*PREDICT, "task.input=train.csv")
    assert set(pd.read_csv("out/predictions.csv", dtype=str).prediction) == {
        "'=1+1",
        "-1",
        "+1",
        "../x",
        "'@a",
    }


@pytest.fixture
def members(run):
    members = np.random.default_rng(0).dirichlet([1, 1, 1], (40, 7)).astype(np.float32)
    np.save("members.npy", members)
    index = pd.MultiIndex.from_product(
        [[f"r{i}" for i in range(40)], range(7)], names=["row", "member"]
    )
    long = pd.DataFrame(members.reshape(-1, 3).astype(float), index, list("abc"))
    long.sort_index(level="member", sort_remaining=False).to_csv("long.csv")
    return members.astype(float)


@pytest.mark.parametrize(("file", "labels"), [("members.npy", "012"), ("long.csv", "abc")])
def test_decide_equals_a_plain_version(run, members, file, labels):
    run("task=decide", f"task.input={file}", "task.alpha=0.3")
    expected = [
        plain.e_admissible(plain.quantile_points(m, 0.3, "sqe"), m.mean(0)) for m in members
    ]
    assert_array_equal(columns(pd.read_csv("out/predictions.csv"), "in", labels), expected)


def test_decide_tunes_on_labels_and_measures_on_other_rows(run, members):
    y = np.random.default_rng(1).integers(3, size=40)
    np.save("labels.npy", y)
    pd.DataFrame({"row": [f"r{i}" for i in range(40)], "y": np.array(list("abc"))[y]})[::-1].to_csv(
        "labels.csv", index=False
    )
    u65s = [
        np.mean(
            [
                plain.u65(plain.e_admissible(plain.quantile_points(m, a, "sqe"), m.mean(0)), k)
                for m, k in zip(members, y, strict=True)
            ]
        )
        for a in (0, 0.5, 0.7, 1)
    ]
    for files in (("members.npy", "labels.npy"), ("long.csv", "labels.csv")):
        run(
            "task=decide",
            f"task.input={files[0]}",
            f"task.labels={files[1]}",
            "task.alphas=[0,0.5,0.7,1]",
        )
        summary = pd.read_csv("out/summary.csv").iloc[0]
        assert summary.alpha == (0, 0.5, 0.7, 1)[np.argmax(u65s)]
        assert summary.u65 < max(u65s) - 1e-6  # the best in hindsight would flatter


def test_decide_refuses_pickles_logits_and_lacking_members(refusal, members):
    np.save("pickled.npy", np.array([{}], dtype=object), allow_pickle=True)
    np.save("logits.npy", np.log(members))
    pd.read_csv("long.csv").drop(index=3).to_csv("short.csv", index=False)
    faults = {"pickled.npy": "never loaded", "logits.npy": "is negative", "short.csv": "'r3' lacks"}
    for file, message in faults.items():
        assert message in refusal("task=decide", f"task.input={file}", "task.alpha=0.3")


def test_keeping_the_last_column_does_not_change_the_target(run, iris):
    iris.assign(site=["x", "y"] * 75).iloc[:, [0, 2, 5, 4]].to_csv("train.csv", index=False)
    call = "task=predict", "dataset=train.csv", "task.input=train.csv", "task.keep=[species]"
    assert "Target 'species'" in run(*call, *QUICK)
    table = pd.read_csv("out/predictions.csv")
    assert (table.prediction == table.species).mean() > 0.9


def test_decide_takes_labels_that_pandas_wrote_with_gaps(run, members):
    pd.DataFrame({"label": [0, 1, 2, None] * 10}).to_csv("labels.csv", index_label="row")
    run("task=decide", "task.input=members.npy", "task.labels=labels.csv")
    assert pd.read_csv("out/summary.csv").labelled_rows[0] == 30


def test_a_prediction_starts_no_workers_for_its_few_figures(run, iris, monkeypatch):
    started = []
    monkeypatch.setattr("credal_exp.run.workers.prepare_workers", lambda: started.append(True))
    iris.to_csv("iris.csv", index=False)
    run("task=predict", "dataset=iris.csv", "task.input=iris.csv", "n_jobs=2")
    assert len(list(Path("out").glob("*.png"))) > 1
    assert not started
