"""The native entry: it runs no Python, admits only what the dispatcher would, and leaks nothing."""

import copy
import dataclasses
import functools
import gc
import inspect
import os
import pickle
import sys
import threading
import tracemalloc
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import prong
from prong.abi.signature.keys import describe
from prong.abi.signature.leaves import small_extents
from prong.target import cpython
from support import agrees, threads


def traced(function, *args, **kwargs):
    """The result, and the names of the Python functions that ran."""
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    gc.disable()
    try:
        result = function(*args, **kwargs)
    finally:
        sys.setprofile(None)
        gc.enable()
    return result, [name for name in names if not name.endswith("(compiled)")]  # a frame that is there for profilers


def natively(compiled, *args, **kwargs):
    """The result of a second call, which must run no Python."""
    compiled(*args, **kwargs)
    result, names = traced(compiled, *args, **kwargs)
    assert not names
    return result


def is_dispatched(compiled, *args):
    return "_call_in_python" in traced(compiled, *args)[1]


def read_only(array):
    array.flags.writeable = False
    return array


def unaligned(count):
    return np.zeros(8 * count + 1, np.uint8)[1:].view(np.float64)


def test_this_python_and_numpy_are_as_expected():
    assert cpython.is_as_expected()


def test_an_entry_takes_just_the_arguments_that_have_its_key(tmp_path):
    m, big = np.zeros((6, 8)), np.zeros((40, 40))
    values = [
        m, np.zeros((2, 0)), m[:1], m.T, m.T[:, :1], m[:, :4], m[::2], m[::-1], m[:, ::2], m[::2, ::-2], m.T[::2],
        m.T[:4], m[::2, ::2].T, np.broadcast_to(m[0], (3, 8)), read_only(m[::2]), read_only(m.copy()), m[0],
        m[:, 0], unaligned(3), m[0].astype(np.float32), m[0].astype(np.int64), m[0].astype(np.longlong),
        pickle.loads(pickle.dumps(m)), np.memmap(tmp_path / "m", np.float64, "w+", shape=(3, 3)), np.zeros(()),
        big, big.reshape(400, 4), big.reshape(200, 8), big.reshape(80, 20), np.zeros((300, 4)),
        np.broadcast_to(0.0, 2**31), np.broadcast_to(0.0, 2**31 - 1), np.broadcast_to(0.0, 2**32),
        1, 2**31 - 1, -(2**31) + 1, 2**31, -(2**31), 2**63 - 1, 2**63, True, 1.5, np.float64(2), np.int64(1),
        np.int64(2**40), None, "ab", "".join("ab"), "cd", (1, 2.0), (3, 4.0), (1, 2), [1, 2.0], (1, 2.0, 3),
    ]  # fmt: skip
    compiled, seen = prong.jit(lambda x: None), []
    for value in values:
        leaves = []
        form = describe(value, leaves), small_extents(leaves)
        assert is_dispatched(compiled, value) == (form not in seen[-32:]), repr(value)
        seen += [form] * (form not in seen)


def test_numbers_of_every_type_go_in_and_come_out():
    codes = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]
    numbers = (True, -(2**40), 0.1, 0.1 - 2j, *(np.array(-3).astype(code)[()] for code in codes), np.complex64(0.1j))
    result = natively(prong.jit(lambda *xs: xs), *numbers)
    assert [(type(x), x) for x in result] == [(type(x), x) for x in numbers]


class Pair(NamedTuple):
    first: object
    second: object


@dataclasses.dataclass(frozen=True)
class Settings:
    gain: float
    table: np.ndarray

    @prong.jit
    def scaled(self, a):
        return a * self.gain


def assorted(a, z, pair, settings):
    new = a * settings.gain + settings.table
    return new, new, new[::-2], a, a[1:], z * 2, z.imag, [Pair(a[0], pair.second), None if a[0] else 1], "text"


def test_results_are_the_objects_that_python_would_give():
    a, z = np.arange(6.0), read_only(np.arange(3) * 1j)
    args = a, z, Pair(1, 2.5), Settings(2.0, np.ones(6))
    new, again, view, same, tail, doubled, imag, nested, text = natively(agrees(assorted, *args), *args)
    assert new is again and new.flags.owndata and view.base is new and same is a and tail.base is a
    assert doubled.flags.writeable and not imag.flags.writeable
    assert (nested, type(nested[0]), text) == ([(0.0, 2.5), 1], Pair, "text")


