"""The sheets of Excel and OpenDocument workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LARGE_AREA = 1 << 22  # cells


class Sheet(NamedTuple):
    """Whether a sheet is shown to its user, and a function that reads its cells."""

    is_visible: bool
    read: Callable[[], pd.DataFrame]


def read_sheet(path: Path, where: str, reading: ReadOptions) -> pd.DataFrame:
    """Return the cells of the sheet that the user named, or of the only one that is visible and
    has any, by their row numbers."""
    sheets = _cell_by_cell(path) if _has_far_cells(path) else _as_grids(path)
    if (wanted := reading.peek("sheet")) in sheets:
        reading.read("sheet")
        return sheets[wanted].read()
    grids = ((name, sheet.read()) for name, sheet in sheets.items() if sheet.is_visible)
    if not (filled := {name: grid for name, grid in grids if len(grid)}):
        raise UserError(f"{where} is empty")
    names = ", ".join(filled)
    if len(filled) > 1:
        raise UserError(f"{where} has the sheets {names}; choose one with sheet=")
    # The name may be meant for another of the run's workbooks.
    reading.pass_over("sheet", f"{where} has no such sheet, only {names}")
    return next(iter(filled.values()))


def _has_far_cells(path: Path) -> bool:
    """Return whether a sheet spans far more cells than it has bytes, as one stray cell can cause.

    calamine is the faster reader by far, but would make room for that whole span.
    """
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        for part in archive.infolist():
            if re.fullmatch(r"xl/worksheets/[^/]*\.xml", part.filename):
                with archive.open(part) as file:
                    span = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
                width = span and sum((c - 64) * 26**i for i, c in enumerate(span[1][::-1]))
                if span and width and width * int(span[2]) > max(part.file_size, LARGE_AREA):
                    return True
    return False


def _as_grids(path: Path) -> dict[str, Sheet]:
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)

    def read(name: str) -> pd.DataFrame:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
        while rows and all(map(_is_blank, rows[-1])):
            rows.pop()
        cells = [[_typed(c.value if isinstance(c, CellError) else c) for c in row] for row in rows]
        first = 1 + (sheet.start or (0,))[0]
        return pd.DataFrame(cells, range(first, first + len(rows)), dtype=object)

    shown = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    return {
        s.name: Sheet((s.typ, s.visible) == shown, partial(read, s.name))
        for s in book.sheets_metadata
    }


def _cell_by_cell(path: Path) -> dict[str, Sheet]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)

    def read(sheet: Any) -> pd.DataFrame:
        sheet.reset_dimensions()
        with warnings.catch_warnings(action="ignore"):
            rows = {
                number: cells
                for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
                if (cells := {j: _typed(c) for j, c in enumerate(row) if not _is_blank(c)})
            }
        grid = pd.DataFrame(list(rows.values()), list(rows), dtype=object).sort_index(axis=1)
        return grid.reindex(range(min(rows, default=1), max(rows, default=0) + 1))

    return {s.title: Sheet(s.sheet_state == "visible", partial(read, s)) for s in book.worksheets}


def _typed(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18 else cell


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
