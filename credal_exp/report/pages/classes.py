"""Every class by itself: how often its rows' sets hold it, what else they hold, and the misses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report.glossary import Glossary, in_prose, spelled
from credal_exp.report.parts import Heading, Part, Picture, PrintedTable, file_name
from credal_exp.report.ranking import Ranking
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import count_of

FEW_DATA_SETS = 3
MOST_NAMED, MOST_NUMBERED = 30, 8  # classes that a panel has room to name, and to print shares of
LONGEST_NAME = 14
SHOWN_ROWS = 20


def parts(run: Run, words: Glossary, chief: str) -> Iterator[Part]:
    """Yield the section of `task=setvalued`, in which the predictor `chief` comes first."""
    if not run.has("by_class.csv"):
        return
    yield Heading("Each class")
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
    by_class, in_set = (
        run.table(name).sort_values("predictor", key=lambda names: names != chief, kind="stable")
        for name in ("by_class", "in_set")
    )
    cases = by_class[by_class.dataset.isin(shown)].groupby(["dataset", "noise"], sort=False)
    for (dataset, noise), rows in cases:
        case = f"on {dataset}{words.setting(noise)}"
        title = f"{coverage_and_size(words)}, of each class, {case}"
        yield PrintedTable(title, _coverage(rows, words), "by_class")
        if noise == by_class.noise.iloc[0] and run.has("rows.parquet"):
            yield from _misses(run.missed_rows(dataset, noise, chief), words.predictor(chief), case)
        shares = in_set[(in_set.dataset == dataset) & (in_set.noise == noise)]
        name = file_name(f"in_set_{list(sources).index(dataset)}_noise{100 * noise:g}")
        yield from _pictures(shares, pd.Index(rows["class"].unique()), name, case, words)


def coverage_and_size(words: Glossary) -> str:
    """Return the title of cells that hold both."""
    return f"{words.with_unit('coverage')}, and in brackets the {words.in_sentence('mean_size')}"


def weakest(run: Run, ranking: Ranking, predictor: str) -> str:
    """Return a sentence on the class that a predictor's sets hold least often."""
    table = run.table("by_class")
    rows = table[(table.predictor == predictor) & (table.noise == ranking.case["noise"])]
    if rows.coverage.min() < 1 and run.has("rows.parquet"):
        return f"They {least_covered(rows)}; the rows that they miss are listed below."
    return f"They {least_covered(rows)}."


def least_covered(by_class: pd.DataFrame) -> str:
    """Return what some sets do for the class that they serve worst, as the end of a sentence."""
    worst = by_class.loc[by_class.coverage.idxmin()]
    if worst.coverage == 1:
        return "miss no class"
    share, rows = in_prose("coverage", worst.coverage), count_of(worst.rows, "row")
    return f"serve the class “{worst['class']}” worst, and hold it in {share} of its {rows}"


def _coverage(rows: pd.DataFrame, words: Glossary) -> pd.DataFrame:
    cells = [
        f"{spelled('coverage', coverage)} ({size:.2f})" if pd.notna(size) else ""
        for coverage, size in zip(rows.coverage, rows.mean_size, strict=True)
    ]
    wide = rows.assign(cell=cells).pivot_table("cell", "class", "predictor", "first", sort=False)
    counts = rows.groupby("class", sort=False).rows.first().map("{:,}".format).rename("Rows")
    table = pd.concat([counts, wide.rename(columns=words.predictor)], axis=1)
    return table.rename_axis("Class").reset_index(allow_duplicates=True)


def _misses(missed: pd.DataFrame, predictor: str, case: str) -> Iterator[Part]:
    if missed.empty:
        return
    doubt = missed.get("p_truth", missed["set"].map(len))
    shown = missed.iloc[doubt.argsort(kind="stable")[:SHOWN_ROWS]]
    columns = {
        "Row": shown.row.astype("str"),
        "Label": shown.truth,
        "Set": ["{" + ", ".join(labels) + "}" for labels in shown["set"]],
    }
    if "p_truth" in shown:
        columns["Probability of the label"] = shown.p_truth.map("{:.2g}".format)
    some = f"{len(shown)} of the " if len(shown) < len(missed) else ""
    title = (
        f"Rows to look at: {some}{count_of(len(missed), 'row')} whose label is not in the set of "
        f"{predictor}, {case}. Those that it doubts most come first, and may be labelled wrongly. "
        "Rows count from 0, below the header."
    )
    yield PrintedTable(title, pd.DataFrame(columns), label_columns=3)


def _pictures(
    shares: pd.DataFrame, classes: pd.Index, name: str, case: str, words: Glossary
) -> Iterator[Picture]:
    names = [n if len(n) <= LONGEST_NAME else f"{n[: LONGEST_NAME - 1]}…" for n in classes]
    title = f"For each true class, how often each class is in the set, {case}"
    if len(classes) > MOST_NAMED:
        names, title = [], f"{title}. The classes are numbered in the order of the table above"
    margin = max(map(style.inches, names), default=0.2)
    cell = 0.2 if len(classes) <= MOST_NUMBERED else 0.12
    side = min(max(1.1, cell * len(classes)), 3.6)
    turn = 90 if margin * len(classes) > side else 0
    columns = max(int((style.WIDEST - margin - 1) / (side + 0.15)), 1)
    for suffix, predictors in style.pages(shares.predictor, columns * int(7.5 / (side + 0.5))):
        figure, _ = style.panels(len(predictors), columns, (side + 0.2, side + 0.45))
        width, height = figure.get_size_inches()
        figure.set_size_inches(min(width + margin + 1, style.WIDEST), height + margin + 0.2)
        _draw_shares(figure, shares[shares.predictor.isin(predictors)], classes, names, turn, words)
        yield Picture(title, name + suffix, figure)


def _draw_shares(
    figure: Figure,
    shares: pd.DataFrame,
    classes: pd.Index,
    names: list[str],
    turn: int,
    words: Glossary,
) -> None:
    K, grid = len(classes), list[Any](figure.axes)
    columns = grid[0].get_gridspec().ncols
    for place, (predictor, rows) in enumerate(shares.groupby("predictor", sort=False)):
        matrix, axes = np.zeros((K, K)), grid[place]
        matrix[classes.get_indexer(rows["class"]), classes.get_indexer(rows.in_set)] = rows.share
        image = axes.imshow(100 * matrix, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        style.entitle(axes, words.predictor(predictor))
        if names:
            axes.set_xticks(range(K), names, rotation=turn)
            axes.set_yticks(range(K), names)
        axes.tick_params(labelleft=place % columns == 0, labelbottom=place + columns >= len(grid))
        if K > MOST_NUMBERED:
            continue
        for (i, j), share in np.ndenumerate(100 * matrix):
            shade = "white" if share > 60 else "black"
            axes.text(
                j, i, f"{share:.0f}", ha="center", va="center", size=style.SMALL_TEXT, color=shade
            )
    figure.colorbar(image, ax=grid, shrink=0.7, aspect=30, label="Share of its rows (%)")
    figure.supxlabel("Class in the set")
    figure.supylabel("True class")
