"""Dates as people write them, as days since 2000."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Bools, Floats
from credal_exp.schema.table import Table, is_typed, most_rows_show

MONTHS = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
MONTH = rf"{MONTHS}[A-Za-z]*\.?"
WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]*\.?,? "
YEAR, DAY = r"(?:19|20)\d\d", r"\d\d?(?:st|nd|rd|th)?"
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
TIME = r"(?:[ T]|, | at )\d\d?:\d\d.*"
IN_DIGITS = r"(\d\d?)([-/.])(\d\d?)[-/.]"  # day and month, in either order
DAY_AND_MONTH = rf"\d\d?[-/.]\d\d?[-/.]|{DAY}\.?[ -]{MONTH},?[ -]|\d\d{MONTHS}|{MONTH} {DAY},? "
FULL_DATE = rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:{DAY_AND_MONTH})(?:\d{{4}}|\d\d))(?:{TIME})?"
WEEK_OR_QUARTER = rf"({YEAR})[- ]?(?:W(5[0-3]|[0-4]?\d)|Q([1-4]))"
# Other spellings, each with the way to write it as a full date.
RESPELLINGS = {
    rf"(\d\d{MONTHS}(?:\d\d)?\d\d):(\d\d:.*)": r"\1 \2",
    rf"({YEAR})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(.*)": r"\1-\2-\3 \4:\5:\6\7",
    rf"({MONTH}) +(\d\d?) (\d\d:\d\d.*) ({YEAR})": r"\2 \1 \4 \3",
    rf"({YEAR})[-/](0[1-9]|1[0-2])": r"\1-\2-01",
    rf"(0[1-9]|1[0-2])[-/]({YEAR})": r"\2-\1-01",
    rf"({MONTH})[ -]({YEAR})": r"1 \1 \2",
}
RESPELLED = "|".join(RESPELLINGS)
DATE = rf"(?:{WEEKDAY})?(?:{FULL_DATE}|{RESPELLED})|{WEEK_OR_QUARTER}"
SHORT_YEAR = rf"^({DAY_AND_MONTH})(\d\d)((?:{TIME})?)$"
OFFSET = r"(?:Z|UTC|GMT)? ?(?:([+-])(\d\d?):?(\d\d)?(?: .*)?)?"
LAST_SHORT_YEAR = 2049  # as spreadsheets have it
DAYS_PER_YEAR, MINUTES_PER_DAY = 365.25, 24 * 60


class DateStyle(NamedTuple):
    """What a column of training dates showed: whether the day comes first, the mark between day
    and month, the first and last year, whether years had only two digits, and the times' offsets
    from UTC in minutes, if that is known."""

    dayfirst: bool | None = None
    separator: str | None = None
    years: tuple[int, int] | None = None
    has_short_years: bool = False
    offsets: tuple[int, ...] | None = None


def read_dates(
    table: Table, trained: Mapping[str, DateStyle | None], dayfirst: bool | None
) -> dict[str, tuple[Floats, DateStyle]]:
    """Return some columns' dates, with NaN for any other cell, and their styles.

    `trained` has each column, with the style of its training dates if these are new rows.
    """
    columns = [_DateColumn(table, name, style, dayfirst) for name, style in trained.items()]
    return {column.name: column.days(_order(column, columns)) for column in columns}


def look_like_dates(texts: Sequence[str]) -> bool:
    """Return whether most texts have a clock time, or a year and a day, in any spelling."""
    year, day = rf"(?<!\d){YEAR}(?!\d)", r"(?<!\d)\d\d?(?!\d)"
    pattern = re.compile(rf"\b\d\d?:\d\d\b|{year}\D+{day}|{day}\D+{year}")
    sample = texts[:: len(texts) // 100 + 1]
    return 2 * sum(len(text) < 60 and bool(pattern.search(text)) for text in sample) > len(sample)


class _DateColumn:
    """A column's distinct `dates` as text, of which "" stands for all other cells, and `which` of
    them each cell is. The `usual` order of day and month is the user's, or else training's."""

    def __init__(
        self, table: Table, name: str, trained: DateStyle | None, dayfirst: bool | None
    ) -> None:
        self.table, self.name, self.trained = table, name, trained
        cells = table.cells[name]
        text = pd.Series("", cells.index, dtype="str") if is_typed(cells) else table.text(name)
        self.which, distinct = text.where(text.str.fullmatch(DATE), "").factorize()
        self.dates = _as_full_dates(pd.Series(distinct, dtype="str"))
        self.fields = self.dates.str.extract(f"^{IN_DIGITS}").astype({0: float, 2: float})
        self.shown = {order for order in (True, False) if self.showing(order).any()}
        is_alike = trained is not None and (self.fields[1] == trained.separator).any()
        self.usual = trained.dayfirst if trained and is_alike and dayfirst is None else dayfirst

    def showing(self, dayfirst: bool) -> Bools:
        """Mark the cells that can only be in this order."""
        return self._cells(self.fields[0 if dayfirst else 2] > 12)

    @property
    def unclear(self) -> Bools:
        """Marks the cells that are another date in the other order."""
        first, second = self.fields[0], self.fields[2]
        return self._cells((first != second) & (first <= 12) & (second <= 12))

    def fault(self, cells: Bools, problem: str) -> Exception:
        """Return the error for the first of some cells."""
        return self.table.fault(self.name, cells, problem)

    def days(self, dayfirst: bool | None) -> tuple[Floats, DateStyle]:
        """Return the cells' days, and their style."""
        cells, has_short_years = self.table.cells[self.name], False
        if cells.dtype.kind == "M":
            local = _days_of(cells.dt.tz_localize(None))
            offsets = (local - _days_of(cells)) * MINUTES_PER_DAY if cells.dt.tz else np.nan * local
            has_time = local % 1 > 0
        else:
            dates, has_short_years = self._with_full_years()
            local = _local_days(dates, dayfirst)[self.which]
            offsets, has_time = self._offsets(), self._cells(dates.str.contains(CLOCK))
        seen = tuple(map(int, np.unique(offsets[~np.isnan(offsets)].round())))
        offsets = self._all_offsets(offsets.round(), has_time, seen)
        values = _shifted(local, offsets)
        self._check_century(values)
        separator = next(iter(self.fields[1].dropna()), None)
        return values, DateStyle(dayfirst, separator, _years(values), has_short_years, seen)

    def _cells(self, of_dates: pd.Series) -> Bools:
        return np.asarray(of_dates.to_numpy(bool)[self.which])

    def _with_full_years(self) -> tuple[pd.Series, bool]:
        """Return the dates with four digits to each year, and whether any had two."""
        is_short = self.dates.str.match(SHORT_YEAR)
        if not is_short.any():
            return self.dates, False
        parts = self.dates[is_short].str.extract(SHORT_YEAR)
        before, short, after = parts[0], parts[1].astype(int), parts[2]
        if self.usual is None and not self.trained and _may_start_with_year(self.fields, short):
            problem = "may start with its year; write that in full, or else pass dayfirst="
            raise self.fault(self._cells(is_short), problem)
        years = _full_years(short, self.trained.years if self.trained else None)
        return self.dates.mask(is_short, before + years.astype("str") + after), True

    def _offsets(self) -> Floats:
        """Return the offset from UTC that each cell names, in minutes, or NaN."""
        zones = self.dates.str.replace(rf"^.*?{CLOCK} *", "", regex=True)
        codes, names = zones.where(self.dates.str.contains(CLOCK), "").factorize()
        minutes = np.full(len(names), np.nan)
        for code, name in enumerate(names):
            if not (found := re.fullmatch(OFFSET, name)):
                problem = f"has the time zone {name!r}; write its offset, such as +01:00, instead"
                raise self.fault(codes[self.which] == code, problem)
            if name:
                sign, hours, rest = found.groups("0")
                minutes[code] = (60 * int(hours) + int(rest)) * (-1 if sign == "-" else 1)
        return minutes[codes[self.which]]

    def _all_offsets(self, offsets: Floats, has_time: Bools, seen: tuple[int, ...]) -> Floats:
        """Give the cells that name no offset that of the training times."""
        usual, lacking = self.trained.offsets if self.trained else seen, np.isnan(offsets)
        if usual == () and (named := np.abs(offsets) > 0).any():
            problem = "has an offset from UTC, but the training times have none; write both alike"
            raise self.fault(named, problem)
        if usual and len(usual) > 1 and (lacking & has_time).any():
            problem = "has no offset from UTC, and the training times have several; add its own"
            raise self.fault(lacking & has_time, problem)
        return np.where(lacking, usual[0] if usual else 0, offsets)

    def _check_century(self, values: Floats) -> None:
        """Raise if new dates show that two-digit training years were given the wrong century."""
        if self.trained and self.trained.has_short_years and self.trained.years:
            first, last = self.trained.years
            years = 2000 + values / DAYS_PER_YEAR
            off = (years < first - 20) & (years + 100 >= first) & (years + 100 < last + 1)
            if off.any():
                raise self.fault(
                    off,
                    "is a century before the training dates, whose two-digit years were read as "
                    f"{first} to {last}; write those in full",
                )


