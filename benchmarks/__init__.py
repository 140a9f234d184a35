"""Plain NumPy programs, their hand-tuned Numba twins, and the runner that times them: `python -m benchmarks`."""
