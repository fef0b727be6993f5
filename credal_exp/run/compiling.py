"""Compiling the kernels once, in the parent, and telling the user why there is a wait."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba.core import event

from credal_exp.credal.belief import cautious_sets
from credal_exp.credal.distances import as_distance
from credal_exp.credal.rules import CredalRule
from credal_exp.credal.scores import robust_score
from credal_exp.credal.utilities import bayes_set
from credal_exp.ensembles.forest import Forest
from credal_exp.ensembles.held_out import out_of_bag


@cache
def compile_kernels() -> None:
    """Use the common kernels on a toy problem, so that workers find their machine code on disk."""
    X, y = np.arange(12.0).reshape(6, 2), np.arange(6) % 3
    forest = Forest(4, random_state=0).grow(X, y, np.arange(3))
    members = forest.members(X)
    bayes_set(forest.mean(X))
    cautious_sets(forest.counts(X))
    robust_score(members)
    list(out_of_bag(forest, X, y, np.arange(6)))
    for distance in ("l1", "kl"):
        CredalRule(distance=as_distance(distance)).path(members, [0.5])


@contextmanager
def announced_compilation(say: Callable[[str], None]) -> Iterator[None]:
    """Say so, once, if anything is compiled inside the block."""

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say("Compiling numerical kernels, for under a minute. Later runs reuse them.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
