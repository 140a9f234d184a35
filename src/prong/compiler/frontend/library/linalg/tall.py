"""The least-squares problem of a fit. A tall, thin one is replaced by a short one with the same answers.

Each block of rows of `[A | y]` is built in cache and replaced by its triangular factor R, which keeps the columns'
inner products, and so the solution, the singular values and the residuals. The blocks have a fixed height, so the
thread count changes no rounding. Modified Gram-Schmidt gives an R as accurate as Householder's, whatever the rank.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from prong.compiler.frontend.library.indexing.composing import independent_indices, usually

Basis = Callable[[Any, Any], None]  # writes the value of each function at the points to a row of its first argument

_HEIGHT = 512
_MOST_COLUMNS = 32
_LEAST_SQUARE, _MOST_SQUARE = 1e-200, 1e200  # of a whole column's length
_NEGLIGIBLE_SQUARE = 1e-280  # of its length in a block


def system_of_fit(basis: Basis, terms: int, dtype: Any, x: Any, y: Any, weights: Any) -> tuple[Any, Any]:
    """The matrix and the right-hand side, both new. `dtype` is that of the basis, and `weights` may be None."""
    sides = y[:, None] if y.ndim == 1 else y
    is_double = dtype == np.float64 and y.dtype == np.float64 and (weights is None or weights.dtype == np.float64)
    if is_double and usually(len(x) > _HEIGHT) and terms + sides.shape[1] <= _MOST_COLUMNS:
        with np.errstate(all="ignore"):
            factors = _factors_of_blocks(basis, terms, x, sides, weights)
            squares = np.sum(factors * factors, 0)
        if np.all((squares > _LEAST_SQUARE) & (squares < _MOST_SQUARE)):
            return factors[:, :terms].T.copy().T, (factors[:, terms] if y.ndim == 1 else factors[:, terms:]).copy()
    columns = np.empty((terms, len(x)), dtype)
    basis(columns, x)
    if weights is None:
        return columns.T, y.copy()
    return (columns * weights).T, np.ascontiguousarray((y.T * weights).T)


def _factors_of_blocks(basis: Basis, terms: int, x: Any, sides: Any, weights: Any) -> Any:
    width, count = terms + sides.shape[1], (len(x) + _HEIGHT - 1) // _HEIGHT
    factors = np.zeros((count * width, width))
    for (k,) in independent_indices(count):
        start = k * _HEIGHT
        points = x[start : start + _HEIGHT]
        height = len(points)
        block = np.empty((width, height))
        basis(block[:terms], points)
        block[terms:] = sides[start : start + height].T
        if weights is not None:
            block *= weights[start : start + height]
        _orthogonalize(block, factors[k * width : (k + 1) * width])
    return factors


def _orthogonalize(columns: Any, factor: Any) -> None:
    for j in range(len(columns)):
        square = np.sum(columns[j] * columns[j])
        factor[j, j] = length = np.sqrt(square)
        if square > _NEGLIGIBLE_SQUARE:
            for k in range(j + 1, len(columns)):
                share = np.sum(columns[j] * columns[k]) / square
                factor[j, k] = share * length
                for i in range(columns.shape[1]):
                    columns[k, i] -= share * columns[j, i]
