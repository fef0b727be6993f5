"""Figs. 7 and F1: whether sets of several classes go to the rows that need them."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from credal_exp.report.glossary import Glossary
from credal_exp.report.parts import Heading, Part, Picture
from credal_exp.report.style import BLACK, GREY, MARKERS, colour, entitle, legend, pages, panels

IN_APPENDIX = ("l1-ead", "ch0")
X, Y = "ensemble_accuracy_on_sets", "set_accuracy"
ROWS_PER_FIGURE = 4


def parts(summary: pd.DataFrame, words: Glossary) -> Iterator[Part]:
    """Yield the paper's figure, and the appendix's with the other predictors."""
    yield Heading("Where the sets have several classes")
    yield (
        "A point is a data set. It lies above the diagonal if those sets hold the true class more "
        "often than the ensemble's single best class is right on the same rows. There is no point "
        "where a predictor only ever gave one class, and so no panel for one that never gave more."
    )
    predictors = list(summary.predictor[summary[Y].notna()].unique())
    rest = [name for name in predictors if name in IN_APPENDIX or "@" in name]
    for number, names in (("7", [name for name in predictors if name not in rest]), ("F1", rest)):
        columns = len(names) if 0 < len(names) <= 5 else 4
        cases = product(summary.noise.unique(), names)
        for suffix, shown in pages(cases, columns * ROWS_PER_FIGURE):
            title = f"Fig. {number}. How often a set of several classes holds the true class"
            yield Picture(title, f"fig{number}{suffix}", _figure(summary, shown, columns, words))


def _figure(
    summary: pd.DataFrame, cases: list[tuple[float, str]], columns: int, words: Glossary
) -> Figure:
    rows = summary[summary.predictor.isin([p for _, p in cases])]
    datasets = summary.dataset.unique()
    markers = dict(zip(datasets, MARKERS, strict=False)) if len(datasets) <= len(MARKERS) else {}
    figure, grid = panels(len(cases), columns, (2.2, 1.8) if len(cases) > columns else (2.2, 2.1))
    for axes, (noise, predictor) in zip(grid, cases, strict=True):
        diagonal = axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=0.8)
        for row in rows[(rows.noise == noise) & (rows.predictor == predictor)].itertuples():
            look = _marker(markers.get(row.dataset, "."), colour(predictor))
            axes.plot(100 * getattr(row, X), 100 * getattr(row, Y), clip_on=False, **look)
        entitle(axes, words.predictor(predictor), words.noise(noise))
        axes.set(xlim=(0, 100), ylim=(min(50, 100 * rows[Y].min() - 5), 103))
    figure.supxlabel(words.with_unit(X))
    figure.supylabel(words.with_unit(Y))
    entries = {name: Line2D([], [], **_marker(shape, BLACK)) for name, shape in markers.items()}
    others = {} if markers else {"a data set": Line2D([], [], **_marker(".", BLACK))}
    legend(figure, entries | others | {"equal accuracy": diagonal})
    return figure


def _marker(shape: str, shade: str) -> dict[str, Any]:
    return {"marker": shape, "color": shade, "fillstyle": "none", "linestyle": "none"}
