"""Library functions on arguments that overlap, in loops, and with sizes that change."""

import numpy as np
import pytest

import prong
from support import agrees


def joins_into_its_own_piece(a, b):
    np.concatenate((a[3:], b[:3]), out=a)


def adds_at_from_itself(a, b):
    np.add.at(a, [1, 2, 2, 1], b[:4])


def accumulates_onto_itself(a, b):
    np.add.accumulate(b[::-1], out=a)


def copies_under_a_mask(a, b):
    np.copyto(a, b[::-1], where=b > 2)


@pytest.mark.parametrize(
    "function", [joins_into_its_own_piece, adds_at_from_itself, accumulates_onto_itself, copies_under_a_mask]
)
def test_an_output_that_overlaps_an_input(function):
    a = np.arange(7.0)
    agrees(function, a, a + 0.5)
    agrees(function, a, a)


def grows(a, steps):
    history = np.empty((0, len(a)))
    for _ in range(steps):
        padded = np.pad(a, 1, "reflect")
        a = np.append(padded[2:-1] - padded[:-3], 1.0)
        history = np.vstack([history, a])
    return history


def test_an_array_that_grows_in_a_loop():
    agrees(grows, np.arange(5.0) ** 2, 4)


def reshapes_in_a_loop(n):
    a = np.zeros((2, 3))
    for _ in range(n):
        a.shape = 3, 2
    return a


def reshapes_in_a_helper(n):
    def flatten(b):
        b.shape = -1

    a = np.zeros((n, 3))
    flatten(a)
    return a


def reshapes_one_of_two(n):
    a, b = np.zeros((n, 3)), np.ones((n, 3))
    c = a if n > 2 else b
    c.shape = -1
    return a, b


@pytest.mark.parametrize("function", [reshapes_in_a_loop, reshapes_in_a_helper, reshapes_one_of_two])
def test_a_shape_is_not_assigned_behind_another_name(function):
    with pytest.raises(prong.CompileError, match=r"`\.shape` can be assigned only"):
        prong.jit(function)(2)
