"""What crosses between the devices, and when the host waits."""

import math
from contextlib import suppress

import numpy as np
import pytest

import prong
from compiler.codegen.cuda.test_widening import asked_of_the_driver
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.printer import print_function
from prong.runtime.cuda import emulator
from support import agrees, clone, small_grains, threads


def traffic(function, *args, **options):
    """What the emulated driver counts in one call, which must be right."""
    compiled = agrees(function, *args, **{"rounding": True, "device": "cuda", **options})
    before = emulator.counters()
    compiled(*clone(args))
    return {name: count - before[name] for name, count in emulator.counters().items()}


def transfers(function, *args, **options):
    report = prong.jit(function, **{"device": "cuda", **options}).explain(*args).to_dict()
    return sorted((move["array"], move["to"], move["in_loop"]) for move in report["transfers"])


def ramp(*shape):
    return np.arange(math.prod(shape), dtype=float).reshape(shape) % 17


def diffuse(u, v, steps):
    for _ in range(steps):
        v[1:-1] = 0.5 * (u[:-2] + u[2:])
        u, v = v, u
    return u


def relax(x, steps):
    scale = 1.0
    for step in range(steps):
        norm = math.sqrt((x * x).sum())
        if step % 2:
            scale = scale / norm + x[0]
        x[:] = x / norm + scale
    return scale


def rebind(u, steps):
    for _ in range(steps):
        u = u * 0.5 + 1
    return u


def write_then_rebind(u, steps):
    for _ in range(steps):
        u[0] = 3
        u = u[::-1] * 0.5 + 1
    return u


@pytest.mark.parametrize("function", [diffuse, relax, rebind, write_then_rebind])
def test_a_time_loop_neither_copies_nor_waits(emulated, function):
    args = [ramp(900) for _ in range(function.__code__.co_argcount - 1)]
    few, many = (traffic(function, *args, steps) for steps in (3, 9))
    waits = ("uploads", "downloads", "synchronizations")
    assert many["launches"] > few["launches"]
    assert {name: many[name] - few[name] for name in waits} == dict.fromkeys(waits, 0)


@pytest.mark.parametrize("steps", [0, 1, 2, 5])
def test_swapped_arguments_each_get_their_own_elements_back(steps):
    agrees(diffuse, ramp(900), -ramp(900), steps, device="cuda")


def test_the_host_fetches_one_number_when_it_steers_by_it(emulated):
    def shrink(x):
        steps = 0
        while np.abs(x).max() > 1:
            x *= 0.5
            steps += 1
        return steps

    counts = traffic(shrink, ramp(900))
    assert counts["bytes_up"] == 900 * 8
    assert counts["bytes_down"] <= 900 * 8 + 5 * 16  # a maximum comes with the sign that it has if it is zero


def test_an_array_that_is_wholly_overwritten_is_not_uploaded():
    def whole(out, a):
        out[:] = 2 * a

    def part(out, a):
        out[1:] = 2 * a[1:]

    assert transfers(whole, ramp(40, 30), ramp(40, 30)) == [("a", "cuda", False), ("out", "cpu", False)]
    assert ("out", "cuda", False) in transfers(part, ramp(40, 30), ramp(40, 30))
    for function in (whole, part):
        agrees(function, ramp(40, 30), -ramp(40, 30), device="cuda")


def test_a_transfer_for_a_rare_branch_stays_in_it(emulated):
    def sometimes(x, steps):
        for step in range(steps):
            x += 1
            if step == 2:
                x[:] = np.sort(x)

    assert traffic(sometimes, ramp(900), 4)["bytes_down"] == traffic(sometimes, ramp(900), 9)["bytes_down"]


def test_place_mixes_the_devices():
    def stages(a):
        b = np.sqrt(a)
        c = b[::-1] + 1
        return (c * c).sum()

    def only_c(s):
        s.place(s.loop("c", axis=0), "cuda")

    def all_but_c(s):
        s.place(s.loop("c", axis=0), "cpu")

    for schedule, default, other in ((only_c, "cpu", "cuda"), (all_but_c, "cuda", "cpu")):
        compiled = agrees(stages, ramp(900), rounding=True, schedule=schedule, device=default)
        loops = {loop["name"]: loop for loop in compiled.explain(ramp(900)).to_dict()["loops"]}
        assert (loops["c[0]"]["device"], loops["c[0]"]["parallel"]) == (other, True)
        assert {loop["device"] for name, loop in loops.items() if name != "c[0]"} == {default}
        assert ("c", default, False) in transfers(stages, ramp(900), schedule=schedule, device=default)


