"""Label noise: which rows are flipped, and where their labels go."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from credal_exp.credal.arrays import Floats, Ints

NoiseModel = Callable[[Ints, int, np.random.Generator], Ints]


def to_any_other(y: Ints, n_classes: int, random: np.random.Generator) -> Ints:
    """Return labels drawn evenly from the other classes."""
    return (y + random.integers(1, n_classes, len(y))) % n_classes


def to_next(y: Ints, n_classes: int, random: np.random.Generator) -> Ints:
    """Return each label's next class, and the first for the last."""
    return (y + 1) % n_classes


NOISE_MODELS: dict[str, NoiseModel] = {"uniform": to_any_other, "next": to_next}


@dataclass(frozen=True)
class FlipMatrix:
    """Labels drawn in proportion to `weights[true, flipped]`, whose diagonal does not count.

    A class with no weight on any other keeps its label.
    """

    weights: Floats

    def __call__(self, y: Ints, n_classes: int, random: np.random.Generator) -> Ints:
        sums = (self.weights * (1 - np.eye(n_classes))).cumsum(axis=1)[y]
        passed = sums > random.random((len(y), 1)) * sums[:, -1:]
        return np.where(passed.any(axis=1), passed.argmax(axis=1), y)


def flip_labels(
    y: Ints,
    n_classes: int,
    rate: float,
    random: np.random.Generator,
    model: NoiseModel = to_any_other,
) -> Ints:
    """Return `y` with ⌊rate · n⌋ rows given another label."""
    rows = random.choice(len(y), math.floor(rate * len(y) + 1e-9), replace=False)
    noisy = y.copy()
    noisy[rows] = model(y[rows], n_classes, random)
    return noisy
