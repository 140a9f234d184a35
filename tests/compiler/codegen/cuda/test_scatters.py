"""Loops whose data decide where they write run on the GPU, and leave what the serial loop leaves."""

import numpy as np
import pytest

import prong
from benchmarks.catalog import load_program
from compiler.codegen.cuda.test_transfers import ramp, traffic, transfers
from support import agrees

pytestmark = pytest.mark.usefixtures("through_nvrtc")

SIZE = 700
REPEATS = np.random.default_rng(0).integers(-SIZE, SIZE, SIZE)
SHUFFLE = np.random.default_rng(1).permutation(SIZE)


def devices(function, *args):
    return {loop["device"] for loop in prong.jit(function, device="cuda").explain(*args).to_dict()["loops"]}


def assign(a, to):
    a[to] = np.arange(len(to))


def increment(a, to):
    a[to] += 1


def rows(a, to):
    out = np.zeros((len(a), 40))
    for i in range(len(to)):
        out[to[i], :] = a[i] + np.arange(40)
    return out


def binned(a, to):
    count = 0
    for i in range(len(to)):
        if to[i] > 0:
            a[int(to[i] * 0.37)] = i
            count += 1
    return count


@pytest.mark.parametrize("function", [assign, increment, rows, binned])
def test_the_last_writer_wins(function):
    agrees(function, ramp(SIZE), REPEATS, device="cuda")
    assert devices(function, ramp(SIZE), REPEATS) == {"cuda"}


def test_an_index_out_of_range_raises():
    with pytest.raises(IndexError, match=f"index {SIZE} is out of bounds"):
        prong.jit(binned, device="cuda")(ramp(SIZE), np.full(50, SIZE / 0.37 + 1))


def test_a_scatter_in_a_time_loop_transfers_nothing():
    def drive(u, to, steps):
        for step in range(steps):
            u[:] = u * 0.5 + 1
            u[to] = step

    assert not any(in_loop for *_, in_loop in transfers(drive, ramp(SIZE), REPEATS, 3))
    agrees(drive, ramp(SIZE), REPEATS, 3, device="cuda")


def update(a, to, source, steps):
    for _ in range(steps):
        for i in range(len(to)):
            a[to[i]] = a[source[i]] * 2 % 11 + 1


@pytest.mark.parametrize(
    ("to", "source", "clashes"),
    [
        (SHUFFLE, SHUFFLE, False),
        (REPEATS % 300, REPEATS % 300 + 300, False),
        (REPEATS, REPEATS, True),
        (SHUFFLE, np.roll(SHUFFLE, 1), True),
        (SHUFFLE, np.roll(SHUFFLE, -1), True),
    ],
    ids=["its own", "unwritten", "its own and shared", "an earlier one's", "a later one's"],
)
def test_the_host_takes_over_only_on_a_clash(to, source, clashes):
    few, many = (traffic(update, ramp(SIZE), to, source, steps)["bytes_up"] for steps in (1, 3))
    assert (many > few) == clashes


def test_bfs_brings_no_array_back_for_each_level():
    program = load_program("bfs")
    args = program.inputs("small")
    depth = program.kernel(*args)
    assert depth.max() > 3
    assert traffic(program.kernel, *args)["bytes_down"] < 1.1 * depth.nbytes


def test_a_recurrence_stays_on_the_host():
    def chase(a, to):
        for i in range(1, len(a)):
            a[i] = a[to[i]] + 1

    assert devices(chase, ramp(SIZE), REPEATS) == {"cpu"}


def independent_set(neighbours):
    is_taken = np.ones(len(neighbours), np.bool_)
    for node in range(len(neighbours)):
        if is_taken[node]:
            for k in range(neighbours.shape[1]):
                is_taken[neighbours[node, k]] = False
    return is_taken


def colouring(neighbours):
    colours, seen_by = np.zeros(len(neighbours), np.int64), np.full(len(neighbours), -1)
    for node in range(len(neighbours)):
        for k in range(neighbours.shape[1]):
            seen_by[colours[neighbours[node, k]]] = node
        colour = 1
        while seen_by[colour] == node:
            colour += 1
        colours[node] = colour
    return colours


def ragged_walk(neighbours):
    seen_by, node = np.zeros(len(neighbours), np.int64), 0
    while node < len(neighbours):
        for k in range(neighbours[node, 0] % 40):
            seen_by[neighbours[node, k]] = node
        node += 1 + seen_by[node] % 2
    return seen_by


@pytest.mark.parametrize("function", [independent_set, colouring, ragged_walk])
def test_a_serial_walk_launches_nothing_for_each_node(function):
    neighbours = np.random.default_rng(2).integers(0, SIZE, (SIZE, 40))
    assert traffic(function, neighbours)["launches"] <= 2


def test_a_row_for_each_time_step_is_scattered_where_the_array_is():
    def drive(u, to):
        for step in range(len(to)):
            u[:] = u * 0.5 + 1
            for k in range(to.shape[1]):
                u[to[step, k]] = k

    assert not any(in_loop for *_, in_loop in transfers(drive, ramp(SIZE), REPEATS.reshape(14, 50)))


def test_a_scatter_is_judged_beside_the_table_of_another():
    def scatters(a, b, to, steps):
        while steps[0] < 2:
            for i in range(len(to)):
                for j in range(i):
                    a[to[j]] = i
            for _ in range(1, len(to), 3):
                b[1] = b[to[0]] + 1
            steps[0] += 1

    agrees(scatters, np.zeros((5, 5)), np.ones((5, 5)), np.array([3, 1, 3, 0, 4]), np.zeros(1, int), device="cuda")


def group_totals(points, centres):
    sums, counts = np.zeros(centres.shape), np.zeros(len(centres), int)
    for i in range(len(points)):
        nearest = np.argmin(((centres - points[i]) ** 2).sum(axis=1))
        counts[nearest] += 1
        for d in range(points.shape[1]):
            sums[nearest, d] += points[i, d]
    return sums, counts


def test_after_a_search_floats_are_sorted_and_integers_are_atomic():
    args = np.random.default_rng(0).random((90, 11)), np.random.default_rng(1).random((9, 11))
    report = agrees(group_totals, *args, device="cuda").explain(*args)
    assert report.schedule.count("s.sort_updates(") == report.schedule.count("atomic=True") == 1
    assert all(loop["device"] == "cuda" for loop in report.to_dict()["loops"] if loop["name"].startswith("i"))
