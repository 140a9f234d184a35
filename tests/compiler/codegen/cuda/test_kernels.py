"""Reductions, products, scatters and failed checks, at sizes that take several blocks."""

import numpy as np
import pytest

import prong
from compiler.codegen.cuda.test_widening import ENOUGH_THREADS, asked_of_the_driver
from prong.runtime.cuda import emulator
from support import agrees

pytestmark = pytest.mark.usefixtures("through_nvrtc")
RNG = np.random.default_rng(0)


def extremes(a):
    return a.sum(), a.max(), a.argmax(), a.argmin(), (a > 0).any(), a.sum(axis=1), a.argmax(axis=1), a.min(axis=0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.uint64])
def test_reductions_keep_the_first_of_equal_extremes(dtype):
    compiled = agrees(extremes, a := RNG.integers(0, 5, (37, 301)).astype(dtype), device="cuda")
    if a.dtype.kind == "f":
        a[[3, 3, 20], [250, 7, 100]] = np.nan
        for got, want in zip(compiled(a), extremes(a), strict=True):
            np.testing.assert_array_equal(got, want)


def test_a_sum_does_not_depend_on_the_order_in_which_blocks_run(emulated):
    def sums(a, keys):
        table = np.zeros(7, np.float32)
        for i in range(len(a)):
            table[keys[i]] += a[i]
        return a.sum(), table

    args, results = (RNG.standard_normal(9000, np.float32), RNG.integers(0, 7, 9000)), set()
    compiled = agrees(sums, *args, rounding=True, device="cuda")
    assert "atomicAdd" not in compiled.source(*args, kind="cuda")
    on_host = [loop["name"] for loop in compiled.explain(*args).to_dict()["loops"] if loop["device"] != "cuda"]
    assert on_host == ["table.sort"]  # which only launches
    for seed in range(4):
        with emulator.configured(seed=seed):
            results.add(b"".join(result.tobytes() for result in compiled(*args)))
    assert len(results) == 1


def test_a_long_sum_is_as_accurate_as_numpys():
    a = np.full(3_000_000, 0.1, np.float32)
    assert prong.jit(lambda a: a.sum(), device="cuda")(a) == pytest.approx(a.sum(dtype=float), rel=3e-7)


def test_a_python_int_that_overflows_only_in_the_total_raises():
    def total(a):
        s = 0
        for i in range(len(a)):
            s += int(a[i])
        return s

    with pytest.raises(OverflowError):
        prong.jit(total, device="cuda")(np.full(200, 2**56))


def test_no_multiply_add_is_fused_where_the_contract_forbids_it():
    def plain(a, b):
        return a * b + a

    args = RNG.random(900), RNG.random(900)
    assert "fma" not in agrees(plain, *args, device="cuda").source(*args, kind="ptx")


def test_pointers_on_chains_of_their_own_are_restricted():
    def scaled(out, a):
        out[:] = 2 * a

    assert prong.jit(scaled, device="cuda").source(np.ones(900), np.ones(900), kind="cuda").count("__restrict__") == 2


def products(a, b, stack):
    return a @ b, b.T @ a.T, a.T @ a, stack @ b


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_in_shared_tiles(dtype):
    a, b, stack = (RNG.integers(-4, 5, shape).astype(dtype) for shape in ((70, 33), (33, 130), (3, 18, 33)))
    assert "__shared__" in agrees(products, a, b, stack, rounding=True, device="cuda").source(a, b, stack, kind="cuda")


@pytest.mark.parametrize("has_blas", [0, 1])
def test_a_large_product_goes_to_cublas_where_it_is_installed(emulated, has_blas):
    a, b = (RNG.integers(-4, 5, shape).astype(np.float32) for shape in ((260, 257), (258, 257)))
    with emulator.configured(has_blas=has_blas):
        before = emulator.counters()["products"]
        np.testing.assert_array_equal(prong.jit(lambda a, b: a @ b.T, device="cuda")(a, b), a @ b.T)
        assert emulator.counters()["products"] - before == has_blas


def gather(a, at):
    return a[at]


def gathered_rows(a, at):
    out = np.empty(len(at))
    for i in range(len(at)):
        total = 0.0
        for j in range(at.shape[1]):
            total += a[at[i, j]]
        out[i] = total
    return out


def gathered_total(a, at):
    return a[at].sum()


