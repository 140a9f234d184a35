"""Recursive functions agree with their uncompiled selves."""

import numpy as np
import pytest

import prong
from compiler.frontend.recursion import programs as p
from support import agrees, threads

RANDOM = np.random.default_rng(0)
FLOATS, INTS = RANDOM.random(200), RANDOM.integers(1, 50, 200)
TREE = p.Tree(np.array([1, 3, -1, -1]), np.array([2, -1, -1, -1]), np.array([1, 2, 4, 8], np.float32))


def scalars(n, x):
    return p.fib(n), p.ackermann(2, n), p.extended_gcd(n * 6, 21), p.is_even(n), p.power(x, n), p.decorated(n)


def tail(a, n):
    return a if n == 0 else tail(a[1:], n - 1)


def writes_a_returned_view(a, n):
    tail(a, n)[0] = -1.0
    return a.sum()


def both_views(n):
    if n == 0:
        a = np.zeros(4)
        return a, a[1:]
    return both_views(n - 1)


def writes_one_of_two_views(n):
    whole, part = both_views(n)
    part[0] = 5.0
    return whole


def shift(target, source, n):
    if n:
        target[n] += source[n - 1]
        shift(target, source, n - 1)


def passes_one_array_twice(a):
    b = a * 2
    shift(b, b[::-1], len(b) - 1)
    return b


def reads_before_the_call_writes(a):
    return a * 2 + p.quicksort_slices(a)


def alternates(a, b, n):
    if n == 0:
        return a
    source, target = (a, b) if n % 2 else (b, a)
    target += source
    a[0] += b[0]
    return alternates(a, b, n - 1)


def grows(n):
    return np.ones(1) if n == 0 else np.concatenate((grows(n - 1), np.full(1, n * 1.0)))


def keeps_the_last(n):
    last = np.zeros(1)
    for k in range(n):
        last = grows(k) * 1 if k % 2 else grows(k)
    return last


def maybe_array(a, n):
    if n == 0:
        return a * 2 if a[0] > 0.5 else None
    return maybe_array(a[1:], n - 1)


def flattened(items):
    return () if len(items) == 0 else (*flattened(items[1:]), items[0] * 2)


def raises_deep_inside(a, n):
    if n == 0:
        raise ValueError(f"the bottom, at {len(a)}")
    return a[n] + raises_deep_inside(a, n - 1)


def ignores_the_result(a, n):
    out = np.empty(n)
    for i in range(n):
        out[i] = raises_deep_inside(a, i)


def nested_mutually(a):
    def up(i):
        return 0.0 if i >= len(a) else a[i] + down(i + 1)

    def down(i):
        return 0.0 if i >= len(a) else up(i + 1) - a[i]

    return up(0)


def swaps(u, v, n):
    for _ in range(n):
        v[1:] = u[:-1] + 1
        u, v = v, u
    return (u, v) if n == 0 else swaps(u, v, n - 1)


def writes_a_swapped_result(a, b, n):
    first, second = swaps(a, b, n)
    first[0] = 7
    return a.sum(), second


