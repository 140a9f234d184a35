"""Corners where a proof is easy to get wrong: arrays that may be unbound, loops that may not run, and extreme ints."""

import numpy as np
import pytest

import prong
from conformance.inputs import floats
from support import agrees, threads

LEAST = -(2**63)


def test_a_read_of_an_array_that_is_not_yet_bound_stays_under_its_guard():
    def previous(a):
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                for k in range(a.shape[2]):
                    if i > 0 and a[i, j, k] > 0:
                        a[i, j, k] += last[j]  # noqa: F821
            last = a[i, :, 0] * 2  # noqa: F841

    agrees(previous, np.ones((30, 30, 30)))


def test_an_array_that_may_be_unbound_is_not_packed():
    def weigh(a, w, weighted):
        if weighted:
            t = w * 2
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                if weighted:
                    a[i, j] *= t[j]

    with pytest.raises(prong.ScheduleError, match="not assigned on every path"):
        prong.jit(weigh, schedule=lambda s: s.pack("t", at=s.loop("i")))(floats(30, 30), floats(30), False)


def test_a_scratch_array_that_a_while_may_leave_alone_is_not_private():
    def halving(a, m):
        t, out = np.zeros(m), np.zeros(len(a))
        for i in range(len(a)):
            x = a[i]
            while x > 1.0:
                for k in range(m):
                    t[k] = x * k
                x = x / 2
            for k in range(m):
                out[i] += t[k]
        return out

    with threads(4):
        agrees(halving, np.tile([3.0, 0.5, 5.0, 0.1], 5000), 50)


def test_a_scratch_array_whose_old_value_is_read_late_is_not_private():
    def delayed(a):
        t, out = np.zeros(a.shape[1]), np.zeros(a.shape)
        for i in range(a.shape[0]):
            u = t * 2
            t[:] = a[i]
            out[i] = u + t
        return out

    with threads(4):
        agrees(delayed, floats(3000, 40), schedule=lambda s: s.inline("u"))


def test_the_absolute_value_of_the_least_integer_is_negative():
    agrees(lambda a: np.abs(a) >= 0, np.array([LEAST, 1]))
    agrees(lambda t, a: sum(t[min(abs(k), len(t) - 1)] for k in a), np.ones(5, np.uint8), np.array([1, LEAST]))


def test_peeling_survives_extreme_bounds():
    def shifted(a, b, k):
        for i in range(len(a)):
            if i > 0:
                b[i] = a[i - 1]
            if i < k:
                b[i] += 1
        for j in range(k):
            if j > 0:
                b[j] = a[j - 1]

    agrees(shifted, floats(100), np.zeros(100), LEAST)


def test_a_buffer_too_large_to_address_raises():
    def smooth(a, out, n):
        s = 0.0
        for i in range(n):
            x = a[0] * i
            s = s * 0.5 + x
            out[i] = s

    with pytest.raises(MemoryError):
        prong.jit(smooth, schedule=lambda s: s.fission(s.loop("i"), before="s"))(np.ones(20), np.ones(10), 2**61)


def test_the_arena_and_the_code_agree_on_a_float_test():
    def guarded(a, x, y, z):
        if x * y + z > 0:
            t = a * 2
            t[0] = 1
            return t[int(a[1])]
        return a[0]

    agrees(guarded, np.ones(10**6), 0.1, 10.0, -1.0, fp="fast")


def test_numpy_integers_are_recorded_as_plain_ones():
    compiled = prong.jit(lambda a: a + 1, schedule=lambda s: s.tile(s.loop(s.loop_names[0]), np.int64(4)))
    assert ", 4)" in compiled.explain(floats(100)).schedule


@pytest.mark.parametrize("schedule", [None, "none"])
@pytest.mark.parametrize("dtypes", [("f8", "f4"), ("f4", "f8"), ("f8", "f8")])
def test_min_and_max_keep_the_sign_of_zero_through_a_conversion(dtypes, schedule):
    def extremes(a, b, out):
        for i in range(len(a)):
            x, y = a[i] * b[i], b[i]
            out[0, i], out[1, i], out[2, i], out[3, i] = min(x, 0.0), max(x, 0.0), min(-0.0, x), max(-0.0, x)
            out[4, i], out[5, i] = min(x, y), max(x, y)
            out[6, i], out[7, i] = x if x <= y else y, x if x >= 0 else 0

    a, b = np.array([[-1, 1, -1, 1, np.nan] * 7, [0, 0, -0.0, -0.0, 1] * 7], dtypes[0])
    agrees(extremes, a, b, np.ones((8, 35), dtypes[1]), schedule=schedule)


def last_of_a_scratch_loop(a, steps):
    scratch = np.zeros_like(a)
    for step in range(steps):
        scratch[:] = a + step
        last = scratch[::-1] * scratch
    return last * 2


def last_of_a_while(a, steps):
    step = 0
    while step < steps:
        last = a + step
        step += 1
    return last * 2


def last_beside_a_counter(a, steps):
    count = 0
    for step in range(steps):
        count += 2
        last = a * step
    return last[::-1] + count


@pytest.mark.parametrize("function", [last_of_a_scratch_loop, last_of_a_while, last_beside_a_counter])
def test_an_array_that_a_loop_binds_first_keeps_its_sizes(function):
    compiled = agrees(function, floats(30, 4), 3)
    with pytest.raises(UnboundLocalError):
        compiled(floats(30, 4), 0)


@pytest.mark.parametrize("step", ["tile", "chunk", "unroll", "extend"])
def test_it_keeps_them_through_a_step(step):
    agrees(last_of_a_scratch_loop, floats(30, 4), 5, schedule=lambda s: getattr(s, step)(s.loop("step"), 2))
