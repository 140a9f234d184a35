"""Sorting and selection at sizes, and in places, that the samples do not reach."""

import itertools

import numpy as np
import pytest

from prong.compiler.frontend.library.sorting.sorts import NETWORK_SIZE, through_network
from prong.compiler.ir.nodes import const, value_of
from support import agrees, threads

RNG = np.random.default_rng(0)


def test_networks_sort():
    """A network that sorts every sequence of zeros and ones sorts everything."""
    small = (bits for size in range(1, 9) for bits in itertools.product((0, 1), repeat=size))
    large = (RNG.permutation(size).tolist() for size in range(9, NETWORK_SIZE + 1) for _ in range(8))
    for values in (*small, *large):
        assert list(map(value_of, through_network([const(value) for value in values]))) == sorted(values)


def median_filter(image):
    out = np.zeros(image.shape)
    for i in range(1, len(image) - 1):
        for j in range(1, image.shape[1] - 1):
            out[i, j] = np.median(image[i - 1 : i + 2, j - 1 : j + 2])
    return out


def sort_each_row(rows):
    out = np.empty(rows.shape, np.int64)
    for i in range(len(rows)):
        out[i] = np.argsort(rows[i])
        rows[i].sort()
    return out


def nearest(rows):
    out = np.empty((len(rows), 3), np.int64)
    for i in range(len(rows)):
        out[i] = np.argpartition(rows[i], 3)[:3]
    return out


@pytest.mark.parametrize("function", [median_filter, sort_each_row, nearest])
def test_a_loop_that_sorts_runs_on_threads(function):
    data = RNG.integers(0, 9, (300, 40)).astype(float)
    with threads(3):
        loops = agrees(function, data).explain(data).to_dict()["loops"]
    assert any(loop["parallel"] for loop in loops if loop["name"].partition(".")[0] == "i")


def test_selection_among_many_equal_or_ordered_elements():
    def middle(a):
        return np.median(a), np.percentile(a, [1, 75])

    compiled = agrees(middle, np.zeros(50_000))
    for data in (np.arange(50_001.0), RNG.integers(0, 3, 50_000) * 1.0, np.abs(np.arange(-25_000.0, 25_000))):
        np.testing.assert_equal(compiled(data), middle(data))


def test_positions_of_extremes_across_blocks():
    def extremes(a):
        return a.argmax(), a.argmin()

    data = RNG.integers(0, 3000, 7500).astype(float)
    compiled = agrees(extremes, data)
    data[-1] = data[2507] = np.nan
    assert compiled(data) == extremes(data)


def test_covariance_of_many_variables():
    def covariance(data):
        return np.cov(data)

    agrees(covariance, RNG.random((300, 20)) + 1j * RNG.random((300, 20)), rounding=True)


def test_a_sorted_copy_that_joins_a_region():
    def alternate(a, steps):
        b, order = np.sort(a), np.argsort(a)
        for step in range(steps):
            source, target = (a, b) if step % 2 else (b, a)
            target[:] = source[order] + 1
            target.sort()
        return b

    agrees(alternate, RNG.random(50), 3)
