import csv
import gzip
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from credal_exp import load_run
from credal_exp.run.csv_files import read_csv, write_csv
from credal_exp.schema import table as limits
from credal_exp.schema.encoding import Encoding
from credal_exp.schema.features import Feature
from tests.helpers import QUICK, load


def spaced(table):
    return "\n".join(
        " , ".join(map(str, row)) + " "
        for row in [table.columns, *table.astype(object).fillna("").to_numpy()]
    )


def as_arff(table):
    kinds = [
        f"@attribute '{name}' {'numeric' if c.dtype.kind == 'f' else 'string'}"
        for name, c in table.items()
    ]
    return "\n".join(
        [
            "@relation r",
            *kinds,
            "@data",
            table.to_csv(
                index=False, header=False, na_rep="?", quotechar="'", quoting=csv.QUOTE_MINIMAL
            ),
        ]
    )


def text(spell, encoding="utf-8"):
    return lambda table, path: path.write_bytes(spell(table).encode(encoding))


def plain(table, **options):
    return table.to_csv(index=False, **options)


WAYS_TO_SAVE = {
    "semicolons.csv": text(lambda t: plain(t, sep=";", decimal=",")),
    "quoted commas.csv": text(lambda t: plain(t, decimal=",")),
    "tabs.tsv": text(lambda t: plain(t, sep="\t")),
    "mark.csv": text(plain, "utf-8-sig"),
    "crlf.CSV": text(lambda t: plain(t, lineterminator="\r\n")),
    "spaces.csv": text(spaced),
    "empty rows.csv": text(lambda t: "\n" + plain(t).replace("\n", "\n\n,,,,,\n  \n", 9)),
    "title.csv": text(lambda t: "Irises of Gaspé, 1935\n\n" + plain(t)),
    "padded title.csv": text(lambda t: "Irises;;;;;\n" + plain(t, sep=";")),
    "trailing.csv": text(lambda t: plain(t).replace("\n", ",\n")),
    "accents.csv": text(lambda t: plain(t).replace("blue", "ble\u0301", 9).replace("blue", "blé")),
    "gaps.csv": text(lambda t: plain(t, na_rep="NA")),
    "numbered.csv": text(lambda t: t.to_csv()),
    "table.arff": text(as_arff),
    "book.xlsx": lambda t, path: t.to_excel(path, index=False, startrow=2, startcol=1),
    "no header.data": text(lambda t: plain(t, header=False)),
    "aligned.txt": text(
        lambda t: (
            t.rename(columns=lambda c: c.replace(" ", "_"))
            .to_string(index=False, na_rep="?")
            .replace("None", "?")
        )
    ),
    "spaces and commas.txt": text(
        lambda t: "Some irises\n\n" + plain(t, sep=" ", decimal=",", na_rep="?")
    ),
    "spaces and a tab.data": text(
        lambda t: (
            plain(t, header=False, na_rep="?")
            .replace(",", "   ")
            .replace("   set", "\tset")
            .replace("   ver", "\tver")
            .replace("   vir", "\tvir")
        )
    ),
    "doubled tabs.txt": text(lambda t: plain(t, sep="\t", na_rep="?").replace("\t", "\t\t", 17)),
    "write.table.txt": text(
        lambda t: t.to_csv(sep=" ", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC, index_label=False)
    ),
    "rows end in commas.csv": text(lambda t: plain(t).replace("\n", ",\n").replace(",\n", "\n", 1)),
    "remarks.csv": text(lambda t: "# by Anderson, 1935, in Gaspé, Quebec\n" + plain(t)),
    "other gaps.csv": text(
        lambda t: plain(
            t.assign(
                petal=t.petal.astype(object).fillna(
                    pd.Series(["None", ".", "<NA>", "#DIV/0!"] * 38)
                )
            )
        )
    ),
    "packed.csv.gz": lambda t, path: t.to_csv(path, index=False),
    "packed.zip": lambda t, path: t.to_csv(path, index=False),
    "keel.dat": text(
        lambda t: (
            as_arff(t[["species", *t.columns[:-1]]])
            .replace("numeric", "real [0.1, 7.9] % cm")
            .replace("@data", "@inputs sepal\n@outputs species\n@data")
            .replace("?", "<null>")
        )
    ),
    "indexed.parquet": lambda t, path: t.set_index(["sepal", "sepal width"]).to_parquet(path),
    "table.parquet": lambda t, path: t.to_parquet(path),
}


