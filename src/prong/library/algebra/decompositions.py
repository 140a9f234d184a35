"""Cholesky, QR, eigenvalues and singular values, with NumPy's drivers and triangles, so that signs agree."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prong.library.algebra import spectral
from prong.library.algebra.panels import STRIP, factor_hermitian, form_orthogonal, triangularize
from prong.library.algebra.scaffolding import (
    column_major,
    identity_like,
    leading,
    matrices,
    precisions,
    require_success,
    require_workspace,
    routine,
    square_matrices,
    working_copy,
)
from prong.library.algebra.tiny import cholesky_if_tiny
from prong.library.composing import for_composites, independent_indices
from prong.library.native import native
from prong.library.registry import composite
from prong.staging.context import Context
from prong.staging.values import NONE, Static, Value

# NumPy exports no names for these classes.
_QRResult: Any = type(np.linalg.qr(np.eye(1)))
_EighResult: Any = type(np.linalg.eigh(np.eye(1)))
_EigResult: Any = type(np.linalg.eig(np.eye(1)))
_SVDResult: Any = type(np.linalg.svd(np.eye(1)))
_MAY_GIVE_REAL_EIGENVALUES = np.linalg.eigvals(np.eye(1)).dtype.kind == "f"  # newer NumPy always gives complex ones


def _is_upper(matrix: Any) -> Any:
    return np.arange(matrix.shape[0])[:, None] <= np.arange(matrix.shape[1])


@composite(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    a = square_matrices(a)
    result = np.empty(a.shape, precisions(a)[1])
    sources, factors = (a.mT, result.mT) if upper else (a, result)
    for at in independent_indices(a.shape[:-2]):
        if not cholesky_if_tiny(factors[at], sources[at]):
            work = working_copy(sources[at])
            if not factor_hermitian(work):
                raise LinAlgError("Matrix is not positive definite")
            factors[at] = np.where(np.arange(len(work))[:, None] >= np.arange(len(work)), work, 0)
    return result


@for_composites
def _check_mode(context: Context, mode: Value) -> Value:
    held = mode.held if isinstance(mode, Static) else None
    if held in ("f", "full", "e", "economic"):
        context.refuse(f"`mode={held!r}` of `qr` is not supported", fix="use 'reduced', 'complete', 'r' or 'raw'")
    if held not in ("reduced", "complete", "r", "raw"):
        context.fail(ValueError, "Unrecognized mode")
    return NONE


def _householder(work: Any, scales: Any, q: Any) -> None:
    """Factor `work` in place, and fill `q`, which may have no columns."""
    m, n = work.shape
    size, columns = len(scales), q.shape[1]
    if size > STRIP:
        form_orthogonal(q, work, triangularize(work, scales))
        return
    require_success(native(routine("geqrf", work), m, n, work, leading(work), scales), "QR failed")
    if columns > 0:
        q[:, :size] = work[:, :size]
        require_success(native(routine("orgqr", work), m, columns, size, q, m, scales), "QR failed")


@composite(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    _check_mode(mode)
    a = matrices(a)
    working, dtype, _ = precisions(a)
    stack, m, n = a.shape[:-2], a.shape[-2], a.shape[-1]
    size = min(m, n)
    columns = m if mode == "complete" else size if mode == "reduced" else 0
    qs, taus = np.empty((*stack, m, columns), dtype), np.empty((*stack, size), dtype)
    rs = np.empty_like(a, dtype) if mode == "raw" else np.empty((*stack, m if mode == "complete" else size, n), dtype)
    for at in independent_indices(stack):
        work, scales, q = working_copy(a[at]), np.empty(size, working), column_major(m, columns, working)
        _householder(work, scales, q)
        qs[at], taus[at] = q, scales
        rs[at] = work if mode == "raw" else np.where(_is_upper(rs[at]), work[: rs.shape[-2]], 0)
    return (rs.mT, taus) if mode == "raw" else rs if mode == "r" else _QRResult(qs, rs)


def _hermitian_eigen(a: Any, triangle: str, job: str) -> tuple[Any, Any]:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    a = square_matrices(a)
    _, dtype, real = precisions(a)
    n = a.shape[-1]
    values, vectors = np.empty(a.shape[:-1], real), np.empty(a.shape if job == "V" else (), dtype)
    for at in independent_indices(a.shape[:-2]):
        if job == "V":
            require_workspace(2.0 * (n + 2) * (n + 2))
        work, found = working_copy(a[at]), np.empty(n)
        if spectral.suits_threads(work):
            info = spectral.symmetric_eigen(job, triangle, work, found)
        else:
            info = native(routine("syevd", work), job, triangle, n, work, leading(work), found)
        require_success(info, "Eigenvalues did not converge")
        values[at] = found
        if job == "V":
            vectors[at] = work
    return values, vectors


@composite(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> Any:
    return _EighResult(*_hermitian_eigen(a, UPLO, "V"))


@composite(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return _hermitian_eigen(a, UPLO, "N")[0]


def _general_eigen(a: Any, job: str) -> tuple[Any, Any]:
    """Both are complex."""
    if not np.isfinite(a).all():
        raise LinAlgError("Array must not contain infs or NaNs")
    working, dtype, _ = precisions(a, np.complex64(0))
    n = a.shape[-1]
    count = n if job == "V" else 0
    values, vectors = np.empty(a.shape[:-1], working), np.empty((*a.shape[:-1], count), dtype)
    for at in independent_indices(a.shape[:-2]):
        work = working_copy(a[at])
        found, right, rows = np.empty((2, n), work.dtype), column_major(n, count, work.dtype), leading(work)
        if work.dtype.kind == "c":
            info = native("zgeev", "N", job, n, work, rows, found[0], right, rows, right, rows)
            values[at], vectors[at] = found[0], right
        else:
            info = native("dgeev", "N", job, n, work, rows, found[0], found[1], right, rows, right, rows)
            values[at].real, values[at].imag = found[0], found[1]
            _unpack_conjugate_pairs(vectors[at], right, found[1])
        require_success(info, "Eigenvalues did not converge")
    return values, vectors


def _unpack_conjugate_pairs(vectors: Any, packed: Any, imaginary: Any) -> None:
    """LAPACK gives the real part of such a pair in its first column, and the imaginary part in its second."""
    last = packed.shape[1] - 1
    for i in range(len(packed)):
        for j in range(last + 1):
            if imaginary[j] == 0:
                vectors[i, j] = packed[i, j]
            elif imaginary[j] > 0:
                vectors[i, j] = complex(packed[i, j], packed[i, min(j + 1, last)])
            else:
                vectors[i, j] = complex(packed[i, max(j - 1, 0)], -packed[i, j])


def _are_real(a: Any, values: Any) -> Any:
    return _MAY_GIVE_REAL_EIGENVALUES and a.dtype.kind != "c" and not values.imag.any()


_DTYPE_NOTE = "where NumPy's dtype depends on the values, what follows is compiled for both"


@composite(np.linalg.eig, note=_DTYPE_NOTE)
def eig(a: Any) -> Any:
    a = square_matrices(a)
    values, vectors = _general_eigen(a, "V")
    if _are_real(a, values):
        return _EigResult(values.real.astype(precisions(a)[2]), vectors.real.copy())
    return _EigResult(values.astype(vectors.dtype), vectors)


@composite(np.linalg.eigvals, note=_DTYPE_NOTE)
def eigvals(a: Any) -> Any:
    a = square_matrices(a)
    values, vectors = _general_eigen(a, "N")
    return values.real.astype(precisions(a)[2]) if _are_real(a, values) else values.astype(vectors.dtype)


def _singular(a: Any, job: str) -> tuple[Any, Any, Any]:
    """`job` is LAPACK's: all the vectors, some, or none."""
    working, dtype, real = precisions(a)
    stack, m, n = a.shape[:-2], a.shape[-2], a.shape[-1]
    size = min(m, n)
    columns, rows = (m, n) if job == "A" else (size, size) if job == "S" else (0, 0)
    us, vhs = np.empty((*stack, m, columns), dtype), np.empty((*stack, rows, n), dtype)
    values = np.empty((*stack, size), real)
    for at in independent_indices(stack):
        work, found = working_copy(a[at]), np.empty(size)
        u, vh = column_major(m, columns, working), column_major(rows, n, working)
        if size == 0:
            u[...], vh[...] = identity_like(u), identity_like(vh)
        elif np.isfinite(work).all():
            if job != "N":
                require_workspace((5.0 * size + 7 + (2 * max(m, n) if working.kind == "c" else 0)) * size)
            if spectral.suits_threads(work):
                info = spectral.singular(job, work, found, u, vh)
            else:
                info = native(routine("gesdd", work), job, m, n, work, m, found, u, m, vh, leading(vh))
            require_success(info, "SVD did not converge")
        elif np.isnan(work).any():
            raise LinAlgError("SVD did not converge")
        else:  # LAPACK may never return from an infinity
            u[...], found[...], vh[...] = np.nan, np.nan, np.nan
        us[at], values[at], vhs[at] = u, found, vh
    return us, values, vhs


def _singular_of_hermitian(a: Any) -> tuple[Any, Any, Any]:
    values, vectors = _hermitian_eigen(a, "L", "V")
    order = np.argsort(np.abs(values))[..., ::-1]
    values = np.take_along_axis(values, order, -1)
    u = np.take_along_axis(vectors, order[..., None, :], -1)
    return u, np.abs(values), (u * np.copysign(1, values)[..., None, :]).conj().mT


@composite(
    np.linalg.svd,
    note="a pair of vectors may have the other sign, if NumPy's LAPACK is another release; "
    "a matrix with an infinity gives NaN throughout, where NumPy may hang",
)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    a = matrices(a)
    if not compute_uv:
        return np.sort(np.abs(eigvalsh(a)))[..., ::-1] if hermitian else _singular(a, "N")[1]
    if hermitian:
        return _SVDResult(*_singular_of_hermitian(a))
    return _SVDResult(*_singular(a, "A")) if full_matrices else _SVDResult(*_singular(a, "S"))


@composite(np.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return svd(x, compute_uv=False)
