"""Behaviour that differs between the supported versions of NumPy. `make test` runs the oldest and the newest."""

import numpy as np

from conformance.oracle import case


@case(lambda: (np.arange(3, dtype=np.uint8), 300), lambda: (np.arange(3, dtype=np.uint8), -1))
def where_with_a_python_int_outside_the_dtype(a, k):
    return np.where(a > 1, a, k)


@case(lambda: (np.arange(3, dtype=np.uint8),), may_refuse=True)
def where_with_a_negative_literal_on_bytes(a):
    return np.where(a > 1, a, -1)


@case(lambda: (np.array([[1, 2], [1, 2], [3, 4]]),))
def shape_of_the_inverse_of_unique_rows(a):
    return np.unique(a, return_inverse=True, axis=0)[1]


@case(lambda: (np.arange(3, dtype=np.uint8),), may_refuse=True)
def clip_to_bounds_outside_the_dtype(a):
    return np.clip(a, -1, 300)
