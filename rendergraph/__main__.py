"""`python -m rendergraph` is the `rendergraph` command."""

import sys

from rendergraph.tools.cli import main

if __name__ == "__main__":
    sys.exit(main())
