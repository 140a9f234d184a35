"""Scratch memory is kept while calls use it, and goes back to the system when they stop."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import prong
from prong.runtime import sweeper, workspace

MIB = 2**20
LARGE = 5 * MIB  # elements


def in_the_arena(a):
    first = np.cumsum(a)
    return np.cumsum(first[::-1])[::1000].sum() + first[5]


def on_the_heap(a):
    ramp = np.cumsum(np.ones(int(a[0]) * len(a)))
    return ramp[int(a[1])]


def as_a_result(a):
    return a + 1


def depth_of(n):
    return 0.0 if n == 0 else np.sqrt(depth_of(n - 1) + n)


def on_the_stack(a):
    return depth_of(len(a) // 4)


@pytest.fixture
def by_hand():
    """No thread sweeps, and no workspace is left from other tests."""
    while sweeper.STATE.is_running:
        time.sleep(0.05)
    sweeper.STATE.is_running = True
    workspace.IDLE.clear()
    workspace._ALL.clear()
    yield
    sweeper.STATE.is_running = False


@pytest.mark.usefixtures("by_hand")
def test_an_arena_lasts_while_it_is_needed_and_then_shrinks():
    compiled, large = prong.jit(in_the_arena), np.ones(LARGE)
    want, small = compiled(large), in_the_arena(large[:1000])
    (kept,) = workspace.IDLE
    memory = kept._memory
    for _ in range(3):
        assert sweeper.sweep()
        assert [compiled(large), compiled(large[:1000]), kept._memory is memory] == [want, small, True]
    for _ in range(2):
        assert sweeper.sweep()
        compiled(large[:1000])
    assert kept.capacity < MIB
    assert not sweeper.sweep()
    assert compiled(large) == want


@pytest.mark.usefixtures("by_hand")
@pytest.mark.parametrize("most_kept", [-1, 2**30])
def test_a_dropped_workspace_that_a_traceback_holds_needs_no_sweep(most_kept, monkeypatch):
    monkeypatch.setattr(workspace, "_MOST_KEPT", most_kept)
    workspace.give_back(held := workspace.borrow())
    assert [workspace._sweep(), workspace._sweep(), held in workspace.IDLE] == [False, False, False]


@pytest.mark.usefixtures("by_hand")
@pytest.mark.parametrize("function", [in_the_arena, on_the_heap])
def test_sweeps_do_not_disturb_calls_in_progress(function):
    compiled = prong.jit(function)

    def call_often(length):
        a = np.ones(length)
        return {compiled(a) for _ in range(50)} == {function(a)}

    with ThreadPoolExecutor(3) as executor:
        calls = [executor.submit(call_often, length) for length in (1000, 300_000, 30_000, 100_000)]
        while not all(call.done() for call in calls):
            sweeper.sweep()
            time.sleep(0)
    assert all(call.result() for call in calls)


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def each_kind_goes_back():
    sys.setrecursionlimit(10**7)
    sweeper._SECONDS = 0.05
    large = np.ones(LARGE)
    for function in (in_the_arena, on_the_heap, as_a_result, on_the_stack):
        compiled = prong.jit(function)
        compiled(large[:1000])
        before = resident_bytes()
        for _ in range(2):  # by then it enters natively, and `malloc` has learnt to keep large blocks
            compiled(large)
            assert sweeper.STATE.is_running, function
            while sweeper.STATE.is_running:
                time.sleep(0.02)
            assert resident_bytes() - before < 10 * MIB, function
            compiled(large[:1000])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_idle_program_gives_it_back_and_has_no_sweeper():
    subprocess.run([sys.executable, __file__], check=True, timeout=120)


if __name__ == "__main__":
    each_kind_goes_back()
