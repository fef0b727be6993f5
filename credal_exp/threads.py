"""Long work in pieces: sharing them out among threads, and counting those that are finished.

Both are off unless a caller turns them on, for one block of code in its own thread.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from contextvars import ContextVar
from functools import cache, partial
from threading import Lock

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

from credal_exp.credal.arrays import map_row_blocks

Counts = dict[str, tuple[int, int]]  # for each kind of piece: how many are finished, of how many

_THREADS: ContextVar[int] = ContextVar("threads", default=1)
_COUNTS: ContextVar[Counts | None] = ContextVar("counts", default=None)


def on_jobs(n_jobs: int | None) -> AbstractContextManager[object]:
    """Return a block in which `mapped` uses so many threads: 1 for None, and all cores for −1.

    It must call none of a user's code.
    """
    return _THREADS.set(1 if n_jobs is None else effective_n_jobs(n_jobs))


def counting(counts: Counts) -> AbstractContextManager[object]:
    """Return a block whose open loops keep `counts` up to date, the outermost first."""
    return _COUNTS.set(counts)


def counted[Item](items: Sequence[Item], kind: str) -> Iterator[Item]:
    """Yield the items, and count them, unless a loop around this one counts the same kind."""
    counts = _COUNTS.get()
    if counts is None or kind in counts or len(items) < 2:
        yield from items
        return
    try:
        for finished, item in enumerate(items):
            counts[kind] = finished, len(items)
            yield item
    finally:
        del counts[kind]


def mapped[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], kind: str = "blocks"
) -> Iterator[Result]:
    """Yield the results, in order, and count them."""
    threads = min(_THREADS.get(), len(items))
    results = _in_threads(function, items, threads) if threads > 1 else map(function, items)
    for _ in counted(items, kind):
        yield next(results)


map_in_threads = partial(map_row_blocks, mapper=mapped)


class _OneBlasThread:
    """The limit is the whole process's, so the first block sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._open_blocks, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._open_blocks:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._open_blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open_blocks -= 1
            if not self._open_blocks:
                self._limit.close()


_libraries, _one_blas_thread = cache(ThreadpoolController), _OneBlasThread()


def own_threads_only() -> AbstractContextManager[None]:
    """Return a block in which BLAS starts no threads. Its idle ones would spin, in NumPy's copy
    and in SciPy's, and its rounding can depend on their number."""
    return _one_blas_thread


def one_openmp_thread() -> AbstractContextManager[object]:
    """Return a block in which scikit-learn starts no threads. Those wait for each other by
    spinning, which makes a fit tens of times slower as soon as another program needs a core."""
    return _libraries().limit(limits=1, user_api="openmp")


def _in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Run only a little ahead, so that few results wait in memory and Ctrl-C waits for few."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(function, items, buffersize=2 * threads)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
