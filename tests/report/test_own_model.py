"""The report on a user's own table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from credal_exp.metrics.probabilities import reliability
from tests.helpers import QUICK, check_figures


def loans(n, seed):
    """About 5% are bad, and hardly a row is more likely bad than good."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n, 3)).round(3), columns=list("abc"))
    return table.assign(loan=np.where(random.random(n) < expit(table.a - 3.3), "bad", "good"))


def test_reliability_finds_probabilities_that_are_twice_too_high():
    random = np.random.default_rng(0)
    p, weights = random.beta(1, 6, 200_000), random.random(200_000)
    found = reliability(p, random.random(len(p)) < p / 2, weights)
    assert found["rows"].sum() == len(p) and len(found["rows"]) == 10
    assert_allclose(found["frequency"], found["probability"] / 2, atol=0.012)


def test_it_is_about_the_model_and_shows_what_the_sets_hide(run):
    loans(2000, 0).to_csv("loans.csv", index=False)
    Path("costs.csv").write_text(",bad,good\nbad,0,15\ngood,1,0\n")
    printed = run(
        "dataset=loans.csv", "task.cost=costs.csv", "task.folds=3", "distance=sqe", *QUICK
    )
    page, fresh = Path("out/report.html").read_text("utf-8"), loans(100_000, 1)
    assert "an AUC of" in printed and "SQE-Ead" in printed
    assert not any(words in page + printed for words in ("Fig. 7", "clean labels", "Label noise"))
    sections = [
        "probabilities be believed",
        "each coverage costs",
        "Rows to look at",
        "Beside the paper",
    ]
    assert sorted(sections, key=page.index) == sections
    check_figures("out")

    own = pd.read_csv("out/summary.csv", index_col="predictor").loc["calibrated"]
    share = (pd.read_csv("loans.csv").loan == "bad").mean()
    assert own.no_learning_cost == pytest.approx(min(15 * share, 1 - share), 1e-5)
    assert own.mean_cost < 0.9 * own.no_learning_cost
    auc = pd.read_csv("out/probabilities.csv", index_col="predictor").auc["calibrated"]
    assert auc == pytest.approx(roc_auc_score(fresh.loan == "bad", fresh.a), abs=0.07)
    by_coverage = pd.read_csv("out/by_coverage.csv")
    assert (by_coverage.coverage >= by_coverage.asked).all()
    assert by_coverage.mean_size.is_monotonic_increasing and by_coverage.mean_size.iloc[-1] > 1.3


@pytest.mark.slow
def test_the_rows_to_look_at_are_those_whose_labels_were_swapped(run):
    random = np.random.default_rng(0)
    x = np.append(random.normal(size=598), [-1.9, 1.9]).round(3)
    y = np.append(x[:-2] + random.normal(size=598) / 3 > 0, [True, False])
    pd.DataFrame({"x": x, "y": y}).to_csv("table.csv", index=False)
    printed = run("dataset=table.csv", "task.folds=3", "distance=sqe", "noise=[0,0.2]", *QUICK)
    page = Path("out/report.html").read_text("utf-8")
    table = page.partition("Probability of the label")[2].partition("</table>")[0]
    listed = re.findall(r"<tr><td[^>]*>(\d+)<", table)
    assert set(listed[:2]) == {"598", "599"} and len(listed) == 20
    assert "clean labels" in page and "clean labels" in printed
