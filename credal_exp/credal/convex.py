"""Representatives under a user's convex distance, by cvxpy (16, 17), which loads on first use."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from credal_exp.credal.arrays import Floats
from credal_exp.errors import UserError

Expression = Callable[[Any, Any], Any]

# Clarabel stalls on a few rows with exponential cones, which the slower SCS then solves.
SOLVERS = ({"solver": "CLARABEL"}, {"solver": "SCS", "eps": 1e-8})


def minimisers(distance: Expression, members: Floats, weights: Floats | None) -> Floats:
    """Return the (n, K) points of the simplex that minimise the summed distance to the members."""
    n, M, K = members.shape
    weights = np.full(M, 1 / M) if weights is None else weights
    centres = np.empty((n, K))
    for i, row in enumerate(members[:, weights > 0]):
        distinct, which = np.unique(row, axis=0, return_inverse=True)
        centres[i] = _solve(
            distance, distinct, np.bincount(which, weights[weights > 0]).astype(float)
        )
    return centres


def values(distance: Expression, centres: Floats, members: Floats) -> Floats:
    """Return the (n, M) distances from each row's centre to its members."""
    import cvxpy as cp

    p = cp.Variable(members.shape[2], nonneg=True)
    result = np.empty(members.shape[:2])
    for i, row in enumerate(members):
        p.value = centres[i]
        distinct, which = np.unique(row, axis=0, return_inverse=True)
        result[i] = np.array([distance(p, z).value for z in distinct]).ravel()[which]
    return result


def check_expression(distance: Expression, n_classes: int) -> None:
    """Raise unless `distance(p, z)` is one number that cvxpy can see to be convex in p."""
    import cvxpy as cp

    term = distance(cp.Variable(n_classes, nonneg=True), np.full(n_classes, 1 / n_classes))
    if not isinstance(term, cp.Expression) or not term.is_scalar():
        raise UserError("a distance must return one scalar cvxpy expression")
    if not term.is_convex():
        raise UserError(f"the distance is not convex in p by cvxpy's rules: {term}")


def _solve(distance: Expression, points: Floats, weights: Floats) -> Floats:
    # Sizes go up in steps of a quarter or so, which lets rows share a few compiled programs.
    step = max(1, 2 ** (len(points).bit_length() - 3))
    reusable = _reusable_program(distance, -(-len(points) // step) * step, points.shape[1])
    if reusable is None:
        problem, p = _program(distance, list(points), weights)
    else:
        problem, p, z, shares = reusable
        which = np.arange(shares.size) % len(points)
        z.value, shares.value = points[which], (weights / np.bincount(which))[which]
    if not _solved(problem):
        raise UserError(
            "the distance has no finite minimum. Members can hold exact zeros: if it divides by z "
            "or takes its logarithm, use np.maximum(z, 1e-10)"
        )
    centre = np.maximum(p.value, 0)
    return centre / centre.sum()


def _solved(problem: Any) -> bool:
    import cvxpy as cp

    # An optimum on a kink is often reported as inaccurate while being good to 1e-7.
    with warnings.catch_warnings(action="ignore"):
        for options in SOLVERS:
            with suppress(cp.SolverError, ValueError):
                if np.isfinite(problem.solve(warm_start=False, **options)):
                    return True
    return False


def _program(distance: Expression, points: list[Any], weights: Any) -> tuple[Any, Any]:
    import cvxpy as cp

    p, bounds = cp.Variable(points[0].size, nonneg=True), cp.Variable(len(points))
    terms = cp.hstack([distance(p, z) for z in points])
    with warnings.catch_warnings(action="ignore"):  # cvxpy advises vectorising, which is not ours
        return cp.Problem(cp.Minimize(weights @ bounds), [cp.sum(p) == 1, terms <= bounds]), p


@lru_cache(maxsize=128)
def _reusable_program(distance: Expression, size: int, n_classes: int) -> tuple[Any, ...] | None:
    """Return the program with the members as parameters, if the distance allows that."""
    import cvxpy as cp

    check_expression(distance, n_classes)
    z, shares = cp.Parameter((size, n_classes), nonneg=True), cp.Parameter(size, nonneg=True)
    try:
        problem, p = _program(distance, [z[m] for m in range(size)], shares)
    except Exception:  # it does NumPy arithmetic on z, which a parameter rejects in many ways
        return None
    return (problem, p, z, shares) if problem.is_dpp() else None
