"""The plain functions of `np.polynomial`, written once over the recurrences of `families`."""

import operator
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import Named, composite
from prong.compiler.frontend.library.indexing.composing import for_each_index, refuse
from prong.compiler.frontend.library.linalg.tall import system_of_fit
from prong.compiler.frontend.library.polynomials.families import FAMILIES, Family, Integral, Recurrence, powers

_ONE_SERIES = "The coefficients are one-dimensional."


def _coefficients(c: Any, axis: int = 0) -> Any:
    series = np.atleast_1d(c)
    if series.ndim != 1:
        refuse("a series is supported with one-dimensional coefficients only")
    if axis not in (0, -1):
        raise np.exceptions.AxisError("axis is out of bounds for array of dimension 1")
    return series if series.dtype.kind in "fc" else series.astype(np.float64)


def evaluate(recurrence: Recurrence, x: Any, c: Any) -> Any:
    points = np.asarray(x)
    if points.dtype.kind in "bu" or (points.dtype.kind == "i" and points.itemsize < 4):
        refuse("a series is not supported at points whose integer type NumPy may wrap", "convert them to floats")
    if len(c) == 0:
        raise IndexError("the series has no coefficients")
    result = np.empty_like(points, np.result_type(c, points if points.ndim else x))
    number, last = result.dtype.type, len(c) - 1
    steps = np.empty((len(c), 3), np.finfo(result.dtype).dtype)
    for n in range(len(c)):
        slope, offset, carry, divisor = recurrence(n)
        steps[n, 0], steps[n, 1], steps[n, 2] = slope / divisor, offset / divisor, carry / divisor

    def by_horner(at: Any) -> None:
        point = number(points[at])
        total = c[last] + point * 0
        for k in range(last):
            total = c[last - 1 - k] + total * point
        result[at] = total

    def by_clenshaw(at: Any) -> None:
        point = number(points[at])
        low, high = number(c[max(last - 1, 0)]), number(c[last] if last else 0)
        for k in range(last - 1):
            n = last - 1 - k
            low, high = c[n - 1] - high * steps[n, 2], low + high * (steps[n, 0] * point + steps[n, 1])
        result[at] = low + high * (steps[0, 0] * point + steps[0, 1])

    for_each_index(points.shape, by_horner if recurrence is powers else by_clenshaw)
    return result if points.ndim else result[()]


def _tabulate(recurrence: Recurrence, rows: Any, x: Any) -> None:
    rows[0] = x * 0 + 1
    for n in range(len(rows) - 1):
        slope, offset, carry, divisor = recurrence(n)
        if n == 0:
            rows[1] = slope * x + offset
        elif recurrence is powers:
            rows[n + 1] = rows[n] * x
        else:
            rows[n + 1] = (rows[n] * (slope * x + offset) - rows[n - 1] * carry) / divisor


def _not_negative(count: int) -> int:
    if operator.index(count) < 0:
        raise ValueError("a degree or an order must be non-negative")
    return operator.index(count)


def fitted_series(recurrence: Recurrence, x: Any, y: Any, deg: Any, rcond: Any, full: bool, w: Any) -> Any:
    if np.ndim(deg) != 0:
        refuse("a fit is supported for one degree, and not for a list of terms")
    terms, x, y = _not_negative(deg) + 1, np.asarray(x) + 0.0, np.asarray(y) + 0.0
    if x.ndim != 1 or x.size == 0 or y.ndim not in (1, 2) or len(x) != len(y):
        raise TypeError("expected a non-empty 1D vector for x, and a 1D or 2D array of the same length for y")
    weights = None if w is None else np.asarray(w) + 0.0
    if weights is not None and (weights.ndim != 1 or len(weights) != len(x)):
        raise TypeError("expected a 1D vector for w, of the same length as x")
    cutoff = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    matrix, sides = system_of_fit(lambda rows, at: _tabulate(recurrence, rows, at), terms, x.dtype, x, y, weights)
    scales = np.linalg.norm(matrix, axis=0)
    scales[scales == 0] = 1
    fitted, residuals, rank, values = np.linalg.lstsq(matrix / scales, sides, cutoff)
    coefficients = (fitted.T / scales).T
    return (coefficients, [residuals, rank, values, cutoff]) if full else coefficients


def _derivative(integral: Integral, c: Any) -> Any:
    """The series whose integral is `c`, from its highest term down."""
    count = len(c) - 1
    result = np.empty(count, c.dtype)
    for n in range(count - 1, -1, -1):
        up, same, down = integral(n)[0], integral(n + 1)[1], integral(n + 2)[2]
        result[n] = up * c[n + 1]
        if same and n + 1 < count:
            result[n] -= up * result[n + 1] / same
        if down and n + 2 < count:
            result[n] -= up * result[n + 2] / down
    return result


