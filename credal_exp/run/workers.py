"""Computing units on this machine: in this process, or in joblib's workers."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky.backend.context import set_start_method
from numba.core import event
from threadpoolctl import threadpool_limits

from credal_exp.cache import Arrays
from credal_exp.credal.belief import cautious_sets
from credal_exp.credal.distances import as_distance
from credal_exp.credal.rules import CredalRule
from credal_exp.credal.scores import robust_score
from credal_exp.credal.utilities import bayes_set
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.ensembles.training import out_of_bag
from credal_exp.errors import UserError
from credal_exp.run.launching import prepare_workers
from credal_exp.run.units import Unit

Finished = Generator[tuple[int, Arrays]]
Backend = Callable[[Mapping[int, Unit]], Finished]


def in_this_process(units: Mapping[int, Unit]) -> Finished:
    """Yield each unit's number and result."""
    with threadpool_limits(1, "blas"):
        for number, unit in units.items():
            yield number, unit()


def on_this_machine(units: Mapping[int, Unit], n_jobs: int, compile_first: bool = True) -> Finished:
    """Yield each unit's number and result as it finishes, from up to `n_jobs` workers."""
    if compile_first:
        compile_kernels()
    n_jobs = min(joblib.effective_n_jobs(n_jobs), len(units))
    if n_jobs <= 1:
        yield from in_this_process(units)
        return
    set_start_method(prepare_workers(), force=True)
    with joblib.parallel_config("loky", initializer=_become_a_worker), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* tasks .* (cancelled|not used)")
        parallel = joblib.Parallel(
            n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        try:
            yield from parallel(joblib.delayed(_numbered)(*item) for item in units.items())
        except BrokenExecutor as error:
            raise UserError(
                "a worker was killed, perhaps for want of memory. Run again with a lower n_jobs; "
                "finished units are in the cache"
            ) from error


def _numbered(number: int, unit: Unit) -> tuple[int, Arrays]:
    return number, unit()


def _become_a_worker() -> None:
    """Use one thread, leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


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
