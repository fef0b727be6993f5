"""From a grid of cells to a table: finding the header, if there is one, under any title."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats
from credal_exp.errors import UserError
from credal_exp.schema.dates import DATE
from credal_exp.schema.numbers import is_gap, numbers
from credal_exp.schema.table import FEWEST_ROWS, FileLayout, Table, as_text, check_names, is_empty

CELLS_SEEN, ROWS_SEEN = 200_000, (50, 1000)


class TrainingFile(NamedTuple):
    """What a file of new rows is to look like: the training file's `layout`, its `target`, and the
    `features` that the new rows must have. Where they have labels, they go by any columns
    `weight` and `group` too."""

    layout: FileLayout
    target: str
    features: tuple[str, ...]
    weight: str | None = None
    group: str | None = None


Header = int | bool | TrainingFile | None  # its row; whether there is one; or None to find out


def is_title(n_filled: int, width: int) -> bool:
    """Return whether a line above the header has too few cells to be a part of the table."""
    return n_filled <= width // 2


def with_header(where: str, grid: pd.DataFrame, header: Header, separator: str | None) -> Table:
    """Return the table in a grid, which is indexed by the file's row numbers.

    Empty columns without a name are dropped.
    """
    top = _text_of(grid.iloc[: np.clip(CELLS_SEEN // max(grid.shape[1], 1), *ROWS_SEEN)])
    counts = (top != "").sum(axis=1)
    if not counts.any():
        raise UserError(f"{where} is empty")
    first = int(np.argmax([not is_title(count, counts.max()) for count in counts]))
    if isinstance(header, TrainingFile):
        row, second = _expected_header(top, first, header)
    else:
        row, second = _header(where, top, first, header, grid.index)
    if row is not None:
        start = row + 1 + second
    elif isinstance(header, TrainingFile):
        start = int(np.argmax(counts > 0))
    else:  # a row with many gaps is no title if it has its label
        start = min(first, int(np.argmax(top[:, -1] != ""))) if (top[:, -1] != "").any() else first
    if start >= len(grid):
        raise UserError(f"{where} has a header but no rows")

    body = Table.of(where, grid.iloc[start:], list(map(str, range(grid.shape[1])))).cells
    heads = [""] * grid.shape[1] if row is None else top[row].tolist()
    kept = [j for j, (_, c) in enumerate(body.items()) if heads[j] or not is_empty(c).all()]
    if isinstance(header, TrainingFile) and not header.layout.has_header:
        kept, names = _by_position(where, kept, grid.shape[1], header)
    else:
        names = [heads[j] or f"column {place + 1}" for place, j in enumerate(kept)]
    check_names(where, names)
    layout, notes = FileLayout(tuple(names), row is not None, separator=separator), []
    if row is None:
        notes.append(f"{where} has no header, so its columns are 'column 1' and so on.")
    if second:
        layout = layout._replace(second_header=tuple(top[start - 1]))
        notes.append(f"Left out row {grid.index[start - 1]}: it is a second header.")
    cells = body.iloc[:, kept].set_axis(names, axis=1)
    return Table(where, cells, layout=layout, notes=tuple(notes))


def _text_of(grid: pd.DataFrame) -> np.ndarray:
    flat = as_text(pd.Series(grid.to_numpy(object).ravel(), dtype=object))
    return np.asarray(flat.to_numpy(object).reshape(grid.shape))


def _header(
    where: str, top: np.ndarray, first: int, given: int | bool | None, row_numbers: pd.Index
) -> tuple[int | None, bool]:
    """Return the header's place, and whether a second header follows it."""
    if isinstance(given, bool):
        return first if given else None, False
    if given is not None:
        if given not in row_numbers[: len(top)]:
            raise UserError(f"header={given}: {where} has no such row with a cell for each column")
        first = row_numbers.get_loc(given)
    elif (found := _is_header(top[first:])) is None:
        raise UserError(
            f"{where}, row {row_numbers[first]} could be a header or data; say which by "
            f"header={row_numbers[first]} or header=false"
        )
    elif not found:
        return None, False
    signs = _signs(top[first + 1 :])
    has_second = len(top) > first + FEWEST_ROWS and signs.names > 1 and not signs.data
    if has_second and given is None:
        raise UserError(
            f"{where}, row {row_numbers[first + 1]} looks like a second header. Name the one to "
            f"use: header={row_numbers[first]} or header={row_numbers[first + 1]}"
        )
    return first, bool(has_second)


