"""From a model to a tree of plain values with named arrays, and back, checked.

A part is `{"is": its kind, field: value, …}`, and an array `{"is": "array", "name": …}`. Only the
classes that the format lists are ever built.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from credal_exp.cache import Arrays
from credal_exp.errors import UserError
from credal_exp.models.familiarity import LazyFamiliarity
from credal_exp.models.saved.fields import Sizes, check
from credal_exp.models.saved.format import (
    ESTIMATORS,
    KINDS,
    RENAMED_IN_FORMAT_2,
    SINCE_FORMAT_2,
    Saved,
)
from credal_exp.schema.encoding import GAP, Lookup

NAMES = {kind.cls: name for name, kind in KINDS.items()}
SAVABLE = (
    "only the calibrated pool and the compiled forest can be saved, with built-in rules, distances "
    "and utilities. The forest is compiled for Gini trees on bootstraps of dense rows without gaps"
)


def pack(value: Any, arrays: Arrays) -> Any:
    """Return a value as JSON's types, and add its arrays to `arrays`."""
    match value:
        case np.generic():
            return pack(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"is": "number", "value": str(value)}
        case None | int() | float() | str():
            return value
        case LazyFamiliarity():
            return pack(value.familiarity, arrays)
        case _ if name := NAMES.get(type(value)):
            return {"is": name, **{f: pack(getattr(value, f), arrays) for f in KINDS[name].fields}}
        case list() | tuple() | set():
            return [pack(each, arrays) for each in value]
        case dict():
            return {"is": "named", **{key: pack(each, arrays) for key, each in value.items()}}
        case np.ndarray() if value.dtype.kind in "biuf":
            arrays[name := f"a{len(arrays)}"] = value
            return {"is": "array", "name": name}
        case csr_array():
            parts = value.data, value.indices, value.indptr
            return {"is": "sparse", "parts": pack(parts, arrays), "shape": list(value.shape)}
        case _ if type(value) in ESTIMATORS.values():
            given = value.get_params(deep=False).items()
            return {"is": type(value).__name__, **{k: _parameter(v, arrays) for k, v in given}}
    raise UserError(f"this model has a {type(value).__name__}, but {SAVABLE}")


def unpack_model(tree: Any, arrays: Arrays) -> Saved:
    """Return the model of a tree. Anything that is wrong with it raises some exception."""
    saved = _unpack(tree, arrays, {"K": len(tree["classes"])})
    check(saved, Saved, {})
    return saved


def from_format_1(tree: Any, arrays: Arrays) -> Any:
    """Return a tree of format 1 in today's format, and add any arrays that it needs."""
    if isinstance(tree, list):
        return [from_format_1(each, arrays) for each in tree]
    if not isinstance(tree, dict):
        return tree
    fields = {
        RENAMED_IN_FORMAT_2.get(k, k): from_format_1(each, arrays) for k, each in tree.items()
    }
    if tree["is"] == "encoding":
        fields["text"] = pack(_as_lookups(tree["text"], arrays), arrays)
    return fields | SINCE_FORMAT_2.get(tree["is"], {})


def _as_lookups(columns: list[Any], arrays: Arrays) -> list[Lookup]:
    """Format 1 gave a text column up to 33 indicators, and after all of those any sorted `order`.
    Its arrays have an entry for a gap, one for an unseen category, and then one for each code."""
    indicators, orders = [], []
    for each in columns:
        places, order = (arrays[each[name]["name"]] for name in ("places", "order"))
        codes, entries = np.arange(GAP, len(places) - 2.0), [0, *range(2, len(places)), 1]
        table = places[entries, None] == np.arange(33)[: places.max() + 1]
        indicators.append(Lookup(each["column"], codes, table.astype(np.float32)))
        if len(order):
            orders.append(Lookup(each["column"], codes, order[entries, None].astype(np.float32)))
    return indicators + orders


def _parameter(value: Any, arrays: Arrays) -> Any:
    """Pack a parameter. One that only fitting needs, such as a splitter, is just described."""
    with suppress(UserError):
        return pack(value, arrays)
    return repr(value)


def _unpack(tree: Any, arrays: Arrays, shared: Sizes) -> Any:
    if isinstance(tree, list):
        return tuple(_unpack(each, arrays, shared) for each in tree)
    if not isinstance(tree, dict):
        return tree
    values = {key: _unpack(each, arrays, shared) for key, each in tree.items()}
    match name := values.pop("is"):
        case "number":
            return float(values["value"])
        case "named":
            return values
        case "array":
            return arrays[values["name"]]
        case "sparse":
            matrix = csr_array(values["parts"], values["shape"])
            matrix.check_format()
            return matrix
        case _ if name in ESTIMATORS:
            return ESTIMATORS[name](**values)
    return _part(name, values, dict(shared))


def _part(name: str, values: dict[str, Any], sizes: Sizes) -> Any:
    """Return one of `KINDS`, from its fields."""
    kind = KINDS[name]
    for field, holds in kind.fields.items():
        try:
            check(values[field], holds, sizes)
        except ValueError as error:
            raise ValueError(f"{field} of {name}: {error}") from error
    learned = {field: values[field] for field in kind.fields if field.endswith("_")}
    part = kind.cls(**{field: values[field] for field in kind.fields if field not in learned})
    for field, value in learned.items():
        setattr(part, field, value)
    if kind.is_consistent and not kind.is_consistent(part, sizes):
        raise ValueError(f"the fields of {name} do not fit together")
    return part
