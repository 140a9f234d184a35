"""The rules for the derivatives of `spectra.py`. What `linalg/derivatives.py` says of vectors holds here too."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import differentiable
from prong.compiler.frontend.library.common.rules import by_rules, plainly, varying_as
from prong.compiler.frontend.library.indexing.composing import usually
from prong.compiler.frontend.library.linalg.algebra import adjoint, hermitian_from, inexact
from prong.compiler.frontend.library.linalg.derivatives import (
    pinv_tangent,
    qr_tangent,
    svd_tangent,
    varying_fit,
    varying_values,
)
from prong.compiler.frontend.library.scipy_linalg import spectra


def _along(vectors: Any, moved: Any) -> Any:
    """The part of each column that lies along its vector."""
    return np.sum(vectors.conj() * moved, 0).real


def _across(spectrum: Any, values: Any, moved: Any, first: int) -> Any:
    """How the vectors from `first` on turn towards the others. `moved` is the matrix's tangent times them."""
    all_values, all_vectors = spectrum
    is_own = np.arange(len(all_values))[:, None] == first + np.arange(len(values))
    gaps = np.where(is_own, 1, values - all_values[:, None])
    return all_vectors @ np.where(is_own, 0, adjoint(all_vectors) @ moved / gaps)


@differentiable(spectra.eigh)
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    subset_by_index: Any = None,
    check_finite: bool = True,
) -> Any:
    def solved(a: Any, b: Any, eigvals_only: bool = eigvals_only, subset: Any = subset_by_index) -> Any:
        return spectra.eigh(
            a, b, lower=lower, eigvals_only=eigvals_only, subset_by_index=subset, check_finite=check_finite
        )

    def tangent(seeds: Any, result: Any, a: Any, b: Any) -> Any:
        values, vectors = solved(a, b, False) if eigvals_only else result
        moved = hermitian_from(seeds[0], lower) @ vectors
        stretched = None if b is None else hermitian_from(seeds[1], lower) @ vectors
        if stretched is not None:
            moved = moved - stretched * values
        if eigvals_only:
            return _along(vectors, moved)
        if subset_by_index is not None:
            return _along(vectors, moved), _across(solved(a, b, False, None), values, moved, subset_by_index[0])
        turned = _across(result, values, moved, 0)
        return _along(vectors, moved), turned if b is None else turned - vectors * _along(vectors, stretched) / 2

    return by_rules(solved, tangent, None, (inexact(a), None if b is None else inexact(b)))


@differentiable(spectra.eigh_tridiagonal)
def eigh_tridiagonal(
    d: Any, e: Any, eigvals_only: bool = False, select: str = "a", select_range: Any = None, check_finite: bool = True
) -> Any:
    def solved(d: Any, e: Any) -> Any:
        return spectra.eigh_tridiagonal(d, e, eigvals_only, select, select_range, check_finite)

    def tangent(seeds: Any, result: Any, d: Any, e: Any) -> Any:
        bounds = select_range if select == "i" else (0, len(d) - 1)
        values, vectors = spectra.eigh_tridiagonal(d, e, False, "i", bounds) if eigvals_only else result
        moved = seeds[0][:, None] * vectors
        moved[1:] += seeds[1][:, None] * vectors[:-1]
        moved[:-1] += seeds[1][:, None] * vectors[1:]
        if eigvals_only:
            return _along(vectors, moved)
        spectrum = np.linalg.eigh(np.diag(d) + np.diag(e, -1)) if select == "i" else result
        return _along(vectors, moved), _across(spectrum, values, moved, bounds[0])

    return by_rules(solved, tangent, None, (np.asarray(d), np.asarray(e)))


@differentiable(spectra.svd)
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, overwrite_a: bool = False, check_finite: bool = True
) -> Any:
    def factored(a: Any, name: Any = None) -> Any:
        return spectra.svd(a, full_matrices, compute_uv, overwrite_a, check_finite)

    a = inexact(a)
    if not compute_uv:
        return by_rules(factored, lambda seeds, values, a: svd_tangent(seeds, None, a, "svd")[1], None, (a,))
    if full_matrices and usually(a.shape[0] != a.shape[-1]):
        return varying_values(plainly(factored, a), a)
    return by_rules(factored, svd_tangent, None, (a,), "svd_s")


@differentiable(spectra.pinv)
def pinv(a: Any, *, atol: Any = None, rtol: Any = None, return_rank: bool = False, check_finite: bool = True) -> Any:
    def inverted(a: Any) -> Any:
        return spectra.pinv(a, atol=atol, rtol=rtol, return_rank=True, check_finite=check_finite)

    result = by_rules(inverted, lambda seeds, found, a: (pinv_tangent(seeds, found[0], a), None), None, (inexact(a),))
    return result if return_rank else result[0]


@differentiable(spectra.qr)
def qr(a: Any, overwrite_a: bool = False, *, mode: str = "full", check_finite: bool = True) -> Any:
    def factored(a: Any) -> Any:
        return spectra.qr(a, overwrite_a, mode=mode, check_finite=check_finite)

    a = inexact(a)
    if mode == "economic" or (mode == "full" and usually(a.shape[0] <= a.shape[-1])):
        return by_rules(factored, qr_tangent, None, (a,))
    result, padded = plainly(factored, a), np.zeros(a.shape, a.dtype)
    padded[: min(a.shape)] = qr(a, mode="economic", check_finite=False)[1]
    return (*result[:-1], varying_as(result[-1], padded))


@differentiable(spectra.lstsq)
def lstsq(
    a: Any, b: Any, cond: Any = None, overwrite_a: bool = False, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    fit = plainly(spectra.lstsq, a, b, cond, overwrite_a, overwrite_b, check_finite)
    return varying_fit(fit, inexact(a), inexact(b), np.finfo(fit[3].dtype).eps if cond is None else cond)