class _Signs(NamedTuple):
    """In how many columns a row's cell looks like a name, and like data. Of the latter, `numbers`
    are those above numbers, and `are_typical` if each lies within its column's range."""

    names: int
    data: int
    numbers: Floats
    are_typical: bool
    last_is_name: bool


def _signs(rows: np.ndarray) -> _Signs:
    """Compare the first row with the others. A name is a word above numbers or dates, or a word
    that a column of few values never has again."""
    flat = pd.Series(rows.ravel(), dtype="str")
    values = np.fmax(numbers(flat, "."), numbers(flat, ",")).reshape(rows.shape)
    is_value = ~np.isnan(values) | flat.str.fullmatch(DATE).to_numpy(bool).reshape(rows.shape)
    present = ~is_gap(flat).reshape(rows.shape)
    is_name, is_data = np.zeros((2, rows.shape[1]), dtype=bool)
    for j in np.flatnonzero(present[:1].any(axis=0) & present[1:].any(axis=0)):
        body = rows[1:, j][present[1:, j]]
        has_values = 2 * is_value[1:, j].sum() > len(body)
        is_data[j] = (has_values and is_value[0, j]) or rows[0, j] in body
        is_name[j] = not is_data[j] and (has_values or 3 * len(set(body)) <= len(body))
    own = values[:, is_data & ~np.isnan(values[:1]).all(axis=0)]
    typical = ((own[1:] <= own[:1]).any(axis=0) & (own[1:] >= own[:1]).any(axis=0)).all()
    return _Signs(
        int(is_name.sum()), int(is_data.sum()), own[:1].ravel(), bool(typical), is_name[-1]
    )


def _is_header(rows: np.ndarray) -> bool | None:
    """Return whether the first row is a header, or None if it could be either."""
    names, data, heads, are_typical, last_is_name = _signs(rows)
    steps = np.diff(heads)
    are_counted = len(heads) > 1 and (steps == 1).all()
    if are_counted and len(heads) == data and not names:
        # pandas numbers the columns of an array, but a row can be 1, 2, 3 as well.
        return None if (rows[1:] == rows[0]).any(axis=0).all() else True
    is_ordered = (steps > 0).all() or (steps < 0).all()
    if names and (are_counted or (is_ordered and not are_typical)):  # such as years or wavelengths
        data -= len(heads)
    if names >= data:
        return True
    return False if not names or (data >= 3 * names and not last_is_name) else None


def _expected_header(
    top: np.ndarray, first: int, expected: TrainingFile
) -> tuple[int | None, bool]:
    """Return the place of the row that has the most of training's names."""
    layout, wanted = expected.layout, {name.casefold() for name in expected.features}
    if not layout.has_header:
        signs = _signs(top[first:])
        return (first if signs.names > signs.data and len(top) > first + 1 else None), False
    found = [len(wanted.intersection(map(str.casefold, row))) for row in top[:50]]
    row = int(np.argmax(found)) if max(found) else first
    below = set(top[row + 1]) - {""} if row + 1 < len(top) else set()
    return row, bool(below) and below <= set(layout.second_header)


def _by_position(
    where: str, filled: list[int], width: int, expected: TrainingFile
) -> tuple[list[int], list[str]]:
    """Return the columns of new rows without a header, and training's names for them."""
    every = list(expected.layout.names)
    for columns in (list(range(width)), filled):
        for names in (every, [n for n in every if n != expected.target], list(expected.features)):
            if len(names) == len(columns):
                return columns, names
    raise UserError(
        f"{where} has {width} columns. The training file has no header, so new rows need its "
        f"{len(every)} columns in the same order, or those without the target"
    )
