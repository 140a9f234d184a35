"""The rules for the derivatives of `np.linalg`. Most are forward rules, of which `rules.py` makes the reverse ones.

A function that reads one triangle has derivatives by that triangle alone. Those of eigenvectors and singular vectors
need distinct values, and are right for whatever does not depend on the vectors' signs or phases.
"""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import differentiable
from prong.compiler.frontend.library.common.rules import by_rules, plainly, varying_as
from prong.compiler.frontend.library.indexing.composing import usually
from prong.compiler.frontend.library.linalg import decompositions, least_squares, solvers
from prong.compiler.frontend.library.linalg.algebra import (
    adjoint,
    diagonal,
    hermitian_from,
    inexact,
    is_diagonal,
    over_gaps,
    summed_to,
)


@differentiable(solvers.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = inexact(a), inexact(b)
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    return by_rules(np.linalg.solve, _solve_tangent, _solve_adjoints, (a, b))


def _solve_tangent(seeds: Any, x: Any, a: Any, b: Any) -> Any:
    return np.linalg.solve(a, seeds[1] - seeds[0] @ x)


def _solve_adjoints(seed: Any, x: Any, a: Any, b: Any) -> Any:
    by_b = np.linalg.solve(adjoint(a), seed)
    return summed_to(-(by_b @ adjoint(x)), a), summed_to(by_b, b)


@differentiable(solvers.inv)
def inv(a: Any) -> Any:
    return by_rules(np.linalg.inv, inv_tangent, None, (inexact(a),))


def inv_tangent(seeds: Any, inverse: Any, a: Any) -> Any:
    return -(inverse @ seeds[0] @ inverse)


@differentiable(solvers.slogdet)
def slogdet(a: Any) -> Any:
    return by_rules(np.linalg.slogdet, _slogdet_tangent, None, (inexact(a),))


def _slogdet_tangent(seeds: Any, result: Any, a: Any) -> Any:
    trace = np.sum(np.linalg.inv(a).mT * seeds[0], axis=(-2, -1))
    return (result[0] * (trace - trace.real) if a.dtype.kind == "c" else None), trace.real


@differentiable(solvers.det)
def det(a: Any) -> Any:
    return by_rules(np.linalg.det, det_tangent, None, (inexact(a),))


def det_tangent(seeds: Any, determinant: Any, a: Any) -> Any:
    return np.sum(_cofactors(a, determinant) * seeds[0], axis=(-2, -1))


def _cofactors(a: Any, determinant: Any) -> Any:
    """A singular matrix has them too, as the determinants of its minors."""
    if np.all(determinant != 0):
        return np.linalg.inv(a).mT * np.asarray(determinant)[..., None, None]
    cofactors = np.empty(a.shape, a.dtype)
    for i in range(a.shape[-1]):
        for j in range(a.shape[-1]):
            replaced = a.copy()
            replaced[..., i, :] = np.arange(a.shape[-1]) == j
            sign, logarithm = np.linalg.slogdet(replaced)
            cofactors[..., i, j] = sign * np.exp(logarithm)
    return cofactors


@differentiable(decompositions.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    if usually(upper):
        return cholesky(np.asarray(a).mT).mT.copy()
    return by_rules(np.linalg.cholesky, _cholesky_tangent, None, (inexact(a),))


def _cholesky_tangent(seeds: Any, lower: Any, a: Any) -> Any:
    return factor_tangent(np.linalg.solve, lower, seeds[0])


def factor_tangent(solver: Any, lower: Any, seed: Any) -> Any:
    """Of Cholesky's factor."""
    inner = solver(lower, adjoint(solver(lower, hermitian_from(seed, True))))
    return lower @ (np.tril(inner) * np.where(is_diagonal(lower.shape[-1]), 0.5, 1.0).astype(lower.real.dtype))


@differentiable(decompositions.hermitian_eigen)
def hermitian_eigen(a: Any, triangle: str, has_vectors: bool) -> Any:
    return by_rules(decompositions.hermitian_eigen, _eigh_tangent, None, (inexact(a),), triangle, has_vectors)


def _eigh_tangent(seeds: Any, result: Any, a: Any, triangle: Any, has_vectors: bool) -> Any:
    values, vectors = result if has_vectors else np.linalg.eigh(a, triangle)
    turned = adjoint(vectors) @ hermitian_from(seeds[0], triangle in ("L", "l")) @ vectors
    return diagonal(turned).real, vectors @ over_gaps(turned, values) if has_vectors else None


@differentiable(decompositions.general_eigen)
def general_eigen(a: Any, has_vectors: bool) -> Any:
    return by_rules(decompositions.general_eigen, _eig_tangent, None, (inexact(a),), has_vectors)


def _eig_tangent(seeds: Any, result: Any, a: Any, has_vectors: bool) -> Any:
    """Each vector keeps its length, and its largest element stays real, as LAPACK makes them."""
    values, vectors = result if has_vectors else decompositions.general_eigen(a, True)
    turned = np.linalg.solve(vectors, seeds[0] @ vectors)
    if not has_vectors:
        gaps = np.abs(result[0][..., :, None] - values[..., None, :])
        return np.take_along_axis(diagonal(turned), _closest(gaps), -1), None
    moved = vectors @ over_gaps(turned, values)
    largest = np.argmax(np.abs(vectors), axis=-2)[..., None, :]
    phases = np.take_along_axis(moved, largest, -2) / np.take_along_axis(vectors, largest, -2)
    lengths = np.sum(vectors.conj() * moved, axis=-2, keepdims=True)
    return diagonal(turned), moved - vectors * (lengths.real + phases - phases.real)


def _closest(gaps: Any) -> Any:
    """LAPACK may find the values in another order when it finds the vectors too."""
    nearest = np.argmin(gaps, axis=-1)
    return np.where(diagonal(gaps) <= np.min(gaps, axis=-1) + 1e-12, np.arange(gaps.shape[-1]), nearest)


@differentiable(decompositions.singular)
def singular(a: Any, name: str) -> Any:
    a = inexact(a)
    if name == "svd_f" and usually(a.shape[-1] != a.shape[-2]):
        return varying_values(plainly(decompositions.singular, a, name), a)
    return by_rules(decompositions.singular, svd_tangent, None, (a,), name)


def varying_values(factors: Any, a: Any) -> Any:
    """The full SVD of a matrix that is not square. The extra columns of its vectors have no derivative."""
    u, values, vh = factors
    return u, varying_as(values, singular(a, "svd")[1]), vh


def svd_tangent(seeds: Any, result: Any, a: Any, name: str) -> Any:
    u, values, vh = decompositions.singular(a, "svd_s") if name == "svd" else result
    right, left = seeds[0] @ adjoint(vh), adjoint(seeds[0]) @ u
    turned = adjoint(u) @ right
    if name == "svd":
        return None, diagonal(turned).real, None
    columns, rows, squares = values[..., None, :], values[..., :, None], values * values
    within_u = over_gaps(turned * columns + adjoint(turned * columns), squares)
    within_v = over_gaps(rows * turned + adjoint(rows * turned), squares)
    if a.dtype.kind == "c":
        within_u += np.where(is_diagonal(values.shape[-1]), (turned - turned.real) / columns, 0)
    du, dv = u @ within_u, adjoint(vh) @ within_v
    if a.shape[-2] > a.shape[-1]:
        du += (right - u @ turned) / columns
    if a.shape[-2] < a.shape[-1]:
        dv += (left - adjoint(vh) @ adjoint(turned)) / columns
    return du, diagonal(turned).real, adjoint(dv)


@differentiable(decompositions.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    a = inexact(a)
    if mode == "r":
        return qr(a)[1]
    if mode == "raw" or (mode == "complete" and usually(a.shape[-2] > a.shape[-1])):
        return plainly(np.linalg.qr, a, mode)
    return by_rules(np.linalg.qr, qr_tangent, None, (a,))


def qr_tangent(seeds: Any, result: Any, a: Any) -> Any:
    q, r = result
    size = q.shape[-1]
    scaled = np.linalg.solve(r[..., :size].mT, seeds[0][..., :size].mT).mT
    turned = adjoint(q) @ scaled
    below = np.tril(turned, -1)
    skew = below - adjoint(below) + np.where(is_diagonal(size), turned - turned.real, 0)
    return q @ (skew - turned) + scaled, np.triu(adjoint(q) @ seeds[0] - skew @ r)


@differentiable(least_squares.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = least_squares.NOT_GIVEN) -> Any:
    a = hermitian_from(inexact(a), True) if usually(hermitian) else inexact(a)
    return by_rules(_pinv, pinv_tangent, None, (a,), rcond, hermitian, rtol)


def _pinv(a: Any, rcond: Any, hermitian: bool, rtol: Any) -> Any:
    return np.linalg.pinv(a, rcond, hermitian, rtol=rtol)


def pinv_tangent(seeds: Any, p: Any, a: Any, *options: Any) -> Any:
    """At a constant rank."""
    turned = adjoint(seeds[0])
    left, right = p @ adjoint(p) @ turned, turned @ adjoint(p) @ p
    return left - left @ a @ p + right - p @ a @ right - p @ seeds[0] @ p


@differentiable(least_squares.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = inexact(a), inexact(b)
    cutoff = np.finfo(np.float64).eps * max(a.shape) if rcond is None else rcond
    return varying_fit(plainly(np.linalg.lstsq, a, b, rcond), a, b, cutoff)


def varying_fit(fit: Any, a: Any, b: Any, cutoff: Any) -> Any:
    """The results of `lstsq`, with their derivatives."""
    x, residuals, rank, values = fit
    x = varying_as(x, np.linalg.pinv(a, np.finfo(np.float64).eps if cutoff < 0 else cutoff) @ b)
    errors = b - a @ x
    squares = np.sum((errors * errors.conj()).real, 0)
    if residuals.dtype.kind == "c":  # SciPy's, where there are none
        residuals = np.empty(0, residuals.dtype)
    else:
        residuals = varying_as(residuals, np.atleast_1d(squares)[: len(residuals)] if residuals.ndim else squares)
    return x, residuals, rank, varying_as(values, np.linalg.svdvals(a))
