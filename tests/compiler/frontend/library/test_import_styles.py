"""The table is keyed by the functions themselves, so it does not matter how a program names them."""

from math import comb as choose

import numpy
from numpy import add, mgrid, r_
from numpy.lib.stride_tricks import sliding_window_view as windows

from support import agrees

running_total = add.accumulate


@numpy.vectorize
def ramp(x):
    return x if x > 0 else 0


def program(a):
    rows, columns = mgrid[: len(a), :2]
    return r_[a, choose(5, 2)], rows - columns, add.reduce(windows(a, 2), 1), running_total(a), ramp(a), ramp(-a)


def test_imported_names():
    agrees(program, numpy.array([1.5, -2.0, 3.25]))
