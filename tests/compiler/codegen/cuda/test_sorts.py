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
    assert (asked["launches"], asked["threads"], asked["bytes_down"]) == (21, 21 * 2**20, 8 * 2**20)


def add_at(totals, places, terms):
    np.add.at(totals, places, terms)


def test_a_scatter_add_of_floats_has_numpys_bits_and_errors():
    places, terms = RNG.integers(-100, 100, 1500).astype(np.int8), RNG.standard_normal(1500, np.float32)
    compiled = agrees(add_at, totals := np.ones(150, np.float32), places, terms, device="cuda")
    assert [transfer["to"] for transfer in compiled.explain(totals, places, terms).to_dict()["transfers"]].count(
        "cpu"
    ) == 1
    with pytest.raises(IndexError, match="out of bounds for axis 0 with size 50"):
        compiled(totals[:50], places % 50 - 60, terms)
    assert (totals == 1).all()
    compiled(totals, places[:0], terms[:0])
    agrees(add_at, np.zeros(100), places, 0.1, device="cuda")


def test_weighted_counts_have_numpys_bits():
    agrees(lambda k, w: np.bincount(k, w), RNG.integers(0, 9, 700), RNG.random(700, np.float32), device="cuda")


@pytest.mark.parametrize("fp", [None, "reorder"])
def test_a_large_scatter_add_has_a_thread_for_each_term(emulated, fp):
    compiled, count = prong.jit(add_at, device="cuda", fp=fp), 2**16
    args = np.zeros(10**4), RNG.integers(0, 10**4, count), RNG.random(count)
    assert all(
        loop["parallel"] for loop in compiled.explain(*args).to_dict()["loops"] if loop["name"].endswith(".runs")
    )
    with emulator.configured(skips_kernels=1):
        assert asked_of_the_driver(compiled, *args)["threads"] > 16 * count


def deposit(grid, flux, x, charge, steps):
    for _ in range(steps):
        for p in range(len(x)):
            cell = int(x[p])
            for side in range(2):
                grid[cell + side, p % 3] += charge[p] * (x[p] - cell - side)
            if charge[p] > 0:
                flux[cell] -= charge[p]
            x[p] = (x[p] * 3.7) % 9


def test_a_scatter_add_that_is_written_as_a_loop_stays_on_the_gpu():
    args = RNG.random((10, 3), np.float32), np.zeros(9), 9 * RNG.random(300), RNG.standard_normal(300), 3
    compiled = agrees(deposit, *args, device="cuda")
    assert not any(transfer["in_loop"] for transfer in compiled.explain(*args).to_dict()["transfers"])


def test_rows_and_narrow_integers_are_sorted_too():
    places = RNG.integers(0, 9, 200)
    agrees(add_at, np.zeros((9, 40)), places, RNG.random((200, 40)), device="cuda")
    agrees(add_at, np.zeros(5000, np.int8), places, RNG.integers(-99, 99, 200, np.int8), device="cuda")


def springs(forces, ends, pulls):
    for i in range(len(ends)):
        if ends[i, 0] != ends[i, 1]:
            for j in range(pulls.shape[1]):
                forces[ends[i, 0], j + 1] += pulls[i, j]
                forces[ends[i, 1], j + 1] -= pulls[i, j] * 0.3


def staggered(totals, starts, terms):
    for i in range(len(starts)):
        for j in range(terms.shape[1]):
            totals[starts[i] + j] += terms[i, j]


def test_a_row_is_one_entry_unless_rows_may_partly_overlap():
    ends, terms = RNG.integers(-9, 9, (90, 2)), RNG.standard_normal((90, 35), np.float32)
    compiled = agrees(springs, forces := np.ones((9, 37), np.float32), ends, terms, device="cuda")
    assert "s.sort_updates(" in compiled.explain(forces, ends, terms).schedule
    agrees(springs, forces, ends, terms[:, :0], device="cuda")
    agrees(
        staggered,
        np.ones(50),
        ends[:, 0] + 9,
        terms[:, :30],
        device="cuda",
        schedule=lambda s: s.sort_updates(s.loop("i")),
    )


@pytest.mark.parametrize(("shape", "most_passes"), [((4000, 500), 3), ((40, 50_000), 0.1)])
def test_the_work_on_rows_does_not_grow_with_the_passes_of_a_sort(emulated, shape, most_passes):
    args = np.zeros((10, shape[1])), RNG.integers(0, 10, shape[0]), np.zeros(shape)
    with emulator.configured(skips_kernels=1):
        assert (
            shape[1]
            <= asked_of_the_driver(prong.jit(add_at, device="cuda"), *args)["threads"]
            <= most_passes * args[2].size
        )
