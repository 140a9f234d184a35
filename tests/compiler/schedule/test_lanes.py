"""The short cuts that code on lanes takes give the same values and the same errors."""

import math

import numpy as np
import pytest

from conformance.inputs import floats, ints
from support import agrees


def on_lanes(s):
    s.vectorize(s.loop("i"), 8)


def rewrites(compiled, name, *args):
    return compiled.explain(*args).to_dict()["passes"][name]["rewrites"]


def both_positive(a, b):
    t = np.zeros(len(a), np.int64)
    for i in range(len(a)):
        if a[i] > 0:
            t[i] = a[len(a) - 1 - i]
    return t


def either_arm(a, b):
    t, u = a * 2, a * 3
    for i in range(len(a)):
        if a[i] > 0:
            t[i] += 1
            u[i] = t[i]
        else:
            t[i] = 7
    return t, u


def masked_sum(a, b):
    total = np.int64(0)
    for i in range(len(a)):
        if a[i] > 0:
            total += a[len(a) - 1 - i]
    return total


def guarded_by_length(a, b):
    total = np.int64(0)
    for i in range(len(a)):
        if i < len(b):
            total += b[i]
    return total


def into_an_argument(a, b):
    for i in range(len(a)):
        if a[i] > 0:
            a[i] = 0


@pytest.mark.parametrize(
    ("function", "is_speculated"),
    [(both_positive, 1), (either_arm, 1), (masked_sum, 1), (guarded_by_length, 0), (into_an_argument, 0)],
)
def test_only_harmless_accesses_leave_their_branch(function, is_speculated):
    for count in (0, 3):
        agrees(function, ints(count), ints(2), schedule=on_lanes)
    compiled = agrees(function, ints(45), ints(11), schedule=on_lanes)
    assert rewrites(compiled, "speculate", ints(45), ints(11)) == is_speculated


def nested_arms(a, b, r):
    for i in range(len(a)):
        x = np.int64(1)
        if a[i] > -20:
            x = b[a[i] % len(b)] if a[i] > 10 else b[-a[i] % len(b)] * 2
            if x > 0:
                x = b[x % len(b)]
        r[i] = x


@pytest.mark.parametrize("a", [ints(45), np.full(45, 20), np.zeros(45, int), np.tile([-30, 0], 23)[:45]])
def test_arms_that_some_or_no_lanes_take_are_merged(a):
    agrees(nested_arms, a, ints(7), np.zeros(45, int), schedule=on_lanes)


def truncated(a, b):
    r = np.zeros(len(a), np.int64)
    for i in range(len(a)):
        x = int(a[i])
        r[i] = x + int(math.sqrt(b[i]))
    return r


def test_checks_that_wait_for_a_load_still_fail():
    a, b = floats(21) * 100, floats(21)
    compiled = agrees(truncated, a, b, schedule=on_lanes)
    for place in (2, 20):
        for array, value, error in ((a, np.nan, ValueError), (a, -np.inf, OverflowError), (b, -1.0, ValueError)):
            kept, array[place] = array[place], value
            with pytest.raises(error):
                compiled(a, b)
            array[place] = kept


def converted(whole, real):
    return whole.astype(np.float64), whole.astype(np.float32), real.astype(np.int64), np.float32(real).astype(np.int64)


def test_conversions_are_exact_on_both_sides_of_32_bits():
    edges = [sign * (2**power + step) for sign in (1, -1) for power in (24, 31, 32, 53, 62) for step in (-1, 0, 1)]
    whole = ints(len(edges), 64)
    whole[:, 5] = edges
    agrees(converted, whole.ravel(), whole.ravel() - 0.5)


def narrowed(a, b):
    x, y = a.astype(np.float64), b.astype(np.float64)
    return np.float32(x + y), np.float32(x * y), np.float32(x / y), np.float32(np.sqrt(x)), np.float32(x * 0.1)


def test_arithmetic_between_two_casts_rounds_as_written():
    a, b = ints(2, 4000, low=0, high=2**32, dtype=np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        compiled = agrees(narrowed, a, b)
    assert "fdiv <" in (source := compiled.source(a, b))
    assert not any("fdiv" in line and "double" in line for line in source.splitlines())


def chosen(a, b, k):
    total = np.int64(0)
    for i in range(len(a)):
        total += a[i] * (b[k] if 0 <= k < len(b) else 5)
    return total


def unchecked(a, b, k):
    total = np.int64(0)
    for i in range(len(a)):
        total += a[i] * (b[k] if k > 0 else 5)
    return total


def test_a_branch_of_reads_leaves_a_loop_with_its_guard():
    text = agrees(chosen, ints(20), ints(5), 3).ir(ints(20), ints(5), 3)
    assert text.index("if ") < text.index("for ")
    for function in (chosen, unchecked):
        agrees(function, ints(20), ints(5), 2**40)
        agrees(function, ints(0), ints(0), 2**40)


def drained_sum(a):
    total = 0
    for i in range(len(a)):
        if i % 2:
            total += a[i]
            a[i] = 1
    return total


def exchanged(a, b):
    for i in range(len(a)):
        held = b[i]
        if held > 20:
            held, a[i] = a[i], held
        b[i] = held


@pytest.mark.parametrize("lanes", [2, 8, 64])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u4"])
def test_a_masked_load_stays_before_a_store(dtype, lanes):
    """LLVM 22 would merge it into a later `select`, and so read what had been stored meanwhile."""

    def schedule(s):
        s.vectorize(s.loop("i"), lanes, in_order=True)

    a = np.arange(137).astype(dtype)
    agrees(drained_sum, a, schedule=schedule)
    agrees(exchanged, a, a[::-1].copy(), schedule=schedule)
