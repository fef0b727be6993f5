"""The schema: what training showed of each column, by which all new rows are read."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credal_exp.credal.arrays import Bools, Features, Floats
from credal_exp.rows import WithText
from credal_exp.schema.dates import read_dates
from credal_exp.schema.features import NAMED_ROWS, Feature, categories_of, has_many_values, kind_of
from credal_exp.schema.labels import without_point_zero
from credal_exp.schema.numbers import (
    OTHER,
    check_odd_mark,
    clock_forms,
    either_way,
    in_form,
    is_gap,
    numbers,
    own_mark,
    shown_mark,
    some_cells,
    unclear_mark,
)
from credal_exp.schema.table import Table, is_typed, written
from credal_exp.wording import with_counts

MARKS = {"point": ".", "comma": ",", None: None}
FEW_ROWS = 100
USUAL_SEPARATOR = {".": ",", ",": ";"}


@dataclass(eq=False)
class Schema:
    """Turns a `Table` or a data frame into (n, P) numbers: a category as its code, a date as days,
    and a gap as NaN. New rows never change it.

    `decimal` ("." or ",") and `dayfirst` settle what the cells leave open. The columns
    `categorical`, `numeric` and `text` are read so, whatever they look like.
    """

    decimal: str | None = None
    dayfirst: bool | None = None
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    text: Collection[str] = ()

    def fit(self, X: Any) -> Self:
        """Learn each column's kind and conventions."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any) -> Floats:
        """Learn each column's kind and conventions, and return the rows, without their text."""
        table = _as_table(X)
        if table.cells.empty:
            raise ValueError(
                f"{table.where} needs rows and columns, but has the shape {table.cells.shape}"
            )
        declared = {*self.categorical, *table.nominal} - {*self.numeric, *self.text}
        are_text = {*declared, *self.text}
        guess = shown_mark(table, [name for name in table.cells if name not in are_text])
        kinds = {
            name: "text" if name in are_text else kind_of(cells, guess or self.decimal or ".")
            for name, cells in table.cells.items()
        }
        kinds |= {name: "number" for name in self.numeric if kinds.get(name) == "text"}
        self.mark_ = own_mark(table, _of_kind(kinds, "number"), self.decimal)
        self.separator_ = table.layout.separator
        dates = read_dates(table, dict.fromkeys(_of_kind(kinds, "date")), self.dayfirst)
        values, features = _room_for(table, kinds), []
        for j, (name, kind) in enumerate(kinds.items()):
            if kind == "date":
                values[:, j], style = dates[name]
                found: dict[str, Any] = {"dates": style}
            elif kind == "text":
                values[:, j], found = self._categories(table, name, name in declared)
            else:
                values[:, j], found = self._numbers(table.cells[name])
            if kind != "text":
                expected = f"a {kind}, as the others are"
                _check_cells(table, name, values[:, j], expected, offer_text=True)
            has_gaps = bool(np.isnan(values[:, j]).any())
            features.append(Feature(name, kind, has_gaps=has_gaps, **found))
        self.features_ = tuple(features)
        return values

    def transform(self, X: Any) -> Features:
        """Return new rows, from the columns of the same names, and `with_text`.

        They follow training's conventions, unless most of them show others.
        """
        if isinstance(X, pd.DataFrame) and (rows := self._of_few_rows(X)) is not None:
            return rows
        table = _as_table(X)
        return self.with_text(self._values(table), table)

    def _of_few_rows(self, frame: pd.DataFrame) -> Features | None:
        """Return `transform`, if the rows are so few that pandas' cost for each column would be
        most of it. Only the columns whose cells need it are read."""
        names = {str(name): place for place, name in enumerate(frame.columns.tolist())}
        has_all = len(names) == frame.shape[1] and all(f.name in names for f in self.features_)
        if not (has_all and 0 < len(frame) <= FEW_ROWS):
            return None
        cells = frame.to_numpy(object).T.tolist()
        plain = [[*map(f.as_it_is, cells[names[f.name]])] for f in self.features_]
        values = np.array(plain, np.float64).T
        if not (rest := [j for j, column in enumerate(plain) if None in column]):
            return values
        table = Table.of("X", frame.iloc[:, [names[self.features_[j].name] for j in rest]])
        values[:, rest] = self.only(rest)._values(table)
        return self.with_text(values, table)

    def _values(self, table: Table) -> Floats:
        columns = {
            table.find(feature.name, "feature column"): feature for feature in self.features_
        }
        mark = self._mark_of_new_rows(
            table, {c: f for c, f in columns.items() if f.kind == "number"}
        )
        styles = {column: f.dates for column, f in columns.items() if f.kind == "date"}
        dates = read_dates(table, styles, self.dayfirst)
        values = _room_for(table, {column: f.kind for column, f in columns.items()})
        for j, (column, feature) in enumerate(columns.items()):
            cells = table.cells[column]
            if feature.kind == "text":
                values[:, j] = feature.codes(cells, (mark, self.mark_ or "."))
                continue
            if feature.kind == "date":
                values[:, j], _ = dates[column]
            else:
                values[:, j] = numbers(cells, mark, "m:s" in feature.clocks)
                _check_per_cent(table, column, feature, values[:, j])
                _check_clocks(table, column, feature, values[:, j])
            _check_cells(
                table, column, values[:, j], f"a {feature.kind}, as the training cells are"
            )
        return values

    def with_text(self, values: Floats, table: Table) -> Features:
        """Return a table's rows, with the text of any columns that are read by their words."""
        text = {}
        for j, feature in enumerate(self.features_):
            if feature.has_words:
                codes, cells = values[:, j], table.text(table.find(feature.name))
                # A category has one spelling, however a cell has it.
                spellings = pa.array(["", *feature.categories], pa.large_string())
                named = spellings.take(np.where(codes >= 0, codes + 1, 0).astype(np.intp))
                text[str(j)] = pc.if_else(codes < 0, pa.array(without_point_zero(cells)), named)
        return WithText(values, pa.table(text)) if text else values

    def row_of(self, values: Floats) -> Features:
        """Return the row that has these (P,) values, and no text beyond its categories' names."""
        cells = pd.DataFrame({feature.name: [""] for feature in self.features_})
        return self.with_text(values[None], Table("a row", cells))

    def takes_as_it_is(self, X: Any) -> bool:
        """Return whether a long frame has just the features, as plain numbers."""
        if not isinstance(X, pd.DataFrame) or len(X) <= FEW_ROWS:
            return False
        is_plain = all(f.kind == "number" and not f.in_per_cent for f in self.features_)
        are_numbers = all(kind.kind in "iuf" for kind in set(X.dtypes))
        return is_plain and are_numbers and [*map(str, X)] == [f.name for f in self.features_]

    def only(self, columns: Sequence[int]) -> Schema:
        """Return the schema of some of the features."""
        part = copy(self)
        part.features_ = tuple(self.features_[j] for j in columns)
        return part

    def unseen_categories(self, values: Floats) -> Iterator[str]:
        """Yield a sentence on the columns in which new rows have far more unknown categories than
        training had rare ones."""
        counts = {
            feature.name: count
            for feature, count in zip(self.features_, np.sum(values < 0, axis=0), strict=True)
            if feature.kind == "text" and count > 2 * feature.rare_share * len(values)
        }
        if counts:
            has_rare = any(f.rare_share for f in self.features_ if f.name in counts)
            how = f"never had, or had in fewer than {NAMED_ROWS} rows" if has_rare else "never had"
            yield f"Cells with a category that training {how}: {with_counts(counts, None)}."

    def new_gaps(self, values: Floats) -> Iterator[str]:
        """Yield a sentence on any gaps of new rows in columns that had none."""
        pairs = zip(self.features_, np.isnan(values).sum(axis=0), strict=True)
        if counts := {feature.name: n for feature, n in pairs if n and not feature.has_gaps}:
            yield f"Gaps in columns that had none in training: {with_counts(counts, None)}."

    def _categories(
        self, table: Table, name: str, is_declared: bool
    ) -> tuple[Floats, dict[str, Any]]:
        """Return a training column's codes, and the fields of its feature."""
        cells, mark = table.cells[name], self.mark_ or "."
        categories = categories_of(cells, is_declared, mark)
        codes = Feature(name, "text", categories).codes(cells, (mark, mark))
        return codes, {
            "categories": categories,
            "rare_share": float(np.mean(codes < 0)),
            "has_words": name in self.text or has_many_values(codes),
        }

    def _numbers(self, cells: pd.Series) -> tuple[Floats, dict[str, Any]]:
        """Return a training column's numbers, and the fields of its feature."""
        clocks = () if is_typed(cells) else clock_forms(written(cells))
        values = numbers(cells, self.mark_ or ".", "m:s" in clocks)
        sizes = np.abs(values[np.abs(values) > 0])
        return values, {
            "magnitudes": (float(sizes.min()), float(sizes.max())) if len(sizes) else None,
            "in_per_cent": _has_per_cent(cells),
            "clocks": clocks,
        }

    def _mark_of_new_rows(self, table: Table, columns: dict[str, Feature]) -> str:
        """Return the mark that they show, or else the user's, or else training's, unless their
        separator or the sizes of their numbers speak against that."""
        mark, shown = self.decimal or self.mark_ or ".", shown_mark(table, list(columns))
        is_alike = table.layout.separator in (self.separator_, USUAL_SEPARATOR[mark])
        if shown not in (mark, None):
            check_odd_mark(table, list(columns), OTHER[mark], fewest_cells=2 if is_alike else 1)
        if shown or self.decimal:
            return shown or mark
        for column, feature in columns.items():
            if (unclear := either_way(table.cells[column])).any():
                cells = table.cells[column][unclear]
                ours, other = (
                    feature.strangeness(numbers(cells, each)) for each in (mark, OTHER[mark])
                )
                has_lead = is_alike and (self.mark_ or not written(cells).str.contains(",").any())
                if other + 1 < ours or (other < ours + 1 and not has_lead):
                    raise unclear_mark(table, column, unclear)
        return mark


