"""What the automatic scheduler finds by itself, and programs on which the fuzzer once found a fault."""

import numpy as np
import pytest

from conformance.inputs import ints
from support import agrees


def swapping(a, b, steps):
    for step in range(steps):
        b[::2, :-2] = a[::2, 1:-1] + step
        a, b = b, a
    return a


@pytest.mark.parametrize("step", ["tile", "chunk", "extend", "unroll"])
def test_a_loop_that_swaps_arrays_of_different_layouts_carries_their_strides(step):
    a = np.arange(31 * 31.0).reshape(31, 31)
    agrees(swapping, a, (a + 1).T, 5, schedule=lambda s: getattr(s, step)(s.loop("step"), 2))


def test_a_scratch_row_beside_another_array_is_privatized():
    def rows(a):
        t = np.zeros(a.shape[1], dtype="i4")
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                t[j] = i + j
            a[i] = t[::-1]

    a = np.zeros((300, 200), "i8")
    loops = agrees(rows, a).explain(a).to_dict()["loops"]
    assert next(loop for loop in loops if loop["name"] == "i")["parallel"]


def test_a_small_window_lives_in_registers():
    def medians(a, out):
        window = np.empty(3)
        for i in range(len(out)):
            for k in range(3):
                window[k] = a[i + k]
            for first in range(2):
                for k in range(2 - first):
                    if window[k] > window[k + 1]:
                        window[k], window[k + 1] = window[k + 1], window[k]
            out[i] = window[1]

    args = np.random.default_rng(0).random(1003), np.zeros(1001)
    report = agrees(medians, *args).explain(*args).to_dict()
    assert report["arena_bytes"] == 0 and report["loops"][0]["lanes"] > 1


def test_copies_of_nested_unrolled_loops_keep_distinct_names():
    def count(wide, a):
        for i in range(len(wide)):
            a[i] = (a != 0).sum()

    agrees(count, np.ones((2, 999)), np.eye(2))


def two_products(a, b):
    c, d = np.zeros((len(a), b.shape[1])), np.zeros((len(a), b.shape[1]))
    for i in range(len(a)):
        for j in range(b.shape[1]):
            for k in range(len(b)):
                c[i, j] += a[i, k] * b[k, j]
    for k in range(len(b)):
        for i in range(len(a)):
            for j in range(b.shape[1]):
                d[i, j] -= 2 * a[i, k] * b[k, j]
    return c, d


@pytest.mark.parametrize("shape", [(0, 3, 4), (5, 0, 3), (7, 5, 3), (101, 67, 53)], ids=str)
def test_contractions_are_blocked_in_any_loop_order(shape):
    a, b = ints(*shape[:2]) * 1.0, ints(*shape[1:], seed=1) * 1.0
    assert agrees(two_products, a, b).explain(a, b).schedule.count("s.reorder(") == 2


def test_the_free_part_of_a_serial_loop_runs_on_threads():
    def histogram(points, counts):
        for i in range(len(points)):
            total = 0
            for d in range(points.shape[1]):
                total += points[i, d]
            counts[total % len(counts)] = i

    args = ints(3001, 37), np.zeros(23, np.int64)
    loops = {loop["name"]: loop for loop in agrees(histogram, *args).explain(*args).to_dict()["loops"]}
    assert loops["i.1"]["parallel"] and "`counts`" in loops["i.2"]["why_serial"]
