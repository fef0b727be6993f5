"""How other processes start. This module is light, so that the command can use it first.

Importing scikit-learn and Numba takes seconds. A fork server does it once for all workers, and on
another core while the command does it for itself.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from credal_exp.locations import home_substitutes


@contextmanager
def environment() -> Iterator[None]:
    """Have every process that starts in the block import what this one does.

    Python starts them with `-c`, which would put the current folder before all else.
    """
    imports = {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    wanted = imports | home_substitutes()
    before = {name: os.environ[name] for name in wanted if name in os.environ}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name in wanted:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def shielded_children() -> Iterator[None]:
    """Keep Ctrl-C from the processes and threads that start in the block: it is this one's."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # its start would lift the shield
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put Ctrl-C off until the block is over, unless it is pressed twice. For the main thread."""
    pressed = False

    def remember(*_: object) -> None:
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, usual)

    usual = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def prepare_workers() -> str:
    """Start the fork server if the system allows, and return the workers' start method."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return "spawn"
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["credal_exp.command.jobs"])
    try:
        with shielded_children():
            forkserver.ensure_running()
    except OSError:  # TMPDIR is too long for the path of a socket
        return "spawn"
    return "forkserver"
