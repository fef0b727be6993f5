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
            target = f"{self.target:,g}" * bool(self.target) + " **missed**" * bool(
                self.ratio < self.target
            )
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


def side_by_side(*calls: Call) -> list[float]:
    """Return each call's least CPU time. They take turns, so that a busy moment hits all alike."""
    rounds: list[list[float]] = []
    while len(rounds) < 3 or sum(map(sum, rounds)) < 0.5:
        rounds.append([cpu_seconds(call, budget=0) for call in calls])
    return list(map(min, zip(*rounds, strict=True)))


def wall_seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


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
        return process("-m", "credal_exp", *arguments, f"out={folder}", "cache=false")


def program(code: str) -> Cost:
    """Return the wall time and the size of a program that has `np` and `ce`."""
    return process("-c", f"import numpy as np, credal_exp as ce\n{code}")


def process(*arguments: object) -> Cost:
    """Return the wall time and the size of Python with these arguments."""
    call = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    seconds, kilobytes = map(float, subprocess.check_output(call).split())
    return Cost(seconds, kilobytes / 1e3)
