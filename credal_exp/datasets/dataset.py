"""A classification data set in the form that every tabular task takes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from credal_exp.credal.arrays import Bools, Features, Floats, Ints, blocks
from credal_exp.datasets.catalogue import CATALOGUE
from credal_exp.readers.headers import TrainingFile
from credal_exp.schema.encoding import Encoding, encoder_of
from credal_exp.schema.schema import Schema
from credal_exp.schema.table import Table
from credal_exp.splitting import INDEPENDENT, Dependence


class Conventions(NamedTuple):
    """What new rows are read by: the training rows' schema, their file's look, and their labels."""

    schema: Schema
    file: TrainingFile | None
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    """(n, P) features as the `schema` gives them, and (n,) positions in `labels`.

    `row_numbers` are the rows' places in their source, from 0. `file` is what a file of new
    rows should look like, and `notes` tell the user what was read, and which `identifiers` were
    left out. `is_test` marks the rows of a file that is only for scoring. If it was read for
    predictions, `unlabelled` has any rows without a label, and their places.
    """

    name: str
    source: str
    X: Features
    y: Ints
    labels: tuple[str, ...]
    schema: Schema
    row_numbers: Ints
    file: TrainingFile | None = None
    notes: tuple[str, ...] = ()
    dependence: Dependence = INDEPENDENT
    is_test: Bools | None = None
    identifiers: tuple[str, ...] = ()
    unlabelled: tuple[Table, Ints] | None = None

    @property
    def conventions(self) -> Conventions:
        """What new rows are read by."""
        return Conventions(self.schema, self.file, self.labels)

    @property
    def classes(self) -> Ints:
        """0 to K − 1."""
        return np.arange(len(self.labels))

    @property
    def weights(self) -> Floats:
        """What each row counts for."""
        return self.dependence.row_weights(len(self.y))

    @property
    def is_papers(self) -> bool:
        """Whether it is one of the paper's sets, which keep the paper's protocol."""
        return self.name in CATALOGUE and self.source != "file"

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the rows, whatever their names and their file's format."""
        kinds = [feature.kind for feature in self.schema.features_]
        digest = hashlib.sha256(repr((self.X.shape, kinds)).encode())
        for rows in blocks(*self.X.shape):  # there are many ways to store a NaN
            X = np.asarray(self.X[rows], np.float64)
            digest.update(np.where(np.isnan(X), np.nan, X).tobytes())
        links = self.dependence
        further = links.groups, links.times, self.is_test, links.weights
        for place, array in enumerate((self.y.astype(np.int64), *further)):
            if array is not None:
                digest.update(bytes(place) + np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()

    def encoder(self) -> Callable[[Features], Encoding] | None:
        """Return what makes plain numbers of the features. The paper's sets need nothing."""
        return None if self.is_papers else encoder_of(self.schema.features_)

    def shuffled(self, seed: int) -> Dataset:
        """Return the rows in random order. The authors' files are shuffled already."""
        if self.source == "authors":
            return self
        order = np.random.default_rng(seed).permutation(len(self.y))
        return replace(
            self,
            X=self.X[order],
            y=self.y[order],
            row_numbers=self.row_numbers[order],
            dependence=self.dependence.part(order),
            is_test=None if self.is_test is None else self.is_test[order],
        )

    def record(self) -> dict[str, Any]:
        """Return what `run.json` says of this data set."""
        sizes = {"rows": len(self.y), "features": self.X.shape[1], "classes": len(self.labels)}
        return {"name": self.name, "source": self.source, "digest": self.digest, **sizes}
