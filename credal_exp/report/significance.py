"""The section on the tests: the critical-difference diagram, the ranks and the tests of pairs."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from credal_exp.evaluation import statistics
from credal_exp.report.glossary import Glossary, spelled
from credal_exp.report.parts import CsvFile, Heading, Part, Picture, PrintedTable
from credal_exp.report.ranking import Ranking, with_error
from credal_exp.report.style import BLACK, WIDEST, colour, entitle, pages, panels, wrapped

TEST_MEASURES = ("wins", "losses", "p", "p_holm")
TALLEST = 8  # inches, for a figure's diagrams together


def parts(rankings: list[Ranking], left_out: str = "") -> Iterator[Part]:
    """Yield the section, if there are several methods. `left_out` ends the diagram's caption."""
    first = rankings[0]
    words, method, (n_sets, n_methods) = first.words, first.method, first.merits.shape
    if n_methods < 2:
        return
    yield Heading("Which leads are significant")
    if n_sets < 2:
        yield from _on_one_data_set(rankings)
        return
    yield f"The tests ask whether one {method} would lead another on other data sets like these."
    height, measure = 0.9 + 0.11 * n_methods, words.in_sentence(first.measure)
    words.measure("mean_rank")
    for suffix, shown in pages(rankings, max(int(TALLEST / height), 1)):
        title = f"Critical-difference diagram of the {method}s' mean ranks by {measure}{left_out}"
        yield Picture(title, f"critical_difference{suffix}", _diagrams(shown, height))

    ranks = pd.concat(map(_ranks, rankings), ignore_index=True)
    yield CsvFile("ranks", ranks)
    cells, title = words.cells(ranks, ("mean_rank", "friedman_p")), f"Mean ranks by {measure}"
    yield PrintedTable(title, cells, "ranks", label_columns=len(first.case) + 1)

    tests = pd.concat((pd.DataFrame(r.case | dict(r.tests)) for r in rankings), ignore_index=True)
    tests = tests.rename(columns={"predictor": method})
    yield CsvFile("tests", tests)
    tests["versus"] = tests.versus.map(first.label)
    yield tests_table(f"Tests of each pair of {method}s by {measure}", tests, first.measure, words)


def _on_one_data_set(rankings: list[Ranking]) -> Iterator[Part]:
    first = rankings[0]
    if not first.has_tests:
        yield "This run is from an earlier release, which had no test for one data set."
        return
    words, method = first.words, first.method
    yield f"The tests ask whether one {method} would lead another on other samples of these data."
    tests = pd.concat((r.tests for r in rankings), ignore_index=True).drop(columns="dataset")
    tests = tests.rename(columns={"predictor": method}).assign(versus=tests.versus.map(first.label))
    title = f"Paired tests of the {method}s by {words.in_sentence(first.measure)}"
    yield tests_table(title, tests, first.measure, words)


def tests_table(title: str, tests: pd.DataFrame, measure: str, words: Glossary) -> PrintedTable:
    """Return tests of a measure, with the significant ones in bold."""
    words.explain("significant")
    labels = tests.columns.get_loc("lead")
    cells = words.cells(tests.drop(columns=["lead", "lead_se"], errors="ignore"), TEST_MEASURES)
    leads = [spelled(measure, lead) for lead in tests.lead]
    if "lead_se" in tests:
        errors = (with_error(measure, error) for error in tests.lead_se)
        leads = [lead + error for lead, error in zip(leads, errors, strict=True)]
    unit = words.with_unit(measure).removeprefix(words.measure(measure))
    cells.insert(labels, words.measure("lead") + unit.replace("%", "% points"), leads)
    bold = pd.DataFrame(False, cells.index, cells.columns[labels:])
    bold.iloc[:, -1] = tests.p_holm < statistics.LEVEL
    return PrintedTable(f"{title}. A significant p is bold.", cells, "tests", bold, labels)


def _ranks(ranking: Ranking) -> pd.DataFrame:
    ranks, p = statistics.mean_ranks(ranking.merits), statistics.friedman(ranking.merits)
    columns = {ranking.method: ranks.index, "mean_rank": ranks.array, "friedman_p": p}
    return pd.DataFrame(ranking.case | columns)


def _diagrams(rankings: list[Ranking], height: float) -> Figure:
    figure, grid = panels(len(rankings), 1, (WIDEST, height))
    for axes, ranking in zip(grid, rankings, strict=True):
        _diagram(axes, ranking)
        entitle(axes, f"Mean rank over {len(ranking.merits)} data sets, with {ranking.setting}")
    first = rankings[0]
    bars = (
        f"A bar joins {first.method}s that the test cannot tell apart (Wilcoxon–Holm, p ≥ "
        f"{statistics.LEVEL}). They need not be equally good."
    )
    figure.supxlabel(wrapped(bars if first.has_power else first.too_few(), WIDEST - 0.3))
    return figure


def _diagram(axes: Axes, ranking: Ranking) -> None:
    ranks = statistics.mean_ranks(ranking.merits)
    n = len(ranks)
    runs = statistics.cliques(list(ranks.index), ranking.tests) if ranking.has_power else []
    top = 0.5 * len(runs) + 1
    for i, (name, rank) in enumerate(ranks.items()):
        on_left = i < n / 2
        edge, depth = (0.9, top + i) if on_left else (n + 0.1, top + n - 1 - i)
        axes.plot([rank, rank, edge], [0, depth, depth], color=colour(name), clip_on=False)
        text = wrapped(f" {ranking.label(name)} ({rank:.2f}) ", WIDEST / 3)
        axes.text(edge, depth, text, ha="right" if on_left else "left", va="center")
    for level, run in enumerate(runs, start=1):
        axes.plot(ranks.iloc[list(run)], [0.5 * level] * 2, color=BLACK, linewidth=3)
    ticks = range(1, n + 1, n // 16 + 1)
    axes.set(xlim=(0.9, n + 0.1), ylim=(top + n / 2, 0), xticks=ticks, yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
