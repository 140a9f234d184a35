"""Float sums and products have one order, whatever the schedule, the threads and the variant."""

import math
from contextlib import nullcontext

import numpy as np
import pytest

import prong
from prong.compiler.ir.nodes import const
from prong.compiler.ir.summation import sum_of
from prong.compiler.ir.types import SCALAR_OF_DTYPE
from support import agrees, small_grains, threads


def noise(*shape, dtype=np.float64):
    random = np.random.default_rng(0)
    return (random.standard_normal(shape) * 2.0 ** random.integers(-8, 8, shape)).astype(dtype)


def in_the_fixed_order(terms):
    type_ = SCALAR_OF_DTYPE[terms.dtype]
    return terms.dtype.type(sum_of([const(term, type_) for term in terms.tolist()], type_).value)


def loop_of(compiled, name, *args):
    return next(loop for loop in compiled.explain(*args).to_dict()["loops"] if loop["name"] == name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("schedule", [None, "none"])
def test_a_sum_has_the_fixed_order_at_every_length(dtype, schedule):
    total = prong.jit(lambda a: a.sum(), schedule=schedule)
    with small_grains(), threads(3):
        for n in (*range(20), 63, 64, 65, 69, 72, 1000):
            for a in (noise(n, dtype=dtype), noise(3 * n, dtype=dtype)[::3]):
                assert total(a) == in_the_fixed_order(a), n


@pytest.mark.parametrize("schedule", [None, "none"])
@pytest.mark.parametrize("shape", [(3, 200), (7, 90), (13, 50), (133, 37), (300, 40)])
def test_a_sum_along_an_axis_does_not_depend_on_the_layout(shape, schedule):
    a, down = noise(*shape), prong.jit(lambda a: a.sum(axis=0), schedule=schedule)
    want = [in_the_fixed_order(column) for column in a.T]
    with small_grains(), threads(3):
        assert down(a).tolist() == down(np.asfortranarray(a)).tolist() == want


def test_a_clipped_window_of_a_few_terms_goes_left_to_right():
    agrees(lambda a: np.array([a[max(i - 3, 0) : i + 4].sum() for i in range(len(a))]), noise(300))


def test_fewer_than_eight_terms_go_left_to_right():
    agrees(lambda a: a.sum(axis=1), noise(200, 7))
    agrees(lambda a: [a[i].sum() for i in (0, 1, 2, 3, 4, 5, 6, 7)], noise(8, 2, 3))
    agrees(lambda a: a[a > 1e9].sum(), np.where(np.arange(900) % 129 == 3, 1e16 + 1e15 * abs(noise(900)), 0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_long_sum_is_at_least_as_accurate_as_numpys(dtype):
    total = prong.jit(lambda a: a.sum())
    arrays = [np.full(n, value, dtype) for value in (0.1, 0.7, 1 / 3) for n in (2**7, 2**20, 3 * 10**5)]
    errors = [max(abs(float(f(a)) / math.fsum(a.tolist()) - 1) for a in arrays) for f in (total, np.sum)]
    assert errors[0] <= errors[1]


def sums_and_products(x, w):
    row = x[0]
    return x @ w, x[:, 0] @ x, x.sum(), (x * x).mean(axis=1), x @ x.T, np.einsum("ij,j->i", x, w), row @ row, x.std(0)


def test_no_earlier_call_changes_a_bit():
    used = prong.jit(sums_and_products)
    for width in (2, 4, 5, 6):
        used(noise(300, width), noise(width))
    for width in (3, 12):
        args = noise(300, width), noise(width)
        for got, want in zip(used(*args), prong.jit(sums_and_products)(*args), strict=True):
            assert np.array_equal(got, want)


@pytest.mark.parametrize("shape", [(131, 67), (500, 33), (3, 50, 40)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_matrix_times_its_transpose_is_symmetric(shape, dtype):
    x = noise(*shape, dtype=dtype) * dtype(1 + 2j if dtype is np.complex128 else 1)
    gram = agrees(lambda x: x @ x.mT, x, rounding=True)(x)
    assert np.array_equal(gram, gram.mT)


def test_the_sign_of_an_extreme_zero_does_not_depend_on_the_order():
    extremes = prong.jit(lambda a: (a.max(), a.min()))
    for place in (0, 5, 99):
        a = np.full(100, -0.0)
        assert np.signbit(extremes(a)).tolist() == [True, True]
        a[place] = 0.0
        assert np.signbit(extremes(a)).tolist() == [False, True]


def costly_terms(a):
    total, product = 0.5, 1.0
    for x in a:
        term = x / (1 + x * x) / (2 + x * x) / (3 + x * x) / (4 + x * x) / (5 + x * x) / (6 + x * x) / (7 + x * x)
        term = term / (8 + x * x) / (9 + x * x) / (10 + x * x) / (11 + x * x) / (12 + x * x) / (13 + x * x)
        if x > -1:
            total -= term
        product *= 1 + term
    return total, product


def row_totals(a):
    total = 0.0
    for i in range(len(a)):
        row = 0.0
        for j in range(a.shape[1]):
            row += a[i, j] * a[i, j]
        total += row
    return total


def column_totals(a):
    out = np.empty(a.shape[1])
    for j in range(a.shape[1]):
        total = a[0, j]
        for i in range(len(a)):
            total += 0.1 * a[i, j]
        out[j] = total
    return out


def test_an_explicit_sum_keeps_its_order_on_threads_and_lanes():
    with small_grains(), threads(3):
        loop = loop_of(agrees(costly_terms, noise(1003)), "x", noise(1003))
        assert loop["parallel"] and loop["lanes"] > 1
        assert loop_of(agrees(row_totals, noise(50, 70)), "i", noise(50, 70))["parallel"]
        assert "s.stream(" in agrees(column_totals, noise(50, 70)).explain(noise(50, 70)).schedule


@pytest.mark.parametrize("fp", [None, "reorder", "fast"])
def test_a_product_is_never_reordered(fp):
    def wealth(growth):
        total = 100.0
        for g in growth:
            total *= g
        return total, np.prod(growth), growth.reshape(-1, 2).T.copy().prod(axis=0).prod(), growth.reshape(-1, 2).prod()

    agrees(wealth, np.tile([1e3, 1e-3], 5000), fp=fp)
    agrees(lambda a: np.prod(a, initial=1e-300), np.full(4, 1e100), fp=fp)


def running_total(a):
    total = 0.0
    for i in range(len(a)):
        total += a[i]
    return total


def weighted_histogram(weights):
    bins = np.zeros(10)
    for i in range(len(weights)):
        bins[int(abs(weights[i])) % 10] += weights[i]
    return bins


@pytest.mark.parametrize("function", [running_total, weighted_histogram])
def test_the_report_names_the_option_that_would_free_a_sum(function):
    assert 'fp="reorder"' in str(prong.jit(function).explain(noise(1000)))
    assert "threads share" in str(prong.jit(function, fp="reorder").explain(noise(1000))).partition("for i")[2]


def test_lanes_keep_the_order_of_a_sum_that_few_iterations_add_to():
    def near(a, limit):
        total, product = -0.0, 1.0
        for i in range(len(a)):
            if abs(a[i]) < limit:
                total += a[i]
                product *= 1 + a[i]
        return total, product

    for limit in (0.0, 0.001, 0.1):
        agrees(near, noise(1000), limit, schedule=lambda s: s.vectorize(s.loop("i"), in_order=True))


@pytest.mark.parametrize(
    ("function", "step"),
    [
        (running_total, lambda s: s.parallel(s.loop("i"))),
        (running_total, lambda s: s.vectorize(s.loop("i"))),
        (lambda a: a.sum(), lambda s: s.tile(s.loop(s.loop_names[0]), 100)),
    ],
)
def test_a_step_by_hand_may_reorder_a_sum_with_a_remark(function, step):
    a = noise(1000)
    (remark,) = agrees(function, a, rounding=True, schedule=step).explain(a).to_dict()["remarks"]
    assert "reorders a float sum" in remark
    assert not prong.jit(function, schedule=step, fp="reorder").explain(a).to_dict()["remarks"]
    with pytest.raises(prong.ScheduleError, match="order"):
        prong.jit(function, schedule=step, fp="exact")(a)


@pytest.mark.parametrize("factor", [None, 3])
def test_a_step_in_order_changes_no_bit(factor):
    def in_order(s):
        s.parallel(s.loop("i"), in_order=True)
        s.vectorize(s.loop("i"), 4, in_order=True)
        if factor:
            s.unroll(s.loop("i"), factor)

    with small_grains(), threads(3):
        agrees(running_total, noise(1003), schedule=in_order, fp="exact")


def balance(entries):
    total = 0
    for entry in entries:
        total += int(entry)
    return total


def test_a_sum_of_ints_overflows_only_if_a_running_total_does():
    compiled = agrees(balance, np.array([3, -3] * 50_000) * 10**15)
    assert compiled(np.array([9, -9, -9, 9] * 50_001) * 10**18) == 0
    with pytest.raises(OverflowError):
        compiled(np.full(100_000, 10**15))


def test_costly_terms_go_on_lanes_though_they_may_raise_and_are_added_in_an_argument():
    def density(samples, grid, out):
        for i in range(len(grid)):
            for j in range(len(samples)):
                out[i] += math.exp(samples[j] - grid[i])

    for samples in (np.linspace(-1, 1, 100), np.linspace(0, 1000, 100)):
        args = samples, np.zeros(1), np.zeros(1)
        assert loop_of(prong.jit(density), "j", *args)["lanes"] > 1
        outs = np.zeros(1), np.zeros(1)
        for function, out in zip((density, prong.jit(density)), outs, strict=True):
            with pytest.raises(OverflowError) if samples[-1] > 1 else nullcontext():
                function(samples, np.zeros(1), out)
        np.testing.assert_allclose(*outs, rtol=1e-14)
