"""A tall stencil works on tiles in shared memory."""

import numpy as np
import pytest

from support import agrees

pytestmark = pytest.mark.usefixtures("through_nvrtc")
RNG = np.random.default_rng(0)


def fourth_order(u, v, steps):
    for _ in range(steps):
        near = u[1:-3, 2:-2] + u[3:-1, 2:-2] + u[2:-2, 1:-3] + u[2:-2, 3:-1]
        v[2:-2, 2:-2] = 16 * near - (u[:-4, 2:-2] + u[4:, 2:-2] + u[2:-2, :-4] + u[2:-2, 4:])
        u, v = v, u


def filtered(planes, out, weights):
    for p in range(planes.shape[0]):
        for i in range(planes.shape[1] - 6):
            for j in range(planes.shape[2] - 6):
                total = 0.0
                for y in range(7):
                    for x in range(7):
                        total += planes[p, i + y, j + x] * weights[y, x]
                out[p, i, j] = total


def second_order(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def too_tall_to_fit(u):
    return u[:-90] + u[1:-89] + u[2:-88] + u[3:-87] + u[90:]


def uses_shared_memory(function, *args):
    return "__shared__ u64" in agrees(function, *args, device="cuda").source(*args, kind="cuda")


@pytest.mark.parametrize("shape", [(37, 150), (20, 68), (9, 30)])
def test_an_array_statement(shape):
    assert uses_shared_memory(fourth_order, RNG.random(shape), RNG.random(shape), 2)


def test_loops_over_planes_and_taps():
    assert uses_shared_memory(filtered, RNG.random((2, 27, 80)), np.zeros((2, 27, 80)), RNG.random((7, 7)))


def test_an_index_out_of_range_still_raises():
    agrees(filtered, RNG.random((2, 27, 80)), np.zeros((2, 27, 80)), RNG.random((6, 7)), device="cuda")


@pytest.mark.parametrize("function", [second_order, too_tall_to_fit])
def test_others_are_left_to_the_caches(function):
    assert not uses_shared_memory(function, RNG.random((100, 30)))
