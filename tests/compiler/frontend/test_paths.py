"""Names whose type depends on the path taken."""

import math

import numpy as np
import pytest

import prong
from support import agrees

VECTOR = np.array([0.5, -1.0, 2.0, 4.0])
MATRIX = np.arange(12.0).reshape(3, 4)


def largest(a):
    best = None
    for x in a:
        if best is None or x > best:
            best = x
    return best


def first_above_one(a):
    for i in range(len(a)):
        if a[i] > 1:
            return i


def uses_what_may_be_none(a):
    return first_above_one(a) + 1


def last_difference(a):
    previous = change = None
    for k in range(len(a)):
        current = a * k
        if previous is not None:
            change = current - previous
        previous = current
    return change


def last_value(a):
    for x in a:
        last = x * 2
    return last


@pytest.mark.parametrize("function", [largest, first_above_one, uses_what_may_be_none, last_difference, last_value])
def test_a_name_may_have_no_value(function):
    for a in (VECTOR, VECTOR[:2], VECTOR[:0]):
        agrees(function, a)


def test_a_sum_that_starts_at_zero_may_become_an_array():
    def total(m):
        s = 0
        for row in m:
            s += row
        return s, sum(row * 2 for row in m)

    for m in (MATRIX, MATRIX[:0]):
        agrees(total, m)
    assert prong.jit(total).explain(MATRIX).to_dict()["copies"] == []


@pytest.mark.parametrize("steps", [0, 2])
def test_an_array_may_change_dtype_in_a_loop(steps):
    def halve(a, steps):
        for _ in range(steps):
            a = a * 0.5
        return a, a.sum()

    agrees(halve, np.arange(4), steps)


@pytest.mark.parametrize("flag", [False, True])
def test_functions_and_strings_may_be_chosen(flag):
    def chosen(a, flag):
        function = np.negative if flag else lambda x: x * 2
        mode = "all" if a[0] > 0 else "none"
        return function(a) if mode == "all" else a

    agrees(chosen, VECTOR, flag)


@pytest.mark.parametrize("count", [0, 3])
def test_a_sum_of_two_types_serves_wherever_a_number_does(count):
    def use(a, i, n):
        s, k = sum(x for x in a[:n]), sum(x for x in i[:n])
        return np.array([s, k]), np.full(2, s), np.arange(k), min(s, k, 2.5), sum((s, k)), math.floor(s), a * s

    agrees(use, VECTOR.astype(np.float32), np.arange(4, dtype=np.int32), count)


def test_numbers_of_two_types_may_be_swapped_in_a_loop():
    def swap(a, steps):
        s, t = 1 / 3, 1
        for x in a:
            if x > 1:
                s = int(t)
        for _ in range(steps):
            s, t = t, s
        return s, t

    for steps in (2, 3):
        agrees(swap, VECTOR, steps)


def test_an_axis_may_be_an_argument():
    def reduce(m, axis=1, keepdims=True):
        return m.sum(axis, keepdims=keepdims), m.argmax(axis)

    for arguments in ((), (0, False), (-1,), (2,)):
        agrees(reduce, MATRIX, *arguments)


def test_an_axis_may_be_a_loop_index():
    def neighbours(m):
        total = np.zeros_like(m)
        for axis in range(m.ndim):
            total += np.roll(m, 1, axis)
        return total

    agrees(neighbours, MATRIX)


def test_the_general_variant_follows_any_axis_and_any_broadcast():
    def combine(a, b, axis):
        return (a + b).sum(axis)

    compiled = prong.jit(combine)
    for b in (MATRIX, MATRIX[:1], MATRIX[:, :1], MATRIX[:1, :1]):
        for axis in (0, 1):
            np.testing.assert_array_equal(compiled(MATRIX, b.copy(), axis), combine(MATRIX, b, axis))


@pytest.mark.parametrize("bounds", [(np.int8(-100), np.int8(100)), (np.uint8(5), np.uint8(2)), (3, np.int32(9))])
def test_arange_measures_its_length_in_the_dtype_of_its_bounds(bounds):
    agrees(lambda start, stop: np.arange(start, stop), *bounds)
