"""Methods side by side over data sets: their scores, and which leads are significant."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from credal_exp.metrics import statistics
from credal_exp.report.glossary import Glossary, begun_with, in_prose, sentence, spelled
from credal_exp.report.parts import CsvFile, Heading, Part, Picture, PrintedTable, best_in_rows
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import and_list, count_of

LOWER_IS_BETTER = ("aurc", "mean_cost", "mean_size")
TEST_MEASURES = ("wins", "losses", "p", "p_holm")
TALLEST = 8  # inches, for a figure's diagrams together


@dataclass(frozen=True, eq=False)
class Ranking:
    """One `measure` of the methods in the column `method` of some `rows`, which have one `case`:
    the same noise, and any distance. `paired` has any tests of that case on single data sets.
    With `against`, only the pairs that have that method are tested."""

    rows: pd.DataFrame
    method: str
    measure: str
    case: dict[str, Any]
    words: Glossary
    paired: pd.DataFrame | None = None
    against: str | None = None

    @classmethod
    def of_each_case(
        cls,
        summary: pd.DataFrame,
        method: str,
        measure: str,
        words: Glossary,
        paired: pd.DataFrame | None = None,
        against: str | None = None,
    ) -> list[Ranking]:
        """Return the rankings of a run's summary."""
        keys = [key for key in ("noise", "distance") if key in summary]
        tests = {} if paired is None else dict(iter(paired.groupby(keys)))
        rankings = []
        for values, rows in summary.groupby(keys, sort=False):
            case = dict(zip(keys, values, strict=True))
            rankings.append(cls(rows, method, measure, case, words, tests.get(values), against))
        return rankings

    @property
    def setting(self) -> str:
        """The case, as the end of a title."""
        return self.words.setting(self.case["noise"], self.case.get("distance"))

    @cached_property
    def merits(self) -> pd.DataFrame:
        """The measure for each data set and method, turned so that greater is better."""
        return sign_of(self.measure) * self.wide(self.measure)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The test of each pair of methods: over the data sets, or else on the only one."""
        if len(self.merits) == 1 and self.paired is not None:
            tests = self.paired.rename(columns={self.method: "predictor"})
            rank = self._order.index
            return tests.sort_values(["predictor", "versus"], key=lambda names: names.map(rank))
        return statistics.pairwise(self.merits, self.against)

    @property
    def best(self) -> str:
        """The method with the best mean."""
        return self._order[0]

    @property
    def tested(self) -> str:
        """The method whose leads are reported."""
        return self.against or self.best

    @property
    def has_tests(self) -> bool:
        """Whether there are several methods, and a way to test them."""
        n_sets, n_methods = self.merits.shape
        return n_methods > 1 and (n_sets > 1 or self.paired is not None)

    @property
    def has_power(self) -> bool:
        """Whether a test can be significant, which one over a few data sets cannot."""
        return self.has_tests and not 1 < len(self.merits) < self._fewest_data_sets

    def label(self, name: str) -> str:
        """Return a method's name for readers."""
        return self.words.method(self.method)(name)

    def wide(self, column: str) -> pd.DataFrame:
        """Return a column's values, with a row for each data set and a column for each method."""
        table = self.rows.pivot(index="dataset", columns=self.method, values=column)
        return table.loc[self.rows.dataset.unique(), self.rows[self.method].unique()]

    def cells(self, column: str, like: str | None = None) -> pd.DataFrame:
        """Return `wide` as text, spelled `like` some measure, and in a last row any mean."""
        return _with_mean(self.wide(column)).map(lambda value: spelled(like or column, value))

    def printed(
        self, title: str, cells: pd.DataFrame, name: str, bold: pd.DataFrame | None = None
    ) -> PrintedTable:
        """Return a table of `cells` in the layout of `wide`."""
        cells = cells.rename(columns=self.label).rename_axis(index="Data set", columns=None)
        return PrintedTable(title, cells.reset_index(allow_duplicates=True), name, bold)

    def table(self, name: str, with_errors: bool = False) -> PrintedTable:
        """Return the measure's table, perhaps with standard errors and marks of significance."""
        cells, title = self.cells(self.measure), self.words.with_unit(self.measure)
        if with_errors:
            self.words.explain("standard error")
            errors = self.wide(f"{self.measure}_se").map(lambda e: with_error(self.measure, e))
            cells.iloc[: len(errors)] += errors.to_numpy()
            title += " ± one standard error"
        title += f"{self.setting}."
        title += " The best of each row is bold." if cells.shape[1] > 1 else ""
        if with_errors and self.has_power:
            self.words.explain("significant")
            cells.iloc[-1] += [("†" if method in self._behind else "") for method in cells]
            title += f" † marks a significant lead of {self.label(self.tested)}."
        if blind := [method for method in cells if method in self.words.without_costs]:
            title += f" These did not see the costs: {', '.join(map(self.label, blind))}."
        return self.printed(title, cells, name, best_in_rows(_with_mean(self.merits)))

    def outcome(self) -> str:
        """Return the clause that names the best two methods, and their scores."""
        means, label = self.wide(self.measure).mean(), self.words.in_sentence(self.measure)
        first, *others = ((self.label(m), in_prose(self.measure, means[m])) for m in self._order)
        where = " on average" if len(self.merits) > 1 else ""
        if not others:
            return begun_with(self.setting, f"the {label} of {first[0]} is {first[1]}{where}")
        return begun_with(
            self.setting,
            f"{first[0]} has the best {label}{where} ({first[1]}), "
            f"and {others[0][0]} is next ({others[0][1]})",
        )

    def verdict(self) -> str:
        """Return a sentence on the significance of the best method's leads."""
        if not self.has_power:
            return self.too_few()
        self.words.explain("significant")
        behind, tested = self._behind, self.label(self.tested)
        if not behind:
            clause = f"no lead of {tested} is significant"
        elif len(behind) == len(self._order) - 1:
            clause = f"every lead of {tested} is significant"
        else:
            clause = f"the lead of {tested} is significant only over {self._names(behind)}"
        text = sentence(begun_with(self.words.setting(self.case["noise"]), clause))
        if ahead := list(self.significant.predictor[self.significant.versus == self.tested]):
            text += f" It is significantly behind {self._names(ahead)}."
        return text

    def _names(self, methods: list[str]) -> str:
        if len(methods) > 4:
            return count_of(len(methods), self.method)
        return and_list(map(self.label, methods))

    def too_few(self) -> str:
        """Return the sentence for a test that has no power."""
        n, k = self.merits.shape
        return (
            f"These {n} data sets are too few for the test to find any difference among "
            f"{k} {self.method}s: that takes at least {self._fewest_data_sets}."
        )

    @cached_property
    def _order(self) -> list[str]:
        return list(self.merits.mean().sort_values(ascending=False, kind="stable").index)

    @property
    def _fewest_data_sets(self) -> int:
        return statistics.fewest_data_sets(len(statistics.pairs_among(self.merits, self.against)))

    @property
    def significant(self) -> pd.DataFrame:
        """The tests that are."""
        return self.tests[self.tests.p_holm < statistics.LEVEL]

    @property
    def _behind(self) -> list[str]:
        return list(self.significant.versus[self.significant.predictor == self.tested])


