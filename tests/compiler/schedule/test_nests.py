"""Bands that wrap round, shared barriers and the automatic choices for whole nests, on threads."""

import numpy as np
import pytest

import prong
from conformance.inputs import floats, ints
from conformance.oracle import mismatch
from support import agrees, small_grains, threads


@pytest.fixture(autouse=True)
def on_threads():
    with threads(3), small_grains():
        yield


def wrapped(a):
    n, t = len(a), np.empty_like(a)
    for i in range(n):
        for j in range(a.shape[1]):
            t[i, j] = a[i - 1, j] - a[(i + 2) % n, j] + a[i, j]
    for k in range(n):
        for j in range(a.shape[1]):
            a[k, j] = t[(k - 2) % n, j] + t[(k + 1) % n, j] * 3 + t[min(k + 1, n - 1), j]


def wrapped_in_order(a):
    n, t, total = len(a), np.empty_like(a), np.int64(0)
    for i in range(n):
        for j in range(a.shape[1]):
            t[i, j] = a[i, j] * a[i - 1, j]
    for k in range(n):
        for j in range(a.shape[1]):
            total = (total * 3 + t[(k + 1) % n, j] - t[k - 1, j]) % 1009
    return total


def rolled(a):
    a += (np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) - 3 * a) // 4


def in_bands(rows):
    return lambda s: s.parallel(s.band(s.loop("i"), s.loop("k"), rows=rows))


BANDS = {
    "thinner-than-the-halo": (wrapped, in_bands(2)),
    "with-rows-read-in-place": (wrapped, in_bands(16)),
    "in-order": (wrapped_in_order, lambda s: s.band(s.loop("i"), s.loop("k"), rows=2)),
    "automatic": (rolled, None),
}


@pytest.mark.parametrize(("function", "schedule"), BANDS.values(), ids=BANDS)
def test_rows_wrap_round_any_number_of_rows(function, schedule):
    compiled = prong.jit(function, schedule=schedule)
    assert compiled.explain(ints(37, 29)).to_dict()["passes"]["band"]["rewrites"]
    # The widths are on both sides of a step in the padding of line buffers.
    for shape in [(37, 29), (0, 15), (20, 0), (1, 1), (2, 15), (3, 16), (5, 17), (50, 32)]:
        want, got = [ints(*shape)], [ints(*shape)]
        assert not mismatch(function(*want), want, compiled(*got), got, False)


def apart(a, b):
    for i in range(len(a)):
        a[i] += 1
    for k in range(len(b)):
        b[k] *= 2


def one_after_the_other(a, b):
    for i in range(len(a)):
        a[i] += 1
    for k in range(len(b)):
        b[k] += a.size and a[-1 - k % len(a)]


def overwritten(a, b):
    for i in range(len(a)):
        a[i] += b[-1 - i % len(b)]
    for k in range(len(b)):
        b[k] = 0


def validated(a, b):
    for i in range(len(a)):
        if a[i] <= 0:
            raise ValueError("not positive")
    for k in range(len(b)):
        x = a[-1 - k]
        while x != 1:
            x = x // 2
            b[k] += 1


def both_parallel(s):
    for name in "ik":
        s.parallel(s.loop(name))
    s.vectorize(s.loop("i"), 4)


def launches(compiled, *args):
    return compiled.source(*args).count("call i32 @prong_parallel")


@pytest.mark.parametrize(("function", "barriers"), [(apart, 1), (one_after_the_other, 2), (overwritten, 2)])
def test_loops_share_a_barrier_only_if_they_share_no_memory(function, barriers):
    compiled = prong.jit(function, schedule=both_parallel)
    for first, second in [(5001, 4999), (5001, 13), (13, 5001), (0, 5001)]:
        want, got = ([ints(first), ints(second)] for _ in range(2))
        assert not mismatch(function(*want), want, compiled(*got), got, False)
    assert launches(compiled, ints(5001), ints(4999)) == barriers


def test_a_loop_that_may_not_end_waits_for_the_checks_before_it():
    compiled, a = prong.jit(validated, schedule=both_parallel), ints(5001, low=1)
    assert launches(compiled, a, a.copy()) == 2
    a[-1] = 0
    with pytest.raises(ValueError, match="not positive"):
        compiled(a, a.copy())


@pytest.mark.parametrize("step", ["fuse", "band"])
def test_a_loop_that_may_not_end_is_not_joined_to_the_checks_before_it(step):
    def halvings(a):
        r = np.empty_like(a)
        for i in range(len(a)):
            if a[i] <= 0:
                raise ValueError
        for k in range(len(a)):
            x, count = a[min(k + 1, len(a) - 1)], 0
            while x != 1:
                x, count = x // 2, count + 1
            r[k] = count
        return r

    with pytest.raises(prong.ScheduleError, match="an error could then"):
        prong.jit(halvings, schedule=lambda s: getattr(s, step)(s.loop("i"), s.loop("k"))).explain(ints(50))


WEIGHTS = np.array([[1, 0], [0, -1], [2, 1], [0, 0]])


def planes(u, v):
    return WEIGHTS[:, 0].reshape(4, 1, 1) * u + WEIGHTS[:, 1].reshape(4, 1, 1) * v


def batched_distances(a, b):
    r = np.zeros((len(a), a.shape[1], b.shape[2]))
    for t in range(len(a)):
        for i in range(a.shape[1]):
            for j in range(b.shape[2]):
                total = 0.0
                for k in range(a.shape[2]):
                    total += abs(a[t, i, k] - b[t, k, j])
                r[t, i, j] = total
    return r


def test_a_few_planes_are_computed_cell_by_cell():
    args = ints(300, 301), ints(300, 301, seed=1)
    assert "unroll" in agrees(planes, *args).explain(*args).schedule


def test_a_batch_of_distances_is_blocked():
    args = floats(17, 18, 17), floats(17, 17, 19, seed=1)
    assert "unroll" in agrees(batched_distances, *args, rounding=True).explain(*args).schedule
