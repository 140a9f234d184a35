"""On the CPU, the lanes share the costly part of a loop that depends on the key alone, where the rest does not."""

import math

import numpy as np
import pytest

import prong
from support import agrees

LENGTHS = np.array([0, 1, 3, 255, 256, 257, 600])
KEYS = np.arange(len(LENGTHS)).repeat(21)


def look_up(lengths, table, places, keys):
    def total(key, own):
        mixed, common = 0.0, 0.0
        for r in range(lengths[key]):
            root = math.sqrt(table[key, places[r]])
            mixed += root * own + table[key, r] / 4
            common += root
        return mixed - common

    out = np.empty(len(keys))
    for i in range(len(keys)):
        out[i] = prong.cooperate(total, total, keys[i], i % 5)
    return out


def inputs(dtype=np.float64):
    """Squares, so that every sum is exact in any order."""
    rng = np.random.default_rng(0)
    table = rng.integers(0, 9, (len(LENGTHS), LENGTHS.max())).astype(dtype) ** 2
    return LENGTHS, table, rng.integers(-LENGTHS.max(), LENGTHS.max(), LENGTHS.max()), KEYS


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_length_gives_the_answer(dtype):
    agrees(look_up, *inputs(dtype))


def test_the_root_is_taken_on_lanes():
    assert " x double> @llvm.sqrt" in prong.jit(look_up).source(*inputs())


def test_a_check_in_the_shared_part_still_raises():
    lengths, table, places, keys = inputs()
    table[-1, places[-1]] = -1
    with pytest.raises(ValueError, match="math domain error"):
        prong.jit(look_up)(lengths, table, places, keys)


def test_nothing_beyond_the_loop_is_checked():
    lengths, table, places, keys = inputs()
    places[257:] = 10**6
    agrees(look_up, lengths, table, places, keys[keys < len(lengths) - 1])
