"""The one place that does parallelism, caching and progress."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from functools import partial

from tqdm import tqdm

from credal_exp.cache import Arrays, Cache, Keys
from credal_exp.run.units import Unit
from credal_exp.run.workers import Backend
from credal_exp.threads import Counts, counting

Say = Callable[[str], None]

BAR = "{percentage:3.0f}%|{bar}| {desc}{elapsed} gone, {remaining} left"
TICK = 0.25  # seconds

_shown = partial(tqdm, smoothing=0, miniters=0, leave=False, disable=None)  # only on a terminal


def watched[Result](title: str, compute: Callable[[], Result]) -> Result:
    """Return `compute()`, and on a terminal show how far it has come, once it has taken a second.

    Python sees Ctrl-C only between calls of compiled code, so the work goes to another thread.
    """
    result, counts = Future[Result](), Counts()

    def work() -> None:
        try:
            with counting(counts):
                result.set_result(compute())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    with _shown(bar_format=f"{title}, {{elapsed}} gone: {{desc}}", delay=1) as line:
        while not wait([result], TICK).done:
            pieces = [f"{done} of {total} {kind}" for kind, (done, total) in counts.copy().items()]
            line.set_description_str(", ".join(pieces), refresh=False)
            line.update(0)
    return result.result()


def compute(units: Sequence[Unit], backend: Backend, cache: Cache, say: Say) -> list[Arrays]:
    """Return the units' results, in the units' order. Each is stored as soon as it is known."""
    shared = Keys()
    keys = [unit.key(shared) if cache.folder else "" for unit in units]
    results = {i: found for i, found in enumerate(map(cache.load, keys)) if found is not None}
    if results:
        say(f"{len(results):,} of {len(units):,} units of work are in the cache.")
    # With the longest first, the workers finish together.
    pending = sorted(set(range(len(units))) - set(results), key=lambda i: (-units[i].cost, i))
    if pending:
        total = sum(units[i].cost for i in pending)
        with (
            _shown(total=total, bar_format=BAR, delay=math.inf if len(pending) == 1 else 0) as bar,
            closing(backend({i: units[i] for i in pending})) as finished,
        ):
            for i, arrays in finished:
                cache.store(keys[i], arrays)
                results[i] = arrays
                bar.set_description(f"{len(results)}/{len(units)}", refresh=False)
                bar.update(units[i].cost)
    return [results[i] for i in range(len(units))]
