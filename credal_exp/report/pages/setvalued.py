"""The report on set-valued predictors: Table 1, and what stands behind it."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from credal_exp.report.glossary import (
    Glossary,
    begun_with,
    data_of,
    ensemble_of,
    in_prose,
    sentence,
    splits_of,
)
from credal_exp.report.pages import classes, model, published
from credal_exp.report.parts import CsvFile, Heading, Opening, Part, Picture, PrintedTable
from credal_exp.report.ranking import Ranking, findings, paired_tests, significance_parts
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import count_of

IN_APPENDIX = ("l1-ead", "ch0")
X, Y = "ensemble_accuracy_on_sets", "set_accuracy"
ROWS_PER_FIGURE = 4
OF_THE_MODEL = ("coverage", "mean_size", "determinacy", "auc", "mean_cost", "no_learning_cost")
PROBABILITIES = (
    "A predictor's probabilities are its members' mean, so predictors on one ensemble share them. "
    "Its bounds are those of its credal set. If it has none of its own, as a Bayes set, a "
    "conformal set or a rule of yours, they are those of all members."
)


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=setvalued`."""
    everything = run.table("summary").astype({"noise": float})
    is_conformal = everything.predictor.str.contains("@")
    summary = everything[~is_conformal]
    rankings = Ranking.of_each_case(
        summary, "predictor", run.utility, words, paired_tests(run), run.against
    )
    is_on_one_model = run.is_on_own_tables and len(rankings[0].merits) == 1
    is_on_one_model &= run.has("by_class.csv") and "majority" in rankings[0].merits
    if is_on_one_model:
        yield from _own_model(run, rankings[0], words)
        yield Heading("Beside the paper's predictors")
    else:
        yield _opening(run, rankings, summary.predictor.nunique())
    yield from (ranking.table("table1") for ranking in rankings)
    if "mean_cost" in everything:
        costs = Ranking.of_each_case(everything, "predictor", "mean_cost", words)
        yield from (ranking.table("table1") for ranking in costs)
    for ranking in Ranking.of_each_case(everything[is_conformal], "predictor", "coverage", words):
        cells = ranking.cells("coverage") + " (" + ranking.cells("mean_size") + ")"
        title = f"{classes.coverage_and_size(words)}{ranking.setting}"
        yield ranking.printed(title, cells, "coverage")
    if published.is_papers_setting(run.config):
        authors = [data["name"] for data in run.record["datasets"] if data["source"] == "authors"]
        yield from _against_published(summary[summary.dataset.isin(authors)], words)
    if not is_on_one_model:
        yield from classes.parts(run, words, _chief(rankings[0]))

    yield Heading("Standard errors")
    yield from (ranking.table("table1_errors", with_errors=True) for ranking in rankings)
    left_out = ". Conformal sets aim at a coverage, and are left out" if is_conformal.any() else ""
    yield from significance_parts(rankings, left_out)
    yield from _correctness(everything, words, is_papers=not run.is_on_own_tables)

    if run.has("probabilities.csv"):
        yield Heading("Probabilities and bounds")
        yield PROBABILITIES
        yield _means(run.table("probabilities"), words, "probabilities")
    yield Heading("All measures")
    yield _means(everything.drop(columns=["n_sets", *everything.filter(regex="_se$")]), words)


def _means(table: pd.DataFrame, words: Glossary, name: str | None = None) -> PrintedTable:
    means = table.drop(columns="dataset").groupby(["noise", "predictor"], sort=False).mean()
    cells = words.cells(means.reset_index(), means.columns)
    title = "Each measure" + (
        ", averaged over the data sets" if table.dataset.nunique() > 1 else ""
    )
    return PrintedTable(title, cells, name, label_columns=cells.shape[1] - means.shape[1])


def _opening(run: Run, rankings: list[Ranking], n_predictors: int) -> Opening:
    what = (
        f"This run scored {count_of(n_predictors, 'predictor')} on {data_of(run)} "
        f"{splits_of(run)}: each may answer with a set of classes where it is in doubt, and the "
        f"ensemble is {ensemble_of(run)}."
    )
    return Opening(f"Set-valued predictions on {data_of(run)}", [what, *findings(rankings)])


