"""Calibration by a weighted geometric mean of several forecasts, under label noise.

The true class has the distribution p ∝ exp(bias) Π (forecast + smoothing) ** weight, mixed with
a base rate for any class that turns up anywhere. With one forecast and no base rates, that is
temperature scaling with a bias for each class. The recorded label is the true class or else, with
probability `noise`, a class drawn evenly. Base rates and noise make a floor under each class's
probability.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from credal_exp.credal.arrays import Floats, Ints, kernel

PRIOR_TOTAL_WEIGHT = 1.5
# These penalties keep the parameters finite when no held-out row is wrong, or a class has none.
WEIGHT_PENALTY, BIAS_PENALTY = 0.5, 0.2
BASE_RATE_PENALTY = 100.0  # so that what is even over the classes counts as noise
IMAGINED_NOISY_ROWS = 0.5  # Jeffreys' prior: few rows cannot show that no label is ever wrong
LEAST_NOISE, MOST_NOISE = 1e-6, 0.9
SIGNIFICANT_GAIN = 2.0  # in log likelihood: about the 5% level of a likelihood-ratio test
# The forecasts that one fit may read. With hundreds of classes, the last steps gain little.
MOST_WORK = 1 << 33
SHAPE = 2.0  # of the gamma distributions of a member's total weight, and of its noise
ROUNDS, SETTLED = 200, 1e-5  # of scaling, which brings the members' mean back to the pool's own


@dataclass(frozen=True, eq=False)
class Pooling:
    """The (E,) `weights` of the forecasts and the (K,) `biases`; and the (K,) `floors` of the
    recorded label's probabilities, of which `noise` / K is taken for wrong labels.

    `smoothing` is added to each forecast. Each of M members multiplies the weights and the floors
    by its own (M, E + 1) `factors`.
    """

    weights: Floats
    biases: Floats
    floors: Floats
    noise: float
    smoothing: float
    factors: Floats

    def members(self, forecasts: Floats) -> Floats:
        """Return the (n, M, K) distributions of the recorded label, from (n, E, K) forecasts.

        They differ most where the forecasts do, or where those leave the class in doubt.
        """
        factors = np.vstack([np.ones(self.factors.shape[1]), self.factors])  # the pool comes first
        logs = np.log(forecasts + self.smoothing)
        logits = (factors[:, :-1] * self.weights) @ logs + self.biases
        floors = np.minimum(factors[:, -1:], 1 / self.floors.sum()) * self.floors
        return _centred(_softmax(logits), (1 - floors.sum(axis=1)).clip(0), floors)

    def with_members(self, n_members: int, seed: int) -> Pooling:
        """Return the pooling with members whose factors are drawn at random, around 1."""
        shares = (self.weights + 1e-9) / (self.weights + 1e-9).sum()
        draws = np.random.default_rng(seed).gamma(
            SHAPE * np.append(shares, 1), size=(n_members, len(shares) + 1)
        )
        return replace(self, factors=(draws + 1e-9) / (draws + 1e-9).mean(axis=0))


def fit_pooling(forecasts: Floats, y: Ints, row_weights: Floats, denoise: bool = False) -> Pooling:
    """Return the pooling of held-out (n, E, K) forecasts.

    A floor makes every rare class look possible, which is dear under costs, so there is one only
    if the rows show it. A weak signal looks like wrong labels, so only `denoise` reads it as those.
    """
    floored, its_likelihood = _likeliest(forecasts, y, row_weights, has_floors=len(y) > 0)
    if denoise:
        return floored
    plain, likelihood = _likeliest(forecasts, y, row_weights, has_floors=False)
    return replace(floored if its_likelihood > likelihood + SIGNIFICANT_GAIN else plain, noise=0.0)


def adds_to(others: Floats, forecasts: Floats, y: Ints, row_weights: Floats) -> bool:
    """Return whether further (n, K) forecasts improve the pooling of (n, E, K) others."""
    without, with_it = (
        _likeliest(each, y, row_weights, has_floors=False)[1]
        for each in (others, np.concatenate([others, forecasts[:, None]], axis=1))
    )
    return with_it > without + SIGNIFICANT_GAIN


def _likeliest(
    forecasts: Floats, y: Ints, row_weights: Floats, has_floors: bool
) -> tuple[Pooling, float]:
    """Return the pooling of greatest penalised likelihood, and the log of its likelihood."""
    n, E, K = forecasts.shape
    smoothing = 1 / (n + 1)  # a forecast of 0 means "rarer than these rows could show"
    logs = np.add(forecasts.transpose(1, 0, 2), smoothing, order="C").reshape(E, n * K)
    np.log(logs, out=logs)
    rows, prior = np.arange(n), np.append(np.full(E, PRIOR_TOTAL_WEIGHT / E), np.zeros(K))
    penalties = np.repeat([WEIGHT_PENALTY, BIAS_PENALTY], [E, K])

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights, biases, rates, (noise,) = np.split(parameters, [E, E + K, E + 2 * K])
        p = _softmax((weights @ logs).reshape(n, 1, K) + biases)[:, 0]
        own, gaps, total = p[rows, y], parameters[: E + K] - prior, 1 + rates.sum()
        clean = (own + rates[y]) / total
        likelihood = (1 - noise) * clean + noise / K
        slopes = row_weights / likelihood
        by_own = slopes * (1 - noise) / total
        p[rows, y] -= 1
        by_logit = p * (by_own * own)[:, None]
        gradient = (
            np.append(logs @ by_logit.ravel(), by_logit.sum(axis=0)) + 2 * penalties * gaps,
            by_own @ clean - np.bincount(y, by_own, K) + BASE_RATE_PENALTY,
            [slopes @ (clean - 1 / K) - IMAGINED_NOISY_ROWS / noise],
        )
        penalty = penalties @ gaps**2 + BASE_RATE_PENALTY * rates.sum()
        penalty -= IMAGINED_NOISY_ROWS * np.log(noise)
        return penalty - row_weights @ np.log(likelihood), np.concatenate(gradient)

    noises = LEAST_NOISE, MOST_NOISE if has_floors else LEAST_NOISE
    bounds = [(0, 20)] * E + [(-20, 20)] * K + [(0, int(has_floors))] * K + [noises]
    start = np.concatenate([prior, np.zeros(K), [min(0.05, noises[1])]])
    best = _least(
        loss_and_gradient, start, bounds, _scales(np.bincount(y, row_weights, K), E), logs.size
    )
    weights, biases, rates, (noise,) = np.split(best, [E, E + K, E + 2 * K])
    floors = (1 - noise) * rates / (1 + rates.sum()) + noise / K
    p = _softmax((weights @ logs).reshape(n, 1, K) + biases)[rows, 0, y]
    likelihood = row_weights @ np.log((1 - floors.sum()) * p + floors[y])
    pooling = Pooling(weights, biases, floors, float(noise), smoothing, np.ones((1, E + 1)))
    return pooling, float(likelihood)


def _scales(counts: NDArray[Any], n_forecasts: int) -> Floats:
    """Return about the root of the loss's curvature in each parameter, from the classes' counts.
    In those units the search takes up to ten times fewer steps."""
    n, K = counts.sum() + 1, len(counts)
    return np.sqrt([*[n / 10] * n_forecasts, *counts / 4 + 1, *256 * K * (counts + 1), 100 * n])


def _least(
    function: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Any,
    scales: Floats,
    work: int,
) -> Floats:
    """Return where a function that also gives its gradient is least. A call takes so much work."""

    def scaled(point: Floats) -> tuple[float, Floats]:
        value, gradient = function(point / scales)
        return value, gradient / scales

    options = {"maxfun": MOST_WORK // max(work, 1 << 20), "maxcor": 30}
    limits = np.multiply(bounds, scales[:, None])
    found = minimize(
        scaled, start * scales, jac=True, method="L-BFGS-B", bounds=limits, options=options
    )
    return np.clip(found.x / scales, *np.transpose(bounds))


def without_noise(p: Floats, noise: float) -> Floats:
    """Return the (n, K) distributions of the true class, from those of the recorded label."""
    if not noise:
        return p
    clean = (p - noise / p.shape[1]).clip(0)
    return clean / clean.sum(axis=1, keepdims=True)


def _softmax(logits: Floats) -> Floats:
    """Turn (n, M, K) logits into distributions, in place. NumPy is slow along a short last axis."""
    return _normalised(np.exp(_less_greatest(logits), out=logits))


@kernel
def _less_greatest(values: Floats) -> Floats:
    for i in range(values.shape[0]):
        for m in range(values.shape[1]):
            greatest = -np.inf
            for k in range(values.shape[2]):
                greatest = max(greatest, values[i, m, k])
            for k in range(values.shape[2]):
                values[i, m, k] -= greatest
    return values


@kernel
def _normalised(values: Floats) -> Floats:
    for i in range(values.shape[0]):
        for m in range(values.shape[1]):
            total = 0.0
            for k in range(values.shape[2]):
                total += values[i, m, k]
            for k in range(values.shape[2]):
                values[i, m, k] /= total
    return values


@kernel
def _centred(p: Floats, shares: Floats, floors: Floats) -> Floats:
    """Return the last M of the (n, 1 + M, K) distributions `shares` × p + `floors`.

    Classes and members are scaled in turn, so that their mean nears the first (Sinkhorn's method).
    """
    n, M, K = len(p), p.shape[1] - 1, p.shape[2]
    members, given = np.empty((n, M, K)), np.empty((K, M))
    by_class, by_member = np.empty(K), np.empty(M)
    for i in range(n):
        for m in range(M):
            for k in range(K):
                given[k, m] = shares[m + 1] * p[i, m + 1, k] + floors[m + 1, k] + 1e-100
        by_class[:], by_member[:] = 1, 1
        for _ in range(ROUNDS):
            gap = 0.0
            for k in range(K):
                wanted, mean = shares[0] * p[i, 0, k] + floors[0, k], 0.0
                for m in range(M):
                    mean += given[k, m] * by_member[m]
                gap = max(gap, abs(wanted - by_class[k] * mean / M))
                by_class[k] = wanted * M / mean
            by_member[:] = 0
            for k in range(K):
                for m in range(M):
                    by_member[m] += given[k, m] * by_class[k]
            for m in range(M):
                by_member[m] = 1 / by_member[m]
            if gap < SETTLED:
                break
        for m in range(M):
            for k in range(K):
                members[i, m, k] = given[k, m] * by_class[k] * by_member[m]
    return members
