"""New rows follow what training showed, from a file or from a data frame."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from credal_exp import (
    CalibratedSetClassifier,
    CautiousForest,
    CredalClassifier,
    Forest,
    NDCClassifier,
)
from credal_exp.datasets.new_rows import read_new_rows
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.schema.schema import Schema
from credal_exp.tasks.folds import training_on
from tests.helpers import QUICK, load

CLASSIFIERS = [
    CredalClassifier(Forest(12), cv=3, random_state=0),
    NDCClassifier(GaussianNB(), random_state=0),
    CautiousForest(Forest(12), random_state=0),
    CalibratedSetClassifier(12, random_state=0),
]


def trees(n, seed=0):
    """A table in which every column has a say in the class."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "price": random.integers(300, 9000, n),
            "height": random.uniform(0, 3, n).round(2),
            "seen": pd.Timestamp("1995") + pd.to_timedelta(random.integers(0, 4000, n), "D"),
            "wet": random.random(n) < 0.5,
            "doors": random.choice(["2", "4", "more"], n),
        }
    )
    score = (
        table.price / 3000
        + table.height
        + table.seen.dt.year / 4
        + table.wet
        + (table.doors == "2")
    )
    table.loc[::7, "height"] = np.nan
    return table.assign(tree=pd.qcut(score, 3, ["ash", "elm", "oak"]).astype(str))


class Convention(NamedTuple):
    format: str
    mark: str
    groups_thousands: bool
    date: str
    truths: tuple
    gap: str
    point_zero: bool
    upper_case: bool

    def save(self, table, path):
        path = path.with_suffix(self.format if self.format[0] == "." else ".csv")
        if self.format in (".parquet", ".xlsx"):
            getattr(table, "to_excel" if self.format == ".xlsx" else "to_parquet")(
                path, index=False
            )
            return path
        swap = str.maketrans(".,", ",." if self.mark == "," else ".,")
        doors = table.doors.replace({"2": "2.0", "4": "4.0"} if self.point_zero else {})
        text = table.assign(
            price=table.price.map("{:,}".format if self.groups_thousands else str).str.translate(
                swap
            ),
            height=table.height.map(str).str.translate(swap).where(table.height.notna(), self.gap),
            seen=table.seen.dt.strftime(self.date),
            wet=table.wet.map(dict(zip((False, True), self.truths, strict=True))),
            doors=doors.str.translate(swap),
        )
        text.rename(columns=str.upper if self.upper_case else str).to_csv(
            path, sep=self.format, index=False
        )
        return path


conventions = st.builds(
    Convention,
    st.sampled_from([",", ";", "\t", "|", ".parquet", ".xlsx"]),
    st.sampled_from(".,"),
    st.booleans(),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m-%d-%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]),
    st.sampled_from([("False", "True"), ("0", "1"), ("FALSE", "TRUE")]),
    st.sampled_from(["", "NA", "?", "None", "."]),
    st.booleans(),
    st.booleans(),
)


@pytest.mark.slow
@settings(max_examples=150)
@given(conventions, conventions, st.integers(0, 39), st.sampled_from([1, 1, 2, 40]))
def test_any_two_conventions_give_the_same_predictions_or_a_message(
    tmp_path_factory, of_training, of_new, first, count
):
    folder = tmp_path_factory.mktemp("pair")
    train, new = trees(60), trees(40, seed=1)[first : first + count].drop(columns="tree")
    expected = NDCClassifier(Forest(5, random_state=0)).fit(train.iloc[:, :-1], train.tree)
    data = load(of_training.save(train, folder / "train"))
    try:
        X = read_new_rows(of_new.save(new, folder / "new"), data, ReadOptions()).X
    except UserError as error:
        event("a message")
        assert len(new) < 10
        assert "decimal=" in str(error) or "dayfirst=" in str(error)
        return
    assert_array_equal(X, expected.schema_.transform(new))
    fitted = training_on(data, Forest(5, random_state=0)).fitted
    assert_array_equal(fitted.mean(X), expected.predict_proba(new))


def new_rows(train, new, **options):
    for name, text in (("train.csv", train), ("new.csv", new)):
        Path(name).write_text(text)
    return read_new_rows(Path("new.csv"), load("train.csv", **options), ReadOptions(**options))


