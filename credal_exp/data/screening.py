"""Columns that would make a table's scores too good: identifiers, the target again, and groups."""

import re
import shlex
from collections.abc import Collection, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.data.features import Feature
from credal_exp.data.schema import Schema
from credal_exp.data.table import Table
from credal_exp.ensembles.dependence import row_ids
from credal_exp.errors import UserError

ID_WORDS = r"id|uid|uuid|idx|index|key|no|nr|num|number|serial|row|rownames|#"
GROUP_WORDS = r"id|patient|subject|participant|person|speaker|user|customer|session|household"
NEARLY_ALL = 0.9
FEWEST_GROUPS = 10


def without_non_features(
    table: Table, schema: Schema, X: Floats, insisted: Collection[str]
) -> tuple[Schema, Floats, list[str]]:
    """Leave out the empty columns, and the identifiers that the user has not `insisted` on."""
    originals, notes = np.sort(np.unique(row_ids(X), return_index=True)[1]), {}
    for j, feature in enumerate(schema.features_):
        is_unnamed_first = table.layout.has_header and feature.name == "column 1"
        may_go = feature.name not in insisted and table.cells[feature.name].dtype.kind != "m"
        if np.isnan(X[:, j]).all():
            notes[j] = f"Left out column {feature.name!r}: it is empty."
        elif may_go and _is_identifier(feature, X[originals, j], is_unnamed_first):
            notes[j] = _left_out(feature, "it is a row number or an identifier")
    if len(notes) == X.shape[1]:
        raise UserError(" ".join([f"{table.where} has no feature to learn from.", *notes.values()]))
    return *_without(schema, X, notes), list(notes.values())


def without_recodings(
    schema: Schema, X: Floats, y: Ints, insisted: Collection[str], keep: bool
) -> tuple[Schema, Floats, list[str]]:
    """Leave out the columns that are the target under other names. They are only mentioned if they
    are to be kept, or if there is no other feature."""
    found = {
        j: feature
        for j, feature in enumerate(schema.features_)
        if feature.name not in insisted and _recodes_target(X[:, j], y)
    }
    reason = "it is the target under other names"
    if keep or len(found) == X.shape[1]:
        notes = [f"Column {f.name!r} is learned from, though {reason}." for f in found.values()]
        return schema, X, notes
    return *_without(schema, X, found), [_left_out(feature, reason) for feature in found.values()]


def group_hints(features: Sequence[Feature], X: Floats, y: Ints) -> list[str]:
    """Return a hint for each of the first few columns that look like groups."""
    found = (
        f.name for f, column in zip(features, X.T, strict=True) if _looks_like_groups(f, column, y)
    )
    return [
        f"Column {name!r} looks like a group of rows, such as one patient's. If new rows will be "
        f"of other groups, pass group={shlex.quote(name)}, or the scores will be too good."
        for name in islice(found, 3)
    ]


def _without(schema: Schema, X: Floats, columns: Collection[int]) -> tuple[Schema, Floats]:
    kept = [j for j in range(X.shape[1]) if j not in columns]
    return schema.only(kept), X[:, kept] if columns else X


def _left_out(feature: Feature, reason: str) -> str:
    key = "categorical" if feature.kind == "text" else "numeric"
    return f"Left out column {feature.name!r}: {reason}. To keep it, name it in {key}=."


def _is_identifier(feature: Feature, values: Floats, is_unnamed_first: bool) -> bool:
    """Return whether a column, over rows that are not copies of each other, only names them."""
    present = values[~np.isnan(values)]
    n_distinct = len(np.unique(present))
    if 2 * len(present) <= len(values) or len(present) < FEWEST_GROUPS:
        return False
    if feature.kind == "text":
        return n_distinct >= NEARLY_ALL * len(present)
    if n_distinct < len(present):
        return False
    if is_unnamed_first or re.fullmatch(r"Unnamed: 0|__index_level_0__", feature.name):
        return True
    if feature.kind == "date" or (present % 1).any():
        return False
    steps, words = np.diff(present), _words(feature.name)
    is_named = bool(words) and (re.fullmatch(ID_WORDS, words[-1]) or words[0] == "id")
    is_dense = np.ptp(present) < 1.25 * len(present)
    return bool(is_named or is_dense or (steps > 0).all() or (steps < 0).all())


def _recodes_target(values: Floats, y: Ints) -> bool:
    """Return whether a column has one value for each class, and no other."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    n_classes = y.max() + 1
    return len(distinct) == n_classes == len(np.unique(codes * n_classes + y))


def _looks_like_groups(feature: Feature, values: Floats, y: Ints) -> bool:
    """Return whether a column has many values that each stand on a few rows, and is either named
    like a group or nearly fixes the class."""
    present = ~np.isnan(values)
    if feature.kind == "date" or (values[present] % 1).any():
        return False
    _, groups, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    if not FEWEST_GROUPS <= len(sizes) <= 0.75 * present.sum():
        return False
    if any(re.fullmatch(GROUP_WORDS, word) for word in _words(feature.name)):
        return True
    labels = pd.Series(y[present]).groupby(groups)
    is_pure, shares = (labels.min() == labels.max()).to_numpy(), np.bincount(y) / len(y)
    by_chance = (shares.max() ** (sizes[sizes > 1] - 1)).mean()
    return bool(np.median(sizes) > 1 and is_pure[sizes > 1].mean() > NEARLY_ALL > 1.5 * by_chance)


def _words(name: str) -> list[str]:
    """Return "patient" and "id" for PatientID, patient_id or "Patient id"."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#", name)]
