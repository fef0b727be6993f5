"""The pool's models beside its forests: kernel ridge, logistic and discriminant ones.

A kernel machine is a sum of kernels around at most `LANDMARKS` training rows (Nyström's method), so
the work is linear in the rows. With no more rows than that, it is exact. Its leave-one-out
forecasts always are.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.ensembles.nearness import squared_distances
from credal_exp.threads import map_in_threads
from credal_exp.words import WordWeights, fit_weights

LANDMARKS = 512
JITTER = 1e-7  # equal landmarks would make the system singular
UNSEEN = -1e6  # the log probability of a class that has no training row
# A covariance is shrunk by so many imagined rows for each dimension: the classes' common one
# towards the identity, and a class's own towards the common one.
TOWARDS_IDENTITY, TOWARDS_COMMON = 0.1, 0.5
MOST_DIMENSIONS, MOST_VALUES = 64, 1 << 20  # of the classes' own covariances
ON_WORDS = {"solver": "sag", "max_iter": 10, "alpha": 0.25, "random_state": 0}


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

        return map_in_threads(block, len(X), len(self.landmarks))


def fit_kernel_ridge(
    X: Floats,
    y: Ints,
    n_classes: int,
    weights: Floats | None,
    seed: int,
    *,
    power: int,
    ridge: float,
) -> tuple[KernelRidge, Floats]:
    """Return the machine, and its (n, K) forecast of each row from the other rows.

    The kernel is as wide as the rows' own spread.
    """
    landmarks = X[np.random.default_rng(seed).permutation(len(X))[:LANDMARKS]]
    width = float(np.sqrt(X.var(axis=0).sum())) or 1.0
    shares = _shares(y, n_classes, weights)
    targets = (y[:, None] == np.arange(n_classes)) - shares
    similarities, scale = _kernel(X, landmarks, width, power), _roots(weights)
    similarities *= scale
    system = similarities.T @ similarities + ridge * _kernel(landmarks, landmarks, width, power)
    system[np.diag_indices_from(system)] += JITTER * ridge + 1e-12 * system.diagonal().max()
    root = cholesky(system, lower=True, check_finite=False)
    # Rows of `turned` are the hat matrix's factors: their squared lengths are the leverages.
    turned = solve_triangular(
        root, similarities.T, lower=True, overwrite_b=True, check_finite=False
    ).T
    along = turned.T @ (scale * targets)
    leverages = np.einsum("il,il->i", turned, turned)
    errors = targets - turned @ along / scale
    left_out = targets - errors / np.maximum(1 - leverages, 1e-9)[:, None]
    coefficients = np.ascontiguousarray(solve_triangular(root, along, lower=True, trans="T"))
    machine = KernelRidge(landmarks, width, power, coefficients, shares)
    return machine, (shares + left_out).clip(0, 1)


def _kernel(X: Floats, landmarks: Floats, width: float, power: int) -> Floats:
    values = squared_distances(X / width, landmarks / width)
    values = values if power == 2 else np.sqrt(values, out=values)
    return np.exp(np.negative(values, out=values), out=values)


@dataclass(frozen=True, eq=False)
class Linear:
    """The softmax of X @ `coefficients` + `offsets`."""

    coefficients: Floats
    offsets: Floats

    def mean(self, X: Features) -> Floats:
        """Return (n, K) probabilities."""
        return softmax(X @ self.coefficients + self.offsets, axis=1)


@dataclass(frozen=True, eq=False)
class WordLogistic:
    """The softmax of the weights of a row's `words`, and `offsets`."""

    words: WordWeights
    offsets: Floats

    def mean(self, text: pa.Table) -> Floats:
        """Return (n, K) probabilities."""
        return softmax(self.words(text) + self.offsets, axis=1)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A normal distribution for each class, on the first D features. Class k's is standard after
    x @ `whiteners[:, k]` − `centres[k]`; those are (D, K, D) and (K, D)."""

    whiteners: Floats
    centres: Floats
    offsets: Floats

    def mean(self, X: Floats) -> Floats:
        """Return (n, K) probabilities."""

        def block(rows: slice) -> Floats:
            gaps = np.tensordot(X[rows, : len(self.whiteners)], self.whiteners, 1) - self.centres
            return softmax(self.offsets - np.einsum("nkd,nkd->nk", gaps, gaps) / 2, axis=1)

        return map_in_threads(block, len(X), self.centres.size)


@contextmanager
def quiet_logistic() -> Iterator[None]:
    """Return the block for `fit_logistic`, in any threads. Stopping early only shrinks it more."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def fit_logistic(
    X: Features, y: Ints, n_classes: int, weights: Floats | None, **settings: Any
) -> Linear:
    """Return multinomial logistic regression with a ridge penalty."""
    coefficients, offsets = np.zeros((X.shape[1], n_classes)), _log_shares(y, n_classes, weights)
    if len(present := np.unique(y)) > 1:
        fitted = LogisticRegression(**{"max_iter": 50, "tol": 1e-3} | settings).fit(X, y, weights)
        scored = present[-len(fitted.coef_) :]  # of two classes, the first scores 0
        offsets[present] = 0
        coefficients[:, scored], offsets[scored] = fitted.coef_.T, fitted.intercept_
    return Linear(coefficients, offsets)


