"""Which differences between methods are real: the tests' tables, and their diagram."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from credal_exp.report import statistics
from credal_exp.report.parts import Part, Picture, PrintedTable, Sheet, noise_title, printed
from credal_exp.report.style import BLACK, colour, panels


def parts(summary: pd.DataFrame, method: str, measure: str, sign: int = 1) -> Iterator[Part]:
    """Yield the comparison of the methods in the column `method`, over the data sets, if there are
    several of both. `sign` is −1 if a lower `measure` is better."""
    if min(summary.dataset.nunique(), summary[method].nunique()) < 2:
        return
    keys = [key for key in ("noise", "distance") if key in summary]
    cases = summary.groupby(keys, sort=False)
    figure, grid = panels(cases.ngroups, 1, (7, 1 + 0.12 * summary[method].nunique()))
    all_ranks, all_tests = [], []
    for axes, (values, rows) in zip(grid, cases, strict=True):
        case: dict[str, Any] = dict(zip(keys, values, strict=True))
        scores = sign * rows.pivot_table(measure, "dataset", method, sort=False)
        ranks, tests = statistics.mean_ranks(scores), statistics.pairwise(scores)
        p = statistics.friedman(scores)
        _critical_differences(axes, ranks, tests)
        setting = ", ".join([noise_title(values[0]), *values[1:]])
        overall = "" if pd.isna(p) else f" (Friedman's p = {p:.2g})"
        axes.set_title(f"Mean rank over {len(scores)} data sets, {setting}{overall}")
        columns = {method: ranks.index, "mean_rank": ranks.array, "friedman_p": p}
        all_ranks.append(pd.DataFrame(case | columns))
        all_tests.append(pd.DataFrame(case | dict(tests.rename(columns={"predictor": method}))))
    figure.supxlabel(f"A bar joins {method}s that do not differ at {statistics.LEVEL}", fontsize=8)
    yield Picture(f"Critical-difference diagram of {measure}", "critical_difference", figure)
    for name, title, tables, labels in (
        ("ranks", f"Mean ranks by {measure}, and Friedman's test", all_ranks, 1),
        (
            "tests",
            f"Wilcoxon's signed-rank tests of {measure}, with Holm's correction",
            all_tests,
            2,
        ),
    ):
        table = pd.concat(tables, ignore_index=True)
        yield Sheet(name, table)
        yield PrintedTable(title, printed(table, "{:.3g}".format), name, None, len(keys) + labels)


def _critical_differences(axes: Axes, ranks: pd.Series, tests: pd.DataFrame) -> None:
    n, runs = len(ranks), statistics.cliques(list(ranks.index), tests)
    top = 0.5 * len(runs) + 1
    for i, (name, rank) in enumerate(ranks.items()):
        on_left = i < n / 2
        edge, depth = (0.9, top + i) if on_left else (n + 0.1, top + n - 1 - i)
        axes.plot([rank, rank, edge], [0, depth, depth], color=colour(name), clip_on=False)
        side = "right" if on_left else "left"
        axes.text(edge, depth, f" {name} ({rank:.2f}) ", ha=side, va="center")
    for level, run in enumerate(runs, start=1):
        axes.plot(ranks.iloc[list(run)], [0.5 * level] * 2, color=BLACK, linewidth=3)
    axes.set(xlim=(0.9, n + 0.1), ylim=(top + n / 2, 0), xticks=range(1, n + 1), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
