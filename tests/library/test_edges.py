"""What the samples cannot express: the ends of a Python int, and structured arrays."""

import itertools

import numpy as np
import pytest

import prong
from support import agrees

LEAST, MOST = -(2**63), 2**63 - 1
RECORD = np.dtype([("kind", "i1"), ("z", "c8"), ("v", "f8", (3,))])


def steps_taken(start, stop, step):
    count = 0
    for _ in range(start, stop, step):
        count += 1
    return count


def test_a_short_range_may_have_extreme_bounds():
    compiled = prong.jit(steps_taken)
    for bounds in itertools.product([1, -2, LEAST, MOST], [1, -2, LEAST, MOST], [1, -1, LEAST]):
        start, stop, step = bounds
        if (stop - start) * np.sign(step).item() > MOST:
            with pytest.raises(OverflowError):
                compiled(*bounds)
        elif not range(*bounds)[5:]:
            assert compiled(*bounds) == steps_taken(*bounds), bounds


def every(a, step):
    return a[::step].sum()


def test_a_slice_may_have_the_least_step():
    agrees(every, np.arange(20), LEAST)


def records(*shape):
    p = np.zeros(shape, RECORD)
    for name in RECORD.names:
        p[name] = np.random.default_rng(0).integers(-9, 9, p[name].shape)
    return p


def regrouped(p, rows):
    grid = p.reshape(rows, -1)
    grid["v"][1] += 1
    grid[0, 1]["kind"] = 7
    return grid, np.reshape(p, (2, -1, 2))["z"].sum(1), p.flatten()


@pytest.mark.parametrize("p", [records(24), records(48)[::-2], records(2, 12), records(12, 2).T])
def test_reshaped_records_are_a_view_where_numpys_are(p):
    agrees(regrouped, p, 4)
    agrees(regrouped, p, 5)


def new_grid(n):
    line = np.zeros(2 * n, RECORD)
    grid = line.reshape(2, n)
    grid["v"][1, :, 2] = 3
    return grid, line["v"].sum(), grid.reshape(n, 2)["v"].sum(0)


def test_new_records_can_be_reshaped():
    agrees(new_grid, 20)
