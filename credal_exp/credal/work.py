"""Long work in pieces: sharing them out among threads, and telling how far it has come.

Both are off unless a caller turns them on, for one block of code in its own thread.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Stretch:
    """What is left of the part of the whole work that the running code stands for."""

    start: float
    end: float
    report: Callable[[float], object]


_THREADS: ContextVar[int] = ContextVar("threads", default=1)
_STRETCH: ContextVar[_Stretch | None] = ContextVar("stretch", default=None)


def on_threads(count: int) -> AbstractContextManager[None]:
    """Return a block in which `mapped` uses so many threads. It must call none of a user's code."""
    return _setting(_THREADS, count)


def reporting(report: Callable[[float], object]) -> AbstractContextManager[None]:
    """Return a block whose `steps` call `report` with the share of the work that is done."""
    return _setting(_STRETCH, _Stretch(0, 1, report))


def part_of_work(share: float) -> AbstractContextManager[None]:
    """Return a block that stands for this share of the work that is left."""
    if (whole := _STRETCH.get()) is None:
        return _setting(_STRETCH, None)
    start = whole.start
    whole.start += share * (whole.end - start)
    return _setting(_STRETCH, _Stretch(start, whole.start, whole.report))


def mapped(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield the results, in order. The items stand for equal parts of the work that is left."""
    threads, whole = min(_THREADS.get(), len(items)), _STRETCH.get()
    results = _in_threads(function, items, threads) if threads > 1 else map(function, items)
    if whole is None:
        yield from results
        return
    for left in range(len(items), 0, -1):
        with part_of_work(1 / left):
            result = next(results)
        whole.report(whole.start)
        yield result


def _in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Run only a little ahead, so that few results wait in memory and Ctrl-C waits for few."""
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
