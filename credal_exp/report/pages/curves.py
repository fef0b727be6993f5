"""The reports on the reject option and on active learning: Figs. 3 to 6, and the appendix's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from credal_exp.credal.scores import PLAIN_SCORES
from credal_exp.report.glossary import Glossary, data_of, ensemble_of, scale_of, splits_of
from credal_exp.report.parts import Heading, Opening, Part, Picture, file_name
from credal_exp.report.ranking import Ranking, findings, paired_tests, significance_parts
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import and_list, count_of

PAPER_SETS, PAPER_NOISE = ["dermatology", "forest"], 0.25
LEFT_DASHES: dict[str, Any] = {"plain": "--", "robust": "-", "random": "-"}
RIGHT_DASHES: dict[str, Any] = {"plain": ":", "robust": (0, (4, 1, 1, 1)), "random": ":"}


class CurveKind(NamedTuple):
    """A kind of curve, with its figure's number: `y` and one `companion` against `x`."""

    number: int
    x: str
    companion: str
    y: str = "accuracy"

    def caption(self, words: Glossary) -> str:
        """Return what its figures show."""
        accuracy, companion = words.measure(self.y), words.in_sentence(self.companion)
        return f"{accuracy} and {companion} against the {words.in_sentence(self.x)}"


def sampling_parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=sampling`."""
    what = "{ensemble} learns from a few rows, and then asks for the labels of the least sure"
    kinds = CurveKind(3, "batch", "chosen_score"), CurveKind(4, "threshold", "used_budget")
    return _parts(run, words, "Active learning", what, "mean_accuracy", kinds)


def reject_parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=reject`."""
    what = "{ensemble} predicts the test rows, and declines to answer on the least sure"
    kinds = CurveKind(5, "rejections", "chosen_score"), CurveKind(6, "threshold", "acceptance_rate")
    return _parts(run, words, "The reject option", what, "aurc", kinds)


def _parts(
    run: Run, words: Glossary, title: str, what: str, measure: str, kinds: tuple[CurveKind, ...]
) -> Iterator[Part]:
    summary = run.table("summary")
    if "mean_cost" in summary:
        measure, kinds = "mean_cost", tuple(kind._replace(y="mean_cost") for kind in kinds)
    rankings = Ranking.of_each_case(
        summary, "score", measure, words, paired_tests(run), run.against
    )
    first = (
        f"This run compared {count_of(summary.score.nunique(), 'certainty score')} on "
        f"{data_of(run)} {splits_of(run)}: {what.format(ensemble=ensemble_of(run))}."
    )
    yield Opening(f"{title} on {data_of(run)}", [first, *findings(rankings)])
    yield from (ranking.table("summary", with_errors=True) for ranking in rankings)

    tables = {kind: run.table(f"by_{kind.x}") for kind in kinds}
    yield Heading("The paper's figures")
    yield (
        "These show one kind of score in one setting, on up to two data sets. The last section has "
        "all of them. A band is one standard error on each side."
    )
    yield from (_papers_figure(kind, table, words) for kind, table in tables.items())
    yield from significance_parts(rankings)
    yield Heading("Every data set and score")
    for kind, table in tables.items():
        yield from _appendix(kind, table, words)


def _papers_figure(kind: CurveKind, table: pd.DataFrame, words: Glossary) -> Picture:
    """Take the paper's own data sets, noise and score if the run has them, else the run's first."""
    distance = table.distance[0]
    noise = PAPER_NOISE if PAPER_NOISE in table.noise.array else table.noise[0]
    rows = table[(table.distance == distance) & (table.noise == noise)]
    names = list(rows.dataset.unique())
    names = PAPER_SETS if set(PAPER_SETS) <= set(names) else names[:2]
    families = _by_family(rows[rows.dataset.isin(names)])
    rows = families.get("sm", next(iter(families.values())))
    title = f"Fig. {kind.number}. {kind.caption(words)}, {_setting(rows, words)}"
    return Picture(title, f"fig{kind.number}", _side_by_side(kind, rows, words))


def _appendix(kind: CurveKind, table: pd.DataFrame, words: Glossary) -> Iterator[Picture]:
    for (noise, distance), case in table.groupby(["noise", "distance"], sort=False):
        for family, rows in _by_family(case).items():
            title = f"{kind.caption(words)}, {_setting(rows, words)}"
            name = file_name(f"by_{kind.x}_{distance}_{family}_noise{100 * noise:g}")
            for suffix, datasets in style.pages(rows.dataset):
                figure = _overlaid(kind, rows[rows.dataset.isin(datasets)], words)
                yield Picture(title, name + suffix, figure)


def _setting(rows: pd.DataFrame, words: Glossary) -> str:
    scores, first = and_list(map(words.score, rows.score.unique())), rows.iloc[0]
    return f"for {scores}{words.setting(first.noise, first.distance)}"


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


def _side_by_side(kind: CurveKind, rows: pd.DataFrame, words: Glossary) -> Figure:
    """The paper's layout: two panels for each data set, in one row."""
    cases = [(d, y) for d in rows.groupby("dataset", sort=False) for y in (kind.y, kind.companion)]
    figure, grid = style.panels(len(cases), 4, (2.4, 1.7))
    entries: dict[str, Any] = {}
    for letter, axes, ((name, own), y) in zip("abcd", grid, cases, strict=False):
        entries |= _lines(
            axes, own, kind.x, y, words, {"plain": "--", "robust": "-", "random": ":"}
        )
        style.entitle(axes, f"({letter}) {name}")
        axes.set(xlabel=words.measure(kind.x), ylabel=words.with_unit(y))
    style.legend(figure, {words.score(score): line for score, line in entries.items()})
    return figure


