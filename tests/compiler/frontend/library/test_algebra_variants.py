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


def stacked_product(a, b):
    return np.einsum("sij,sjk->ski", a, b)


def test_a_contraction_on_either_side_of_each_limit():
    sizes = [(4, 12, 4), (5, 12, 4), (20, 8, 20), (1, 30, 20)]
    check_every_variant(stacked_product, [(random(20, m, k), random(20, k, n)) for m, k, n in sizes])


def over_two_axes(a, b, n):
    a, b = a[:, :n], b[:, :n]
    return np.tensordot(a, b, ([1, 2], [1, 2])), np.einsum("ijk,ljk->il", a, a)


def test_operands_that_only_some_variants_copy():
    check_every_variant(over_two_axes, [(random(390, 5, 9), random(21, 5, 9), 5)])


def chain(a, b, c):
    return np.einsum("ij,jk,kl->il", a, b, c, optimize=True)


def test_the_order_of_a_chain():
    sizes = [(200, 3, 200, 3), (3, 200, 3, 200)]
    check_every_variant(chain, [(random(i, j), random(j, k), random(k, n)) for i, j, k, n in sizes])


def test_a_chain_avoids_a_huge_intermediate():
    tall = random(20_000, 20)
    for case in ((tall, tall.T.copy(), tall), (tall.T.copy(), tall, tall.T.copy())):
        assert prong.jit(chain).explain(*case).to_dict()["arena_bytes"] < tall.nbytes
