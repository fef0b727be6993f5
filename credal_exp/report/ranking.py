"""Which differences between predictors are real: the tests' tables, and their diagram."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from credal_exp.report import statistics
from credal_exp.report.parts import Part, Picture, Sheet, Table, noise_title, printed
from credal_exp.report.style import BLACK, colour, panels


def parts(u65_by_noise: dict[float, pd.DataFrame]) -> Iterator[Part]:
    """Yield the comparison of the predictors, from tables with a row for each data set."""
    n_predictors = next(iter(u65_by_noise.values())).shape[1]
    figure, grid = panels(len(u65_by_noise), 1, (7, 1 + 0.12 * n_predictors))
    all_ranks, all_tests = [], []
    for axes, (noise, u65) in zip(grid, u65_by_noise.items(), strict=True):
        ranks, tests, p = (
            statistics.mean_ranks(u65),
            statistics.pairwise(u65),
            statistics.friedman(u65),
        )
        _critical_differences(axes, ranks, tests)
        axes.set_title(
            f"Mean rank over {len(u65)} data sets, {noise_title(noise)} (Friedman's p = {p:.2g})"
        )
        columns = {"predictor": ranks.index, "mean_rank": ranks.array, "friedman_p": p}
        all_ranks.append(pd.DataFrame({"noise": noise, **columns}))
        all_tests.append(tests.assign(noise=noise)[["noise", *tests.columns]])
    figure.supxlabel(f"A bar joins predictors that do not differ at {statistics.LEVEL}", fontsize=8)
    yield Picture("Critical-difference diagram of u65", "critical_difference", figure)
    for name, title, tables, labels in (
        ("ranks", "Mean ranks by u65, and Friedman's test", all_ranks, 2),
        ("tests", "Wilcoxon's signed-rank tests of u65, with Holm's correction", all_tests, 3),
    ):
        table = pd.concat(tables, ignore_index=True)
        yield Sheet(name, table)
        yield Table(title, printed(table, "{:.3g}".format), label_columns=labels)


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