@pytest.fixture
def messy(iris):
    iris.insert(2, "colour", ["blue", "white", "violet", None, "blue"] * 30)
    iris.loc[::11, "petal"] = np.nan
    return iris


@pytest.mark.parametrize("name", WAYS_TO_SAVE)
def test_a_table_reads_the_same_however_it_is_saved(messy, tmp_path, name):
    WAYS_TO_SAVE[name](messy, tmp_path / name)
    messy.to_csv(tmp_path / "clean.csv", index=False)
    data = load(tmp_path / name)
    assert_allclose(data.X[:, [0, 1, 3, 4]], messy.select_dtypes(float))
    assert data.labels == ("setosa", "versicolor", "virginica")
    assert data.digest == load(tmp_path / "clean.csv").digest


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["my data", "é=1", "a,b", "[x] (it's)"])
def test_an_awkward_path_gives_the_same_summary(run, messy, folder):
    call = "distance=kl", "task.tuning=oob", *QUICK
    Path(folder).mkdir()
    messy.to_csv(f"{folder}/iris.csv", sep=";", decimal=",", index=False)
    messy.to_csv("iris.csv", index=False)
    printed = run("dataset=iris.csv", *call)
    assert "150 rows with 5 features (4 numeric, 1 text)" in printed
    assert "'species' has 3 classes: setosa (50)" in printed
    run(f"dataset={folder}/iris.csv", f"out={folder}", "cache=false", *call)
    assert Path(folder, "summary.csv").read_bytes() == Path("out/summary.csv").read_bytes()


def test_labels_stay_as_typed_and_unlabelled_rows_are_counted(tmp_path):
    labels = ["NA", "None", "01", "1", "1.00", "hid", "hId", ""]
    (tmp_path / "t.csv").write_text(
        "x,y\n" + "".join(f"{i % 5},{labels[i % 8]}\n" for i in range(24))
    )
    data = load(tmp_path / "t.csv", unlabelled=[])
    assert [data.labels[k] for k in data.y] == labels[:7] * 3
    assert "left out 3 without a label" in data.notes[0]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
def test_dates_are_days_however_they_are_spelled(tmp_path, spelling):
    days = pd.date_range("2000-01-01", periods=40).strftime(spelling)
    pd.DataFrame({"day": days, "y": ["a", "b"] * 20}).to_csv(tmp_path / "t.csv", index=False)
    assert_allclose(load(tmp_path / "t.csv").X[:, 0], range(40))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "999", "−2"], [1234.5, 999, -2]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000, 7]),
        (["12%", "5.5 %", "?"], [12, 5.5, np.nan]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, values):
    pd.DataFrame({"x": cells * 4, "y": ["a", "b"] * 6}).to_csv(tmp_path / "t.csv", index=False)
    assert_allclose(load(tmp_path / "t.csv").X[:3, 0], values)


def changed(column, value, rows=5):
    def change(table):
        table = table.astype({column: object})
        table.loc[rows, column] = value
        return plain(table)

    return change