GERMAN = (
    "noise;price;seen;y\n" + "0,13;300;13/02/2000;a\n0,5;5.014;01/01/2000;b\n1;7;02/01/2000;b\n" * 4
)


@pytest.mark.parametrize(
    ("new", "values"),
    [
        ("noise;price;seen\n1;5.150;01/02/2000", [1, 5150, 31]),
        ("noise,price,seen\n0.5,5.150,01/13/2000", [0.5, 5.15, 12]),
    ],
)
def test_new_rows_follow_training_unless_they_plainly_do_not(run, new, values):
    assert new_rows(GERMAN, new).X.tolist() == [values]


@pytest.mark.parametrize(
    ("train", "new", "message"),
    [
        (GERMAN, "noise,price,seen\n1,5.150,2000-01-01", "decimal="),
        (GERMAN, "noise;price;seen\n0,5;1.5;2000-01-01", "is not a number"),
        (GERMAN, "noise,price,seen\n0,5,7,2000-01-01", "it has 3 cells"),
        (GERMAN, "noise;price;seen\n1;5;01-02-2000", "dayfirst="),
        ("x,y\n" + "12%,a\n40%,b\n55%,b\n" * 4, "x\n0.4", "another scale"),
        ("x,y\n" + "14/03/31,a\n14/03/40,b\n14/03/45,b\n" * 4, "x\n1935-01-01", "a century"),
    ],
)
def test_conventions_are_never_mixed_up(run, train, new, message):
    with pytest.raises(UserError, match=message):
        new_rows(train, new)


EUROPEAN = "day,due,size,y\n" + "13/02/2023,14/02/2023,1.5,a\n25/11/2023,26/11/2023,4.25,b\n" * 6


@pytest.mark.parametrize(
    ("odd", "named"),
    [
        ("11/13/2023,01/12/2023,1", "row 5, column 'day': '11/13/2023'"),
        ("11-13-2023,01/12/2023,1", "row 5, column 'day': '11-13-2023'"),
        ('01/11/2023,01/12/2023,"2,5"', "row 5, column 'size': '2,5'"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"dayfirst": True, "decimal": "point"}])
def test_one_odd_cell_is_named_and_turns_no_other(run, odd, named, options):
    new = "day,due,size\n" + "01/11/2023,02/11/2023,1.250\n" * 3
    assert new_rows(EUROPEAN, new, **options).X[0].tolist() == [8705, 8706, 1.25]
    with pytest.raises(UserError, match=named):
        new_rows(EUROPEAN, new + odd, **options)


def test_most_rows_can_show_another_convention_for_all_columns(run):
    new = "day,due,size\n" + '11/13/2023,11/02/2023,"2,5"\n' * 2 + "11/01/2023,11/02/2023,1.250"
    assert new_rows(EUROPEAN, new).X[2].tolist() == [8705, 8706, 1250]


def one_column(train, new):
    """Return new cells as numbers, after training on some."""
    frames = (pd.DataFrame({"x": cells}) for cells in (train, new))
    return Schema().fit(next(frames)).transform(next(frames))[:, 0].tolist()


@pytest.mark.parametrize(
    ("train", "new", "minutes"),
    [
        (["1:12:52", "47:35"], ["45:00", "0:45:00", "12:30"], [45, 45, 12.5]),
        (["08:14", "17:02:30"], ["12:30", "0:45:00"], [750, 45]),
        (["08:40 AM", "8:59 pm"], ["12:30 AM", "12:30 p.m.", "20:59"], [30, 750, 1259]),
        (["08:14:07", "17:02:30"], ["12:30"], [750]),
    ],
)
def test_clocks_and_stopwatches(train, new, minutes):
    assert one_column(train, new) == [60 * each for each in minutes]


@pytest.mark.parametrize(
    ("train", "new"), [(["0:47:35", "1:12:52"], "45:00"), (["5:10", "7:45"], "0:06:00")]
)
def test_a_stopwatch_in_another_spelling_is_named(train, new):
    with pytest.raises(UserError, match="minutes and seconds"):
        one_column(train, [new])


