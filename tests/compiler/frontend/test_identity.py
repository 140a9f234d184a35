"""Arrays that are swapped, rebound and passed through helpers stay the memory that NumPy's are."""

import numpy as np
import pytest

import prong
from support import agrees

U, V = np.array([1.0, 2.0, 4.0, 3.0]), np.array([6.0, 1.0, 2.0, 5.0])


def relax(u, v, steps):
    for _ in range(steps):
        v[1:-1] = u[2:] + u[:-2]
        u, v = v, u
    return u


def relax_until(u, v, steps):
    for _ in range(steps):
        v[1:-1] = u[2:] + u[:-2]
        if v[1] > 5:
            return v
        u, v = v, u
    return u


def rotate(u, v, w, steps):
    for k in range(steps):
        w[:] = u - v
        if k != 1:
            u, v, w = w, u, v


def reads_both_afterwards(u, v, steps):
    relax(u, v, steps)
    return u.sum() - v.sum()


def keeps_the_result(u, v, steps):
    return relax_until(u, v, steps), u.sum() - v.sum()


def calls_in_a_loop(u, v, steps):
    for _ in range(2):
        relax(u, v, steps)
        u[0] += 1


def rotates_three(u, v, steps):
    w = np.zeros_like(u)
    rotate(u, v, w, steps)
    return u + v + w


def writes_through_the_result(u, v, steps):
    relax(u, v, steps)[0] = 9
    return u[0] - v[0]


def uses_a_swapped_array_by_its_old_name(u, v, steps):
    first = u
    for _ in range(steps):
        v[0] += first[0]
        u, v = v, u
    return u, first


def returns_from_a_loop_that_also_swaps(u, v, steps):
    for _ in range(steps):
        for k in range(2):
            if u[k] == 2:
                return u
        u = relax(u, v + 1, steps)
    return np.zeros(4)


KEPT_APART = [reads_both_afterwards, keeps_the_result, calls_in_a_loop, rotates_three]
OTHERS = [writes_through_the_result, uses_a_swapped_array_by_its_old_name, returns_from_a_loop_that_also_swaps]


@pytest.mark.parametrize("function", KEPT_APART + OTHERS)
def test_swaps(function):
    for steps in (0, 2, 3):
        agrees(function, U, V, steps)
    agrees(function, U, U, 3)


@pytest.mark.parametrize("function", KEPT_APART)
def test_a_helper_that_swaps_its_callers_arrays_still_runs_in_parallel(function):
    loops = prong.jit(function).explain(np.ones(1000), np.ones(1000), 3).to_dict()["loops"]
    updates = [loop for loop in loops if ".v[0]" in loop["name"] or ".w[0]" in loop["name"]]
    assert any(loop["parallel"] for loop in updates)


def test_swapped_arguments_need_no_temporary():
    assert prong.jit(relax).explain(np.ones(10**5), np.ones(10**5), 3).to_dict()["arena_bytes"] == 0
    assert "alloc" not in prong.jit(relax).ir(U, V, 3, after="frontend")


def test_swapped_arguments_may_differ_in_size():
    def bump(u, v, steps):
        for _ in range(steps):
            v[-1] += u.sum()
            u, v = v, u
        return u

    compiled = prong.jit(bump)
    for size in (4, 3, 1):
        np.testing.assert_array_equal(compiled(U.copy(), V[:size].copy(), 3), bump(U.copy(), V[:size].copy(), 3))


def test_an_inner_closure_sees_the_swaps_of_the_outermost_function():
    def swap(u, v):
        def make():
            return lambda: u[0]

        peek, total = make(), 0.0
        for _ in range(3):
            u, v = v, u
            u[0] += 1
            total += peek()
        return total

    agrees(swap, U, V)


def test_whether_two_arguments_are_one_object_is_not_guessed():
    with pytest.raises(prong.CompileError, match="`is` can only compare"):
        prong.jit(lambda a, b: a is b)(U, U)


def test_a_reshaped_result_in_fortran_order_is_a_view_of_its_base():
    def reshaped(m):
        base = m.T + 1
        return base, base.reshape(2, 2, 1)

    agrees(reshaped, U.reshape(2, 2))
