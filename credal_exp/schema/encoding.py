"""From a schema's codes, gaps and any scale to plain numbers, by training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from credal_exp.credal.arrays import Floats, Ints, blocks
from credal_exp.schema.features import Feature
from credal_exp.threads import map_in_threads

MOST_INDICATORS = 32
SAMPLE_ROWS = 512
# Trees work in single precision, and take values within 1e-7 for equal.
LEAST_SPREAD, LEAST_RELATIVE_SPREAD, LARGEST = 1e-3, 1e-4, 1e37


@dataclass(frozen=True, eq=False)
class Rescaling:
    """Shifts and scales the `columns` whose differences single precision would lose."""

    columns: Ints
    centres: Floats
    exponents: Ints

    @classmethod
    def of(cls, X: Floats) -> "Rescaling":
        """Return the rescaling of training rows."""
        ordered = np.sort(X[:: len(X) // SAMPLE_ROWS + 1], axis=0).astype(np.float64)
        last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
        low, middle, high = np.take_along_axis(ordered, np.outer([1, 2, 3], last) // 4, axis=0)
        least, greatest = (f.reduce(X, axis=0).astype(np.float64) for f in (np.fmin, np.fmax))
        spread = np.where(high > low, high / 2 - low / 2, greatest / 2 - least / 2) * 2
        too_fine = spread < np.maximum(LEAST_SPREAD, LEAST_RELATIVE_SPREAD * np.abs(middle))
        too_large = np.maximum(-least, greatest) > LARGEST
        columns = np.flatnonzero((too_fine & (spread > 0)) | too_large)
        exponents = -np.frexp(spread[columns])[1]  # a power of two rounds nothing
        return cls(columns, np.nan_to_num(middle[columns]), exponents.astype(np.intp))

    def __call__(self, X: Floats) -> Floats:
        if not len(self.columns):
            return X
        X = X.astype(np.float64)
        with np.errstate(over="ignore"):
            scaled = np.ldexp(X[:, self.columns] - self.centres, self.exponents.astype(np.int32))
        X[:, self.columns] = scaled.clip(-LARGEST, LARGEST)
        return X


@dataclass(frozen=True, eq=False)
class Indicators:
    """What becomes of a text `column`. The arrays have an entry for a gap, one for an unseen
    category, and then one for each code.

    `places` say which of the indicators is set, or −1. They are in order of frequency, whatever the
    names, and rare categories share the last. If some do, `order` numbers all in sorted order.
    """

    column: int
    places: Ints
    order: Ints

    @classmethod
    def of(cls, X: Floats, column: int) -> "Indicators":
        """Return the indicators of a column of training rows."""
        entries = np.nan_to_num(X[:, column], nan=-2).astype(np.intp) + 2
        seen, first, counts = np.unique(entries, return_index=True, return_counts=True)
        by_frequency = np.lexsort((first, -counts))
        common = np.sort(np.argsort(counts[by_frequency], kind="stable")[-MOST_INDICATORS:])
        places, order = np.full((2, max(seen[-1], 1) + 1), -1)
        places[seen] = len(common)
        places[seen[by_frequency[common]]] = np.arange(len(common))
        order[seen] = np.where(seen > 0, np.arange(len(seen)) - (seen[0] == 0), -2)
        return cls(column, places, order if len(seen) > MOST_INDICATORS + 1 else order[:0])

    def entries(self, X: Floats) -> Ints:
        """Return each row's entry in the arrays."""
        entries = np.nan_to_num(X[:, self.column], nan=-2).astype(np.intp) + 2
        return np.where(entries < len(self.places), entries, 1)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns what a `Schema` gives into numbers without gaps, in single precision.

    First come the columns `numbers`, in which a gap becomes the median, and an indicator of gaps
    for those of them that were `gapped` in training. Then come the `text` columns' `Indicators`.
    """

    numbers: Ints
    rescaling: Rescaling
    medians: Floats
    gapped: Ints
    text: tuple[Indicators, ...]

    @classmethod
    def of(cls, X: Floats, text: Sequence[int] = ()) -> "Encoding":
        """Return the encoding of training rows, whose columns `text` hold categories."""
        numbers = np.setdiff1d(np.arange(X.shape[1]), np.array(text, dtype=np.intp))
        rescaling = Rescaling.of(values := X[:, numbers] if text else X)
        values, columns = rescaling(values), blocks(len(numbers), len(X), 1 << 22)
        medians = np.concatenate([_medians(values[:, own]) for own in columns])
        gapped = np.flatnonzero(np.isnan(values.min(axis=0)))
        indicators = tuple(Indicators.of(X, column) for column in text)
        return cls(numbers, rescaling, medians, gapped, indicators)

    def __call__(self, X: Floats) -> Floats:
        return map_in_threads(lambda rows: self._encoded(X[rows]), len(X), X.shape[1], 1 << 22)

    def _encoded(self, X: Floats) -> Floats:
        values = self.rescaling(X[:, self.numbers] if self.text else X)
        gaps = np.isnan(values)
        values = np.where(gaps, self.medians, values) if gaps.any() else values
        entries = [(column, column.entries(X)) for column in self.text]
        parts = [
            values.clip(-LARGEST, LARGEST),
            gaps[:, self.gapped],
            *(c.places[own, None] == np.arange(c.places.max() + 1) for c, own in entries),
            *(c.order[own, None] for c, own in entries if len(c.order)),
        ]
        return np.hstack(parts, dtype=np.float32)


def encoder_of(features: Sequence[Feature]) -> Callable[[Floats], Encoding]:
    """Return what finds the encoding of training rows with a schema's features."""
    text = tuple(j for j, feature in enumerate(features) if feature.kind == "text")
    return partial(Encoding.of, text=text)


def _medians(values: Floats) -> Floats:
    """Return each column's median, or 0 if it is all gaps."""
    known = len(values) - np.count_nonzero(np.isnan(values), axis=0)
    middle = np.take_along_axis(np.sort(values, axis=0), np.stack([known - 1, known]) // 2, axis=0)
    return np.nan_to_num(middle.astype(np.float64).mean(axis=0))
