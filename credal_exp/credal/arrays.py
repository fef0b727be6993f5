"""Array types, the decorator for compiled kernels, and working through rows in blocks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

BLOCK_VALUES = 1 << 18  # 2 MB: temporaries stay in the processor's cache


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep its machine code on disk.

    Numba notices changes only in the kernel's own file, so kernels that call each other must
    share one.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # there is no folder to keep it in, so each process compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def blocks(n_rows: int, values_per_row: int, values: int = BLOCK_VALUES) -> list[slice]:
    """Return slices that cover the rows, each with about `values` values."""
    size = max(1, values // values_per_row)
    return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]


def map_row_blocks(
    function: Callable[[slice], NDArray[Any]],
    n_rows: int,
    values_per_row: int,
    values: int = BLOCK_VALUES,
) -> NDArray[Any]:
    """Return the results of `function` for each block of rows, as one array."""
    first, *others = blocks(n_rows, values_per_row, values)
    start = function(first)
    if not others:
        return start
    result = np.empty((n_rows, *start.shape[1:]), start.dtype)
    result[first] = start
    for rows in others:
        result[rows] = function(rows)
    return result


def blockwise(function: Callable[[Floats], NDArray[Any]], members: Floats) -> NDArray[Any]:
    """Return `function(members)` for a row-wise function, with small temporaries."""
    n, M, K = members.shape
    return map_row_blocks(lambda rows: function(members[rows]), n, M * K)
