"""Kernel ridge regression on the classes' indicators, with exact leave-one-out forecasts.

The fitted function is a sum of kernels around at most `LANDMARKS` training rows (Nyström's method),
so the work is linear in the rows. With no more rows than that, it is the exact kernel machine.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from credal_exp.credal.arrays import Floats, Ints, map_row_blocks
from credal_exp.credal.neighbours import squared_distances

LANDMARKS = 512
JITTER = 1e-7  # equal landmarks would make the system singular


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """`shares` + exp(−(d / `width`) ** `power`) @ `coefficients`, where d is the distance to the
    (L, P) `landmarks`. The power is 2 for the Gaussian kernel, and 1 for the exponential one."""

    landmarks: Floats
    width: float
    power: int
    coefficients: Floats
    shares: Floats

    def mean(self, X: Floats) -> Floats:
        """Return (n, K) estimates of the probabilities, which need not sum to 1."""

        def block(rows: slice) -> Floats:
            similarities = _kernel(X[rows], self.landmarks, self.width, self.power)
            return (self.shares + similarities @ self.coefficients).clip(0, 1)

        return map_row_blocks(block, len(X), len(self.landmarks))


def fit_kernel_ridge(
    X: Floats, y: Ints, n_classes: int, seed: int, *, power: int, ridge: float
) -> tuple[KernelRidge, Floats]:
    """Return the machine, and its (n, K) forecast of each row from the other rows.

    The kernel is as wide as the rows' own spread.
    """
    landmarks = X[np.random.default_rng(seed).permutation(len(X))[:LANDMARKS]]
    width = float(np.sqrt(X.var(axis=0).sum())) or 1.0
    shares = np.bincount(y, minlength=n_classes) / len(y)
    targets = (y[:, None] == np.arange(n_classes)) - shares
    similarities = _kernel(X, landmarks, width, power)
    system = similarities.T @ similarities + ridge * _kernel(landmarks, landmarks, width, power)
    system[np.diag_indices_from(system)] += JITTER * ridge + 1e-12 * system.diagonal().max()
    root = cholesky(system, lower=True, check_finite=False)
    # Rows of `turned` are the hat matrix's factors: their squared lengths are the leverages.
    turned = solve_triangular(
        root, similarities.T, lower=True, overwrite_b=True, check_finite=False
    ).T
    along = turned.T @ targets
    leverages = np.einsum("il,il->i", turned, turned)
    left_out = targets - (targets - turned @ along) / np.maximum(1 - leverages, 1e-9)[:, None]
    coefficients = np.ascontiguousarray(solve_triangular(root, along, lower=True, trans="T"))
    machine = KernelRidge(landmarks, width, power, coefficients, shares)
    return machine, (shares + left_out).clip(0, 1)


def _kernel(X: Floats, landmarks: Floats, width: float, power: int) -> Floats:
    values = squared_distances(X / width, landmarks / width)
    values = values if power == 2 else np.sqrt(values, out=values)
    return np.exp(np.negative(values, out=values), out=values)