def transposes(a, b):
    if max(a.shape) <= 2:
        b[...] = a.T
    elif a.shape[0] > a.shape[1]:
        transposes(a[: len(a) // 2], b[:, : len(a) // 2])
        transposes(a[len(a) // 2 :], b[:, len(a) // 2 :])
    else:
        transposes(a[:, : len(b) // 2], b[: len(b) // 2])
        transposes(a[:, len(b) // 2 :], b[len(b) // 2 :])


def branches_on_constants(levels, x):
    return x if levels == 0 else sum(branches_on_constants(levels - 1, x + k) for k in (1, 2, 3, 4, 5, 6))


def writes_through_ravel(a, n):
    if n == 0:
        a.ravel()[1] = -5
    else:
        writes_through_ravel(a, n - 1)


def ravels_a_result_in_fortran_order(n):
    a = np.ones((n, n)).T * 2
    writes_through_ravel(a, n)
    return a


CASES = [
    (ravels_a_result_in_fortran_order, 3),
    (writes_a_swapped_result, INTS[:20].copy(), INTS[20:40].copy(), 2),
    (transposes, RANDOM.random((20, 33)), np.zeros((33, 20))),
    (lambda x: branches_on_constants(5, x), 1.0),
    (writes_through_ravel, RANDOM.random((20, 20)).T, 2),
    (scalars, 10, 1.5),
    (p.power, np.float32(1.5), 0),
    (p.quicksort, FLOATS, 0, 199),
    (p.quicksort_slices, INTS[::-2]),
    (p.quicksort_masks, INTS),
    (p.merge_sort, FLOATS),
    (p.merge_sort, FLOATS[:1]),
    (p.stockham, FLOATS[:64].copy(), FLOATS[:64].copy(), 64, 1),
    (p.multigrid, RANDOM.random((33, 33)), 2),
    (p.flood, (RANDOM.random((20, 20)) < 0.2).astype(np.int8) * (np.arange(20) > 0), 0, 0, 0, 7),
    (p.queens, 6),
    (p.integrals, 1.5),
    (p.tree_sum, TREE),
    (p.search, np.arange(50) * 2, 14, 0, 49),
    (p.search, np.arange(50) * 2, 15, 0, 49),
    (p.endless, 0),
    (p.decorated.py_func, 20),
    (tail, FLOATS, 3),
    (writes_a_returned_view, INTS, 3),
    (writes_one_of_two_views, 2),
    (shift, FLOATS[:50], FLOATS[1:51], 49),
    (passes_one_array_twice, FLOATS),
    (reads_before_the_call_writes, FLOATS),
    (alternates, FLOATS[:20].copy(), FLOATS[20:40].copy(), 5),
    (keeps_the_last, 5),
    (maybe_array, FLOATS, 2),
    (maybe_array, FLOATS, 4),
    (flattened, tuple(range(9))),
    (raises_deep_inside, FLOATS, 100),
    (raises_deep_inside, FLOATS, 200),
    (ignores_the_result, FLOATS, 3),
    (nested_mutually, FLOATS),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_agrees(case):
    agrees(*case)


def test_fft():
    agrees(p.fft, FLOATS[:64] + 1j * FLOATS[64:128], rounding=True)


def test_a_read_only_argument_fails_only_if_it_is_written():
    a = FLOATS.copy()
    a.flags.writeable = False
    compiled = agrees(p.quicksort, a, 0, 199)
    assert compiled(a, 5, 5) is None


@pytest.mark.parametrize(
    ("function", "args"), [(p.gcds, (INTS, INTS[::-1] * 6)), (p.medians, (RANDOM.random((300, 41)),))]
)
def test_a_pure_call_leaves_a_loop_on_threads(function, args):
    with threads(3):
        loops = agrees(function, *args).explain(*args).to_dict()["loops"]
    assert loops[0]["name"] == "i" and loops[0]["parallel"]


def halved_sums(a):
    if len(a) < 50_000:
        return a.sum()
    return halved_sums(a[::2] + a[1::2]) + a.max()


def sums_of_rows(rows):
    out = np.empty(len(rows), rows.dtype)
    for i in range(len(rows)):
        out[i] = halved_sums(rows[i % 2])
    return out, halved_sums(rows[0])


def test_a_callee_with_parallel_loops_may_be_called_from_a_worker():
    with threads(3):
        agrees(sums_of_rows, np.broadcast_to(RANDOM.integers(0, 99, 2**18), (64, 2**18)))


def longer_paths(path, n):
    return len(path) if n == 0 else longer_paths((*path, n), n - 1)


def deeper_arrays(n):
    return np.zeros(1) if n == 0 else deeper_arrays(n - 1)[None]


def over_a_range(values, n):
    return values[0] if n == 0 else over_a_range(values, n - 1)


def makes_a_function(n):
    return (lambda: n) if n == 0 else makes_a_function(n - 1)


def test_growing_tuples_and_ranges_are_passed():
    agrees(lambda n: (longer_paths((), n), over_a_range(range(2, n + 5), n)), 40)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (deeper_arrays, "has more than 12 different types"),
        (lambda n: makes_a_function(n)(), "a function cannot be returned from a recursive function"),
    ],
)
def test_refusals(function, text):
    with pytest.raises(prong.CompileError, match=text):
        prong.jit(function)(3)
