"""The report on neural ensembles: the slides' tables."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report.glossary import Glossary, ensemble_of, in_prose, spelled
from credal_exp.report.pages.published import SLIDES
from credal_exp.report.parts import Heading, Opening, Part, Picture, PrintedTable
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import count_of

MEASURES = ["accuracy", "u65", "u80", "credal_u65", "credal_u80", "alpha"]
SETS = {"u65": "Bayes set for u65", "u80": "Bayes set for u80", "credal": "Rule on the credal set"}
IF_RIGHT = {"right_single": "One class", "right_set": "Several classes"}
IF_WRONG = {
    "wrong_set_with_truth": "Several, with the true class",
    "wrong_set_without": "Several, without it",
    "wrong_single": "One class",
}


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=deep`."""
    summary = run.table("summary")
    dataset = summary.dataset[0]
    yield _opening(run, summary.iloc[0], words)

    words.explain("Bayes set", "credal set")
    cells = words.cells(summary[["distance", *MEASURES]], MEASURES)
    for i, distance in summary.distance.items():
        for j, figure in enumerate(SLIDES.get(dataset, {}).get(distance, ()), start=1):
            cells.iloc[i, j] += f" ({figure:.2f})"
    title = f"{words.ensemble(summary.ensemble[0])} on {dataset}. u65 and u80 are of Bayes sets."
    title += " The slides' figures are in brackets." if dataset in SLIDES else ""
    yield PrintedTable(title, cells, "summary")

    yield Heading("What the sets make of right and wrong predictions")
    outcomes = {
        **{name: f"If right: {what.lower()}" for name, what in IF_RIGHT.items()},
        **{name: f"If wrong: {what.lower()}" for name, what in IF_WRONG.items()},
    }
    for prefix, name in SETS.items():
        cells = words.cells(summary[["distance"]])
        for outcome, heading in outcomes.items():
            cells[heading] = [spelled("accuracy", v) for v in summary[f"{prefix}_{outcome}"]]
        sizes = summary[f"{prefix}_set_size"]
        cells[words.measure("set_size")] = [spelled("set_size", size) for size in sizes]
        title = f"{name}: shares (%) of the images whose most probable class is right, or is wrong"
        yield PrintedTable(title, cells, "breakdown")
    title = "The sets of the images whose most probable class is wrong"
    yield Picture(title, "wrong_rows", _bars(summary, words))


def _opening(run: Run, first: pd.Series, words: Glossary) -> Opening:
    n_members, n_test = run.config["ensemble"]["members"], run.record["datasets"][-1]["rows"]
    sentences = [
        f"This run trained {ensemble_of(run)} on {first.dataset}, and scored its {n_members} "
        f"members on {count_of(n_test, 'test image')}.",
        f"Under the distance {words.distance(first.distance)}, the most probable class is right "
        f"for {in_prose('accuracy', first.accuracy)} of them; answering with sets gives a u65 of "
        f"{in_prose('u65', first.u65)} by Bayes sets, and {in_prose('u65', first.credal_u65)} by "
        "the credal set.",
    ]
    return Opening(f"A neural ensemble on {first.dataset}", sentences)


def _bars(summary: pd.DataFrame, words: Glossary) -> Figure:
    figure, grid = style.panels(len(SETS), 3, (2.4, 0.7 + 0.25 * len(summary)))
    entries, distances = {}, summary.distance.map(words.distance)
    for axes, (prefix, name) in zip(grid, SETS.items(), strict=True):
        start = 0
        for outcome, shade, hatch in zip(
            IF_WRONG, (style.BLUE, style.ORANGE, style.RED), ("", "//", ".."), strict=True
        ):
            share = 100 * summary[f"{prefix}_{outcome}"]
            entries[IF_WRONG[outcome]] = axes.barh(
                distances, share, left=start, color=shade, hatch=hatch, edgecolor="white"
            )
            start += share
        style.entitle(axes, name)
        axes.set(xlabel="Share of those images (%)", xlim=(0, 100))
        axes.invert_yaxis()
    style.legend(figure, entries)
    return figure
