"""NumPy functions written in the language that Prong compiles. They are inlined, and so fuse like the user's code."""

import operator
from typing import Any

import numpy as np

from prong.library.registry import composite


@composite(np.eye)
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> Any:
    columns = N if M is None else M
    result = np.empty((N, columns), dtype)
    result[...] = np.arange(N)[:, None] + k == np.arange(columns)
    return result


@composite(np.identity)
def identity(n: int, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


@composite(np.linspace)
def linspace(start: float, stop: float, num: int = 50, endpoint: bool = True, *, dtype: Any = None) -> Any:
    num = operator.index(num)
    if num < 0:
        raise ValueError("Number of samples must be non-negative.")
    working = np.asarray((start * 0 + stop * 0) * 1.0).dtype
    first, last = working.type(start), working.type(stop)
    gaps = num - 1 if endpoint else num
    counts = np.arange(num).astype(working)
    step = (last - first) / max(gaps, 1)
    # A step that underflows to zero would lose the range, so then the division comes first.
    result = np.where(step == 0, counts / max(gaps, 1) * (last - first), counts * step) + first
    if endpoint and num > 1:
        result[-1] = last
    if dtype is None:
        return result
    return (np.floor(result) if np.dtype(dtype).kind in "iu" else result).astype(dtype)


@composite(np.real)
def real(val: Any) -> Any:
    return val.real


@composite(np.imag)
def imag(val: Any) -> Any:
    return val.imag


@composite(np.ndarray.conj, np.ndarray.conjugate)
def conjugate(a: Any) -> Any:
    return np.conjugate(a) if np.asarray(a).dtype.kind == "c" else a


@composite(np.flipud)
def flipud(m: Any) -> Any:
    return np.flip(m, 0)


@composite(np.fliplr)
def fliplr(m: Any) -> Any:
    return np.flip(m, 1)
