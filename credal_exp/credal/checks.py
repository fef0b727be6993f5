"""Checks of users' arrays and options, made once at the public edge."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.ties import TIE

SUM_TOLERANCE = 5e-3  # admits half precision, and probabilities printed to three decimals


def unknown(what: str, name: object, choices: Collection[str]) -> str:
    """Return the message for a name that is not among the choices."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f"did you mean {by_lower_case[close[0]]!r}? The" if close else "the"
    shown = ", ".join(list(choices)[:30]) + (", ..." if len(choices) > 30 else "")
    return f"unknown {what} {name!r}; {hint} choices are: {shown}"


def check_choice(what: str, name: str, choices: Collection[str]) -> str:
    """Return `name` if it is one of the choices."""
    if name not in choices:
        raise ValueError(unknown(what, name, choices))
    return name


def check_fraction(name: str, value: object) -> float:
    """Return `value` if it is a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def check_distributions(values: ArrayLike, name: str, axes: tuple[str, ...]) -> Floats:
    """Return `values` as float64 distributions along the last axis, with rounding mended."""
    array = np.asarray(values, dtype=np.float64, order="C")
    if array.ndim != len(axes) or 0 in array.shape[1:]:
        raise ValueError(f"{name} must have the shape ({', '.join(axes)}), not {array.shape}")

    def place(index: ArrayLike) -> str:
        return f"{name}[{', '.join(map(str, np.asarray(index)))}]"

    if not array.min(initial=0) >= 0:
        index = tuple(np.argwhere(~(array >= 0))[0])
        fault = "NaN" if np.isnan(array[index]) else f"negative ({array[index]:g})"
        raise ValueError(f"{place(index)} is {fault}; pass probabilities, not logits or scores")
    sums = (array.reshape(-1, array.shape[-1]) @ np.ones(array.shape[-1])).reshape(array.shape[:-1])
    error = max(sums.max(initial=1) - 1, 1 - sums.min(initial=1))
    if error > SUM_TOLERANCE:
        index = tuple(np.argwhere(np.abs(sums - 1) > SUM_TOLERANCE)[0])
        raise ValueError(f"{place(index)} sums to {sums[index]:g}, not 1: it is not normalised")
    return array / sums[..., None] if error > TIE else array


def check_members(members: ArrayLike) -> Floats:
    """Return (n, M, K) members."""
    return check_distributions(members, "members", ("rows", "members", "classes"))


def check_weights(weights: ArrayLike | None, n_members: int) -> Floats | None:
    """Return (M,) weights that sum to 1, or None for equal weights."""
    if weights is None:
        return None
    array = np.asarray(weights, dtype=np.float64)
    if array.shape != (n_members,):
        raise ValueError(f"weights must have the shape ({n_members},), not {array.shape}")
    if not (np.isfinite(array).all() and array.min() >= 0 and array.sum() > 0):
        raise ValueError("weights must be finite, at least 0, and not all 0")
    return array / array.sum()


def check_row_weights(weights: ArrayLike | None, n_rows: int) -> Floats | None:
    """Return (n,) weights whose mean is 1, leaving 0 aside, or None if all are the same."""
    if weights is None:
        return None
    array = np.asarray(weights, dtype=np.float64)
    if array.shape != (n_rows,):
        raise ValueError(f"sample_weight must have the shape ({n_rows},), not {array.shape}")
    for problem, rows in ("missing or infinite", ~np.isfinite(array)), ("negative", array < 0):
        if rows.any():
            raise ValueError(f"sample_weight[{rows.argmax()}] is {problem}: {array[rows][0]}")
    if not array.any():
        raise ValueError("every sample_weight is zero, so no row would count")
    array = array / array.max()
    return None if array.min() == 1 else array / array[array > 0].mean()


def check_sets(answer: ArrayLike, shape: tuple[int, ...], may_be_empty: bool) -> Bools:
    """Return the sets that a user's method gave, as booleans of a shape."""
    array = np.asarray(answer)
    if array.shape != shape:
        raise ValueError(f"it must give the shape (rows, classes), {shape}, not {array.shape}")
    if array.dtype != bool and (odd := ~np.isin(array, (0, 1))).any():
        raise ValueError(f"it must give booleans, not {str(array[odd][0]).replace('nan', 'NaN')}")
    if not (may_be_empty or array.any(axis=1).all()):
        raise ValueError("it gave an empty set; every row needs at least one class")
    return array.astype(bool, copy=False)


def check_scores(answer: ArrayLike, n_rows: int) -> Floats:
    """Return the scores that a user's method gave: a finite number for each row."""
    array = np.asarray(answer, dtype=np.float64)
    if array.shape != (n_rows,):
        raise ValueError(f"it must give the shape (rows,), ({n_rows},), not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"it gave {'NaN' if np.isnan(array).any() else 'an infinite score'}")
    return array