@pytest.mark.parametrize(
    ("spell", "arguments", "message"),
    [
        (lambda t: plain(t).replace("5.4,3.9,1.7,", "5.4,3.9,"), [], "row 7: it has 4 cells"),
        (
            lambda t: "\n" + plain(t).replace("5.4,3.9,1.7,", "5,4,3.9,1.7,"),
            [],
            "row 8: it has 6 cells",
        ),
        (changed("petal", "big"), [], "row 7, column 'petal': 'big' is not a number"),
        (
            lambda t: "Title\n\n" + changed("petal", "inf")(t),
            [],
            "row 9, column 'petal': 'inf' is infinite",
        ),
        (plain, ["target=specis"], "did you mean 'species'"),
        (plain, ["target=petal"], "'petal': 43 values in 150 rows look continuous"),
        (changed("species", "a", slice(None)), [], "'species': every row has the one class"),
        (lambda t: plain(t).replace("sepal,", "petal,"), [], "2 columns named 'petal'"),
        (lambda t: "", [], "is empty"),
        (lambda t: plain(t[:0]), [], "no rows"),
        (
            lambda t: plain(t[1:], header=False).replace("setosa", "odd", 1),
            [],
            "header=1 or header=false",
        ),
        (changed("species", "N/a"), [], "'unlabelled=[N/a]'"),
        (
            lambda t: "x,y\n" + "".join(f"24-05-{d},{d % 2}\n" for d in range(10, 30)),
            [],
            "start with its year",
        ),
        (plain, ["header=200"], "no such row"),
        (lambda t: "x;y\n" + "2.007;a\n300;b\n" * 9, [], "decimal="),
        (lambda t: "x,y\n" + "13/02/2024,a\n02/13/2024,b\n" * 9, [], "another order"),
        (lambda t: plain(t.assign(species="é")), [], "encoding="),
        (lambda t: "x,y\n" + '"1,234",a\n7,b\n' * 9, [], "decimal="),
        (lambda t: "x,y\n" + "01/02/2024,a\n03/02/2024,b\n" * 9, [], "day/month or month/day"),
    ],
)
def test_nothing_is_silently_misread(refusal, iris, spell, arguments, message):
    Path("t.csv").write_bytes(spell(iris).encode("cp1252"))
    error = refusal("dataset=t.csv", *arguments)
    assert "t.csv" in error
    assert message in error


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(iris, tmp_path, encoding):
    iris.replace("setosa", "sétosa").to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    assert "sétosa" in load(tmp_path / "t.csv", encoding=encoding).labels


def test_identifiers_do_not_give_the_answer_away(run):
    noise = np.random.default_rng(0).random(120)
    columns = {"n": range(7, 127), "code": [f"P{i:03}" for i in range(120)], "x": noise}
    pd.DataFrame(columns | {"y": np.repeat(["a", "b"], 60)}).to_csv("t.csv", index=False)
    printed = run("dataset=t.csv", "distance=sqe", *QUICK)
    assert "Left out column 'n'" in printed
    assert "Left out column 'code'" in printed
    assert pd.read_csv("out/summary.csv").ensemble_accuracy[0] < 0.7


@pytest.mark.parametrize("task", ["setvalued", "reject", "sampling", "alpha", "ood", "simplex"])
@pytest.mark.slow
def test_fifteen_rows_and_a_class_with_one_row(run, messy, task):
    messy.iloc[[*range(7), *range(50, 57), 100]].to_csv("t.csv", index=False)
    assert "15 rows" in run(f"task={task}", "dataset=t.csv", *QUICK)
    assert Path("out/report.html").exists()


def test_the_encoder_learns_from_its_training_rows_alone():
    train = np.array([[1, 5], [3, 7], [np.nan, 7], [8, 7]])
    new = np.array([[np.nan, 5], [100, 6]])
    encode = Encoding.of(train, [Feature("size"), Feature("colour", "text")])
    assert encode(train)[:, 2].tolist() == [0, 1, 1, 1]
    assert encode(new).tolist() == [[3, 1, 0], [100, 0, 0]]


def test_a_feature_on_a_tiny_scale_is_still_learned_from(run, iris):
    iris[["petal", "species"]].assign(petal=iris.petal * 1e-9).to_csv("t.csv", index=False)
    run("dataset=t.csv", "distance=sqe", *QUICK)
    assert pd.read_csv("out/summary.csv").ensemble_accuracy[0] > 0.9


@pytest.mark.parametrize("what", ["bytes", "rows", "columns", "classes"])
def test_limits_are_refused(refusal, iris, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 2)
    iris.to_csv("t.csv", index=False)
    assert f"{what}; the limit is 2" in refusal("dataset=t.csv")


