"""Which calls become one region, and what is refused."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest

import prong
from examples import cross_sections
from prong import cooperate
from support import agrees

RNG = np.random.default_rng(0)
KEYS, OTHERS, X = RNG.integers(0, 5, 203), RNG.integers(0, 5, 203), RNG.integers(1, 60, 203).astype(float)
TABLE, GRID, FAMILY = (
    np.arange(5.0),
    np.cumsum(RNG.integers(1, 5, (5, 40)), axis=1).astype(float),
    RNG.integers(0, 5, 99),
)


def scale(key, x):
    return TABLE[key] * x


def shift(key, x):
    return TABLE[key] + x


def place_in_grid(key, x):
    low, high = 0, GRID.shape[1] - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if GRID[key, middle] <= x else (low, middle)
    return low


def below(key, x):
    return GRID[key, place_in_grid(key, x)]


def above(key, x):
    return GRID[key, place_in_grid(key, x) + 1]


def fused(function, *args):
    """How many regions are left, the notes on the rest, and the IR. The result must be right on both devices."""
    agrees(function, *args, device="cuda")
    compiled = agrees(function, *args)
    report = compiled.explain(*args).to_dict()
    notes = " ".join(note["text"] for note in report["notes"] if "not fused with" in note["text"])
    return report["cooperations"], notes, compiled.ir(*args, after="fuse-cooperation")


pytestmark = pytest.mark.usefixtures("gpu")


def test_three_calls_with_statements_between_them_become_one():
    def three(keys, x):
        out, log = np.empty(len(x)), np.empty(len(x))
        for i in range(len(x)):
            a = cooperate(scale, scale, keys[i], x[i])
            log[i] = a + math.sqrt(x[i] * x[i])
            y = x[keys[i]] + 1
            b = cooperate(shift, shift, keys[i], y)
            if b > 30:
                log[i] += 1
            c = cooperate(below, below, keys[i], x[i])
            out[i] = a + b + c
        return out, log

    count, notes, text = fused(three, KEYS, X)
    assert (count, notes) == (1, "")
    assert text.count("read(TABLE[") == 2  # once on each side


def test_the_first_calls_error_comes_before_that_of_a_check_between_them():
    def two(keys, at, x):
        out = np.empty(len(x))
        for i in range(len(x)):
            out[i] = cooperate(scale, scale, keys[i], x[i]) + cooperate(shift, shift, keys[i], x[at[i]])
        return out

    compiled, is_bad = prong.jit(two), np.arange(203) == 70
    assert fused(two, KEYS, OTHERS, X)[0] == 1
    for keys, index in ((np.where(is_bad, 7, KEYS), 7), (KEYS, 999)):
        with pytest.raises(IndexError, match=f"index {index} "):
            compiled(keys, np.where(is_bad, 999, OTHERS), X)


def test_a_write_to_an_argument_stays_above_a_call_that_may_raise():
    def logged(keys, x, log):
        for i in range(len(x)):
            log[i] = cooperate(scale, scale, keys[i], x[i])
            x[i] = cooperate(below, below, keys[i], x[i])

    assert fused(logged, KEYS, X, np.zeros(203))[0] == 2


def test_a_loop_that_both_calls_run_is_run_once():
    def interval(keys, x):
        out = np.empty(len(x))
        for i in range(len(x)):
            out[i] = cooperate(above, above, keys[i], x[i]) - cooperate(below, below, keys[i], x[i])
        return out

    count, _, text = fused(interval, KEYS, X)
    assert (count, text.count("while ")) == (1, 2)


def test_a_call_that_needs_the_others_result_stays_apart():
    def direct(keys, x):
        for i in range(len(x)):
            x[i] = cooperate(shift, shift, keys[i], cooperate(scale, scale, keys[i], x[i]))

    def through_memory(keys, x, t):
        for i in range(len(x)):
            t[i, 0] = cooperate(scale, scale, keys[i], x[i])
            x[i] = cooperate(shift, shift, keys[i], t[i, keys[i] % 2])

    for function, args in ((direct, (KEYS, X)), (through_memory, (KEYS, X, np.ones((203, 2))))):
        count, notes, _ = fused(function, *args)
        assert count == 2 and "needs its result" in notes


def test_a_write_that_cannot_move_keeps_them_apart():
    def rewrite(keys, t):
        def own_row(key, i):
            return t[i, key]

        out = np.empty(len(keys))
        for i in range(len(keys)):
            a = cooperate(own_row, own_row, keys[i], i)
            t[i, 2] = -1.0
            out[i] = a + 10 * cooperate(own_row, own_row, keys[i], i)
        return out

    count, notes, _ = fused(rewrite, KEYS, RNG.integers(0, 9, (203, 5)).astype(float))
    assert count == 2 and "writes to `t` between them" in notes


def test_a_check_that_the_second_relies_on_stays_above_it():
    def guarded(keys, at, x):
        def unchecked(key, k):
            return x[k] + key

        out = np.empty(len(keys))
        for i in range(len(keys)):
            a = cooperate(scale, scale, keys[i], x[i])
            if not 0 <= at[i] < len(x):
                raise ValueError("no such element")
            out[i] = a + cooperate(unchecked, unchecked, keys[i], at[i])
        return out

    assert fused(guarded, KEYS, OTHERS, X)[0] == 1
    assert fused(guarded, KEYS, OTHERS * 2**40, X)[0] == 1


def test_a_key_that_follows_from_the_other_is_dropped():
    def computed(keys, x):
        for i in range(len(x)):
            x[i] = cooperate(scale, scale, keys[i] // 2, x[i]) + cooperate(shift, shift, keys[i], x[i])

    def looked_up(keys, x):
        for i in range(len(x)):
            x[i] = cooperate(scale, scale, keys[i], x[i]) + cooperate(shift, shift, FAMILY[keys[i]], x[i])

    for function in (computed, looked_up):
        count, _, text = fused(function, KEYS, X)
        assert count == 1 and "for key in cooperate(" in text


def test_a_key_that_is_fixed_only_in_an_inner_loop_is_kept():
    def inner(keys, x, rounds):
        for i in range(len(x)):
            key, total = keys[i], 0.0
            for k in range(rounds):
                total += cooperate(scale, scale, key, x[i] + k) + cooperate(shift, shift, key, total)
            x[i] = total

    count, _, text = fused(inner, KEYS, X, 3)
    assert count == 1 and "for key in cooperate(" in text


def test_unrelated_keys_are_paired_only_where_common_work_pays_for_it():
    def little(keys, others, x):
        for i in range(len(x)):
            x[i] = cooperate(scale, scale, keys[i], x[i]) + cooperate(shift, shift, others[i], x[i])

    def searching(key, x):
        return TABLE[key] + place_in_grid(0, x)

    def much(keys, others, x):
        for i in range(len(x)):
            x[i] = cooperate(searching, searching, keys[i], x[i]) * cooperate(searching, searching, others[i], x[i])

    count, notes, _ = fused(little, KEYS, OTHERS, X)
    assert count == 2 and "keys are unrelated" in notes
    count, _, text = fused(much, KEYS, OTHERS, X)
    assert count == 1 and "for key, key1 in cooperate(" in text


def test_the_example_is_one_region_and_right():
    example = runpy.run_path(str(Path(__file__).parents[4] / "examples" / "cross_sections.py"))
    args = example["inputs"](70, 20)
    for device in ("cpu", "cuda"):
        compiled = agrees(example["look_up"], *args, rounding=True, device=device)
        assert compiled.explain(*args).to_dict()["cooperations"] == 1


def scribble(key, a):
    a[key] = 0
    return 1.0


def first(key, a):
    return a[0]


REFUSED = {
    "the callback `together` of `cooperate` writes to an array": lambda a: cooperate(scribble, first, 1, a),
    "the callback `alone` of `cooperate` writes to an array": lambda a: cooperate(first, scribble, 1, a),
    "`together` gives float64, and `alone` gives int64": lambda a: cooperate(first, lambda k, a: k, 1, a),
    r"gives \(float64, int64\), and `alone` gives float64": lambda a: cooperate(lambda k, a: (a[0], k), first, 1, a),
    "must be an integer or a tuple of integers, and is a np.float64": lambda a: cooperate(first, first, a[0], a),
    "must be an integer or a tuple of integers, and holds a 1-D": lambda a: cooperate(first, first, (1, a), a),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(prong.CompileError, match=message):
        prong.jit(REFUSED[message])(np.ones(4))


def test_the_examples_three_sums_share_one_loop_and_its_roots():
    args = cross_sections.inputs(200, 100)
    text = agrees(cross_sections.look_up, *args).ir(*args, after="spread")
    together = text.partition("in cooperate(")[2].partition("\n        else:")[0]
    assert together.count("in fork(") == together.count("is_spread=True") == 2  # with its version for odd bounds
