"""Builders of the arguments that the cases run on."""

import numpy as np

# Long enough for threads to start, and a prime, so that every split leaves a remainder.
BIG = 100_003


def floats(*shape, seed=0, dtype=np.float64):
    return np.random.default_rng(seed).uniform(0.5, 2.0, shape).astype(dtype)


def ints(*shape, low=-50, high=50, seed=0, dtype=np.int64):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def each(build, *values):
    """One input for each value; a tuple is spread over the parameters of `build`."""
    return [lambda v=v: build(*v) if isinstance(v, tuple) else build(v) for v in values]


def given(*rows):
    """One input for each tuple of immutable arguments."""
    return [lambda row=row: row for row in rows]


def planted(a, value, *places):
    a[list(places)] = value
    return a
