"""Array types, the decorator for compiled kernels, and working through rows in blocks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Features = Any  # an (n, P) array, or a table or sparse matrix that the members take

BLOCK_VALUES = 1 << 18  # 2 MB: temporaries stay in the processor's cache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and keep its machine code on disk.

    Numba notices changes only in the kernel's own file, so kernels that call each other must
    share one.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # there is no folder to keep it in, so each process compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a part of a kernel into its callers. It must create no array and no list.

    Numba then need not count references to arrays, which can take longer than a short loop does.
    """
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))


def blocks(n_rows: int, values_per_row: int, values: int = BLOCK_VALUES) -> list[slice]:
    """Return slices that cover the rows, each with about `values` values."""
    size = max(1, values // values_per_row)
    return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]


def map_row_blocks(
    function: Callable[[slice], NDArray[Any]],
    n_rows: int,
    values_per_row: int,
    values: int = BLOCK_VALUES,
    mapper: Callable[..., Iterator[NDArray[Any]]] = map,
) -> NDArray[Any]:
    """Return the results of `function` for each block of rows, as one array."""
    if len(pieces := blocks(n_rows, values_per_row, values)) == 1:
        return function(pieces[0])
    for rows, part in zip(pieces, mapper(function, pieces), strict=True):
        if not rows.start:
            result = np.empty((n_rows, *part.shape[1:]), part.dtype)
        result[rows] = part
    return result


def blockwise(function: Callable[[Floats], NDArray[Any]], members: Floats) -> NDArray[Any]:
    """Return `function(members)` for a row-wise function, with small temporaries."""
    n, M, K = members.shape
    return map_row_blocks(lambda rows: function(members[rows]), n, M * K)
