"""The report on set-valued predictors: Table 1, and what stands behind it."""

from collections.abc import Iterator

import pandas as pd

from credal_exp.report import classes, correctness, published, significance
from credal_exp.report.glossary import Glossary, in_prose
from credal_exp.report.parts import CsvFile, Heading, Opening, Part, PrintedTable
from credal_exp.report.ranking import Ranking, findings, paired_tests
from credal_exp.report.setting import data_of, ensemble_of, splits_of
from credal_exp.run.stored import Run
from credal_exp.wording import count_of


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=setvalued`."""
    everything = run.table("summary").astype({"noise": float})
    is_conformal = everything.predictor.str.contains("@")
    summary = everything[~is_conformal]
    rankings = Ranking.of_each_case(summary, "predictor", run.utility, words, paired_tests(run))
    yield _opening(run, rankings, summary.predictor.nunique())
    yield from (ranking.table("table1") for ranking in rankings)
    if "mean_cost" in everything:
        costs = Ranking.of_each_case(everything, "predictor", "mean_cost", words)
        yield from (ranking.table("table1") for ranking in costs)
    for ranking in Ranking.of_each_case(everything[is_conformal], "predictor", "coverage", words):
        cells = ranking.cells("coverage") + " (" + ranking.cells("mean_size") + ")"
        title = f"{classes.coverage_and_size(words)}, with {ranking.setting}"
        yield ranking.printed(title, cells, "coverage")
    if published.is_papers_setting(run.config):
        authors = [data["name"] for data in run.record["datasets"] if data["source"] == "authors"]
        yield from _against_published(summary[summary.dataset.isin(authors)], words)
    yield from classes.parts(run, words, _chief(rankings[0]))

    yield Heading("Standard errors")
    yield from (ranking.table("table1_errors", with_errors=True) for ranking in rankings)
    left_out = ". Conformal sets aim at a coverage, and are left out" if is_conformal.any() else ""
    yield from significance.parts(rankings, left_out)
    yield from correctness.parts(everything, words)

    yield Heading("All measures")
    means = everything.drop(columns=["dataset", "n_sets", *everything.filter(regex="_se$")])
    means = means.groupby(["noise", "predictor"], sort=False).mean().reset_index()
    cells = words.cells(means, means.columns[2:])
    yield PrintedTable("Each measure, averaged over the data sets", cells, label_columns=2)


def _opening(run: Run, rankings: list[Ranking], n_predictors: int) -> Opening:
    what = (
        f"This run scored {count_of(n_predictors, 'predictor')} on {data_of(run)} "
        f"{splits_of(run)}: each may answer with a set of classes where it is in doubt, and the "
        f"ensemble is {ensemble_of(run)}."
    )
    first = rankings[0]
    is_own_table = len(first.merits) == 1 and run.record["datasets"][0]["source"] != "authors"
    if is_own_table and "majority" in first.merits and (run.folder / "by_class.csv").exists():
        found = [_how_good(first), classes.weakest(run, first, _chief(first))]
    else:
        found = findings(rankings)
    return Opening(f"Set-valued predictions on {data_of(run)}", [what, *found])


def _chief(ranking: Ranking) -> str:
    """Return the predictor that `task=predict` would use, if the run has it, or else the best."""
    return "calibrated" if "calibrated" in ranking.merits else ranking.best


def _how_good(ranking: Ranking) -> str:
    rows, chief, measure = ranking.rows.set_index("predictor"), _chief(ranking), ranking.measure
    own, majority, best = (
        in_prose(measure, rows[measure][p]) for p in (chief, "majority", ranking.best)
    )
    label = ranking.words.in_sentence(measure)
    rival = f" and {best} for the best, {ranking.label(ranking.best)}" if best != own else ""
    return (
        f"With {ranking.setting}, the sets of {ranking.label(chief)} hold the true class in "
        f"{in_prose('coverage', rows.coverage[chief])} of the rows, and have "
        f"{rows.mean_size[chief]:.2f} classes on average: their {label} is {own}, against "
        f"{majority} with no learning{rival}."
    )


def _against_published(summary: pd.DataFrame, words: Glossary) -> Iterator[Part]:
    both = summary[["dataset", "noise", "predictor", "u65"]].merge(published.table1())
    if both.empty:
        return
    both["difference"] = (both.u65 - both.published).round(6)
    yield CsvFile("versus_published", both)
    yield Heading("Beside the published table")
    for ranking in Ranking.of_each_case(both, "predictor", "u65", words):
        ours, theirs = (ranking.cells(column, "u65") for column in ("u65", "published"))
        gaps = ranking.cells("difference", "u65").replace(r"^(?=\d)", "+", regex=True)
        title = f"u65 (%): ours / the published one (the difference), with {ranking.setting}"
        yield ranking.printed(title, ours + " / " + theirs + " (" + gaps + ")", "versus_published")
