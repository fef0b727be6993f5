"""The report on a sweep, or any runs side by side: a table, plots against each key, and tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, cycle
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.metrics import statistics
from credal_exp.report.glossary import Glossary, data_of, in_prose, scale_of, spelled
from credal_exp.report.parts import (
    CsvFile,
    Heading,
    Opening,
    Part,
    Picture,
    PrintedTable,
    best_in_rows,
    file_name,
)
from credal_exp.report.ranking import sign_of, tests_table
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import and_list, count_of

FAR_BEHIND = ("ch0", "majority")
PANELS_PER_FIGURE = 6


class Headline(NamedTuple):
    """A task's main file, the columns that name its methods, and the measure to compare them by.

    With no `measure`, it is the runs' utility.
    """

    file: str
    series: tuple[str, ...]
    measure: str | None = None


HEADLINES = {
    "setvalued": Headline("summary", ("predictor",)),
    "alpha": Headline("by_alpha", ("predictor",)),
    "bounds": Headline("summary", ("predictor",), "class_validity"),
    "reject": Headline("summary", ("distance", "score"), "aurc"),
    "sampling": Headline("summary", ("distance", "score"), "mean_accuracy"),
    "ood": Headline("summary", ("ensemble", "score"), "auroc"),
    "deep": Headline("summary", ("ensemble", "distance"), "credal_u65"),
    "predict": Headline("summary", (), "mean_size"),
    "train": Headline("summary", (), "held_out_u65"),
    "decide": Headline("summary", (), "mean_size"),
    "safety": Headline("summary", ("policy",), "helpfulness"),
    "simplex": Headline("members", (), "agrees"),
}


@dataclass(frozen=True, eq=False)
class Sweep:
    """The summary's `rows` that are of one task."""

    run: Run
    task: str
    rows: pd.DataFrame
    words: Glossary

    @property
    def measure(self) -> str:
        """What the runs are compared by."""
        return HEADLINES[self.task].measure or self.run.utility

    @cached_property
    def keys(self) -> list[str]:
        """The keys that differ, without those that only follow from the ones before them."""
        kept: list[str] = []
        for key in self._differing:
            variants = len(self.rows[kept].drop_duplicates()) if kept else 1
            if len(self.rows[[*kept, key]].drop_duplicates()) > variants:
                kept.append(key)
        return kept

    @cached_property
    def values(self) -> pd.DataFrame:
        """The `value` of each variant of the keys, `noise`, `dataset` and `method`."""
        table = self.rows.reindex(columns=[*self.keys, "noise", "dataset"]).fillna({"noise": 0})
        table = table.astype(dict.fromkeys([*self.keys, "dataset"], "str")).fillna("")
        table["method"] = self._methods
        values = self.rows[self.measure].astype(float)
        groups = values.groupby([table[name] for name in table], sort=False)
        return groups.agg("max" if self.task == "alpha" else "mean").rename("value").reset_index()

    @cached_property
    def axes(self) -> list[str]:
        """What the table has a row for. A mean over data sets is comparable only if every variant
        has the same ones."""
        datasets = self.values.groupby([*self.keys, "noise"]).dataset.agg(frozenset)
        axes = [*self.keys, "noise"] if self.values.noise.nunique() > 1 else self.keys
        return axes if axes and datasets.nunique() == 1 else [*axes, "dataset"]

    @cached_property
    def means(self) -> pd.DataFrame:
        """The mean `value` for each of the `axes` and each method."""
        return self.values.groupby([*self.axes, "method"], sort=False).value.mean().reset_index()

    @cached_property
    def tests(self) -> list[pd.DataFrame]:
        """For each noise rate, the tests of each method against itself in another variant, and
        against one that takes its place there."""
        if not self.keys:
            return []
        tests = []
        for noise, rows in self.values.groupby("noise", sort=False):
            variants = {
                self.described(own[self.keys].iloc[0]): sign_of(self.measure)
                * own.pivot_table("value", "dataset", "method", sort=False)
                for _, own in rows.groupby(self.keys, sort=False)
            }
            found = [
                {"noise": noise, "run": a, "method": m, "versus_run": b, "versus": n}
                | statistics.signed_rank(leads)
                for (a, first), (b, second) in combinations(variants.items(), 2)
                for m in first
                for n in second
                if (m == n or (m not in second and n not in first))
                and len(leads := (first[m] - second[n]).dropna()) > 1
            ]
            if found:
                tests.append(statistics.with_holm(pd.DataFrame(found)))
        return tests

    @property
    def _differing(self) -> list[str]:
        own_columns = ("dataset", "noise", *HEADLINES[self.task].series)
        return [key for key in self.run.record["keys"] if key not in own_columns]

    @cached_property
    def series(self) -> list[str]:
        """The columns that tell the methods apart."""
        series = HEADLINES[self.task].series
        return [name for name in series if self.rows[name].nunique() > 1] or list(series[-1:])

    @cached_property
    def _methods(self) -> pd.Series:
        if not self.series:
            return pd.Series(self.measure, self.rows.index)
        return self.rows[self.series].agg(" ".join, axis=1)

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each method's name for readers."""
        first = self.rows.loc[self._methods.drop_duplicates().index, self.series]
        return {
            self._methods[i]: ", ".join(self.words.method(c)(name) for c, name in row.items())
            or self.words.measure(self.measure)
            for i, row in first.iterrows()
        }

    def over(self, n_datasets: int) -> str:
        """Return the words that say what a value was taken over."""
        at_best = " at the best α" if self.task == "alpha" else ""
        return at_best + (f" on average over {n_datasets} data sets" if n_datasets > 1 else "")

    @property
    def title(self) -> str:
        """What the `means` are, in words."""
        along = [k for k in self._differing if k not in self.keys and self.rows[k].nunique() > 1]
        also = f", of runs that also differ in {', '.join(along)}" if along else ""
        n_datasets = 1 if "dataset" in self.axes else self.values.dataset.nunique()
        return f"{self.words.with_unit(self.measure)}{self.over(n_datasets)}{also}"

    def described(self, case: pd.Series) -> str:
        """Return the values of some keys in words."""

        def word(key: str, value: object) -> str:
            if key == "noise":
                return self.words.noise(float(str(value)))
            return str(value) if key in ("dataset", "run") else f"{key}={value}"

        return ", ".join(word(str(key), value) for key, value in case.items())


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of a sweep, or of `task=compare`."""
    summary, tasks = run.table("summary"), run.record["tasks"]
    sweeps = [
        Sweep(run, task, summary[summary.task == task] if len(tasks) > 1 else summary, words)
        for task in tasks
    ]
    keys, runs = run.record["keys"], count_of(len(run.record["runs"]), "run")
    what = f"This compares {runs} of {and_list(f'task={task}' for task in tasks)} on {data_of(run)}"
    what += f", which differ in {and_list(keys)}." if keys else "."
    yield Opening(f"A comparison of {runs}", [what, _outcome(sweeps[0]), _verdict(sweeps[0])])
    for sweep in sweeps:
        yield _table(sweep)
        yield from _pictures(sweep)
    if tested := [sweep for sweep in sweeps if sweep.tests]:
        yield Heading("Which differences are significant")
        yield CsvFile("tests", pd.concat([t for s in tested for t in s.tests], ignore_index=True))
        yield from (_printed_tests(sweep) for sweep in tested)
    yield Heading("The runs")
    cells = words.cells(pd.DataFrame(run.record["runs"]))
    yield PrintedTable("Each run's folder and command", cells, label_columns=2)


def _outcome(sweep: Sweep) -> str:
    """Return a sentence on the best method and variant, at the first noise rate."""
    noise, variant = sweep.values.noise[0], [*sweep.keys, "method"]
    rows = sweep.values[sweep.values.noise == noise]
    shared = rows.pivot_table("value", "dataset", variant, sort=False).dropna()
    if shared.empty:
        return "No data set is in all of them, so no mean can rank them."
    means = shared.mean().rename("value").reset_index()
    best = means.loc[(sign_of(sweep.measure) * means.value).idxmax()]
    whose = [sweep.labels[best.method]] if sweep.series else []
    if sweep.keys:
        whose.append(sweep.described(best[sweep.keys]))
    setting = f" with {sweep.words.noise(noise)}" if sweep.values.noise.nunique() > 1 else ""
    return (
        f"The {'highest' if sign_of(sweep.measure) > 0 else 'lowest'} "
        f"{sweep.words.in_sentence(sweep.measure)}{setting} is "
        f"{in_prose(sweep.measure, best.value)}{sweep.over(len(shared))}"
        + (f", for {' with '.join(whose)}" if whose else "")
        + "."
    )


def _verdict(sweep: Sweep) -> str:
    """Return a sentence on the tests."""
    if not sweep.tests:
        return (
            "There are no paired tests: those are for runs that differ in a setting, and "
            "share two data sets or more."
        )
    n_sets = sweep.values.dataset.nunique()
    needed = statistics.fewest_data_sets(min(map(len, sweep.tests)))
    if n_sets < needed:
        return (
            f"These {n_sets} data sets are too few for the tests to find any difference between "
            f"the runs: that takes at least {needed}."
        )
    sweep.words.explain("significant")
    p = pd.concat(sweep.tests).p_holm
    found = count_of(int((p < statistics.LEVEL).sum()), "significant difference")
    return f"The {count_of(len(p), 'paired test')} over the data sets found {found}."


def _table(sweep: Sweep) -> PrintedTable:
    """Return the `means`, with a column for each method."""
    wide = sweep.means.pivot_table("value", sweep.axes, "method", sort=False)
    values = wide.map(lambda value: spelled(sweep.measure, value)).rename(columns=sweep.labels)
    names = wide.index.to_frame(index=False)
    names = [names[sweep.keys], sweep.words.cells(names.drop(columns=sweep.keys))]
    cells = pd.concat([*names, values.reset_index(drop=True)], axis=1)
    best = best_in_rows(sign_of(sweep.measure) * wide)
    return PrintedTable(sweep.title, cells, "summary", best, len(sweep.axes))


def _pictures(sweep: Sweep) -> Iterator[Picture]:
    """Yield the plots against each key."""
    behind = [sweep.labels[name] for name in FAR_BEHIND if name in sweep.labels]
    aside = (
        f". Only in the table, to keep the scale readable: {', '.join(behind)}" if behind else ""
    )
    means = sweep.means[~sweep.means.method.isin(FAR_BEHIND)]
    for key in sweep.keys or sweep.axes[:1]:
        others = [name for name in sweep.axes if name != key]
        cases = means[others].apply(sweep.described, axis=1) if others else ""
        for suffix, shown in style.pages(means.assign(case=cases).case, PANELS_PER_FIGURE):
            figure = _against(sweep, means.assign(case=cases), shown, key)
            name = file_name(f"{sweep.task}_by_{key}{suffix}")
            yield Picture(f"{sweep.title}, against {key}{aside}", name, figure)


def _printed_tests(sweep: Sweep) -> PrintedTable:
    """Return the table of the tests."""
    tests = pd.concat(sweep.tests, ignore_index=True)
    tests[["method", "versus"]] = tests[["method", "versus"]].map(sweep.labels.get)
    title = f"Paired tests of the {sweep.words.in_sentence(sweep.measure)} between the runs"
    return tests_table(title, tests, sweep.measure, sweep.words)


def _against(sweep: Sweep, means: pd.DataFrame, shown: list[str], key: str) -> Figure:
    """Return a panel for each case, with a line for each method. The key's values are evenly
    spaced, and joined only if they are numbers."""
    ticks = pd.Series(means[key].unique())
    numbers = pd.to_numeric(ticks, errors="coerce")
    ticks = pd.Index(ticks[numbers.sort_values(kind="stable").index])
    names = [f"{100 * t:g}%" if key == "noise" else style.wrapped(str(t), 1.2) for t in ticks]
    slant: Any = {"rotation": 30, "ha": "right"} if len("".join(names)) > 30 else {}
    looks = dict(
        zip(means.method.unique(), zip(cycle(style.MARKERS), cycle(style.DASHES)), strict=False)
    )
    figure, grid = style.panels(len(shown), 2, (3.5, 2.5) if len(looks) <= 8 else (7, 3))
    entries = {}
    for axes, case in zip(grid, shown, strict=True):
        for method, rows in means[means.case == case].groupby("method", sort=False):
            line = pd.Series(rows.value.array, ticks.get_indexer(rows[key])).sort_index()
            marker, dash = looks[method]
            look: Any = {"marker": marker, "linestyle": dash if numbers.notna().any() else "none"}
            (entries[sweep.labels[method]],) = axes.plot(
                scale_of(sweep.measure) * line,
                color=sweep.words.colour(method),
                fillstyle="none",
                **look,
            )
        axes.set_xticks(range(len(ticks)), names, **slant)
        axes.set(
            xlabel=key, ylabel=sweep.words.with_unit(sweep.measure), xlim=(-0.3, len(ticks) - 0.7)
        )
        style.entitle(axes, case)
    style.legend(figure, entries)
    return figure