@pytest.mark.parametrize("function", [gather, gathered_rows, gathered_total])
def test_a_failed_check_names_its_values_and_spoils_no_later_call(function):
    a, at = np.arange(50.0), RNG.integers(0, 50, (40, 100))
    compiled = agrees(function, a, at, device="cuda")
    wrong = at.copy()
    wrong[17, 71] = 77
    with pytest.raises(IndexError, match=r"index 77 is out of bounds for axis 0 with size 50$"):
        compiled(a, wrong)
    np.testing.assert_array_equal(compiled(a, at), function(a, at))


def test_a_failure_ends_a_loop_that_would_go_on_for_ever():
    def decay(a):
        while True:
            for i in range(len(a)):
                a[i] -= 1
                assert a[i] > 0, "used up"

    with pytest.raises(AssertionError, match="used up"):
        prong.jit(decay, device="cuda")(np.full(99, 5.0))


def test_each_thread_has_its_own_scratch():
    def medians(a):
        out = np.empty(len(a))
        for i in range(len(a)):
            out[i] = np.cumsum(a[i])[::-1].cumsum()[-1]
        return out

    a = RNG.integers(0, 9, (300, 41)).astype(float)
    loops = agrees(medians, a, device="cuda").explain(a).to_dict()["loops"]
    assert (loops[0]["name"], loops[0]["device"], loops[0]["parallel"]) == ("i", "cuda", True)


def test_unaligned_arrays():
    packed = np.zeros(99, [("flag", "u1"), ("x", "f8")])
    packed["x"] = np.arange(99)

    def double(records):
        records["x"] *= 2

    agrees(double, packed, device="cuda")


def test_a_check_stops_a_later_loop_that_would_not_end():
    def in_a_kernel(a, b, c):
        c += 1
        for i in range(len(a)):
            if a[i] < 0:
                raise ValueError
        for j in range(len(b) - 1):
            while b[j] > 0:
                b[j] += 0.0

    def on_the_host(a, b, dt):
        if a.min() * dt >= 0:
            raise ValueError
        t = 0.0
        while t < 1:
            if len(b) > 5 * len(a):
                b += 1
            t += dt

    for function, last in ((in_a_kernel, np.ones(77)), (on_the_host, -1.0)):
        with pytest.raises(ValueError):
            prong.jit(function, device="cuda")(-np.ones(99), np.ones(88), last)


@pytest.mark.parametrize("shape", [(20, 40_000), (40_000, 20), (700, 300)])
def test_a_warp_or_a_thread_for_each_sum_as_the_sizes_suit(shape):
    agrees(lambda a: (a.sum(axis=0), a.argmax(axis=1)), RNG.integers(0, 9, shape).astype(float), device="cuda")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_sums_of_a_product_with_few_tiles_are_cut(emulated, dtype):
    a, b, stack = (RNG.integers(-4, 5, shape).astype(dtype) for shape in ((70, 401), (401, 3), (2, 5, 401)))
    compiled = agrees(lambda a, b, stack: (a @ b, stack @ a.T), a, b, stack, device="cuda")
    with emulator.configured(has_blas=0, skips_kernels=1):
        long = np.zeros((16, 10**5), dtype)
        assert asked_of_the_driver(compiled, long, long.T.copy(), long[None])["threads"] > 2 * ENOUGH_THREADS


@pytest.mark.parametrize(("shape", "threads"), [((10**6, 3 * 3), 1), ((10**5, 300), 32), ((2000, 40), 32)])
def test_the_model_gives_long_or_few_rows_a_warp_each(emulated, shape, threads):
    with emulator.configured(skips_kernels=1):
        asked = asked_of_the_driver(prong.jit(lambda a: a.max(axis=1), device="cuda"), np.zeros(shape, np.float32))
    assert round(asked["threads"] / shape[0]) == threads


def test_a_later_product_of_a_launch_may_have_more_tiles_than_the_first(emulated):
    def product(a, b):
        c = a @ b
        return c

    def in_threes(s):
        outer, inner = s.tile(s.loop("c.tiles"), 3)
        s.serial(outer)
        s.place(inner, "cuda")
        s.parallel(inner)

    a, b = (RNG.integers(-4, 5, shape).astype(float) for shape in ((520, 256), (256, 1025)))
    with emulator.configured(has_blas=0):
        np.testing.assert_array_equal(prong.jit(product, in_threes)(a, b), a @ b)