@given(
    st.lists(
        st.tuples(st.text("=+-@'\",1a \n", min_size=1), st.floats(-1e9, 1e9)),
        min_size=1,
        max_size=5,
    )
)
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    table = pd.DataFrame(rows, columns=["=name", "value"])
    write_csv(table, path)
    with path.open(newline="") as file:
        header, *cells = csv.reader(file)
    assert header == ["'=name", "value"]
    for (name, value), (cell, number) in zip(rows, cells, strict=True):
        assert cell[0] not in "=+-@" or (cell == name and float(cell.replace(",", ".")))
        assert float(number) == pytest.approx(value, rel=6e-6, abs=1e-30)
        assert len(number.partition("e")[0].strip("-0.").replace(".", "")) <= 6
    assert read_csv(path, ["=name"])["=name"].tolist() == table["=name"].tolist()


def saved(text, name="t.csv", **reading):
    Path(name).write_text(text, "utf-8")
    return load(name, **reading)


def column(cells, **reading):
    """Return a column's feature and values, as they are read beside another one."""
    rows = "".join(f'"{cell}",{i % 7},{"ab"[i // 5 % 2]}\n' for i, cell in enumerate(cells))
    data = saved("x,other,y\n" + rows, **reading)
    return data.schema.features_[0], data.X[:, 0]


def test_an_integer_and_its_point_zero_form_are_one_class(run):
    data = saved(
        "x,y\n" + "".join(f"{i % 5},{y}\n" for i, y in enumerate(["0", "0.0", "1.0", "01"] * 4))
    )
    assert [data.labels[k] for k in data.y[:4]] == ["0", "0", "1.0", "01"]


@pytest.mark.slow
def test_labels_that_mean_none_can_be_named(run):
    text = "x,y\n" + "".join(
        f"{i % 5},{y}\n" for i, y in enumerate(["a", "b", "NA", "na", "?"] * 6)
    )
    assert saved(text, unlabelled=["NA", "?"]).row_numbers[:4].tolist() == [0, 1, 5, 6]
    assert "12 rows with" in run("dataset=t.csv", "unlabelled=[NA,?]", "distance=kl", *QUICK)
    assert "5 classes" in run("dataset=t.csv", "unlabelled=[]", "distance=kl", *QUICK)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1037", "PC 1000", "1074", "A/5 21", "1111", "1185", "SC 3", "1222"], "text"),
        (["2", "3", "4", "5more"], "text"),
        (["True", "False", "true"], "number"),
        (["True", "False", "unknown"], "text"),
        ([".", ".", ".", "1.5", "-", "2.5"], "number"),
        (["0 days 03:23:26", "10:30", "1 days 00:00:01"], "number"),
    ],
)
def test_what_kind_a_column_is(run, cells, kind):
    assert column(cells * 6)[0].kind == kind


def test_one_word_for_most_of_many_numbers_is_no_category(run):
    with pytest.raises(ValueError, match="'unknown' is not a number"):
        column([*(f"{i}.5" for i in range(20)), *["unknown"] * 30])


@pytest.mark.parametrize("years", [range(1940, 2000), range(1985, 2027), range(2021, 2036)])
def test_two_digit_years_keep_their_order(run, years):
    dates = pd.to_datetime([f"{year}-03-14" for year in years])
    assert_allclose(column(dates.strftime("%d/%m/%y"))[1], (dates - pd.Timestamp("2000")).days)


@pytest.mark.parametrize(
    ("spelling", "unit"),
    [
        *[(each, "D") for each in ("%d%b%Y", "%d%b%y", "%A, %B %d, %Y", "%a %d/%m/%Y")],
        *[(each, "D") for each in ("%dth %B %Y", "%b. %d, %Y")],
        *[(each, "s") for each in ("%Y%m%dT%H%M%S", "%Y%m%dT%H%M%SZ", "%d%b%Y:%H:%M:%S")],
        *[(each, "s") for each in ("%a, %d %b %Y %H:%M:%S +0000", "%a %b %d %H:%M:%S %Y")],
        *[(each, "m") for each in ("%m/%d/%Y %I:%M %p", "%B %d, %Y at %I:%M %p", "%F %R GMT")],
        *[(each, "M") for each in ("%Y-%m", "%m/%Y", "%B %Y", "%b-%Y")],
    ],
)
def test_more_spellings_of_dates(run, spelling, unit):
    moments = pd.date_range("2022-07-18 16:34:07", periods=20, freq="1001h")
    expected = (moments.to_numpy().astype(f"M8[{unit}]") - np.datetime64("2000", "s")).astype(float)
    assert_allclose(column(moments.strftime(spelling))[1], expected / 86400, rtol=1e-12)


