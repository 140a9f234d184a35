"""Scopes, calls, iteration and builtins."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import prong
from support import agrees

VECTOR = np.array([0.5, -1.0, 2.0, 4.0])


def scaled(x, factor=1, *, offset=0):
    return x * factor + offset


def passes_through(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


DECORATED, PARTIAL = passes_through(scaled), functools.partial(scaled, factor=3)


class Point(NamedTuple):
    x: float
    y: float = 2.0


@dataclass(frozen=True)
class Spring:
    stiffness: float
    REST = 1.5

    @staticmethod
    def squared(x):
        return x * x


def comprehension_has_its_own_scope(a):
    k = 10

    def outer_k():
        return k

    return [outer_k() + k for k in (1, 2)], k


def comprehension_tests_in_order(a):
    return [1 / k for k in (0, 1) if k != 0 if 1 / k > 0]


def comprehension_of_any_length_is_reduced(a):
    return sum([x * x for x in a]), max([abs(x) for x in a])


def calls_wrappers(a):
    return DECORATED(a, 2, offset=1), PARTIAL(a, offset=a[0])


def nests_one_helper(a):
    def apply(function, x):
        return function(x)

    return apply(lambda x: apply(lambda y: apply(lambda z: apply(np.abs, z), y), x), a)


def replaces_a_field(a):
    return Point(1.0)._replace(y=a[0])


def reads_class_members(a):
    spring = Spring(2.0)
    return spring.stiffness * spring.squared(a - spring.REST)


def ignores_errstate(a):
    with np.errstate(divide="ignore"):
        if a[0] > 0:
            return 1 / (a - 2)
    return a


def declares_a_global_that_it_only_reads(a):
    global VECTOR
    return a * VECTOR


def leaves_a_strict_zip_early(a):
    for x, y in zip(a, a[:2] * 3 - 2, strict=True):
        if x > y:
            return x
    return 0.0


def exhausts_a_strict_zip(a):
    return sum(x * y for x, y in zip(a, a[:2] * 3 - 2, strict=True))


def searches_a_range(a):
    n = len(a)
    return n in range(0, 9, 2), n in range(9, 0, -2), a[0] in range(n), a[2] in range(n), n in range(n)


def masks_with_a_wide_constant(a):
    return len(a) & 0xFFFFFFFFFFFFFFFF, len(a) % 2**64


def spaces_large_integers(a):
    return np.linspace(2**62, 2**62 + len(a), 3)


def spaces_a_float_count(a):
    return np.linspace(0, 1, a[2])


def clips_with_one_limit(a):
    return np.clip(a, 0)


@pytest.mark.parametrize(
    "function",
    [
        comprehension_has_its_own_scope,
        comprehension_tests_in_order,
        comprehension_of_any_length_is_reduced,
        calls_wrappers,
        nests_one_helper,
        replaces_a_field,
        reads_class_members,
        ignores_errstate,
        declares_a_global_that_it_only_reads,
        leaves_a_strict_zip_early,
        exhausts_a_strict_zip,
        searches_a_range,
        masks_with_a_wide_constant,
        spaces_large_integers,
        spaces_a_float_count,
        clips_with_one_limit,
    ],
)
def test_agrees(function):
    agrees(function, VECTOR)


def test_a_range_may_be_an_argument():
    agrees(lambda a, rows: sum(a[i] for i in rows), VECTOR, range(3, 0, -2))


def test_a_generator_may_be_unpacked():
    def unpacks(a):
        x, y = (a * k for k in (2, 3))
        x, y = (v + x for v in (y, x))
        return scaled(*(v[0] for v in (x, y))), (*(v.copy() for v in (x, y)), a)

    agrees(unpacks, VECTOR)


def test_round_is_decimal():
    def to_cents(a):
        for i in range(len(a)):
            a[i] = round(float(a[i]), 2)

    agrees(to_cents, np.array([*np.arange(-3000, 3000) / 1000, 1e15 + 0.125, 1e308, -1e-5, np.nan, np.inf]))


def test_globals_are_read_at_each_call(monkeypatch):
    def uses_globals(a):
        return scaled(a) + VECTOR

    compiled = prong.jit(uses_globals)
    changes = [
        lambda: monkeypatch.setitem(globals(), "VECTOR", np.ones(4)),
        lambda: VECTOR.fill(7),
        lambda: monkeypatch.setattr(scaled, "__defaults__", (5,)),
        lambda: monkeypatch.setitem(globals(), "scaled", np.negative),
    ]
    for change in changes:
        change()
        np.testing.assert_array_equal(compiled(np.arange(4.0)), uses_globals(np.arange(4.0)))


def total_of(items):
    return sum(x for x in items)


def test_an_iterator_can_be_passed_to_a_function_that_uses_it_once():
    agrees(lambda a: total_of(reversed(a)) + total_of(a.flat), np.arange(5))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (lambda items: sum(items) + sum(items))(reversed(a)),
        lambda a: (lambda items: [total_of(items) for _ in range(2)])(a.flat),
        lambda a: (lambda *items: sum(x * y for x, y in zip(items[0], items[0], strict=False)))(reversed(a)),
        lambda a: (lambda items=reversed(a): sum(items))(),  # noqa: B008
        lambda a: sum(items := reversed(a)) + sum(items),
        lambda a: sum(x * y for x, y in zip(*[reversed(a)] * 2, strict=False)),
    ],
)
def test_an_iterator_that_may_be_used_twice_keeps_its_place(function):
    agrees(function, np.arange(6))


def test_max_with_a_key():
    agrees(lambda a: max(a, key=abs), np.array([1.0, -3.0, 2.0]))


def test_isinstance_with_nested_classes():
    agrees(lambda x: (isinstance(x, (int, (float, complex))), isinstance(x, ((bool,), int | complex))), 0.5)
    agrees(lambda x: isinstance(x, [float]), 0.5)
