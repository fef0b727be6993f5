"""Dates as people write them, as days since 2000."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats
from credal_exp.data.table import Table, is_typed

TIME = r"(?:[ T]|, )\d\d?:\d\d.*"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
IN_DIGITS = r"(\d\d?)([-/.])(\d\d?)[-/.]"  # day and month, in either order
DAY_AND_MONTH = rf"\d\d?[-/.]\d\d?[-/.]|\d\d?\.?[ -]{MONTH}[ -]|{MONTH} \d\d?,? "
DATE = rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:{DAY_AND_MONTH})(?:\d{{4}}|\d\d))(?:{TIME})?"
SHORT_YEAR = rf"^({DAY_AND_MONTH})(\d\d)((?:{TIME})?)$"
LAST_SHORT_YEAR = 2049  # as spreadsheets have it
DAYS_PER_YEAR = 365.25


class DateStyle(NamedTuple):
    """What a column of training dates showed: whether the day comes first, the mark between day
    and month, the first and last year, and whether years had only two digits."""

    dayfirst: bool | None = None
    separator: str | None = None
    years: tuple[int, int] | None = None
    has_short_years: bool = False


def shown_order(table: Table, columns: Sequence[str]) -> bool | None:
    """Return whether the day comes first in these columns, if they show it and agree."""
    shown = {order for name in columns for order in _orders(_fields(_distinct(table, name)[1]))}
    return shown.pop() if len(shown) == 1 else None


def days(
    table: Table, column: str, dayfirst: bool | None, trained: DateStyle | None = None
) -> tuple[Floats, DateStyle]:
    """Return a column's dates, with NaN for any other cell, and their style.

    Day and month are in the order that the column shows, or else in that of `dayfirst`, or else,
    if they are spelled alike, in that of the `trained` dates.
    """
    cells = table.cells[column]
    if cells.dtype.kind == "M":
        values = _days_of(pd.to_datetime(cells, utc=True))
        return values, DateStyle(years=_years(values))
    which, dates = _distinct(table, column)
    fields = _fields(dates)
    separator = next(iter(fields[1].dropna()), None)
    if len(shown := _orders(fields)) == 2:
        raise table.fault(
            column,
            (fields[2] > 12).to_numpy()[which],
            "has its day and month in another order than other cells",
        )
    if dayfirst is None and trained and trained.separator == separator:
        dayfirst = trained.dayfirst
    short = dates.str.extract(SHORT_YEAR)
    if dayfirst is None and not trained and _may_start_with_year(fields, short[1].astype(float)):
        problem = "may start with its year; write that in full, or else pass dayfirst="
        raise table.fault(column, (dates != "").to_numpy()[which], problem)
    dayfirst = shown.pop() if shown else dayfirst
    if dayfirst is None and (unclear := (fields[0] - fields[2]).abs() > 0).any():
        problem = "could be day/month or month/day; say which by dayfirst=true or dayfirst=false"
        raise table.fault(column, unclear.to_numpy()[which], problem)

    if has_short_years := bool(short[1].notna().any()):
        years = _full_years(short[1].dropna().astype(int), trained and trained.years)
        dates = (short[0] + years.astype("str") + short[2]).reindex(dates.index).fillna(dates)
    iso = r"\4-\3-\1" if dayfirst else r"\4-\1-\3"
    dates = dates.str.replace(rf"^{IN_DIGITS}(\d{{4}}),?", iso, regex=True)
    values = _days_of(pd.to_datetime(dates, format="ISO8601", errors="coerce", utc=True))
    if (wordy := np.isnan(values) & dates.str.contains("[A-Za-z]{2}").to_numpy()).any():
        values[wordy] = _days_of(
            pd.to_datetime(dates[wordy], format="mixed", errors="coerce", utc=True)
        )
    return values[which], DateStyle(dayfirst, separator, _years(values), has_short_years)


def check_century(table: Table, column: str, values: Floats, trained: DateStyle) -> None:
    """Raise if new dates show that the century of two-digit training years was guessed wrongly."""
    if trained.has_short_years and trained.years:
        first, last = trained.years
        years = 2000 + values / DAYS_PER_YEAR
        if (off := (years < first - 20) & (years + 100 >= first) & (years + 100 < last + 1)).any():
            problem = (
                "is a century before the training dates, whose two-digit years were read as "
                f"{first} to {last}; write those in full"
            )
            raise table.fault(column, off, problem)


def _distinct(table: Table, column: str) -> tuple[np.ndarray, pd.Series]:
    """Return each cell's place among the distinct dates, of which "" stands for all other cells."""
    cells = table.cells[column]
    text = pd.Series("", cells.index, dtype="str") if is_typed(cells) else table.text(column)
    which, distinct = text.where(text.str.fullmatch(DATE), "").factorize()
    return which, pd.Series(distinct, dtype="str")


def _fields(dates: pd.Series) -> pd.DataFrame:
    return dates.str.extract(f"^{IN_DIGITS}").astype({0: float, 2: float})


def _orders(fields: pd.DataFrame) -> set[bool]:
    return {dayfirst for dayfirst, day in ((True, 0), (False, 2)) if (fields[day] > 12).any()}


def _may_start_with_year(fields: pd.DataFrame, last: pd.Series) -> bool:
    """Return whether dates such as 24-05-17 would lie much closer together with the year first."""
    can = last.max() <= 31 and last.min() >= 1 and fields[2].max() <= 12
    return bool(can and last.nunique() > max(9, 3 * fields[0].nunique()))


def _full_years(short: pd.Series, trained: tuple[int, int] | None) -> pd.Series:
    """Return the years that are nearest to the trained ones, or else to each other."""
    if trained:
        last = sum(trained) // 2 + 50
    else:
        present = np.unique(short)
        latest = int(present[np.diff(present, append=present[0] + 100).argmax()])
        last = LAST_SHORT_YEAR - (LAST_SHORT_YEAR - latest) % 100
    return last - (last - short) % 100


def _days_of(dates: pd.Series) -> Floats:
    since = dates.dt.tz_convert(None).to_numpy("datetime64[us]") - np.datetime64("2000", "us")
    return since / np.timedelta64(1, "D")


def _years(values: Floats) -> tuple[int, int] | None:
    years = 2000 + values[~np.isnan(values)] // DAYS_PER_YEAR
    return (int(years.min()), int(years.max())) if len(years) else None
