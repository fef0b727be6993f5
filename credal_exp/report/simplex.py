"""Three-class members on the probability simplex: Figs. 1 and 2."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from credal_exp.credal.arrays import Floats
from credal_exp.credal.distances import DistanceLike
from credal_exp.credal.hulls import kept_members, quantile_set
from credal_exp.credal.ties import first_best
from credal_exp.report.parts import Part, Picture, PrintedTable, printed
from credal_exp.report.style import (
    BLACK,
    BLUE,
    DASHES,
    GREEN,
    GREY,
    ORANGE,
    RED,
    STYLE,
    legend,
    panels,
)
from credal_exp.run.stored import Run

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])


def plot_simplex(
    members: ArrayLike,
    alphas: Sequence[float] = (0, 0.5, 0.75),
    distance: DistanceLike = "sqe",
    labels: Sequence[object] = ("a", "b", "c"),
    ax: Axes | None = None,
) -> Figure:
    """Draw one row's (M, 3) members, p*, the quantile sets and the decision regions.

    Return the figure, which is a new one unless `ax` is given.
    """
    if np.ndim(members) != 2 or np.shape(members)[1] != 3 or len(labels) != 3:
        raise ValueError(
            f"members must be one row's, as (M, 3), with 3 labels; not {np.shape(members)}"
        )
    points = quantile_set(np.asarray(members)[None], 0, distance).points[0]
    with matplotlib.rc_context(STYLE):
        axes = ax or Figure((5.5, 4.4), layout="constrained").add_subplot()
        _draw(axes, points, labels, _hulls_at(alphas, len(points) - 1))
        axes.legend(loc="upper left", fontsize=8)
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=simplex`."""
    table = run.table("members")
    labels = [name.removeprefix("p_") for name in table.columns[-3:]]
    points, where = table.iloc[:, -3:].to_numpy(float), f"row {table.row[0]} of {table.dataset[0]}"
    yield PrintedTable(
        f"The representative p* for {where}", printed(table.iloc[:1, -3:]), label_columns=0
    )

    hulls = _hulls_at(run.config["task"]["alphas"], len(points) - 1)
    figure, grid = panels(len(hulls), 3, (3.4, 3))
    for axes, name in zip(grid, hulls, strict=True):
        _draw(axes, points, labels, {name: hulls[name]}, first_look=grid.index(axes))
        axes.set_title(name)
    _shared_legend(figure, grid)
    yield Picture(f"Fig. 1. Nested credal sets for {where}", "fig1", figure)

    figure, grid = panels(2, 2, (3.6, 3.1))
    best, agreeing = int(first_best(points[0])), int(table.agrees.sum()) - 1
    _draw(grid[0], points, labels, {})
    _draw(grid[1], points, labels, {f"the {agreeing} nearest members": agreeing})
    for axes, title in zip(
        grid, ("Decision regions", "The widest set with one class"), strict=True
    ):
        axes.fill(
            *_region(best).T, color=GREY, alpha=0.2, linewidth=0, label="where p*'s class is best"
        )
        axes.set_title(title)
    _shared_legend(figure, grid)
    yield Picture(f"Fig. 2. The members that the robust score counts, for {where}", "fig2", figure)


def _hulls_at(alphas: float | Sequence[float], n_members: int) -> dict[str, int]:
    return {f"α = {a:g}": int(kept_members(a, n_members)) for a in np.unique(alphas)}


def _region(k: int) -> Floats:
    """Return the corners of the region in which class k is the most probable."""
    own, after, before = np.roll(CORNERS, -k, axis=0)
    return np.array([own, (own + after) / 2, CORNERS.mean(axis=0), (own + before) / 2])


def _draw(
    axes: Axes, points: Floats, labels: Sequence[object], hulls: dict[str, int], first_look: int = 0
) -> None:
    """Draw p* and the members, which follow it nearest first, and the hulls of so many of them."""
    xy = points @ CORNERS
    axes.fill(*CORNERS.T, fill=False, linewidth=0.8)
    for k, (corner, label) in enumerate(zip(CORNERS, labels, strict=True)):
        axes.plot(*_region(k)[1:3].T, color=GREY, linewidth=0.8, label="class boundary" * (k == 0))
        axes.text(
            corner[0], corner[1] + (0.05 if k == 2 else -0.06), str(label), ha="center", va="center"
        )
    looks = list(zip((BLUE, ORANGE, GREEN), DASHES, strict=False))
    for (name, count), (shade, dash) in zip(hulls.items(), cycle(np.roll(looks, -first_look, 0))):
        # A speck around each point gives even a single point or a line an outline.
        specks = (xy[: count + 1, None] + 0.004 * (CORNERS - CORNERS.mean(axis=0))).reshape(-1, 2)
        outline = specks[ConvexHull(specks).vertices].T
        look = {"edgecolor": shade, "facecolor": (shade, 0.2), "linestyle": dash, "linewidth": 1.4}
        axes.fill(*outline, label=name, **look)
    axes.scatter(
        xy[1:, 0], xy[1:, 1], s=10, color=BLACK, alpha=0.5, linewidths=0, label="members", zorder=3
    )
    axes.scatter(
        xy[0, 0], xy[0, 1], s=110, color=RED, marker="*", linewidths=0, label="p*", zorder=4
    )
    axes.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.11, 0.97))
    axes.set_axis_off()


def _shared_legend(figure: Figure, grid: list[Axes]) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in grid)
    legend(figure, {label: handle for pair in pairs for handle, label in pair}, columns=3)
