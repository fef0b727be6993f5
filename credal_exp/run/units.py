"""Units of work, and what tells one from another in the cache."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from credal_exp.cache import Arrays, Keys, source_digest

NOT_COMPUTING = ("command", "report")
COMPUTING_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "cvxpy", "clarabel")


@dataclass(frozen=True)
class Unit:
    """A call of a pure function. `cost` is its rough duration, relative to its task's others."""

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    cost: float = 1.0

    def __call__(self) -> Arrays:
        return self.function(*self.arguments)

    def key(self, keys: Keys) -> str:
        """Return a key that changes with the data, the settings and the computing code."""
        return keys.of(self.function, self.arguments, code_version())


@cache
def code_version() -> tuple[str, ...]:
    """Return what identifies the code that computes results."""
    root = Path(__file__).parents[1]
    files = [
        file for file in root.rglob("*.py") if file.relative_to(root).parts[0] not in NOT_COMPUTING
    ]
    return source_digest(files), *(f"{name} {version(name)}" for name in COMPUTING_LIBRARIES)
