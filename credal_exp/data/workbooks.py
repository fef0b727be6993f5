"""The sheets of Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any

import pandas as pd

from credal_exp.data.reading import ReadOptions
from credal_exp.errors import UserError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(path: Path, where: str, reading: ReadOptions) -> pd.DataFrame:
    """Return the cells of the sheet that the user named, or of the only one that is visible and
    has any, by their row numbers."""
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    def value(cell: Any) -> Any:
        if isinstance(cell, CellError):
            return cell.value
        return (
            int(cell)
            if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18
            else cell
        )

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    wanted = reading.peek("sheet")
    if wanted in book.sheet_names:
        reading.read("sheet")
        sheet = book.get_sheet_by_name(wanted, load_merged_cells=False)
    else:
        shown = (
            book.get_sheet_by_name(each.name, load_merged_cells=False)
            for each in book.sheets_metadata
            if (each.typ, each.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        )
        filled = [sheet for sheet in shown if sheet.height]
        if not filled:
            raise UserError(f"{where} is empty")
        names = ", ".join(sheet.name for sheet in filled)
        if len(filled) > 1:
            raise UserError(f"{where} has the sheets {names}; choose one with sheet=")
        # The name may be meant for another of the run's workbooks.
        reading.pass_over("sheet", f"{where} has no such sheet, only {names}")
        (sheet,) = filled
    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
    first = 1 + (sheet.start or (0,))[0]
    cells = [[value(cell) for cell in row] for row in rows]
    return pd.DataFrame(cells, range(first, first + len(rows)), dtype=object)
