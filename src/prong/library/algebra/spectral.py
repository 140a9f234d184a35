"""What LAPACK's `syevd`, `gesdd` and `gelsd` do, step by step, so that threads can share a large real matrix.

The matrix is condensed to two diagonals, LAPACK solves the problem for those on one thread, and the reflections carry
its vectors back. Each function takes the arrays of the driver that it stands for, and gives LAPACK's `info`.
"""

from typing import Any

import numpy as np

from prong.library.algebra.condensed import bidiagonalize, tridiagonalize
from prong.library.algebra.panels import STRIP, apply_reflections
from prong.library.algebra.scaffolding import column_major, identity_like, leading, require_workspace
from prong.library.composing import usually
from prong.library.native import native

_UPPER, _LOWER = ord("U"), ord("L")
_LEAF = 25  # the size at which LAPACK's divide and conquer stops dividing


def suits_threads(work: Any) -> Any:
    """From 11 to 6 on, LAPACK begins with a QR factorization, which is less work and gives other signs."""
    short, long = min(work.shape), max(work.shape)
    return work.dtype.kind == "f" and usually((short > 2 * STRIP) & (6 * long + 6 <= 11 * short)) and is_moderate(work)


def is_moderate(a: Any) -> Any:
    """Whether it is finite, and the drivers would not scale it first."""
    return bool(1e-100 < np.abs(a).max(initial=0) < 1e100)


def symmetric_eigen(job: str, triangle: str, work: Any, values: Any) -> Any:
    """LAPACK reduces an upper triangle from its last column, which is the same as a lower one in reverse."""
    n, step = len(work), 1 if triangle in ("L", "l") else -1
    if step < 0:
        work[...] = work[::-1, ::-1]
    diagonal, beside, reflections = tridiagonalize(work)
    values[...], beside[:-1] = diagonal[::step], beside[:-1][::step]
    info = native("dstedc", "I" if job == "V" else "N", n, values, beside, work, n)
    if job == "V":
        if step < 0:
            work[...] = work[::-1]
        apply_reflections(work, reflections, "N")
        if step < 0:
            work[...] = work[::-1]
    return info


def singular(job: str, work: Any, values: Any, u: Any, vh: Any) -> Any:
    """A wide matrix is reduced as its transpose, so that its two sets of vectors change places."""
    (m, n), size = work.shape, len(values)
    is_tall = usually(m >= n)
    tall = column_major(max(m, n), size, float)
    tall[...] = work if is_tall else work.T
    values[...], above, from_left, from_right = bidiagonalize(tall)
    if job == "N":
        return native("dbdsdc", "U", "N", size, values, above, u, 1, vh, 1)
    u[...], vh[...] = identity_like(u), identity_like(vh)
    info = native("dbdsdc", _UPPER if is_tall else _LOWER, "I", size, values, above, u, m, vh, leading(vh))
    v = column_major(n, len(vh), float)
    v[...] = vh.T
    if is_tall:
        apply_reflections(u, from_left, "N")
        apply_reflections(v, from_right, "N")
    else:
        apply_reflections(u, from_right, "N")
        apply_reflections(v, from_left, "N")
    vh[...] = v.T
    return info


def fit(work: Any, sides: Any, values: Any, cutoff: float, rank: Any) -> Any:
    """For a matrix that is no wider than tall."""
    (m, n), count = work.shape, sides.shape[1]
    levels = int(np.log2(n / (_LEAF + 1))) + 2
    room = n * (9 + 2 * _LEAF + 8 * levels + count) + (_LEAF + 1) ** 2
    require_workspace(room)
    values[...], above, from_left, from_right = bidiagonalize(work)
    apply_reflections(sides, from_left, "T")
    # LAPACKE lacks this routine, so its numbers go by address, as Fortran takes them.
    sizes, info = np.array([_LEAF, n, count, m], np.int32), np.zeros(1, np.int32)
    native(
        "dlalsd", np.full(1, _UPPER, np.uint8), sizes, sizes[1:], sizes[2:], values, above, sides, sizes[3:],
        np.full(1, cutoff), rank, np.empty(room), np.empty(n * (3 * levels + 11), np.int32), info,
    )  # fmt: skip
    apply_reflections(sides, from_right, "N")
    return int(info[0])