def with_error(measure: str, error: float) -> str:
    """Return what follows a value that has this standard error."""
    return "" if pd.isna(error) else f" ± {spelled(measure, error)}"


def paired_tests(run: Run) -> pd.DataFrame | None:
    """Return a run's tests on single data sets, unless it is from a release that had none."""
    return run.table("paired") if run.has("paired.csv") else None


def findings(rankings: list[Ranking]) -> list[str]:
    """Return one or two sentences on what came out: in the first case, and at the last noise."""
    first = rankings[0]
    alike = [r for r in rankings if r.case.get("distance") == first.case.get("distance")]
    outcomes = "; ".join(ranking.outcome() for ranking in dict.fromkeys([first, alike[-1]]))
    return [sentence(outcomes), first.verdict()] if first.has_tests else [sentence(outcomes)]


def sign_of(measure: str) -> int:
    """Return −1 if less of a measure is better, and else 1."""
    return -1 if measure in LOWER_IS_BETTER else 1


def _with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean().to_frame("mean").T]) if len(table) > 1 else table


def significance_parts(rankings: list[Ranking], left_out: str = "") -> Iterator[Part]:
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
    for suffix, shown in style.pages(rankings, max(int(TALLEST / height), 1)):
        title = f"Critical-difference diagram of the {method}s' mean ranks by {measure}{left_out}"
        yield Picture(title, f"critical_difference{suffix}", _diagrams(shown, height))

    ranks = pd.concat(map(_ranks, rankings), ignore_index=True)
    yield CsvFile("ranks", ranks)
    cells, title = words.cells(ranks, ("mean_rank", "friedman_p")), f"Mean ranks by {measure}"
    yield PrintedTable(title, cells, "ranks", label_columns=cells.shape[1] - 2)

    tests = pd.concat((pd.DataFrame(r.case | dict(r.tests)) for r in rankings), ignore_index=True)
    tests = tests.rename(columns={"predictor": method})
    yield CsvFile("tests", tests)
    tests["versus"] = tests.versus.map(first.label)
    pairs = (
        f"{first.label(first.against)} against each other {method}"
        if first.against
        else f"each pair of {method}s"
    )
    yield tests_table(f"Tests of {pairs} by {measure}", tests, first.measure, words)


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
    labels = words.cells(tests.loc[:0, :"lead"]).shape[1] - 1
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
    figure, grid = style.panels(len(rankings), 1, (style.WIDEST, height))
    for axes, ranking in zip(grid, rankings, strict=True):
        _diagram(axes, ranking)
        style.entitle(axes, f"Mean rank over {len(ranking.merits)} data sets{ranking.setting}")
    first = rankings[0]
    bars = (
        f"A bar joins {first.method}s that the test cannot tell apart (Wilcoxon–Holm, p ≥ "
        f"{statistics.LEVEL}). They need not be equally good."
    )
    if first.against:
        bars = (
            f"† differs from {first.label(first.against)} (Wilcoxon–Holm, p < {statistics.LEVEL})."
        )
    figure.supxlabel(
        style.wrapped(bars if first.has_power else first.too_few(), style.WIDEST - 0.3)
    )
    return figure


