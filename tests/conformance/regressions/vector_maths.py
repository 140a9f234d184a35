"""A function on lanes and the same function on one number agree, and stay in the function's range."""

import math

import numpy as np

from conformance.oracle import case


@case(*[lambda base=base: (np.full(64, base), base) for base in (3, 5, 6, 7, 11)])
def integer_log_of_the_base_is_one(a, base):  # int(math.log(3, 3)) is 1, not 0
    out = np.zeros(len(a), np.int64)
    for i in range(len(a)):
        out[i] = int(math.log(a[i], base))
    return out


@case(lambda: (np.random.default_rng(2).integers(1, 5000, 1003),))
def brightest_pixel_of_a_log_image_is_255(a):
    return (255 * (np.log1p(a) / np.log1p(a.max()))).astype(np.uint8).max()


@case(lambda: (np.random.default_rng(0).standard_normal(1003),))
def sine_of_an_element_is_the_element_of_the_sines(a):
    sines = np.sin(a)
    for i in range(len(a)):
        if sines[i] != np.sin(a[i]):
            return i
    return -1


@case(lambda: (np.linspace(-1e-7, 1e-7, 400001),))
def cosine_is_at_most_one(t):  # so arccos(cos(t)) is never NaN
    return np.isnan(np.arccos(np.cos(t))).sum()


@case(lambda: ((np.pi / 2 + np.linspace(-1e-3, 1e-3, 400001)).astype(np.float32),))
def float32_sine_is_at_most_one(t):
    return np.isnan(np.arcsin(np.sin(t))).sum()
