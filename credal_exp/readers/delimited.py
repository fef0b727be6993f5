"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from credal_exp.errors import UserError
from credal_exp.readers.headers import is_title
from credal_exp.schema.table import FEWEST_ROWS, check_limits

SAMPLE_CHARACTERS = 20_000
LONGEST_LINE = 1 << 24
SEPARATORS = [",", ";", "\t", "|"]


class Dialect(NamedTuple):
    """With `runs`, any number of those characters in a row separates two cells."""

    separator: str
    quote: str = '"'
    escape: str | None = None
    runs: str | None = None

    def split(self, lines: IO[str] | str) -> Iterator[list[str]]:
        """Yield the cells of each row."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        lines = io.StringIO(lines) if isinstance(lines, str) else lines
        return csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote, escapechar=self.escape
        )

    def evened(self, text: str) -> str:
        """Return the text with one separator for each run."""
        if self.runs is None:
            return text
        quoted = rf"(?<!\S){self.quote}(?:[^{self.quote}\\]|\\.)*{self.quote}"
        text = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text)
        return re.sub(f"({quoted})|{self.runs}", lambda found: found[1] or self.separator, text)


class RaggedError(UserError):
    """A row has too few or too many cells."""


def read_delimited(
    path: Path, where: str, codec: str, header_row: int = 0
) -> tuple[pd.DataFrame, str]:
    """Return the cells as text, by the file's row numbers, and their separator.

    An empty line is no row, unless there is only one column. Rows above `header_row` may be ragged.
    """
    with path.open(encoding=codec) as file:
        sample = file.read(SAMPLE_CHARACTERS)
        sample += "".join(file.readline() for _ in range(4))  # wide files have long lines
    if "\0" in sample:
        raise UnicodeError
    if not sample.strip():
        raise UserError(f"{where} is empty")
    errors = []
    for dialect in _dialects(sample):
        try:
            return _grid(path, where, codec, dialect, sample, header_row), dialect.separator
        except RaggedError as error:
            errors.append(error)
    raise errors[0]


def _dialects(sample: str) -> list[Dialect]:
    """Return the ways in which the file may be written, the likeliest first."""
    lines = [line.strip(" ") for line in sample.split("\n") if line.strip()]

    def on_most_lines(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)

    separators = [
        m for m in SEPARATORS if on_most_lines(re.escape(m)) or all(m in lines[i] for i in (0, -1))
    ]
    # Spaces separate cells where nothing else does, or where a comma is only ever a decimal one.
    has_decimal_commas = not re.search(r"(?<!\d),|,(?!\d)|\d,\d+,", "\n".join(lines[:-1]))
    has_no_other = not separators or (separators == [","] and has_decimal_commas)
    if " " in lines[0] and on_most_lines(" ") and has_no_other:
        separators = [" "]
    found = None
    if len(separators) != 1 or re.search(r"""['"~\\]""", sample):  # else there is nothing to find
        import clevercsv

        found = clevercsv.Detector().detect(sample[:SAMPLE_CHARACTERS], separators or [","])
    separator = (found and found.delimiter) or max(separators or [","], key=sample.count)
    escape = "\\" if found and found.escapechar == "\\" else None
    plain = Dialect(separator, (found and found.quotechar) or '"', escape)
    aligned = plain._replace(runs=r"[ \t]+")
    others = [plain._replace(escape=None if escape else "\\")]
    if separator == "\t":
        others += [plain._replace(runs=r" *\t[ \t]*"), aligned]
    is_aligned = separator == " " or (separator == "\t" and on_most_lines(r"\d  +-?\d"))
    return [aligned, plain, *others] if is_aligned else [plain, *others]


def _grid(
    path: Path, where: str, codec: str, dialect: Dialect, sample: str, header_row: int
) -> pd.DataFrame:
    lines = list(dialect.split(dialect.evened(sample)))
    widths = Counter(
        len(line) for line in lines[max(header_row - 1, 0) :] or lines if _n_filled(line)
    )
    width = max(widths, key=lambda n: (widths[n], n), default=1)
    check_limits(where, columns=width)
    first_full = next((n for n, line in enumerate(lines, 1) if len(line) == width), 0)
    skipped: list[Any] = []
    ragged: list[Any] = []

    def on_odd_row(row: Any) -> str:
        filled = sum(map(_n_filled, dialect.split(row.text)))
        is_above = row.number < first_full
        # A title is short, or marked as a comment, or has an empty line under it.
        is_remark = is_above and (
            is_title(filled, width) or row.text.startswith("#") or not lines[row.number]
        )
        harmless = not filled or row.number < header_row or is_remark
        may_be_names = is_above and row.actual_columns == width - 1 and not ragged
        (skipped if harmless else ragged).append(row)
        return "skip" if harmless or may_be_names else "error"

    def refusal() -> RaggedError:
        return RaggedError(
            f"{where}, row {ragged[-1].number}: it has {ragged[-1].actual_columns} cells, where "
            f"other rows have {width}. Look for a stray or missing {dialect.separator!r} or quote"
        )

    try:
        grid = _parsed(path, codec, dialect, width, on_odd_row)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise refusal() from None
    absent = [row.number - 1 for row in (*skipped, *ragged)]
    grid = grid.set_axis(np.delete(np.arange(1, len(grid) + len(absent) + 1), absent))
    grid = _without_empty_lines(grid, path, codec, dialect)
    if not ragged:
        return grid
    (names,), number = dialect.split(ragged[0].text), ragged[0].number
    below, is_quoted = grid.loc[number:], ragged[0].text.startswith(dialect.quote)
    if not (header := _completed_header(names, below, is_quoted)):
        raise refusal()
    return pd.concat([pd.DataFrame([header], [number], grid.columns, "str"), below])


def _completed_header(names: list[str], rows: pd.DataFrame, is_quoted: bool) -> list[str] | None:
    """Return a header that is one cell short with that cell, if the rows explain it: they end in a
    separator, or start with the row names that R leaves unnamed."""
    if (rows.iloc[:, -1].str.strip() == "").all():
        return [*names, ""]
    are_words = pd.to_numeric(pd.Series(names), errors="coerce").isna().all()
    are_row_names = rows.iloc[:, 0].is_unique and (is_quoted or len(rows) >= FEWEST_ROWS)
    return ["", *names] if are_words and are_row_names else None


def _parsed(path: Path, codec: str, dialect: Dialect, width: int, on_odd_row: Any) -> pd.DataFrame:
    names = [str(j) for j in range(width)]
    evened = dialect.runs and dialect.evened(path.read_text(codec)).encode()
    with io.BytesIO(evened) if evened else path.open("rb") as file:
        return pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=LONGEST_LINE,
                column_names=names,
                encoding="utf-8" if evened else codec,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()


def _without_empty_lines(
    grid: pd.DataFrame, path: Path, codec: str, dialect: Dialect
) -> pd.DataFrame:
    """Arrow gives an empty line as a row of empty cells, like one that has its separators."""
    blank = grid.index
    for _, column in grid.items():
        if (blank := blank[(column.loc[blank] == "").to_numpy()]).empty:
            return grid
    with path.open(encoding=codec) as file:
        rows = dialect.split(dialect.evened(file.read()) if dialect.runs else file)
        is_empty = np.array([not row for row in rows])
    if grid.shape[1] == 1:  # there it is how a spreadsheet writes an empty cell
        is_empty[: np.flatnonzero(~is_empty)[-1]] = False
    return grid.drop(blank.intersection(np.flatnonzero(is_empty) + 1))


def _n_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
