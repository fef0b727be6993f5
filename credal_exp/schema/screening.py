"""Looking over a table's columns: for identifiers, the target again, groups, times and slips."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.errors import UserError
from credal_exp.rows import row_ids
from credal_exp.schema.dates import look_like_dates
from credal_exp.schema.features import NAMED_ROWS, Feature, plain_spelling
from credal_exp.schema.numbers import some_cells
from credal_exp.schema.schema import Schema
from credal_exp.schema.table import Table, as_text

ID_WORDS = r"id|uid|uuid|idx|index|key|no|nr|num|number|serial|row|rownames|#"
GROUP_WORDS = r"patient|subject|participant|person|speaker|user|customer|session|household"
TIME_WORDS = r"date|time|timestamp|day|week|month|year"
PANDAS_INDEX = ("Unnamed: 0", "__index_level_0__")
UNSPACED = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")  # scripts
SEVERAL_WORDS = r"(?s)\pL.*\s.*\pL|[" + "".join(rf"\p{{{s}}}" for s in UNSPACED) + "]{2}"
DECLARATIONS = ("categorical", "numeric", "text")
NEARLY_ALL = 0.9
FEWEST_VALUES = 10  # from which a column's pattern is no accident
MOST_HINTS = 3
MOST_COLUMNS = 3
HOW = "differ only in letter case, spacing or a full stop"


class TableFeatures(NamedTuple):
    """What a table's columns give: a schema, and numbers by it. `notes` name what was left out."""

    schema: Schema
    X: Floats
    identifiers: list[str]
    notes: list[str]


def read_features(table: Table, names: Sequence[str], given: Schema) -> TableFeatures:
    """Read the named columns by the options of a schema, for the command and the estimators alike.

    Empty columns are left out, and so are identifiers, unless the options name them.
    """
    declared: dict[str, list[str]] = {}
    insisted: dict[str, str] = {}
    for key in DECLARATIONS:
        declared[key] = sorted({table.find(str(name)) for name in getattr(given, key)})
        for name in declared[key]:
            if insisted.setdefault(name, key) != key:
                raise UserError(f"column {name!r} cannot be both {insisted[name]} and {key}")
    schema = Schema(given.decimal, given.dayfirst, **declared)
    X = schema.fit_transform(replace(table, cells=table.cells[list(names)]))

    originals, identifiers, notes = _distinct_rows(X), [], {}
    for j, feature in enumerate(schema.features_):
        is_unnamed_first = table.layout.has_header and feature.name == "column 1"
        cells = table.cells[feature.name]
        may_go = feature.name not in insisted and cells.dtype.kind != "m"
        if np.isnan(X[:, j]).all():
            notes[j] = f"Left out column {feature.name!r}: it is empty."
        elif may_go and _is_identifier(feature, X[:, j], originals, is_unnamed_first):
            reason = "it is a row number or an identifier"
            if feature.kind == "text":
                sample = as_text(some_cells(cells[~np.isnan(X[:, j])]))
                if look_like_dates(list(sample)):
                    reason = (
                        f"it seems to hold dates or times, but {min(sample)!r} is a spelling that "
                        "is not read; write them like 2024-05-17 14:30"
                    )
                elif _is_free_text(sample) and not _is_named_id(feature.name):
                    continue
            identifiers.append(feature.name)
            notes[j] = _left_out(feature, reason)
    if len(notes) == X.shape[1]:
        raise UserError(" ".join([f"{table.where} has no feature to learn from.", *notes.values()]))
    return TableFeatures(*_without(schema, X, notes), identifiers, list(notes.values()))


def without_recodings(
    schema: Schema, X: Floats, y: Ints, keep: bool
) -> tuple[Schema, Floats, list[str]]:
    """Leave out the columns that are the target under other names. They are only mentioned if they
    are to be kept, or if there is no other feature."""
    insisted = {*schema.categorical, *schema.numeric, *schema.text}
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


def group_hints(features: Sequence[Feature], X: Floats, y: Ints) -> Iterator[str]:
    """Yield a hint for each of the first few columns that look like groups."""
    rows = _distinct_rows(X)
    found = (f for j, f in enumerate(features) if _looks_like_groups(f, X[rows, j], y[rows]))
    for feature in islice(found, MOST_HINTS):
        yield (
            f"Column {feature.name!r} looks like a group of rows, such as one patient's. If new "
            f"rows will be of other groups, pass group={shlex.quote(feature.name)}, or the scores "
            "will be too good."
        )


def order_hints(features: Sequence[Feature], X: Floats) -> Iterator[str]:
    """Yield a hint for the first date, and the first number, that the rows are in the order of."""
    times, numbers = [], []
    for feature, values in zip(features, X.T, strict=True):
        values = values[~np.isnan(values)]
        if _is_time(feature, values):
            if _is_in_order(values):
                times.append(feature.name)
        elif feature.kind == "number" and _could_be_serial(values):
            numbers.append(feature.name)
    for name in times[:1]:
        yield (
            f"The rows are in the order of {name!r}. If new rows will be later, pass "
            f"time={shlex.quote(name)}, or the scores will be too good."
        )
    for name in numbers[:1]:
        yield (
            f"The rows are sorted by {name!r}, which is learned from. If it only numbers them, "
            f"pass {shlex.quote(f'ignore=[{name}]')}, or the scores may be too good."
        )