def _own_model(run: Run, ranking: Ranking, words: Glossary) -> Iterator[Part]:
    """Yield the opening and the sections on the model that a user would deploy."""
    chief, rows = _chief(ranking), ranking.rows.set_index("predictor")

    def at_its_noise(name: str) -> pd.DataFrame:
        table = run.table(name)
        return table[table.noise == ranking.case["noise"]]

    if run.has("probabilities.csv"):
        rows["auc"] = at_its_noise("probabilities").set_index("predictor").auc
    own = rows.loc[chief]
    what = (
        f"This run scored {ranking.label(chief)}, the model that task=predict would use, on "
        f"{data_of(run)} {splits_of(run)}: it answers with a set of classes where it is in doubt."
    )
    hidden = model.ranking_and_cost(own, "")
    sentences = [what, _how_good(ranking), *hidden, classes.weakest(run, ranking, chief)]
    yield Opening(f"A model of {data_of(run)}", sentences)
    measures = [name for name in dict.fromkeys([run.utility, *OF_THE_MODEL]) if name in rows]
    cells = words.cells(rows.loc[[chief, "majority"], measures].reset_index(), measures)
    yield PrintedTable(f"How good the model is{ranking.setting}", cells, "model")
    if run.has("reliability.csv"):
        yield from model.parts(at_its_noise("reliability"), at_its_noise("by_coverage"), words)
    yield from classes.parts(run, words, chief)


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
    clause = (
        f"the sets of {ranking.label(chief)} hold the true class in "
        f"{in_prose('coverage', rows.coverage[chief])} of the rows, and have "
        f"{rows.mean_size[chief]:.2f} classes on average: their {label} is {own}, against "
        f"{majority} with no learning{rival}"
    )
    return sentence(begun_with(ranking.setting, clause))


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
        title = f"u65 (%): ours / the published one (the difference){ranking.setting}"
        yield ranking.printed(title, ours + " / " + theirs + " (" + gaps + ")", "versus_published")


class Arrangement(NamedTuple):
    """The summary's column whose names get a `panel` each, in so many `columns`, and the one whose
    names get a `point` each. Those have their `markers`, unless there are too many."""

    panel: str
    columns: int
    point: str
    markers: dict[str, dict[str, Any]]


def _correctness(summary: pd.DataFrame, words: Glossary, is_papers: bool) -> Iterator[Part]:
    """Yield the paper's figure, and the appendix's with the other predictors; or for other data,
    one with all."""
    yield Heading("Where the sets have several classes")
    yield (
        "A point is one predictor on one data set. It lies above the diagonal if those sets hold "
        "the true class more often than the ensemble's single best class is right on the same "
        "rows. A predictor that only ever gave one class has no point."
    )
    points = summary[summary[Y].notna()]
    in_appendix = points.predictor.isin(IN_APPENDIX) | points.predictor.str.contains("@")
    figures = {
        ("fig7", "Fig. 7. "): points[~in_appendix],
        ("figF1", "Fig. F1. "): points[in_appendix],
    }
    for (name, number), rows in (figures if is_papers else {("set_accuracy", ""): points}).items():
        layout = _layout(summary.dataset.unique(), rows.predictor.unique(), words)
        cases = product(summary.noise.unique(), rows[layout.panel].unique())
        for suffix, shown in style.pages(cases, layout.columns * ROWS_PER_FIGURE):
            title = f"{number}How often a set of several classes holds the true class"
            yield Picture(title, name + suffix, _figure(rows, shown, layout, words))


def _layout(datasets: Sequence[str], predictors: Sequence[str], words: Glossary) -> Arrangement:
    """Return the paper's layout, or with one data set, all predictors in one panel."""
    if len(datasets) == 1 and len(predictors) <= len(style.MARKERS):
        pairs = zip(predictors, style.MARKERS, strict=False)
        return Arrangement(
            "dataset", 2, "predictor", {p: _marker(m, words.colour(p)) for p, m in pairs}
        )
    pairs = zip(
        datasets, style.MARKERS if len(datasets) <= len(style.MARKERS) else "", strict=False
    )
    columns = len(predictors) if 0 < len(predictors) <= 5 else 4
    return Arrangement(
        "predictor", columns, "dataset", {d: _marker(m, style.BLACK) for d, m in pairs}
    )


def _figure(
    rows: pd.DataFrame, cases: list[tuple[float, str]], layout: Arrangement, words: Glossary
) -> Figure:
    panel, columns, point, markers = layout
    rows, dot = rows[rows[panel].isin([name for _, name in cases])], _marker(".", style.BLACK)
    figure, grid = style.panels(
        len(cases), columns, (2.2, 1.8) if len(cases) > columns else (2.2, 2.1)
    )
    for axes, (noise, name) in zip(grid, cases, strict=True):
        diagonal = axes.axline((0, 0), slope=1, color=style.GREY, linestyle="--", linewidth=0.8)
        for _, row in rows[(rows.noise == noise) & (rows[panel] == name)].iterrows():
            look: Any = markers.get(row[point], dot) | {"color": words.colour(row.predictor)}
            axes.plot(100 * row[X], 100 * row[Y], clip_on=False, **look)
        labels = [words.noise(noise)] if words.speaks_of_noise else []
        style.entitle(axes, words.method(panel)(name), *labels)
        axes.set(xlim=(0, 100), ylim=(min(50, 100 * rows[Y].min() - 5), 103))
    figure.supxlabel(words.with_unit(X))
    figure.supylabel(words.with_unit(Y))
    looks = {words.method(point)(name): look for name, look in markers.items()}
    entries = {
        name: Line2D([], [], **look) for name, look in (looks or {"a data set": dot}).items()
    }
    style.legend(figure, entries | {"equal accuracy": diagonal})
    return figure


def _marker(shape: str, shade: str) -> dict[str, Any]:
    return {"marker": shape, "color": shade, "fillstyle": "none", "linestyle": "none"}