def test_keywords_and_defaults():
    def affine(a, scale=2.0, *rest, shift=1.0):
        return a * scale + shift + len(rest)

    compiled = prong.jit(affine)
    assert natively(compiled, 1.0) == 3 and natively(compiled, 1.0, 3.0, 0, 0) == 6
    assert natively(compiled, shift=5.0, a=2.0) == 9 and natively(compiled, scale=5.0, a=2.0) == 11
    affine.__defaults__, affine.__kwdefaults__["shift"] = (10.0,), 20.0
    assert traced(compiled, 1.0) == (30, [])
    affine.__defaults__ = (7.0, 10)
    assert compiled(1.0) == 30 and compiled() == 90
    affine.__defaults__ = None
    for args, kwargs in (((1.0,), {}), ((), {"shiftt": 5.0, "a": 2.0}), ((1.0,), {"scale": 5.0, "a": 2.0})):
        with pytest.raises(TypeError):
            compiled(*args, **kwargs)


def test_it_is_still_like_a_function():
    settings, compiled = Settings(3.0, np.ones(1)), prong.jit(assorted)
    assert [settings.scaled(np.ones(2)).tolist() for _ in range(2)] == [[3, 3]] * 2
    assert inspect.getfullargspec(compiled) == inspect.getfullargspec(assorted)
    assert pickle.loads(pickle.dumps(Settings.scaled)) is copy.deepcopy(Settings.scaled) is Settings.scaled
    assert pickle.loads(pickle.dumps(compiled)).py_func is assorted
    negated = functools.wraps(inner := prong.jit(lambda x: x + 1))(lambda x: -inner(x))
    assert not hasattr(negated, "py_func")


OFFSET, TABLE, WEIGHTS, CONFIG = 1.0, np.ones(2), (1, 2), types.ModuleType("config")
CONFIG.gain = 1


def helper(x, by=1):
    return x * by


def test_whatever_the_function_reads_from_outside_is_read_at_each_call(monkeypatch):
    cell = 0

    def reader(x):
        return helper(abs(x)) * CONFIG.gain + OFFSET + TABLE[1] + WEIGHTS[1] + cell

    def set_cell():
        nonlocal cell
        cell = 100

    compiled, names = prong.jit(reader), globals()
    changes = [
        lambda: monkeypatch.setitem(names, "OFFSET", 2.0),
        lambda: monkeypatch.setitem(names, "TABLE", np.arange(5.0) * 7),
        lambda: TABLE.fill(9),
        lambda: monkeypatch.setitem(names, "TABLE", np.arange(5) * 3),
        lambda: monkeypatch.setitem(names, "WEIGHTS", (1, 5)),
        lambda: monkeypatch.setitem(names, "abs", float),
        lambda: monkeypatch.setattr(CONFIG, "gain", 4),
        lambda: monkeypatch.setattr(helper, "__defaults__", (3,)),
        lambda: monkeypatch.setattr(helper, "__code__", (lambda x, by: x - by).__code__),
        set_cell,
    ]
    for change in changes:
        before = natively(compiled, -2.0)
        change()
        assert compiled(-2.0) == reader(-2.0) != before
    monkeypatch.setitem(names, "OFFSET", float("2"))
    assert not is_dispatched(compiled, -2.0)
    monkeypatch.delitem(names, "OFFSET")
    with pytest.raises(NameError):
        compiled(-2.0)


def shift(target, source):
    for i in range(len(target)):
        target[i] += source[i]


def test_overlap_and_assumptions_are_tested_at_each_call():
    compiled = prong.jit(shift)
    cuts = [
        lambda a: (a[:20], a[20:]),
        lambda a: (a[1:21], a[:20]),
        lambda a: (a[:20], a[20:]),
        lambda a: (a, a),
        lambda a: (a[::2], a[1::2]),
        lambda a: (a[2::2], a[::2]),
        lambda a: (a[:0:-2], a[-2::-2]),
        lambda a: (a[-3::-2], a[::-2]),
        lambda a: (as_strided(a, (20,), (0,)), a[1::2]),
    ]
    for cut in cuts * 2:
        got, want = np.arange(40.0), np.arange(40.0)
        compiled(*cut(got)), shift(*cut(want))
        assert got.tolist() == want.tolist()
    assert not any(is_dispatched(compiled, *cut(got)) for cut in cuts)
    for _ in range(2):
        with pytest.raises(IndexError, match=r"index 3 is out of bounds for axis 0 with size 3$"):
            compiled(np.ones(4), np.ones(3))


def test_an_array_that_overlaps_itself_is_told_apart():
    def bump(m):
        for i in range(m.shape[0]):
            for j in range(m.shape[1]):
                m[i, j] += 1

    compiled = prong.jit(bump)
    assert is_dispatched(compiled, as_strided(np.zeros(99), (3, 4), (40, 8)))
    assert not is_dispatched(compiled, as_strided(np.zeros(99), (3, 4), (48, 8)))
    assert is_dispatched(compiled, as_strided(np.zeros(99), (3, 4), (24, 8)))


