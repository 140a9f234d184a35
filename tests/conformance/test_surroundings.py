"""What a result alone does not show: the arrays after an error, the caller's settings, other calls and threads."""

import math
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import prong


def withdraw(balances, amounts):
    for i in range(len(amounts)):
        if amounts[i] < 0:
            raise ValueError("negative amount")
    for i in range(len(amounts)):
        balances[i] -= amounts[i]


def compute_aside_then_commit(state, inputs):
    fresh = np.empty(len(state))
    for i in range(len(state)):
        fresh[i] = math.sqrt(inputs[i])
    state[:] = fresh


def assignment_with_a_bad_index_writes_nothing(state, inputs):
    state[np.where(inputs < 0, 1000, np.arange(len(state)))] = 5


def note_the_place_then_raise(status, inputs):
    for i in range(len(inputs)):
        if inputs[i] < 0:
            status[0] = i
            raise ValueError("negative")


def state_after_the_error(function):
    arrays = np.full(10, 100.0), np.array([4.0] * 8 + [-1.0, 4.0])
    with pytest.raises((ValueError, IndexError)) as raised:
        function(*arrays)
    return raised.type, [a.tolist() for a in arrays]


@pytest.mark.parametrize(
    "function",
    [withdraw, compute_aside_then_commit, assignment_with_a_bad_index_writes_nothing, note_the_place_then_raise],
)
def test_an_error_leaves_the_arrays_as_python_does(function):
    assert state_after_the_error(prong.jit(function)) == state_after_the_error(function)


def test_the_callers_errstate_is_honoured():
    reciprocal = prong.jit(lambda a: 1 / a)
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        reciprocal(np.zeros(3))


def squared_norms(x):
    return (x * x).sum(axis=1)


@pytest.mark.parametrize("fp", [None, "reorder", "exact"])
def test_the_bits_do_not_depend_on_earlier_calls(fp):
    random = np.random.default_rng(0)
    points = random.random((1000, 3))
    fresh, used = (prong.jit(squared_norms, fp=fp, cache=False) for _ in range(2))
    for width in 2, 4, 5, 6, 7:
        used(random.random((1000, width)))
    assert fresh(points).tobytes() == used(points).tobytes()


ONE_LARGE_CALL = """
import gc, time
import numpy as np
import prong

def resident_mb():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) / 256

def two_scans(a):
    first = np.cumsum(a)
    return np.cumsum(first[::-1])[::1000].sum() + first[5]

compiled, large = prong.jit(two_scans), np.ones(50_000_000)
compiled(large[:1000])
before = resident_mb()
compiled(large)
time.sleep(3)
compiled(large[:1000])
del compiled
gc.collect()
print(resident_mb() - before)
"""


def test_the_scratch_memory_of_a_large_call_is_given_back():
    """In a process of its own, where no other test has left any."""
    assert float(subprocess.check_output([sys.executable, "-c", ONE_LARGE_CALL])) <= 300


def wait_then_sum(flag, data):
    while flag[0] == 0:
        pass
    return data.sum()


def work_until_stopped(flag, data):
    while flag[0] == 0:
        data[0] += 1


@pytest.mark.parametrize("function", [wait_then_sum, work_until_stopped])
def test_a_loop_waits_for_a_flag_that_another_thread_sets(function):
    compiled, flag, data = prong.jit(function), np.zeros(1), np.zeros(3)
    compiled(flag + 1, data)
    thread = threading.Thread(target=compiled, args=(flag, data), daemon=True)
    thread.start()
    time.sleep(0.5)
    assert thread.is_alive(), "it returned before the flag was set"
    flag[0] = 1
    thread.join(30)
    assert not thread.is_alive(), "it never saw the flag"
