"""Callees in the text IR, the verifier, the interpreter, reports and schedules."""

import re

import numpy as np
import pytest

import prong
from compiler.frontend.recursion import programs as p
from compiler.frontend.recursion import test_programs as cases
from conformance.oracle import mismatch, outcome
from prong.compiler.ir.dot import draw
from prong.compiler.ir.interpreter import interpret
from prong.compiler.ir.parser import ParseError, parse_function
from prong.compiler.ir.printer import print_function
from prong.debug import first_broken_pass
from prong.runtime import routines
from support import clone

FLOATS = np.random.default_rng(0).random(20)
TEXT = """version(2)

def reverse(a: f64[n]):
    a1: f64[n] = call(a, 0, n, function='swap_ends', updates=1)
    return []

def swap_ends(a: f64[n]):
    if n > 1:
        x = read(a[0])
        y = read(a[n - 1])
        a1 = write(a[0], y)
        a2 = write(a1[n - 1], x)
        a3: f64[n] = call(a2, 8, n - 2, function='swap_ends', updates=1)
    return []
"""


@pytest.mark.parametrize(
    "case",
    [
        (p.quicksort_slices, FLOATS),
        (p.merge_sort, FLOATS),
        (p.queens, 4),
        (cases.writes_a_returned_view, FLOATS, 3),
        (cases.reads_before_the_call_writes, FLOATS),
        (cases.alternates, FLOATS, FLOATS * 2, 3),
        (cases.keeps_the_last, 4),
    ],
    ids=lambda case: case[0].__name__,
)
def test_every_stage_runs_right_and_round_trips(case):
    function, *args = case
    want_args = clone(args)
    want, _ = outcome(function, want_args)

    def is_right(got, error, got_args):
        return not error and not mismatch(want, want_args, got, got_args, True)

    assert first_broken_pass(function, lambda: clone(args), is_right) is None
    compiled = prong.jit(function)
    for after in ("frontend", "mem-sep"):
        text = compiled.ir(*args, after=after)
        assert print_function(parse_function(text)) == text


def test_text_with_several_functions():
    function, a = parse_function(TEXT), np.arange(5.0)
    interpret(function, [5, a], routines.run)
    assert a.tolist() == [4, 3, 2, 1, 0]
    assert "return from swap_ends" in draw(function)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("n, function='swap_ends'", "n, function='reverse'", "the name of one of the functions after the first"),
        ("call(a, 0, n,", "call(a, n,", "takes its arrays, then an i64 offset for each"),
        ("call(a, 0, n,", "call(a, 0, 1.0,", "takes its arrays, then an i64 offset for each"),
        ("n, function='swap_ends', updates=1", "n, function='swap_ends', updates=2", "counts leading arrays"),
        ("n, function='swap_ends', updates=1", "n, function='swap_ends'", "the successors of what it updates"),
        ("call(a, 0, n,", "call(a, 0, n, borrows=(1,),", "gives positions of arrays"),
        ("    if n > 1:", "    assume(n > 0)\n    if n > 1:", "only the first function can assume"),
        ("def swap_ends", "def reverse", "`reverse` is already defined"),
    ],
)
def test_malformed_calls(old, new, cause):
    with pytest.raises(ParseError, match=cause):
        parse_function(TEXT.replace(old, new))


def loops_of(report):
    return {loop["name"]: loop for loop in report.to_dict()["loops"]}


def test_the_report_shows_a_callee_and_its_schedule_replays():
    args = np.ones((33, 33)), 2
    compiled = prong.jit(p.multigrid)
    report = compiled.explain(*args)
    assert any(loop["parallel"] for name, loop in loops_of(report).items() if name.startswith("v_cycle."))
    assert re.search(r"\^ v_cycle\.\S+: threads", str(report))
    exec(report.schedule, names := {})
    assert prong.jit(p.multigrid, schedule=names["schedule"]).source(*args) == compiled.source(*args)


def test_a_schedule_reaches_a_callee():
    with pytest.raises(prong.ScheduleError, match="the loop `j` cannot run on threads"):
        prong.jit(p.quicksort, schedule=lambda s: s.parallel(s.loop("j")))(FLOATS.copy(), 0, 19)
    report = prong.jit(p.merge_sort, schedule="none").explain(FLOATS)
    assert not any(loop["parallel"] or loop["lanes"] > 1 for loop in loops_of(report).values())


def test_each_callee_has_its_own_chains():
    report = prong.jit(p.stockham).explain(FLOATS, FLOATS.copy(), 16, 1)
    assert report.to_dict()["memory_chains"] == [["data"], ["spare"]] * 2
