"""NumPy functions for which a plausible implementation silently gives another answer than NumPy's."""

import numpy as np

from conformance.oracle import case


@case(lambda: (np.array([np.nan, 1.0, 3.0]), np.array([2.5, np.nan])))
def digitize_with_nan_edge(x, edges):
    return np.digitize(x, edges)


@case(lambda: (np.array([850.0, 500.0]), np.array([1000.0, 925, 700, 300, 100]), np.array([15.0, 10, 0, -40, -60])))
def interp_on_falling_table(x, pressure, temperature):
    # A mistake, but a common one, and NumPy's answer does not vary: every x is above the last entry.
    return np.interp(x, pressure, temperature)


@case(lambda: (np.array([1e-14, 1e-7, 1e-3, 0.1, 1.0, 10.0, 1e3, 1e7] * 4),))
def decade_of_exact_powers_of_ten(x):
    return np.floor(np.log10(x)), np.ceil(np.log10(x))


@case(lambda: (np.random.default_rng(0).standard_normal((3, 4)).T,))
def result_keeps_the_layout_of_its_operand(a):
    doubled = a * 2
    doubled.ravel()[0] = 1000.0  # a copy, since `doubled` is in Fortran order
    return doubled


@case(*(lambda seed=seed: (np.random.default_rng(seed).normal(size=(150, 150)),) for seed in range(6)), rounding=True)
def eigenvalues_come_in_numpys_order(a):
    # Another release of LAPACK than NumPy's would give another order, and vectors of the other sign.
    values, vectors = np.linalg.eig(a)
    return values, vectors[:, 0]
