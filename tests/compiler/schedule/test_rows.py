"""Independent rows go on lanes whatever they hold, and keep only what they need of their arrays."""

import math

import numpy as np
import pytest

import prong
from conformance.inputs import floats, ints
from support import agrees, small_grains, threads

COUNTS = [0, 1, 8, 21]


def on_lanes(*steps, loop="i"):
    def schedule(s):
        for step in steps:
            step(s)
        s.parallel(s.loop(loop))
        s.vectorize(s.loop(loop), 8)

    return schedule


def recurrence(a, out):
    for i in range(len(a)):
        t = np.zeros(a.shape[1] + 1)
        for k in range(a.shape[1]):
            if a[i, k] > 0:
                t[k + 1] = t[k] * 0.5 + a[i, k]
        out[i] = t[int(abs(a[i, 0]) * 99) % len(t)] - t[-1]


@pytest.mark.parametrize("n", COUNTS)
def test_each_lane_has_its_own_array(n):
    with threads(3):
        agrees(recurrence, floats(n, 19), np.zeros(n), schedule=on_lanes())


def shared_table(a):
    for i in range(len(a)):
        t = np.arange(len(a)) * 2.0
        if i + 5 < len(a):
            a[i] = t[i + 5]


def test_lanes_read_no_further_than_an_array_that_they_make_alike():
    agrees(shared_table, floats(21), schedule=on_lanes())


def ragged(lengths, out):
    for i in range(len(lengths)):
        t = np.ones((2, lengths[i]))
        for k in range(1, lengths[i]):
            t[1, k] = t[0, k] + t[1, k - 1] * i
        out[i] = t[1, -1]


@pytest.mark.parametrize("longest", [5, 17, 0, -1])
def test_a_capped_loop_runs_as_it_was_if_an_array_is_too_long_or_it_fails(longest):
    lengths = np.arange(21) % 5 + 1
    lengths[13] = longest
    agrees(ragged, lengths, np.zeros(21), schedule=lambda s: (s.cap(s.loop("i"), 16), s.vectorize(s.loop("i"), 8)))


def test_lanes_are_refused_arrays_whose_sizes_have_no_bound():
    with pytest.raises(prong.ScheduleError, match="differ in which array they have, or in its size"):
        prong.jit(ragged, schedule=on_lanes())(np.ones(21, int), np.zeros(21))


def chosen(b, c, out):
    for i in range(len(b)):
        r = b if out[i] > 0 else c
        out[i] = b[i].max() + r[1, 0]


def test_what_uses_a_packed_array_whole_has_the_original():
    agrees(chosen, floats(21, 19), floats(21, 19) + 1, floats(21), schedule=lambda s: s.pack("b", at=s.loop("i")))


def filtered(w, x):
    for i in range(len(w)):
        for t in range(len(x)):
            for k in range(1, w.shape[1]):
                w[i, k] += w[i, k - 1] * x[t]


@pytest.mark.parametrize("n", COUNTS)
def test_a_packed_row_is_copied_back(n):
    with threads(3):
        agrees(filtered, floats(n, 19), floats(5), schedule=on_lanes(lambda s: s.pack("w", at=s.loop("i"))))


def edit_distance(a, b):
    t = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    t[:, 0] = np.arange(len(a) + 1)
    t[0] = np.arange(len(b) + 1)
    for i in range(len(a)):
        for j in range(len(b)):
            t[i + 1, j + 1] = min(t[i, j] + (a[i] != b[j]), t[i, j + 1] + 1, t[i + 1, j] + 1)
    return t[-1, -1]


@pytest.mark.parametrize(("n", "m"), [(0, 3), (3, 0), (1, 1), (23, 19)])
def test_a_window_gives_the_last_row_of_the_table(n, m):
    agrees(edit_distance, ints(n) % 3, ints(m + 1)[1:] % 3, schedule=lambda s: s.window(s.loop("i")))


