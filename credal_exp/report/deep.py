"""The slides' tables for neural ensembles."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report.parts import Part, Picture, PrintedTable, per_cent, printed
from credal_exp.report.published import SLIDES
from credal_exp.report.style import BLUE, ORANGE, RED, legend, panels
from credal_exp.run.stored import Run

SETS = {"u65": "u65 Bayes set", "u80": "u80 Bayes set", "credal": "credal set"}
OUTCOMES = {
    "right_single": "right, and one class",
    "right_set": "right, and a set",
    "wrong_set_with_truth": "wrong, and a set with the truth",
    "wrong_set_without": "wrong, and a set without it",
    "wrong_single": "wrong, and one class",
}


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=deep`."""
    summary = run.table("summary").set_index("distance")
    dataset, ensemble = summary.dataset.iloc[0], summary.ensemble.iloc[0]
    cells = printed(summary[["accuracy", "u65", "u80"]], per_cent)
    for distance, figures in SLIDES.get(dataset, {}).items():
        if distance in cells.index:
            cells.loc[distance] += [f" ({figure:.2f})" for figure in figures]
    cells = cells.join(printed(summary[["credal_u65", "credal_u80"]], per_cent))
    cells = cells.join(printed(summary[["alpha"]]))
    title = f"{ensemble} on {dataset}, in %" + " (and the slides' figures)" * (dataset in SLIDES)
    yield PrintedTable(title, cells.reset_index(), "summary")

    for prefix, name in SETS.items():
        shares = summary[[f"{prefix}_{outcome}" for outcome in OUTCOMES]]
        cells = printed(shares.set_axis(list(OUTCOMES.values()), axis=1), per_cent)
        cells["size of the larger sets"] = summary[f"{prefix}_set_size"].map("{:.2f}".format)
        title = f"The {name}, in % of the rows whose precise prediction is right, or is wrong"
        yield PrintedTable(title, cells.reset_index(), "breakdown")
    yield Picture(
        "What the sets make of the wrong precise predictions", "wrong_rows", _bars(summary)
    )


def _bars(summary: pd.DataFrame) -> Figure:
    figure, grid = panels(len(SETS), 3, (3, 1.8))
    entries = {}
    for axes, (prefix, name) in zip(grid, SETS.items(), strict=True):
        start = 0
        for outcome, shade, hatch in zip(
            list(OUTCOMES)[2:], (BLUE, ORANGE, RED), ("", "//", ".."), strict=True
        ):
            share = summary[f"{prefix}_{outcome}"]
            entries[OUTCOMES[outcome]] = axes.barh(
                summary.index, share, left=start, color=shade, hatch=hatch, edgecolor="white"
            )
            start += share
        axes.set(title=name, xlabel="share of the wrong rows", xlim=(0, 1))
        axes.invert_yaxis()
    legend(figure, entries)
    return figure
