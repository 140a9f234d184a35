"""Reduced programs whose derivatives were once wrong, or could not be compiled."""

import numpy as np
import pytest

import prong
from differences import assert_derivatives
from prong.errors import NoDerivative

V = np.random.default_rng(1).uniform(-1, 1, 7)


def test_an_addition_between_the_read_and_the_write_of_another_element():
    def f(a, c, i, j):
        old = a[i]
        a[j] += c
        a[i] = old * old
        return a

    def in_a_loop(a, c, i):
        old = a[i]
        for j in range(len(a)):
            a[j] += c
        a[i] = old * old
        return a

    assert_derivatives(f, V, 0.3, 1, 2)
    assert_derivatives(f, V, 0.3, 1, 1)
    assert_derivatives(in_a_loop, V, 0.3, 1)


def _logged_power(x, k, log):
    log.append(k)
    return x if k == 0 else x * _logged_power(x, k - 1, log)


def test_a_recursive_function_that_changes_a_list_is_refused():
    with pytest.raises(NoDerivative, match="changes objects"):
        prong.grad(lambda x, k: _logged_power(x, k, [0]), strict=True)(0.5, 3)


@pytest.mark.parametrize("step", [1, -1])
def test_the_copy_of_a_packed_field_has_room_for_its_last_element(step):
    def f(x):
        x[0] *= x[-1]
        return x

    field = np.array([(7, 2.0), (7, 3.0)], "u1, f8")["f1"][::step]
    other = field[-1]
    value, tangent = prong.jvp(f, (field,), (np.ones(2),), strict=True)
    assert (value.tolist(), tangent.tolist()) == ([6, other], [5, 1])


def test_a_loop_that_reads_more_of_an_array_than_it_writes(monkeypatch):
    def measured(x, y, steps):
        total = np.zeros_like(x)
        while steps > 0:
            steps //= 2
            total += x * y
            x[0] = steps
        return total

    def checkpointed(x, y, steps):
        total = np.zeros_like(x)
        for step in range(steps):
            total += x * y
            x[0] = step
        return total

    assert_derivatives(measured, V, V + 1, 20)
    monkeypatch.setenv("PRONG_CACHE_MB", "0")
    monkeypatch.setattr("prong.compiler.passes.derivatives.tapes._SHORT_TAPE", 1.0)
    assert_derivatives(checkpointed, V, V + 1, 20)


def _power_of_an_element(u, k):
    return u[0] if k == 0 else u[1] * _power_of_an_element(u, k - 1)


def _square_the_first(u, k):
    if k:
        u[k] *= u[0]
        _square_the_first(u, k - 1)


@pytest.mark.parametrize("layout", [slice(None, None, -1), slice(None, None, 2)])
def test_a_strided_array_that_a_loop_or_a_branch_passes_to_a_recursion(layout):
    def reads(x, count):
        total = 0.0
        for k in range(count):
            total += _power_of_an_element(x, k)
        return total + (_power_of_an_element(x, 2) if count > 1 else x[2])

    def writes(x, count):
        for k in range(count):
            _square_the_first(x, k)
        return x.sum()

    x, direction = V[layout], np.arange(1.0, 1 + len(V[layout]))
    for function in (reads, writes):
        expected = prong.grad(function, strict=True)(x.copy(), 3)
        np.testing.assert_allclose(prong.grad(function, strict=True)(V.copy()[layout], 3), expected)
        slope = prong.jvp(lambda x, function=function: function(x, 3), (V.copy()[layout],), (direction,), strict=True)[
            1
        ]
        assert slope == pytest.approx(expected @ direction)
