"""A call that raises gives the error that Python meets first, and leaves its arguments as Python does."""

import math
import threading
import time

import numpy as np
import pytest

import prong
from conformance.oracle import outcome
from support import agrees, clone, small_grains, threads

N = 1003


def spoiled(usual, bad, *places):
    array = np.full(N, usual)
    array[list(places)] = bad
    return array


def raises_like_python(function, *args, may_run_ahead=False, **options):
    """With `may_run_ahead`, an element that Python leaves alone may have been written by a later iteration."""
    want = clone(args)
    _, wanted = outcome(function, want)
    assert wanted
    with small_grains():
        compiled = prong.jit(function, **options)
        for count in (1, 3, 3):
            with threads(count):
                _, error = outcome(compiled, got := clone(args))
            assert type(error) is type(wanted)
            assert str(error).startswith(str(wanted)) or not isinstance(error, IndexError)
            for before, right, found in zip(args, want, got, strict=True):
                assert np.all((found == right) | (may_run_ahead and right == before))
    return compiled


def root_and_lookup(squares, index, weights, out):
    for i in range(len(index)):
        out[i] += 1
        squares[i] = weights[index[i]] * math.sqrt(squares[i])


@pytest.mark.parametrize(("root", "lookup"), [(500, 501), (501, 500), (500, 500), (1002, 1001), (900, 3), (3, 900)])
def test_threads_and_lanes_raise_the_first_error_after_all_that_comes_before(root, lookup):
    index = spoiled(1, 77, 1002)
    index[lookup] = 50
    args = spoiled(4.0, -1.0, root), index, np.ones(5), np.zeros(N)
    (loop,) = raises_like_python(root_and_lookup, *args, may_run_ahead=True).explain(*args).to_dict()["loops"]
    assert loop["parallel"] and loop["lanes"] > 1


def withdraw(balances, amounts):
    for i in range(len(amounts)):
        if amounts[i] < 0:
            raise ValueError("negative amount")
    for i in range(len(amounts)):
        balances[i] -= amounts[i]


def withdraw_in_one_loop(balances, amounts):
    for i in range(len(amounts)):
        balances[i] -= amounts[i]
        assert amounts[i] > 0


def check_between_statements(balances, amounts):
    balances += 1
    assert amounts[700] > 0
    balances *= 2


def commit_after_roots(balances, amounts):
    roots = np.empty(len(amounts))
    for i in range(len(amounts)):
        roots[i] = math.sqrt(amounts[i])
    balances[:] = roots


def write_then_gather(balances, amounts):
    balances += 1
    return balances[np.where(amounts < 0, N, 0)]


def assign_at_a_bad_index(balances, amounts):
    balances[np.where(amounts < 0, N, np.arange(N))] = 5


def add_at_a_bad_index(balances, amounts):
    np.add.at(balances, np.where(amounts < 0, N, 3), 1)


def total_in_an_argument(balances, amounts):
    for i in range(len(amounts)):
        balances[0] += math.sqrt(amounts[i])


def count_in_an_argument(balances, amounts):
    for i in range(len(amounts)):
        balances[int(math.sqrt(amounts[i])) + i % 7] += 1


def down_columns(balances, amounts):
    table, costs = balances.reshape(17, 59), amounts.reshape(17, 59)
    for j in range(59):
        for i in range(17):
            table[i, j] = 1
            if costs[i, j] < 0:
                raise ValueError("negative")


def checked(amount, depth):
    assert amount > 0
    return checked(amount, depth - 1) if depth else amount


def raise_in_a_recursion(balances, amounts):
    for i in range(len(amounts)):
        balances[i] = checked(amounts[i], i % 9)


@pytest.mark.parametrize("fp", [None, "reorder"])
@pytest.mark.parametrize(
    "function",
    [
        withdraw, withdraw_in_one_loop, check_between_statements, commit_after_roots, write_then_gather,
        assign_at_a_bad_index, add_at_a_bad_index, total_in_an_argument, count_in_an_argument, down_columns,
        raise_in_a_recursion,
    ],
)  # fmt: skip
def test_arguments_hold_what_python_leaves(function, fp):
    raises_like_python(function, np.full(N, 100.0), spoiled(4.0, -1.0, 700), fp=fp)


