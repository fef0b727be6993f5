"""Durations and times of day, as seconds."""

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Bools, Floats

SHORT = r"\d+:[0-5]\d(?:\.\d+)?"  # hours and minutes, or minutes and seconds
LONG = r"\d+:[0-5]\d:[0-5]\d(?:\.\d+)?"
AM_OR_PM = r"\d\d?(?::[0-5]\d){1,2}\s?[AaPp]\.?[Mm]\.?"
DURATION = rf"(?:-?\d+ days?,? \+?)?(?:{SHORT}|{LONG})|-?\d+ days"
BEYOND_A_DAY = r"2[5-9]|[3-9]\d|[1-9]\d\d+"  # as a number of hours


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
