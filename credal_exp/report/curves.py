"""Figs. 3 to 6, and the appendix's figures with a panel for each data set."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from credal_exp.credal.scores import PLAIN_SCORES
from credal_exp.report import ranking
from credal_exp.report.parts import Part, Picture, PrintedTable, file_name, noise_title, printed
from credal_exp.report.style import colour, curve, legend, pages, panels
from credal_exp.run.stored import Run

PAPER_SETS, PAPER_NOISE = ["dermatology", "forest"], 0.25
LABELS = {
    "batch": "batches queried",
    "rejections": "rows rejected",
    "threshold": "threshold on the score",
    "accuracy": "test accuracy",
    "chosen_score": "score of the chosen rows",
    "used_budget": "share of the budget used",
    "acceptance_rate": "acceptance rate",
}


class Kind(NamedTuple):
    """A kind of curve: accuracy and one `companion` measure against `x`."""

    number: int
    x: str
    companion: str

    @property
    def caption(self) -> str:
        return f"Test accuracy and {LABELS[self.companion]}, against {LABELS[self.x]}"


def sampling_parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=sampling`."""
    yield _summary(run, "mean_accuracy", "Mean test accuracy over all batches, in %")
    yield from _figures(run, Kind(3, "batch", "chosen_score"), Kind(4, "threshold", "used_budget"))
    yield from ranking.parts(run.table("summary"), "score", "mean_accuracy")


def reject_parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=reject`."""
    yield _summary(run, "aurc", "Area under the risk-coverage curve, in % (lower is better)")
    kinds = Kind(5, "rejections", "chosen_score"), Kind(6, "threshold", "acceptance_rate")
    yield from _figures(run, *kinds)
    yield from ranking.parts(run.table("summary"), "score", "aurc", sign=-1)


def _summary(run: Run, measure: str, title: str) -> PrintedTable:
    rows, keys = run.table("summary"), ["dataset", "noise", "distance"]
    cells = [
        f"{100 * v:.2f} ({100 * e:.2f})" for v, e in rows[[measure, f"{measure}_se"]].to_numpy()
    ]
    wide = rows.assign(cell=cells).pivot_table("cell", keys, "score", "first", sort=False)
    title = f"{title}, with its standard error"
    return PrintedTable(
        title, printed(wide.reset_index()).rename_axis(columns=None), "summary", None, 3
    )


def _figures(run: Run, *kinds: Kind) -> Iterator[Part]:
    tables = {kind: run.table(f"by_{kind.x}") for kind in kinds}
    yield "A band is one standard error on each side of its curve."
    for kind, table in tables.items():
        # The paper's own data sets, noise and score if the run has them, else the run's first.
        rows = table[table.distance == table.distance[0]]
        rows = rows[
            rows.noise == (PAPER_NOISE if PAPER_NOISE in rows.noise.array else rows.noise[0])
        ]
        names = list(rows.dataset.unique())
        names = PAPER_SETS if set(PAPER_SETS) <= set(names) else names[:2]
        families = _by_family(rows[rows.dataset.isin(names)])
        rows = families.get("sm", next(iter(families.values())))
        title = f"Fig. {kind.number}. {kind.caption}, with {noise_title(rows.noise.iloc[0])}"
        yield Picture(title, f"fig{kind.number}", _side_by_side(kind, rows))
    for kind, table in tables.items():
        for (noise, distance), case in table.groupby(["noise", "distance"], sort=False):
            for family, rows in _by_family(case).items():
                title = f"{kind.caption}: {family}, {distance}, {noise_title(noise)}"
                name = file_name(f"by_{kind.x}_{distance}_{family}_noise{100 * noise:g}")
                for suffix, datasets in pages(rows.dataset):
                    figure = _overlaid(kind, rows[rows.dataset.isin(datasets)])
                    yield Picture(title, name + suffix, figure)


def _by_family(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Group each score with its robust version, and with the random baseline. A score that is
    not the paper's also gets the margin beside it."""
    family = rows.score.str.removeprefix("robust_")
    names = [name for name in family.unique() if name != "random"] or ["random"]
    is_margin = rows.score == "sm"
    return {
        name: rows[family.isin([name, "random"]) | (is_margin & (name not in PLAIN_SCORES))]
        for name in names
    }


def _side_by_side(kind: Kind, rows: pd.DataFrame) -> Figure:
    """The paper's layout: two panels for each data set, in one row."""
    cases = [
        (d, y) for d in rows.groupby("dataset", sort=False) for y in ("accuracy", kind.companion)
    ]
    figure, grid = panels(len(cases), 4, (2.8, 2.3))
    entries: dict[str, Any] = {}
    for letter, axes, ((name, own), y) in zip("abcd", grid, cases, strict=False):
        entries |= _lines(axes, own, kind.x, y, {"plain": "--", "robust": "-", "random": ":"})
        axes.set(title=f"({letter}) {name}", xlabel=LABELS[kind.x], ylabel=LABELS[y])
    legend(figure, entries)
    return figure


def _overlaid(kind: Kind, rows: pd.DataFrame) -> Figure:
    """The appendix's layout: a panel for each data set, with the companion on the right axis."""
    figure, grid = panels(rows.dataset.nunique(), 3, (3.4, 2.1))
    entries: dict[str, Any] = {}
    for axes, (name, own) in zip(grid, rows.groupby("dataset", sort=False), strict=True):
        right = axes.twinx()
        right.spines["right"].set_visible(True)
        low, high = (
            own[kind.companion].fillna(0).agg(["min", "max"])
        )  # a user's score has any range
        right.set_ylim(min(low, 0) - 0.02, max(high, 1) + 0.02)
        axes.set_title(name)
        for side, y, dashes in (
            (axes, "accuracy", {"plain": "--", "robust": "-", "random": "-"}),
            (right, kind.companion, {"plain": ":", "robust": (0, (4, 1, 1, 1)), "random": ":"}),
        ):
            lines = _lines(side, own, kind.x, y, dashes, 1.4 if side is axes else 0.9)
            where = "left" if side is axes else "right"
            entries |= {f"{score}: {LABELS[y]} ({where})": line for score, line in lines.items()}
    figure.supxlabel(LABELS[kind.x], fontsize=9)
    figure.supylabel(LABELS["accuracy"], fontsize=9)
    legend(figure, entries, columns=2, side="upper")
    return figure


def _lines(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, dashes: dict[str, Any], width: float = 1.4
) -> dict[str, Any]:
    lines = {}
    for score, own in rows.groupby("score", sort=False):
        if own[y].notna().any():
            dash = dashes.get(score.split("_")[0], dashes["plain"])
            look = {"color": colour(score), "linestyle": dash, "linewidth": width}
            lines[score] = curve(axes, own[x], own[y], own[f"{y}_se"], **look)
    return lines
