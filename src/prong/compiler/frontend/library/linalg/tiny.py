"""LU and Cholesky of a real matrix of at most six rows, as plain loops, which a constant size unrolls.

A call of LAPACK costs many times the arithmetic there. But whether a nearly singular matrix is found to be singular
depends on the exact order of LAPACK's operations, so a small pivot, a NaN or an infinity hands the matrix back to it.

The two round differently, so every variant chooses by the size at run time, whether or not it is a constant.
"""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.indexing.composing import independent_indices, unrolled_range, usually

LARGEST = 6
_LEAST_PIVOT = 1e-6  # against the sum of the elements' sizes
_NEAR_UNDERFLOW = 1e-290


def is_tiny(matrix: Any, result: Any) -> Any:
    return result.dtype.kind == "f" and usually((len(matrix) > 0) & (len(matrix) <= LARGEST))


def copy_and_least_pivot(matrix: Any, is_lower: bool) -> tuple[Any, Any]:
    n = len(matrix)
    work, total = np.empty((n, n)), np.float64(_NEAR_UNDERFLOW)
    for i in unrolled_range(0, n):
        for j in unrolled_range(0, i + 1 if is_lower else n):
            work[i, j] = matrix[i, j]
            total += abs(work[i, j])
    return work, total * _LEAST_PIVOT


def exchange_if(flag: Any, x: Any, i: int, j: int) -> None:
    a, b = x[i], x[j]
    x[i], x[j] = b if flag else a, a if flag else b


def _factor(matrix: Any) -> tuple[Any, Any, Any]:
    """The factors, whether each row was exchanged with each later one, and whether the pivots are large enough.

    The multipliers are below the diagonal, where they stood at their own step.
    """
    n = len(matrix)
    lu, least = copy_and_least_pivot(matrix, False)
    exchanges, is_sound = np.empty((n, n), np.bool_), np.True_
    for k in unrolled_range(0, n):
        for i in unrolled_range(k + 1, n):
            exchanges[k, i] = flag = abs(lu[i, k]) > abs(lu[k, k])
            for j in unrolled_range(k, n):
                exchange_if(flag, lu[:, j], k, i)
        for i in unrolled_range(k + 1, n):
            lu[i, k] *= 1 / lu[k, k]
            for j in unrolled_range(k + 1, n):
                lu[i, j] -= lu[i, k] * lu[k, j]
        is_sound &= abs(lu[k, k]) > least
    return lu, exchanges, is_sound


def solve_if_tiny(x: Any, a: Any, b: Any) -> Any:
    """Says whether it has filled `x` with the solution."""
    if not is_tiny(a, x):
        return False
    n = len(a)
    lu, exchanges, is_sound = _factor(a)
    for (column,) in independent_indices(x.shape[1]):
        y = np.empty(n)
        for i in unrolled_range(0, n):
            y[i] = b[i, column]
        for k in unrolled_range(0, n):
            for i in unrolled_range(k + 1, n):
                exchange_if(exchanges[k, i], y, k, i)
            for i in unrolled_range(k + 1, n):
                y[i] -= lu[i, k] * y[k]
        for done in unrolled_range(0, n):
            k = n - 1 - done
            x[k, column] = found = y[k] * (1 / lu[k, k])
            for i in unrolled_range(0, k):
                y[i] -= lu[i, k] * found
    return bool(is_sound)


def pivots_if_tiny(pivots: Any, a: Any) -> Any:
    """Says whether it has filled in the diagonal of U, and whether the rows were exchanged an odd number of times."""
    if not is_tiny(a, pivots):
        return False, False
    lu, exchanges, is_sound = _factor(a)
    is_odd = np.False_
    for k in unrolled_range(0, len(a)):
        pivots[k] = lu[k, k]
        for i in unrolled_range(k + 1, len(a)):
            is_odd ^= exchanges[k, i]
    return bool(is_sound), bool(is_odd)


def cholesky_if_tiny(factor: Any, a: Any) -> Any:
    """Says whether it has filled in the lower factor, from the lower triangle of `a`."""
    if not is_tiny(a, factor):
        return False
    lower, least = copy_and_least_pivot(a, True)
    is_sound = np.True_
    for i in unrolled_range(0, len(a)):
        for j in unrolled_range(0, i):
            for k in unrolled_range(0, j):
                lower[i, j] -= lower[i, k] * lower[j, k]
            lower[i, j] *= 1 / lower[j, j]
            lower[i, i] -= lower[i, j] * lower[i, j]
            factor[i, j], factor[j, i] = lower[i, j], 0
        is_sound &= lower[i, i] > least
        factor[i, i] = lower[i, i] = np.sqrt(lower[i, i])
    return bool(is_sound)
