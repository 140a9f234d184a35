"""Linear algebra gives the same bits whatever a variant knows of the sizes, and whatever the schedule."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy import linalg

import prong
from conformance.oracle import difference
from prong.dispatch import selection
from support import threads


def random(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def definite(*shape):
    a = random(*shape)
    return a @ a.mT + np.eye(shape[-1])


def check_every_variant(function, cases):
    """The usual variants have small extents as constants. The others only make assumptions, or not even those."""
    wanted = [prong.jit(function)(*case) for case in cases]
    for case, result in zip(cases, wanted, strict=True):
        assert not difference(function(*case), result, rounding=True)
    for speculations, options in ((4, {}), (0, {"schedule": "none"})):
        with patch.multiple(selection, _MOST_SPECIALIZATIONS=0, _MOST_SPECULATIONS=speculations), threads(3):
            compiled = prong.jit(function, **options)
            for case, result in zip(cases, wanted, strict=True):
                np.testing.assert_equal(compiled(*case), result)


def solution(a):
    return linalg.solve(a, a * a)


def determinant_and_factor(a):
    return linalg.det(a), linalg.cholesky(a)


@pytest.mark.parametrize("function", [solution, determinant_and_factor])
def test_tiny_matrices(function):
    check_every_variant(function, [(definite(60, n, n),) for n in (3, 7)])
