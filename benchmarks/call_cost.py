"""The cost of a call that has next to nothing to do."""

import statistics
import timeit
from contextlib import ExitStack

import numpy as np

from benchmarks.measure import take_turns
from benchmarks.process import Apart, Failure
from tests.conformance.oracle import difference

ELEMENTS = 32
CALLS = 5000


def in_place(a, b):
    for i in range(len(a)):
        a[i] += b[i]


def scalar_result(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def array_result(a, b):
    return a + b


KINDS = {kind.__name__: kind for kind in (in_place, scalar_result, array_result)}


def compare(kind, compilers, rounds):
    row = {compiler: {} for compiler in compilers}
    with ExitStack() as stack:
        remotes = {compiler: stack.enter_context(Apart(Caller, compiler, kind)) for compiler in compilers}
        take_turns(remotes, row, rounds)
    return row


class Caller:
    def __init__(self, compiler, kind):
        if compiler == "prong":
            from prong import jit
        else:
            from numba import njit as jit
        self.function = jit(KINDS[kind])
        want, self.args = ([np.arange(ELEMENTS) / 3, np.ones(ELEMENTS)] for _ in range(2))
        if reason := difference((KINDS[kind](*want), want), (self.function(*self.args), self.args), rounding=True):
            raise Failure(reason)

    def turn(self):
        names = {"function": self.function, "a": self.args[0], "b": self.args[1]}
        return statistics.median(timeit.repeat("function(a, b)", number=CALLS, repeat=5, globals=names)) / CALLS
