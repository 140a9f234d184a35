"""New arrays have NumPy's layout, also where it depends on the path taken or on strides that are known at run time."""

import inspect
import itertools
import random

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import prong
from compiler.frontend.library.table import function_of
from conformance.oracle import mismatch
from prong.compiler.frontend.request import GENERAL, Request, Specialization
from prong.compiler.frontend.stager import stage
from prong.compiler.pipeline import FRONT_END
from prong.debug import run_interpreted
from prong.target.host import host
from support import clone, laid_out, layouts

C = np.arange(35.0).reshape(5, 7)
F = np.asfortranarray(C + 1)
STRIDED_F = np.asfortranarray(np.arange(80.0).reshape(10, 8))[::2, :0:-1]
BROADCAST = np.broadcast_to(np.arange(7.0), (5, 7))


def check(function, *calls, run=None, **options):
    run = run or prong.jit(function, **options)
    for arguments in calls:
        want_arguments = clone(arguments)
        want = function(*want_arguments)
        for _ in range(2):  # the second call is the native entry's
            got = run(*(got_arguments := clone(arguments)))
            assert not mismatch(want, want_arguments, got, got_arguments, rounding=False), arguments
            assert layouts(got) == layouts(want), arguments
    return run


@pytest.fixture(params=["speculative", "general"])
def variant(request, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr("prong.dispatch.selection._MOST_SPECULATIONS", 0)


def written_through_ravel(a, b):
    total, copy = a + b, np.array(a)
    total.ravel()[0] = -1.0
    copy.reshape(-1)[1] = -2.0
    return total, copy, total.ravel()


def interpreted(function, specialization):
    def run(*arguments):
        named = dict(zip(inspect.signature(function).parameters, arguments, strict=True))
        return run_interpreted(stage(Request(function, named, host(), None, specialization)), arguments)

    return run


@pytest.mark.parametrize("specialization", [Specialization(), GENERAL])
def test_ravel_is_a_view_where_numpys_is(specialization):
    windows = sliding_window_view(np.arange(17.0), 13)[:, ::2]
    calls = (F, C), (STRIDED_F, F), (F, C[:1]), (BROADCAST, F), (windows, F)
    check(written_through_ravel, *calls, run=interpreted(written_through_ravel, specialization))


def test_code_for_one_order_does_not_serve_another(variant):
    cube = np.arange(120.0).reshape(4, 5, 6)[..., ::2]
    check(lambda a: a * 2, *([cube.transpose(order)] for order in [(0, 1, 2), (1, 0, 2)]), [BROADCAST[None]])


def either(a, b, flag):
    x = a * 2 if flag else b * 3
    y = x + 1
    y[0, 1] = x[1, 0]
    y.ravel()[2] = -1.0
    return x, y, y.sum(0)


def carried(a, b, count):
    x = a.copy()
    for _ in range(count):
        x = (x.T * 2).T if x[0, 0] > 1 else b + 1
        x.ravel()[1] += 1
    return x, np.zeros_like(x)


def swapped(a, b, count):
    for _ in range(count):
        b[1:] = a[:-1] + 1
        a, b = b, a
    return a, b * 2


def in_a_region(a, b, count):
    x, y = a * 1, b * 1
    for k in range(count):
        source, target = (x, y) if k % 2 else (y, x)
        target[0] = source[1]
        x = target * 2
    return x, y


def recursive(a, b, count):
    if count <= 0:
        a[0, 0] += 1
        return a * 2
    deeper = recursive(b + 1, a, count - 1)
    deeper.ravel()[1] = count
    return deeper + 1


@pytest.mark.parametrize("function", [either, carried, swapped, in_a_region, recursive])
def test_paths_with_different_orders_merge(function):
    check(function, *((C, F, count) for count in range(4)))


@pytest.mark.parametrize("function", [carried, swapped])
def test_on_the_gpu(gpu, function):
    check(function, *((C, F, count) for count in range(3)), device="cuda")


def test_complex_elements_in_an_order_that_is_known_at_run_time():
    check(either, (C * 1j, F * 1j, 0), (C * 1j, F * 1j, 1))


def smoothed(u, steps):
    for _ in range(steps):
        new = np.empty_like(u)
        new[...] = u
        new[1:-1, 1:-1] = 0.5 * (u[:-2, 1:-1] + u[1:-1, 2:])
        u = new
    return u


@pytest.mark.parametrize("u", [F, STRIDED_F])
def test_an_order_that_a_loop_keeps_stays_known(variant, u):
    compiled = check(smoothed, (u, 3), (u, 0))
    assert "view" not in compiled.ir(u, 3, after=FRONT_END)


@pytest.mark.parametrize("order", [(1, 0, 2, 3), (3, 2, 1, 0), (2, 0, 3, 1)])
def test_stacks_and_other_rules_of_their_own(order):
    lines = [
        "a @ a[0, 0], a[0, 0, 0] @ a, np.dot(a, a[0, 0])",
        "np.add.reduceat(a, [0, 1, 1], 1), np.add(a, 1, where=a >= 0, out=None), np.median(a, 1), a.argmax(2)",
    ]
    function, a = function_of(lines, "a"), laid_out(np.arange(24.0).reshape(2, 3, 2, 2), order)
    staged = stage(Request(function, {"a": a}, host()))
    check(function, [a], run=lambda *given: run_interpreted(staged, given))


def random_operand(draw, shape):
    """Permuted, and along each axis perhaps reversed, stepped, broadcast, or of one element."""
    own = [draw.choice([extent, extent, extent, 1]) for extent in shape]
    array = laid_out(np.arange(8.0 * np.prod(own)).reshape([2 * n for n in own]), draw.sample(range(3), 3))
    view = array[tuple(draw.choice([slice(n), slice(None, None, 2), slice(None, None, -2)]) for n in own)]
    return draw.choice([view, view.copy("K"), np.broadcast_to(view, shape)])


@pytest.mark.parametrize(
    "line",
    [
        "a + b, np.where(a > 3, b, c), (a * b) - c, (a + b).sum(1), np.cumsum(a, 1)",
        "np.array(a), np.ones_like(b.T), c.astype(int), np.roll(a, 1, 0), np.pad(b, 1)",
        "x, y = np.broadcast_arrays(a, b); np.concatenate((x, y), 1), np.stack((x, y), 2), np.stack((a, a))",
        "a[:, [0, 0]], a[..., b[0].astype(int) * 0], a[0, :, None] * b[:, :1, 0], np.einsum('ijk,ijk->ki', a, b)",
    ],
)
def test_the_rules_on_random_strides(line):
    draw, function = random.Random(line), function_of([line], "abc")
    for _, specialization in itertools.product(range(3), [Specialization(), GENERAL]):
        shape = [draw.choice([1, 2, 3, 3]) for _ in range(3)]
        arguments = [random_operand(draw, shape) for _ in "abc"]
        staged = stage(Request(function, dict(zip("abc", arguments, strict=True)), host(), None, specialization))
        check(function, arguments, run=lambda *given, staged=staged: run_interpreted(staged, given))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
@pytest.mark.parametrize("shape", [(3, 4, 6), (1, 2, 2), (2, 4, 2), (0, 4, 2)])
def test_pooling_only_splits_axes_whatever_their_order(order, shape):
    def pooled(x):
        n, h, w = x.shape
        blocks = x.reshape(n, h // 2, 2, w // 2, 2, 1)
        blocks[..., 0, 0] += 1
        return blocks.max(axis=(2, 4)), blocks * 2

    check(pooled, [laid_out(np.arange(float(np.prod(shape))).reshape(shape), order)])
