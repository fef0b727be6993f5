"""Figs. 7 and F1: whether sets of several classes go to the rows that need them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from credal_exp.report.glossary import Glossary
from credal_exp.report.parts import Heading, Part, Picture
from credal_exp.report.style import BLACK, GREY, MARKERS, colour, entitle, legend, pages, panels

IN_APPENDIX = ("l1-ead", "ch0")
X, Y = "ensemble_accuracy_on_sets", "set_accuracy"
ROWS_PER_FIGURE = 4


class Arrangement(NamedTuple):
    """The summary's column whose names get a `panel` each, in so many `columns`, and the one whose
    names get a `point` each. Those have their `markers`, unless there are too many."""

    panel: str
    columns: int
    point: str
    markers: dict[str, dict[str, Any]]


def parts(summary: pd.DataFrame, words: Glossary) -> Iterator[Part]:
    """Yield the paper's figure, and the appendix's with the other predictors."""
    yield Heading("Where the sets have several classes")
    yield (
        "A point is one predictor on one data set. It lies above the diagonal if those sets hold "
        "the true class more often than the ensemble's single best class is right on the same "
        "rows. A predictor that only ever gave one class has no point."
    )
    points = summary[summary[Y].notna()]
    in_appendix = points.predictor.isin(IN_APPENDIX) | points.predictor.str.contains("@")
    for number, rows in (("7", points[~in_appendix]), ("F1", points[in_appendix])):
        layout = _layout(summary.dataset.unique(), rows.predictor.unique())
        cases = product(summary.noise.unique(), rows[layout.panel].unique())
        for suffix, shown in pages(cases, layout.columns * ROWS_PER_FIGURE):
            title = f"Fig. {number}. How often a set of several classes holds the true class"
            yield Picture(title, f"fig{number}{suffix}", _figure(rows, shown, layout, words))


def _layout(datasets: Sequence[str], predictors: Sequence[str]) -> Arrangement:
    """Return the paper's layout, or with one data set, all predictors in one panel."""
    if len(datasets) == 1 and len(predictors) <= len(MARKERS):
        pairs = zip(predictors, MARKERS, strict=False)
        return Arrangement("dataset", 2, "predictor", {p: _marker(m, colour(p)) for p, m in pairs})
    pairs = zip(datasets, MARKERS if len(datasets) <= len(MARKERS) else "", strict=False)
    columns = len(predictors) if 0 < len(predictors) <= 5 else 4
    return Arrangement("predictor", columns, "dataset", {d: _marker(m, BLACK) for d, m in pairs})


def _figure(
    rows: pd.DataFrame, cases: list[tuple[float, str]], layout: Arrangement, words: Glossary
) -> Figure:
    panel, columns, point, markers = layout
    rows, dot = rows[rows[panel].isin([name for _, name in cases])], _marker(".", BLACK)
    figure, grid = panels(len(cases), columns, (2.2, 1.8) if len(cases) > columns else (2.2, 2.1))
    for axes, (noise, name) in zip(grid, cases, strict=True):
        diagonal = axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=0.8)
        for _, row in rows[(rows.noise == noise) & (rows[panel] == name)].iterrows():
            look: Any = markers.get(row[point], dot) | {"color": colour(row.predictor)}
            axes.plot(100 * row[X], 100 * row[Y], clip_on=False, **look)
        entitle(axes, words.method(panel)(name), words.noise(noise))
        axes.set(xlim=(0, 100), ylim=(min(50, 100 * rows[Y].min() - 5), 103))
    figure.supxlabel(words.with_unit(X))
    figure.supylabel(words.with_unit(Y))
    looks = {words.method(point)(name): look for name, look in markers.items()}
    entries = {
        name: Line2D([], [], **look) for name, look in (looks or {"a data set": dot}).items()
    }
    legend(figure, entries | {"equal accuracy": diagonal})
    return figure


def _marker(shape: str, shade: str) -> dict[str, Any]:
    return {"marker": shape, "color": shade, "fillstyle": "none", "linestyle": "none"}
