"""Reading a user's table, whatever its format, into named columns of untyped cells."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from credal_exp.credal.checks import unknown
from credal_exp.data.arff_files import read_arff
from credal_exp.data.limits import check_limits
from credal_exp.data.reading import ReadOptions
from credal_exp.errors import UserError

SAMPLE_CHARACTERS = 20_000
SEPARATORS = [",", ";", "\t", "|"]
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True, eq=False)
class Table:
    """Cells, indexed by the file's row numbers. `where` names the file in messages.

    A column holds stripped text, with "" for an empty cell, unless its format had it as numbers.
    `nominal` names the columns that the format declared to be categories.
    """

    where: str
    cells: pd.DataFrame
    nominal: frozenset[str] = frozenset()

    def find(self, name: str, what: str = "column") -> str:
        """Return the column called `name`, in another letter case if only one is."""
        columns = list(self.cells.columns)
        similar = [column for column in columns if column.casefold() == name.strip().casefold()]
        if name not in columns and len(similar) != 1:
            raise UserError(f"{self.where}: {unknown(what, name, columns)}")
        return name if name in columns else similar[0]

    def text(self, column: str) -> pd.Series:
        """Return a column as text."""
        return as_text(self.cells[column])

    def fault(self, column: str, bad: Any, problem: str) -> UserError:
        """Return the error for the first cell of `column` that `bad` marks."""
        first = int(np.argmax(np.asarray(bad)))
        row, cell = self.cells.index[first], self.text(column).iloc[first]
        return UserError(f"{self.where}, row {row}, column {column!r}: {cell!r} {problem}")


def as_text(column: pd.Series) -> pd.Series:
    """Return stripped text, with "" for a missing value and no ".0" on whole numbers."""
    if pd.api.types.is_float_dtype(column):
        column = pd.Series(pa.array(column).cast(pa.string()), column.index, dtype="str")
    text = column.astype("str").fillna("").str.strip()
    # Some systems save "é" as "e" and an accent.
    return text if text.str.isascii().all() else text.str.normalize("NFC")


def read_table(path: Path, reading: ReadOptions) -> Table:
    """Read a CSV or TSV file, a workbook, a Parquet file or an ARFF file."""
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    check_limits(path, bytes=path.stat().st_size)
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            return tidy(str(path), _parquet(path))
        if suffix == ".arff":
            return tidy(str(path), read_arff(path.read_text(reading.codec)))
        grid = _workbook(path, reading) if suffix in WORKBOOKS else _delimited(path, reading)
        return tidy(str(path), grid, has_names=False)
    except UserError:
        raise
    except UnicodeError as error:
        raise UserError(
            f"{path} is not {reading.encoding or 'UTF-8'} text. Name its encoding, for example "
            "encoding=cp1252 or encoding=utf-16"
        ) from error
    except Exception as error:  # each library has errors of its own for a damaged file
        raise UserError(f"{path} could not be read as a table: {error}") from error


def tidy(where: str, frame: pd.DataFrame, has_names: bool = True) -> Table:
    """Strip the cells, and drop empty rows, unnamed empty columns and a title above the header."""
    check_limits(where, rows=len(frame), columns=frame.shape[1])
    names = [str(name).strip() for name in frame.columns]
    index = frame.index if not has_names else pd.RangeIndex(1, len(frame) + 1)
    columns = [c if c.dtype.kind in "iuf" else as_text(c) for _, c in frame.items()]
    filled = np.array([c.notna() if c.dtype.kind in "iuf" else c != "" for c in columns]).T
    if not filled.any():
        raise UserError(f"{where} is empty")
    counts = filled.sum(axis=1)
    rows = np.flatnonzero(counts)
    if not has_names:
        header = next(row for row in rows if not _is_title(counts[row], counts.max()))
        names, rows = [column.iloc[header] for column in columns], rows[rows > header]
    if not len(rows):
        raise UserError(f"{where} has a header but no rows")
    used = np.count_nonzero(filled[rows], axis=0)
    kept = [(name or f"column {j + 1}", j) for j, name in enumerate(names) if name or used[j]]
    for name, count in Counter(name for name, _ in kept).items():
        if count > 1:
            raise UserError(
                f"{where} has {count} columns named {name!r}; the header must name each one once"
            )
    # A slice shares memory, where a list of rows would copy every cell.
    chosen = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
    cells = {name: columns[j].array[chosen] for name, j in kept}
    nominal = frozenset(name for name, j in kept if frame.iloc[:0, j].dtype == "category")
    return Table(where, pd.DataFrame(cells, index[chosen], copy=False), nominal)


def _is_title(n_filled: int, width: int) -> bool:
    return n_filled <= width // 2


def _n_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _delimited(path: Path, reading: ReadOptions) -> pd.DataFrame:
    import clevercsv

    with path.open(encoding=reading.codec) as file:
        sample = file.read(SAMPLE_CHARACTERS)
        sample += "".join(file.readline() for _ in range(4))  # wide files have long lines
    if "\0" in sample:
        raise UnicodeError
    if not sample.strip():
        raise UserError(f"{path} is empty")
    # Spaces separate cells only where nothing else does, and the first line has one.
    lines_seen, first_line = sample.strip().count("\n"), sample.strip().partition("\n")[0]
    separators = [mark for mark in SEPARATORS if 2 * sample.count(mark) >= lines_seen]
    separators = separators or [" " if " " in first_line else ","]
    dialect = clevercsv.Detector().detect(sample[:SAMPLE_CHARACTERS], separators)
    separator = (dialect and dialect.delimiter) or ","
    quote = (dialect and dialect.quotechar) or '"'

    def split(text: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(text), delimiter=separator, quotechar=quote))

    lines = split(sample)
    width = Counter(len(line) for line in lines if _n_filled(line)).most_common(1) or [(1, 0)]
    n_columns = width[0][0]
    check_limits(path, columns=n_columns)
    header = next((n for n, line in enumerate(lines, 1) if len(line) == n_columns), 0)
    skipped: list[Any] = []
    ragged: list[Any] = []

    def on_odd_row(row: Any) -> str:
        filled = sum(map(_n_filled, split(row.text)))
        harmless = not filled or (row.number < header and _is_title(filled, n_columns))
        (skipped if harmless else ragged).append(row)
        return "skip" if harmless else "error"

    names = [str(j) for j in range(n_columns)]
    try:
        grid = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=1 << 24, column_names=names, encoding=reading.codec
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise UserError(
            f"{path}, row {ragged[0].number}: it has {ragged[0].actual_columns} cells, where other "
            f"rows have {n_columns}. Look for a stray or missing {separator!r} or quote"
        ) from None
    numbers = np.arange(1, len(grid) + len(skipped) + 1)
    return grid.set_axis(np.delete(numbers, [row.number - 1 for row in skipped]))


def _workbook(path: Path, reading: ReadOptions) -> pd.DataFrame:
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    filled = {name: sheet for name, sheet in sheets.items() if sheet.size}
    if not filled:
        raise UserError(f"{path} is empty")
    if reading.sheet not in filled and len(filled) > 1:
        raise UserError(f"{path} has the sheets {', '.join(filled)}; choose one with sheet=")
    sheet = filled[reading.sheet] if len(filled) > 1 else next(iter(filled.values()))
    return sheet.set_axis(sheet.index + 1)


def _parquet(path: Path) -> pd.DataFrame:
    metadata = pyarrow.parquet.read_metadata(path)
    check_limits(path, rows=metadata.num_rows, columns=metadata.num_columns)
    frame = pd.read_parquet(path)
    return frame.reset_index(drop=frame.index.name is None)
