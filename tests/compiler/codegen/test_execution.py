"""Compiled code at run time: threads, rounding, failures, memory and dispatch."""

import math
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import prong
from conformance.inputs import floats, ints
from support import agrees, threads

BIG = 1_000_003


def sums(a, m):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * a[i]
    return total, a.sum(), (a * a + a).mean(), a @ a, m.sum(axis=0), m.sum(), m.T @ m, m.T @ m[:, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_sums_do_not_depend_on_the_thread_count(dtype):
    args = floats(BIG, dtype=dtype) - 1.2, floats(9001, 301, dtype=dtype) - 1.2
    compiled, results = prong.jit(sums), []
    for count in (1, 2, 4):
        with threads(count):
            results.append([np.asarray(result).tobytes() for result in compiled(*args)])
    assert results[0] == results[1] == results[2]
    assert any(loop["parallel"] and loop["lanes"] > 1 for loop in compiled.explain(*args).to_dict()["loops"])


@pytest.mark.parametrize("schedule", [None, "none"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_sums_are_as_accurate_as_pairwise_ones(dtype, schedule):
    a = np.full(8 * BIG, 0.1, dtype)
    exact = float(a[0]) * len(a)
    assert abs(prong.jit(lambda a: a.sum(), schedule=schedule)(a) - exact) <= 4 * np.finfo(dtype).eps * exact


def test_sums_keep_infinity_and_nan():
    for special in ([np.inf], [np.inf, -np.inf], [np.nan]):
        agrees(lambda a: a.sum(), np.concatenate([np.ones(5000), special, np.ones(5000)]))


def dot(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def test_exact_keeps_the_written_order_and_both_roundings():
    agrees(dot, floats(20_001) - 1.2, floats(20_001, seed=1), fp="exact")


def search(a):
    best, where = -math.inf, -1
    for i in range(len(a)):
        if a[i] > best:
            best, where = a[i], i
    return best, where


def test_an_argmax_loop_runs_on_threads_and_keeps_the_first():
    a = floats(200_003).round(1)
    a[[5, 100_000]] = np.nan
    with threads(4):
        compiled = agrees(search, a)
    assert compiled.explain(a).to_dict()["loops"][0]["parallel"]


def gather(table, index, out):
    for i in range(len(index)):
        out[i] = table[index[i]]


def test_a_failure_in_a_parallel_loop_names_the_line_and_the_values_and_the_next_call_works():
    compiled, table, index, out = prong.jit(gather), ints(5), ints(BIG, low=0, high=5), np.zeros(BIG, np.int64)
    (loop,) = compiled.explain(table, index, out).to_dict()["loops"]
    assert loop["parallel"]
    with threads(4):
        index[900_001] = 7
        with pytest.raises(IndexError, match="index 7 is out of bounds for axis 0 with size 5") as raised:
            compiled(table, index, out)
        assert raised.traceback[-1].lineno == loop["line"]  # the line after, since pytest counts from 0
        index[900_001] = -1
        compiled(table, index, out)
    assert np.array_equal(out, table[index])


def test_a_read_only_target_raises():
    out = np.zeros(BIG, np.int64)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        prong.jit(gather)(ints(5), np.zeros(BIG, np.int64), out)


def scratch_rows(sizes, out):
    for i in range(len(sizes)):
        t = np.ones(sizes[i])
        t[-1] = i
        out[i] = t[0] + t[-1]


def test_an_allocation_that_fails_in_a_parallel_loop_raises_and_the_next_call_works():
    sizes, out = np.full(20_000, 9), np.zeros(20_000)
    with threads(4):
        compiled = agrees(scratch_rows, sizes, out)
        assert compiled.explain(sizes, out).to_dict()["loops"][0]["parallel"]
        sizes[15_000] = 2**45
        with pytest.raises(MemoryError):
            compiled(sizes, out)
        compiled(np.full(20_000, 9), out)
    assert out[-1] == 20_000


def test_a_huge_array_that_is_never_made_does_not_fail():
    def guarded(a, n):
        if a[0] > 5:
            t = np.zeros((n, 1000))
            t[0, 0] = 1
            return t[int(a[1]), 0]
        return a[0]

    agrees(guarded, floats(3), 10**10)


def test_a_loop_that_makes_a_new_array_each_time_reuses_the_memory():
    def relax(u, steps):
        for _ in range(steps):
            u = 0.5 * (u + u[::-1])
        return u

    compiled = agrees(relax, floats(100_000), 3)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    compiled(floats(100_000), 4000)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 200_000  # of 3 GB, in kilobytes


def test_results_are_ordinary_arrays_that_later_calls_leave_alone():
    compiled = prong.jit(lambda a: a * 2 + np.roll(a, 1))
    first = compiled(np.ones(100))
    compiled(np.zeros(100))
    assert type(first) is np.ndarray and first.flags.owndata and (first == 3).all()


def test_calls_from_many_threads():
    compiled = prong.jit(sums)
    inputs = [(floats(50_000, seed=k), floats(300, 40, seed=k)) for k in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda args: compiled(*args)[1], inputs))
    assert together == [compiled(*args)[1] for args in inputs]


def test_other_sizes_and_values_compile_nothing():
    compiled = prong.jit(lambda a, k: (a[1:] - a[:-1]) * k)
    reports = [compiled.explain(floats(n), k) for n, k in ((40, 2), (100_000, -7), (333, 0))]
    assert len({report.to_dict()["passes"]["gcm"]["seconds"] for report in reports}) == 1


def test_keeps_the_function_s_identity_and_checks_its_options():
    compiled = prong.jit(fp="fast")(dot)
    assert (compiled.py_func, compiled.__name__) == (dot, "dot") and compiled(b=np.ones(3), a=np.ones(3)) == 3
    with pytest.raises(ValueError, match="'exact', 'reorder', 'fast'"):
        prong.jit(dot, fp="quick")
    with pytest.raises(ValueError, match="'cpu', 'cuda'"):
        prong.jit(dot, device="gpu")
    with pytest.raises(TypeError, match="takes a function"):
        prong.jit(3)


def test_a_float_that_goes_through_an_int_loses_its_negative_zero_and_keeps_its_errors():
    def whole(a):
        for i in range(len(a)):
            a[i] = 2.0 * math.ceil(a[i])

    for last in (-0.3, 2.0**62, np.nan, np.inf):
        agrees(whole, np.array([-0.5, 1.5, -0.0, -7.2] * 5 + [last]))


def test_returned_zeros_are_zeros_in_memory_that_was_used_before():
    def zeros(n):
        corner, signed = np.zeros((n, n)), np.full((n, n), -0.0)
        corner[0, 1:] = 2
        return corner, np.zeros(n * n, complex), np.zeros((n, n), bool, order="F"), np.signbit(signed), signed

    compiled = prong.jit(zeros)
    assert "allocate_zeros" in compiled.ir(400)
    for n in (400, 400, 400, 20, 20):
        for got, want in zip(compiled(n), zeros(n), strict=True):
            assert got.tobytes() == want.tobytes()
            got.fill(1)


@pytest.mark.parametrize(("dtype", "least"), [(np.float32, -104), (np.float64, -746)])
def test_logarithms_and_exponentials_in_lanes_keep_their_special_values(dtype, least):
    def functions(a):
        return np.log(a), np.log2(a), np.log10(a), np.exp(a)

    edges = [0.0, -0.0, np.nan, np.inf, -np.inf, np.finfo(dtype).smallest_subnormal, least, least - 1, least + 2, -1, 2]
    a = np.array(edges * 7, dtype)
    with np.errstate(all="ignore"):
        for got, want in zip(prong.jit(functions)(a), functions(a), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_in_lanes_keep_their_special_values_and_signs(dtype):
    edges = [0.0, 0.5, 1, 2, 3, 2.5, 2**23 + 1, 2**52 + 1, 1e30, np.finfo(dtype).smallest_subnormal, np.inf, np.nan]
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.array([*edges, *np.negative(edges)], dtype)] * 2))
    with np.errstate(all="ignore"):
        got, want = prong.jit(lambda x, y: x**y)(x, y), x**y
    np.testing.assert_allclose(got, want, rtol=1e-6)
    assert np.array_equal(np.signbit(got)[~np.isnan(want)], np.signbit(want)[~np.isnan(want)])


def test_repeat_with_each_short_count_at_run_time():
    compiled, a = (
        prong.jit(lambda a, n: (a.repeat(n), a.repeat(n, 1) + a.repeat(n, 0).sum())),
        np.arange(40).reshape(2, 20),
    )
    for n in (2, 0, 5, 1, 4, 2):
        assert [got.tolist() for got in compiled(a, n)] == [want.tolist() for want in compiled.py_func(a, n)]
