"""What a report is made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Opening:
    """The report's title, and two or three sentences on what was run and what came out."""

    title: str
    sentences: Sequence[str]


@dataclass(frozen=True)
class Heading:
    """The start of a section."""

    title: str


@dataclass(frozen=True)
class PrintedTable:
    """Cells as text, of which `bold` marks some. With a `name`, it is also written as Markdown and
    LaTeX."""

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
class CsvFile:
    """Numbers that the report derives from the run's own, written as `name`.csv."""

    name: str
    values: pd.DataFrame


Part = Opening | Heading | PrintedTable | Picture | CsvFile | str


def best_in_rows(values: pd.DataFrame) -> pd.DataFrame:
    """Mark the values that are printed as their row's greatest, if it has several."""
    shown = values.round(4).reset_index(drop=True)
    return shown.eq(shown.max(axis=1), axis=0) & (values.shape[1] > 1)


def file_name(words: str) -> str:
    """Return words, which may hold a user's text, as the name of a file."""
    return re.sub(r"[^\w-]", "-", words)