def test_a_zone_by_name_and_an_unknown_spelling_are_named(run):
    with pytest.raises(ValueError, match="the time zone 'BST'"):
        column(["2022/07/18 16:34:00 BST"] * 12)
    data = saved("x,a,y\n" + "".join(f"{d} juillet 2022,{d % 3},{d % 2}\n" for d in range(1, 30)))
    (note,) = (note for note in data.notes if "Left out column 'x'" in note)
    assert "dates or times" in note and "identifier" not in note


def test_in_a_column_that_is_named_as_categories_na_is_one(run):
    cells = ["EU", "NA", ""] * 6
    assert column(cells)[0].categories == ("EU",)
    feature, codes = column(cells, categorical=["x"])
    assert feature.categories == ("EU", "NA")
    assert_allclose(codes[:3], [0, 1, np.nan])


def test_a_binary_column_can_be_ignored(iris, tmp_path):
    iris.insert(0, "photo", [bytes([255, i]) for i in range(149)] + [None])
    iris.to_parquet(tmp_path / "t.parquet")
    assert load(tmp_path / "t.parquet", ignore=["photo"]).X.shape == (150, 4)


@pytest.mark.parametrize("row", ["1,a,5%s", "1,'50%'"])
def test_a_bad_arff_row_with_a_per_cent_sign_is_named(refusal, row):
    head = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
    Path("t.arff").write_text(f"{head}1,a\n{row}\n2,b\n")
    assert row in refusal("dataset=t.arff")


def test_only_a_line_feed_ends_an_arff_row(run):
    head = "@relation r\n@attribute x string\n@attribute y {a,b}\n@data\n"
    data = saved(head + "'p\x85q',a\n'r\fs',b\n'r\fs',a\n" * 5, "t.arff")
    assert data.schema.features_[0].categories == ("p\x85q", "r\fs")


def test_dayfirst_settles_what_dates_leave_open(run):
    assert column(["01/02/2000", "02/01/2000"] * 6, dayfirst=True)[1][:2].tolist() == [31, 1]
    assert column(["01/02/2000", "02/01/2000"] * 6, dayfirst=False)[1][:2].tolist() == [1, 31]


