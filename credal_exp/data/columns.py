"""Reading a column's cells as numbers, dates or categories."""

import numpy as np
import pandas as pd
import pyarrow as pa

from credal_exp.credal.arrays import Floats
from credal_exp.data.dataset import Feature
from credal_exp.data.files import Table

GAPS = ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null"]
GAP_CODE, UNSEEN_CODE = -1, -2
LARGEST = float(np.finfo(np.float32).max)
UNITS = r"[%$€£]"
SAMPLE_ROWS = 1000

_WHOLE = r"[1-9]\d{{0,2}}(?:[{} '\xa0\x{{202f}}]\d{{3}})+|\d+"
_NUMBER = r"[+-]?(?:(?:{0})(?:[{1}]\d*)?|[{1}]\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
NUMBER = {
    mark: _NUMBER.format(_WHOLE.format(grouping), mark).replace(r"\x{202f}", "\u202f")
    for mark, grouping in (".,", ",.")
}
DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4})(?:[ T]\d\d?:\d\d.*)?"
)


def decimal_mark(table: Table, columns: list[str]) -> str:
    """Return "." or ",": the mark that more cells need in order to be numbers."""
    texts = {name: table.cells[name] for name in columns if table.cells[name].dtype.kind == "O"}
    commas = {
        name: cells for name, cells in texts.items() if cells.str.contains(",", regex=False).any()
    }
    if not commas:
        return "."
    votes = {".": 0, ",": 0}
    for name, cells in texts.items():
        cells = _bare(cells if name in commas else cells.iloc[:SAMPLE_ROWS])
        point, comma = (cells.str.fullmatch(NUMBER[mark]) for mark in ".,")
        votes["."] += (point & ~comma).sum()
        votes[","] += (comma & ~point).sum()
    if not any(votes.values()):
        for name, cells in commas.items():
            unclear = cells.str.contains(",", regex=False) & _bare(cells).str.fullmatch(NUMBER["."])
            if unclear.any():
                problem = "has a decimal or a thousands comma; say which by decimal=comma or =point"
                raise table.fault(name, unclear, problem)
    return "," if votes[","] > votes["."] else "."


def numbers(cells: pd.Series, mark: str) -> Floats:
    """Return the cells as numbers, with NaN for a gap and for anything else that is none."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(np.float64, na_value=np.nan)
    if mark == ".":
        try:
            return _parsed(cells.mask(cells.isin(GAPS)))
        except pa.ArrowInvalid:
            pass
    cells = _bare(cells)
    cells = cells.where(cells.str.fullmatch(NUMBER[mark]))
    return _parsed(cells.str.replace(rf"[^\w+\-{mark}]", "", regex=True).str.replace(",", "."))


def is_gap(cells: pd.Series) -> pd.Series:
    """Mark the cells that stand for no value."""
    return cells.isna() if cells.dtype.kind in "iuf" else cells.isin(GAPS)


def infer_feature(table: Table, name: str, mark: str, categorical: bool) -> Feature:
    """Return what a column is. Where most cells are numbers or dates, all have to be."""
    cells = table.cells[name]
    present = cells[~is_gap(cells)]
    if not categorical:
        sample = present.iloc[:: len(present) // SAMPLE_ROWS + 1]
        if 2 * np.isnan(numbers(sample, mark)).sum() <= len(sample):
            return Feature(name)
        if 2 * sample.str.fullmatch(DATE).sum() > len(sample):
            return Feature(name, "date")
    return Feature(name, "text", tuple(table.text(name)[present.index].unique()))


def feature_values(table: Table, column: str, feature: Feature, mark: str) -> Floats:
    """Return a column as the `X` of a `Dataset` has it."""
    cells = table.cells[column]
    if feature.kind == "text":
        return np.where(is_gap(cells), GAP_CODE, _codes(table.text(column), feature.categories))
    values = numbers(cells, mark) if feature.kind == "number" else _days(table, column)
    if np.isfinite(values).all() and np.abs(values).max() <= LARGEST:
        return values
    if (stray := np.isnan(values) & ~is_gap(cells)).any():
        fix = f"Mend or empty the cell, or pass 'categorical=[{feature.name}]'"
        raise table.fault(column, stray, f"is not a {feature.kind}, as the others are. {fix}")
    if (huge := np.abs(values) > LARGEST).any():
        raise table.fault(column, huge, "is infinite or too large. Mend or empty the cell")
    return values


def _bare(cells: pd.Series) -> pd.Series:
    """Drop a currency or per-cent sign, and spell the minus sign in ASCII."""
    unit = rf"{UNITS}[ \xa0]?|[ \xa0]?{UNITS}"
    return cells.str.replace(unit, "", regex=True).str.replace("−", "-")


def _parsed(cells: pd.Series) -> Floats:
    return pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _codes(cells: pd.Series, categories: tuple[str, ...]) -> Floats:
    """Match categories as typed, or else in another letter case."""
    codes = {category.casefold(): code for code, category in reversed(list(enumerate(categories)))}
    exact = {category: code for code, category in enumerate(categories)}
    which, distinct = cells.factorize()
    found = [exact.get(cell, codes.get(cell.casefold(), UNSEEN_CODE)) for cell in distinct]
    return np.array(found, dtype=np.float64)[which]


def _days(table: Table, column: str) -> Floats:
    """Return dates as days since 2000. Day and month must be in an order that the column shows."""
    cells = table.text(column)
    which, distinct = cells.where(cells.str.fullmatch(DATE)).factorize(use_na_sentinel=False)

    def days(**options: object) -> Floats:
        dates = pd.to_datetime(distinct, errors="coerce", utc=True, **options)
        return ((dates - pd.Timestamp("2000", tz="UTC")) / pd.Timedelta(days=1)).to_numpy()[which]

    fields = cells.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float)
    day_first, month_first = (fields > 12).any()
    if day_first == month_first and (unclear := (fields[0] - fields[1]).abs() > 0).any():
        raise table.fault(
            column, unclear, "could be day/month or month/day; write it as YYYY-MM-DD"
        )
    if day_first or fields[0].notna().any():
        return days(format="mixed", dayfirst=bool(day_first))
    iso = days(format="ISO8601")
    return iso if np.isnan(iso).sum() == cells.isin(GAPS).sum() else days(format="mixed")