def _overlaid(kind: CurveKind, rows: pd.DataFrame, words: Glossary) -> Figure:
    """The appendix's layout: a panel for each data set, with the companion on the right axis."""
    count = rows.dataset.nunique()
    figure, grid = style.panels(count, 3, (2.4, 1.65) if count > 3 else (3.5, 2.3))
    entries: dict[str, Any] = {}
    for axes, (name, own) in zip(grid, rows.groupby("dataset", sort=False), strict=True):
        right, scale = axes.twinx(), scale_of(kind.companion)
        right.spines["right"].set_visible(True)
        values = own[kind.companion].fillna(0)  # a user's score has any range
        right.set_ylim(scale * (min(values.min(), 0) - 0.02), scale * (max(values.max(), 1) + 0.02))
        style.entitle(axes, name)
        sides = (axes, kind.y, LEFT_DASHES, 1.2), (right, kind.companion, RIGHT_DASHES, 0.8)
        for side, y, dashes, width in sides:
            lines = _lines(side, own, kind.x, y, words, dashes, width)
            entries |= {f"{words.score(s)}: {words.in_sentence(y)}": v for s, v in lines.items()}
    figure.supxlabel(words.measure(kind.x))
    figure.supylabel(f"Left: {words.with_unit(kind.y)}")
    edge, label = 1 - 0.2 / figure.get_figwidth(), f"Right: {words.with_unit(kind.companion)}"
    figure.text(edge, 0.5, label, rotation=90, va="center")
    figure.set_layout_engine("constrained", rect=(0, 0, edge, 1))
    style.legend(figure, entries, most_columns=2)
    return figure


def _lines(
    axes: Axes,
    rows: pd.DataFrame,
    x: str,
    y: str,
    words: Glossary,
    dashes: dict[str, Any],
    width: float = 1.2,
) -> dict[str, Any]:
    lines, scale = {}, scale_of(y)
    if x != "threshold":
        axes.locator_params("x", integer=True)
    elif rows[x].between(0, 1).all():
        axes.set(xlim=(0, 1.03), xticks=(0, 0.5, 1))
    for score, own in rows.groupby("score", sort=False):
        if own[y].notna().any():
            dash = dashes.get(score.split("_")[0], dashes["plain"])
            look = {"color": words.colour(score), "linestyle": dash, "linewidth": width}
            lines[score] = style.curve(axes, own[x], own[y], own[f"{y}_se"], scale, **look)
    return lines
