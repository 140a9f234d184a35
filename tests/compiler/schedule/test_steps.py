"""Every step keeps the answer, on awkward extents and with a branch in the body, and counts its rewrite."""

import numpy as np
import pytest

import prong
from conformance.inputs import ints
from support import agrees, threads

EXTENTS = [(0, 5), (5, 0), (1, 1), (13, 31), (70, 45), (97, 1)]


def grid(a, b):
    total = 0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            if a[i, j] > 0:
                b[i, j] = a[i, j] * 2 + j
                total += a[i, j]
    return total


def triangle(a, b):
    for i in range(min(a.shape[0], a.shape[1])):
        for j in range(i):
            if a[i, j] > 0:
                b[i, j] += a[i, j]
    for p in range(a.shape[0]):
        for q in range(p // 2, a.shape[1]):
            if a[p, q] < 0:
                b[p, q] -= p


def cube(a, b):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            for k in range(a.shape[1]):
                if a[i, k] > 0:
                    b[i, j] += a[i, k] * j


def two_passes(a, b):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            if a[i, j] > 0:
                b[i, j] = a[i, j]
    for k in range(a.shape[0]):
        for m in range(a.shape[1]):
            a[k, m] = b[k, m] + b[max(k - 1, 0), m]


def recurrence(a, b):
    for i in range(1, a.shape[0]):
        row = a[i] * 3
        x = row.sum() if i % 2 else row.sum() - 1
        y = x + b[i - 1].sum() % 7
        b[i] = row + y


def two_results(a, b):
    total = 0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            if a[i, j] > 0:
                total += a[i, j]
                b[i, j] = 1
    return total


def stencil(a, b):
    t = np.where(a > 0, a * a, 1)
    b[1:-1] = t[:-2] + t[2:] * t[1:-1]


def clamped(a, b):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            if j > 0:
                b[i, j] = a[i, j - 1] + a[i, min(j + 2, a.shape[1] - 1)]


def scratch(a, b):
    t = np.empty(a.shape[1], np.int64)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            t[j] = a[i, j] if a[i, j] > 0 else j
        b[i] = t[::-1]


def tally(a, b):
    for i in range(a.shape[0]):
        total = 0
        for j in range(a.shape[1]):
            if a[i, j] > 0:
                total += int(a[i, j])
        b[total % len(b)] += 1


def tiled(s):
    rows, _ = s.tile(s.loop("i"), 8)
    _, columns = s.tile(s.loop("j"), 16)
    s.parallel(rows)
    s.vectorize(columns)


def chunked(s):
    s.parallel(s.chunk(s.loop("i"), 3)[0])


def blocked(s):
    io, ii = s.tile(s.loop("i"), 4)
    jo, ji = s.tile(s.loop("j"), 8)
    s.reorder(jo, io, ji, s.loop("k"), ii)
    s.parallel(jo)
    s.vectorize(ji, 8)
    s.unroll(ii)


def both_triangles(s):
    s.interchange(s.loop("i"), s.loop("j"))
    s.interchange(s.loop("q"), s.loop("p"))
    s.vectorize(s.loop("i"))


def collapsed(s):
    both = s.collapse(s.loop("i"), s.loop("j"))
    s.parallel(both)
    s.vectorize(both)


def cut(s):
    s.parallel(s.fission(s.loop("i"), before="y")[0])


def extended(s):
    s.extend(s.loop("j"), 8)
    s.vectorize(s.loop("j"), 8)


def by_rows(s):
    rows, _ = s.tile(s.loop("b", axis=0), 8)
    s.materialize("t", at=rows)
    s.parallel(rows)


def private(s):
    s.privatize(s.loop("i"), "t")
    s.parallel(s.loop("i"))


STEPS = {
    "tile": (grid, tiled, ["fork-chunk", "clean-monoid-reduces"]),
    "chunk": (grid, chunked, ["fork-chunk"]),
    "interchange": (grid, lambda s: s.interchange(s.loop("i"), s.loop("j")), ["fork-interchange"]),
    "interchange-triangular": (triangle, both_triangles, ["fork-interchange"]),
    "reorder": (cube, blocked, ["fork-interchange", "fork-unroll"]),
    "collapse": (grid, collapsed, ["fork-coalesce", "fork-dim-merge"]),
    "fuse": (two_passes, lambda s: s.fuse(s.loop("i"), s.loop("k")), ["fork-fusion"]),
    "fission-before": (recurrence, cut, ["fork-bufferize"]),
    "fission-by-results": (two_results, lambda s: s.fission(s.loop("i")), ["fork-fission"]),
    "unroll": (grid, lambda s: s.unroll(s.loop("j"), 3), ["fork-unroll"]),
    "unroll-outer": (grid, lambda s: s.unroll(s.loop("i"), 4), ["fork-unroll"]),
    "extend": (grid, extended, ["fork-extend"]),
    "parallel": (grid, lambda s: s.parallel(s.loop("j")), []),
    "serial": (grid, lambda s: s.serial(s.loop("i")), []),
    "vectorize-outer": (grid, lambda s: s.vectorize(s.loop("i"), 4), []),
    "vectorize-divergent": (triangle, lambda s: s.vectorize(s.loop("p"), 8), []),
    "inline": (stencil, lambda s: s.inline("t"), ["fork-fusion", "fork-split"]),
    "materialize": (stencil, lambda s: s.materialize("t"), []),
    "materialize-at": (stencil, by_rows, ["fork-fusion"]),
    "pack": (clamped, lambda s: s.vectorize(s.pack("a", at=s.tile(s.loop("i"), 8)[0])), ["pack"]),
    "extract": (tally, lambda s: s.parallel(s.extract(s.loop("i"))[0]), ["fork-fission", "fork-bufferize"]),
    "peel": (clamped, lambda s: s.peel(s.loop("j")), ["fork-peel"]),
    "privatize": (scratch, private, ["privatize"]),
}


@pytest.mark.parametrize("extents", EXTENTS, ids=str)
@pytest.mark.parametrize("step", STEPS)
def test_keeps_the_answer(step, extents):
    function, schedule, _ = STEPS[step]
    with threads(3):
        agrees(function, ints(*extents), ints(*extents, seed=1), schedule=schedule)


@pytest.mark.parametrize("step", STEPS)
def test_counts_its_rewrites_and_can_be_replayed(step):
    function, schedule, transforms = STEPS[step]
    args = ints(70, 45), ints(70, 45)
    compiled = prong.jit(function, schedule=schedule)
    report = compiled.explain(*args)
    assert all(report.to_dict()["passes"][name]["rewrites"] > 0 for name in transforms)
    namespace = {}
    exec(report.schedule, namespace)
    assert prong.jit(function, schedule=namespace["schedule"]).source(*args) == compiled.source(*args)


def loops_of(function, schedule):
    report = prong.jit(function, schedule=schedule).explain(ints(70, 45), ints(70, 45)).to_dict()
    return {loop["name"]: (loop["depth"], loop["parallel"], loop["lanes"]) for loop in report["loops"]}


def test_a_touched_nest_is_left_as_the_schedule_has_it():
    assert loops_of(grid, lambda s: s.vectorize(s.loop("i"), 4)) == {"i": (0, False, 4), "j": (1, False, 1)}
    assert loops_of(grid, lambda s: s.interchange(s.loop("i"), s.loop("j"))) == {"j": (0, False, 1), "i": (1, False, 1)}


def test_other_nests_are_scheduled_automatically():
    loops = loops_of(triangle, lambda s: s.serial(s.loop("i")))
    assert loops["i"] == (0, False, 1) and loops["p"][1]


def test_none_is_serial():
    assert loops_of(grid, "none") == {"i": (0, False, 1), "j": (1, False, 1)}


def test_inline_and_materialize_decide_the_storage():
    args = ints(700, 45), ints(700, 45)
    sizes = [
        prong.jit(stencil, schedule=schedule).explain(*args).to_dict()["arena_bytes"]
        for schedule in (STEPS["inline"][1], by_rows, STEPS["materialize"][1])
    ]
    assert sizes[0] == 0 < sizes[1] <= prong.get_num_threads() * 11 * 45 * 8 and sizes[2] == 700 * 45 * 8


def test_overlapping_arguments_run_without_the_schedule():
    a = ints(40, 30)
    compiled = agrees(grid, a[1:], a[:-1], schedule=tiled)
    assert "schedule was not applied" in str(compiled.explain(a[1:], a[:-1]))