def test_times_that_are_seconds_apart_are_told_apart(run):
    seconds = np.arange(90) * 7 % 90
    times = pd.Timestamp("2024-05-01 10:00") + pd.to_timedelta(seconds, "s")
    pd.DataFrame({"at": times, "y": seconds // 30}).to_csv("t.csv", index=False)
    run("dataset=t.csv", "distance=sqe", *QUICK)
    assert pd.read_csv("out/summary.csv").ensemble_accuracy[0] > 0.9


def test_a_duration_is_a_number_and_no_identifier(tmp_path):
    pd.DataFrame({"wait": pd.to_timedelta(range(12), "s"), "y": [0, 1] * 6}).to_parquet(
        tmp_path / "t.pq"
    )
    assert load(tmp_path / "t.pq").X[:, 0].tolist() == list(range(12))


def test_arff_with_dates_and_integers_that_are_not(run):
    rows = "".join(f"0.7,'0{i % 9 + 1}/01/2000',{'ab'[i % 2]} % row {i}\n" for i in range(12))
    head = "@RELATION r\n@attribute x\tINTEGER [0,9]\n@attribute 'seen on' date \"dd/MM/yyyy\"\n"
    data = saved(f"% about\n{head}@attribute y{{a, b}} % the class\n@data\n{rows}", "t.arff")
    assert data.X[:2].tolist() == [[0.7, 0], [0.7, 1]]


def test_backslash_escapes(run):
    data = saved("name,x,y\n" + 'a\\,b,1,p\n"say \\"c\\"",2,q\n' * 5 + "a\\,b,3,q\n" * 6)
    assert data.schema.features_[0].categories == ("a,b", 'say "c"')


@pytest.mark.parametrize(
    ("header", "n_rows"),
    [("0,1,2", 30), ("400,450.5,kind", 30), ("2020,2019,y", 30), ("7,0,b", 31), ("0,0,a", 31)],
)
def test_names_that_are_numbers_are_told_from_data(run, header, n_rows):
    labels = "56" if header == "0,1,2" else "ab"
    rows = "".join(f"{i % 7},{i % 4},{labels[i % 2]}\n" for i in range(30))
    assert len(saved(f"{header}\n{rows}").y) == n_rows


def test_a_second_header_is_named_and_either_can_be_chosen(refusal, iris):
    units = pd.DataFrame([["in cm", "cm", "(cm)", "[cm]", "which?"]], columns=iris.columns)
    pd.concat([units, iris]).to_excel("t.xlsx", index=False)
    assert "row 2 looks like a second header" in refusal("dataset=t.xlsx")
    for header, name in ((1, "sepal"), (2, "in cm")):
        data = load("t.xlsx", header=header)
        assert (len(data.y), data.schema.features_[0].name) == (150, name)


def test_a_workbooks_errors_hidden_sheets_and_wrong_sheets(run, refusal, iris):
    with pd.ExcelWriter("t.xlsx", engine="openpyxl") as book:
        iris[:3].to_excel(book, sheet_name="lookups")
        iris.to_excel(book, sheet_name="flowers", index=False)
        book.sheets["lookups"].sheet_state = "hidden"
        book.book.active = 1
        book.sheets["flowers"]["C5"] = book.sheets["flowers"]["C9"] = "#DIV/0!"
    assert "no such sheet, only flowers" in refusal("dataset=t.xlsx", "sheet=flower")
    assert "Columns with gaps: petal (2)." in load("t.xlsx").notes
    assert "150 rows" in run("task=simplex", "dataset=t.xlsx", "sheet=flowers", *QUICK)


@pytest.mark.parametrize(
    ("name", "kind"), [("t.sav", "SPSS"), ("t.DTA", "Stata"), ("t.sas7bdat", "SAS")]
)
def test_a_format_that_is_not_read_is_named(refusal, name, kind):
    Path(name).write_bytes(b"\0\xff")
    assert f"{kind} format, which is not read. Save" in refusal(f"dataset={name}")


def test_a_packed_file_cannot_slip_past_the_limit(refusal, monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,a\n" * 10_000))
    monkeypatch.setitem(limits.LIMITS, "bytes", 1000)
    assert "40,000 bytes; the limit is 1,000" in refusal("dataset=t.csv.gz")


@pytest.mark.parametrize("row", [0, 70])
def test_a_very_long_cell(run, iris, row):
    iris.insert(0, "note", "short")
    iris.loc[row, "note"] = "a; b, c\n" * 17_500
    assert len(saved(plain(iris)).y) == 150


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.slow
def test_a_latin_1_file_name(run, iris):
    name = os.fsdecode("données".encode("latin-1"))
    Path(f"{name}.csv").write_text(plain(iris))
    run(f"dataset={name}.csv", "distance=kl", f"out={name}", *QUICK)
    run("task=report", f"out={name}")
    run("task=predict", f"dataset={name}.csv", f"task.input={name}.csv", *QUICK)
    assert load_run(name)["rows"].dataset[0] == "donn\ufffdes"


@pytest.mark.parametrize("typed", ["Very rough", "very\xa0rough", "very  rough", "very rough."])
def test_a_category_that_is_typed_in_two_ways_is_named(tmp_path, typed):
    bark = [typed, *["very rough", "smooth"] * 10][:20]
    pd.DataFrame({"bark": bark, "tree": list("aabb") * 5}).to_csv(tmp_path / "t.csv", index=False)
    (note,) = (note for note in load(tmp_path / "t.csv").notes if "separate categories" in note)
    assert all(repr(name) in note for name in ("bark", typed, "very rough"))
