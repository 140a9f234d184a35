"""Integer histograms and scatter-adds give each iteration a thread."""

import numpy as np
import pytest

import prong
from compiler.codegen.cuda.test_widening import ENOUGH_THREADS, asked_of_the_driver
from prong.runtime.cuda import emulator
from support import agrees

pytestmark = pytest.mark.usefixtures("through_nvrtc")
RNG = np.random.default_rng(0)


def add_at(table, keys, weights):
    np.add.at(table, keys, weights)


def extremes_by_key(keys, values, size):
    low, high, odd = (np.full(size, 9, values.dtype) for _ in range(3))
    for i in range(len(keys)):
        k = keys[i] % size
        low[k], high[k] = min(low[k], values[i]), max(high[k], values[i])
        if values[i] & 1:
            odd[k] ^= values[i]
    return low, high, odd


def pairs(picture):
    counts, dark = np.zeros((8, 8), np.int32), 0
    for i in range(picture.shape[0]):
        for j in range(1, picture.shape[1]):
            counts[picture[i, j - 1] & 7, picture[i, j] & 7] += 2
            counts[picture[i, j] & 7, 0] -= 1
            dark += picture[i, j] < 9
    return counts, dark


def row_totals(a):
    counts = np.zeros(5, int)
    for i in range(len(a)):
        counts[a[i].sum() % 5] += 1
    return counts


@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_every_update_counts_once_with_copies_or_without(dtype):
    for size in (3, 5000):
        keys, values = RNG.integers(-size, size, 900), RNG.integers(-(2**31), 2**31, 900).astype(dtype)
        compiled = agrees(add_at, np.ones(size, dtype), keys, values, device="cuda")
        agrees(extremes_by_key, keys, values, size, device="cuda")
    assert "atomicAdd" in compiled.source(np.ones(size, dtype), keys, values, kind="cuda")


@pytest.mark.parametrize("function", [pairs, row_totals])
def test_nests(function):
    picture = RNG.integers(0, 99, (41, 70))
    assert "atomicAdd" in agrees(function, picture, device="cuda").source(picture, kind="cuda")


def test_a_misaligned_table_is_updated_through_a_copy():
    table = np.zeros(8 * 500 + 1, np.uint8)[1:].view(np.int64)
    agrees(add_at, table, RNG.integers(0, 500, 90), np.arange(90), device="cuda")


def test_a_key_out_of_range_raises():
    agrees(add_at, np.zeros(7, int), np.arange(90), np.arange(90), device="cuda")


@pytest.mark.parametrize("size", [256, 10**6])
def test_the_updates_fill_the_gpu(emulated, size):
    compiled, keys = prong.jit(lambda table, keys: add_at(table, keys % len(table), 1), device="cuda"), np.arange(2**21)
    with emulator.configured(skips_kernels=1):
        assert asked_of_the_driver(compiled, np.zeros(size, int), keys)["threads"] >= len(keys) > ENOUGH_THREADS


def test_floats_are_refused():
    def schedule(s):
        s.accumulate(s.loop("i"), atomic=True)

    def sums(keys):
        totals = np.zeros(4)
        for i in range(len(keys)):
            totals[keys[i] & 3] += 0.1
        return totals

    with pytest.raises(prong.ScheduleError, match="would depend on the timing"):
        prong.jit(sums, device="cuda", fp="reorder", schedule=schedule)(np.arange(9))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_lanes_that_meet_on_a_key_join_their_terms(dtype):
    """The table is too large for copies. There are runs of a key, scattered repeats, and lanes that have no update."""
    keys = np.concatenate([np.full(70, 4), np.arange(90) // 7, RNG.integers(0, 3, 75)])
    values = RNG.integers(-(2**31), 2**31, len(keys)).astype(dtype)
    assert "prong::peers(" in agrees(extremes_by_key, keys, values, 9000, device="cuda").source(
        keys, values, 9000, kind="cuda"
    )
    agrees(add_at, np.ones(9000, dtype), keys, values, device="cuda")
