"""Sorts whose result does not depend on the algorithm run on the GPU."""

import numpy as np
import pytest

import prong
from compiler.codegen.cuda.test_widening import asked_of_the_driver
from prong.runtime.cuda import emulator
from support import agrees

pytestmark = pytest.mark.usefixtures("through_nvrtc")
RNG = np.random.default_rng(0)


def both(a):
    return np.sort(a, kind="stable"), np.argsort(a, stable=True)


def columns_in_place(a):
    a.sort(axis=0)


def test_ties_zeros_and_nans_keep_their_order_at_any_length():
    a = RNG.choice([0.0, -0.0, np.nan, -np.inf, 1.5, 2.0], 1025)
    compiled = agrees(both, a, device="cuda")
    assert not any(transfer["in_loop"] for transfer in compiled.explain(a).to_dict()["transfers"])
    for length in (0, 1, 2, 3, 4, 5, 64, 129, 512):
        for got, want in zip(compiled(a[:length]), both(a[:length]), strict=True):
            assert got.tobytes() == want.tobytes()


@pytest.mark.parametrize("function", [both, columns_in_place])
def test_rows_of_integers(function):
    agrees(function, RNG.integers(0, 255, (37, 41)).astype(np.uint8), device="cuda")


def test_the_default_argsort_orders_ties_as_numpy_does():
    agrees(lambda a: np.argsort(a), RNG.integers(0, 3, 500), device="cuda")


def test_each_pass_has_a_thread_for_each_element(emulated):
    with emulator.configured(skips_kernels=1):
        asked = asked_of_the_driver(prong.jit(lambda a: np.sort(a), device="cuda"), np.zeros(2**20))
    assert (asked["launches"], asked["threads"], asked["downloads"]) == (21, 21 * 2**20, 1)
