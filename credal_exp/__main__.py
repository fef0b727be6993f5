"""`python -m credal_exp` is the same as `credal-exp`."""

import sys

from credal_exp.cli import main

if __name__ == "__main__":
    sys.exit(main())
