"""SciPy's discrete cosine and sine transforms, each by a Fourier transform of about twice the length."""

import math
import operator
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import Named, composite
from prong.compiler.frontend.library.indexing.composing import refuse, usually

_NOTE = "equal up to rounding; `x` is never overwritten, and `workers` has no effect"


def _turns(count: int, first: float, step: float) -> Any:
    return np.exp(-1j * np.pi * (first + step * np.arange(count)))


def _cosines(x: Any, kind: int, is_orthogonal: bool) -> Any:
    """Of doubles, along the last axis, unscaled. It may change `x`."""
    n, root = x.shape[-1], math.sqrt(2.0) if is_orthogonal else 1.0
    y = np.empty(x.shape)
    if kind == 1:
        x[..., 0] *= root
        x[..., -1] *= root
        y[...] = np.fft.rfft(np.concatenate((x, x[..., -2:0:-1]), -1)).real
        y[..., 0] /= root
        y[..., -1] /= root
    elif kind == 2:
        y[...] = 2 * (np.fft.rfft(x, 2 * n)[..., :n] * _turns(n, 0.0, 0.5 / n)).real
        y[..., 0] /= root
    elif kind == 3:
        x[..., 0] *= root
        y[...] = np.fft.irfft(x * _turns(n, 0.0, -0.5 / n), 2 * n, norm="forward")[..., :n]
    else:
        y[...] = 2 * (np.fft.fft(x * _turns(n, 0.0, 0.5 / n), 2 * n)[..., :n] * _turns(n, 0.25 / n, 0.5 / n)).real
    return y


def _sines(x: Any, kind: int, is_orthogonal: bool) -> Any:
    n = x.shape[-1]
    signs, y = 1.0 - 2.0 * (np.arange(n) & 1), np.empty(x.shape)
    if kind == 1:
        odd = np.zeros((*x.shape[:-1], 2 * n + 2))
        odd[..., 1 : n + 1], odd[..., n + 2 :] = -x, x[..., ::-1]
        y[...] = np.fft.rfft(odd).imag[..., 1 : n + 1]
    elif kind == 2:
        y[...] = _cosines(x * signs, kind, is_orthogonal)[..., ::-1]
    else:
        y[...] = _cosines(x[..., ::-1].copy(), kind, is_orthogonal) * signs
    return y


def _along(function: Any, is_inverse: bool, x: Any, kind: Any, n: Any, axis: Any, norm: Any, orthogonalize: Any) -> Any:
    if x.dtype.kind == "c":
        refuse("a cosine or sine transform is supported only for real numbers", "transform the two parts")
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError('Invalid norm value; should be "backward", "ortho" or "forward"')
    if not 1 <= kind <= 4:
        raise ValueError("invalid DCT type" if function is _cosines else "invalid DST type")
    lines = np.moveaxis(x, axis, -1)
    points = lines.shape[-1] if n is None else operator.index(n)
    if points < 1:
        raise ValueError(f"invalid number of data points ({points}) specified")
    period = 2 * (points if kind != 1 else points - 1 if function is _cosines else points + 1)
    if period == 0:
        raise RuntimeError("zero-length FFT requested")
    padded, used = np.zeros((*lines.shape[:-1], points)), min(points, lines.shape[-1])
    padded[..., :used] = lines[..., :used]
    is_orthogonal = norm == "ortho" if orthogonalize is None else usually(orthogonalize)
    y = np.moveaxis(function(padded, 5 - kind if is_inverse and 2 <= kind <= 3 else kind, is_orthogonal), -1, axis)
    scale = 1 / math.sqrt(period) if norm == "ortho" else 1 / period if (norm == "forward") != is_inverse else 1.0
    result = np.empty(y.shape, np.float32 if x.dtype.kind == "f" and x.itemsize <= 4 else np.float64)
    result[...] = y * scale
    return result


def _register(name: str, function: Any, is_inverse: bool) -> None:
    @composite(Named("scipy.fft", name), note=_NOTE)
    def along_one(
        x: Any,
        type: int = 2,
        n: Any = None,
        axis: int = -1,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        orthogonalize: Any = None,
    ) -> Any:
        with np.errstate(all="ignore"):
            return _along(function, is_inverse, np.asarray(x), type, n, axis, norm, orthogonalize)

    @composite(Named("scipy.fft", f"{name}n"), note=_NOTE)
    def along_several(x: Any, type: int = 2, *, axes: Any = None, norm: Any = None, workers: Any = None) -> Any:
        result = np.asarray(x)
        chosen = [k for k, _ in enumerate(result.shape)] if axes is None else (axes,) if np.ndim(axes) == 0 else axes
        if sum([one % result.ndim == other % result.ndim for one in chosen for other in chosen]) > len(chosen):
            raise ValueError("all axes must be unique")
        with np.errstate(all="ignore"):
            for axis in chosen:
                result = _along(function, is_inverse, result, type, None, axis, norm, None)
        return result


for _name, _function in (("dct", _cosines), ("dst", _sines)):
    _register(_name, _function, is_inverse=False)
    _register(f"i{_name}", _function, is_inverse=True)
