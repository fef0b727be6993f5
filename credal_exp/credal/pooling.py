"""Calibration by a weighted geometric mean of several forecasts, under label noise.

The true class has the distribution p ∝ Π (forecast + SMOOTHING) ** weight. With one forecast,
that is temperature scaling. The recorded label is the true class or else, with probability
`noise`, a class drawn evenly.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from credal_exp.credal.arrays import Floats, Ints

SMOOTHING = 0.01  # a forest's 0 means "below about one tree's vote"
PRIOR_TOTAL_WEIGHT = 1.5
PRIOR_STRENGTH = 0.3  # keeps the weights finite when no held-out row is wrong


class Pool(NamedTuple):
    """A weight for each of E forecasts, and the share of labels that are drawn at random."""

    weights: Floats
    noise: float

    def true_class(self, forecasts: Floats) -> Floats:
        """Return the (n, K) distribution of the true class, from (n, K, E) forecasts."""
        return softmax(np.log(forecasts + SMOOTHING) @ self.weights, axis=1)

    def recorded_label(self, forecasts: Floats) -> Floats:
        """Return the (n, K) distribution of a label that is as noisy as those of training."""
        return (1 - self.noise) * self.true_class(forecasts) + self.noise / forecasts.shape[1]


def fit_pool(forecasts: Floats, y: Ints, noisy: bool = True) -> Pool:
    """Return the pool of greatest penalised likelihood, for held-out (n, K, E) forecasts."""
    n, K, E = forecasts.shape
    logs, rows = np.log(forecasts + SMOOTHING), np.arange(n)
    prior = np.full(E, PRIOR_TOTAL_WEIGHT / E)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights, noise = parameters[:-1], parameters[-1]
        p = softmax(logs @ weights, axis=1)
        clean = (1 - noise) * p[rows, y]
        likelihood = clean + noise / K
        by_weight = (clean / likelihood) @ (logs[rows, y] - np.einsum("nk,nke->ne", p, logs))
        by_noise = ((1 / K - p[rows, y]) / likelihood).sum()
        loss = PRIOR_STRENGTH * ((weights - prior) ** 2).sum() - np.log(likelihood).sum()
        return loss, np.append(2 * PRIOR_STRENGTH * (weights - prior) - by_weight, -by_noise)

    bounds = [(0.0, 20.0)] * E + [(1e-6, 0.9 if noisy else 1e-6)]
    start = np.append(prior, 0.05 if noisy else 1e-6)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Pool(best[:-1], float(best[-1]))
