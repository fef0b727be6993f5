"""Computing units on this machine: in this process, or in joblib's workers."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor

import joblib
from joblib.externals.loky.backend.context import set_start_method
from threadpoolctl import threadpool_limits

from credal_exp.cache import Arrays
from credal_exp.errors import UserError
from credal_exp.run.compiling import compile_kernels
from credal_exp.run.launching import prepare_workers
from credal_exp.run.units import Unit

Finished = Generator[tuple[int, Arrays], None, None]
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
