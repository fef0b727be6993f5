"""Class labels. An integer and its ".0" form are one class, and all else stays as typed."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credal_exp.credal.arrays import Ints
from credal_exp.credal.grades import Order
from credal_exp.errors import UserError
from credal_exp.schema.numbers import SHEET_ERRORS
from credal_exp.schema.table import Table

USUALLY_NO_LABEL = ("na", "n/a", "nan", "<na>", "?", "null")


def without_point_zero(text: pd.Series) -> pd.Series:
    """Return "2" for "2.0" and "2,0", and any other text as it is."""
    return text.str.replace(r"^(0|-?[1-9]\d*)[.,]0$", r"\1", regex=True)


def labels_in(
    table: Table,
    column: str,
    unlabelled: Collection[str] | None,
    classes: Collection[str] = (),
    ask: bool = True,
) -> pd.Series:
    """Return a column's labels, with "" for a row that has none.

    `unlabelled` are the labels that mean so. If it is None, one that usually does, and is none of
    the known `classes`, is an error; or, if there is no need to `ask`, taken to mean so.
    """
    labels = table.text(column)
    lower = labels.str.casefold()
    doubtful = lower.isin(USUALLY_NO_LABEL) & ~labels.isin(classes)
    if ask and unlabelled is None and doubtful.any():
        found = ",".join(labels[doubtful].unique())
        raise table.fault(
            column,
            doubtful,
            f"usually means no label, and {doubtful.sum():,} rows have such a one. Pass "
            f"'unlabelled=[{found}]' to leave them out, or 'unlabelled=[]' if it is a class",
        )
    none = lower.isin([label.casefold() for label in unlabelled or ()]) | labels.isin(SHEET_ERRORS)
    return labels.mask(none | (doubtful & (not ask)), "")


def classes_among(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct classes in order: by value if all are numbers, else as text."""
    distinct = pd.Series(sorted(set(labels)), dtype="str")  # "2" comes before "2.0", and is kept
    distinct = distinct[~without_point_zero(distinct).duplicated()]
    values = pd.to_numeric(distinct, errors="coerce")
    return tuple(
        distinct if values.isna().any() else distinct.iloc[np.argsort(values, kind="stable")]
    )


def class_codes(labels: Iterable[str], classes: Sequence[str]) -> Ints:
    """Return each label's position among the classes, or −1."""
    new, known = (without_point_zero(pd.Series(each, dtype="str")) for each in (labels, classes))
    return np.asarray(pd.Index(known).get_indexer(new))


def label_places(labels: NDArray[Any], classes: NDArray[Any]) -> Ints:
    """Return `class_codes` of labels of any type: the number 2 also finds the class "2"."""
    places = pd.Index(classes).get_indexer(labels)
    if (others := places < 0).any():
        places[others] = class_codes([*map(str, labels[others])], [*map(str, classes)])
    return np.asarray(places)


def grade_order(ordered: bool | Sequence[Any] | None, classes: Sequence[Any]) -> Order:
    """Return the classes' order, from a list of all grades, or by their value if it is True."""
    labels = [*map(str, classes)]
    if ordered is None or isinstance(ordered, bool | np.bool_):
        if not ordered:
            return None
        ranks = pd.to_numeric(pd.Series(labels).str.replace(",", "."), errors="coerce").to_numpy()
        if np.isnan(ranks).any():
            raise UserError(
                f"ordered: the class {labels[np.isnan(ranks).argmax()]!r} is no number, so list "
                "the classes from the lowest to the highest, as in 'ordered=[low,mid,high]'"
            )
    else:
        grades = [*map(str, [ordered] if isinstance(ordered, str) else ordered)]
        if len(classes_among(grades)) < len(grades):
            raise UserError(f"ordered names a class twice: {', '.join(grades)}")
        ranks = class_codes(labels, grades)
        if lacking := [label for label, rank in zip(labels, ranks, strict=True) if rank < 0]:
            raise UserError(f"ordered must list every class, but lacks {', '.join(lacking)}")
    return tuple(np.argsort(ranks, kind="stable").tolist())
