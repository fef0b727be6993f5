"""The report on how often credal sets hold the true probabilities, and how wide they are."""

from collections.abc import Iterator
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from credal_exp.report.glossary import Glossary, ensemble_of, in_prose
from credal_exp.report.parts import Opening, Part, Picture, PrintedTable
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import and_list, count_of

MEASURES = ["alpha", "validity", "class_validity", "width"]


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=bounds`."""
    tuned, curves = run.table("summary"), run.table("by_alpha")
    yield _opening(run, tuned, words)
    title = "The credal sets at the α that is tuned for the utility of the label sets"
    yield PrintedTable(title, words.cells(tuned, MEASURES), "summary", label_columns=2)
    for measure in ("validity", "class_validity"):
        title = (
            f"{words.measure(measure)} against width, over all α. Higher and narrower is better."
        )
        yield Picture(title, measure, _against_width(curves, tuned, measure, words))


def _opening(run: Run, tuned: pd.DataFrame, words: Glossary) -> Opening:
    worlds = run.record["datasets"]
    means = tuned.groupby("predictor", sort=False)[["validity", "width"]].mean()
    found = (
        f"{in_prose('validity', validity)} for {words.predictor(name)} (width {width:.2f})"
        for name, validity, width in means.itertuples()
    )
    sentences = [
        f"This run trained {ensemble_of(run)} on {count_of(worlds[0]['rows'], 'row')} of "
        f"{worlds[0]['classes']} classes, in {count_of(len(worlds), 'kind')} of simulated world "
        "where the true probabilities are known.",
        f"At the tuned α, the share of new rows whose credal set holds them is {and_list(found)}.",
    ]
    return Opening("Credal sets against the true probabilities", sentences)


def _against_width(
    curves: pd.DataFrame, tuned: pd.DataFrame, measure: str, words: Glossary
) -> Figure:
    figure, grid = style.panels(curves.dataset.nunique(), 3, (2.6, 2.2))
    entries, marks = {}, tuned.set_index(["dataset", "predictor"])
    for axes, (world, own) in zip(grid, curves.groupby("dataset", sort=False), strict=True):
        for (name, line), dash in zip(own.groupby("predictor", sort=False), cycle(style.DASHES)):
            shade, mark = words.colour(name), marks.loc[world, name]
            entries[words.predictor(name)] = style.curve(
                axes, line.width, line[measure], scale=100, color=shade, linestyle=dash
            )
            axes.plot(mark.width, 100 * mark[measure], marker="o", color=shade)
        axes.set(xlim=(0, 1), ylim=(0, 102))
        style.entitle(axes, world)
    figure.supxlabel(words.with_unit("width"))
    figure.supylabel(words.with_unit(measure))
    dot = Line2D([], [], marker="o", color=style.BLACK, linestyle="none")
    style.legend(figure, entries | {"tuned α": dot})
    return figure
