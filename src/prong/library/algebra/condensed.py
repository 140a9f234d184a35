"""Reduce a large real matrix to tridiagonal or bidiagonal form, on Prong's threads.

The reflections are those of LAPACK's `sytrd` and `gebrd`, so the vectors that come of them have the same signs. They
reach the rest of the matrix a panel at a time: in between, the true matrix is `work - left @ right.T`, and each step
adds two columns to `left` and `right`. The time goes into each step's products of `work` with a vector, and into the
update after a panel. Threads share both by strips of a fixed width, so their number changes no rounding.

Every matrix here is column-major. Reflections are kept as QR keeps them: the `k`th begins at row `k` of column `k`.
"""

from typing import Any

import numpy as np

from prong.library.algebra.panels import ADJOINT, AS_IS, LOWER
from prong.library.algebra.scaffolding import column_major
from prong.library.composing import independent_indices
from prong.library.native import native

_PANEL = 16
_WIDTH = 48  # of a strip: a multiple of 4


def tridiagonalize(work: Any) -> Any:
    """From the lower triangle. Gives the diagonal, the one next to it, and the reflections with their scales."""
    n = len(work)
    left, right = column_major(n, 2 * _PANEL, float), column_major(n, 2 * _PANEL, float)
    diagonal, beside, vectors, scales = np.empty(n), np.zeros(n), np.zeros((n, n)).T, np.zeros(n)
    line, shares = np.empty(n), np.empty((_strips(n), n))
    for j in range(n):
        depth, rest = 2 * (j % _PANEL), j + 1
        line[j:] = work[j:, j]
        _correct_line(line, left, right, j, j, depth)
        diagonal[j] = line[j]
        if rest < n:
            beside[j] = _add_reflection(vectors, scales, rest, line)
            v = vectors[rest:, rest]
            _symmetric_product(line, work, rest, vectors[:, rest], shares)
            _correct_product(line, left, right, rest, rest, depth, v)
            w = scales[rest] * (line[rest:] - 0.5 * scales[rest] * np.sum(line[rest:] * v) * v)
            left[rest:, depth], left[rest:, depth + 1] = v, w
            right[rest:, depth], right[rest:, depth + 1] = w, v
            if rest % _PANEL == 0:
                _update(work, left, right, rest, True)
    return diagonal, beside, (vectors, scales)


def bidiagonalize(work: Any) -> Any:
    """It is no wider than tall. Gives the diagonal, the one above it, and the reflections from the left and right."""
    m, n = work.shape
    left, right = column_major(m, 2 * _PANEL, float), column_major(n, 2 * _PANEL, float)
    us, u_scales, vs, v_scales = np.zeros((n, m)).T, np.zeros(n), np.zeros((n, n)).T, np.zeros(n)
    diagonal, above, column, row, shares = np.empty(n), np.zeros(n), np.empty(m), np.empty(n), np.empty((_strips(n), m))
    for j in range(n):
        depth, rest = 2 * (j % _PANEL), j + 1
        column[j:] = work[j:, j]
        _correct_line(column, left, right, j, j, depth)
        diagonal[j] = _add_reflection(us, u_scales, j, column)
        if rest < n:
            _transposed_product(row, work, j, rest, us[j:, j])
            _correct_product(row, right, left, rest, j, depth, us[j:, j])
            left[j:, depth], right[rest:, depth] = us[j:, j], u_scales[j] * row[rest:]
            row[rest:] = work[j, rest:]
            _correct_line(row, right, left, rest, j, depth + 1)
            above[j] = _add_reflection(vs, v_scales, rest, row)
            _product(column, work, rest, vs[:, rest], shares)
            _correct_product(column, left, right, rest, rest, depth + 1, vs[rest:, rest])
            left[rest:, depth + 1], right[rest:, depth + 1] = v_scales[rest] * column[rest:], vs[rest:, rest]
            if rest % _PANEL == 0:
                _update(work, left, right, rest, False)
    return diagonal, above, (us, u_scales), (vs, v_scales)


def _strips(columns: int) -> int:
    return (columns + _WIDTH - 1) // _WIDTH


