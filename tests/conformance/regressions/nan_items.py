"""A NaN in a tuple or list equals itself only as one object."""

import math
from dataclasses import dataclass, replace

import numpy as np

from conformance.oracle import case


def with_nans():
    return (np.array([1.0, np.nan, np.nan, 2.0]),)


@dataclass(frozen=True)
class Reading:
    value: float
    count: int


@case(lambda: (1.5,), lambda: (math.nan,), lambda: (np.float32("nan"),), lambda: (complex("nan"),))
def one_object_is_in_its_own_tuple(x):
    pair = (x, 1)
    return x in (0.0, x), (x, 1) == (x, 1), (x, 1) < (x, 2), pair in (pair,), x == x


@case(with_nans)
def elements_are_new_objects(a):
    found = 0
    for i in range(len(a) - 1):
        found += ((a[i], i) == (a[i + 1], i)) + 2 * (a[i] in (np.nan, 2.0)) + 4 * (a[i] + 1 in (a[i], 2.0))
    return found


@case(with_nans, lambda: (np.array([np.nan, np.nan, 1.0]),))
def least_pair_so_far(a):
    best = (a[0], 0)
    for i in range(1, len(a)):
        if (a[i], -i) < best:
            best = (a[i], -i)
    return best


@case(lambda: (1.5, 1.5), lambda: (math.nan, math.nan), may_raise=NotImplementedError)
def two_arguments_may_be_one_object(x, y):
    return x in (y,), (x,) == (y,)


@case(lambda: (1.5,), lambda: (math.nan,), may_raise=NotImplementedError)
def dataclasses_that_share_a_field(x):
    reading = Reading(x, 1)
    return reading == reading, reading == replace(reading, count=1)


@case(lambda: (1, 2), lambda: (2, 2))
def equal_items_need_no_order(i, j):
    return (None, i) < (None, j), (i, 1j) < (j + 1, 2j)
