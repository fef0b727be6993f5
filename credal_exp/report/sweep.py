"""The numbers of runs side by side: each variant's means, and the tests between variants."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from credal_exp.evaluation import statistics
from credal_exp.report.glossary import Glossary
from credal_exp.report.ranking import sign_of
from credal_exp.run.stored import Run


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
        axes = [*self.keys, *["noise"] * (self.values.noise.nunique() > 1)]
        return axes if axes and datasets.nunique() == 1 else [*axes, "dataset"]

    @cached_property
    def means(self) -> pd.DataFrame:
        """The mean `value` for each of the `axes` and each method."""
        return self.values.groupby([*self.axes, "method"], sort=False).value.mean().reset_index()

    @cached_property
    def tests(self) -> list[pd.DataFrame]:
        """For each noise rate, the tests of each method against itself in another variant, and
        against one that takes its place there."""
        tests = []
        for noise, rows in self.values.groupby("noise", sort=False) if self.keys else ():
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
            tests += [statistics.with_holm(pd.DataFrame(found))] if found else []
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
