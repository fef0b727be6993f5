"""One look for all figures, which are drawn at the size at which they are printed.

The colours are Okabe and Ito's, which survive colour blindness.
"""

import math
import textwrap
import zlib
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from matplotlib import color_sequences
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from credal_exp.report.rendering.fonts import width_in_ems

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#8C8C8C"
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^v<>p*x+1"

WIDEST, NARROWEST = 7.0, 3.4  # inches: both columns of a journal's page, and one
TEXT, SMALL_TEXT = 8, 7  # points
PANELS_PER_FIGURE = 12
LEGEND_HANDLE, LEGEND_LINE = 0.55, 0.17  # inches

STYLE: dict[Any, Any] = {
    **dict.fromkeys(("font.size", "axes.titlesize", "figure.labelsize", "legend.fontsize"), TEXT),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), SMALL_TEXT),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 2.4,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "figure.dpi": 170,
    "text.parse_math": False,  # a "$" in a user's label is a dollar sign
    "text.usetex": False,
}

COLOURS = {
    "top": SKY,
    "ndc": BLACK,
    "crf": PURPLE,
    "ch0": GREY,
    "sqe-ead": BLUE,
    "l1-ead": GREEN,
    "kl-ead": RED,
    "calibrated": ORANGE,
    "sm": BLUE,
    "robust_sm": RED,
    "cl": GREEN,
    "robust_cl": ORANGE,
    "random": GREY,
    "bald": PURPLE,
    "mean_entropy": SKY,
    "unfamiliar": BLACK,
}
# For other methods: Paul Tol's, which also survive colour blindness, and then any.
SPARE_COLOURS = (
    "#332288",
    "#999933",
    "#882255",
    "#44AA99",
    "#CC6677",
    "#117733",
    "#AA4499",
    "#661100",
)
LAST_COLOURS = tuple(map(to_hex, (*color_sequences["tab20b"], *color_sequences["tab20"])))


def free_colour(name: str, taken: Collection[str]) -> str:
    """Return a method's colour. It is the same in every report, unless another has taken it."""
    start = zlib.crc32(name.encode()) % len(SPARE_COLOURS)
    choices = (*SPARE_COLOURS[start:], *SPARE_COLOURS[:start], *LAST_COLOURS)
    return COLOURS.get(name) or next((each for each in choices if each not in taken), choices[0])


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """Return a figure of `count` panels of the given size in inches, or narrower if need be."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = min(max(columns * size[0], NARROWEST), WIDEST)
    figure = Figure((width, rows * size[1] + 0.2), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def entitle(axes: Axes, *lines: str) -> None:
    """Give a panel a title that fits its width."""
    figure: Any = axes.figure
    grid: Any = axes.get_gridspec()
    room = figure.get_figwidth() / grid.ncols - 0.5
    axes.set_title("\n".join(wrapped(line, room) for line in lines))


def curve(axes: Axes, x: Any, y: Any, error: Any = None, scale: float = 1, **look: Any) -> Line2D:
    """Draw a line, with a band of one standard error on each side.

    With a `scale` of 100, `y` are shares, and the band stops at 0 and 100 per cent.
    """
    x, y = np.asarray(x, dtype=float), scale * np.asarray(y, dtype=float)
    (line,) = axes.plot(x, y, marker="o" if len(x) == 1 else None, **look)
    if error is not None:
        band = scale * np.asarray(error, dtype=float)
        low, high = y - band, y + band
        if scale == 100:
            low, high = np.minimum(y, low.clip(0)), np.maximum(y, high.clip(max=100))
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    return line


def legend(figure: Figure, entries: dict[str, Any], most_columns: int = 7) -> None:
    """Put one legend over all panels, in as many columns as fit, and make room for it."""
    width, height = figure.get_size_inches()
    labels = [wrapped(label, width - 2 * LEGEND_HANDLE) for label in entries]
    widest = max(map(inches, labels), default=0) + LEGEND_HANDLE
    rows = math.ceil(len(labels) / min(max(int(width / widest), 1), most_columns))
    columns = math.ceil(len(labels) / max(rows, 1))
    figure.legend(entries.values(), labels, loc="outside upper center", ncols=max(columns, 1))
    figure.set_figheight(height + rows * LEGEND_LINE)


def inches(text: str) -> float:
    """Return about how wide the longest line of a text is."""
    return max(width_in_ems(line) for line in text.split("\n")) * TEXT / 72


def wrapped(text: str, room: float) -> str:
    """Return a text on up to three lines of about so many inches. "…" marks a cut."""
    if (needed := inches(text)) <= room:
        return text
    width = max(int(0.9 * len(text) * room / needed), 2)
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def pages[Item](
    items: Iterable[Item], size: int = PANELS_PER_FIGURE
) -> list[tuple[str, list[Item]]]:
    """Share the distinct items out among figures, each with the suffix of its file's name."""
    distinct = list(dict.fromkeys(items))
    return [
        (f"_page{n + 1}" if n else "", distinct[start : start + size])
        for n, start in enumerate(range(0, len(distinct), size))
    ]