def _antiderivative(integral: Integral, c: Any) -> Any:
    """Up to a constant. That of the zero series has one term."""
    result = np.zeros(1 if len(c) == 1 and c[0] == 0 else len(c) + 1, c.dtype)
    result[0] = c[0] * 0
    for n in range(len(result) - 1):
        up, same, down = integral(n)
        result[n + 1] = c[n] / up
        if same:
            result[n] += c[n] / same
        if down:
            result[n - 1] += c[n] / down
    return result


def differentiated(integral: Integral, c: Any, m: int, scl: Any) -> Any:
    series = c.copy()
    if _not_negative(m) > 0 and m >= len(series):
        return series[:1] * 0
    for _ in range(m):
        series *= scl
        series = _derivative(integral, series)
    return series


def integrated(recurrence: Recurrence, integral: Integral, c: Any, m: int, k: Any, lbnd: Any, scl: Any) -> Any:
    series, constants = c.copy(), np.atleast_1d(k)
    if len(constants) > _not_negative(m):
        raise ValueError("Too many integration constants")
    if np.ndim(lbnd) != 0 or np.ndim(scl) != 0:
        raise ValueError("lbnd and scl must be scalars.")
    for step in range(m):
        series *= scl
        series = _antiderivative(integral, series)
        series[0] += (constants[step] if step < len(constants) else 0) - evaluate(recurrence, lbnd, series)
    return series


def _number_of_nodes(deg: int) -> int:
    if operator.index(deg) <= 0:
        raise ValueError("deg must be a positive integer")
    return operator.index(deg)


def _quadrature(recurrence: Recurrence, count: int, total_weight: float) -> tuple[Any, Any]:
    """The nodes are the eigenvalues of Jacobi's matrix, after a step of Newton's method."""
    centres, links = np.empty(count), np.zeros(count + 1)
    for n in range(count):
        slope, offset, _, divisor = recurrence(n)
        next_slope, _, next_carry, _ = recurrence(n + 1)
        centres[n], links[n + 1] = -offset / slope, np.sqrt(divisor / slope * next_carry / next_slope)

    def orthonormal(x: Any) -> tuple[Any, Any, Any]:
        """The polynomial whose roots are the nodes, its derivative, and the sum of the squares of those before it."""
        before = slope_before = slope = squares = np.float64(0)
        value = np.float64(1)
        for n in range(count):
            squares += value * value
            shift = x - centres[n]
            slope_before, slope = slope, (value + shift * slope - links[n] * slope_before) / links[n + 1]
            before, value = value, (shift * value - links[n] * before) / links[n + 1]
        return value, slope, squares

    nodes, weights = np.linalg.eigvalsh(np.diag(centres) + np.diag(links[1:count], -1)), np.empty(count)
    for k in range(count):
        value, slope, _ = orthonormal(nodes[k])
        nodes[k] -= value / slope
        weights[k] = 1 / orthonormal(nodes[k])[2]
    if recurrence(0)[1] == 0:
        nodes, weights = (nodes - nodes[::-1]) / 2, (weights + weights[::-1]) / 2
    return nodes, weights * (total_weight / weights.sum())


@composite(Named("numpy.polynomial.chebyshev", "chebgauss"))
def chebgauss(deg: int) -> Any:
    count = _number_of_nodes(deg)
    return np.cos(np.pi * np.arange(1, 2 * count, 2) / (2.0 * count)), np.full(count, np.pi / count)


def _register(family: Family) -> None:
    module, prefix, recurrence, integral, total_weight = family

    def named(suffix: str) -> Named:
        return Named(f"numpy.polynomial.{module}", prefix + suffix)

    @composite(named("val"), note=_ONE_SERIES)
    def value(x: Any, c: Any, tensor: bool = True) -> Any:
        return evaluate(recurrence, x, _coefficients(c))

    @composite(named("vander"))
    def vander(x: Any, deg: int) -> Any:
        points = np.atleast_1d(x) + 0.0
        rows = np.empty((_not_negative(deg) + 1, *points.shape), points.dtype)
        _tabulate(recurrence, rows, points)
        return np.moveaxis(rows, 0, -1)

    @composite(named("fit"), note="`deg` is one integer. No `RankWarning` is issued.")
    def fit(x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None) -> Any:
        return fitted_series(recurrence, x, y, deg, rcond, full, w)

    @composite(named("der"), note=_ONE_SERIES)
    def differentiate(c: Any, m: int = 1, scl: Any = 1, axis: int = 0) -> Any:
        return differentiated(integral, _coefficients(c, axis), m, scl)

    @composite(named("int"), note=_ONE_SERIES)
    def integrate(c: Any, m: int = 1, k: Any = (), lbnd: Any = 0, scl: Any = 1, axis: int = 0) -> Any:
        return integrated(recurrence, integral, _coefficients(c, axis), m, k, lbnd, scl)

    if total_weight is not None:

        @composite(named("gauss"))
        def gauss(deg: int) -> Any:
            return _quadrature(recurrence, _number_of_nodes(deg), total_weight)


for _family in FAMILIES:
    _register(_family)