def test_a_serial_loop_can_be_placed_on_the_gpu():
    def running(a):
        for i in range(1, len(a)):
            a[i] += a[i - 1]

    compiled = agrees(running, ramp(99), schedule=lambda s: s.place(s.loop("i"), "cuda"))
    assert [(loop["device"], loop["parallel"]) for loop in compiled.explain(ramp(99)).to_dict()["loops"]] == [
        ("cuda", False)
    ]


def test_place_names_the_devices():
    with pytest.raises(prong.ScheduleError, match="no device 'tpu'"):
        prong.jit(diffuse, schedule=lambda s: s.place(s.loop("_"), "tpu"))(ramp(9), ramp(9), 1)


@pytest.mark.parametrize("view", [np.s_[::2, 1::3], np.s_[::-1, ::-2], np.s_[3, :], np.s_[:, 3], np.s_[:0, :]])
def test_what_lies_between_elements_is_left_alone(view):
    def both(a, b):
        a += 1
        b -= 1

    agrees(both, ramp(40, 33)[view], ramp(7), device="cuda")
    whole = ramp(900)
    agrees(both, whole[::2], whole[1::2], device="cuda")


def test_an_argument_in_read_only_memory_is_never_written(tmp_path):
    def advance(x, steps):
        for _ in range(steps):
            x = x + 1
        return x

    ramp(900).tofile(tmp_path / "x")
    mapped, compiled = np.memmap(tmp_path / "x", mode="r", dtype=float), prong.jit(advance, device="cuda")
    for steps in (3, 0, 1):
        np.testing.assert_array_equal(compiled(mapped, steps), ramp(900) + steps)


def test_an_array_that_one_path_never_makes():
    def maybe(a, wanted):
        if wanted:
            t = a * 2
        a += 1
        return np.sort(t)[0] + t.sum() if wanted else 0.0

    for wanted in (True, False):
        agrees(maybe, ramp(900), wanted, device="cuda")


def test_the_report_says_what_runs_on_the_cpu():
    def ragged(counts):
        out = np.empty(len(counts))
        for i in range(len(counts)):
            out[i] = np.cumsum(np.ones(counts[i]))[-1]
        return out

    counts = np.arange(1, 99)
    report = agrees(ragged, counts, rounding=True, device="cuda").explain(counts)
    assert next(loop for loop in report.to_dict()["loops"] if loop["name"] == "i")["device"] == "cpu"
    assert "runs on the CPU, because" in str(report) and "not known before" in str(report)


@pytest.mark.parametrize("seed", range(6))
def test_independent_kernels_and_copies_in_any_order(emulated, seed):
    def apart(a, b, c):
        x, y = np.sqrt(a), b[::-1] + 1
        c[:] = np.sort(y)[: len(c)]
        return x[: len(c)] + c, x, y

    with emulator.configured(seed=seed):
        agrees(apart, ramp(900), ramp(800), ramp(700), device="cuda")


def test_a_missing_wait_would_be_noticed(emulated, monkeypatch):
    monkeypatch.setattr("prong.compiler.codegen.cuda.streams.Streams._follow", lambda *_: None)
    with pytest.raises(AssertionError):
        agrees(diffuse, ramp(900), ramp(900), 3, device="cuda")


def test_a_branch_leaves_its_arrays_where_they_are_next_used(emulated):
    def twice(a, b, n):
        if n > 0:
            b += a
        b *= a

    for n in (0, 1):
        counts = traffic(twice, ramp(900), ramp(900), n)
        assert (counts["uploads"], counts["downloads"]) == (2, 1)


def test_a_placement_inside_the_cpus_threads_is_reported():
    def rows(a):
        for i in range(len(a)):
            for j in range(a.shape[1]):
                a[i, j] += 1

    def schedule(s):
        s.parallel(s.loop("i"))
        s.place(s.loop("j"), "cuda")

    assert "runs on the CPU, because `i` round it" in str(
        agrees(rows, ramp(40, 30), schedule=schedule).explain(ramp(40, 30))
    )


