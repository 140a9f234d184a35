"""`scipy.linalg`. A tiny matrix takes plain loops, and most others go to SciPy's own LAPACK.

SciPy's compiled routines signal no floating-point errors, so the arithmetic here is under `np.errstate`.
"""
