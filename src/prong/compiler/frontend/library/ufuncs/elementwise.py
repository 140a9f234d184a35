"""Elementwise functions that are not ufuncs. They are written in the language that Prong compiles, and so fuse."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import composite


@composite(np.real)
def real(val: Any) -> Any:
    return (np.asarray(val) if isinstance(val, (list, tuple)) else val).real


@composite(np.imag)
def imag(val: Any) -> Any:
    return (np.asarray(val) if isinstance(val, (list, tuple)) else val).imag


@composite(np.ndarray.conj, np.ndarray.conjugate)
def conjugate(a: Any) -> Any:
    return np.conjugate(a) if np.iscomplexobj(a) else a


@composite(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    z = np.asarray(z)
    radians = np.arctan2(z.imag if np.iscomplexobj(z) else 0, z.real)
    return radians * (180 / np.pi if deg else 1.0)


@composite(np.iscomplex)
def iscomplex(x: Any) -> Any:
    return np.asarray(x).imag != 0


@composite(np.isreal)
def isreal(x: Any) -> Any:
    return imag(x) == 0


@composite(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Any:
    return np.logical_and(np.isinf(x), _is_positive(x), out)


@composite(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Any:
    return np.logical_and(np.isinf(x), ~_is_positive(x), out)


def _is_positive(x: Any) -> Any:
    if np.iscomplexobj(x):
        raise TypeError("This operation is not supported for complex values because it would be ambiguous.")
    return np.greater(x, 0)


@composite(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(x, out)


@composite(np.sinc)
def sinc(x: Any) -> Any:
    angles = np.pi * np.asarray(x)
    nonzero = np.where(angles != 0, angles, np.finfo(angles.dtype).eps)
    return np.sin(nonzero) / nonzero


def _finite(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    limits = np.finfo(x.dtype)
    high = np.asarray(limits.max if posinf is None else posinf, x.dtype)
    low = np.asarray(limits.min if neginf is None else neginf, x.dtype)
    return np.where(np.isnan(x), np.asarray(nan, x.dtype), np.where(x == np.inf, high, np.where(x == -np.inf, low, x)))


@composite(np.nan_to_num)
def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = np.asarray(x)
    if copy and result.dtype.kind == "f":
        result = _finite(result, nan, posinf, neginf)
    else:
        result = np.array(result) if copy else result
        if result.dtype.kind in "fc":
            result.real = _finite(result.real, nan, posinf, neginf)
        if result.dtype.kind == "c":
            result.imag = _finite(result.imag, nan, posinf, neginf)
    return result[()] if result.ndim == 0 else result
