"""What a field of a saved model may hold, and the check of a value against that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Any, NamedTuple

import numpy as np

HUGE = 1e30  # products of a few such numbers, and their squares, are still finite

Sizes = dict[str, int]
Field = type | UnionType | Callable[[Any, Sizes], None]


class Kind(NamedTuple):
    """A class, its stored fields, and any check of how they fit together."""

    cls: type
    fields: Mapping[str, Field]
    is_consistent: Callable[[Any, Sizes], bool] | None = None


def check(value: Any, field: Field, sizes: Sizes) -> None:
    """Raise if a value is not what its field holds. `sizes` are those named so far."""
    if not isinstance(field, type | UnionType):
        field(value, sizes)
    elif not isinstance(value, field):
        raise ValueError(f"it cannot be of the type {type(value).__name__}")


@dataclass(frozen=True)
class Array:
    """Values from `low` to `high`, or below the size that `high` names, in a `shape` such as "P K".

    Within one part of a model, a name stands for one size. K is always the number of classes.
    """

    dtype: type
    shape: str
    low: float = -HUGE
    high: float | str = HUGE

    def __call__(self, value: Any, sizes: Sizes) -> None:
        names = self.shape.split()
        is_alike = isinstance(value, np.ndarray) and value.dtype == self.dtype
        if not is_alike or value.ndim != len(names):
            raise ValueError(f"it must be an array of {self.dtype.__name__} in {len(names)} axes")
        for name, size in zip(names, value.shape, strict=True):
            if size != (int(name) if name.isdigit() else sizes.setdefault(name, size)):
                raise ValueError(f"its shape {value.shape} does not fit the others")
        high = sizes[self.high] - 1 if isinstance(self.high, str) else self.high
        if value.size and not self.low <= value.min().item() <= value.max().item() <= high:
            raise ValueError(f"its values must be from {self.low:g} to {high:g}")


def floats(shape: str, low: float = -HUGE, high: float = HUGE) -> Array:
    """Return the field of an array of doubles."""
    return Array(np.float64, shape, low, high)


def indices(shape: str, high: float | str = HUGE, low: int = 0) -> Array:
    """Return the field of an array of 64-bit integers."""
    return Array(np.int64, shape, low, high)


def number(low: float, high: float, may_be_nan: bool = False) -> Field:
    """Return the field of one number."""

    def field(value: Any, sizes: Sizes) -> None:
        if not (low <= value <= high or (may_be_nan and np.isnan(value))):
            raise ValueError(f"it must be from {low:g} to {high:g}")

    return field


def several(each: Field) -> Field:
    """Return the field of a list."""

    def field(values: Any, sizes: Sizes) -> None:
        check(values, tuple, sizes)
        for value in values:
            check(value, each, sizes)

    return field


def optional(given: Field) -> Field:
    """Return a field that may also hold nothing."""
    return lambda value, sizes: None if value is None else check(value, given, sizes)
