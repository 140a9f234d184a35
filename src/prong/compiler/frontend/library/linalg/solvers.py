"""Linear systems, inverses and determinants, by LU with partial pivoting."""

import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.indexing.composing import independent_indices, usually
from prong.compiler.frontend.library.linalg.common import (
    column_major,
    common_stack,
    identity_like,
    precisions,
    square_matrices,
    working_copy,
)
from prong.compiler.frontend.library.linalg.panels import eliminate, substitute
from prong.compiler.frontend.library.linalg.tiny import pivots_if_tiny, solve_if_tiny

_SlogdetResult = type(np.linalg.slogdet(np.eye(1)))


def solve_into(x: Any, a: Any, b: Any) -> Any:
    """For one matrix of each. Says whether `a` is regular."""
    return solve_if_tiny(x, a, b) or solve_by_panels(x, a, b)


def solve_by_panels(x: Any, a: Any, b: Any) -> Any:
    n = len(a)
    work = column_major(n, n + b.shape[1], precisions(a, b)[0])
    work[:, :n] = a
    work[:, n:] = b
    eliminate(work)
    substitute(work)
    x[...] = work[:, n:]
    return bool(np.all(np.diagonal(work) != 0))


@composite(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = square_matrices(a), np.asarray(b)
    columns = b[:, None] if b.ndim == 1 else b
    if b.ndim == 0 or columns.shape[-2] != a.shape[-1]:
        raise ValueError("solve: the right-hand side does not match the matrix")
    stack = common_stack(a.shape[:-2], columns.shape[:-2])
    lefts, rights = np.broadcast_to(a, stack + a.shape[-2:]), np.broadcast_to(columns, stack + columns.shape[-2:])
    result = np.empty(stack + b.shape[-2:], precisions(a, b)[1])
    solutions = result[..., None] if b.ndim == 1 else result
    for at in independent_indices(stack):
        if not solve_into(solutions[at], lefts[at], rights[at]):
            raise LinAlgError("Singular matrix")
    return result


@composite(np.linalg.inv)
def inv(a: Any) -> Any:
    a = square_matrices(a)
    result = np.empty(a.shape, precisions(a)[1])
    for at in independent_indices(a.shape[:-2]):
        if not invert_into(result[at], a[at]):
            raise LinAlgError("Singular matrix")
    return result


def invert_into(x: Any, a: Any) -> Any:
    return solve_into(x, a, identity_like(a))


def _sign_and_logarithm(matrix: Any) -> tuple[Any, Any]:
    working = precisions(matrix)[0]
    pivots = np.empty(len(matrix), working)
    is_done, is_odd = pivots_if_tiny(pivots, matrix)
    if not is_done:
        work = working_copy(matrix)
        is_odd = bool(eliminate(work))
        pivots[...] = np.diagonal(work)
    if np.any(pivots == 0):
        return working.type(0), np.float64(-np.inf)
    sign, logarithm = working.type(-1 if is_odd else 1), np.float64(0)
    for pivot in pivots:
        if working.kind == "c":
            sign *= complex(pivot.real / abs(pivot), pivot.imag / abs(pivot))
        elif pivot < 0:
            sign = -sign
        logarithm += np.log(abs(pivot))
    return sign, logarithm


@composite(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = square_matrices(a)
    _, dtype, real = precisions(a)
    signs, logarithms = np.empty(a.shape[:-2], dtype), np.empty(a.shape[:-2], real)
    for at in independent_indices(a.shape[:-2]):
        signs[at], logarithms[at] = _sign_and_logarithm(a[at])
    return _SlogdetResult(signs[()], logarithms[()])


@composite(np.linalg.det)
def det(a: Any) -> Any:
    a = square_matrices(a)
    result = np.empty(a.shape[:-2], precisions(a)[1])
    for at in independent_indices(a.shape[:-2]):
        sign, logarithm = _sign_and_logarithm(a[at])
        result[at] = sign * np.exp(logarithm)
    return result[()]


@composite(np.linalg.matrix_power)
def matrix_power(a: Any, n: int) -> Any:
    a, n = square_matrices(a), operator.index(n)
    if usually(n == 1):
        return a
    if usually(n < 0):
        return _positive_power(inv(a), -n)
    if n > 0:
        return _positive_power(a, n)
    result = np.empty_like(a)
    result[...] = identity_like(a)
    return result


def _positive_power(a: Any, n: int) -> Any:
    if n == 2:
        return a @ a
    square, result, is_first = a.copy(), a.copy(), True
    while n > 0:
        if n % 2:
            result[...] = square if is_first else result @ square
            is_first = False
        n //= 2
        if n > 0:
            square = square @ square
    return result
