"""`python -m fastk2` is the command line."""

import sys

from fastk2.cli import main

if __name__ == "__main__":
    sys.exit(main())
