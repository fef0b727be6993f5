"""The process behind `credal-exp` and `python -m credal_exp`."""

import gc
import os
import signal
import sys
import threading

STOPPED, STOPPED_STATUS = "\nStopped. Run the same command again to go on from here.", 130
GC_THRESHOLD = 200_000  # the collector would spend a second of a short run on libraries' objects


def script() -> None:
    """Run the command, and exit with its status."""
    # Ctrl-C inside an import comes out as any error, or as none. Nothing needs tidying up yet.
    usual = signal.getsignal(signal.SIGINT)
    if usual is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _stop_at_once)
    gc.set_threshold(GC_THRESHOLD)
    from credal_exp.cli import main

    try:
        status = main(when_loaded=lambda: signal.signal(signal.SIGINT, usual))
    except KeyboardInterrupt:
        status = STOPPED_STATUS
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if status == STOPPED_STATUS:
        print(STOPPED, file=sys.stderr, flush=True)
        # Python would wait for threads that are still in compiled code.
        patience = threading.Timer(0.5, os._exit, [status])
        patience.daemon = True
        patience.start()
    gc.freeze()
    sys.exit(status)


def _stop_at_once(*_: object) -> None:
    print(STOPPED, file=sys.stderr, flush=True)
    os._exit(STOPPED_STATUS)


if __name__ == "__main__":
    # `python -m` puts the current folder first, where a `numbers.py` would pass for Python's.
    if not sys.flags.safe_path and not __file__.startswith(f"{sys.path[0]}{os.sep}credal_exp"):
        del sys.path[0]
    script()
