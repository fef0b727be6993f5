"""Users' files that have a column for each class: members with their labels, costs, and flips."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.checks import check_members
from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.readers.files import named_table, read_filled_rows, read_table
from credal_exp.schema.labels import class_codes, labels_in, without_point_zero
from credal_exp.schema.numbers import number_columns
from credal_exp.schema.table import Table, as_text, check_limits


class MembersFile(NamedTuple):
    """(n, M, K) members, with the names of their rows and classes."""

    members: Floats
    rows: pd.Series
    labels: tuple[str, ...]


def read_members(path: Path, reading: ReadOptions) -> MembersFile:
    """Read an (n, M, K) `.npy` array, or a long table: `row`, `member` and a column per class."""
    if path.suffix.lower() == ".npy":
        array = _read_array(path)
        if array.ndim != 3 or array.dtype.kind not in "fiub" or not array.size:
            raise UserError(f"{path} must hold (rows, members, classes) numbers, not {array.shape}")
        rows, labels = pd.Series(range(len(array))), tuple(map(str, range(array.shape[2])))
    else:
        array, rows, labels = _from_long_table(read_filled_rows(path, reading), reading)
    check_limits(path, rows=len(array), members=array.shape[1], classes=array.shape[2])
    if len(labels) < 2:
        raise UserError(f"{path} must give the probabilities of at least two classes")
    try:
        return MembersFile(check_members(array), rows, labels)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def read_labels(path: Path, file: MembersFile, reading: ReadOptions) -> Ints:
    """Return the true class of each row, or −1 where it has none.

    The labels are a `.npy` array or a table's last column: in row order, or by a `row` column.
    """
    if path.suffix.lower() == ".npy":
        table = named_table(str(path), pd.DataFrame({"label": np.array(_read_array(path)).ravel()}))
    else:
        table = read_table(path, reading, header=True)
    keys = [name for name in table.cells.columns if name.casefold() == "row"]
    table = table.rows(table.filled_rows()) if keys or len(table.cells) != len(file.rows) else table
    others = [name for name in table.cells.columns if name not in keys] or keys
    column = table.find(reading.target or others[-1])
    labels = labels_in(table, column, reading.unlabelled, file.labels)
    y = class_codes(labels, file.labels)
    if (strange := (y < 0) & (labels != "")).any():
        raise table.fault(column, strange, f"is none of the classes {', '.join(file.labels)}")
    if keys:
        places = class_codes(table.text(keys[0]), list(as_text(file.rows)))
        if (stray := (places < 0) | pd.Index(places).duplicated()).any():
            raise table.fault(keys[0], stray, "is repeated, or is no row of the members")
        by_row = np.full(len(file.rows), -1)
        by_row[places] = y
        return by_row
    if len(y) != len(file.rows):
        raise UserError(
            f"{path} has {len(y):,} labels for {len(file.rows):,} rows. A table needs a header; "
            "to label only some, give it a 'row' column"
        )
    return y


def _read_array(path: Path) -> NDArray[Any]:
    check_limits(path, bytes=path.stat().st_size if path.is_file() else 0)
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise UserError(
            f"{path} is missing, or is not a plain NumPy array; pickled objects are never loaded"
        ) from error


def _from_long_table(
    table: Table, reading: ReadOptions
) -> tuple[Floats, pd.Series, tuple[str, ...]]:
    row, member = table.find("row"), table.find("member")
    labels = tuple(name for name in table.cells.columns if name not in (row, member))
    (i, rows), (m, members) = table.text(row).factorize(), table.text(member).factorize()
    if (twice := pd.Index(i * len(members) + m).duplicated()).any():
        raise table.fault(member, twice, "is there twice for the same row")
    if (lacking := np.bincount(i)[i] < len(members)).any():
        raise table.fault(row, lacking, f"lacks some of the {len(members)} members")
    array = np.empty((len(rows), len(members), len(labels)))
    if len(set(without_point_zero(pd.Series(labels, dtype="str")))) < len(labels):
        raise UserError(f"{table.where} has a class twice: as an integer, and with .0")
    if labels:
        array[i, m] = number_columns(table, labels, reading.mark)
    return array, pd.Series(rows), labels


def read_class_matrix(path: Path, labels: Sequence[str], reading: ReadOptions) -> Floats:
    """Read costs or flips, as (K, K): true classes down the first column, and the others across."""
    table = read_filled_rows(path, reading)
    first, *across = table.cells.columns
    down = list(table.text(first))
    for place, found in (("first column", down), ("header", across)):
        if sorted(class_codes(found, labels)) != list(range(len(labels))):
            raise UserError(
                f"{path}: the {place} must name each of the classes {', '.join(labels)} once, "
                f"but has {', '.join(found)}"
            )
    values = number_columns(table, across, reading.mark)
    return values[class_codes(labels, down)][:, class_codes(labels, across)]
