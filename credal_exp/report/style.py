"""One look for all figures. The colours are Okabe and Ito's, which survive colour blindness."""

import math
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#8C8C8C"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^v<>p*x+1"
PANELS_PER_FIGURE = 12

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "figure.dpi": 130,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a "$" in a user's label is a dollar sign
    "text.usetex": False,
}

COLOURS = {
    "ndc": BLACK,
    "crf": PURPLE,
    "ch0": GREY,
    "sqe": BLUE,
    "l1": GREEN,
    "kl": RED,
    "calibrated": ORANGE,
    "sm": BLUE,
    "cl": BLUE,
    "entropy": BLUE,
    "robust": RED,
    "random": GREY,
    "bald": GREEN,
}


def colour(name: str) -> str:
    """Return the colour of a predictor or a score, which is the same in every figure."""
    family = name.replace("_", "-").split("-")[0]
    return COLOURS.get(family, (ORANGE, SKY, PURPLE)[zlib.crc32(family.encode()) % 3])


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """Return a figure of `count` panels of the given size in inches, with room for a legend."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width, height = max(columns * size[0], 5.5), rows * size[1] + 0.6
    figure = Figure((width, height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def curve(axes: Axes, x: Any, y: Any, error: Any = None, **look: Any) -> Line2D:
    """Draw a line, with a band of one standard error on each side."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    (line,) = axes.plot(x, y, **look)
    if error is not None:
        band = np.asarray(error, dtype=float)
        axes.fill_between(x, y - band, y + band, color=line.get_color(), alpha=0.2, linewidth=0)
    return line


def legend(figure: Figure, entries: dict[str, Any], columns: int = 4, side: str = "lower") -> None:
    """Put one legend under, or over, all panels."""
    place: Any = f"outside {side} center"
    figure.legend(entries.values(), entries, loc=place, ncols=columns)


def pages(names: Iterable[str]) -> list[tuple[str, list[str]]]:
    """Split data sets into figures, each with the suffix of its file's name."""
    distinct = list(dict.fromkeys(names))
    starts = range(0, len(distinct), PANELS_PER_FIGURE)
    return [
        (f"_page{n + 1}" if n else "", distinct[start : start + PANELS_PER_FIGURE])
        for n, start in enumerate(starts)
    ]
