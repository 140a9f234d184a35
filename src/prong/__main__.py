"""`python -m prong`."""

import sys

from prong.cli import main

if __name__ == "__main__":
    sys.exit(main())