def _add_reflection(vectors: Any, scales: Any, k: int, line: Any) -> Any:
    """The `k`th, which leaves only the first element of `line[k:]`. Gives that element."""
    native("dlarfg", len(line) - k, line[k:], line[k + 1 :], scales[k:])
    vectors[k, k] = 1
    vectors[k + 1 :, k] = line[k + 1 :]
    return line[k]


def _correct_line(line: Any, own: Any, other: Any, top: int, j: int, depth: int) -> None:
    """From `top` on, subtract column `j` of `own @ other.T`."""
    rows = len(own)
    native("dgemv", AS_IS, rows - top, depth, -1, own[top:], rows, other[j:], len(other), 1, line[top:])


def _correct_product(line: Any, own: Any, other: Any, top: int, first: int, depth: int, v: Any) -> None:
    """From `top` on, subtract `own @ other[first:].T @ v`."""
    weights, rows = np.empty(2 * _PANEL), len(own)
    native("dgemv", ADJOINT, len(v), depth, 1, other[first:], len(other), v, 1, 0, weights)
    native("dgemv", AS_IS, rows - top, depth, -1, own[top:], rows, weights, 1, 1, line[top:])


def _transposed_product(result: Any, work: Any, top: int, start: int, v: Any) -> None:
    """`result[start:] = v @ work[top:, start:]`."""
    m, n = work.shape
    for (k,) in independent_indices(_strips(n - start)):
        first = start + k * _WIDTH
        native("dgemv", ADJOINT, m - top, min(_WIDTH, n - first), 1, work[top:, first:], m, v, 1, 0, result[first:])


def _product(result: Any, work: Any, start: int, v: Any, shares: Any) -> None:
    """`result = work @ v`, all from `start` on. Each strip puts its share in a row of `shares`."""
    m, n = work.shape
    count = _strips(n - start)
    for (k,) in independent_indices(count):
        first = start + k * _WIDTH
        width = min(_WIDTH, n - first)
        native("dgemv", AS_IS, m - start, width, 1, work[start:, first:], m, v[first:], 1, 0, shares[k, start:])
    result[start:] = 0
    for k in range(count):
        result[start:] += shares[k, start:]


def _symmetric_product(result: Any, work: Any, start: int, v: Any, shares: Any) -> None:
    """As `_product`, from the lower triangle. A strip has no share above its diagonal block."""
    n = len(work)
    count = _strips(n - start)
    for (k,) in independent_indices(count):
        first = start + k * _WIDTH
        end, share = first + _WIDTH, shares[k]
        native("dsymv", LOWER, min(_WIDTH, n - first), 1, work[first:, first:], n, v[first:], 1, 0, share[first:])
        if end < n:
            share[end:] = 0
            for j in range(first, end, 4):
                _add_columns_and_mirror_images(share, work, v, j, end)
    result[start:] = 0
    for k in range(count):
        first = start + k * _WIDTH
        result[first:] += shares[k, first:]


def _add_columns_and_mirror_images(share: Any, work: Any, v: Any, j: int, top: int) -> None:
    """Four columns from row `top` down, which are also four rows. BLAS would read them twice."""
    s0 = s1 = s2 = s3 = 0.0
    v0, v1, v2, v3 = v[j], v[j + 1], v[j + 2], v[j + 3]
    for i in range(top, len(work)):
        a0, a1, a2, a3 = work[i, j], work[i, j + 1], work[i, j + 2], work[i, j + 3]
        s0, s1, s2, s3 = s0 + a0 * v[i], s1 + a1 * v[i], s2 + a2 * v[i], s3 + a3 * v[i]
        share[i] += (a0 * v0 + a1 * v1) + (a2 * v2 + a3 * v3)
    for offset, total in enumerate((s0, s1, s2, s3)):
        share[j + offset] += total


def _update(work: Any, left: Any, right: Any, start: int, is_symmetric: bool) -> None:
    """`work -= left @ right.T`, from row and column `start` on."""
    m, n = work.shape
    for (k,) in independent_indices(_strips(n - start)):
        first = start + k * _WIDTH
        top, width = first if is_symmetric else start, min(_WIDTH, n - first)
        strip = work[top:, first:]
        native("dgemm", AS_IS, ADJOINT, m - top, width, 2 * _PANEL, -1, left[top:], m, right[first:], n, 1, strip, m)