def fit_word_logistic(
    text: pa.Table, y: Ints, n_classes: int, weights: Floats | None
) -> WordLogistic:
    """Return logistic regression on the words of some columns, and on their pieces."""
    offsets = _log_shares(y, n_classes, weights)

    def coefficients(bags: Features, rows: slice) -> Floats:
        own = None if weights is None else weights[rows]
        fitted = fit_logistic(bags, y[rows], n_classes, own, **ON_WORDS)
        offsets[:] = fitted.offsets
        return fitted.coefficients

    return WordLogistic(fit_weights(text, n_classes, coefficients), offsets)


def fit_linear_discriminant(
    X: Floats, y: Ints, n_classes: int, weights: Floats | None, shrinkage: float = TOWARDS_IDENTITY
) -> Linear:
    """Return the model of normal classes with one common covariance."""
    means, common = _means_and_covariance(X, y, n_classes, weights, shrinkage)
    coefficients: Any = np.linalg.solve(common, means.T)
    offsets = _log_shares(y, n_classes, weights) - (means.T * coefficients).sum(axis=0) / 2
    return Linear(coefficients, offsets)


def fit_quadratic_discriminant(
    X: Floats, y: Ints, n_classes: int, weights: Floats | None
) -> Quadratic:
    """Return the model of normal classes, each with a covariance of its own."""
    X = X[:, : min(MOST_DIMENSIONS, int(np.sqrt(MOST_VALUES / n_classes)))]
    means, common = _means_and_covariance(X, y, n_classes, weights, TOWARDS_IDENTITY)
    imagined, counts = TOWARDS_COMMON * X.shape[1], np.bincount(y, minlength=n_classes)
    gaps = ((X - means[y]) * _roots(weights))[np.argsort(y, kind="stable")]
    squares = np.array([own.T @ own for own in np.split(gaps, counts.cumsum()[:-1])])
    totals = np.bincount(y, weights, n_classes)[:, None, None]
    roots = np.linalg.cholesky((squares + imagined * common) / (totals + imagined))
    inverses = np.linalg.inv(roots)
    return Quadratic(
        np.ascontiguousarray(inverses.transpose(2, 0, 1)),
        np.einsum("kij,kj->ki", inverses, means),
        _log_shares(y, n_classes, weights) - np.log(roots.diagonal(0, 1, 2)).sum(axis=1),
    )


def _means_and_covariance(
    X: Floats, y: Ints, n_classes: int, weights: Floats | None, shrinkage: float
) -> tuple[Floats, Floats]:
    members = (y == np.arange(n_classes)[:, None]) * (1.0 if weights is None else weights)
    totals = members.sum(axis=1, keepdims=True)
    means = members @ X / np.where(totals > 0, totals, 1)
    gaps, imagined = (X - means[y]) * _roots(weights), shrinkage * X.shape[1]
    return means, (gaps.T @ gaps + imagined * np.eye(X.shape[1])) / (totals.sum() + imagined)


def _roots(weights: Floats | None) -> Floats | float:
    """Return what to multiply rows by, so that their squares are weighted."""
    return 1.0 if weights is None else np.sqrt(weights)[:, None]


def _shares(y: Ints, n_classes: int, weights: Floats | None) -> Floats:
    totals = np.bincount(y, weights, n_classes)
    return totals / totals.sum()


def _log_shares(y: Ints, n_classes: int, weights: Floats | None) -> Floats:
    shares = _shares(y, n_classes, weights)
    return np.log(shares, out=np.full(n_classes, UNSEEN), where=shares > 0)
