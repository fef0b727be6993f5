"""Numbers as people write them: with decimal and thousands marks, with units, or as durations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credal_exp.credal.arrays import Bools, Floats
from credal_exp.schema.table import Table, is_typed, most_rows_show, written

SHORT = r"\d+:[0-5]\d(?:\.\d+)?"  # hours and minutes, or minutes and seconds
LONG = r"\d+:[0-5]\d:[0-5]\d(?:\.\d+)?"
AM_OR_PM = r"\d\d?(?::[0-5]\d){1,2}\s?[AaPp]\.?[Mm]\.?"
DURATION = rf"(?:-?\d+ days?,? \+?)?(?:{SHORT}|{LONG})|-?\d+ days"
BEYOND_A_DAY = r"2[5-9]|[3-9]\d|[1-9]\d\d+"  # as a number of hours
SHEET_ERRORS = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!"]
TEXT_GAPS = ["", "?", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null"]
TEXT_GAPS += SHEET_ERRORS
# Among numbers and dates these are gaps too, and in any letter case. Among text they can be values.
GAPS = [*map(str.lower, TEXT_GAPS), "none", "nat", "<null>", ".", "-", "--", "–", "—"]
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
UNITS = r"[%$€£]"
SAMPLE_ROWS = 1000
_TEXT_GAPS = pa.array(TEXT_GAPS, pa.large_string())

_WHOLE = "[1-9]\\d{{0,2}}(?:[{} '\xa0\u202f]\\d{{3}})+|\\d+"
_NUMBER = r"[+-]?(?:(?:{0})(?:[{1}]\d*)?|[{1}]\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
OTHER = {".": ",", ",": "."}
NUMBER = {mark: _NUMBER.format(_WHOLE.format(other), mark) for mark, other in OTHER.items()}
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # a number under both marks, but not the same one


def seconds(cells: pd.Series, in_minutes: bool) -> Floats:
    """Return text as seconds, or NaN. 12:30 is hours and minutes, unless it is `in_minutes`."""
    values = np.full(len(cells), np.nan)
    if (spans := np.asarray(cells.str.fullmatch(DURATION))).any():
        as_minutes = SHORT if in_minutes else r"\d+:\d\d\.\d+"
        text = cells[spans].str.replace(f"^({as_minutes})$", r"0:\1", regex=True)
        text = text.str.replace(r"^([^:]*:\d\d)$", r"\1:00", regex=True)
        values[spans] = pd.to_timedelta(text, errors="coerce").dt.total_seconds()
    if (clocks := np.asarray(cells.str.fullmatch(AM_OR_PM))).any():
        times = pd.to_datetime("2000-01-01 " + cells[clocks], format="mixed", errors="coerce")
        values[clocks] = (times - pd.Timestamp("2000")).dt.total_seconds()
    return values


def clock_forms(text: pd.Series) -> tuple[str, ...]:
    """Return which of "h:m", "m:s" and "h:m:s" a column has.

    Cells with one colon are minutes and seconds if some are no time of day, such as 45:00, and no
    cell with two colons has so many hours.
    """
    if not text.str.contains(":", regex=False).any():
        return ()
    in_minutes = text.str.fullmatch(rf"(?:{BEYOND_A_DAY}):\d\d|\d+:\d\d\.\d+").any()
    in_hours = text.str.match(rf"(?:{BEYOND_A_DAY}):\d\d:").any()
    short = "m:s" if in_minutes and not in_hours else "h:m"
    return tuple(form for form in (short, "h:m:s") if in_form(text, form).any())


def in_form(text: pd.Series, form: str) -> Bools:
    """Mark the cells that have as many colons as one of the `clock_forms`."""
    return np.asarray(text.str.fullmatch(LONG if form == "h:m:s" else SHORT))


def some_cells(cells: pd.Series) -> pd.Series:
    """Return up to `SAMPLE_ROWS` cells from all over a column."""
    if len(cells) <= SAMPLE_ROWS:
        return cells
    return cells.iloc[np.random.default_rng(0).integers(len(cells), size=SAMPLE_ROWS)]


def is_gap(cells: pd.Series) -> Bools:
    """Mark the cells that stand for no number or date."""
    return np.asarray(
        cells.isna() if is_typed(cells) else cells.astype("str").str.lower().isin(GAPS)
    )


def numbers(cells: pd.Series, mark: str, in_minutes: bool = False) -> Floats:
    """Return the cells as numbers, with NaN for a gap and for anything else that is none.

    True is 1, and a duration or a time of day is in `seconds`.
    """
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(np.float64, na_value=np.nan)
    if cells.dtype.kind == "M":
        return np.full(len(cells), np.nan)
    if cells.dtype == object:
        text = written(cells)
        stored = pd.to_numeric(cells.where(text == ""), errors="coerce").astype(float)
        return np.where(text == "", stored, numbers(text, mark, in_minutes))
    if mark == ".":
        try:
            text = pa.array(cells)
            return _parsed(pc.if_else(pc.is_in(text, _TEXT_GAPS), None, text))
        except pa.ArrowInvalid:
            pass
    bare = _bare(cells)
    digits = bare.where(bare.str.fullmatch(NUMBER[mark]))
    values = _parsed(
        pa.array(digits.str.replace(rf"[^\w+\-{mark}]", "", regex=True).str.replace(",", "."))
    )
    if (others := np.isnan(values)).any():
        values = values.copy()
        values[others] = _truths_and_durations(cells[others], in_minutes)
    return values


def shown_mark(table: Table, columns: Sequence[str]) -> str | None:
    """Return the decimal mark that more cells need in order to be numbers, if any needs one."""
    texts = [written(table.cells[name]) for name in columns if not is_typed(table.cells[name])]
    if not texts:
        return None
    for chosen in (map(some_cells, texts), texts):
        cells = _bare(_with_a_mark(pd.concat(chosen, ignore_index=True)))
        point, comma = (cells.str.fullmatch(NUMBER[mark]) for mark in ".,")
        if (point != comma).any():
            return "," if comma.sum() > point.sum() else "."
    return None


def check_odd_mark(table: Table, columns: Sequence[str], shown: str, fewest_cells: int = 2) -> None:
    """Raise if a few cells with an unexpected decimal mark would change how others are read."""
    if not any(either_way(table.cells[name]).any() for name in columns):
        return
    signs = {}
    for name in columns:
        cells = _bare(written(table.cells[name]))
        needs_it = cells.str.fullmatch(NUMBER[shown]) & ~cells.str.fullmatch(NUMBER[OTHER[shown]])
        signs[name] = needs_it.to_numpy(bool)
    if not most_rows_show(list(signs.values()), fewest_cells):
        name = next(name for name in columns if signs[name].any())
        raise table.fault(
            name,
            signs[name],
            "has another decimal mark than was expected. Mend it, or if all cells have that mark, "
            f"pass decimal={'point' if shown == '.' else 'comma'}",
        )


def either_way(cells: pd.Series) -> Bools:
    """Mark the cells, such as 1,234, whose value depends on the decimal mark."""
    if is_typed(cells):
        return np.zeros(len(cells), dtype=bool)
    return np.asarray(_bare(written(cells)).str.fullmatch(EITHER_WAY))


def own_mark(table: Table, columns: Sequence[str], given: str | None) -> str | None:
    """Return a table's decimal mark: the one that it shows, or else the `given` one.

    Without either, a point is a decimal point unless it looks like a thousands mark.
    """
    if mark := shown_mark(table, columns) or given:
        if given not in (mark, None):
            check_odd_mark(table, columns, mark)
        return mark
    for name in columns:
        cells = table.cells[name]
        if not (unclear := either_way(cells)).any():
            continue
        values = np.abs(numbers(cells, "."))
        # Beside 300, a column's 2.007 is hardly a small number.
        has_large = np.nanmax(values[~unclear], initial=0) >= max(100, values[unclear].max())
        has_comma = written(cells[unclear]).str.contains(",").any()
        if has_comma or has_large or table.layout.separator == ";":
            raise unclear_mark(table, name, unclear)
        mark = "."
    return mark


def number_columns(table: Table, columns: Sequence[str], given_mark: str | None) -> Floats:
    """Return columns in which every cell has to be a number."""
    mark = own_mark(table, columns, given_mark) or "."
    values = np.column_stack([numbers(table.cells[column], mark) for column in columns])
    for column, bad in zip(columns, ~np.isfinite(values.T), strict=True):
        if bad.any():
            raise table.fault(column, bad, "is not a finite number")
    return values


def unclear_mark(table: Table, column: str, cells: Bools) -> Exception:
    """Return the error for cells that can be read in two ways."""
    problem = "has a decimal or a thousands mark; name the decimal one by decimal=comma or =point"
    return table.fault(column, cells, problem)


def _with_a_mark(cells: pd.Series) -> pd.Series:
    return cells[cells.str.contains(".", regex=False) | cells.str.contains(",", regex=False)]


def _bare(cells: pd.Series) -> pd.Series:
    """Drop a currency or per-cent sign, and spell the minus sign in ASCII."""
    unit = rf"{UNITS}[ \xa0]?|[ \xa0]?{UNITS}"
    return cells.str.replace(unit, "", regex=True).str.replace("−", "-")


def _parsed(cells: pa.Array) -> Floats:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _truths_and_durations(cells: pd.Series, in_minutes: bool) -> Floats:
    truths = cells.str.lower().map(TRUTH_VALUES).to_numpy(np.float64)
    return np.fmax(truths, seconds(cells, in_minutes))
