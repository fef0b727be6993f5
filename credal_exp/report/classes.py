"""Every class by itself: how often its rows' sets hold it, and what else they hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report.parts import (
    Part,
    Picture,
    PrintedTable,
    file_name,
    noise_title,
    per_cent,
    printed,
)
from credal_exp.report.style import panels
from credal_exp.run.stored import Run

FEW_DATA_SETS = 3
MOST_NAMED, MOST_NUMBERED = 30, 8  # classes that a panel has room to name, and to print shares of


def parts(run: Run) -> Iterator[Part]:
    """Yield a table and a picture for each data set of a run of `task=setvalued`."""
    if not (run.folder / "by_class.csv").exists():
        return
    sources = {data["name"]: data["source"] for data in run.record["datasets"]}
    shown = [
        name
        for name, source in sources.items()
        if len(sources) <= FEW_DATA_SETS or source == "file" or name.startswith("openml:")
    ]
    if len(shown) < len(sources):
        yield (
            "by_class.csv has each class's scores. For the paper's data sets, they are also shown "
            f"here when a run has at most {FEW_DATA_SETS} data sets."
        )
    by_class, in_set = run.table("by_class"), run.table("in_set")
    cases = by_class[by_class.dataset.isin(shown)].groupby(["dataset", "noise"], sort=False)
    for (dataset, noise), rows in cases:
        case = f"on {dataset}, with {noise_title(noise)}"
        title = f"Coverage of each class in % (and mean set size), {case}"
        yield PrintedTable(title, _coverage(rows), "by_class")
        shares = in_set[(in_set.dataset == dataset) & (in_set.noise == noise)]
        name = file_name(f"in_set_{list(sources).index(dataset)}_noise{100 * noise:g}")
        title = f"For each true class, how often each class is in the set, {case}"
        yield Picture(title, name, _shares(shares, pd.Index(rows["class"].unique())))


def _coverage(rows: pd.DataFrame) -> pd.DataFrame:
    coverage = printed(rows[["coverage"]], per_cent).coverage
    cells = coverage + printed(rows[["mean_size"]], " ({:.2f})".format).mean_size
    wide = rows.assign(cell=cells).pivot_table("cell", "class", "predictor", "first", sort=False)
    counts = rows.groupby("class", sort=False).rows.first().astype("str")
    return pd.concat([counts, wide], axis=1).reset_index()


def _shares(shares: pd.DataFrame, classes: pd.Index) -> Figure:
    K, predictors = len(classes), shares.groupby("predictor", sort=False)
    side = min(max(2.3, 0.9 + 0.17 * K), 3.5)
    figure, grid = panels(predictors.ngroups, int(7 / side), (side, side))
    names = [name if len(name) <= 14 else f"{name[:13]}…" for name in classes]
    for axes, (predictor, rows) in zip(grid, predictors, strict=True):
        matrix = np.zeros((K, K))
        matrix[classes.get_indexer(rows["class"]), classes.get_indexer(rows.in_set)] = (
            100 * rows.share
        )
        image = axes.imshow(matrix, cmap="Blues", vmin=0, vmax=100)
        axes.set_title(predictor)
        if K <= MOST_NAMED:
            axes.set_xticks(range(K), names, rotation=90 * (len("".join(names)) > 16), fontsize=7)
            axes.set_yticks(range(K), names, fontsize=7)
        for (i, j), share in np.ndenumerate(matrix) if K <= MOST_NUMBERED else ():
            shade = "white" if share > 60 else "black"
            axes.text(j, i, f"{share:.0f}", ha="center", va="center", fontsize=7, color=shade)
    figure.colorbar(image, ax=grid, shrink=0.6, aspect=30, label="% of the true class's rows")
    by_number = "" if K <= MOST_NAMED else ", by its place in by_class.csv"
    figure.supxlabel(f"class in the set{by_number}", fontsize=9)
    figure.supylabel("true class", fontsize=9)
    return figure
