"""Dense and banded systems, inverses and determinants."""

import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prong.compiler.frontend.library.indexing.composing import independent_indices, refuse, usually
from prong.compiler.frontend.library.linalg.common import column_major, identity_like, precisions, working_copy
from prong.compiler.frontend.library.linalg.panels import eliminate
from prong.compiler.frontend.library.linalg.solvers import solve_by_panels
from prong.compiler.frontend.library.linalg.tiny import pivots_if_tiny, solve_if_tiny
from prong.compiler.frontend.library.scipy_linalg.common import (
    NO_WARNING,
    ask_scipy,
    checked,
    columns_of,
    fortran_copy,
    lapack,
    letter_if,
    matrix,
    never_overwriting,
    scipys,
    sides,
    specialized,
    square,
    to_be_solved,
)
from prong.compiler.frontend.library.scipy_linalg.factors import cholesky_of, solve_triangle, solve_with_cholesky

_SINGULAR = "A singular matrix detected."
_STRUCTURES = f"`assume_a` is not 'diagonal', 'tridiagonal' or 'banded'. {NO_WARNING}"


def _solve_is_by_rows(linalg: Any) -> bool:
    return bool(linalg.solve(np.tri(3) + 1, np.eye(3)).flags.c_contiguous)


def _inverse_is_by_rows(linalg: Any) -> bool:
    return bool(linalg.inv(np.tri(3) + 1).flags.c_contiguous)


def bandwidths(a: Any) -> tuple[int, int]:
    """How far below and above the diagonal there is anything but zero."""
    n, below, above = len(a), 0, 0
    for i in range(n):
        for j in range(i - below):
            if a[i, j] != 0:
                below = i - j
                break
        for j in range(n - 1, i + above, -1):
            if a[i, j] != 0:
                above = j - i
                break
    return below, above


def _solve_general(a: Any, x: Any, looks_for_structure: bool) -> None:
    """Like all that follow, it replaces the contiguous columns `x` by the solution."""
    found = np.empty(x.shape, x.dtype)
    if solve_if_tiny(found, a, x):
        x[...] = found
        return
    if looks_for_structure:
        below, above = bandwidths(a)
        if below == 0 or above == 0:
            solve_triangle(a, x, above == 0)
            return
        if below == 1 and above == 1:
            _solve_tridiagonal(np.diagonal(a, -1), np.diagonal(a), np.diagonal(a, 1), x)
            return
    if not solve_by_panels(found, a, x):
        raise LinAlgError(_SINGULAR)
    x[...] = found


def _solve_assuming(structure: Any, a: Any, x: Any, lower: bool, transposed: bool) -> None:
    if structure in ("pos", "positive definite"):
        solve_with_cholesky(cholesky_of(a, x.dtype, lower, True), x, lower)
    elif structure in ("sym", "symmetric", "her", "hermitian"):
        mirrored = a.conj().T if structure in ("her", "hermitian") else a.T
        is_given = np.tri(len(a), dtype=np.bool_)
        whole = np.where(is_given if lower else is_given.T, a, mirrored)
        if structure in ("her", "hermitian"):
            np.fill_diagonal(whole, np.diagonal(a).real)
        _solve_general(whole, x, False)
    elif structure in ("upper triangular", "lower triangular") and not usually(transposed):
        solve_triangle(a, x, structure == "lower triangular")
    elif structure in (None, "gen", "general"):
        _solve_general(a.T if usually(transposed) else a, x, structure is None)
    else:
        refuse("this `assume_a` is not supported", "for a banded matrix, use `solve_banded`")


@scipys("solve", _STRUCTURES)
def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: Any = None,
    transposed: bool = False,
) -> Any:
    never_overwriting(overwrite_a, overwrite_b)
    a, b = square(a, check_finite), sides(b, check_finite)
    dtype = precisions(a, b)[1]
    if dtype.kind == "c" and transposed:
        raise NotImplementedError("scipy.linalg.solve can currently not solve a^T x = b for complex matrices.")
    if usually(len(a) == 1):  # it divides any number of rows
        if a[0, 0] == 0 and b.size > 0:
            raise LinAlgError(_SINGULAR)
        x = to_be_solved(b, len(b), dtype)
        x /= a[0, 0]
    else:
        x = to_be_solved(b, len(a), dtype)
        if x.size > 0:
            with np.errstate(all="ignore"):
                _solve_assuming(assume_a, a, columns_of(x), usually(lower), transposed)
    return x.copy() if ask_scipy(_solve_is_by_rows) else x


