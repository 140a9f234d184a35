"""Eigenvalues, singular values, QR and least squares. Each makes the call of LAPACK that SciPy makes."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prong.compiler.frontend.library.indexing.composing import refuse
from prong.compiler.frontend.library.linalg.common import LARGEST_INT, column_major, identity_like, leading, precisions
from prong.compiler.frontend.library.scipy_linalg.common import (
    ask_scipy,
    checked,
    columns_of,
    fortran_copy,
    lapack,
    lapack_with_workspace,
    letter_if,
    matrix,
    never_overwriting,
    scipys,
    sides,
    square,
)

_NO_EIGENVALUES = "Eigenvalues did not converge"


def _subset(bounds: Any, n: int) -> tuple[int, int]:
    low, high = bounds
    if not 0 <= low <= high < n:
        raise ValueError("Requested eigenvalue indices are not valid.")
    return int(low), int(high)


def _standard(a: Any, lower: bool, has_vectors: bool, subset: Any) -> tuple[Any, Any]:
    (_, dtype, real), n = precisions(a), len(a)
    low, high = (0, n - 1) if subset is None or n == 0 else _subset(subset, n)
    values, vectors = np.empty(n, real), column_major(n, high + 1 - low if has_vectors else 1, dtype)
    options = letter_if(has_vectors, "V", "N"), "A" if subset is None else "I", letter_if(lower, "L", "U")
    limits = real.type(0), real.type(1), low + 1, high + 1, real.type(0)
    outputs = np.empty(1, np.int32), values, vectors, n, np.empty(2 * n, np.int32)
    work = fortran_copy(a, dtype)
    if n > 0 and lapack_with_workspace("syevr", dtype, n * n * n, *options, n, work, n, *limits, *outputs):
        raise LinAlgError(_NO_EIGENVALUES)
    return values[: high + 1 - low], vectors


def _generalized(a: Any, b: Any, lower: bool, has_vectors: bool) -> tuple[Any, Any]:
    (_, dtype, real), n = precisions(a, b), len(a)
    if len(b) != n:
        raise ValueError("wrong b dimensions")
    values, vectors = np.empty(n, real), fortran_copy(a, dtype)
    options = 1, letter_if(has_vectors, "V", "N"), letter_if(lower, "L", "U")
    work = fortran_copy(b, dtype)
    info = lapack_with_workspace("sygvd", dtype, n * n * n, *options, n, vectors, n, work, n, values) if n else 0
    if info > n:
        raise LinAlgError(f"The leading minor of order {info - n} of B is not positive definite.")
    if info:
        raise LinAlgError(_NO_EIGENVALUES)
    return values, vectors


_SUBSET = "There is no subset with `b`."


@scipys("eigh", _SUBSET)
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    subset_by_index: Any = None,
    check_finite: bool = True,
) -> Any:
    a = square(a, check_finite)
    if b is None:
        values, vectors = _standard(a, lower, not eigvals_only, subset_by_index)
    else:
        if subset_by_index is not None:
            refuse("a subset of the eigenvalues is not supported with `b`")
        values, vectors = _generalized(a, square(b, check_finite), lower, not eigvals_only)
    return values if eigvals_only else (values, vectors)


@scipys("eigvalsh", _SUBSET)
def eigvalsh(
    a: Any, b: Any = None, *, lower: bool = True, subset_by_index: Any = None, check_finite: bool = True
) -> Any:
    return eigh(a, b, lower=lower, eigvals_only=True, subset_by_index=subset_by_index, check_finite=check_finite)


def _has_stevd(linalg: Any) -> bool:
    """Releases without it use another routine, whose signs differ."""
    return hasattr(linalg.lapack, "dstevd")


def _by_bisection(d: Any, e: Any, bounds: Any, has_vectors: bool) -> tuple[Any, Any]:
    n, real = len(d), d.dtype
    low, high = _subset(bounds, n)
    count, limits = high + 1 - low, (real.type(0), real.type(1), low + 1, high + 1, real.type(0))
    values, vectors = np.empty(n, real), column_major(n, count if has_vectors else 0, real)
    found, splits, failures = np.empty(1, np.int32), np.empty(1, np.int32), np.empty(n, np.int32)
    blocks, room = (np.empty(n, np.int32), np.empty(n, np.int32)), (np.empty(5 * n, real), np.empty(3 * n, np.int32))
    order = letter_if(has_vectors, "B", "E")
    info = lapack("stebz", real, 50 * n * count, "I", order, n, *limits, d, e, found, splits, values, *blocks, *room)
    if info or found[0] != count:
        raise LinAlgError(_NO_EIGENVALUES)
    if not has_vectors:
        return values[:count], vectors
    if lapack("stein", real, n * count * count, n, d, e, count, values, *blocks, vectors, n, *room, failures):
        raise LinAlgError("Eigenvectors did not converge")
    ascending = np.argsort(values[:count])
    return values[ascending], vectors[:, ascending]


_SELECT = "`select` is 'a' or 'i'."


@scipys("eigh_tridiagonal", f"{_SELECT} All the vectors need SciPy 1.16.")
def eigh_tridiagonal(
    d: Any, e: Any, eigvals_only: bool = False, select: str = "a", select_range: Any = None, check_finite: bool = True
) -> Any:
    d, e = checked(d, check_finite), checked(e, check_finite)
    if d.ndim != 1 or e.ndim != 1 or d.dtype.kind != "f" or e.dtype != d.dtype or select not in ("a", "i"):
        refuse("a tridiagonal matrix is supported as two vectors of one float type, with `select` 'a' or 'i'")
    n = len(d)
    if n != len(e) + 1:
        raise ValueError(f"d ({n}) must have one more element than e ({len(e)})")
    if select == "i":
        values, vectors = _by_bisection(d.copy(), e.copy(), select_range, not eigvals_only)
    else:
        if not (eigvals_only or ask_scipy(_has_stevd)):
            refuse("all the vectors of a tridiagonal matrix are supported from SciPy 1.16")
        values, vectors = d.copy(), column_major(n, 1 if eigvals_only else n, d.dtype)
        job = letter_if(eigvals_only, "N", "V")
        if lapack_with_workspace("stevd", d.dtype, n * vectors.size, job, n, values, e.copy(), vectors, n):
            raise LinAlgError(_NO_EIGENVALUES)
    return values if eigvals_only else (values, vectors)


@scipys("eigvalsh_tridiagonal", _SELECT)
def eigvalsh_tridiagonal(d: Any, e: Any, select: str = "a", select_range: Any = None, check_finite: bool = True) -> Any:
    return eigh_tridiagonal(d, e, True, select, select_range, check_finite)


@scipys("svd")
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, overwrite_a: bool = False, check_finite: bool = True
) -> Any:
    never_overwriting(overwrite_a)
    a = matrix(a, check_finite)
    (_, dtype, real), (m, n) = precisions(a), a.shape
    k = min(m, n)
    columns, rows = (0, 0) if not compute_uv else (m, n) if full_matrices else (k, k)
    if max(m * columns, rows * n) > LARGEST_INT:
        raise ValueError("Indexing a matrix of this size would incur an integer overflow in LAPACK.")
    u, values, vh = column_major(m, columns, dtype), np.empty(k, real), column_major(rows, n, dtype)
    if k == 0:
        u[...], vh[...] = identity_like(u), identity_like(vh)
    else:
        job = letter_if(full_matrices, "A", "S") if compute_uv else "N"
        reals = 1 if dtype.kind != "c" else k * max(5 * k + 7, 2 * max(m, n) + 2 * k + 1) if compute_uv else 7 * k
        operands = job, m, n, fortran_copy(a, dtype), m, values, u, m, vh, leading(vh)
        if np.isnan(a).any():
            raise ValueError("A has a NaN entry")
        if lapack_with_workspace("gesdd", dtype, m * n * k, *operands, reals=reals, integers=8 * k):
            raise LinAlgError("SVD did not converge")
    return (u, values, vh) if compute_uv else values


@scipys("svdvals")
def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return svd(a, True, False, overwrite_a, check_finite)


def _rank(values: Any, shape: Any, rcond: Any) -> int:
    relative = max(shape) * np.finfo(values.dtype).eps if rcond is None else rcond
    return int(np.sum(values > np.max(values, initial=0) * relative))


@scipys("null_space")
def null_space(A: Any, rcond: Any = None) -> Any:
    _, values, vh = svd(A)
    return vh[_rank(values, np.shape(A), rcond) :].T.conj()


@scipys("orth")
def orth(A: Any, rcond: Any = None) -> Any:
    u, values, _ = svd(A, False)
    return u[:, : _rank(values, np.shape(A), rcond)]


@scipys("eigvals", "It takes one matrix.")
def eigvals(a: Any, *, check_finite: bool = True) -> Any:
    a = square(a, check_finite)
    return np.linalg.eigvals(a).astype(np.result_type(precisions(a)[1], np.complex64))


@scipys("eig", "It takes one matrix, of double precision.")
def eig(a: Any, *, check_finite: bool = True) -> Any:
    a = square(a, check_finite)
    if precisions(a)[2] != np.float64:
        refuse("`scipy.linalg.eig` is supported only in double precision")
    values, vectors = np.linalg.eig(a)
    is_real = a.dtype.kind != "c" and not np.any(values.imag)
    return values.astype(np.complex128), np.asfortranarray(vectors.real if is_real else vectors)


@scipys("pinv")
def pinv(a: Any, *, atol: Any = None, rtol: Any = None, return_rank: bool = False, check_finite: bool = True) -> Any:
    u, values, vh = svd(a, False, True, False, check_finite)
    absolute = 0.0 if atol is None else atol
    relative = max(np.shape(a)) * np.finfo(values.dtype).eps if rtol is None else rtol
    if absolute < 0 or relative < 0:
        raise ValueError("atol and rtol values must be positive.")
    is_kept = values > absolute + np.max(values, initial=0) * relative
    inverse = ((u / np.where(is_kept, values, np.inf)) @ vh).conj().T
    return (inverse, np.sum(is_kept)) if return_rank else inverse


@scipys("qr", "`mode` is 'full', 'economic' or 'r'.")
def qr(a: Any, overwrite_a: bool = False, *, mode: str = "full", check_finite: bool = True) -> Any:
    never_overwriting(overwrite_a)
    a = matrix(a, check_finite)
    if mode not in ("full", "economic", "r"):
        refuse("`mode` of `qr` can only be 'full', 'economic' or 'r' here")
    dtype, (m, n) = precisions(a)[1], a.shape
    k = min(m, n)
    work, scales = fortran_copy(a, dtype), np.empty(k, dtype)
    if k > 0:
        lapack_with_workspace("geqrf", dtype, m * n * k, m, n, work, m, scales)
    width = k if mode == "economic" else m
    r = np.triu(work[:width])
    if mode == "r":
        return (r,)
    q = column_major(m, width, dtype)
    q[...] = identity_like(q)
    if k > 0:
        q[:, :k] = work[:, :k]
        lapack_with_workspace("orgqr", dtype, m * width * k, m, width, k, q, m, scales)
    return q, r


@scipys("lstsq")
def lstsq(
    a: Any, b: Any, cond: Any = None, overwrite_a: bool = False, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    never_overwriting(overwrite_a, overwrite_b)
    a, b = matrix(a, check_finite), sides(b, check_finite)
    (_, dtype, real), (m, n), count = precisions(a, b), a.shape, columns_of(b).shape[1]
    if len(b) != m:
        raise ValueError(f"Shape mismatch: a and b should have the same number of rows ({m} != {len(b)}).")
    x, values, rank = column_major(max(m, n), count, dtype), np.empty(min(m, n), real), np.zeros(1, np.int32)
    x[:m], x[m:] = columns_of(b), 0
    cutoff = real.type(np.finfo(real).eps if cond is None else cond)
    operands = m, n, count, fortran_copy(a, dtype), m, x, len(x), values, cutoff, rank
    if a.size > 0 and lapack_with_workspace("gelsd", dtype, m * n * len(values), *operands):
        raise LinAlgError("SVD did not converge in Linear Least Squares")
    solution = x[:, 0] if b.ndim == 1 else x
    if m > n and rank[0] == n:
        return solution[:n], np.sum(np.abs(solution[n:]) ** 2, 0), int(rank[0]), values
    return solution[:n], np.empty(0, dtype), int(rank[0]), values
