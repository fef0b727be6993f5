"""Figures and LaTeX tables go into a paper as they are."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager

from credal_exp.report.rendering import fonts
from tests.helpers import QUICK, check_figures

FEW = "task.folds=2", "task.repeats=1", *QUICK
MANY_PREDICTORS = (
    "distance=[sqe,l1,kl,pearson]",
    "rule=[ead,max,interval_dominance]",
    "task.tuning=oob",
)
LONG_LABELS = [f"{sign} a rather long label, number {i}" for i, sign in enumerate("&%$#_{~^\\[")]


def write_table(labels):
    y = np.arange(20 * len(labels)) % len(labels)
    x = y + np.random.default_rng(0).normal(size=len(y))
    pd.DataFrame({"x": x, "y": np.array(labels)[y]}).to_csv("own.csv", index=False)


@pytest.mark.parametrize(
    ("job", "names"),
    [
        (("dataset=[wine,glass]", *MANY_PREDICTORS, *FEW), {"KL-Ead", "Pearson-Max", "NDC"}),
        (
            ("task=reject", "dataset=wine", "task.scores=[robust_sm,bald]", *FEW),
            {"Robust SM", "BALD: accuracy"},
        ),
        (("task=alpha", "dataset=wine", "distance=kl", *FEW), {"KL-Ead"}),
        (("task=predict", "dataset=own.csv", "task.input=own.csv"), {"Classes in the set"}),
    ],
)
@pytest.mark.slow
def test_figures_fit_a_page_and_have_the_papers_names(run, job, names):
    write_table(LONG_LABELS)
    run(*job)
    assert names <= check_figures("out")


@pytest.fixture
def chinese_table():
    write_table(["山鸢尾", "变色鸢尾", "あやめ"])
    fonts._fallbacks.cache_clear()
    yield "dataset=own.csv", "distance=sqe", "task.tuning=oob", *FEW
    fonts._fallbacks.cache_clear()


def test_a_run_says_that_no_font_has_its_labels(run, monkeypatch, request):
    job = request.getfixturevalue("chinese_table")
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    assert "No installed font has the characters あめや变尾山色鸢" in run(*job)
    assert "No installed font" in Path("out/report.html").read_text("utf-8")


@pytest.mark.extras
def test_chinese_and_japanese_labels_use_an_installed_font(run, request):
    listing = ["fc-list", ":lang=zh-cn:charset=3042"]
    if not (shutil.which("fc-list") and subprocess.check_output(listing)):
        pytest.skip("needs a font with Chinese and Japanese characters")
    assert "No installed font" not in run(*request.getfixturevalue("chinese_table"))
    (pdf,) = Path("out").glob("in_set*.pdf")
    embedded = set(re.findall(rb"/BaseFont /(?:\w+\+)?([\w-]+)", pdf.read_bytes()))
    assert {name for name in embedded if not name.startswith((b"DejaVu", b"LastResort"))}


@pytest.mark.extras
def test_the_latex_tables_compile_and_fit_an_articles_page(run):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on the PATH")
    write_table(LONG_LABELS)
    run(
        "dataset=[own.csv,wine,glass]",
        "noise=[0,0.25]",
        "task.coverage=0.9",
        *MANY_PREDICTORS,
        *FEW,
    )
    tables = sorted(Path("out").glob("*.tex"))
    assert {"table1", "table1_errors", "tests", "by_class"} <= {path.stem for path in tables}
    body = "".join(
        rf"\input{{{p.as_posix()}}}\ref{{tab:setvalued-{p.stem}}}\clearpage" for p in tables
    )
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    for _ in range(2):  # the second pass has the labels
        log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper"], errors="replace")
    assert not re.findall(".*(?:Overfull|Warning).*", log)
