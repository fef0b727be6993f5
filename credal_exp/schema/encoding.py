"""From a schema's codes, gaps and any scale to plain numbers, by training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from credal_exp.credal.arrays import Features, Floats, Ints, blocks
from credal_exp.rows import WithText, numbers_of
from credal_exp.schema.dates import MINUTES_PER_DAY
from credal_exp.schema.features import MANY_VALUES, Feature
from credal_exp.threads import map_in_threads
from credal_exp.words import WordWeights, main_directions

GAP = -1  # as a code
WORD_DIRECTIONS, WORD_SAMPLE_ROWS = 24, 4096
SAMPLE_ROWS = 512
# Trees work in single precision, and take values within 1e-7 for equal.
LEAST_SPREAD, LEAST_RELATIVE_SPREAD, LARGEST = 1e-3, 1e-4, 1e37
SECONDS_PER_DAY, DAYS_PER_YEAR = 86_400, 365.2425
# Each is a function of the seconds since 2000, which began on a Saturday.
DATE_PARTS: dict[str, Callable[[Floats], Floats]] = {
    "weekday": lambda seconds: (seconds // SECONDS_PER_DAY + 5) % 7,
    "time of day": lambda seconds: seconds % SECONDS_PER_DAY / 3600,
    "season": lambda seconds: seconds // SECONDS_PER_DAY % DAYS_PER_YEAR // 1,
}


@dataclass(frozen=True, eq=False)
class Rescaling:
    """Shifts and scales the `columns` whose differences single precision would lose."""

    columns: Ints
    centres: Floats
    exponents: Ints

    @classmethod
    def of(cls, X: Floats) -> Rescaling:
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
class Lookup:
    """What becomes of a text `column`: a row of the `table` for each of some sorted `codes`, and a
    last one for all others."""

    column: int
    codes: Floats
    table: NDArray[np.float32]

    @classmethod
    def indicators(cls, X: Floats, column: int) -> Lookup:
        """Return the indicators of the commonest values of training rows. They are in order of
        frequency, whatever the names. A rare value sets none, just as an unseen one."""
        seen, first, counts = np.unique(
            np.nan_to_num(X[:, column], nan=GAP), return_index=True, return_counts=True
        )
        common = np.lexsort((first, -counts))[: min(np.sum(counts > 1), MANY_VALUES)]
        table = np.eye(len(common) + 1, max(len(common), 1), dtype=np.float32)
        table[-1] = 0
        return cls(column, np.sort(seen[common]), table[np.append(np.argsort(common), -1)])

    def __call__(self, X: Floats) -> NDArray[np.float32]:
        codes = np.nan_to_num(X[:, self.column], nan=GAP)
        places = np.searchsorted(self.codes, codes)
        return self.table[np.where(np.append(self.codes, np.nan)[places] == codes, places, -1)]


@dataclass(frozen=True)
class Calendar:
    """Some of the `DATE_PARTS` of a `column` of days, by clocks that are `offset` days ahead."""

    column: int
    offset: float
    parts: tuple[str, ...]

    @classmethod
    def of(cls, X: Floats, column: int, offset: float) -> Calendar:
        """Return the parts that vary among training rows."""
        every = cls(column, offset, tuple(DATE_PARTS))(X)
        varies = np.fmin.reduce(every) < np.fmax.reduce(every)
        return cls(column, offset, tuple(compress(DATE_PARTS, varies)))

    def __call__(self, X: Floats) -> Floats:
        seconds = np.round((X[:, self.column] + self.offset) * SECONDS_PER_DAY)
        return np.reshape([DATE_PARTS[part](seconds) for part in self.parts], (-1, len(X))).T


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns what a `Schema` gives into numbers without gaps, in single precision.

    First come the columns `numbers` and the parts of `dates`, in which a gap becomes the median,
    and an indicator of gaps for those that were `gapped` in training. Then come the `text` columns'
    lookups. Any text gives its length, and either its `words` as numbers, or goes along as it is.
    """

    numbers: Ints
    rescaling: Rescaling
    medians: Floats
    gapped: Ints
    text: tuple[Lookup, ...]
    dates: tuple[Calendar, ...] = ()
    words: WordWeights | None = None

    @classmethod
    def of(cls, X: Features, features: Sequence[Feature] = ()) -> Encoding:
        """Return the encoding of training rows. Without their `features`, all are numbers."""
        X, lookups, dates = numbers_of(X), [], []
        for j, feature in enumerate(features):
            if feature.kind == "text":
                lookups.append(Lookup.indicators(X, j))
            elif feature.kind == "date":
                minutes = np.mean(feature.dates.offsets or 0)
                dates.append(Calendar.of(X, j, float(minutes) / MINUTES_PER_DAY))
        numbers = np.setdiff1d(np.arange(X.shape[1]), [each.column for each in lookups])
        rescaling = Rescaling.of(values := _numeric(X, numbers, dates))
        values, columns = rescaling(values), blocks(values.shape[1], len(X), 1 << 22)
        medians = np.concatenate([_medians(values[:, own]) for own in columns])
        gapped = np.flatnonzero(np.isnan(values.min(axis=0)))
        return cls(numbers, rescaling, medians, gapped, tuple(lookups), tuple(dates))

    def with_words_as_numbers(self, X: WithText) -> Encoding:
        """Return the encoding of training rows for an ensemble that takes no text."""
        sample = X.text[:: len(X) // WORD_SAMPLE_ROWS + 1]
        return replace(self, words=main_directions(sample, WORD_DIRECTIONS))

    def __call__(self, X: Features) -> Features:
        values = map_in_threads(lambda rows: self._encoded(X[rows]), len(X), X.shape[1], 1 << 18)
        return WithText(values, X.text) if isinstance(X, WithText) and not self.words else values

    def _encoded(self, rows: Features) -> Floats:
        X = numbers_of(rows)
        values = self.rescaling(_numeric(X, self.numbers, self.dates))
        gaps = np.isnan(values)
        values = np.where(gaps, self.medians, values) if gaps.any() else values
        parts = [values.clip(-LARGEST, LARGEST), gaps[:, self.gapped]]
        parts += [lookup(X) for lookup in self.text]
        if isinstance(rows, WithText):
            parts += [np.log1p(pc.utf8_length(cells))[:, None] for cells in rows.text.columns]
            if self.words:
                parts.append(self.words(rows.text))
        return np.hstack(parts, dtype=np.float32)


def encoder_of(features: Sequence[Feature]) -> Callable[[Features], Encoding]:
    """Return what finds the encoding of training rows with a schema's features."""
    return partial(Encoding.of, features=features)


def _numeric(X: Floats, numbers: Ints, dates: Sequence[Calendar]) -> Floats:
    values = X if len(numbers) == X.shape[1] else X[:, numbers]
    return np.hstack([values, *(calendar(X) for calendar in dates)]) if dates else values


def _medians(values: Floats) -> Floats:
    """Return each column's median, or 0 if it is all gaps."""
    known = len(values) - np.count_nonzero(np.isnan(values), axis=0)
    middle = np.take_along_axis(np.sort(values, axis=0), np.stack([known - 1, known]) // 2, axis=0)
    return np.nan_to_num(middle.astype(np.float64).mean(axis=0))