def _squares(a: Any, check_finite: bool) -> Any:
    stack = checked(a, check_finite)
    if stack.ndim < 2 or stack.shape[-1] != stack.shape[-2]:
        raise ValueError("expected square matrix")
    return specialized(stack)


@scipys("inv", NO_WARNING)
def inv(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    never_overwriting(overwrite_a)
    a = _squares(a, check_finite)
    result, n = np.empty(a.shape, precisions(a)[1]), a.shape[-1]
    inverses = result if ask_scipy(_inverse_is_by_rows) else result.mT
    with np.errstate(all="ignore"):
        for at in independent_indices(a.shape[:-2]):
            x = column_major(n, n, result.dtype)
            x[...] = identity_like(x)
            _solve_general(a[at], x, True)
            inverses[at] = x
    return inverses


@scipys("det")
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    never_overwriting(overwrite_a)
    a = _squares(a, check_finite)
    result, n = np.empty(a.shape[:-2], precisions(a)[0]), a.shape[-1]
    with np.errstate(all="ignore"):
        for at in independent_indices(a.shape[:-2]):
            pivots = np.empty(n, result.dtype)
            is_done, is_odd = pivots_if_tiny(pivots, a[at])
            if not is_done:
                work = working_copy(a[at])
                is_odd = bool(eliminate(work))
                pivots[...] = np.diagonal(work)
            product = result.dtype.type(-1 if is_odd else 1)
            for k in range(n):
                product *= pivots[k]
            result[at] = product if pivots.all() else 0
    return result[()]


def _solve_tridiagonal(below: Any, diagonal: Any, above: Any, x: Any) -> None:
    (n, count), dtype = x.shape, x.dtype
    if lapack(
        "gtsv", dtype, n * count, n, count, below.astype(dtype), diagonal.astype(dtype), above.astype(dtype), x, n
    ):
        raise LinAlgError("singular matrix")


@scipys("solve_banded")
def solve_banded(
    l_and_u: Any, ab: Any, b: Any, overwrite_ab: bool = False, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    never_overwriting(overwrite_ab, overwrite_b)
    lower, upper = l_and_u
    lower, upper = operator.index(lower), operator.index(upper)
    ab, b = matrix(ab, check_finite), sides(b, check_finite)
    is_scalar = usually(ab.shape[1] == 1)
    result = to_be_solved(b, ab.shape[1], precisions(b)[1] if is_scalar else precisions(ab, b)[1])
    if lower < 0 or upper < 0 or lower + upper + 1 != len(ab):
        raise ValueError("invalid values for the number of lower and upper diagonals")
    x = columns_of(result)
    n, count = x.shape
    if is_scalar:
        np.divide(x, ab[upper, 0], x)
    elif x.size > 0 and usually((lower == 1) & (upper == 1)):
        _solve_tridiagonal(ab[2, :-1], ab[1], ab[0, 1:], x)
    elif x.size > 0:
        rows = lower + len(ab)  # the exchanges of rows need room
        work, pivots = column_major(rows, n, x.dtype), np.empty(n, np.int32)
        work[:lower], work[lower:] = 0, ab
        if lapack("gbsv", x.dtype, n * rows * (lower + count), n, lower, upper, count, work, rows, pivots, x, n):
            raise LinAlgError("singular matrix")
    return result


@scipys("solveh_banded")
def solveh_banded(
    ab: Any,
    b: Any,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> Any:
    never_overwriting(overwrite_ab, overwrite_b)
    ab, b = matrix(ab, check_finite), sides(b, check_finite)
    _, dtype, real = precisions(ab, b)
    result = to_be_solved(b, ab.shape[1], dtype)
    (n, count), rows = columns_of(result).shape, len(ab)
    if result.size == 0:
        return result
    if usually(rows == 2):
        diagonal = ab[0 if lower else 1].real.astype(real)
        below = ab[1, :-1].astype(dtype) if lower else ab[0, 1:].conj().astype(dtype)
        minor = lapack("ptsv", dtype, n * count, n, count, diagonal, below, result, n)
    else:
        triangle, work = letter_if(lower, "L", "U"), fortran_copy(ab, dtype)
        minor = lapack("pbsv", dtype, n * rows * (rows + count), triangle, n, rows - 1, count, work, rows, result, n)
    if minor:
        raise LinAlgError(f"{minor}th leading minor not positive definite")
    return result
