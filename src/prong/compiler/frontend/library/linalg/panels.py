"""LU and Cholesky of a column-major matrix, in place, on Prong's threads.

The columns are cut into strips of a fixed width. Each step has a factored strip, the *panel*, and updates the strips to
its right, each by single-threaded calls and independently of the others. The first of them is then factored at once, as
the next panel, while other threads still update the rest. The thread count therefore changes no rounding, and a matrix
of one strip gets exactly LAPACK's factors.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.native import native
from prong.compiler.frontend.library.indexing.composing import independent_indices
from prong.compiler.frontend.library.linalg.common import leading, routine

STRIP = 96

# CBLAS
_AS_IS, _ADJOINT = 111, 113
_UPPER, _LOWER = 121, 122
_OWN_DIAGONAL, _UNIT_DIAGONAL = 131, 132
_LEFT, _RIGHT = 141, 142


def _strips(columns: int) -> int:
    return (columns + STRIP - 1) // STRIP


def _sweep(
    size: int, columns: int, factor: Callable[[int, int], None], update: Callable[[int, int, int, int], None]
) -> None:
    """Factor the first `size` columns, and update the others along with them.

    `factor` takes a strip's first column and width. `update` takes those of the panel, then those of a strip.
    """
    panels = _strips(size)
    if size > 0:
        factor(0, min(STRIP, size))
    for step in range(panels):
        start, remaining = step * STRIP, panels - step - 1
        for (k,) in independent_indices(remaining + _strips(columns - size)):
            first = start + (k + 1) * STRIP if k < remaining else size + (k - remaining) * STRIP
            width = min(STRIP, (size if k < remaining else columns) - first)
            update(start, min(STRIP, size - start), first, width)
            if k == 0 and remaining > 0:
                factor(first, width)


def eliminate(work: Any) -> Any:
    """Make the leading square upper triangular by row operations, which the other columns share.

    Gives whether the rows were exchanged an odd number of times. What is left below the diagonal is of no use.
    """
    n, columns = work.shape
    pivots = np.empty(n, np.int32)  # each counted from 1, in its own panel

    def factor(first: int, width: int) -> None:
        native(routine("getrf", work), n - first, width, work[first:, first:], n, pivots[first:])

    def update(start: int, depth: int, first: int, width: int) -> None:
        top, end = work[start:, first:], start + depth
        native(routine("laswp", work), width, top, n, 1, depth, pivots[start:])
        corner = work[start:, start:]
        native(routine("trsm", work), _LEFT, _LOWER, _AS_IS, _UNIT_DIAGONAL, depth, width, 1, corner, n, top, n)
        if end < n:
            below, rest = work[end:, start:], work[end:, first:]
            native(routine("gemm", work), _AS_IS, _AS_IS, n - end, width, depth, -1, below, n, top, n, 1, rest, n)

    _sweep(n, columns, factor, update)
    return np.sum(pivots != np.arange(n) % STRIP + 1) % 2 == 1


def substitute(work: Any) -> None:
    """After `eliminate`, replace the other columns by the solutions for them."""
    n, columns = work.shape
    rows = leading(work)
    for (k,) in independent_indices(_strips(columns - n)):
        first = n + k * STRIP
        width, strip = min(STRIP, columns - first), work[:, first:]
        native(routine("trsm", work), _LEFT, _UPPER, _AS_IS, _OWN_DIAGONAL, n, width, 1, work, rows, strip, rows)


def factor_hermitian(work: Any) -> Any:
    """Replace the lower triangle by its Cholesky factor, and say whether the matrix is positive definite."""
    n = len(work)
    infos = np.empty(_strips(n), np.int64)

    def factor(first: int, width: int) -> None:
        corner, end = work[first:, first:], first + width
        infos[first // STRIP] = native(routine("potrf", work), "L", width, corner, n)
        if end < n:
            below = work[end:, first:]
            native(
                routine("trsm", work), _RIGHT, _LOWER, _ADJOINT, _OWN_DIAGONAL, n - end, width, 1, corner, n, below, n
            )

    def update(start: int, depth: int, first: int, width: int) -> None:
        panel, strip = work[first:, start:], work[first:, first:]
        native(routine("gemm", work), _AS_IS, _ADJOINT, n - first, width, depth, -1, panel, n, panel, n, 1, strip, n)

    _sweep(n, n, factor, update)
    return not infos.any()
