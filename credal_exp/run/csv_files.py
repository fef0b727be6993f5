"""The tables of a run folder. CSV files have six significant digits, and text that stays text."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

# A spreadsheet would run this as a formula. An apostrophe in front stops that.
FORMULA = r"'*[=+\-@\t\r]"
SIGNED_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"


def write_table(table: pd.DataFrame | Iterator[pa.Table], folder: Path, name: str) -> None:
    """Write a frame as `name`.csv, or the pieces of a long table as `name`.parquet."""
    if isinstance(table, pd.DataFrame):
        write_csv(table, folder / f"{name}.csv")
        return
    first = next(table)
    with (
        (folder / f"{name}.parquet").open("wb") as sink,
        pyarrow.parquet.ParquetWriter(sink, first.schema) as file,
    ):
        for piece in chain([first], table):
            file.write_table(piece)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, with an empty cell for each undefined value."""
    names = _as_inert_text(pd.Series(table.columns))
    columns = [_written(column) for _, column in table.items()]
    # Arrow quotes either all text or none.
    needs_quotes = any(c.str.contains('[,"\r\n]').any() for c in columns if c.dtype.kind == "O")
    options = pyarrow.csv.WriteOptions(
        include_header=False, quoting_style="needed" if needs_quotes else "none"
    )
    with path.open("wb") as file:
        pd.DataFrame(columns=names).to_csv(file, index=False, lineterminator="\n")
        pyarrow.csv.write_csv(pa.table(columns, names=list(names)), file, options)


def read_csv(path: Path, text: list[str], only: list[str] | None = None) -> pd.DataFrame:
    """Read back what `write_csv` wrote. The columns `text` are kept as text whatever they hold."""
    options = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(_as_inert_text(pd.Series(text)), pa.string()),
        include_columns=list(_as_inert_text(pd.Series(only or []))),
        null_values=[""],
    )
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    with path.open("rb") as file:
        table = pyarrow.csv.read_csv(file, None, parsing, options).to_pandas()
    table.columns = _as_typed(pd.Series(table.columns))
    return table.apply(lambda column: _as_read(column, text))


def column_names(path: Path) -> list[str]:
    """Return the header of what `write_csv` wrote."""
    return list(_as_typed(pd.Series(pd.read_csv(path, nrows=0).columns)))


def _written(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "O":
        return _as_inert_text(column)
    if column.dtype.kind != "f":
        return column
    values = column.mask(column.abs() < 1e-30, 0.0)
    scale = 10 ** (5 - np.floor(np.log10(values.abs().replace(0, 1))))
    # Six digits survive single precision, whose shortest spelling Arrow then prints.
    return ((values * scale).round() / scale).astype(np.float32)


def _as_read(column: pd.Series, text: list[str]) -> pd.Series:
    if column.name in text:
        return _as_typed(column)
    return column.astype(float) if column.isna().all() else column


def _as_inert_text(column: pd.Series) -> pd.Series:
    text = column.astype("str")
    return text.mask(text.str.match(FORMULA) & ~text.str.fullmatch(SIGNED_NUMBER), "'" + text)


def _as_typed(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match("'" + FORMULA), text.str[1:])
