"""The steps that rebuild a nest or a sequence of loops keep the answer, and refuse what they cannot keep."""

import mmap
import re
from contextlib import suppress

import numpy as np
import pytest

import prong
from conformance.inputs import floats, ints
from support import agrees, small_grains, threads

EXTENTS = [(0, 20), (20, 0), (1, 1), (2, 19), (37, 29)]


def two_stencils(a, b):
    t = np.zeros_like(a)
    for i in range(1, len(a) - 1):
        for j in range(a.shape[1]):
            t[i, j] = a[i - 1, j] - a[i + 1, j]
    for k in range(len(a)):
        for j in range(a.shape[1]):
            b[k, j] = t[max(k - 2, 0), j] + t[min(k + 1, len(a) - 1), j]


def smoothed_in_place(a, b):
    t = np.empty_like(a)
    for i in range(len(a)):
        for j in range(a.shape[1]):
            t[i, j] = a[i, j] * b[i, j]
    for k in range(1, len(a) - 1):
        for j in range(a.shape[1]):
            a[k, j] = t[k - 1, j] - t[k + 1, j]


def row_sums(a, b):
    t, total = np.empty(len(a), np.int64), np.int64(0)
    for i in range(len(a)):
        t[i] = a[i].sum()
    for k in range(len(a) - 3):
        total += t[k] * t[k + 3]
    return total


def histogram(a, b):
    for i in range(len(a)):
        for j in range(a.shape[1]):
            if a[i, j] > -20:
                b[a[i, j] % len(a), j] += a[i, j]


def scatter(a, b):
    for i in range(len(a)):
        for j in range(1, a.shape[1]):
            b[a[i, j] % len(a), j] = b[i, 0] + j


def sweep(a, b):
    for i in range(1, len(a) - 1):
        for j in range(1, a.shape[1] - 1):
            b[i, j] = (b[i - 1, j + 1] + b[i, j - 1] + b[i + 1, j - 1] + a[i, j]) % 101


def columns(a, b):
    r = np.zeros(a.shape[1], np.int64)
    for j in range(a.shape[1]):
        total, most = np.int64(j), np.int64(-7)
        for i in range(len(a)):
            total += a[i, j]
            most = max(most, b[i, j])
        r[j] = total * most
    return r


def pairs(a, b):
    r = np.zeros((len(a), len(b)), np.int64)
    for i in range(len(a)):
        for j in range(len(b)):
            for k in range(1, a.shape[1]):
                r[i, j] += abs(a[i, k] - b[j, k])
    return r


