"""Image data sets, from IDX files in `data_dir` or from OpenML."""

import gzip
import hashlib
import io
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credal_exp.credal.arrays import Ints
from credal_exp.datasets.downloads import DownloadError, openml_table
from credal_exp.errors import UserError

N_CLASSES = 10


class ImageEntry(NamedTuple):
    """An OpenML id, the standard split's sizes, and whether a mirror image keeps its class."""

    openml: int
    shape: tuple[int, int, int]
    n_train: int
    n_test: int
    symmetric: bool


IMAGE_SETS = {
    "fashion_mnist": ImageEntry(40996, (1, 28, 28), 60_000, 10_000, symmetric=True),
    "cifar10": ImageEntry(40927, (3, 32, 32), 50_000, 10_000, symmetric=True),
    "mnist": ImageEntry(554, (1, 28, 28), 60_000, 10_000, symmetric=False),
}


class Images(NamedTuple):
    """One split: (n, channels, height, width) bytes, and (n,) classes."""

    name: str
    source: str
    pixels: NDArray[np.uint8]
    y: Ints

    def part(self, rows: slice) -> Images:
        """Return some of the images."""
        return self._replace(pixels=self.pixels[rows], y=self.y[rows])

    def record(self) -> dict[str, Any]:
        """Return what `run.json` says of these images."""
        digest = hashlib.sha256(self.pixels.tobytes() + self.y.tobytes()).hexdigest()
        return {"name": self.name, "source": self.source, "digest": digest, "rows": len(self.y)}


def load_images(name: str, split: str, data_dir: Path) -> Images:
    """Return the `train` or `test` split of a data set."""
    entry, prefix = IMAGE_SETS[name], "train" if split == "train" else "t10k"
    # MNIST and Fashion-MNIST name their files alike, so the folder has to say which they are.
    spellings = (name, name.replace("_", "-"))
    folders = (
        [data_dir] if data_dir.name.lower() in spellings else [data_dir / s for s in spellings]
    )
    for folder in folders:
        if found := sorted(folder.glob(f"{prefix}-images*-ubyte*")):
            pixels = _read_idx(found[0])
            y = _read_idx(min(folder.glob(f"{prefix}-labels*-ubyte*"), default=folder / "labels"))
            if pixels.size != len(y) * math.prod(entry.shape) or y.max() >= N_CLASSES:
                raise UserError(
                    f"{found[0]} and its labels do not fit {name}'s shape {entry.shape}"
                )
            return Images(name, f"idx {split}", pixels.reshape(-1, *entry.shape), y.astype(np.intp))

    def check(table: pd.DataFrame) -> None:
        expected = (entry.n_train + entry.n_test, math.prod(entry.shape) + 1)
        if table.shape != expected:
            raise DownloadError(f"OpenML's {name} has the shape {table.shape}, not {expected}")

    try:
        table = openml_table(entry.openml, data_dir, check, _read_pixel_arff).to_numpy()
    except DownloadError as error:
        raise DownloadError(f"{error}. IDX files in {folders[0]} would serve too") from error
    rows = table[: entry.n_train] if split == "train" else table[entry.n_train :]
    pixels = np.ascontiguousarray(rows[:, :-1]).reshape(-1, *entry.shape)
    return Images(name, f"openml {split}", pixels, rows[:, -1].astype(np.intp))


def _read_idx(path: Path) -> NDArray[np.uint8]:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (OSError, EOFError, ValueError, IndexError) as error:
        raise UserError(f"{path} is not a whole IDX file: {error}") from error


def _read_pixel_arff(content: bytes) -> pd.DataFrame:
    """Read straight into bytes: an ARFF parser would hold each pixel as a Python float."""
    with io.TextIOWrapper(io.BytesIO(content), "utf-8") as file:
        names = []
        while not (line := file.readline() or "@data").lower().startswith("@data"):
            if line.lower().startswith("@attr"):
                names.append(line.split()[1].strip("'\""))
        return pd.read_csv(file, names=names, dtype=np.uint8, comment="%")
