"""Large results reuse the memory of dropped ones, and are ordinary arrays all the same."""

import contextvars
import ctypes
import pickle
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from ctypes import PYFUNCTYPE, c_char_p, c_int64, c_void_p, py_object

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

import prong
from prong.runtime import result_pool
from prong.runtime.result_pool import HANDLER_NAME, LEAST_BYTES, MOST_BLOCKS, MOST_BYTES, MOST_SECONDS
from prong.target import cpython

MIB = 2**20
LARGE = MIB // 4  # elements


@prong.jit
def ramp(n, start):
    return np.arange(n) + start


def block(size):
    return result_pool.new_array([size], np.dtype(np.uint8), size)


def kept():
    return PYFUNCTYPE(c_int64)(result_pool.address("prong_result_pool_kept"))()


def trim(most_blocks, seconds_from_now=0):
    now = int(time.time()) + seconds_from_now
    PYFUNCTYPE(None, c_int64, c_int64)(result_pool.address("prong_result_pool_trim"))(most_blocks, now)


@pytest.fixture(autouse=True)
def _no_history():
    for _ in range(MOST_BLOCKS):
        block(MOST_BYTES + 1)
    trim(0)


def test_both_paths_reuse_a_dropped_result():
    function = prong.jit(lambda n: np.arange(n) * 2)
    for _ in range(3):  # the first call is Python's
        result = function(LARGE)
        assert kept() == 0
        assert (type(result), result.base, result.flags.owndata) == (np.ndarray, None, True)
        assert (get_handler_name(result), get_handler_name()) == (HANDLER_NAME, "default_allocator")
        assert result.ctypes.data % 64 == 0
        assert np.array_equal(result, np.arange(LARGE) * 2)
        del result
        assert kept() == 8 * LARGE


def test_small_results_are_left_to_numpy():
    assert [get_handler_name(ramp(LEAST_BYTES // 8 - 1, 0)) for _ in range(2)] == ["default_allocator"] * 2


def test_a_view_keeps_its_block():
    view = ramp(LARGE, 0)[5:]
    ramp(LARGE, 7)
    assert np.array_equal(view, np.arange(5, LARGE))


@pytest.mark.parametrize(
    ("size", "is_reused"), [(5 * MIB, True), (4 * MIB, True), (4 * MIB - 1, False), (5 * MIB + 1, False)]
)
def test_a_block_serves_about_its_size_and_a_miss_gives_it_back(size, is_reused):
    block(5 * MIB)
    array = block(size)
    assert kept() == 0
    del array
    assert kept() == (5 * MIB if is_reused else size)


def test_sizes_that_take_turns_are_all_kept():
    for _ in range(2):
        for size in (MIB, 2 * MIB, 4 * MIB):
            block(size)
    assert kept() == 7 * MIB


@pytest.mark.parametrize(
    ("size", "count", "expected"), [(MIB, 20, MOST_BLOCKS), (MOST_BYTES // 3, 5, 3), (MOST_BYTES + 1, 1, 0)]
)
def test_limits(size, count, expected):
    arrays = [block(size) for _ in range(count)]
    del arrays
    assert kept() == expected * size


def test_stale_blocks_go_back():
    block(MIB)
    trim(MOST_BLOCKS, MOST_SECONDS + 2)
    assert kept() == 0


def test_offered_pages_hold_what_is_written_next():
    for start in range(3):
        assert ramp(5 * MIB, start)[::4099].tolist() == list(range(start, start + 5 * MIB, 4099))


@pytest.mark.parametrize("length", [0, 3, LARGE + 1, 40 * LARGE])
def test_resize(length):
    array = ramp(LARGE, 1)
    array.resize(length, refcheck=False)
    assert np.array_equal(array[:LARGE], np.arange(min(length, LARGE)) + 1)
    assert not array[LARGE:].any()
    array.resize(5, refcheck=False)
    del array
    assert kept() == 0


def test_pickling():
    array = ramp(LARGE, 1)
    assert np.array_equal(pickle.loads(pickle.dumps(array)), array)
    array.__setstate__(np.arange(3).__reduce__()[2])
    assert array.tolist() == [0, 1, 2]


def test_tracemalloc_sees_live_results_alone():
    ramp(LARGE, 0)
    tracemalloc.start()
    try:
        array = ramp(LARGE, 0)
        live = tracemalloc.get_traced_memory()[0]
        del array
        assert live - tracemalloc.get_traced_memory()[0] == pytest.approx(8 * LARGE, rel=0.01)
    finally:
        tracemalloc.stop()


def test_a_refused_request_leaves_numpy_s_handler_installed():
    with pytest.raises(MemoryError):
        block(2**62)
    assert get_handler_name() == "default_allocator"


def test_a_user_s_handler_stays_in_charge():
    default = py_object.from_address(cpython.address_of("PyDataMem_DefaultHandler")).value
    original = cpython.api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)(default, b"mem_handler")
    handler = ctypes.create_string_buffer(b"mine".ljust(127, b"\0") + ctypes.string_at(original + 127, 41))
    capsule = cpython.api("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)(handler, b"mem_handler", None)

    def names():
        PYFUNCTYPE(py_object, py_object)(cpython.address_of("PyDataMem_SetHandler"))(capsule)
        return [get_handler_name(ramp(LARGE, 0)), get_handler_name(block(MIB)), get_handler_name()]

    assert contextvars.copy_context().run(names) == ["mine"] * 3


def test_threads_never_share_a_block():
    def work(start):
        return all(np.array_equal(ramp(LARGE, start)[::64], np.arange(0, LARGE, 64) + start) for _ in range(30))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


SURVIVORS = """
import ctypes, gc, os, sys
import numpy as np
from prong.runtime import result_pool

def block():
    return result_pool.new_array([5 << 20], np.dtype(float), 40 << 20)

live, late = block(), block()
live[:] = 1
block()
if os.fork() == 0:
    block()[:] = 2
    os._exit(int(live.min() != 1))
assert os.wait()[1] == 0
for name in [name for name in sys.modules if name.startswith("prong")]:
    del sys.modules[name]
del result_pool
gc.collect()
del live
"""


def test_arrays_survive_fork_the_module_and_the_interpreter():
    finished = subprocess.run([sys.executable, "-c", SURVIVORS], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
