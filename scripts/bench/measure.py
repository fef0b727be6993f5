"""Timing a call or a command, and the row of the table that comes of it."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import NamedTuple

Call = Callable[[], object]

# A child's peak memory starts from its parent's, so a small process has to launch the command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None


class Line(NamedTuple):
    """Our cost, and the seconds of the best alternative. `target` is the least ratio wanted."""

    what: str
    ours: Cost
    alternative: str = ""
    theirs: float | None = None
    target: float = 1

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.theirs / self.ours.seconds

    def markdown(self) -> str:
        memory = "" if self.ours.megabytes is None else f"{self.ours.megabytes:,.0f}"
        ratio = target = ""
        if self.ratio is not None:
            ratio = f"{self.ratio:,.0f}" if self.ratio >= 20 else f"{self.ratio:.2f}"
            target = f"{self.target:,g}" + (" **missed**" if self.ratio < self.target else "")
        seconds = f"{self.ours.seconds:.3g}"
        return f"| {self.what} | {seconds} | {memory} | {self.alternative} | {ratio} | {target} |"


HEADER = (
    "| what | seconds | peak MB | alternative | times faster | target |\n|---|--:|--:|---|--:|--:|"
)


def cpu_seconds(call: Call, budget: float = 0.3) -> float:
    """Return the least CPU time of the calls that fit into `budget` seconds; at least one."""
    times: list[float] = []
    while sum(times) < budget or not times:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def cost(call: Call) -> Cost:
    """Return the CPU time, after a first call that compiles, and the peak of allocated memory."""
    seconds = min(cpu_seconds(call, budget=0), cpu_seconds(call))
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(seconds, peak / 1e6)


def per_row(function: Callable, rows: Sequence, budget: float = 1) -> float:
    """Return the CPU time of `function` on every row, from as many as fit into `budget`."""
    function(rows[0])
    start, done = time.process_time(), 0
    while done < len(rows) and time.process_time() - start < budget:
        function(rows[done])
        done += 1
    return (time.process_time() - start) / done * len(rows)


def command(*arguments: object) -> Cost:
    """Return the command's wall time, with start-up and report, and its own process's size."""
    with tempfile.TemporaryDirectory() as folder:
        call = [sys.executable, "-m", "credal_exp", *map(str, arguments), f"out={folder}"]
        output = subprocess.check_output([sys.executable, "-c", LAUNCHER, *call, "cache=false"])
    seconds, kilobytes = map(float, output.split())
    return Cost(seconds, kilobytes / 1e3)