def _distinct_rows(X: Floats) -> Ints:
    return np.flatnonzero(~pd.Index(row_ids(X)).duplicated())


def _without(schema: Schema, X: Floats, columns: Collection[int]) -> tuple[Schema, Floats]:
    kept = [j for j in range(X.shape[1]) if j not in columns]
    return schema.only(kept), X[:, kept] if columns else X


def _left_out(feature: Feature, reason: str) -> str:
    key = "numeric" if feature.kind != "text" else "text" if feature.has_words else "categorical"
    return f"Left out column {feature.name!r}: {reason}. To keep it, name it in {key}=."


def _is_identifier(
    feature: Feature, cells: Floats, originals: Ints, is_unnamed_first: bool
) -> bool:
    """Return whether a column only names the `originals`, of which other rows are copies. If it has
    many rows for each value, those are equal for want of other columns."""
    values = cells[originals]
    present = values[~np.isnan(values)]
    is_index = is_unnamed_first or feature.name in PANDAS_INDEX
    if len(present) < FEWEST_VALUES or 2 * len(present) <= len(values):
        return False
    if (not is_index and (present != present.round()).any()) or _is_time(feature, present):
        return False
    distinct = np.unique(present)
    has_many_rows_each = np.sum(~np.isnan(cells)) >= NAMED_ROWS * len(distinct)
    if len(distinct) < NEARLY_ALL * len(present) or has_many_rows_each:
        return False
    is_consecutive = bool(np.median(np.diff(distinct)) == 1)
    return feature.kind == "text" or is_index or is_consecutive or _is_named_id(feature.name)


def _is_free_text(cells: pd.Series) -> bool:
    """Return whether most cells have several words, and differ in more than their digits."""
    have_words = np.mean(pc.match_substring_regex(pa.array(cells), SEVERAL_WORDS)) > 0.5
    patterns = cells.str.replace(r"\d+", "", regex=True).value_counts(normalize=True)
    return bool(have_words and patterns.max() <= 0.5)


def _is_named_id(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[0] == "id" or bool(re.fullmatch(ID_WORDS, words[-1])))


def _is_time(feature: Feature, values: Floats) -> bool:
    """Return whether a column has dates, or numbers that are named so or look like 20240517."""
    if feature.kind != "number":
        return feature.kind == "date"
    if re.fullmatch(TIME_WORDS, "".join(_words(feature.name)[-1:])):
        return True
    if not 19000101 <= values.min() <= values.max() < 21000101:
        return False
    months, days = values // 100 % 100, values % 100
    return bool((np.isin(months, range(1, 13)) & np.isin(days, range(1, 32))).all())


def _is_in_order(times: Floats) -> bool:
    """Return whether nearly every step goes one way, as in a few sorted files that were joined, or
    the times follow the rows but for a little."""
    steps = np.sign(np.diff(times))
    if np.count_nonzero(steps) < FEWEST_VALUES:
        return False
    one_way = max(np.sum(steps > 0), np.sum(steps < 0)) / np.count_nonzero(steps)
    correlation = np.corrcoef(pd.Series(times).rank(), np.arange(len(times)))[0, 1]
    return bool(max(one_way, abs(correlation)) >= NEARLY_ALL)


def _could_be_serial(values: Floats) -> bool:
    steps = np.diff(values)
    is_sorted = (steps > 0).all() or (steps < 0).all()
    return bool(len(values) >= FEWEST_VALUES and is_sorted and not (values % 1).any())


def _recodes_target(values: Floats, y: Ints) -> bool:
    """Return whether a column has one value for each class, and no other."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    n_classes = y.max() + 1
    return len(distinct) == n_classes == len(np.unique(codes * n_classes + y))


def _looks_like_groups(feature: Feature, values: Floats, y: Ints) -> bool:
    """Return whether many of a column's values stand on several rows, and it is either named like
    a group, or each value has one class that has nothing to do with the next value's."""
    if feature.kind == "date" or (values % 1 > 0).any():
        return False
    groups = pd.Series(y).groupby(values).agg(["size", "min", "max"])
    groups = groups[groups["size"] > 1]
    words = _words(feature.name)
    if "id" in words or re.fullmatch(f"({GROUP_WORDS})({ID_WORDS})?", "".join(words)):
        return len(groups) >= FEWEST_VALUES
    is_pure = (groups["min"] == groups["max"]).all()
    return bool(is_pure and np.count_nonzero(np.diff(groups["min"])) >= FEWEST_VALUES)


def _words(name: str) -> list[str]:
    """Return "patient" and "id" for PatientID, patient_id or "Patient id"."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#", name)]


def look_alikes(classes: Sequence[str], features: Sequence[Feature]) -> Iterator[str]:
    """Yield a sentence for the labels, and for the first few columns, that have such a pair."""
    if pair := _first_pair(classes):
        yield f"The labels {pair} {HOW}, and are separate classes."
    pairs = ((feature.name, _first_pair(feature.categories)) for feature in features)
    for name, pair in islice(filter(all, pairs), MOST_COLUMNS):
        yield f"In column {name!r}, {pair} {HOW}, and are separate categories."


def _first_pair(names: Sequence[str]) -> str | None:
    seen: dict[str, str] = {}
    for name in names:
        plain = plain_spelling(name)
        if seen.setdefault(plain, name) != name:
            return f"{seen[plain]!r} and {name!r}"
    return None