def without_features(X: Features) -> Bools:
    """Mark the rows, as a schema gives them, that are all gaps."""
    values = np.asarray(X)
    rows = np.flatnonzero(np.isnan(values[:, 0]))
    return np.isin(np.arange(len(values)), rows[np.isnan(values[rows]).all(axis=1)])


def _room_for(table: Table, columns: dict[str, str]) -> Floats:
    """Return an empty array for columns of some kinds: in single precision, for small integers."""
    types = set(table.cells.dtypes[list(columns)])
    is_small = (
        all(t.kind in "iu" and t.itemsize <= 2 for t in types) and "text" not in columns.values()
    )
    return np.empty((len(table.cells), len(columns)), np.float32 if is_small else np.float64, "F")


def _as_table(X: Any) -> Table:
    return X if isinstance(X, Table) else Table.of("X", X)


def _of_kind(kinds: dict[str, str], kind: str) -> list[str]:
    return [name for name in kinds if kinds[name] == kind]


def _has_per_cent(cells: Any) -> bool:
    return not is_typed(cells) and bool(written(some_cells(cells)).str.endswith("%").any())


def _check_per_cent(table: Table, column: str, feature: Feature, values: Floats) -> None:
    """Raise if one table has 12% where the other seems to have 0.12."""
    if feature.in_per_cent != _has_per_cent(table.cells[column]):
        rescaled = values * 100 if feature.in_per_cent else values / 100
        if feature.strangeness(rescaled) < feature.strangeness(values):
            had = "in per cent" if feature.in_per_cent else "fractions"
            problem = f"seems to be on another scale than the training cells, which are {had}"
            raise table.fault(column, np.abs(values) > 0, f"{problem}; write both alike")


