"""Users' tables with a row and a column for each class: costs, and the weights of flips."""

from collections.abc import Sequence
from pathlib import Path

from credal_exp.credal.arrays import Floats
from credal_exp.data.files import read_filled_rows
from credal_exp.data.labels import class_codes
from credal_exp.data.numbers import number_columns
from credal_exp.data.reading import ReadOptions
from credal_exp.errors import UserError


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
