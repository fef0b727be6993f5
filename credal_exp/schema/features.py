"""What one column is: numbers, dates or categories."""

import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats
from credal_exp.schema.dates import DATE, DateStyle
from credal_exp.schema.labels import without_point_zero
from credal_exp.schema.numbers import TEXT_GAPS, TRUTH_VALUES, is_gap, numbers, sample_of
from credal_exp.schema.table import as_text, is_typed

UNSEEN = -1  # the code of a category that training never had
FEW_VALUES = 12
MANY_WORDS = 0.1  # of a column's cells: fewer are taken for slips among its numbers


@dataclass(frozen=True)
class Feature:
    """What training showed of a column.

    A `text` one is stored as positions in `categories`, and a `date` one as days. `magnitudes` are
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
    sample = sample_of(cells)
    if np.isnan(values := numbers(sample, mark)).all() and is_gap(sample).all():
        values = numbers(sample := sample_of(cells[~is_gap(cells)]), mark)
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


def categories_of(cells: pd.Series, is_declared: bool) -> tuple[str, ...]:
    """Return the distinct values. They are sorted, so that the rows' order leaves no trace.

    In a column that `is_declared` to hold categories, only an empty cell is a gap.
    """
    gaps = [""] if is_declared else TEXT_GAPS
    distinct = pd.Series(as_text(cells).unique(), dtype="str")
    return tuple(sorted(set(without_point_zero(distinct[~distinct.isin(gaps)]))))


def plain_spelling(name: str) -> str:
    """Return a name without what typists vary: letter case, spacing and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def category_codes(cells: pd.Series, categories: tuple[str, ...], marks: tuple[str, str]) -> Floats:
    """Return each cell's position among the categories, `UNSEEN`, or NaN for a gap.

    A cell matches as typed, or else by its value, or else by its plain spelling, where that leaves
    one category. `marks` are the decimal marks of the cells and of the categories.
    """
    which, distinct = as_text(cells).factorize()
    new, known = (pd.Series(each, dtype="str") for each in (distinct, categories))
    codes = np.where(new.isin(TEXT_GAPS) & ~new.isin(known), np.nan, UNSEEN)
    for key in (
        lambda text, _: without_point_zero(text),
        lambda text, mark: pd.Series(numbers(text, mark)),
        lambda text, _: text.map(plain_spelling),
    ):
        if (unmatched := codes == UNSEEN).any():
            keys = key(known, marks[1]).dropna().drop_duplicates(keep=False)
            found = key(new, marks[0]).map(dict(zip(keys, keys.index, strict=True)))
            codes[unmatched] = found.astype(float).fillna(UNSEEN)[unmatched]
    return codes[which]
