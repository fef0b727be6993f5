"""How worker processes start. This module is light, so that the command can use it first.

Importing scikit-learn and Numba takes seconds. A fork server does it once for all workers, and on
another core while the command does it for itself.
"""

import multiprocessing

HAS_FORK_SERVER = "forkserver" in multiprocessing.get_all_start_methods()


def prepare_workers() -> str:
    """Start the fork server if the system has one, and return the workers' start method."""
    if not HAS_FORK_SERVER:
        return "spawn"
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["credal_exp.command.jobs"])
    forkserver.ensure_running()
    return "forkserver"
