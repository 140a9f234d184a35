"""Fits, roots, and the functions of `np.polynomial`."""
