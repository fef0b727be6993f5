"""The paper's own work, on the authors' files."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from credal_exp import CredalClassifier, Forest
from credal_exp.credal.deciders import PAPER_GRID
from credal_exp.datasets.sources import load_datasets
from credal_exp.options.reading import ReadOptions
from credal_exp.run.units import Unit
from scripts.bench import alternatives
from scripts.bench.measure import Cost, Line, command, cost, cpu_seconds, per_row
from scripts.plans import units_of

FITS = "scikit-learn growing the same forests"


@dataclass(frozen=True)
class WatchedForest:
    """A forest that keeps the rows of its fits."""

    forest: Forest
    seen: list = field(default_factory=list)

    def grow(self, X, y, classes, dependence):
        self.seen.append((X, y))
        return self.forest.grow(X, y, classes)


def run(units: list[Unit]) -> Cost:
    units[0]()
    return Cost(cpu_seconds(lambda: [unit() for unit in units], budget=0))


def fit_seconds(X, y) -> float:
    return cpu_seconds(partial(alternatives.forest, X, y), budget=0)


def nested_fit_seconds(units: list[Unit]) -> float:
    """Estimate scikit-learn's time for the folds of Table 1, from the first of every ten."""
    splits = [unit.arguments[0].split().training for unit in units[::10]]
    inner = sum(fit_seconds(s.X[len(s.y) // 10 :], s.y[len(s.y) // 10 :]) for s in splits)
    return 100 * inner + 10 * sum(fit_seconds(s.X, s.y) for s in splits)


def protocols(data_dir: Path) -> Iterator[Line]:
    where = f"data_dir={data_dir}"
    units = units_of("experiment=table1", where)
    yield Line("Table 1", run(units), FITS, nested_fit_seconds(units), 12)

    for name in ("wine", "vehicle"):
        units = units_of("experiment=table1", where, f"dataset={name}", "noise=0", "distance=kl")
        split = units[0].arguments[0].split()
        rows = split.training
        members = alternatives.members_of(alternatives.forest(rows.X, rows.y), split.X_test)
        solving = per_row(lambda row: [alternatives.kl_ead(row, a) for a in PAPER_GRID], members, 4)
        theirs = nested_fit_seconds(units) + solving * 10 * len(rows.y) / len(members)
        recipe = "scikit-learn, and SciPy for each row and α"
        yield Line(f"kl-ead on {name}", run(units), recipe, theirs, 300)

    units = units_of("experiment=reject", where, "task.repeats=1")
    splits = [unit.arguments[0].split(reverse=True) for unit in units[::5]]
    theirs = 5 * cpu_seconds(lambda: [alternatives.reject_fold(split) for split in splits])
    yield Line("reject, one repeat", run(units), "vectorised NumPy on scikit-learn", theirs, 15)

    ours = theirs = 0.0
    for unit in units_of(
        "experiment=sampling", where, "task.repeats=1", "task.scores=[sm,robust_sm]"
    )[::5]:
        fold = replace(unit.arguments[0], ensemble=WatchedForest(unit.arguments[0].ensemble))
        ours += cpu_seconds(partial(unit.function, fold, *unit.arguments[1:]), budget=0)
        by_size = sorted(fold.ensemble.seen, key=lambda rows: len(rows[1]))
        sample = [by_size[int(q * len(by_size))] for q in (0.1, 0.3, 0.5, 0.7, 0.9)]
        theirs += len(by_size) * np.mean([fit_seconds(*rows) for rows in sample])
    yield Line("sampling, a fold of each set and noise", Cost(ours), FITS, theirs, 22)


def tuning(data_dir: Path) -> Iterator[Line]:
    datasets = load_datasets(["paper"], "authors", data_dir, ReadOptions())

    def fit_all(alpha: str) -> None:
        for data in datasets:
            CredalClassifier(distance="kl", alpha=alpha, random_state=0).fit(data.X, data.y)

    nested = cpu_seconds(partial(fit_all, "cv"), 3)
    yield Line(
        '`alpha="oob"`, twelve fits', cost(partial(fit_all, "oob")), '`alpha="cv"`', nested, 8
    )


def workers(data_dir: Path) -> Iterator[Line]:
    one, two = (command("experiment=table1", f"data_dir={data_dir}", f"n_jobs={n}") for n in (1, 2))
    yield Line("`experiment=table1`, one worker", one)
    yield Line(
        "`experiment=table1`, two workers", Cost(two.seconds), "one worker", one.seconds, 1.7
    )
