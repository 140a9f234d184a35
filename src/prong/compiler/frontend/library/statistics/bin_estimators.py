"""The rules by which `np.histogram` chooses a number of bins from the data."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.indexing.composing import refuse

# Newer NumPy does both.
_LIMITS_AUTO = len(np.histogram_bin_edges([0.0] * 50 + [0.01] * 50 + [1.0], "auto")) < 50
_KEEPS_INTEGERS_WHOLE = len(np.histogram_bin_edges([0, 1] * 8, "sqrt")) == 2


def estimated_count(values: Any, rule: str, span: Any) -> int:
    """How many bins cover `span`, for the values that lie in it."""
    if rule == "stone":
        refuse("`bins='stone'` is not supported", "call `np.histogram_bin_edges` outside, and pass the edges in")
    if rule not in ("auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"):
        raise ValueError(f"'{rule}' is not a valid estimator for `bins`")
    if len(values) == 0:
        return 1
    width = _width(values, rule)
    if width == 0:
        return 1
    if _KEEPS_INTEGERS_WHOLE and values.dtype.kind != "f" and width < 1:
        return int(np.ceil(span))
    return int(np.ceil(span / width))


def _width(values: Any, rule: str) -> Any:
    """The quotient is often a whole number but for rounding, so each operation has the dtype that it has in NumPy."""
    n = len(values)
    if rule == "auto":
        robust, normal = _width(values, "fd"), _width(values, "sturges")
        if _LIMITS_AUTO:
            return min(max(robust, _width(values, "sqrt") / 2), normal)
        return min(robust, normal) if robust else normal
    if rule == "fd":
        quartiles = np.percentile(values, [25, 75])
        return 2.0 * (quartiles[1] - quartiles[0]) * n ** (-1 / 3)
    if rule == "scott":
        return (24 * np.pi**0.5 / n) ** (1 / 3) * values.std()
    low, high = values.min(), values.max()
    spread = high - low if values.dtype.kind == "f" else high.astype(np.uint64) - low.astype(np.uint64)
    if rule == "rice":
        return spread / (2.0 * n ** (1 / 3))
    if rule == "sqrt":
        return spread / np.sqrt(n)
    if rule == "sturges":
        return spread / (np.log2(n) + 1)
    deviation = values.std()
    if n <= 2 or not deviation > 0:
        return np.float64(0)
    skewness = np.mean(((values - values.mean()) / deviation) ** 3)
    standard_error = np.sqrt(6.0 * (n - 2) / ((n + 1.0) * (n + 3)))
    return spread / (1 + np.log2(n) + np.log2(1 + np.abs(skewness) / standard_error))
