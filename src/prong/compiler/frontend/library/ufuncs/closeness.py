"""Whether two arrays are equal, or nearly so."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.indexing.composing import usually


def _operand(x: Any) -> Any:
    return x if isinstance(x, (int, float, complex)) else np.asarray(x)


@composite(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    x, y = _operand(a), _operand(b)
    y = y.astype(np.result_type(y, 1.0), copy=False) if isinstance(y, (np.ndarray, np.generic)) else y * 1.0
    with np.errstate(invalid="ignore"):
        is_near = np.less_equal(abs(x - y), _operand(atol) + _operand(rtol) * abs(y)) & np.isfinite(y)
    return is_near | np.equal(x, y) | (bool(equal_nan) & np.isnan(x * 1.0) & np.isnan(y))


@composite(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> bool:
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


@composite(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> bool:
    x, y = np.asarray(a1), np.asarray(a2)
    if x.ndim != y.ndim or not usually(x.shape == y.shape):
        return False
    return bool(np.all((x == y) | (bool(equal_nan) & (x != x) & (y != y))))
