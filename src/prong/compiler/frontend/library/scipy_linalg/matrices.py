"""Norms, and matrices of special forms."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prong.compiler.frontend.library.indexing.composing import refuse, usually
from prong.compiler.frontend.library.linalg.common import precisions
from prong.compiler.frontend.library.scipy_linalg.common import checked, columns_of, is_c_contiguous, scipys, sides

_LEAST_SAFE, _MOST_SAFE = 1e-140, 1e140  # lengths whose squares lose nothing


def _length(vector: Any) -> Any:
    """As in BLAS, the squares neither overflow nor underflow."""
    working, _, real = precisions(vector)
    with np.errstate(all="ignore"):
        length = np.linalg.norm(vector.astype(working))
        if not _LEAST_SAFE < length < _MOST_SAFE:
            largest = np.float64(np.abs(vector).max())
            if 0 < largest < np.inf:
                length = np.linalg.norm(np.abs(vector) / largest) * largest
        return real.type(length)


@scipys("norm")
def norm(a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True) -> Any:
    """What SciPy has from BLAS or LAPACK is a Python float."""
    a = np.asarray(a)
    if check_finite and not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    if a.dtype.kind in "fc" and a.itemsize > 2 and axis is None and not keepdims and a.size > 0:
        if a.ndim == 1 and ord in (None, 2):
            return float(_length(a))
        if a.ndim == 2 and ord in (1, np.inf) and usually(is_c_contiguous(a) != is_c_contiguous(a.T)):
            return float(np.linalg.norm(a, ord))
    return np.linalg.norm(a, ord, axis, keepdims)


def _vector(c: Any) -> Any:
    vector = np.atleast_1d(c)
    if vector.ndim != 1:
        refuse("a matrix of this form is supported for one vector, and not for a stack of them")
    return vector


@scipys("toeplitz")
def toeplitz(c: Any, r: Any = None) -> Any:
    column = _vector(c)
    row = (column.conj() if column.dtype.kind == "c" else column) if r is None else _vector(r)
    result = np.empty((len(column), len(row)), np.result_type(column, row))
    for i in range(len(column)):
        split = min(i + 1, len(row))
        result[i, :split] = column[i + 1 - split : i + 1][::-1]
        result[i, split:] = row[1 : 1 + len(row) - split]
    return result


@scipys("circulant")
def circulant(c: Any) -> Any:
    column = _vector(c)
    return toeplitz(column, np.roll(column[::-1], 1))


@scipys("hankel")
def hankel(c: Any, r: Any = None) -> Any:
    column = _vector(c)
    row = np.zeros_like(column) if r is None else _vector(r)
    values = np.concatenate((column, row[1:]))
    result = np.empty((len(column), len(row)), values.dtype)
    for i in range(len(column)):
        result[i] = values[i : i + len(row)]
    return result


@scipys("solve_toeplitz")
def solve_toeplitz(c_or_cr: Any, b: Any, check_finite: bool = True) -> Any:
    """By Levinson's recursion. `forward` and `backward` solve each leading block for its first and last unit vector."""
    column, right = (
        _vector(checked(c_or_cr[0] if isinstance(c_or_cr, tuple) else c_or_cr, check_finite)),
        sides(b, check_finite),
    )
    row = _vector(checked(c_or_cr[1], check_finite)) if isinstance(c_or_cr, tuple) else column.conj()
    n, dtype = len(column), np.result_type(column, row, right, np.float64)
    if len(row) != n or len(right) != n:
        raise ValueError("Incompatible dimensions.")
    result = np.zeros(right.shape, dtype)
    x, known, forward, backward = columns_of(result), columns_of(right), np.zeros(n, dtype), np.zeros(n, dtype)
    with np.errstate(all="ignore"):
        for m in range(n):
            below = above = dtype.type(0)
            for k in range(m):
                below, above = below + column[m - k] * forward[k], above + row[k + 1] * backward[k]
            pivot = 1 - below * above if m else dtype.type(column[0])
            if pivot == 0:
                raise LinAlgError("Singular principal minor")
            for k in range(m, -1, -1):
                first, last = forward[k] if m else dtype.type(1), backward[k - 1] if k else dtype.type(m == 0)
                forward[k], backward[k] = (first - below * last) / pivot, (last - above * first) / pivot
            for j in range(x.shape[1]):
                missing = dtype.type(known[m, j])
                for k in range(m):
                    missing -= column[m - k] * x[k, j]
                for k in range(m + 1):
                    x[k, j] += missing * backward[k]
    return result


@scipys("block_diag")
def block_diag(*arrs: Any) -> Any:
    blocks = [np.atleast_2d(a) for a in arrs]
    if len(blocks) == 0 or any([block.ndim != 2 for block in blocks]):
        refuse("`block_diag` is supported for one or more blocks, of at most two dimensions")
    shape = sum([len(block) for block in blocks]), sum([block.shape[1] for block in blocks])
    result, top, left = np.zeros(shape, np.result_type(*blocks)), 0, 0
    for block in blocks:
        rows, columns = block.shape
        result[top : top + rows, left : left + columns] = block
        top, left = top + rows, left + columns
    return result
