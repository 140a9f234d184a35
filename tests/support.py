"""Check a compiled function against its uncompiled self."""

import copy
import ctypes
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
from numpy.lib.array_utils import byte_bounds

import prong
from conformance.oracle import kinds, leaves, mismatch, outcome, public_type

ALIGNMENT = 64
SMALL_GRAINS = {
    "analysis.cost.WORK_FOR_A_THREAD": 1,
    "passes.parallel.private_copies.WORK_FOR_A_THREAD": 20,
    "passes.parallel.private_copies._WORK_FOR_A_BYTE": 0.01,
    "passes.parallel.split_reductions._STRIP": 13,
    "passes.parallel.widening._WORK_OF_A_PIECE": 0.05,
    "passes.parallel.widening.Gpu.resident_threads": 2**11,
    "codegen.cuda.products._SHORTEST_PART": 4,
    "codegen.cuda.staging._CHUNK": 500,
    "codegen.cuda.staging._BYTES_FOR_A_THREAD": 100,
    "schedule.automatic.shared_tiles._HEIGHT": 3,
    "schedule.automatic.shared_tiles._WIDTH": 5,
    "schedule.automatic.shared_tiles._CLEARLY": 0,
    "passes.forks.streaming._PANEL": 12,
    "codegen.cpu.generate._MOST_LOOPS_IN_ONE_PIECE": 2,
    "schedule.model.planner.WORK_FOR_A_THREAD": 1,
    "schedule.model.planner._LAUNCH": 0,
}
RECKLESS_SEARCH = {
    "pipeline.SMALL_CALL": 0,
    "schedule.automatic.search._CYCLES_FOR_A_STATEMENT": 1e-9,
    "schedule.automatic.search._MOST_STATEMENTS": 700,
    "schedule.automatic.search._LEAST_PROMISE": 0,
    "schedule.automatic.search._CLEARLY": 1e9,
    "schedule.automatic.cutting._LEAST_WORK": 2,
    "schedule.automatic.cutting._SHORTEST_STRIP": 8,
    "schedule.automatic.cutting._WORDS_OF_A_STRIP": 64,
    "schedule.automatic.rows._LONG_ROW": 4,
    "schedule.automatic.rows._ROWS_FOR_LANES": 4,
}


@contextmanager
def threads(count):
    """Run the block with this many threads."""
    before = prong.get_num_threads()
    prong.set_num_threads(count)
    try:
        yield
    finally:
        prong.set_num_threads(before)


def small_grains():
    """Compile so that even small loops are shared among threads, cut into parts and panels, and emitted alone."""
    return _tuned(SMALL_GRAINS)


def reckless_search():
    """Search for the schedule of even a small call, and keep every change that is tried, whatever its price."""
    return _tuned(RECKLESS_SEARCH)


@contextmanager
def _tuned(constants):
    with ExitStack() as stack:
        for name, value in constants.items():
            stack.enter_context(patch(f"prong.compiler.{name}", value))
        yield


def outermost(array):
    """The last array among the bases of a view; `as_strided` puts an object that is no array in between."""
    base = array
    while (base := getattr(base, "base", None)) is not None:
        if isinstance(base, np.ndarray):
            array = base
    return array


def copy_memory(array):
    """A flat copy of the memory that `array` spans, at the same alignment."""
    low, high = byte_bounds(array)
    storage = bytearray(high - low + ALIGNMENT)
    shift = (low - np.frombuffer(storage, np.uint8).ctypes.data) % ALIGNMENT
    storage[shift : shift + high - low] = ctypes.string_at(low, high - low)
    return np.frombuffer(storage, array.dtype, (high - low) // array.itemsize, shift)


def clone(args):
    """A deep copy in which arrays keep their strides, alignment, write protection and overlap with each other."""
    memories, copies = {}, {}
    for array in leaves(args):
        if type(array) is not np.ndarray or array.dtype.hasobject:
            continue
        if array.size:
            whole = outermost(array)
            if id(whole) not in memories:
                memories[id(whole)] = copy_memory(whole)
            offset = array.ctypes.data - byte_bounds(whole)[0]
            twin = np.ndarray(array.shape, array.dtype, memories[id(whole)], offset, array.strides)
        else:
            twin = np.empty_like(array)
        twin.flags.writeable = array.flags.writeable
        copies[id(array)] = twin
    return copy.deepcopy(args, copies)


def agrees(function, *args, rounding=False, **jit_options):
    """Assert that compiling changes no result, write, view or exception type; give the compiled function.

    `args` are left untouched. With `rounding`, floats may differ by rounding; else they match exactly.
    """
    __tracebackhide__ = True
    compiled, want_args = prong.jit(function, **jit_options), clone(args)
    want, want_error = outcome(function, want_args)
    for _ in range(2):  # the first call is dispatched in Python, and the second by its native entry
        _check_call(compiled, clone(args), want, want_error, want_args, rounding)
    return compiled


def _check_call(compiled, got_args, want, want_error, want_args, rounding):
    __tracebackhide__ = True
    got, got_error = outcome(compiled, got_args)
    if got_error:
        if isinstance(got_error, prong.CompileError) or not want_error:
            raise got_error
        if not isinstance(got_error, public_type(want_error)):
            raise AssertionError(f"wanted {want_error!r}, got {got_error!r}") from got_error
        return
    assert not want_error, f"wanted {want_error!r}, got a result"
    reason = mismatch(want, want_args, got, got_args, rounding)
    assert not reason, reason
    for wanted, found in zip(leaves(want), leaves(got), strict=True):
        # `s = 0` may come back in the NumPy type of what a loop would have added to it.
        assert isinstance(found, np.generic) or kinds(wanted) == kinds(found), f"wanted {wanted!r}, got {found!r}"


def laid_out(array, order):
    """A dense copy with its axes in this order in memory, from the outermost."""
    return array.transpose(order).copy().transpose(np.argsort(order))


def layouts(result):
    """Of each array with several axes: the order in memory of those longer than 1, and how it is contiguous."""

    def layout(array):
        axes = sorted((k for k in range(array.ndim) if array.shape[k] > 1), key=lambda k: -abs(array.strides[k]))
        return "".join(map(str, axes)) + "C" * array.flags.c_contiguous + "F" * array.flags.f_contiguous

    return [layout(leaf) for leaf in leaves(result) if isinstance(leaf, np.ndarray) and leaf.size and leaf.ndim > 1]
