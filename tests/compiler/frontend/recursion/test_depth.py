"""Python's recursion limit bounds the depth, and the native stack does not."""

import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import prong
from compiler.frontend.recursion import programs as p
from support import threads

DEPTH, ENDLESS = prong.jit(p.depth), prong.jit(p.endless)


@contextmanager
def recursion_limit(limit):
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(limit)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def test_the_limit_is_read_at_each_call():
    for limit in (500, 3000, 400):
        with recursion_limit(limit):
            assert DEPTH(limit - 1) == limit - 1
            with pytest.raises(RecursionError, match=r"maximum recursion depth exceeded"):
                DEPTH(limit)


def test_inlined_calls_count_too():
    compiled = prong.jit(p.is_even)
    with recursion_limit(1000):
        assert compiled(990) is True
        with pytest.raises(RecursionError):
            compiled(1010)


def test_a_small_stack_is_no_limit():
    outcomes = [DEPTH(1)]
    before = threading.stack_size(64 << 10)
    try:
        with recursion_limit(10**7):
            thread = threading.Thread(target=lambda: outcomes.append(DEPTH(10**6)))
            thread.start()
            thread.join()
    finally:
        threading.stack_size(before)
    assert outcomes == [1, 10**6]


def test_endless_recursion_stops_under_any_limit():
    with recursion_limit(2**31 - 1), pytest.raises(RecursionError):
        ENDLESS(0)


def depths(wanted):
    out = np.empty_like(wanted)
    for i in range(len(wanted)):
        out[i] = p.depth(wanted[i])
    return out


def test_workers_go_deep_and_fail():
    compiled, wanted = prong.jit(depths), np.arange(64) * 6000
    with threads(3):
        with recursion_limit(10**6):
            assert compiled(wanted).tolist() == wanted.tolist()
        with pytest.raises(RecursionError):
            compiled(wanted)


def chain(n, width):
    total = 0
    for _ in range(width if n else 0):
        total += chain(n - 1, width)
    return total + 1


def test_a_recursion_through_a_parallel_loop_keeps_its_floor():
    compiled = prong.jit(chain, schedule=lambda s: s.parallel(s.loop("_")))
    with threads(3), recursion_limit(10**6):
        assert compiled(200_000, 1) == 200_001
        assert compiled(3, 40) == 1 + 40 + 40**2 + 40**3