def test_a_loop_that_validates_and_writes_goes_on_threads_once_its_checks_have_passed():
    args = np.full(N, 100.0), np.arange(1.0, N + 1)
    with small_grains(), threads(3):
        loops = agrees(withdraw_in_one_loop, *args).explain(*args).to_dict()["loops"]
    assert {loop["name"] for loop in loops if loop["parallel"]} == {"i.checks", "i"}


def test_a_refused_step_takes_back_the_precheck_that_was_tried_for_it():
    def ragged(a, b):
        for i in range(len(a)):
            assert b[i] > 0
            a[i] = np.sort(b[: i % 3 + 1])[0]

    def schedule(s):
        names = s.loop_names
        with pytest.raises(prong.ScheduleError):
            s.vectorize(s.loop("i"))
        assert s.loop_names == names
        s.done()

    assert "precheck" not in prong.jit(ragged, schedule=schedule).explain(np.ones(N), np.ones(N)).schedule


def test_an_arbitrated_loop_writes_up_to_a_bad_index():
    def count(balances, places):
        for i in range(len(places)):
            balances[places[i]] += 1

    raises_like_python(count, np.zeros(3), spoiled(1, 50, 700), schedule=lambda s: s.arbitrate(s.loop("i")))


def test_a_step_by_hand_keeps_the_order_of_errors():
    args = np.full(N, 100.0), spoiled(4.0, -1.0, 700)
    raises_like_python(count_in_an_argument, *args, schedule=lambda s: s.parallel(s.accumulate(s.loop("i"))[0]))
    raises_like_python(down_columns, *args, schedule=lambda s: s.interchange(s.loop("j"), s.loop("i")))


def descend(table, k, depth):
    return descend(table, k, depth - 1) if depth else table[k]


def look_up_deeply(table, index):
    out = np.empty(len(index))
    for i in range(len(index)):
        out[i] = descend(table, index[i], 40 if i < N // 2 else i % 2)
    return out


def test_a_callee_on_threads_raises_the_first_error():
    raises_like_python(look_up_deeply, np.ones(5), np.where(np.arange(N) < 300, 0, np.arange(N)))


def steps_to_one(starts, table):
    out = np.zeros(len(starts))
    for i in range(len(starts)):
        k = starts[i]
        out[i] = table[min(k, 0) * 9]
        while k != 1:
            k = k // 2
    return out


def test_an_error_stops_later_iterations_that_would_never_end():
    raises_like_python(steps_to_one, np.where(np.arange(N) < 300, 8, np.where(np.arange(N) == 300, -1, 0)), np.ones(5))


def wait_then_sum(flag, data):
    first = flag[0] + data[0]
    while flag[0] == 0:
        pass
    return data[0] + flag[0] - first


def work_until_stopped(flag, data):
    while True:
        data[1] += 1
        if flag[0] > 0:
            return data[0] + flag[0]


def give_up_in_the_end(flag, data):
    for _ in range(10**18):
        if flag[0] > 0:
            return data[0] + flag[0]
    return -1.0


@pytest.mark.parametrize("function", [wait_then_sum, work_until_stopped, give_up_in_the_end])
def test_a_loop_that_waits_on_an_argument_sees_another_threads_write(function):
    compiled, flag, data, results = prong.jit(function), np.zeros(1), np.zeros(3), []
    compiled(flag + 1, data)
    thread = threading.Thread(target=lambda: results.append(compiled(flag, data)), daemon=True)
    thread.start()
    time.sleep(0.3)
    assert not results
    data[0] = 6
    flag[0] = 1
    thread.join(30)
    assert results[0] in (7, 0)  # the second if a busy machine started the call only now


@pytest.mark.parametrize(("repeats", "loops"), [(True, 1), (False, 2)])
def test_loops_are_fused_if_the_second_only_repeats_the_checks_of_the_first(repeats, loops):
    def sums(a, b, first, second):
        s = t = 0.0
        for i in range(len(first)):
            s += a[first[i]]
        for j in range(len(first)):
            t += 2 * (a[first[j]] if repeats else b[second[j]])
        return s, t

    a, first, second = np.arange(50.0), np.arange(300) % 50, np.arange(300) % 50
    compiled = prong.jit(sums, schedule=lambda s: (s.fuse_loops(s.loop("i"), s.loop("j")), s.done()))
    assert compiled(a, a, first, second) == sums(a, a, first, second)
    assert compiled.ir(a, a, first, second, after="schedule").count("in fork(") == loops
    first[200], second[100] = 77, 88
    with pytest.raises(IndexError, match="index 77"):
        compiled(a, a, first, second)
