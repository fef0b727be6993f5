"""Label noise."""

import math

import numpy as np

from credal_exp.credal.arrays import Ints


def flip_labels(y: Ints, n_classes: int, rate: float, random: np.random.Generator) -> Ints:
    """Return `y` with ⌊rate · n⌋ rows given a label drawn evenly from the other classes."""
    rows = random.choice(len(y), math.floor(rate * len(y) + 1e-9), replace=False)
    noisy = y.copy()
    noisy[rows] = (y[rows] + random.integers(1, n_classes, len(rows))) % n_classes
    return noisy