def test_a_table_whose_early_rows_are_read_afterwards_has_no_window():
    def first_row(a):
        t = np.ones((len(a) + 1, 20))
        for i in range(len(a)):
            t[i + 1] = t[i] * a[i]
        return t[1, 0]

    with pytest.raises(prong.ScheduleError, match="only the last few rows"):
        prong.jit(first_row, schedule=lambda s: s.window(s.loop("i")))(floats(30))


def damped(x, steps):
    y = x
    for _ in range(steps):
        y = y * 0.5 + 1
    y[0] = 7  # with no step, in the argument
    return y


def leapfrog(x, steps):
    before = x * 0
    for _ in range(steps):
        before, x = x, x * 0.5 + before
    before[0] = 7  # after one step, in the argument
    return before, x


@pytest.mark.parametrize("steps", [0, 1, 2, 5])
@pytest.mark.parametrize("function", [damped, leapfrog])
def test_an_array_that_a_time_loop_leaves_may_be_the_argument(function, steps):
    agrees(function, floats(900), steps)


def test_the_steps_of_a_batch_go_inside_its_rows():
    def orbit(x, v, steps):
        for _ in range(steps):
            v = v - 0.1 * x / np.sqrt((x**2).sum(axis=1, keepdims=True))
            x = x + 0.1 * v
        return x, v

    args = floats(700, 3), floats(700, 3) + 1, 9
    schedule = agrees(orbit, *args).explain(*args).schedule
    assert "s.reuse(" in schedule and "s.interchange(s.loop('_')" in schedule


def smoothed(a, r):
    out = np.zeros(len(a))
    for i in range(len(a)):
        for j in range(max(i - r, 0), min(i + r + 1, len(a))):
            out[i] += a[j] / (1 + abs(j - i))
    return out


@pytest.mark.parametrize("r", [-1, 0, 3, 40, 10**9])
def test_an_unclipped_window_adds_the_same_terms_in_order(r):
    agrees(smoothed, floats(37), r, schedule=on_lanes(lambda s: s.unclip(s.loop("i"), s.loop("j"))))


def test_lanes_load_a_clipped_window_that_is_left_as_it_is():
    agrees(smoothed, floats(37), 3, schedule=on_lanes())


def deposit(x, cells, density):
    for p in range(len(x)):
        weight = math.exp(-x[cells[p]])
        density[cells[p] + 1] += weight


@pytest.mark.parametrize("bad", [0, 19, 99])
def test_a_scatter_in_strips_stops_where_python_does(bad):
    def in_strips(s):
        s.precheck(s.loop("p"), partly=True)
        s.vectorize(s.extract(s.tile(s.loop("p"), 16)[1])[0])

    cells = np.arange(50) % 19
    cells[37] = bad  # 19 fails in the scatter, and 99 before it
    agrees(deposit, floats(50), cells, np.zeros(20), schedule=in_strips, rounding=True)


def test_one_active_lane_stores_one_narrowed_element():
    def narrowed(a, b):
        for i in range(1, len(a) - 1):
            b[i] = a[i]

    args = np.arange(7), np.full(7, 9, np.int32), np.zeros(1000)  # the last makes the extents constants
    agrees(lambda a, b, _: narrowed(a, b), *args, schedule=lambda s: s.vectorize(s.loop("narrowed.i"), 4))


def centred(x, starts):
    for g in range(len(starts) - 1):
        x[starts[g] : starts[g + 1]] -= x[starts[g] : starts[g + 1]].max(initial=0)
        for k in range(starts[g] + 1, starts[g + 1]):
            x[k] += x[k - 1]


@pytest.mark.parametrize("middle", [10, 20, 3, 35, -12])
def test_segments_are_shared_among_threads_only_if_they_follow_one_another(middle):
    args = floats(40), np.array([0, 4, 10, middle, 30, 30, 40] * 3)[: 7 if middle > 0 else 21]
    with small_grains(), threads(3):
        assert "s.parallel(s.loop('g'))" in agrees(centred, *args).explain(*args).schedule