@pytest.mark.parametrize("typed", [list, pd.to_datetime])
def test_a_time_without_an_offset_has_that_of_the_training_times(typed):
    noon = ["2000-01-02 12:00:00"]
    assert one_column(typed(["2000-01-01 08:00-06:00"]), typed(noon)) == [1.75]
    assert one_column(typed(["2000-01-01 08:00-06:00"]), typed([noon[0] + "+06:00"])) == [1.25]
    with pytest.raises(UserError, match="training times have several"):
        one_column(["2000-01-01 08:00-07:00", "2000-07-01 08:00-06:00"], typed(noon))
    with pytest.raises(UserError, match="training times have none"):
        one_column(typed(noon), typed([noon[0] + "+06:00"]))


@pytest.mark.parametrize("kind", [pd.ArrowDtype(pa.float64()), "Float64"])
def test_nan_in_a_nullable_column_is_a_gap(kind):
    with pd.option_context("future.distinguish_nan_and_na", True):
        cells = pd.Series(pd.arrays.ArrowExtensionArray(pa.array([1.5, np.nan, None]))).astype(kind)
        assert_array_equal(one_column(cells, cells), [1.5, np.nan, np.nan])


def test_categories_match_by_value_and_surprises_are_counted(run):
    train = "doors,wet,size,y\n" + "2,True,1,a\n3,False,2,b\n01,False,3,b\n" * 5
    new = new_rows(train, "doors,wet,size\n2.0,1,\n1,0,5\n9,x,\n", categorical=["doors", "wet"])
    doors, wet, _ = (
        feature.categories
        for feature in load("train.csv", categorical=["doors", "wet"]).schema.features_
    )
    assert [(doors[int(d)], wet[int(w)]) for d, w, _ in new.X[:2]] == [
        ("2", "True"),
        ("01", "False"),
    ]
    assert "never had: doors (1), wet (1)." in new.notes[1]
    assert "none in training: size (2)." in new.notes[2]


@pytest.mark.parametrize(
    "new", ["5.1,3.5,1.4,0.2\n", "5.1,3.5,1.4,0.2,?\n", "a,b,c,d\n5.1,3.5,1.4,0.2\n"]
)
def test_without_a_header_new_rows_go_by_position(run, iris, new):
    rows = new_rows(iris.to_csv(index=False, header=False), new)
    assert rows.X.tolist() == [[5.1, 3.5, 1.4, 0.2]]


