"""What one column is: numbers, dates or categories."""

import hashlib
import math
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats
from credal_exp.schema.dates import DATE, DateStyle
from credal_exp.schema.labels import without_point_zero
from credal_exp.schema.numbers import OTHER, TEXT_GAPS, TRUTH_VALUES, is_gap, numbers, some_cells
from credal_exp.schema.table import as_text, is_typed, written

NAMED_ROWS = 5  # a category with fewer is known by a checksum alone, so no model holds its text
MANY_VALUES = 32  # beyond which a column is also read by its words
FEW_VALUES = 12
MANY_WORDS = 0.1  # of a column's cells: fewer are taken for slips among its numbers


@dataclass(frozen=True)
class Feature:
    """What training showed of a column.

    A `text` one is stored as its `codes`, and a `date` one as days. `rare_share` of its cells
    were none of the `categories`. If it `has_words`, its cells go along as text. `magnitudes` are
    the least and the greatest size of its numbers, 0 aside. `clocks` are its `clock_forms`.
    """

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()
    has_gaps: bool = False
    magnitudes: tuple[float, float] | None = None
    in_per_cent: bool = False
    clocks: tuple[str, ...] = ()
    dates: DateStyle = field(default_factory=DateStyle)
    rare_share: float = 0.0
    has_words: bool = False

    @cached_property
    def places(self) -> dict[str, int]:
        """Each category's position."""
        return {name: place for place, name in enumerate(self.categories)}

    @cached_property
    def _places_by_checksum(self) -> dict[str, dict[float, int]]:
        """For each decimal mark of the categories, those that a checksum tells from all others."""
        known, found = pd.Series(self.categories, dtype="str"), {}
        for mark in OTHER:
            distinct = pd.Series(_checksums(known, mark)).drop_duplicates(keep=False)
            found[mark] = dict(zip(distinct, distinct.index, strict=True))
        return found

    def codes(self, cells: pd.Series, marks: tuple[str, str]) -> Floats:
        """Return each cell's position among the categories, or a checksum below −1, or NaN for a
        gap.

        A cell matches as typed, or else by its value, or else by its plain spelling, where that
        leaves one category. `marks` are the decimal marks of the cells and of the categories.
        """
        which, distinct = as_text(cells).array.factorize()
        new = pd.Series(distinct, copy=False)
        known = dict.fromkeys(TEXT_GAPS, np.nan) | self.places
        codes = np.array([known.get(cell, -1) for cell in without_point_zero(new).tolist()], float)
        if len(others := np.flatnonzero(codes < 0)):
            places = self._places_by_checksum[marks[1]]
            checksums = _checksums(new.iloc[others], marks[0]).tolist()
            codes[others] = [places.get(checksum, checksum) for checksum in checksums]
        return codes[which]

    def as_it_is(self, cell: object) -> float | None:
        """Return the value of a data frame's cell, unless it has to be read."""
        if self.kind == "text" and not self.has_words:
            return self.places.get(cell) if isinstance(cell, str) else None
        is_number = isinstance(cell, float | int) and abs(cell) != math.inf
        return cell if is_number and self.kind == "number" and not self.in_per_cent else None  # type: ignore[return-value]

    def strangeness(self, values: Floats) -> float:
        """Return by how many powers of ten the values' sizes are, at worst, beyond training's."""
        sizes = np.log10(np.abs(values[np.isfinite(values) & (values != 0)]))
        if self.magnitudes is None or not len(sizes):
            return 0.0
        least, greatest = np.log10(self.magnitudes)
        return float(max(least - sizes.min(), sizes.max() - greatest, 0))


def kind_of(cells: pd.Series, mark: str) -> str:
    """Return "number", "date" or "text". A few words among numbers or dates do not make it text:
    they are mistakes, which reading it will name."""
    if is_typed(cells):
        return "date" if cells.dtype.kind == "M" else "number"
    sample = some_cells(cells)
    if np.isnan(values := numbers(sample, mark)).all() and is_gap(sample).all():
        values = numbers(sample := some_cells(cells[~is_gap(cells)]), mark)
    if _are_long_and_short_codes(cells, values[np.isfinite(values)]):
        return "text"
    if not (is_word := np.isnan(values)).any() or not (is_word := is_word & ~is_gap(sample)).any():
        return "number"
    present, words = values[~np.isnan(values)], as_text(sample[is_word])
    if 2 * words.str.fullmatch(DATE).sum() > len(words) + len(present):
        return "date"
    if as_text(sample).str.lower().isin(TRUTH_VALUES).any():
        return "text"
    n_numbers, n_words = len(np.unique(present)), words.nunique()
    if len(words) > len(present):
        return "number" if n_numbers > FEW_VALUES and n_words == 1 else "text"
    are_levels = n_numbers + n_words <= FEW_VALUES  # such as 2, 4 and "more"
    are_codes = n_words > 2 and (present % 1 == 0).all()  # such as 1037 and "PC 1000"
    are_many = len(words) > max(1, MANY_WORDS * (len(words) + len(present)))
    return "text" if are_many and (are_levels or are_codes) else "number"


def _are_long_and_short_codes(cells: pd.Series, sampled: Floats) -> bool:
    """Return whether some cells, such as 98146-1067, extend whole numbers of the usual length."""
    if not len(sampled) or (sampled % 1).any() or sampled.min() < 0:
        return False
    text = written(cells)
    extended = text[text.str.contains("-", regex=False)].str.extract(r"^(\d{3,})-\d+$")[0].dropna()
    usual_length = len(f"{np.median(sampled):.0f}")
    is_fixed = np.mean(np.char.str_len(np.char.mod("%.0f", sampled)) == usual_length) > 0.8
    return bool(is_fixed and (extended.str.len() >= usual_length).any())


def categories_of(cells: pd.Series, is_declared: bool, mark: str) -> tuple[str, ...]:
    """Return the values that are not rare, if their other spellings are counted too. They are
    sorted, so that the rows' order leaves no trace.

    In a column that `is_declared` to hold categories, only an empty cell is a gap.
    """
    counts = as_text(cells).value_counts(sort=False)
    counts = counts[~counts.index.isin([""] if is_declared else TEXT_GAPS)]
    names = without_point_zero(pd.Series(counts.index, dtype="str"))
    in_any_spelling = counts.groupby(_checksums(names, mark)).transform("sum").to_numpy()
    return tuple(sorted(set(names[in_any_spelling >= NAMED_ROWS])))


def has_many_values(codes: Floats) -> bool:
    """Return whether a column has too many categories, or too few rows of each, for indicators."""
    present = codes[~np.isnan(codes)]
    return len(pd.unique(present)) > min(MANY_VALUES, len(present) / 2)


def plain_spelling(name: str) -> str:
    """Return a name without what typists vary: letter case, spacing and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def _checksums(text: pd.Series, mark: str) -> Floats:
    """Return 48 bits of each cell's value, or else of its plain spelling, as a number below −1."""
    spellings = (
        plain_spelling(cell) if math.isnan(value) else f"{value + 0:.17g}"
        for cell, value in zip(text, numbers(text, mark).tolist(), strict=True)
    )
    digests = (hashlib.blake2b(each.encode(), digest_size=6).digest() for each in spellings)
    return np.fromiter((-2 - int.from_bytes(digest) for digest in digests), float, len(text))