def scratch(a, n):
    """Uses the arena, the heap and a result."""
    table = np.zeros(n)
    for i in range(len(a)):
        table[int(a[i]) % n] += 1
    chosen = a[a > 1]
    return a + table[0] + chosen[0], Pair(table[int(a[0])], a[:0])


SCRATCH = prong.jit(scratch)


def test_scratch_memory_follows_the_sizes_and_the_thread_count():
    a = np.arange(50.0)
    for n, count in ((5, 1), (5_000_000, 1), (7, 5), (5, 1)):
        with threads(count):
            assert SCRATCH(a, n)[0].tolist() == scratch(a, n)[0].tolist()
            assert not is_dispatched(SCRATCH, a, n)
    with pytest.raises(MemoryError):
        SCRATCH(a, 2**45)


def test_a_result_that_cannot_be_allocated_raises():
    compiled = prong.jit(lambda a: a + 1)
    natively(compiled, np.broadcast_to(1.0, (20, 20)))
    with pytest.raises(MemoryError):
        compiled(np.broadcast_to(1.0, (2**28, 2**28)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_a_forked_child_each_get_their_own_scratch():
    def is_right(seed):
        a = np.random.default_rng(seed).uniform(0, 9, 3000)
        wanted = scratch(a, 10 + seed)[0]
        return all(np.array_equal(SCRATCH(a, 10 + seed)[0], wanted) for _ in range(100))

    assert is_right(0)
    with ThreadPoolExecutor(4) as pool:
        verdicts = pool.map(is_right, range(8))
        if not (child := os.fork()):
            os._exit(not is_right(9))
        assert all(verdicts)
    assert os.waitpid(child, 0)[1] == 0


def test_a_long_call_lets_other_threads_run():
    def count(progress, n):
        for i in range(n):
            progress[i * i % 7] += 1

    compiled, progress, seen = prong.jit(count, schedule="none"), np.zeros(7), set()
    natively(compiled, progress, 1)
    worker = threading.Thread(target=compiled, args=(progress, 30_000_000))
    worker.start()
    while worker.is_alive() and len(seen) < 3:
        seen.add(progress[1])
    worker.join()
    assert len(seen) == 3


def test_no_path_leaks_a_reference():
    a, z, ones = np.arange(6.0), np.arange(3) * 1j, np.ones(6)
    pair, settings, compiled = Pair(1000, 2.5), Settings(2.0, ones), prong.jit(assorted)
    misfit = Settings(2.0, ones[:2])

    def calls():
        for _ in range(300):
            compiled(a, z, pair, settings)
            compiled(a, z, settings=settings, pair=pair)
            SCRATCH(a, 3)
            for failing in (lambda: compiled(a, z, pair, misfit), lambda: SCRATCH(ones, 3)):
                try:  # noqa: SIM105 - pytest.raises keeps garbage
                    failing()
                except (ValueError, IndexError):
                    pass
        gc.collect()
        sys._clear_type_cache()  # it keeps the names that NumPy looks up
        watched = a, z, ones, pair, pair.first, settings, misfit.table, a.dtype, z.dtype, Pair, np.ndarray
        return [sys.getrefcount(value) for value in watched], tracemalloc.get_traced_memory()[0]

    calls()
    tracemalloc.start()
    try:
        counts, memory = zip(calls(), calls(), calls(), strict=True)
    finally:
        tracemalloc.stop()
    # A leak grows in both intervals. Other threads are traced too, and may allocate in one.
    assert counts[0] == counts[1] == counts[2] and min(np.diff(memory)) < 4000


def test_a_compiled_function_is_collected_and_keeps_no_argument():
    compiled, a = prong.jit(lambda a: a[1:]), np.ones(3)
    natively(compiled, a)
    function, argument = weakref.ref(compiled), weakref.ref(a)
    del a
    gc.collect()
    assert argument() is None
    del compiled
    gc.collect()
    assert function() is None


def test_python_takes_every_call_where_objects_are_not_as_expected(monkeypatch):
    monkeypatch.setattr(cpython, "FLAGS", cpython.RANK)
    monkeypatch.setattr(cpython, "is_as_expected", cpython.is_as_expected.__wrapped__)
    with pytest.warns(RuntimeWarning, match="does not know how this Python and NumPy lay out"):
        compiled = agrees(lambda a: a + 1, np.ones(3))
        assert is_dispatched(compiled, np.ones(3))


def test_the_report_says_when_there_are_too_many_arrays_for_an_entry():
    compiled, arrays = prong.jit(lambda *arrays: arrays[-1][0]), [np.ones(3) for _ in range(49)]
    assert "because it has more than 48 arrays" in compiled.explain(*arrays).to_dict()["remarks"][-1]
    assert not compiled.explain(*arrays[1:]).to_dict()["remarks"]
