"""The process behind `credal-exp` and `python -m credal_exp`."""

import gc
import sys

from credal_exp.cli import main


def script() -> None:
    """Run the command, and exit with its status."""
    # The collector would spend a second of a short run on the libraries' own objects.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    script()
