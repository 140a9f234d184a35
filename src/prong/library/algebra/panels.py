"""LU, Cholesky and QR of a column-major matrix, in place, on Prong's threads.

The columns are cut into strips of a fixed width. Each step has a factored strip, the *panel*, and updates the strips to
its right, each by single-threaded calls and independently of the others. The first of them is then factored at once, as
the next panel, while other threads still update the rest. The thread count therefore changes no rounding, and a matrix
of one strip gets exactly LAPACK's factors.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from prong.library.algebra.scaffolding import column_major, identity_like, leading, routine
from prong.library.composing import independent_indices
from prong.library.native import native

STRIP = 96

# CBLAS
AS_IS, ADJOINT = 111, 113
UPPER, LOWER = 121, 122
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
        native(routine("trsm", work), _LEFT, LOWER, AS_IS, _UNIT_DIAGONAL, depth, width, 1, corner, n, top, n)
        if end < n:
            below, rest = work[end:, start:], work[end:, first:]
            native(routine("gemm", work), AS_IS, AS_IS, n - end, width, depth, -1, below, n, top, n, 1, rest, n)

    _sweep(n, columns, factor, update)
    return np.sum(pivots != np.arange(n) % STRIP + 1) % 2 == 1


def substitute(work: Any) -> None:
    """After `eliminate`, replace the other columns by the solutions for them."""
    n, columns = work.shape
    rows = leading(work)
    for (k,) in independent_indices(_strips(columns - n)):
        first = n + k * STRIP
        width, strip = min(STRIP, columns - first), work[:, first:]
        native(routine("trsm", work), _LEFT, UPPER, AS_IS, _OWN_DIAGONAL, n, width, 1, work, rows, strip, rows)


def factor_hermitian(work: Any) -> Any:
    """Replace the lower triangle by its Cholesky factor, and say whether the matrix is positive definite."""
    n = len(work)
    infos = np.empty(_strips(n), np.int64)

    def factor(first: int, width: int) -> None:
        corner, end = work[first:, first:], first + width
        infos[first // STRIP] = native(routine("potrf", work), "L", width, corner, n)
        if end < n:
            below = work[end:, first:]
            native(routine("trsm", work), _RIGHT, LOWER, ADJOINT, _OWN_DIAGONAL, n - end, width, 1, corner, n, below, n)

    def update(start: int, depth: int, first: int, width: int) -> None:
        panel, strip = work[first:, start:], work[first:, first:]
        native(routine("gemm", work), AS_IS, ADJOINT, n - first, width, depth, -1, panel, n, panel, n, 1, strip, n)

    _sweep(n, n, factor, update)
    return not infos.any()


def _reflect(work: Any, blocks: Any, start: int, depth: int, how: str, strip: Any, width: int) -> None:
    """Apply a panel's reflections, or their adjoint, to the rows of a strip from `start` on."""
    m, scratch = len(work), np.empty((STRIP, STRIP), work.dtype)
    panel, block, rows = work[start:, start:], blocks[:, start:], strip[start:]
    native(
        routine("larfb", work), "L", how, "F", "C", m - start, width, depth,
        panel, m, block, STRIP, rows, len(strip), scratch, STRIP,
    )  # fmt: skip


def triangularize(work: Any, scales: Any) -> Any:
    """Householder QR, as `geqrf` leaves it. Gives the triangular blocks that join each panel's reflections into one."""
    m, n = work.shape
    size = min(m, n)
    blocks = column_major(STRIP, size, work.dtype)

    def factor(first: int, width: int) -> None:
        native(routine("geqrt3", work), m - first, width, work[first:, first:], m, blocks[:, first:], STRIP)

    def update(start: int, depth: int, first: int, width: int) -> None:
        _reflect(work, blocks, start, depth, "C" if work.dtype.kind == "c" else "T", work[:, first:], width)

    _sweep(size, n, factor, update)
    for k in range(size):
        scales[k] = blocks[k % STRIP, k]
    return blocks


def form_orthogonal(q: Any, work: Any, blocks: Any) -> None:
    """After `triangularize`, fill `q` with the first columns of the product of the reflections."""
    size, columns = blocks.shape[1], q.shape[1]
    q[...] = identity_like(q)
    for (k,) in independent_indices(_strips(columns)):
        first = k * STRIP
        for step in range(min(k + 1, _strips(size)) - 1, -1, -1):  # later panels meet only zeros here
            start = step * STRIP
            _reflect(work, blocks, start, min(STRIP, size - start), "N", q[:, first:], min(STRIP, columns - first))


def apply_reflections(target: Any, reflections: Any, how: str) -> None:
    """Multiply the first rows of a real matrix by the product of the reflections ("N"), or by its transpose ("T")."""
    vectors, scales = reflections
    (m, size), columns = vectors.shape, target.shape[1]
    blocks, panels = column_major(STRIP, size, float), _strips(size)
    for (k,) in independent_indices(panels):
        first = k * STRIP
        depth, panel = min(STRIP, size - first), vectors[first:, first:]
        native("dlarft", "F", "C", m - first, depth, panel, m, scales[first:], blocks[:, first:], STRIP)
    for (k,) in independent_indices(_strips(columns)):
        first = k * STRIP
        strip, width = target[:, first:], min(STRIP, columns - first)
        for step in range(panels):
            start = (step if how == "T" else panels - 1 - step) * STRIP
            _reflect(vectors, blocks, start, min(STRIP, size - start), how, strip, width)
