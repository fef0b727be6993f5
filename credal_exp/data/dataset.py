"""A classification data set in the form that every tabular task takes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credal_exp.credal.arrays import Floats, Ints


@dataclass(frozen=True)
class Feature:
    """A column. A `text` one is stored as positions in `categories`, a `date` one as days."""

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """(n, P) features, with NaN for a gap, and (n,) positions in `labels`.

    `row_numbers` are the rows' places in their source, from 0. `notes` tell the user what was
    read.
    """

    name: str
    source: str
    X: Floats
    y: Ints
    labels: tuple[str, ...]
    features: tuple[Feature, ...]
    row_numbers: Ints
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> Ints:
        """0 to K − 1."""
        return np.arange(len(self.labels))

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of all that results depend on, which excludes names and the file's format."""
        digest = hashlib.sha256(repr((self.X.shape, [f.kind for f in self.features])).encode())
        for array in (self.X, self.y.astype(np.int64)):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def shuffled(self, seed: int) -> "Dataset":
        """Return the rows in random order. The authors' files are shuffled already."""
        if self.source == "authors":
            return self
        order = np.random.default_rng(seed).permutation(len(self.y))
        return replace(self, X=self.X[order], y=self.y[order], row_numbers=self.row_numbers[order])

    def record(self) -> dict[str, Any]:
        """Return what `run.json` says of this data set."""
        sizes = {"rows": len(self.y), "features": len(self.features), "classes": len(self.labels)}
        return {"name": self.name, "source": self.source, "digest": self.digest, **sizes}


def sorted_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct labels in order: by value if all are numbers, else as text."""
    distinct = sorted(set(labels))
    values = pd.to_numeric(pd.Series(distinct), errors="coerce")
    order = range(len(distinct)) if values.isna().any() else np.argsort(values, kind="stable")
    return tuple(distinct[i] for i in order)


def label_codes(column: pd.Series) -> tuple[NDArray[np.intp], tuple[str, ...]]:
    """Return each row's class, and the classes' labels."""
    labels = sorted_labels(column.unique())
    return pd.Index(labels).get_indexer(column), labels
