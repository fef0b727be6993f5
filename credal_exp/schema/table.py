"""Named columns of cells whose meaning is still open, from a file or from a data frame."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credal_exp.credal.arrays import Bools
from credal_exp.credal.checks import unknown
from credal_exp.errors import UserError

LIMITS = {
    "bytes": 4_000_000_000,
    "rows": 10_000_000,
    "columns": 20_000,
    "classes": 1_000,
    "members": 10_000,
}
FEWEST_ROWS = 10
TEXT = pd.api.types.pandas_dtype("str")


def check_limits(where: object, **amounts: int) -> None:
    """Refuse any amount that is past its limit."""
    for what, amount in amounts.items():
        if amount > LIMITS[what]:
            raise UserError(f"{where} has {amount:,} {what}; the limit is {LIMITS[what]:,}")


class FileLayout(NamedTuple):
    """How a file was laid out, which a file of new rows is expected to follow."""

    names: tuple[str, ...] = ()
    has_header: bool = True
    second_header: tuple[str, ...] = ()
    separator: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """Cells, indexed by the file's row numbers. `where` names the file in messages.

    A column holds numbers, dates or durations if its format had it so, and else stripped text, with
    "" for an empty cell. A workbook's column can mix numbers and text. `nominal` names the columns
    that the format declared to be categories.
    """

    where: str
    cells: pd.DataFrame
    nominal: frozenset[str] = frozenset()
    layout: FileLayout = field(default_factory=FileLayout)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, where: str, frame: Any, names: Sequence[str] | None = None) -> Table:
        """Return the cells of a data frame of pandas or polars, under its own or other names."""
        frame = frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()
        names = [str(name).strip() for name in frame.columns] if names is None else names
        check_names(where, names)
        columns = dict(zip(names, (column for _, column in frame.items()), strict=True))
        cells = {name: _as_cells(column).array for name, column in columns.items()}
        nominal = frozenset(name for name, column in columns.items() if column.dtype == "category")
        return cls(where, pd.DataFrame(cells, frame.index, copy=False), nominal)

    def rows(self, chosen: Bools) -> Table:
        """Return some of the rows."""
        return self if chosen.all() else replace(self, cells=self.cells[chosen])

    def filled_rows(self) -> Bools:
        """Mark the rows that are not wholly empty."""
        filled = np.zeros(len(self.cells), dtype=bool)
        for _, column in self.cells.items():
            if (filled := filled | ~is_empty(column)).all():
                break
        return filled

    def look_up(self, name: str) -> str | None:
        """Return the column called `name`: in another letter case if only one is, or else by its
        number if it has no name."""
        if name in self.cells:
            return name
        key = name.strip().casefold()
        similar = self._by_lower_case.get(key) or self._by_lower_case.get(f"column {key}", [])
        return similar[0] if len(similar) == 1 else None

    def find(self, name: str, what: str = "column") -> str:
        """Return `look_up(name)`, which has to be there."""
        if (found := self.look_up(name)) is None:
            raise UserError(f"{self.where}: {unknown(what, name, list(self.cells))}")
        return found

    def text(self, column: str) -> pd.Series:
        """Return a column as text."""
        return as_text(self.cells[column])

    def fault(self, column: str, bad: Any, problem: str) -> UserError:
        """Return the error for the first cell of `column` that `bad` marks."""
        first = int(np.argmax(np.asarray(bad)))
        row, cell = self.cells.index[first], self.text(column).iloc[first]
        shown = cell if len(cell) < 80 else f"{cell[:70]}..."
        return UserError(f"{self.where}, row {row}, column {column!r}: {shown!r} {problem}")

    @cached_property
    def _by_lower_case(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells:
            names.setdefault(name.casefold(), []).append(name)
        return names


def check_names(where: str, names: Sequence[str]) -> None:
    """Raise if a column's name is there twice."""
    for name, count in Counter(names).items():
        if count > 1:
            raise UserError(
                f"{where} has {count} columns named {name!r}; the header must name each once"
            )


def most_rows_show(signs: Sequence[Bools], fewest_cells: int = 2) -> bool:
    """Return whether the cells that are marked in some columns speak for a table's convention, and
    are no slip."""
    return bool(np.any(signs, axis=0).mean() > 0.5 and np.sum(signs) >= fewest_cells)


def is_typed(cells: pd.Series) -> bool:
    """Return whether a column holds only numbers, dates or durations, and no text."""
    return cells.dtype.kind in "iufmM"


def is_empty(cells: pd.Series) -> Bools:
    """Mark the cells of a table's column that hold nothing."""
    return np.asarray(cells.isna() if is_typed(cells) else cells == "")


def written(cells: pd.Series) -> pd.Series:
    """Return the cells that are text, with "" for those that a format stored as numbers."""
    if is_typed(cells):
        return pd.Series("", cells.index, dtype="str")
    return cells.mask(cells.map(_is_number), "").astype("str") if cells.dtype == object else cells


def as_text(column: pd.Series) -> pd.Series:
    """Return stripped text, with "" for a missing value and no ".0" on whole numbers."""
    is_plain = pd.api.types.is_float_dtype(column) or column.dtype == TEXT
    cells = pa.array(column if is_plain else column.astype(TEXT)).cast(pa.large_string())
    # Arrow's own functions, since pandas adds much to each call, and tables can be wide.
    cells = pc.utf8_trim_whitespace(cells.fill_null("") if cells.null_count else cells)
    text = pd.Series(pd.array(cells, TEXT), column.index, name=column.name, copy=False)
    # Some systems save "é" as "e" and an accent.
    return text.str.normalize("NFC") if pc.all(pc.string_is_ascii(cells)).as_py() is False else text


def _as_cells(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        return _as_cells(column.sparse.to_dense())
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "f" and not isinstance(column.dtype, np.dtype):
        return column.astype(np.float64)  # such a type can tell NaN from a missing value
    if is_typed(column):
        return column
    if pd.api.types.infer_dtype(column) == "bytes":
        return as_text(column.map(lambda cell: cell.decode(errors="backslashreplace"), "ignore"))
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return as_text(column)
    is_number = column.map(_is_number).astype(bool)
    if not is_number.any():
        return as_text(column)
    if (is_number | column.isna()).all():
        return pd.to_numeric(column, dtype_backend="numpy_nullable")
    return column.where(is_number, as_text(column).astype(object))


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool) and cell == cell
