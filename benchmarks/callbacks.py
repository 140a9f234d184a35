"""Time `scipy.integrate.quad` and `ndimage.generic_filter` through `f.callback`, against Numba's `cfunc`.

The contenders take turns in one process. A figure is the best turn.
"""

import math
import timeit

import numba
import numpy as np
from scipy import LowLevelCallable, integrate, ndimage

import prong

ROUNDS, CALLS = 60, 20
IMAGE = np.random.default_rng(0).random((100, 100))


def rational(x):
    return 1 / (1e-4 + (x - 3) * (x - 3)) + 1 / (1e-5 + (x - 7) * (x - 7))


def damped(x):
    return math.exp(-0.05 * x) * math.cos(60 * x)


def planck(x):
    return x**3 / math.expm1(x) * math.sin(20 * x) ** 2


def series(x):
    total = 0.0
    for k in range(1, 33):
        total += math.sin(k * x) / k
    return total


def contrast(window):
    return window.max() - window.mean()


def _filter_in_numba():
    inner, types = numba.njit(contrast), numba.types

    @numba.cfunc(types.intc(types.CPointer(types.double), types.intp, types.CPointer(types.double), types.voidptr))
    def outer(values, count, out, _):
        out[0] = inner(numba.carray(values, (count,)))
        return 1

    return outer.ctypes


def _quad(callable_):
    return integrate.quad(callable_, 0, 10, limit=1000)[0]


def _filter(callable_):
    return ndimage.generic_filter(IMAGE, callable_, 5)


def main():
    cases = [(f, _quad, "f64(f64)", numba.cfunc("f8(f8)")(f).ctypes) for f in (rational, damped, planck, series)]
    print(f"{'':10}{'Prong µs':>10}{'Numba µs':>10}{'ratio':>7}")
    for function, use, signature, theirs in [*cases, (contrast, _filter, "f64(f64[:])", _filter_in_numba())]:
        pair = [LowLevelCallable(pointer) for pointer in (prong.jit(function).callback(signature), theirs)]
        np.testing.assert_allclose(use(pair[0]), use(function), 1e-9)
        turns = [[timeit.timeit(lambda: use(own), number=CALLS) for own in pair] for _ in range(ROUNDS)]  # noqa: B023
        ours, numbas = np.min(turns, axis=0) / CALLS * 1e6
        print(f"{function.__name__:10}{ours:10.1f}{numbas:10.1f}{numbas / ours:7.2f}")


if __name__ == "__main__":
    main()