@pytest.mark.parametrize(
    "new", ['size\n1\n""\n21\n', "size\n1\n\n21\n\n", "size,id\n1,a\n\n,\n21,c\n"]
)
def test_a_row_without_features_keeps_its_number_and_gets_every_class(run, new):
    Path("train.csv").write_text("size,y\n" + "1,a\n2,a\n11,b\n21,c\n" * 15)
    Path("new.csv").write_text(new)
    run("task=predict", "dataset=train.csv", "task.input=new.csv", *QUICK)
    table = pd.read_csv("out/predictions.csv")
    assert table[["row", "set"]].to_numpy().tolist() == [[0, "{a}"], [1, "{a, b, c}"], [2, "{c}"]]
    assert table.loc[1, ["robust_sm", "lower_b", "upper_b"]].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("options", "model"),
    [
        (("task.model=credal", *QUICK), CredalClassifier(Forest(12), random_state=42)),
        (("task.model=calibrated",), CalibratedSetClassifier(random_state=42)),
    ],
)
def test_pandas_polars_and_the_command_agree(run, options, model):
    table = trees(120).assign(
        kind=pd.Categorical(["x", None, "y"] * 40),
        wait=pd.Timedelta("1h") * np.arange(120.0) ** 0.5 % pd.Timedelta("2h"),
    )
    table["wait"] = table.wait.dt.round("s")
    table.loc[5::11, "seen"] = pd.NaT
    train, new = table[:90].drop(columns="tree"), table[90:].drop(columns="tree")
    new = new.astype({"wet": "boolean", "price": "Int64"})
    new.loc[91, "doors"], new.loc[92, "price"], new.loc[93] = "unseen", np.nan, None
    train.assign(tree=table.tree).to_csv("train.csv", index=False)
    new.to_csv("new.csv", index=False)
    run("task=predict", "dataset=train.csv", "task.input=new.csv", *options)
    printed = pd.read_csv("out/predictions.csv")
    for convert in (pd.DataFrame, pl.from_pandas):
        model.fit(convert(train), table.tree[:90])
        with pytest.warns(UserWarning, match=r"category that training never had: doors \(1\)"):
            p, sets = model.predict_proba(convert(new)), model.predict_set(convert(new))
        assert_allclose(p, printed.filter(regex="^p_"), atol=1e-6)
        assert_array_equal(sets, printed.filter(regex="^in_"))


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)
class TestEveryClassifier:
    def test_learns_from_a_frame_and_minds_its_names(self, model):
        table = trees(400)
        X, y = table.drop(columns="tree"), table.tree
        fitted = clone(model).fit(X[:300], y[:300])
        assert fitted.score(X[300:], y[300:]) > 0.6
        assert list(fitted.feature_names_in_) == list(X)
        assert_array_equal(fitted.predict_set(table.iloc[:, ::-1]), fitted.predict_set(X))
        with pytest.raises(ValueError, match="unknown feature column 'price'"):
            fitted.predict(X.rename(columns={"price": "cost"}))

    @pytest.mark.parametrize("as_frame", [False, True])
    @pytest.mark.parametrize(
        "change", [lambda X: X * 1e-9, lambda X: X + 1.7e9, lambda X: X * 1e100]
    )
    def test_learns_at_any_scale(self, model, Xy, change, as_frame):
        X, y = Xy[0] if as_frame else Xy[0].to_numpy(), Xy[1]
        plain, changed = (
            clone(model).fit(each[::2], y[::2]).score(each[1::2], y[1::2])
            for each in (X, change(X))
        )
        assert changed >= plain - 0.03 > 0.85


def test_a_few_far_values_do_not_hide_a_fine_scale(Xy):
    X, y = Xy[0].to_numpy() + 1.7e9, Xy[1]
    X[0] = 0
    assert NDCClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_ordinary_arrays_reach_the_forest_as_they_are(Xy):
    X = Xy[0].mask(Xy[0] > 7).to_numpy()
    forest = Forest(10, random_state=0)
    assert_array_equal(
        NDCClassifier(forest).fit(X, Xy[1]).predict_members(X),
        forest.fit(X, Xy[1]).predict_members(X),
    )


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_pipeline_gets_the_frame_untouched(convert):
    table, seen = convert(trees(30)), []
    step = FunctionTransformer(lambda X: (seen.append(X), np.c_[X["price"]])[1])
    CredalClassifier(make_pipeline(step, Forest(5)), cv=2).fit(table, table["tree"]).predict_set(
        table
    )
    assert {(type(X), str(X.dtypes)) for X in seen} == {(type(table), str(table.dtypes))}


def test_the_names_of_categories_do_not_change_a_prediction():
    random = np.random.default_rng(0)
    codes = random.choice(4, 80, p=[0.1, 0.4, 0.3, 0.2])
    sizes, y = random.random(80), (codes + random.integers(2, size=80)) % 3

    def probabilities(names):
        frame = pd.DataFrame({"size": sizes, "bark": np.array(names)[codes]})
        return NDCClassifier(Forest(10), random_state=0).fit(frame, y).predict_proba(frame)

    assert_array_equal(probabilities(list("abcd")), probabilities(list("zYxW")))


def test_periods_are_dates():
    months = pd.DataFrame({"month": pd.period_range("2020-01", periods=120, freq="M")})
    y = np.arange(120) // 40
    model = NDCClassifier(Forest(10), random_state=0).fit(months[::2], y[::2])
    assert model.score(months[1::2], y[1::2]) > 0.9


def test_another_spelling_matches_a_category_only_if_it_leaves_one(run):
    train = "gene,y\n" + "Aa,a\naa,b\nwild type,a\n" * 6
    rows = new_rows(train, "gene\naa\nAA\nWild\xa0Type.\n")
    assert rows.X[[0, 2], 0].tolist() == [1, 2] and rows.X[1, 0] < 0
