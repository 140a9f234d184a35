"""Searches in tables that are out of order or hold NaN, wherever NumPy's answer does not depend on its release."""

import itertools

import numpy as np
import pytest

import prong
from compiler.frontend.library.test_table import disagreement

POINTS = np.array([np.nan, -1, 0, 0.5, 1, 1.5, 2, 2.5, np.inf])


def tables(*lengths):
    return [np.array(items) for n in lengths for items in itertools.product([0.0, 1.0, 2.0, np.nan], repeat=n)]


def check(function, inputs):
    compiled = prong.jit(function)
    for arguments in inputs:
        assert not disagreement(function, compiled, arguments, rounding=False), arguments


@pytest.mark.parametrize("right", [False, True])
def test_digitize_and_searchsorted(right):
    def places(x, table, right):
        return np.searchsorted(table, x), np.digitize(x, table, right)

    check(places, [(x, table, right) for table in tables(1, 2, 3) for x in POINTS])


def test_interp_reads_a_short_table_from_the_front():
    def line(x, known):
        return np.interp(x, known, np.arange(len(known)) * 4.0, -8.0)

    check(line, [(POINTS, table) for table in tables(1, 2, 3, 4)])


def test_interp_tests_the_ends_of_a_table_first():
    def line(x, known):
        return np.interp(x, known, np.arange(len(known)) * 4.0), np.interp(x[40], known, known * 2, -1.0, -2.0)

    falling, x = np.linspace(9, 1, 9), np.linspace(0, 10, 101)
    check(line, [(x, falling), (x[::-1].copy(), falling), (x, np.array([5.0, 0, 3, 10, 7, 2]))])


def test_histogram_with_nan_edges():
    def counts(x, edges):
        return np.histogram(x, edges), np.histogram(x, edges, weights=np.arange(len(x)) * 0.5)

    check(counts, [(POINTS, table) for table in tables(2, 3, 4)])