def product(a, b):
    x, y, r = a / 2, b / 4, np.zeros((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            total = 1.0
            for k in range(a.shape[1]):
                total += x[i, k] * y[j, k]
            r[i, j] = total
    return r


def along_rows(a, b):
    for i in range(len(a)):
        for j in range(1, a.shape[1]):
            b[i, j] = (b[i, j - 1] * 3 + a[i, j]) % 101


def ragged(a, b):
    for i in range(len(a)):
        for j in range(a[i].sum() // 32, a.shape[1]):
            b[i, j] += j


def siblings(a, b):
    for i in range(len(a)):
        for j in range(a.shape[1]):
            a[i, j] += 1
        for k in range(a.shape[1]):
            b[i, k] -= a[i, k]


def counts(a, b):
    for i in range(len(a)):
        for j in range(a.shape[1]):
            if a[i, j] > 30:
                b[i, 0] += a[i, j]


def with_tail(a, b):
    r = np.zeros(len(a), np.int64)
    for i in range(len(a)):
        total = np.int64(0)
        for j in range(a.shape[1]):
            total += a[i, j]
        r[i] = total // 3
    return r


def first_greatest(a, b):
    best, where = -100.0, -1
    for i in range(len(a)):
        for j in range(a.shape[1]):
            if a[i, j] // 20 * 1.0 > best:
                best, where = a[i, j] // 20 * 1.0, i * 100 + j
    return float(best), where


def loops(s, names):
    return [s.loop(name) for name in names]


def banded(rows):
    return lambda s: s.parallel(s.band(*loops(s, "ik"), rows=rows))


def streamed(s):
    tasks, across = s.stream(*loops(s, "ji"))
    s.parallel(tasks)
    s.vectorize(across)


STEPS = {
    "band": (two_stencils, lambda s: s.parallel(s.band(s.loop("t", axis=0), *loops(s, "ik"), rows=3)), "band"),
    "band-in-place": (smoothed_in_place, banded(2), "band"),
    "band-with-a-sum": (row_sums, banded(5), "band"),
    "accumulate": (histogram, lambda s: s.parallel(s.accumulate(s.loop("i"))[0]), "private-copies"),
    "arbitrate": (scatter, lambda s: [*map(s.parallel, (*s.arbitrate(s.loop("i")), s.loop("i")))], "arbitrate"),
    "skew": (sweep, lambda s: s.parallel(s.skew(*loops(s, "ij"), 3, 4)), "fork-skew"),
    "stream": (columns, streamed, "stream"),
    "transpose": (pairs, lambda s: s.vectorize(s.transpose("b", 0, s.loop("i"))), "transpose"),
    "blas": (product, lambda s: s.parallel(s.blas(*loops(s, "ijk"))), "blas"),
    "forward": (along_rows, lambda s: s.forward(s.loop("j")), "forward"),
    "version": (ragged, lambda s: s.version(s.loop("j")), "version"),
    "fuse_loops": (siblings, lambda s: s.fuse_loops(*loops(s, "jk")), "fork-fusion"),
    "promote": (counts, lambda s: (s.parallel(s.loop("i")), s.vectorize(s.loop("j"))), "promote"),
    "fission-after": (with_tail, lambda s: s.fission(s.loop("i"), after=s.loop("j")), "fork-bufferize"),
    "search-on-lanes": (first_greatest, lambda s: s.vectorize(s.loop("j"), 8), "schedule"),
}


@pytest.mark.parametrize("extents", EXTENTS, ids=str)
@pytest.mark.parametrize("step", STEPS)
def test_keeps_the_answer(step, extents):
    function, schedule, _ = STEPS[step]

    def where_it_applies(s):
        with suppress(*[prong.ScheduleError] * (min(extents) < 3)):  # what it works on may have folded away
            schedule(s)

    with threads(3), small_grains():
        agrees(function, ints(*extents), ints(*extents, seed=1), schedule=where_it_applies)


@pytest.mark.parametrize("step", STEPS)
def test_counts_its_rewrites_and_can_be_replayed(step):
    function, schedule, transform = STEPS[step]
    args = ints(70, 45), ints(70, 45)
    compiled = prong.jit(function, schedule=schedule)
    report = compiled.explain(*args)
    assert report.to_dict()["passes"][transform]["rewrites"] > 0
    exec(report.schedule, namespace := {})
    assert prong.jit(function, schedule=namespace["schedule"]).source(*args) == compiled.source(*args)


def through_a_result(a, b):
    t = np.empty(len(a), np.int64)
    for h in range(len(a)):
        a[h, 0] += 1
    for i in range(len(a)):
        t[i] = a[i, 0] * 2
    for k in range(len(a) - 1):
        b[k, 0] = t[k] + t[k + 1]


def mirrored(a, b):
    a[:] = a[::-1] + b


def returned(a, b):
    t = np.empty(len(a), np.int64)
    for i in range(len(a)):
        t[i] = a[i, 0]
    for k in range(len(a) - 1):
        b[k, 0] = t[k + 1] + t[k]
    return t


def normalized(a, b):
    total = 0
    for i in range(len(a)):
        total += a[i, 0]
    for k in range(len(a)):
        b[k, 0] = total


def ranked(a, b):
    for i in range(len(a)):
        b[a[i, 0] % 5, 0] += 1
        a[i, 1] = b[a[i, 0] % 5, 0]


def improved(a, b):
    for i in range(len(a)):
        if b[a[i, 0] % 5, 0] < a[i, 1]:
            b[a[i, 0] % 5, 0] = i


def by_logarithm(a, b):
    for i in range(len(a)):
        b[int(np.log(abs(a[i, 0]) + 1.0)), 0] = i


def far_right(a, b):
    for i in range(1, len(a)):
        for j in range(1, a.shape[1] - 3):
            b[i, j] = b[i, j - 1] + b[i - 1, j + 3]


def horner(a, b):
    for j in range(a.shape[1]):
        x = np.int64(0)
        for i in range(len(a)):
            x = x * 3 + a[i, j]
        b[0, j] = x


def sometimes(a, b):
    for i in range(1, len(a)):
        if a[i, 0] > 0:
            b[i, 0] = b[i - 1, 0] + 1


REFUSALS = {
    "band-halo-of-a-result": (through_a_result, lambda s: s.band(*loops(s, "hik"), rows=4), "need another's rows"),
    "band-mirrored": (mirrored, lambda s: (s.fuse_arrays(), s.band(s.loop("a", axis=0), rows=4)), "row by row"),
    "band-returned": (returned, banded(4), "`t` is used afterwards"),
    "band-reduction": (normalized, banded(4), "final value of a reduction"),
    "band-nested": (sweep, lambda s: s.band(*loops(s, "ij")), "do not follow one another"),
    "band-marked": (row_sums, lambda s: (s.parallel(s.loop("i")), s.band(*loops(s, "ik"))), "already on threads"),
    "band-rows": (row_sums, banded(0), "number of rows must be"),
    "accumulate-read": (ranked, lambda s: s.accumulate(s.loop("i")), "more with `b` than accumulate"),
    "accumulate-free": (siblings, lambda s: s.accumulate(s.loop("i")), "free already"),
    "arbitrate-guard": (improved, lambda s: s.arbitrate(s.loop("i")), "depends on what the loop writes"),
    "arbitrate-scalar": (horner, lambda s: s.arbitrate(s.loop("i")), "needs `x` from the one before"),
    "skew-steep": (far_right, lambda s: s.skew(*loops(s, "ij")), "writes `b`"),
    "skew-imperfect": (siblings, lambda s: s.skew(*loops(s, "ij")), "does more than run"),
    "stream": (sweep, lambda s: s.stream(*loops(s, "ij")), "writes `b`"),
    "transpose-written": (sweep, lambda s: s.transpose("b", 0, s.loop("i")), "fixed while it runs"),
    "transpose-axis": (pairs, lambda s: s.transpose("b", 2, s.loop("i")), "has 2 axes"),
    "blas": (pairs, lambda s: s.blas(*loops(s, "ijk")), "not one sum of the products"),
    "forward": (sometimes, lambda s: s.forward(s.loop("i")), "surely wrote"),
    "version": (sweep, lambda s: s.version(s.loop("j")), "checks no index"),
    "fuse_loops": (along_rows, lambda s: s.fuse_loops(s.loop("j")), "cannot be merged freely"),
    "fission-after": (siblings, lambda s: s.fission(s.loop("j"), after=s.loop("k")), "not directly inside"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_is_refused(name):
    function, schedule, pattern = REFUSALS[name]
    with pytest.raises(prong.ScheduleError) as refusal:
        prong.jit(function, schedule=schedule)(ints(40, 30), ints(40, 30))
    assert re.search(pattern, str(refusal.value)), str(refusal.value)


def test_a_float_may_choose_the_place_unless_it_rounds_freely():
    def schedule(s):
        s.arbitrate(s.loop("i"))

    agrees(by_logarithm, ints(40, 30), ints(40, 30), schedule=schedule)
    with pytest.raises(prong.ScheduleError, match="how a float is rounded"):
        prong.jit(by_logarithm, schedule=schedule, fp="fast")(ints(40, 30), ints(40, 30))


def test_a_halo_is_computed_from_rows_that_no_band_has_overwritten():
    def relax(a):
        t = np.exp(a * 0) + a
        a[1:-1] = t[:-2] + t[2:]

    args = (ints(300, 40).astype(float),)
    assert "s.band(" in agrees(relax, *args).explain(*args).schedule


def test_two_arrays_in_place_have_the_old_rows_that_the_wider_stencil_needs():
    def relax(a, b):
        t = np.exp(a[2:-2] * 0) + a[1:-3] - a[3:-1] + b[:-4] - b[4:]
        u = t[1:] + t[:-1]
        a[2:-3] = u
        b[2:-3] = u + 1

    def schedule(s):
        s.fuse_arrays()
        s.band(*(s.loop(name) for name in s.loop_names if name.endswith("[0]")), rows=12)

    agrees(relax, ints(50, 20).astype(float), ints(50, 20, seed=1).astype(float), schedule=schedule)


def test_lanes_test_that_an_array_is_bound_before_they_read_it():
    def first(a, i, x):
        if x > 0:
            row = a[i]
        return row[0]

    def firsts(a, x, out):
        for i in range(len(x)):
            out[i] = first(a, i, x[i])

    x = np.where(np.arange(40) == 21, -1.0, 1.0)
    agrees(firsts, floats(40, 20), x, floats(40), schedule=lambda s: s.vectorize(s.loop("i")))


def test_a_sum_stays_accurate_in_a_band_with_an_exact_loop():
    def total(a):
        t, count = np.exp(a), 0
        for i in range(len(a) - 1):
            for j in range(a.shape[1]):
                count += 1 if t[i + 1, j] > 0 else 0
        return (t[1:] * t[:-1]).sum(), count

    a, compiled = np.full((100_000, 20), 0.1, np.float32), prong.jit(total, fp="exact")
    assert "s.band(" in compiled.explain(a).schedule
    assert compiled(a) == (pytest.approx(99_999 * 20 * np.exp(0.2), rel=1e-6), 99_999 * 20)


def test_every_axis_of_a_new_copy_has_a_name_at_once():
    def schedule(s):
        s.band(*loops(s, "ik"), rows=4)
        s.vectorize(s.loop("a.edges", axis=2))

    agrees(smoothed_in_place, ints(40, 30), ints(40, 30), schedule=schedule)


def test_an_update_that_rounds_the_element_is_no_accumulation():
    def narrow(h, keys):
        for i in range(len(keys)):
            h[keys[i]] = np.float32(h[keys[i]]) + np.float64(0)

    with small_grains():
        agrees(narrow, floats(20), np.arange(2000) % 20)


def test_a_recurrence_down_columns_is_streamed_in_order():
    with small_grains():
        agrees(horner, ints(40, 30), ints(40, 30), schedule=lambda s: s.stream(*loops(s, "ji")))


def test_private_copies_write_no_element_that_the_loop_does_not():
    def count(h, other, keys, steps):
        for _ in range(steps):
            h, other = other, h
        for i in range(len(keys)):
            if keys[i] < 0:
                h[keys[i]] += 1

    protected, keys = np.frombuffer(mmap.mmap(-1, 160, access=mmap.ACCESS_READ), np.int64), np.arange(2000) % 20
    with small_grains():
        prong.jit(count, schedule=lambda s: s.accumulate(s.loop("i")))(protected, ints(20), keys, 2)
    assert not protected.any()


def test_private_copies_keep_the_sign_of_a_zero():
    def add(h, keys, terms):
        for i in range(len(keys)):
            h[keys[i]] += terms[i]

    keys = np.arange(2000) % 19
    with small_grains():
        agrees(
            add, np.full(20, -0.0), keys, np.where(keys % 2, 0.0, -0.0), schedule=lambda s: s.accumulate(s.loop("i"))
        )


def sparse_rows(starts, values):
    out = np.zeros(len(starts) - 1)
    for row in range(len(out)):
        for k in range(starts[row], starts[row + 1]):
            out[row] += values[k]
    return out


@pytest.mark.parametrize("starts", [[0, 3, 3, 40], [-5, 2, 40], [0, 41], [2**62, -(2**62)], [2**63 - 2, 2**63 - 1]])
def test_rows_with_bounds_of_64_bits_are_versioned(starts):
    args = np.array(starts), np.arange(40.0)
    assert "s.version(" in agrees(sparse_rows, *args).explain(*args).schedule