def _order(column: _DateColumn, columns: list[_DateColumn]) -> bool | None:
    """Return whether the day comes first in one of a table's columns.

    It is the usual order, unless most rows show another. Without one, it is what any cell shows.
    """
    if len(column.shown) == 2:
        odd = min(column.showing(False), column.showing(True), key=np.sum)
        raise column.fault(odd, "has its day and month in another order than other cells")
    against = {each: each.showing(not each.usual) for each in columns if each.usual is not None}
    against = {each: cells for each, cells in against.items() if cells.any()}
    if column.usual is not None and (not against or column.shown == {column.usual}):
        return column.usual
    if against and column.unclear.any() and not most_rows_show(list(against.values())):
        odd_column, odd = next(iter(against.items()))
        raise odd_column.fault(
            odd,
            "has its day and month in another order than was expected. Mend it, or if all cells "
            f"have that order, pass dayfirst={str(not odd_column.usual).lower()}",
        )
    shown = column.shown or set().union(*(each.shown for each in columns))
    if len(shown) == 1:
        return min(shown)
    if column.unclear.any():
        problem = "could be day/month or month/day; say which by dayfirst=true or dayfirst=false"
        raise column.fault(column.unclear, problem)
    return None


def _as_full_dates(dates: pd.Series) -> pd.Series:
    dates = dates.str.replace(f"^{WEEKDAY}", "", regex=True)
    if dates.str.fullmatch(RESPELLED).any():
        for spelling, full in RESPELLINGS.items():
            dates = dates.str.replace(f"^{spelling}$", full, regex=True)
    return dates


