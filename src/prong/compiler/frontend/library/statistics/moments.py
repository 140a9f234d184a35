"""Moments and other summaries of an array."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.installed_numpy import COUNT_IS_A_PYTHON_INT, COV_TRANSPOSES_ONE_ROW
from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.indexing.composing import axes_of, laid_along, usually
from prong.compiler.frontend.library.linalg.products import hermitian_product
from prong.compiler.frontend.library.reductions.reduction_loops import deliver


@composite(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    count = np.sum(np.asarray(a, bool), axis=axis, keepdims=keepdims)
    return int(count) if COUNT_IS_A_PYTHON_INT and axis is None and not usually(keepdims) else count


@composite(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    return np.subtract(np.max(a, axis, keepdims=keepdims), np.min(a, axis, keepdims=keepdims), out=out)


def _register_position_without_nan(function: Any, plain: Any, worst: float) -> None:
    @composite(function)
    def position(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        a = np.asarray(a)
        if a.dtype.kind not in "fc":
            return plain(a, axis, out, keepdims=keepdims)
        found = plain(np.where(np.isnan(a), worst, a), axis, keepdims=keepdims)
        # A lane of NaNs gives 0, so the pass that looks for one is seldom needed.
        if np.any(found == 0) and np.any(np.all(np.isnan(a), axis)):
            raise ValueError("All-NaN slice encountered")
        return deliver(found, out)


_register_position_without_nan(np.nanargmax, np.argmax, -np.inf)
_register_position_without_nan(np.nanargmin, np.argmin, np.inf)


def _squared_size(x: Any) -> Any:
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def _register_spread(function: Any, methods: Any, takes_root: bool, skips_nan: bool) -> None:
    @composite(function)
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        where: Any = True,
        mean: Any = None,
        correction: Any = None,
    ) -> Any:
        a = np.asarray(a)
        if correction is not None and ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        has_gaps = skips_nan and a.dtype.kind in "fc"
        counted = where & ~np.isnan(a) if has_gaps else where
        dtype = a.dtype if dtype is None and a.dtype == np.float16 else dtype  # which `mean` alone would widen
        centre = np.mean(a, axis, dtype, keepdims=True, where=counted) if mean is None else mean
        squares = np.sum(_squared_size(a - centre), axis, dtype, out, keepdims, where=counted)
        count: Any = (
            np.size(a, axis) if counted is True else np.sum(np.broadcast_to(counted, a.shape), axis, keepdims=keepdims)
        )
        freedom = np.maximum(count - (ddof if correction is None else correction), 0.0)
        variance = (squares / (np.where(freedom > 0, freedom, np.nan) if has_gaps else freedom)).astype(squares.dtype)
        return deliver(np.sqrt(variance).astype(squares.dtype) if takes_root else variance, out)

    @composite(*methods)
    def spread_method(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        where: Any = True,
        mean: Any = None,
    ) -> Any:
        return spread(a, axis, dtype, out, ddof, keepdims, where=where, mean=mean)


_register_spread(np.var, [np.ndarray.var], takes_root=False, skips_nan=False)
_register_spread(np.std, [np.ndarray.std], takes_root=True, skips_nan=False)
_register_spread(np.nanvar, [], takes_root=False, skips_nan=True)
_register_spread(np.nanstd, [], takes_root=True, skips_nan=True)


@composite(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    if weights is None:
        mean = np.mean(a, axis, keepdims=keepdims)
        total = mean.dtype.type(a.size / np.size(mean))
    else:
        weights = _spread_over(np.asarray(weights), a, axis)
        dtype = np.result_type(a, weights, a.dtype if a.dtype.kind in "fc" else np.float64)
        total = np.sum(weights, axis, dtype, keepdims=keepdims)
        if np.any(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        mean = np.sum(np.multiply(a, weights, dtype=dtype), axis, keepdims=keepdims) / total
    if not returned:
        return mean
    if np.ndim(total) == np.ndim(mean) and usually(np.shape(total) == np.shape(mean)):
        return mean, total
    return mean, np.broadcast_to(total, np.shape(mean)).copy()


def _spread_over(weights: Any, a: Any, axis: Any) -> Any:
    if weights.ndim == a.ndim and usually(weights.shape == a.shape):
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.shape != tuple(a.shape[k] for k in axes_of(a, axis)):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    return laid_along(weights, a, axis)


def _as_variables(m: Any, rowvar: Any, keeps_one_row: bool) -> Any:
    """A view with a row for each variable."""
    if m.ndim > 2:
        raise ValueError("the data have more than 2 dimensions")
    if m.ndim < 2:
        return m[None] if m.ndim else m[None, None]
    return m if usually(rowvar) or (keeps_one_row and not usually(len(m) != 1)) else m.T


def _observation_weights(weights: Any, count: int) -> Any:
    weights = np.asarray(weights, float)
    if weights.ndim != 1 or len(weights) != count:
        raise RuntimeError("there must be one weight for each observation")
    if np.any(weights < 0):
        raise ValueError("weights cannot be negative")
    return weights


@composite(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    data = _as_variables(np.asarray(m), rowvar, not COV_TRANSPOSES_ONE_ROW)
    if not usually(len(data) > 0):
        return np.empty((0, 0))
    if y is not None:
        data = np.concatenate((data, _as_variables(np.asarray(y), rowvar, True)))
    data = np.asarray(data, np.result_type(data, np.float64) if dtype is None else dtype)
    count, lost = data.shape[1], int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        centred = data - data.mean(1, keepdims=True)
        products, freedom = (
            centred @ centred.T if np.isrealobj(centred) else hermitian_product(centred, centred),
            count - lost,
        )
    else:
        if fweights is not None and np.any(np.asarray(fweights) != np.rint(np.asarray(fweights, float))):
            raise TypeError("fweights must be integer")
        importance = 1.0 if aweights is None else _observation_weights(aweights, count)
        weights = importance if fweights is None else _observation_weights(fweights, count) * importance
        centred = (data - average(data, 1, weights, keepdims=True)).astype(data.dtype)
        products = hermitian_product(centred, centred * weights)
        freedom = np.sum(weights) - lost * np.sum(weights * importance) / np.sum(weights)
    result = (products * (1 / np.maximum(freedom, 0.0))).astype(products.dtype)
    return result if usually(len(result) != 1) else np.squeeze(result, (0, 1))


@composite(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *, dtype: Any = None) -> Any:
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    diagonal = np.arange(len(covariance))
    deviation = np.sqrt(covariance[diagonal, diagonal].real)
    result = covariance / deviation[:, None] / deviation
    if result.dtype.kind != "c":
        return np.clip(result, -1, 1)
    result.real, result.imag = np.clip(result.real, -1, 1), np.clip(result.imag, -1, 1)
    return result
