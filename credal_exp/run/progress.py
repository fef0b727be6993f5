"""Progress bars, and one long computation that Ctrl-C can leave at once."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from tqdm import tqdm

from credal_exp.credal.work import reporting

Result = TypeVar("Result")

BAR = "{percentage:3.0f}%|{bar}| {desc}{elapsed} gone, {remaining} left"
TICK = 0.25  # seconds


def progress_bar(total: float, title: str = "", delay: float = 0) -> "tqdm[None]":
    """Return a bar with the time that is left. It shows only on a terminal."""
    return tqdm(
        total=total,
        desc=title,
        bar_format=BAR,
        smoothing=0,
        miniters=0,
        delay=delay,
        leave=False,
        disable=None,
    )


def watched(title: str, compute: Callable[[], Result]) -> Result:
    """Return `compute()`, with a bar if it takes more than a second.

    Python sees Ctrl-C only between calls of compiled code, so the work goes to another thread.
    """
    result, shares = Future[Result](), [0.0]

    def work() -> None:
        try:
            with reporting(shares.append):
                result.set_result(compute())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    with progress_bar(1, f"{title}: ", delay=1) as bar:
        while not wait([result], TICK).done:
            bar.update(min(shares[-1], 0.99) - bar.n)
    return result.result()
