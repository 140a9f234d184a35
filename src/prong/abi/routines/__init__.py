"""The routines of OpenBLAS, NumPy and Python that compiled code calls."""
