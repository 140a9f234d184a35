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


def mark_all_then_fail(status, inputs):
    for i in range(len(inputs)):
        status[i] += 1
        if inputs[i] < 0:
            status[1:] = status[:-1] * 2
            status[0] = math.sqrt(-1)


def fail_in_the_first_iteration(status, inputs):
    for i in range(len(inputs)):
        status[i] = 1
        raise ValueError("at once")
    status += 1


def _descend(status, inputs, i):
    if inputs[i] < 0:
        status[0] = i
        raise ValueError("negative")
    status[i] += 1
    _descend(status, inputs, i + 1)


def note_the_place_in_a_recursion(status, inputs):
    _descend(status, inputs, 0)


def put_writes_up_to_a_bad_index(state, inputs):
    np.put(state, np.where(inputs < 0, 1000, np.arange(len(state))), [5, 6, 7])


def state_after_the_error(function):
    arrays = np.full(10, 100.0), np.array([4.0] * 8 + [-1.0, 4.0])
    with pytest.raises((ValueError, IndexError)) as raised:
        function(*arrays)
    return raised.type, [a.tolist() for a in arrays]


@pytest.mark.parametrize(
    "function",
    [
        withdraw, compute_aside_then_commit, assignment_with_a_bad_index_writes_nothing, note_the_place_then_raise,
        mark_all_then_fail, fail_in_the_first_iteration, note_the_place_in_a_recursion, put_writes_up_to_a_bad_index,
    ],
)  # fmt: skip
def test_an_error_leaves_the_arrays_as_python_does(function):
    assert state_after_the_error(prong.jit(function)) == state_after_the_error(function)


@pytest.mark.parametrize("key", [..., 7])
def test_a_read_only_array_is_refused_before_anything_else(key):
    def assign_to_itself(a):
        a[key] = a

    (a := np.zeros(3)).flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        prong.jit(assign_to_itself)(a)


def test_perfect_cubes_have_whole_roots():
    """NumPy is no oracle here: with AVX-512, its own float32 cube root of 27 is below 3."""
    sides = np.tile(np.arange(1, 9), 4)
    assert prong.jit(lambda cells: np.cbrt(cells).astype(np.int64))(np.float32(sides**3)).tolist() == sides.tolist()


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
