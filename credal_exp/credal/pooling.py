"""Calibration by a weighted geometric mean of several forecasts, under label noise.

The true class has the distribution p ∝ exp(bias) Π (forecast + SMOOTHING) ** weight. With one
forecast, that is temperature scaling with a bias for each class. The recorded label is the true
class or else, with probability `noise`, a class drawn evenly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from credal_exp.credal.arrays import Floats, Ints, kernel

SMOOTHING = 0.005  # a forest's 0 means "below about half a tree's vote"
PRIOR_TOTAL_WEIGHT = 1.5
# These penalties keep the parameters finite when no held-out row is wrong, or a class has none.
WEIGHT_PENALTY, BIAS_PENALTY = 0.5, 0.2
LEAST_NOISE, MOST_NOISE = 1e-6, 0.9
CONCENTRATION = 5.0  # of the Dirichlet distribution of the members' shares of the total weight


@dataclass(frozen=True, eq=False)
class Pooling:
    """The (E, M) `weights` that M members give to E forecasts, the (K,) `biases`, and the share of
    labels that are drawn at random."""

    weights: Floats
    biases: Floats
    noise: float

    def members(self, forecasts: Floats) -> Floats:
        """Return the (n, M, K) distributions of the recorded label, from (n, E, K) forecasts."""
        members = _softmax(self.weights.T @ np.log(forecasts + SMOOTHING) + self.biases)
        members *= 1 - self.noise
        members += self.noise / len(self.biases)
        return members

    def redrawn(self, n_members: int, seed: int) -> "Pooling":
        """Return members that each share out the total weight anew, at random.

        On average they have this pooling's weights. So they differ where the forecasts do.
        """
        weights = self.weights.mean(axis=1) + 1e-9
        shares = np.random.default_rng(seed).dirichlet(
            CONCENTRATION * weights / weights.sum(), n_members
        )
        shares = (shares + 1e-9) / (shares + 1e-9).mean(axis=0)
        return Pooling(np.ascontiguousarray((shares * weights).T), self.biases, self.noise)


def fit_pooling(forecasts: Floats, y: Ints, row_weights: Floats, noisy: bool = True) -> Pooling:
    """Return the one member of greatest penalised likelihood, for held-out (n, E, K) forecasts."""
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
    return Pooling(best[:E, None], best[E:-1], float(best[-1]))


def without_noise(p: Floats, noise: float) -> Floats:
    """Return the (n, K) distributions of the true class, from those of the recorded label."""
    return (p - noise / p.shape[1]).clip(0) / (1 - noise) if noise else p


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