def _local_days(dates: pd.Series, dayfirst: bool | None) -> Floats:
    """Return the days of dates, by their own clocks."""
    dates = dates.str.replace(rf"({CLOCK}).*", r"\1", regex=True)
    iso = r"\4-\3-\1" if dayfirst else r"\4-\1-\3"
    dates = dates.str.replace(rf"^{IN_DIGITS}(\d{{4}}),?", iso, regex=True)
    values = _days_of(pd.to_datetime(dates, format="ISO8601", errors="coerce"))
    if (is_period := dates.str.fullmatch(WEEK_OR_QUARTER).to_numpy(bool)).any():
        values[is_period] = _period_starts(dates[is_period])
    if (wordy := np.isnan(values) & dates.str.contains("[A-Za-z]").to_numpy(bool)).any():
        values[wordy] = _days_of(pd.to_datetime(dates[wordy], format="mixed", errors="coerce"))
    return values


def _period_starts(periods: pd.Series) -> Floats:
    """Return the first days of weeks and quarters. Conventions differ on where week 1 starts, and
    1 January keeps the weeks of all of them in order, with any week 0 just before it."""
    year, week, quarter = periods.str.extract(WEEK_OR_QUARTER).astype(float).to_numpy().T
    month = np.nan_to_num(3 * quarter - 2, nan=1)
    first = _days_of(pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": 1})))
    return first + np.nan_to_num(7 * (week - 1)).clip(-0.5)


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
    """Return days since 2000: in UTC, if the dates have a time zone."""
    moments = pd.to_datetime(dates, utc=True).dt.tz_convert(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64("2000", "us")) / np.timedelta64(1, "D")


def _shifted(local: Floats, offsets: Floats) -> Floats:
    """Return days in UTC. Whole microseconds give one moment the same days in every zone."""
    per_minute, per_day = 60e6, 86400e6
    return np.where(offsets, ((local * per_day).round() - offsets * per_minute) / per_day, local)


def _years(values: Floats) -> tuple[int, int] | None:
    years = 2000 + values[~np.isnan(values)] // DAYS_PER_YEAR
    return (int(years.min()), int(years.max())) if len(years) else None
