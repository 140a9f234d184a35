"""What a loop would compute again and again is computed once, to the same bits."""

import math

import numpy as np
import pytest

import prong
from conformance.inputs import floats, ints
from support import agrees

RNG = np.random.default_rng(0)


def pixels(*shape):
    return RNG.integers(0, 256, shape, dtype=np.uint8)


def tabulating(outer, inner, least_cost=4, **options):
    return lambda s: s.tabulate(s.loop(outer), s.loop(inner), least_cost, **options)


def steps_taken(function, *args):
    return prong.jit(function).explain(*args).schedule


def damped(u, k, steps):
    for t in range(steps):
        for i in range(len(u)):
            u[i] = u[i] * math.sqrt(k[i] / 3) + t


@pytest.mark.parametrize("steps", [0, 1, 6])
def test_a_table_holds_what_the_time_loop_does_not_change(steps):
    agrees(damped, floats(21), np.abs(floats(21)), steps, schedule=tabulating("t", "i"))


def test_an_error_in_a_tabulated_value_comes_where_python_meets_it():
    k = np.ones(21)
    k[13] = -1
    agrees(damped, floats(21), k, 3, schedule=lambda s: (tabulating("t", "i")(s), s.done()))


def settling(u, k):
    size = 1.0
    while size > 1e-3:
        size /= 2
        for i in range(len(u)):
            u[i] += size / (k[i] / 3 + 9)
    return size


def test_a_table_can_stand_before_a_while():
    agrees(settling, floats(21), floats(21), schedule=tabulating("while", "i"))


def changing(u, k):
    for t in range(4):
        for i in range(len(u)):
            u[i] += k[i] / 3 / 7
        k[t] = t


def test_a_value_that_the_loop_changes_is_refused():
    with pytest.raises(prong.ScheduleError, match="nothing so costly in `i` changes with the indices"):
        prong.jit(changing, schedule=tabulating("t", "i"))(floats(21), floats(21))


def weighted(a, b, out):
    for i in range(len(a)):
        d = int(a[i]) - int(b[i])
        out[i] = d * d / 7 / 11 + (float(a[i]) - float(b[i])) / 3 / 13 * out[i]


def test_a_table_of_differences_covers_their_whole_range():
    a, b = np.array([0, 255, 7, 255], np.uint8), np.array([255, 0, 7, 255], np.uint8)
    compiled = agrees(weighted, a, b, floats(4), schedule=tabulating("i", "i", by_value=True))
    assert compiled.ir(a, b, floats(4), after="schedule").count("f64[511] = alloc()") == 2


def chained(n, out):
    for i in range(1, len(n)):
        out[i] = out[i - 1] * 0.5 + np.sqrt(np.abs(n[i] / 3))


def test_a_guessed_range_leaves_the_other_values_to_be_computed():
    n = np.array([0, -257, -256, 767, 768, 5, -(2**63), 2**63 - 1])
    agrees(chained, n, floats(8), schedule=tabulating("i", "i", by_value=True))


def test_a_large_image_gets_a_table_of_its_powers():
    def corrected(image, gamma):
        return 255 * (image / 255) ** gamma

    image = pixels(1500, 1501)
    assert "by_value=True" in steps_taken(corrected, image, 0.4)
    assert prong.jit(corrected)(image, 0.4).tobytes() == prong.jit(corrected, schedule="none")(image, 0.4).tobytes()


def test_an_array_that_every_step_makes_alike_is_made_once():
    def smoothed(u, x, steps):
        for _ in range(steps):
            w = np.sqrt(x * x + 1) / 3
            u[1:] += w[1:] * u[:-1] / 9 - w[:-1]
        return u

    arguments = floats(30000), floats(30000), 50
    assert "s.tabulate(" in steps_taken(smoothed, *arguments)
    agrees(smoothed, *arguments)


def box_sums(a, r):
    out = np.zeros(a.shape, np.int64)
    for y in range(r, a.shape[0] - r):
        for x in range(r, a.shape[1] - r):
            total = x
            for j in range(y - r, y + r + 1):
                for i in range(x - r, x + r + 1):
                    total += int(a[j, i])
            out[y, x] = total
    return out


@pytest.mark.parametrize("r", [0, 1, 4, 30])
def test_a_sliding_window_gives_the_same_sums(r):
    agrees(box_sums, pixels(13, 37), r, schedule=lambda s: s.slide(s.loop("x"), s.loop("j")))


def disparities(left, right, most):
    out = np.zeros(left.shape, np.int64)
    for y in range(len(left) - 4):
        for x in range(left.shape[1] - 4):
            for shift in range(min(most, x + 1)):
                cost = 0
                for dy in range(5):
                    for dx in range(5):
                        cost += abs(int(left[y + dy, x + dx]) - int(right[y + dy, x + dx - shift]))
                out[y, x] = out[y, x] * 3 % 1000 + cost
    return out


@pytest.mark.parametrize("most", [0, 3, 99])
def test_a_window_slides_past_a_ragged_loop(most):
    agrees(disparities, pixels(7, 41), pixels(7, 41), most, schedule=lambda s: s.slide(s.loop("x"), s.loop("dy")))


