"""Plain NumPy programs, their peers, and the runner that times them: `python -m benchmarks --help`."""

import os

# A first call must really compile, and must leave the user's cache alone. See `process` for the exception.
os.environ["PRONG_CACHE_MB"] = "0"
