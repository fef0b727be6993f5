"""Every task through the command, in wall time with start-up and report."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from scripts.bench.library import forest_members, table
from scripts.bench.measure import Line, command, process
from scripts.bench.paper import fit_seconds
from scripts.mnist_sample import write_idx

IMPORTS = "import sklearn.ensemble, pandas, numba, matplotlib.pyplot"


def write_table(path: Path, X, y, messy: bool = False) -> Path:
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    if messy:
        frame = frame.mask(np.random.default_rng(0).random(X.shape) < 0.05)
        frame["x0"] = "group " + pd.Series(X[:, 0].round()).astype(str)
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table(frame.assign(label=y)), path, options)
    return path


def tasks(_: Path) -> Iterator[Line]:
    yield Line("a task's `--help`", command("--help"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file, model = write_table(folder / "small.csv", *table(150, 4, 3)), folder / "model"
        small = "task=predict", f"dataset={file}", f"task.input={file}"
        runs = [(command(*small), process("-c", IMPORTS).seconds) for _ in range(4)]
        ours, theirs = map(min, zip(*runs, strict=True))
        yield Line("`task=predict`, 150 rows", ours, "importing its libraries", theirs, 0.625)
        train = "-m", "credal_exp", "task=train", f"dataset={file}", f"out={model}"
        yield Line("`task=train`, 150 rows", process(*train))
        yield Line(
            "`task.from`, 150 rows", command("task=predict", f"task.from={model}", small[-1])
        )
        for n, P in ((100, 4), (2000, 30)):
            X, y = table(n, P, 3)
            file = write_table(folder / "table.csv", X, y, messy=True)
            batches = 77 * n // 100 // (n // 20) + 1
            # How many forests each task grows, and on what share of the rows.
            for call, count, share in (
                ("setvalued", 110, 0.82),
                ("alpha", 10, 0.9),
                ("reject", 100, 0.2),
                (f"sampling task.repeats=1 task.batch={n // 20}", 20 * batches, 0.4),
                ("ood", 15, 0.53),
                ("simplex", 2, 1),
            ):
                ours = command(*f"task={call}".split(), f"dataset={file}", "n_jobs=1")
                theirs = count * fit_seconds(X[: int(share * n)], y[: int(share * n)])
                what = f"`task={call.split()[0]}`, {n:,} × {P} with text and gaps"
                # A task of a few forests is all start-up, which has no alternative to compare with.
                yield (
                    Line(what, ours, "scikit-learn's fits", theirs)
                    if count >= 100
                    else Line(what, ours)
                )

        np.save(folder / "members.npy", forest_members(10_000, 100, 10))
        decide = "task=decide", f"task.input={folder / 'members.npy'}", "task.alpha=0.3"
        yield Line("`task=decide`, (10000, 100, 10)", command(*decide))
        yield Line("`task=safety`, the example", command("task=safety"))

        random = np.random.default_rng(0)
        (folder / "mnist").mkdir()
        for prefix in ("train", "t10k"):
            write_idx(
                folder / f"mnist/{prefix}-images-idx3-ubyte",
                random.integers(256, size=(2000, 28, 28)),
            )
            write_idx(folder / f"mnist/{prefix}-labels-idx1-ubyte", random.integers(10, size=2000))
        deep = "task=deep", "dataset=mnist", "ensemble=mc_dropout", "ensemble.epochs=1"
        yield Line("`task=deep`, 2,000 images, one epoch", command(*deep, f"data_dir={folder}"))


def large_files(_: Path) -> Iterator[Line]:
    X, y = table(1_100_000, 50, 5)
    with tempfile.TemporaryDirectory() as folder:
        train = write_table(Path(folder, "train.csv"), X[:100_000], y[:100_000])
        new = write_table(Path(folder, "new.csv"), X[100_000:], y[100_000:])
        for option in ("task.model=calibrated", "task.tuning=oob"):
            ours = command("task=predict", f"dataset={train}", f"task.input={new}", option)
            yield Line(f"`task=predict {option}`, 100,000 × 50, a million new rows", ours)