def test_the_mean_of_a_clipped_window_of_pixels_slides():
    def local_means(a, r):
        out = np.empty(a.shape)
        for y in range(a.shape[0]):
            for x in range(a.shape[1]):
                out[y, x] = a[max(y - r, 0) : y + r + 1, max(x - r, 0) : x + r + 1].mean()
        return out

    image = pixels(90, 131)
    assert "s.slide(" in steps_taken(local_means, image, 9)
    agrees(local_means, image, 9)


def test_a_window_that_leaves_its_array_fails_where_python_does():
    def counts(a, out):
        for x in range(len(out)):
            total = 0
            for i in range(x, x + 5):
                total += int(a[i])
            out[x] = total

    agrees(counts, pixels(21), np.zeros(21), schedule=lambda s: s.slide(s.loop("x"), s.loop("i")))


def test_a_table_too_large_for_memory_is_not_made():
    def early(out, n, steps):
        for t in range(steps):
            for i in range(n):
                out[i] += math.sqrt(i / 3) / 7 + t

    agrees(early, np.ones(10), 10**12, 10, schedule=tabulating("t", "i"))


def test_a_long_loop_that_may_never_be_reached_is_not_tabulated():
    def guarded(x, out, m):
        for t in range(9):
            for i in range(len(x)):
                if x[i] > 2:
                    total = 0.0
                    for k in range(m):
                        total += (k + i) / 3
                    out[i] += total + t

    with pytest.raises(prong.ScheduleError, match="nothing so costly"):
        prong.jit(guarded, schedule=tabulating("t", "i"))(np.zeros(9), np.zeros(9), 10**15)


def test_an_array_that_a_table_is_made_from_is_made_once():
    def decayed(k, u):
        for _ in range(100):
            w = np.cumsum(k)
            for i in range(len(u)):
                u[i] = u[i] * 0.5 + np.exp(-w[i])

    arguments = np.full(10**6, 1e-6), np.ones(10**6)
    assert "s.tabulate(" in steps_taken(decayed, *arguments)
    prong.jit(decayed)(*arguments)  # which would take hours with a scan for each entry
    np.testing.assert_allclose(arguments[1], 2 * np.exp(-np.cumsum(arguments[0])))


def test_a_fused_array_that_is_read_twice_is_computed_once():
    def products(a):
        s = a.sum(axis=1)
        for _ in (1, 2, 3):
            s = (s * 0.5) * (s + 1)
        return s

    assert (
        agrees(products, ints(9, 20) % 3, schedule=lambda s: (s.fuse_arrays(), s.done()))
        .ir(ints(9, 20), after="schedule")
        .count("read(a[")
        == 1
    )


def test_a_float_sum_does_not_slide():
    def moving(a, out):
        for x in range(len(out)):
            total = 0.0
            for i in range(x, x + 9):
                total += a[i]
            out[x] = total

    with pytest.raises(prong.ScheduleError, match="not a sum of small whole numbers"):
        prong.jit(moving, schedule=lambda s: s.slide(s.loop("x"), s.loop("i")))(floats(30), floats(21))


def ranks(a, out, start):
    for i in range(len(a)):
        count, least = 32767 - 39, 255
        for j in range(40):
            count += int(a[i] > j - start)
            least = min(least, int(np.uint8(a[i] * j)))
        out[i] = count * 1000 + least


def test_a_narrow_carry_has_room_for_its_greatest_value():
    arguments = ints(21), np.zeros(21, int), 9999
    compiled = agrees(ranks, *arguments, schedule=lambda s: s.vectorize(s.loop("i"), 16))
    assert "i32(32728), i16(255)" in compiled.ir(*arguments, after="narrow")


def interpolated(table, at, out):
    for i in range(len(at)):
        out[i] = table[at[i]] * 0.25 + table[at[i] + 1] * 0.75


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
@pytest.mark.parametrize("odd", [3, -1, -9, 8, -10])
def test_neighbours_are_gathered_together_but_at_an_edge(dtype, odd):
    at = np.arange(21) % 8
    at[11] = odd
    agrees(interpolated, np.arange(9, dtype=dtype), at, np.zeros(21), schedule=lambda s: s.vectorize(s.loop("i"), 8))


def test_the_quotient_of_two_ints_is_long_division_only_when_they_are_huge():
    def series(n, z):
        total = 0
        for k in range(1, n):
            total += (2 * k + 1) / (k * (k + 1)) * z
        return total

    text = agrees(series, 2**33 % 50, 0.5).ir(2**40, 0.5, after="simplify")
    assert not [line for line in text.splitlines() if "select(" in line and "ratio(" in line]


@pytest.mark.parametrize("n", [0, 5, 2**15, 2**17 + 9])
def test_a_long_sum_of_narrow_terms_is_made_in_blocks(n):
    def totals(a, b):
        up, down = np.int64(2**40), np.int64(0)
        for i in range(len(a)):
            up, down = up + a[i], down + b[i]
        return up, down

    arguments = np.full(n, 65535, np.uint16), np.full(n, -32768, np.int16)
    compiled = agrees(totals, *arguments, schedule=lambda s: (s.vectorize(s.loop("i"), 16), s.done()))
    assert n < 9 or "'i.blocks'" in compiled.ir(*arguments, after="narrow")
