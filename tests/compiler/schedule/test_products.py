"""A matrix product that is written as loops goes to BLAS only where that keeps its meaning."""

import numpy as np
import pytest

import prong
from conformance.inputs import floats, ints
from support import agrees


def accumulated(a, b, c):
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


def inner_part(a, b):
    r = np.zeros_like(a)
    for i in range(1, len(a)):
        for j in range(a.shape[1] - 1):
            total = 3.0
            for k in range(2, len(a)):
                total += a[k, i] * a[j + 1, k - 1]
            r[i, j] = total
    return r


def dots(a, b):
    r = np.zeros((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            total = r[i, j]
            for k in range(a.shape[1]):
                total += a[i, k] * b[j, k]
            r[i, j] = total
    return r


def triangle(a, b):
    r = np.zeros((len(a), len(a)))
    for i in range(len(a)):
        for j in range(i):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * a[j, k]
            r[i, j] = total
    return r


def in_place(a, b):
    for i in range(len(a)):
        for j in range(len(a)):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * a[j, k]
            a[i, j] = total / 100


def unaligned(a):
    copy = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    copy[...] = a
    return copy


def to_blas(s):
    s.blas(*map(s.loop, "ijk"))


def uses_blas(compiled, *args):
    return "gemm" in compiled.ir(*args)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_size_has_the_product_added(dtype):
    compiled = prong.jit(accumulated, fp="reorder")
    for m, k, n in [(30, 20, 25), (0, 3, 4), (3, 0, 4), (3, 4, 0), (1, 1, 1), (20, 1, 20), (270, 20, 1100)]:
        a, b, c = (ints(*shape, dtype=dtype) for shape in ((m, k), (k, n), (m, n)))
        want = c + a @ b
        compiled(a, b, c)
        np.testing.assert_array_equal(c, want)
    assert uses_blas(compiled, a, b, c)


SQUARE = floats(20, 20)
SPECIAL = np.where(np.eye(20, k=17), [np.inf] * 19 + [np.nan], SQUARE - SQUARE[0])
ARGUMENTS = {
    "fortran": (SQUARE.T, SQUARE, SQUARE.copy()),
    "not-finite": (SPECIAL, SPECIAL, SQUARE),
    "overlapping": (SQUARE / 20,) * 3,
    "reversed": (SQUARE[::-1], SQUARE[:, ::-1], SQUARE.copy()),
    "unaligned": (unaligned(SQUARE), SQUARE, SQUARE.copy()),
    "too-short": (SQUARE, SQUARE[:19], SQUARE.copy()),
}


@pytest.mark.parametrize("args", ARGUMENTS.values(), ids=ARGUMENTS)
def test_any_arguments_keep_the_answer(args):
    with np.errstate(all="ignore"):
        agrees(accumulated, *args, rounding=True)


def test_an_exact_sum_keeps_its_order():
    args = SQUARE, SQUARE, SQUARE.copy()
    assert not uses_blas(agrees(accumulated, *args, fp="exact"), *args)


@pytest.mark.parametrize("size", [1, 2, 20])
def test_parts_of_matrices_are_multiplied_where_they_lie(size):
    a = floats(size, size)
    assert uses_blas(agrees(inner_part, a, a, rounding=True, schedule=to_blas), a, a)


REFUSALS = {
    "exact": (dots, SQUARE, "exact", "must keep its order"),
    "unaligned": (dots, unaligned(SQUARE), "reorder", "unaligned"),
    "strided": (dots, floats(20, 40)[:, ::2], "reorder", "do not lie as"),
    "narrower": (dots, SQUARE.astype(np.float32), "reorder", "of its own type"),
    "integers": (dots, ints(20, 20), "reorder", "of its own type"),
    "triangle": (triangle, SQUARE, "reorder", "an extent varies"),
    "written": (in_place, SQUARE, "reorder", "do not lie as"),
}


@pytest.mark.parametrize(("function", "a", "fp", "message"), REFUSALS.values(), ids=REFUSALS)
def test_what_blas_cannot_do_is_refused(function, a, fp, message):
    with pytest.raises(prong.ScheduleError, match=message):
        prong.jit(function, schedule=to_blas, fp=fp).explain(a, a.copy())
