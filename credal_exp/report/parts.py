"""What a report is made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class PrintedTable:
    """Cells as text. With a `name`, it is also written as Markdown and LaTeX."""

    title: str
    cells: pd.DataFrame
    name: str | None = None
    bold: pd.DataFrame | None = None
    label_columns: int = 1


@dataclass(frozen=True)
class Picture:
    """A figure, written as `name`.png and `name`.pdf."""

    title: str
    name: str
    figure: Figure


@dataclass(frozen=True)
class Sheet:
    """Numbers that the report derives from the run's own, written as `name`.csv."""

    name: str
    values: pd.DataFrame


Part = PrintedTable | Picture | Sheet | str


def printed(values: pd.DataFrame, spell: Callable[[float], str] | None = None) -> pd.DataFrame:
    """Return a frame as text, with an empty cell for an undefined value.

    `spell` is for every number, since a CSV file does not tell a perfect score from a count.
    """

    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        if spell and isinstance(value, int | float):
            return spell(value)
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    return values.astype(object).map(cell)


def per_cent(value: float) -> str:
    """Spell a fraction in per cent, as the paper does."""
    return f"{100 * value:.2f}"


def noise_title(noise: float) -> str:
    """Return a noise rate in words."""
    return f"{100 * noise:g}% label noise" if noise else "clean labels"


def file_name(words: str) -> str:
    """Return words, which may hold a user's text, as the name of a file."""
    return re.sub(r"[^\w-]", "-", words)
