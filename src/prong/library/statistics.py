"""Moments and other summaries of an array."""

from typing import Any

import numpy as np

from prong.library.registry import composite


@composite(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.sum(np.not_equal(a, 0), axis=axis, keepdims=keepdims)


@composite(np.ptp)
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@composite(np.var, np.ndarray.var)
def var(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: Any = False) -> Any:
    deviation = a - np.mean(a, axis, keepdims=True)
    squares = np.sum((deviation * deviation.conj()).real, axis, keepdims=keepdims)
    return squares / max(float(np.size(a, axis) - ddof), 0.0)


@composite(np.std, np.ndarray.std)
def std(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: Any = False) -> Any:
    return np.sqrt(var(a, axis, ddof=ddof, keepdims=keepdims))