def _check_clocks(table: Table, column: str, feature: Feature, values: Floats) -> None:
    """Raise if one table has 0:45:00 where the other seems to mean that by 45:00."""
    if feature.clocks == ("h:m:s",):
        new_form, factor = "h:m", 1 / 60
    elif feature.clocks == ("h:m",):
        new_form, factor = "h:m:s", 60
    else:
        return
    cells = in_form(written(table.cells[column]), new_form)
    if feature.strangeness(factor * values[cells]) < feature.strangeness(values[cells]):
        problem = "could be hours and minutes, or minutes and seconds; write both tables as 0:45:00"
        raise table.fault(column, cells, f"is not spelled like the training cells. 45:00 {problem}")


def _check_cells(
    table: Table, column: str, values: Floats, expected: str, offer_text: bool = False
) -> None:
    """Raise for a cell that could not be read, or is infinite."""
    if np.isfinite(values).all():
        return
    if (stray := np.isnan(values) & ~is_gap(table.cells[column])).any():
        as_text = (
            f", or pass 'categorical=[{column}]'"
            if table.layout.names
            else ", or give the column the dtype category"
        )
        problem = f"is not {expected}. Mend or empty the cell"
        raise table.fault(column, stray, problem + as_text if offer_text else problem)
    if np.isinf(values).any():
        raise table.fault(column, np.isinf(values), "is infinite. Mend or empty the cell")