def test_a_placed_loop_need_not_touch_any_array():
    def checked(start, n):
        for k in range(n):
            start += k

    compiled = agrees(checked, 0, 1000, schedule=lambda s: s.place(s.loop("k"), "cuda"))
    with pytest.raises(OverflowError):
        compiled(2**63 - 100, 1000)


def test_an_array_that_a_loop_binds_first_comes_home_whole():
    def last_step(a, steps):
        count = 0
        for step in range(steps):
            count += 2
            last = a * step + count
        return last

    agrees(last_step, np.arange(120.0).reshape(30, 4), 3, device="cuda")


def chosen_on_the_gpu(x, y, k):
    chosen = x if k else y
    chosen *= 2


def chosen_on_the_host(x, y, k):
    x *= -1
    chosen = x if k else y
    chosen.sort()


def a_row_unless_replaced(x, y, k):
    best = x[0]
    for i in range(k):
        best = np.maximum(best, y[i])
    best *= 2
    return best


def either_name(x, y, k):
    row = x[1] if k else y[2, ::-1]
    if x[0, 0] + k > 1:
        for i in range(1, len(row)):
            row[i] += row[i - 1]
        row *= 3
    else:
        x += 1


@pytest.mark.parametrize("function", [chosen_on_the_gpu, chosen_on_the_host, a_row_unless_replaced, either_name])
def test_a_write_through_a_view_reaches_the_argument(function):
    for k in range(3):
        agrees(function, np.arange(200.0).reshape(5, 40), np.arange(200.0, 0, -1).reshape(5, 40), k, device="cuda")


def test_the_argument_that_is_not_chosen_may_be_in_read_only_memory(tmp_path):
    def scale(x, y, k, n):
        chosen = x if k else y
        for i in range(n):
            chosen[i] *= 2

    ramp(900).tofile(tmp_path / "x")
    mapped, compiled = np.memmap(tmp_path / "x", mode="r", dtype=float), prong.jit(scale, device="cuda")
    compiled(mapped, y := ramp(900), 0, 900)
    np.testing.assert_array_equal(y, ramp(900) * 2)
    compiled(mapped, y, 1, 0)
    with pytest.raises(ValueError, match="read-only"):
        compiled(mapped, y, 1, 900)


def test_a_swapped_argument_may_be_in_read_only_memory(tmp_path):
    def scale(u, v, swaps, n):
        for _ in range(swaps):
            u, v = v, u
        for i in range(n):
            u[i] *= 2

    ramp(900).tofile(tmp_path / "x")
    mapped, compiled = np.memmap(tmp_path / "x", mode="r", dtype=float), prong.jit(scale, device="cuda")
    compiled(mapped, v := ramp(900), 1, 900)
    compiled(mapped, v, 2, 0)
    np.testing.assert_array_equal(v, ramp(900) * 2)
    text = compiled.ir(mapped, v, 2, 0, after="frontend")
    assert "read_only(u)" in text and print_function(parse_function(text)) == text


@pytest.mark.parametrize("last", [3, 900])
def test_a_check_on_the_hosts_threads_brings_an_argument_home_before_it_raises(last):
    def both(a, b, at):
        a += 7
        b[at] = 3

    def schedule(s):
        s.place(s.loop("a", axis=0), "cuda")

    a, at = ramp(900), np.r_[np.arange(99), last]
    compiled = agrees(both, a, np.zeros((900, 4)), at, schedule=schedule)
    with suppress(IndexError):
        compiled(a, np.zeros((900, 4)), at)
    np.testing.assert_array_equal(a, ramp(900) + 7)


def there_and_back(a, b):
    a *= 2
    a.sort(kind="heapsort")
    b += a[::-1]
    return a + b


@pytest.mark.parametrize("seed", range(3))
def test_large_transfers_go_in_chunks_through_pinned_memory(emulated, seed):
    args = np.arange(700.0) % 17, np.arange(700.0)
    with small_grains(), threads(2), emulator.configured(seed=seed):
        compiled = agrees(there_and_back, *args, device="cuda")
        in_chunks = asked_of_the_driver(compiled, *args)
        with threads(1):
            whole = asked_of_the_driver(compiled, *args)
    assert in_chunks["uploads"] >= 10 * whole["uploads"] and in_chunks["downloads"] >= 10 * whole["downloads"]


def test_a_transfer_of_several_whole_buffers():
    with threads(2):
        agrees(lambda a: a[::-1] + 1, np.arange(1_300_001.0), device="cuda")
