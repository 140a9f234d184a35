"""The array-style programs' inputs at a hundredth and at ten times the data, cut or repeated from the bench size.

Data is what a call reads and returns. At ten times, time loops take a tenth of their steps, to keep the run short.
"""

import math

import numpy as np

FACTORS = {"hundredth": 0.01, "tenfold": 10}


def inputs(program, size):
    if size not in FACTORS:
        return program.inputs(size)
    return RESIZERS[program.__name__.rpartition(".")[2]](FACTORS[size], *program.inputs("bench"))


def stretched(array, *factors):
    """`array` with its leading axes scaled by `factors`."""
    for axis, factor in enumerate(factors):
        array = array.take(np.arange(round(array.shape[axis] * factor)), axis, mode="wrap")
    return array


def rows(factor, *args):
    return tuple(stretched(value, factor) if isinstance(value, np.ndarray) else value for value in args)


def plane(factor, array):
    return stretched(array, math.sqrt(factor), math.sqrt(factor))


def fewer(factor, steps):
    return round(steps / max(factor, 1))


def attention(factor, *qkv):
    """More heads, or one shorter head."""
    heads = max(factor, 1 / len(qkv[0]))
    return tuple(stretched(array, heads, factor / heads) for array in qkv)


def harris_corners(factor, image, k):
    return plane(factor, image), k


def lattice_boltzmann(factor, f, solid, omega, steps):
    return np.stack([plane(factor, part) for part in f]), plane(factor, solid), omega, fewer(factor, steps)


def logistic_regression(factor, x, y, rate, penalty, iterations):
    return *rows(factor, x, y), rate, penalty, fewer(factor, iterations)


def pairwise_distances(factor, a, b):
    return rows(math.sqrt(factor), a, b)


def wave_2d(factor, initial, speed, dt, dx, depth, steps):
    return plane(factor, initial), plane(factor, speed), dt, dx, round(depth * math.sqrt(factor)), fewer(factor, steps)


RESIZERS = {
    "attention": attention,
    "black_scholes": rows,
    "harris_corners": harris_corners,
    "lattice_boltzmann": lattice_boltzmann,
    "logistic_regression": logistic_regression,
    "pairwise_distances": pairwise_distances,
    "tridiagonal_batch": rows,
    "wave_2d": wave_2d,
}