def _diagram(axes: Axes, ranking: Ranking) -> None:
    ranks = statistics.mean_ranks(ranking.merits)
    n, has_bars = len(ranks), ranking.has_power and not ranking.against
    runs = statistics.cliques(list(ranks.index), ranking.tests) if has_bars else []
    marked = {*ranking.significant.predictor, *ranking.significant.versus} - {ranking.against}
    top = 0.5 * len(runs) + 1
    for i, (name, rank) in enumerate(ranks.items()):
        on_left = i < n / 2
        edge, depth = (0.9, top + i) if on_left else (n + 0.1, top + n - 1 - i)
        axes.plot(
            [rank, rank, edge], [0, depth, depth], color=ranking.words.colour(name), clip_on=False
        )
        mark = "†" if ranking.against and name in marked else ""
        text = style.wrapped(f" {ranking.label(name)}{mark} ({rank:.2f}) ", style.WIDEST / 3)
        axes.text(edge, depth, text, ha="right" if on_left else "left", va="center")
    for level, run in enumerate(runs, start=1):
        axes.plot(ranks.iloc[list(run)], [0.5 * level] * 2, color=style.BLACK, linewidth=3)
    ticks = range(1, n + 1, n // 16 + 1)
    axes.set(xlim=(0.9, n + 0.1), ylim=(top + n / 2, 0), xticks=ticks, yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
