"""The one place that does parallelism, caching and progress."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing

from credal_exp.cache import Arrays, Cache, Keys
from credal_exp.run.progress import progress_bar
from credal_exp.run.units import Unit
from credal_exp.run.workers import Backend

Say = Callable[[str], None]


def compute(units: Sequence[Unit], backend: Backend, cache: Cache, say: Say) -> list[Arrays]:
    """Return the units' results, in the units' order. Each is stored as soon as it is known."""
    shared = Keys()
    keys = [unit.key(shared) if cache.folder else "" for unit in units]
    results = {i: found for i, key in enumerate(keys) if (found := cache.load(key)) is not None}
    if results:
        say(f"{len(results):,} of {len(units):,} units of work are in the cache.")
    # With the longest first, the workers finish together.
    pending = sorted(set(range(len(units))) - set(results), key=lambda i: (-units[i].cost, i))
    if pending:
        total = sum(units[i].cost for i in pending)
        with (
            progress_bar(total, delay=math.inf if len(pending) == 1 else 0) as bar,
            closing(backend({i: units[i] for i in pending})) as finished,
        ):
            for i, arrays in finished:
                cache.store(keys[i], arrays)
                results[i] = arrays
                bar.set_description(f"{len(results)}/{len(units)}", refresh=False)
                bar.update(units[i].cost)
    return [results[i] for i in range(len(units))]
