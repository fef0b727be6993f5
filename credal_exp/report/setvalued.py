"""Table 1, and Figs. 7 and F1."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from credal_exp.report import classes, published, ranking
from credal_exp.report.parts import (
    Part,
    Picture,
    PrintedTable,
    Sheet,
    noise_title,
    per_cent,
    printed,
)
from credal_exp.report.style import BLACK, GREY, MARKERS, colour, legend, panels
from credal_exp.run.stored import Run

IN_APPENDIX = ("l1-ead", "ch0")


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=setvalued`."""
    everything = run.table("summary").astype({"noise": float})
    is_conformal = everything.predictor.str.contains("@")
    summary = everything[~is_conformal]
    for noise, rows in summary.groupby("noise", sort=False):
        scores = _with_mean(_wide(rows, run.utility))
        best = scores.round(4).eq(scores.round(4).max(axis=1), axis=0).reset_index(drop=True)
        cells = printed(scores.reset_index(), per_cent)
        yield PrintedTable(f"{run.utility} in %, with {noise_title(noise)}", cells, "table1", best)

    if published.is_papers_setting(run.config):
        authors = [data["name"] for data in run.record["datasets"] if data["source"] == "authors"]
        yield from _against_published(summary[summary.dataset.isin(authors)])

    if "mean_cost" in everything:
        for noise, rows in everything.groupby("noise", sort=False):
            title = f"Mean cost of the best class of each set, with {noise_title(noise)}"
            cells = printed(_with_mean(_wide(rows, "mean_cost")).reset_index(), "{:.4g}".format)
            yield PrintedTable(title, cells, "table1")
    yield from classes.parts(run)

    predictors = list(summary.predictor.unique())
    caption = "How often a set of several classes holds the truth, and the ensemble on those rows"
    main = [name for name in predictors if name not in (*IN_APPENDIX, "majority")]
    yield Picture(f"Fig. 7. {caption}", "fig7", _correctness(summary, main))
    rest = [name for name in IN_APPENDIX if name in predictors]
    yield Picture(f"Fig. F1. {caption}", "figF1", _correctness(summary, rest))

    yield from ranking.parts(summary, "predictor", run.utility)
    for noise, rows in everything[is_conformal].groupby("noise", sort=False):
        coverage, size = (_with_mean(_wide(rows, name)) for name in ("coverage", "mean_size"))
        cells = printed(coverage, per_cent) + " (" + printed(size, "{:.2f}".format) + ")"
        title = f"Coverage in % (and mean set size), with {noise_title(noise)}"
        yield PrintedTable(title, cells.reset_index(), "coverage")
    means = everything.drop(columns=["dataset", "n_sets", *everything.filter(regex="_se$")])
    means = means.groupby(["noise", "predictor"], sort=False).mean().reset_index()
    yield PrintedTable("All measures, averaged over the data sets", printed(means), label_columns=2)


def _wide(rows: pd.DataFrame, values: str) -> pd.DataFrame:
    table = rows.pivot(index="dataset", columns="predictor", values=values)
    return table.loc[rows.dataset.unique(), rows.predictor.unique()].rename_axis(columns=None)


def _with_mean(table: pd.DataFrame) -> pd.DataFrame:
    if len(table) == 1:
        return table
    return pd.concat([table, table.mean().to_frame("mean").T]).rename_axis("dataset")


def _against_published(summary: pd.DataFrame) -> Iterator[Part]:
    both = summary[["dataset", "noise", "predictor", "u65"]].merge(published.table1())
    if both.empty:
        return
    both["difference"] = (both.u65 - both.published).round(6)
    yield Sheet("versus_published", both)
    for noise, rows in both.groupby("noise", sort=False):
        ours, theirs, gap = (_with_mean(_wide(rows, c)) for c in ("u65", "published", "difference"))
        signed = printed(gap, lambda value: f"{100 * value:+z.2f}")
        cells = printed(ours, per_cent) + " / " + printed(theirs, per_cent) + " (" + signed + ")"
        title = f"Our u65 / the published one (the difference), with {noise_title(noise)}"
        yield PrintedTable(title, cells.reset_index(), "versus_published")


def _correctness(summary: pd.DataFrame, predictors: list[str]) -> Figure:
    rows, noises = summary[summary.predictor.isin(predictors)], summary.noise.unique()
    datasets = summary.dataset.unique()
    markers = dict(zip(datasets, MARKERS, strict=False)) if len(datasets) <= len(MARKERS) else {}
    figure, grid = panels(len(noises) * len(predictors), min(len(predictors), 5), (2.7, 2.7))
    for axes, (noise, predictor) in zip(grid, product(noises, predictors), strict=True):
        diagonal = axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=0.8)
        for row in rows[(rows.noise == noise) & (rows.predictor == predictor)].itertuples():
            look = _marker(markers.get(row.dataset, "."), colour(predictor))
            axes.plot(row.ensemble_accuracy_on_sets, row.set_accuracy, clip_on=False, **look)
        axes.set(
            title=f"{predictor}, {noise_title(noise)}",
            xlabel="ensemble's accuracy on those rows",
            ylabel="share of sets with the true class",
            xlim=(0, 1),
            ylim=(min(0.5, rows.set_accuracy.min() - 0.05), 1.03),
        )
    entries = {name: Line2D([], [], **_marker(shape, BLACK)) for name, shape in markers.items()}
    legend(figure, entries | {"equal accuracy": diagonal}, round(figure.get_figwidth() / 1.5))
    return figure


def _marker(shape: str, shade: str) -> dict[str, Any]:
    return {"marker": shape, "color": shade, "fillstyle": "none", "linestyle": "none"}
