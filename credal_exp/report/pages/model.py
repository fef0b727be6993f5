"""On a user's own model: whether to believe its probabilities, and what each coverage costs."""

from collections.abc import Iterator
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report.glossary import Glossary, in_prose, spelled
from credal_exp.report.parts import Heading, Part, Picture, PrintedTable
from credal_exp.report.rendering import style

MOST_CLASSES = 8
SHADES = (style.BLUE, style.RED, style.GREEN, style.ORANGE, style.PURPLE, style.SKY, style.BLACK)
MOST_COLUMNS = 20
EXPLANATIONS = (
    "These say what the model uses, not what causes a class; of two columns that tell the same, "
    "either or both can seem not to matter."
)


def parts(reliability: pd.DataFrame, by_coverage: pd.DataFrame, words: Glossary) -> Iterator[Part]:
    """Yield the sections."""
    yield Heading("Can its probabilities be believed?")
    title = (
        "How often a class is the true one, against the probability that it got, in held-out rows. "
        "Probabilities can be believed if the points lie near the diagonal."
    )
    if reliability["class"].nunique() > MOST_CLASSES:
        title += f" These are the {MOST_CLASSES} commonest classes, and reliability.csv has all."
    yield Picture(title, "reliability", _reliability(reliability))
    yield Heading("What each coverage costs")
    measures = ["asked", "coverage", "mean_size", "determinacy"]
    title = (
        "The sets that the held-out probabilities give for each task.coverage. The best class "
        "alone may cover more than is asked."
    )
    yield PrintedTable(title, words.cells(by_coverage[measures], measures), "by_coverage")


def ranking_and_cost(scores: pd.Series, prefix: str) -> Iterator[str]:
    """Yield a sentence on what the scores of sets can hide, from those that have a `prefix`."""
    auc, cost, no_learning = (
        scores.get(prefix + name) for name in ("auc", "mean_cost", "no_learning_cost")
    )
    if pd.isna(auc):
        return
    text = f"Its probabilities have an AUC of {in_prose('auc', auc)}, where chance gives 50%"
    if pd.notna(no_learning):
        ours, theirs = (spelled("mean_cost", value) for value in (cost, no_learning))
        text += f", and its predictions cost {ours} a row, against {theirs} with no learning"
    yield f"{text}."


def importance_parts(importance: pd.DataFrame, words: Glossary) -> Iterator[Part]:
    """Yield the section on which columns matter."""
    yield Heading("Which columns matter")
    shown = importance[:MOST_COLUMNS]
    figure, (axes,) = style.panels(1, 1, (5, 0.5 + 0.2 * len(shown)))
    axes.barh(range(len(shown)), shown.importance, color=style.BLUE)
    axes.set_yticks(range(len(shown)), [style.wrapped(name, 2) for name in shown.column])
    axes.set(xlabel=words.measure("importance"), ylim=(len(shown) - 0.4, -0.6))
    yield Picture(f"The columns that matter most. {EXPLANATIONS}", "importance", figure)


def _reliability(table: pd.DataFrame) -> Figure:
    sizes = (table.frequency * table.rows).groupby(table["class"], sort=False).sum()
    # Of two classes, the rarer says all.
    shown = [sizes.idxmin()] if len(sizes) == 2 else sizes.nlargest(MOST_CLASSES).index
    table = table[table["class"].isin(shown)]
    figure, (axes,) = style.panels(1, 1, (4, 3.2))
    entries, looks = {}, zip(cycle(SHADES), style.MARKERS, strict=False)
    for (label, own), (shade, marker) in zip(
        table.groupby("class", sort=False), looks, strict=False
    ):
        points = 100 * own.probability, 100 * own.frequency
        (entries[f"Class {label}"],) = axes.plot(
            *points, color=shade, marker=marker, fillstyle="none"
        )
    entries["As often as said"] = axes.axline((0, 0), slope=1, color=style.GREY, linestyle="--")
    top = 104 * max(table.probability.max(), table.frequency.max(), 0.01)
    axes.set(xlim=(-top / 50, top), ylim=(-top / 50, top))
    axes.set(xlabel="Probability (%)", ylabel="How often it is true (%)")
    style.legend(figure, entries)
    return figure
