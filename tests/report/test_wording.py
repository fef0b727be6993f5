"""What a report says: its opening, its explanations, and what it may not claim."""

import html
import json
import re
from pathlib import Path

import pandas as pd
import pytest

from credal_exp.credal.distances import DISTANCES
from credal_exp.credal.rules import RULES, SETS
from credal_exp.credal.scores import SCORES
from credal_exp.credal.utilities import UTILITIES
from credal_exp.metrics import statistics
from credal_exp.options.ensembles import ENSEMBLES
from credal_exp.options.methods import PREDICTORS
from credal_exp.report import terms
from tests.helpers import QUICK, check_figures

FAST = "task.folds=3", "distance=kl", "task.tuning=oob", *QUICK


def page_text():
    page = Path("out/report.html").read_text("utf-8").split("<body>")[-1]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


@pytest.mark.parametrize(
    ("built_in", "explained"),
    [
        (PREDICTORS, terms.PREDICTORS),
        (DISTANCES, terms.DISTANCES),
        (RULES, terms.RULES),
        (SETS, [*terms.SETS, "quantile"]),
        (SCORES, terms.SCORES),
        (UTILITIES, terms.MEASURES),
        (ENSEMBLES, terms.ENSEMBLES),
    ],
)
def test_every_built_in_method_has_its_line(built_in, explained):
    assert set(built_in) <= set(explained)


def test_a_report_opens_with_its_result_and_spells_out_its_names(run):
    printed = run("dataset=[wine,glass]", *FAST)
    u65 = 100 * pd.read_csv("out/summary.csv").groupby("predictor").u65.mean()
    result = f"{u65.idxmax()} has the best u65 on average ({u65.max():.2f}%)".lower()
    text = page_text()
    assert result in printed.lower() and result in text.lower()[:600]
    for name in "cautious random forest", "E-admissibility", "Kullback–Leibler", "mean utility":
        assert name in text


@pytest.mark.slow
def test_too_few_data_sets_are_not_called_no_difference(run):
    run("dataset=[wine,glass,ecoli]", "task.baselines=[ndc,crf,ch0]", *FAST)
    # Four predictors make 6 pairs, and n wins of n give p = 2 / 2ⁿ: 6 · 2 / 2⁸ is the first < 0.05.
    sentence = "3 data sets are too few for the test to find any difference among 4 predictors: "
    assert f"{sentence}that takes at least 8." in page_text()
    drawn = " ".join(check_figures("out"))
    assert sentence in drawn and "cannot tell apart" not in drawn
    assert statistics.fewest_data_sets(1) == 6


@pytest.mark.parametrize("spread", [0.01, 9], ids=["perfect", "flawed"])
@pytest.mark.slow
def test_the_report_on_a_users_table_leads_with_how_good_and_for_which_class(run, spread):
    y = pd.Series(range(90)) % 3
    table = {"x": y + spread * (y > 0) * (y.index % 7) / 7, "y": y.map(dict(enumerate("abc")))}
    pd.DataFrame(table).to_csv("own.csv", index=False)
    run(
        "dataset=own.csv",
        "task.tuning=oob",
        "distance=kl",
        "noise=0.3" if spread > 1 else "noise=0",
        *QUICK,
    )
    tables = {name: pd.read_csv(f"out/{name}.csv") for name in ("summary", "by_class")}
    own, classes = (table.query("predictor == 'calibrated'") for table in tables.values())
    opening, worst = page_text()[:900], classes.loc[classes.coverage.idxmin()]
    assert f"hold the true class in {100 * own.coverage.item():.2f}% of the rows" in opening
    assert (worst.coverage < 1) == (spread > 1) == ("Rows to look at" in page_text())
    assert (f"the class “{worst['class']}” worst" if spread > 1 else "miss no class") in opening


@pytest.mark.parametrize(
    ("hits", "verdict"),
    [(14, "no better than chance"), (15, "better than chance"), (5, "worse than chance")],
)
def test_a_probe_is_held_against_chance(run, hits, verdict):
    # Of 20 fair tosses, 15 or more alike have a probability of 0.041, and 14 or more of 0.115.
    scores = {"answers": ["a", "b"], "helpfulness": [0.9, 0.1], "risk": [0.5, 0.5]}
    lines = (json.dumps({"question": "?", "best": int(i >= hits), **scores}) for i in range(20))
    Path("prompts.jsonl").write_text("\n".join(lines))
    printed = run("task=safety", "task.input=prompts.jsonl")
    assert f"the helpfulness score is {verdict} ({5 * hits}.00%)" in printed
    assert "the risk score is no better than chance (50.00%)" in printed
