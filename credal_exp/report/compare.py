"""A sweep, or any runs side by side: a table, a plot against each key, and paired tests."""

from collections.abc import Iterator
from itertools import combinations, cycle
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report import statistics
from credal_exp.report.parts import (
    Part,
    Picture,
    PrintedTable,
    Sheet,
    file_name,
    noise_title,
    per_cent,
    printed,
)
from credal_exp.report.style import DASHES, MARKERS, colour, legend, pages, panels
from credal_exp.run.stored import Run


class Headline(NamedTuple):
    """A task's main file, the columns that name its methods, and the measure to compare them by.

    With no `measure`, it is the runs' utility. `sign` is −1 where lower is better.
    """

    file: str
    series: tuple[str, ...]
    measure: str | None = None
    sign: int = 1
    in_per_cent: bool = True


HEADLINES = {
    "setvalued": Headline("summary", ("predictor",)),
    "alpha": Headline("by_alpha", ("predictor",)),
    "reject": Headline("summary", ("distance", "score"), "aurc", -1),
    "sampling": Headline("summary", ("distance", "score"), "mean_accuracy"),
    "ood": Headline("summary", ("ensemble", "score"), "auroc"),
    "deep": Headline("summary", ("ensemble", "distance"), "credal_u65"),
    "predict": Headline("summary", (), "mean_size", -1, in_per_cent=False),
    "train": Headline("summary", (), "held_out_u65"),
    "decide": Headline("summary", (), "mean_size", -1, in_per_cent=False),
    "safety": Headline("summary", ("policy",), "helpfulness", in_per_cent=False),
    "simplex": Headline("members", (), "agrees"),
}


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of a sweep, or of `task=compare`."""
    summary, tests = run.table("summary"), []
    for task in run.record["tasks"]:
        headline, rows = HEADLINES[task], summary
        rows = rows[rows.task == task] if len(run.record["tasks"]) > 1 else rows
        measure = headline.measure or run.utility
        differing = [key for key in run.record["keys"] if key not in headline.series]
        keys = _telling_keys(rows, differing)
        along = [key for key in differing if key not in keys and rows[key].nunique() > 1]
        values = _values(rows, headline, measure, keys)
        title = f"{measure}{' in %' * headline.in_per_cent}" + " at the best α" * (task == "alpha")
        yield from _table_and_plots(values, keys, along, title, headline, task)
        tests += _paired_tests(values, keys, headline.sign)
    if tests:
        table = pd.concat(tests, ignore_index=True)
        yield Sheet("tests", table)
        title = "Wilcoxon's signed-rank tests over the shared data sets, with Holm's correction"
        yield PrintedTable(title, printed(table, "{:.3g}".format), "tests", label_columns=5)
    else:
        yield "There are no paired tests: those need two runs that share two data sets or more."
    yield PrintedTable("The runs", printed(pd.DataFrame(run.record["runs"])), label_columns=2)


def _telling_keys(rows: pd.DataFrame, keys: list[str]) -> list[str]:
    """Return the keys without those that only follow from the ones before them."""
    kept: list[str] = []
    for key in keys:
        if len(rows[[*kept, key]].drop_duplicates()) > max(
            len(rows[kept].drop_duplicates()) * bool(kept), 1
        ):
            kept.append(key)
    return kept


def _values(rows: pd.DataFrame, headline: Headline, measure: str, keys: list[str]) -> pd.DataFrame:
    """Return the `value` of each variant of the keys, `noise`, `dataset` and `method`."""
    series = [name for name in headline.series if rows[name].nunique() > 1] or headline.series[-1:]
    table = rows.reindex(columns=[*keys, "noise", "dataset"]).fillna({"noise": 0})
    table = table.astype(dict.fromkeys([*keys, "dataset"], "str")).fillna("")
    table["method"] = rows[list(series)].agg(" ".join, axis=1) if series else measure
    groups = rows[measure].astype(float).groupby([table[name] for name in table], sort=False)
    return (
        groups.agg("max" if headline.file == "by_alpha" else "mean").rename("value").reset_index()
    )


def _table_and_plots(
    values: pd.DataFrame,
    keys: list[str],
    along: list[str],
    title: str,
    headline: Headline,
    task: str,
) -> Iterator[Part]:
    """Yield the table and plots against `keys`. The keys `along` change together with those."""
    # A mean over data sets is comparable only if every variant has the same ones.
    datasets = values.groupby([*keys, "noise"]).dataset.agg(frozenset)
    is_averaged = datasets.nunique() == 1 and (bool(keys) or values.noise.nunique() > 1)
    axes = [*keys, *["noise"] * (values.noise.nunique() > 1), *["dataset"] * (not is_averaged)]
    means = values.groupby([*axes, "method"], sort=False).value.mean().reset_index()
    if is_averaged and (count := len(datasets.iloc[0])) > 1:
        title += f", averaged over {count} data sets"
    if along:
        title += f", of runs that also differ in {', '.join(along)}"

    wide = means.pivot_table("value", axes, "method", sort=False).rename_axis(columns=None)
    score = headline.sign * wide.round(4)
    best = score.eq(score.max(axis=1), axis=0).reset_index(drop=True) & (wide.shape[1] > 1)
    cells = printed(wide, per_cent if headline.in_per_cent else "{:.4g}".format)
    cells = pd.concat(
        [printed(wide.index.to_frame(index=False)), cells.reset_index(drop=True)], axis=1
    )
    yield PrintedTable(title, cells, "summary", best, len(axes))

    means["value"] *= 100 if headline.in_per_cent else 1
    behind = [name for name in ("ch0", "majority") if name in wide]
    aside = f". Far below the others, and only in the table: {', '.join(behind)}" * bool(behind)
    means = means[~means.method.isin(behind)]
    for key in keys or axes[:1]:
        others = [name for name in axes if name != key]
        cases = means[others].apply(_described, axis=1) if others else pd.Series("", means.index)
        for suffix, shown in pages(cases):
            figure = _against(means, cases, shown, key, title.partition(",")[0])
            name = file_name(f"{task}_by_{key}{suffix}")
            yield Picture(f"{title}, against {key}{aside}", name, figure)


def _described(case: pd.Series) -> str:
    def word(key: str, value: object) -> str:
        if key == "noise":
            return noise_title(float(str(value)))
        return str(value) if key in ("dataset", "run") else f"{key}={value}"

    return ", ".join(word(str(key), value) for key, value in case.items())


def _against(
    means: pd.DataFrame, cases: pd.Series, shown: list[str], key: str, label: str
) -> Figure:
    """Return a panel for each case, with a line for each method. The key's values are evenly
    spaced, and joined only if they are numbers."""
    ticks = pd.Series(means[key].unique())
    numbers = pd.to_numeric(ticks, errors="coerce")
    ticks = pd.Index(ticks[numbers.sort_values(kind="stable").index])
    looks = dict(zip(means.method.unique(), zip(cycle(MARKERS), cycle(DASHES)), strict=False))
    figure, grid = panels(len(shown), 2, (3.5, 3))
    entries = {}
    for axes, case in zip(grid, shown, strict=True):
        for method, rows in means[cases == case].groupby("method", sort=False):
            line = pd.Series(rows.value.array, ticks.get_indexer(rows[key])).sort_index()
            marker, dash = looks[method]
            look: Any = {"marker": marker, "linestyle": dash if numbers.notna().any() else "none"}
            (entries[method],) = axes.plot(line, color=colour(method), fillstyle="none", **look)
        names = [str(tick) for tick in ticks]
        slant: Any = {"rotation": 30, "ha": "right"} if len("".join(names)) > 30 else {}
        axes.set_xticks(range(len(ticks)), names, **slant)
        axes.set(title=case, xlabel=key, ylabel=label, xlim=(-0.3, len(ticks) - 0.7))
    legend(figure, entries)
    return figure


def _paired_tests(values: pd.DataFrame, keys: list[str], sign: int) -> list[pd.DataFrame]:
    """Test each method against itself in another variant, and against one that takes its place."""
    tests = []
    for noise, rows in values.groupby("noise", sort=False) if keys else ():
        variants = {
            _described(own[keys].iloc[0]): own.pivot_table("value", "dataset", "method", sort=False)
            for _, own in rows.groupby(keys, sort=False)
        }
        found = [
            {"noise": noise, "run": a, "method": m, "versus_run": b, "versus": n}
            | statistics.signed_rank(leads)
            for (a, first), (b, second) in combinations(variants.items(), 2)
            for m in first
            for n in second
            if (m == n or (m not in second and n not in first))
            and len(leads := sign * (first[m] - second[n]).dropna()) > 1
        ]
        tests += [statistics.with_holm(pd.DataFrame(found))] if found else []
    return tests
