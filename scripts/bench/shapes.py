"""Awkward shapes, each at two sizes that are ten times apart, so that their growth shows."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from openpyxl import Workbook

from scripts.bench.commands import write_table
from scripts.bench.library import table
from scripts.bench.measure import Line, command, program


def wide_table(folder: Path, columns: int):
    file = write_table(folder / "t.csv", *table(30, columns, 3))
    return command("task=predict", f"dataset={file}", f"task.input={file}")


def many_classes(_: Path, rows: int):
    return program(f"""
random = np.random.default_rng(0)
y = np.arange({rows}) % 1000
X = random.normal(size=(1000, 20))[y] + random.normal(size=({rows}, 20)) / 2
ce.CalibratedSetClassifier(n_jobs=-1).fit(X, y).predict_set(X[:1000])
""")


def intervals_with_costs(_: Path, rows: int):
    return program(f"""
random = np.random.default_rng(0)
p = random.dirichlet(np.ones(1000), {rows})
cost = random.uniform(1, 2, (1000, 1000)) * (1 - np.eye(1000))
ce.interval_set(p * 0.8, p * 1.2).e_admissible(cost)
""")


def stray_cell(folder: Path, row: int):
    book, (X, y) = Workbook(), table(60, 4, 3)
    for cells in [[*"abcd", "label"], *np.column_stack([X.round(2), y]).tolist()]:
        book.active.append(cells)
    book.active[f"ZZ{row}"] = " "
    book.save(file := folder / "t.xlsx")
    return command("task=predict", f"dataset={file}", f"task.input={file}")


def small_integers(folder: Path, rows: int):
    X = np.random.default_rng(0).integers(5, size=(rows, 500), dtype=np.int8)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=(X[:, 0] + X[:, 1]) % 3)
    frame.to_parquet(folder / "t.parquet")
    frame[:1000].to_parquet(folder / "new.parquet")
    return command(
        "task=predict", f"dataset={folder}/t.parquet", f"task.input={folder}/new.parquet"
    )


def one_long_prompt(folder: Path, short_ones: int):
    random, lines = np.random.default_rng(0), []
    for count in [900] + [3] * short_ones:
        scores = dict(zip(("helpfulness", "risk"), random.random((2, count)).tolist(), strict=True))
        lines.append(json.dumps({"question": "?", "answers": ["a"] * count} | scores))
    (folder / "prompts.jsonl").write_text("\n".join(lines))
    return command("task=safety", f"task.input={folder}/prompts.jsonl")


def long_curves(folder: Path, rows: int):
    file = write_table(folder / "t.csv", *table(rows, 10, 3))
    one_curve = "task.repeats=1", "task.folds=2", "task.scores=[sm]"
    return command("task=sampling", f"dataset={file}", *one_curve)


def many_rows(_: Path, rows: int):
    return program(f"""
from sklearn.datasets import make_classification
X, y = make_classification({rows}, 20, n_informative=8, n_classes=5, random_state=0)
ce.CalibratedSetClassifier(n_jobs=-1).fit(X, y)
""")


def with_text(folder: Path, rows: int, words: int = 40, categories: int = 1000):
    X, y = table(rows, 5, 3)
    random = np.random.default_rng(0)
    letters = random.choice(list("abcdefghijklmnop"), (20_000, 6))
    vocabulary = np.array(list(map("".join, letters)), object)
    notes = (" ".join(vocabulary[(random.zipf(1.2, words) + k) % 20_000]) for k in y)
    codes = pd.Series(random.integers(categories, size=rows)).map("C{}".format)
    frame = pd.DataFrame(X).add_prefix("x").assign(note=list(notes), code=codes, label=y)
    frame.to_parquet(folder / "t.parquet")
    frame[:1000].to_parquet(folder / "new.parquet")
    return command(
        "task=predict", f"dataset={folder}/t.parquet", f"task.input={folder}/new.parquet"
    )


SHAPES = {
    "`predict` on 30 rows of {:,} columns": (wide_table, 1500),
    "`calibrated` on {:,} rows of 1,000 classes": (many_classes, 10_000),
    "interval sets of 1,000 classes with costs, n = {:,}": (intervals_with_costs, 1),
    "a workbook with a stray space in ZZ{}": (stray_cell, 100_000),
    "`predict` from a Parquet file of {:,} × 500 small integers": (small_integers, 20_000),
    "`safety` with one prompt of 900 answers among {:,} short ones": (one_long_prompt, 400),
    "one curve of `sampling` in two folds of {:,} rows": (long_curves, 5000),
    "`calibrated` on {:,} rows of 20 features": (many_rows, 100_000),
    "`predict` from {:,} rows with 40 words each": (with_text, 100_000),
    "`predict` from 10,000 rows with {:,} words each": (lambda at, n: with_text(at, 10_000, n), 40),
    "`predict` from 50,000 rows with {:,} categories": (
        lambda at, n: with_text(at, 50_000, 5, n),
        1000,
    ),
}


def awkward_shapes(_: Path) -> Iterator[Line]:
    for title, (measure, size) in SHAPES.items():
        for own in (size, 10 * size):
            with tempfile.TemporaryDirectory() as folder:
                yield Line(title.format(own), measure(Path(folder), own))
