"""A loop nest is tried out, emitted and compiled alone."""

import dataclasses

import numpy as np
import pytest

import prong
from prong.compiler.frontend.request import Request
from prong.compiler.ir.printer import print_function
from prong.compiler.pipeline import Options, compile_function
from prong.target.description import Target
from support import agrees

A = np.arange(4000.0).reshape(40, 100)


def sweeps(a):
    for i in range(1, len(a)):
        for j in range(a.shape[1] - 1):
            a[i, j] += a[i - 1, j + 1]
    for k in range(len(a)):
        a[k, 0] *= 2


def test_a_refused_trial_leaves_no_trace():
    def schedule(s):
        state, rows, columns = s._state, s.loop("i"), s.loop("j")
        s.parallel(s.loop("k"))
        before = print_function(state.function), state.source, s.loop_names
        with pytest.raises(prong.ScheduleError), state.trial(rows):
            outer, inner = s.tile(columns, 8)
            s.vectorize(inner)
            s.interchange(rows, outer)
        assert (print_function(state.function), state.source, s.loop_names) == before
        s.vectorize(columns)  # its handle was stale only inside the trial

    assert "tile" not in agrees(sweeps, A, schedule=schedule).explain(A).schedule


def test_a_trial_that_is_not_refused_is_kept():
    def schedule(s):
        with s._state.trial(s.loop("i")):
            s.vectorize(s.tile(s.loop("j"), 8)[1])

    assert "s.vectorize(s.loop('j.inner'))" in agrees(sweeps, A, schedule=schedule).explain(A).schedule


def scale_rows(a, picks):
    for i in range(len(a)):
        for j in range(a.shape[1]):
            a[i, j] *= picks[i]


def twice(a, b, picks):
    scale_rows(a, picks)
    scale_rows(b, picks)


def test_equal_kernels_are_one_module():
    def kernels(compiled, *args):
        return compiled.source(*args).count("define i32 @kernel.")

    picks = np.arange(40.0)
    assert kernels(agrees(scale_rows, A, picks), A, picks) == 1
    assert kernels(agrees(twice, A, A.copy(), picks), A, A.copy(), picks) == 1


def test_the_schedule_follows_the_target_and_not_the_machine():
    def lanes_for(target):
        request = Request(lambda a: a * 2, {"a": np.ones(1000)}, target)
        return compile_function(request, Options()).schedule.partition("lanes=")[2].partition(")")[0]

    plain = Target("x86_64-unknown-linux-gnu", "x86-64", "", 2**19, 2**34)
    targets = [dataclasses.replace(plain, features=features) for features in ("", "+avx2", "+avx2,+avx512f")]
    assert list(map(lanes_for, targets)) == ["2", "4", "8"]
