"""Running totals of integers stay on the GPU, and so does what a mask selects."""

import numpy as np
import pytest

import prong
from compiler.codegen.cuda.test_scatters import devices
from compiler.codegen.cuda.test_widening import ENOUGH_THREADS, asked_of_the_driver
from prong.runtime.cuda import emulator
from support import agrees

pytestmark = pytest.mark.usefixtures("through_nvrtc")
A = np.random.default_rng(0).integers(-(2**62), 2**62, 5001)


def wrapping_sums(a):
    return np.cumsum(a)


def selected(a):
    return a[a > 0] * 2


def ranks_and_records(a):
    rank, record, out = 3, np.int64(7), np.empty((len(a), 2), int)
    for i in range(len(a)):
        out[i, 0] = rank
        if a[i] & 1:
            rank += 1
        record = max(record, a[i])
        a[i] = out[i, 1] = record
    return out, rank, record


@pytest.mark.parametrize("function", [wrapping_sums, selected, ranks_and_records])
def test_no_loop_is_left_to_the_host(function):
    compiled = agrees(function, A, device="cuda")
    assert devices(function, A) == {"cuda"}
    for length in (0, 1, 17, 300):
        np.testing.assert_equal(compiled(A[:length].copy()), function(A[:length].copy()))


def test_a_long_scan_fills_the_gpu(emulated):
    with emulator.configured(skips_kernels=1):
        asked = asked_of_the_driver(prong.jit(wrapping_sums, device="cuda"), np.zeros(2**21, int))
    assert asked["threads"] >= 2 * ENOUGH_THREADS and asked["bytes_down"] == 8 * 2**21


def test_a_python_int_that_overflows_on_the_way_raises():
    def signs(a):
        s, out = 0, np.empty(len(a), bool)
        for i in range(len(a)):
            s += int(a[i])
            out[i] = s > 0
        return out

    compiled = agrees(signs, A >> 20, device="cuda")
    assert devices(signs, A) == {"cuda"}
    with pytest.raises(OverflowError):
        compiled(np.repeat([2**56, -(2**56)], 200))


def test_a_term_that_could_round_in_two_ways_is_refused():
    def ranks(a):
        k, out = 0, np.empty(len(a), int)
        for i in range(len(a)):
            out[i] = k
            k += a[i].sum() > 0
        return out

    with pytest.raises(prong.ScheduleError, match="how a float is rounded"):
        prong.jit(ranks, device="cuda", schedule=lambda s: s.scan(s.loop("i")))(np.ones((50, 70)))


def doubling(a):
    s, out = np.int64(1), np.empty_like(a)
    for i in range(len(a)):
        s = out[i] = 2 * s + a[i]
    return out


def from_what_it_wrote(a, to):
    s = np.int64(0)
    for i in range(len(a)):
        a[i] = s
        s += a[i] + to[i]
    return s


def test_what_is_no_scan_keeps_its_order():
    agrees(doubling, A, device="cuda")
    agrees(from_what_it_wrote, A, A[::-1].copy(), device="cuda")
    agrees(wrapping_sums, A / 3, device="cuda")
