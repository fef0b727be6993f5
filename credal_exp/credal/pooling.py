"""Calibration by a weighted geometric mean of several forecasts, under label noise.

The true class has the distribution p ∝ exp(bias) Π (forecast + SMOOTHING) ** weight. With one
forecast, that is temperature scaling with a bias for each class. The recorded label is the true
class or else, with probability `noise`, a class drawn evenly.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from credal_exp.credal.arrays import Floats, Ints, kernel

SMOOTHING = 0.005  # a forest's 0 means "below about half a tree's vote"
PRIOR_TOTAL_WEIGHT = 1.5
# These penalties keep the parameters finite when no held-out row is wrong, or a class has none.
WEIGHT_PENALTY, BIAS_PENALTY = 0.5, 0.2
LEAST_NOISE, MOST_NOISE = 1e-6, 0.9
SHAPE = 2.0  # of the gamma distributions of a member's total weight, and of its noise
ROUNDS = 8  # of scaling, which bring the members' mean back to the pool's own distribution


@dataclass(frozen=True, eq=False)
class Pooling:
    """The (E,) `weights` of the forecasts, the (K,) `biases`, and the share of labels that are
    drawn at random. Each of M members multiplies the weights and the noise by its own (M, E + 1)
    `factors`."""

    weights: Floats
    biases: Floats
    noise: float
    factors: Floats

    def members(self, forecasts: Floats) -> Floats:
        """Return the (n, M, K) distributions of the recorded label, from (n, E, K) forecasts.

        They differ most where the forecasts do, or where those leave the class in doubt.
        """
        factors = np.vstack([np.ones(self.factors.shape[1]), self.factors])  # the pool comes first
        logits = (factors[:, :-1] * self.weights) @ np.log(forecasts + SMOOTHING) + self.biases
        return _centred(_softmax(logits), np.minimum(factors[:, -1] * self.noise, 1))

    def with_members(self, n_members: int, seed: int) -> "Pooling":
        """Return the pooling with members whose factors are drawn at random, around 1."""
        shares = (self.weights + 1e-9) / (self.weights + 1e-9).sum()
        draws = np.random.default_rng(seed).gamma(
            SHAPE * np.append(shares, 1), size=(n_members, len(shares) + 1)
        )
        return replace(self, factors=(draws + 1e-9) / (draws + 1e-9).mean(axis=0))


def fit_pooling(forecasts: Floats, y: Ints, row_weights: Floats, noisy: bool = True) -> Pooling:
    """Return the pooling of greatest penalised likelihood, for held-out (n, E, K) forecasts."""
    n, E, K = forecasts.shape
    logs = np.log(forecasts + SMOOTHING).transpose(1, 0, 2).reshape(E, n * K)
    rows, prior = np.arange(n), np.append(np.full(E, PRIOR_TOTAL_WEIGHT / E), np.zeros(K))
    penalties = np.repeat([WEIGHT_PENALTY, BIAS_PENALTY], [E, K])

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights, biases, noise = parameters[:E], parameters[E:-1], parameters[-1]
        p = _softmax((weights @ logs).reshape(n, 1, K) + biases)[:, 0]
        own, gaps = p[rows, y], parameters[:-1] - prior
        likelihood = (1 - noise) * own + noise / K
        p[rows, y] -= 1
        by_logit = p * (row_weights * (1 - noise) * own / likelihood)[:, None]
        gradient = np.append(logs @ by_logit.ravel(), by_logit.sum(axis=0)) + 2 * penalties * gaps
        by_noise = row_weights @ ((own - 1 / K) / likelihood)
        return penalties @ gaps**2 - row_weights @ np.log(likelihood), np.append(gradient, by_noise)

    bounds = [(0, 20)] * E + [(-20, 20)] * K + [(LEAST_NOISE, MOST_NOISE if noisy else LEAST_NOISE)]
    start = np.append(prior, 0.05 if noisy and n else LEAST_NOISE)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Pooling(best[:E], best[E:-1], float(best[-1]), np.ones((1, E + 1)))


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
def _centred(clean: Floats, noise: Floats) -> Floats:
    """Add their (1 + M,) `noise` to (n, 1 + M, K) distributions, and return the last M.

    Classes and members are scaled in turn, so that their mean nears the first (Sinkhorn's method).
    """
    n, M, K = len(clean), clean.shape[1] - 1, clean.shape[2]
    members, noisy = np.empty((n, M, K)), np.empty((K, M))
    by_class, by_member = np.empty(K), np.empty(M)
    for i in range(n):
        for m in range(M):
            for k in range(K):
                noisy[k, m] = (1 - noise[m + 1]) * clean[i, m + 1, k] + noise[m + 1] / K + 1e-100
        by_member[:] = 1
        for _ in range(ROUNDS):
            for k in range(K):
                total = 0.0
                for m in range(M):
                    total += noisy[k, m] * by_member[m]
                by_class[k] = ((1 - noise[0]) * clean[i, 0, k] + noise[0] / K) * M / total
            by_member[:] = 0
            for k in range(K):
                for m in range(M):
                    by_member[m] += noisy[k, m] * by_class[k]
            for m in range(M):
                by_member[m] = 1 / by_member[m]
        for m in range(M):
            for k in range(K):
                members[i, m, k] = noisy[k, m] * by_class[k] * by_member[m]
    return members
