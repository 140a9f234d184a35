"""The search goes by the sizes of a large call, gives the same schedule again, and changes no bit."""

import math

import numpy as np
import pytest

import prong
from conformance.inputs import floats
from support import agrees


def decay(rates, order, steps):
    """Only the checks of `order` keep the cells off lanes."""
    for cell in range(len(rates)):
        for _ in range(steps):
            for k in range(len(order)):
                rates[cell, order[k]] = rates[cell, order[k]] / (1.5 + rates[cell, k] ** 2)


def arguments(cells):
    return floats(cells, 31), np.arange(31)[::-1].copy(), 200


def test_a_large_call_gets_a_step_that_only_the_model_finds_worthwhile():
    compiled = prong.jit(decay)
    small, large = (compiled.explain(*arguments(cells)).schedule for cells in (17, 4000))
    assert "s.precheck(" not in small
    assert "s.precheck(s.loop('cell'))" in large and "s.vectorize(s.loop('cell')" in large
    assert prong.jit(decay, cache=False).explain(*arguments(4000)).schedule == large
    ours, plain = arguments(4000), arguments(4000)
    compiled(*ours)
    prong.jit(decay, schedule="none")(*plain)
    assert ours[0].tobytes() == plain[0].tobytes()


def test_calls_of_about_the_same_size_share_their_code():
    compiled = prong.jit(decay)
    assert compiled.source(*arguments(4000)) == compiled.source(*arguments(5000))


@pytest.mark.parametrize("count", [np.int32(3000), np.uint16(3000), 3000])
def test_any_kind_of_int_may_set_the_size_of_a_large_call(count):
    def weighted(a, n):
        total = 0.0
        for i in range(n):
            for x in a:
                total += x * i
        return total

    assert prong.jit(weighted)(np.ones(3000), count) == 3000 * 2999 * 3000 / 2


@pytest.mark.parametrize("step", [0.3, -0.3, 1e-300, 0.0, math.nan])
@pytest.mark.parametrize("rounded", [int, math.ceil, round])
def test_a_count_that_comes_from_floats_fails_as_in_python(rounded, step):
    def count(a, span, step):
        return a[: min(rounded(np.float64(span) / step), 5)].sum()

    compiled = agrees(count, np.arange(9), 1.0, 0.25)
    if step == 1e-300:  # Python's int would have room
        with pytest.raises(OverflowError):
            compiled(np.arange(9), 1.0, step)
    else:
        with np.errstate(all="ignore"):
            agrees(count, np.arange(9), 1.0, step)


def test_a_copy_for_lanes_may_be_made_inside_a_while_loop():
    def relaxed(a, x):
        w = len(a)
        while w > 1:
            w //= 2
            a[3:] = a @ x

    agrees(relaxed, floats(5, 2)[:, :2], floats(4)[::2], rounding=True)


def test_a_choice_may_be_about_loops_that_an_earlier_step_has_rebuilt():
    x = np.linspace(-1, 1, 10**6)
    agrees(lambda x, y, degree: np.polyfit(x, y, degree), x, 1 + x + x**2 + x**3, 3, rounding=True)
