"""Three-class distributions as points of a triangle, and the report on one row's: Figs. 1 and 2."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from credal_exp.credal.arrays import Floats
from credal_exp.credal.distances import DistanceLike
from credal_exp.credal.hulls import kept_members, quantile_set
from credal_exp.credal.ties import first_best
from credal_exp.report.glossary import Glossary, ensemble_of
from credal_exp.report.parts import Opening, Part, Picture, PrintedTable
from credal_exp.report.rendering import style
from credal_exp.report.rendering.fonts import give_fonts
from credal_exp.run.stored import Run
from credal_exp.wording import count_of

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])


def plot_simplex(
    members: ArrayLike,
    alphas: Sequence[float] = (0, 0.5, 0.75),
    distance: DistanceLike = "sqe",
    labels: Sequence[object] = ("a", "b", "c"),
    ax: Axes | None = None,
) -> Figure:
    """Draw one row's members, their representative and their credal sets in a triangle.

    Parameters
    ----------
    members : array of shape (M, 3)
        The distributions of M members over three classes.
    alphas : sequence of float, default (0, 0.5, 0.75)
        A `quantile_set` is drawn for each of these.
    distance : str or callable, default "sqe"
        As in `representative`.
    labels : sequence of 3 labels, default ("a", "b", "c")
        The classes, for the corners.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, for its `savefig`.

    References
    ----------
    Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class classification: Fig. 1.

    Examples
    --------
    >>> figure = plot_simplex([[0.6, 0.3, 0.1], [0.3, 0.6, 0.1], [0.4, 0.3, 0.3]], alphas=[0])
    >>> figure.axes[0].get_legend_handles_labels()[1]
    ['Class boundary', 'α = 0', 'Members', 'Representative p*']
    """
    if np.ndim(members) != 2 or np.shape(members)[1] != 3 or len(labels) != 3:
        raise ValueError(
            f"members must be one row's, as (M, 3), with 3 labels; not {np.shape(members)}"
        )
    points = quantile_set(np.asarray(members)[None], 0, distance).points[0]
    with matplotlib.rc_context(style.STYLE):
        axes = ax or Figure((4.5, 3.4), layout="constrained").add_subplot()
        draw_simplex(axes, points, labels, hulls_at(alphas, len(points) - 1))
        axes.legend(loc="upper left")
    figure = axes.get_figure(root=True)
    assert figure is not None
    give_fonts(figure)
    return figure


def hulls_at(alphas: float | Sequence[float], n_members: int) -> dict[str, int]:
    """Return the number of members that each α keeps, by its label."""
    return {f"α = {a:g}": int(kept_members(a, n_members)) for a in np.unique(alphas)}


def region(k: int) -> Floats:
    """Return the corners of the region in which class k is the most probable."""
    own, after, before = np.roll(CORNERS, -k, axis=0)
    return np.array([own, (own + after) / 2, CORNERS.mean(axis=0), (own + before) / 2])


def draw_simplex(
    axes: Axes, points: Floats, labels: Sequence[object], hulls: dict[str, int], first_look: int = 0
) -> None:
    """Draw p* and the members, which follow it nearest first, and the hulls of so many of them."""
    xy = points @ CORNERS
    axes.fill(*CORNERS.T, fill=False, linewidth=0.8)
    for k, (corner, label) in enumerate(zip(CORNERS, labels, strict=True)):
        axes.plot(
            *region(k)[1:3].T, color=style.GREY, linewidth=0.8, label="" if k else "Class boundary"
        )
        axes.text(
            corner[0],
            corner[1] + (0.03 if k == 2 else -0.03),
            style.wrapped(str(label), 0.9),
            ha="center",
            va="bottom" if k == 2 else "top",
        )
    looks = list(zip((style.BLUE, style.ORANGE, style.GREEN), style.DASHES, strict=False))
    for (name, count), (shade, dash) in zip(hulls.items(), cycle(np.roll(looks, -first_look, 0))):
        # A speck around each point gives even a single point or a line an outline.
        specks = (xy[: count + 1, None] + 0.004 * (CORNERS - CORNERS.mean(axis=0))).reshape(-1, 2)
        outline = specks[ConvexHull(specks).vertices].T
        look = {"edgecolor": shade, "facecolor": (shade, 0.2), "linestyle": dash, "linewidth": 1.2}
        axes.fill(*outline, label=name, **look)
    dots = partial(axes.scatter, linewidths=0, zorder=3)
    dots(xy[1:, 0], xy[1:, 1], s=7, color=style.BLACK, alpha=0.5, label="Members")
    dots(xy[0, 0], xy[0, 1], s=80, color=style.RED, marker="*", label="Representative p*")
    axes.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.11, 0.97))
    axes.set_axis_off()


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=simplex`."""
    table = run.table("members")
    labels = [name.removeprefix("p_") for name in table.columns[-3:]]
    points, where = table.iloc[:, -3:].to_numpy(float), f"row {table.row[0]} of {table.dataset[0]}"
    best, agreeing = int(first_best(points[0])), int(table.agrees.sum()) - 1
    sentences = [
        f"This run trained {ensemble_of(run)} without {where}, and asked each of its "
        f"{count_of(len(points) - 1, 'member')} for that row's class probabilities.",
        f"Their representative favours the class “{labels[best]}”, with {points[0, best]:.2%}, and "
        f"so do the {count_of(agreeing, 'member')} nearest to it.",
    ]
    yield Opening(f"The members for {where}", sentences)
    words.explain("member", "representative")
    cells = pd.DataFrame(
        {"Class": labels, "Probability (%)": [f"{100 * p:.2f}" for p in points[0]]}
    )
    yield PrintedTable("The representative", cells)

    yield (
        "Each point of a triangle is a distribution, and a corner is certainty of one class. A "
        "credal set that crosses a class boundary predicts the classes on both sides."
    )
    words.explain("credal set")
    words.measure("alpha")
    hulls = hulls_at(run.config["task"]["alphas"], len(points) - 1)
    for suffix, names in style.pages(hulls, 9):
        figure, grid = style.panels(len(names), 3, (2.4, 2.1))
        for place, (axes, name) in enumerate(zip(grid, names, strict=True)):
            draw_simplex(axes, points, labels, {name: hulls[name]}, first_look=place)
            style.entitle(axes, name)
        _shared_legend(figure)
        yield Picture(f"Fig. 1. Nested credal sets for {where}", f"fig1{suffix}", figure)

    figure, (left, right) = style.panels(2, 2, (2.9, 2.5))
    draw_simplex(left, points, labels, {})
    draw_simplex(right, points, labels, {f"The {agreeing} nearest members": agreeing})
    for axes, title in (left, "Decision regions"), (right, "The widest set with one class"):
        label = "Where the class of p* is best"
        axes.fill(*region(best).T, color=style.GREY, alpha=0.2, linewidth=0, label=label)
        style.entitle(axes, title)
    _shared_legend(figure)
    title = f"Fig. 2. The members that the robust certainty score counts, for {where}"
    yield Picture(title, "fig2", figure)


def _shared_legend(figure: Figure) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    style.legend(figure, {label: handle for pair in pairs for handle, label in pair})
