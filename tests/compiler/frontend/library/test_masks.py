"""A selection by a mask is packed only where its positions matter."""

import numpy as np
import pytest

import prong
from support import agrees, threads

RNG = np.random.default_rng(0)


def reduced(a, b, m):
    return a[m].sum(), (a[a > b] * b[a > b]).max()


def named(a, b, m):
    difference = a[m] - b[m]
    return np.abs(difference).mean()


def updated(a, b, m):
    a[m] += 1
    b[m] = np.sqrt(a[m]) * b[m]
    a[~m] -= b[~m]


@pytest.mark.parametrize("function", [reduced, named, updated])
def test_nothing_is_packed_or_stored(function):
    a, b = RNG.random((2, 30, 70)).copy()
    arguments = a.copy(), b.copy(), a < 0.5
    report = agrees(function, *arguments, rounding=True).explain(*arguments).to_dict()
    assert not [loop["name"] for loop in report["loops"] if ".pack" in loop["name"] or ".count" in loop["name"]]
    assert not report["copies"]


@pytest.mark.parametrize("density", [0, 0.01, 0.5, 1])
def test_packing_on_threads(density):
    def pack(a, m):
        return a[m], np.nonzero(m)

    with threads(3):
        agrees(pack, RNG.random((7, 20_001)), RNG.random((7, 20_001)) < density)


def test_an_array_may_shrink_in_a_loop():
    def sieve(numbers):
        primes = 0
        while len(numbers):
            numbers = numbers[numbers % numbers[0] != 0]
            primes += 1
        return primes

    assert prong.jit(sieve)(np.arange(2, 1000)) == 168


def test_a_selection_of_arrays_that_overlap():
    def shift(a, b, m):
        kept = a[m]
        b[m] = a[m] + 1
        return kept.sum()

    memory = np.arange(200)
    agrees(shift, memory[:-1], memory[1:], RNG.random(199) < 0.5)
