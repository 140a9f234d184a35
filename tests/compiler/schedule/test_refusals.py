"""A step that might change the result, or that is malformed, says why and changes nothing."""

import re
from contextlib import suppress

import numpy as np
import pytest

import prong
from conformance.inputs import floats, ints
from support import agrees


def skewed(a):
    for i in range(1, a.shape[0]):
        for j in range(a.shape[1] - 1):
            above = a[i - 1, j + 1]
            a[i, j] = above + 1


def ahead(a):
    t = np.zeros_like(a)
    for i in range(len(a) - 1):
        t[i, 0] = a[i, 0]
    for k in range(len(a) - 1):
        a[k, 1] = t[k + 1, 0]


def backwards(a):
    for i in range(1, len(a)):
        a[i, 0] = a[i - 1, 1]
        x = a[i, 2] + a[i, 0]
        a[i, 1] = x


def running(a):
    total = 0
    for i in range(len(a)):
        a[i, 0] = total
        total += a[i, 1]


def searching(a):
    for i in range(len(a)):
        if a[i, 0] > 40:
            break
        a[i, 1] = 0


def triangular(a):
    for i in range(len(a)):
        for j in range(i):
            a[i, 0] += j * a[j, 1]


def rewritten(a):
    t = a * 2
    t[0] = 1
    u = a + t
    for i in range(len(a)):
        a[i, 0] = u[i, 1]
    return u.sum()


def leaky(a):
    t = np.zeros(a.shape[1], np.int64)
    for i in range(len(a)):
        for j in range(a.shape[1]):
            if a[i, j] > 0:
                t[j] = a[i, j]
        a[i] = t


def stale(s):
    loop = s.loop("i")
    s.tile(loop, 4)
    s.parallel(loop)


def marked_then_moved(s):
    s.parallel(s.loop("j"))
    s.interchange(s.loop("i"), s.loop("j"))


def nested_lanes(s):
    outer, inner = s.tile(s.loop("j"), 8)
    s.vectorize(outer)
    s.vectorize(inner)


I, J = "i", "j"  # noqa: E741
REFUSALS = {
    "parallel": (skewed, lambda s: s.parallel(s.loop(I)), "s.parallel.*writes `a` at line 18.*read .* line 17"),
    "vectorize": (running, lambda s: s.vectorize(s.loop(I)), "s.vectorize.*needs `total` from the one before"),
    "vectorize-twice": (skewed, nested_lanes, "already on lanes"),
    "lanes": (skewed, lambda s: s.vectorize(s.loop(J), 3), "one of 1, 2, 4"),
    "interchange": (skewed, lambda s: s.interchange(s.loop(I), s.loop(J)), "s.interchange.*`a` at line 18.* line 17"),
    "interchange-marked": (skewed, marked_then_moved, "s.interchange"),
    "reorder": (skewed, lambda s: s.reorder(s.loop(J), s.loop(I)), "s.reorder.*`a`"),
    "reorder-apart": (ahead, lambda s: s.reorder(s.loop("k"), s.loop(I)), "not in one nest"),
    "reorder-twice": (skewed, lambda s: s.reorder(s.loop(I), s.loop(I)), "twice"),
    "collapse": (triangular, lambda s: s.collapse(s.loop(I), s.loop(J)), "extent of the inner loop changes"),
    "fuse": (ahead, lambda s: s.fuse(s.loop(I), s.loop("k")), "s.fuse.*`t` at line 24.* line 26"),
    "fuse-nested": (skewed, lambda s: s.fuse(s.loop(I), s.loop(J)), "do not follow one another"),
    "fission": (backwards, lambda s: s.fission(s.loop(I), before="x"), "s.fission.*`a` at line 33.* line 31"),
    "fission-scalar": (running, lambda s: s.fission(s.loop(I), before="total"), "needs `total`"),
    "fission-groups": (running, lambda s: s.fission(s.loop(I)), "need one another"),
    "fission-unknown": (running, lambda s: s.fission(s.loop(I), before="z"), "no statement in the loop assigns `z`"),
    "tile": (skewed, lambda s: s.tile(s.loop(I), 0), "size must be a whole number, at least 1"),
    "tile-while": (searching, lambda s: s.tile(s.loop(I), 4), "not a counted loop"),
    "chunk": (skewed, lambda s: s.chunk(s.loop(I), -2), "count must be a whole number, at least 1"),
    "extend": (skewed, lambda s: s.extend(s.loop(I), 2.5), "multiple must be a whole number"),
    "unroll": (skewed, lambda s: s.unroll(s.loop(I)), "not a constant"),
    "unroll-huge": (skewed, lambda s: s.unroll(s.loop(I), 10**6), "too many"),
    "serial": (skewed, lambda s: s.serial("i"), "not a loop"),
    "peel": (skewed, lambda s: s.peel(s.loop(J)), "no boundary test"),
    "inline": (rewritten, lambda s: s.inline("t"), "`t` is written again"),
    "inline-unknown": (rewritten, lambda s: s.inline("v"), "no array named `v`; it makes t, u"),
    "materialize": (rewritten, lambda s: s.materialize("u", at=s.loop(I)), "read outside the loop"),
    "privatize": (leaky, lambda s: s.privatize(s.loop(I), "t"), "does not start by overwriting `t`"),
    "pack": (skewed, lambda s: s.pack("a", at=s.loop(I)), "does not keep to its own row of `a`"),
    "extract": (skewed, lambda s: s.extract(s.loop(I)), "free first part"),
    "promote": (skewed, lambda s: s.promote(s.loop(J)), "fixed positions"),
    "scalarize": (leaky, lambda s: s.scalarize("t"), "not a small array"),
    "place": (skewed, lambda s: s.place(s.loop(I), "tpu"), "no device"),
    "unknown-loop": (skewed, lambda s: s.loop("k"), "no loop named `k`: the loops are i, j"),
    "unknown-occurrence": (skewed, lambda s: s.loop("i", 1), "no loop named `i#1`"),
    "stale": (skewed, stale, "stale: s.tile"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_is_refused(name):
    function, schedule, pattern = REFUSALS[name]
    a = ints(40, 30)
    with pytest.raises(prong.ScheduleError) as refusal:
        prong.jit(function, schedule=schedule)(a)
    assert re.search(pattern, str(refusal.value)), str(refusal.value)
    assert np.array_equal(a, ints(40, 30))


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refused_step_leaves_the_function_whole(name):
    function, schedule, _ = REFUSALS[name]

    def forgiving(s):
        with suppress(prong.ScheduleError):
            schedule(s)

    agrees(function, ints(40, 30), schedule=forgiving)


def test_exact_arithmetic_keeps_a_float_sum_off_lanes():
    def total(a):
        s = 0.0
        for i in range(len(a)):
            s += a[i]
        return s

    with pytest.raises(prong.ScheduleError, match="written order"):
        prong.jit(total, fp="exact", schedule=lambda s: s.vectorize(s.loop("i")))(floats(100))
