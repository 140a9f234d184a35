"""Plain NumPy programs, their peers, and the runner that times them: `python -m benchmarks --help`."""
