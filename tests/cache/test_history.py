"""What compiles, and what it gives, depends neither on the size of the data nor on earlier calls or processes."""

import dataclasses
import math
import sys
import types
from typing import NamedTuple

import numpy as np
import pytest

import prong
from prong.compiler import translation

SIZES = (0, 1, 3, 17, 64, 511, 512, 2000)


@pytest.fixture
def compiles(folder, monkeypatch):
    """The requests that have reached the compiler."""
    requests, translate = [], translation.translate
    monkeypatch.setattr(translation, "translate", lambda *args: requests.append(args) or translate(*args))
    return requests


def same(got, want):
    return type(got) is type(want) and np.shape(got) == np.shape(want) and np.array_equal(got, want)


def runs_natively(compiled, *args):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        compiled(*args)
    finally:
        sys.setprofile(None)
    return "_call_in_python" not in names


def horner(x, *coefficients):
    total = x * 0
    for c in coefficients:
        total = total * x + c
    return total


def starred(x, p):
    return horner(x, *p)


def listed(x, p):
    return np.stack([c * x for c in p][::-1])


def as_shape(x, p):
    return np.full(p.astype(np.int64), x.sum())


def repeated(x, p):
    return horner(x, *(2.0,) * len(p))


def dead_branch(x, p):
    if len(p) != 3:
        return {"unsupported": x}
    return x + p[0]


WEIGHTS = np.array([1.0, 2.0, 4.0])


def starred_global(x, p):
    return horner(x, *WEIGHTS)


@pytest.mark.parametrize("function", [starred, listed, as_shape, repeated, dead_branch, starred_global])
def test_a_length_that_is_needed_is_constant_for_data_of_every_size(function, compiles):
    compiled, p = prong.jit(function), np.array([1.0, 2.0, 3.0])
    for size in SIZES:
        x = np.arange(size) / 4
        assert same(compiled(x, p), function(x, p))
        assert runs_natively(compiled, x, p)
    assert len(compiles) <= 3  # the length of `x` is no constant, so it is not one for each size


@pytest.mark.parametrize("size", [5, 600])
def test_it_outlasts_the_specializations_and_is_stored(size, compiles):
    x, lengths = np.linspace(0, 1, size), (3, 0, 1, 2, 4, 5, 17, 64)
    compiled = prong.jit(starred)
    for length in (*lengths, *lengths):
        assert same(compiled(x, np.ones(length)), starred(x, np.ones(length)))
    assert len(compiles) == len(lengths)
    compiled = prong.jit(starred)
    for length in lengths:
        assert same(compiled(x, np.ones(length)), starred(x, np.ones(length)))
    assert len(compiles) == len(lengths)
    assert "starred" in str(compiled.explain(x, np.ones(64))) and compiled.ir(x, np.ones(17))


def test_an_assumption_that_is_needed_outlasts_the_general_variant(monkeypatch):
    def typed(a, n):
        if not isinstance(2**n, int):
            open("a fraction").close()
        return a * 2**n

    monkeypatch.setattr("prong.dispatch.selection._MOST_SPECULATIONS", 0)
    compiled = prong.jit(typed)
    assert same(compiled(np.ones(3), 2), np.full(3, 4.0))
    with pytest.raises(prong.CompileError, match="open"):
        compiled(np.ones(3), -2)


def test_what_only_general_code_can_do_compiles_at_once(monkeypatch):
    def doubled(x, p):
        return np.array([c * 2 for c in p]).sum() + x.sum()

    monkeypatch.setattr("prong.errors.limits.MOST_UNROLLED_ITERATIONS", 5)
    assert prong.jit(doubled)(np.ones(600), np.ones(10)) == 620


def test_a_schedule_that_needs_a_constant_extent_works_for_small_data():
    def norms(points):
        out = np.zeros(len(points))
        for i in range(len(points)):
            for k in range(points.shape[1]):
                out[i] += points[i, k] ** 2
        return out

    compiled = prong.jit(norms, schedule=lambda s: s.unroll(s.loop("k")))
    for shape in [(2, 3), (40, 3), *((600, columns) for columns in range(2, 8))]:
        assert same(compiled(np.ones(shape)), norms(np.ones(shape)))


@pytest.mark.parametrize("size", [3, 600])
def test_a_refusal_names_what_no_fact_would_lift(size):
    def late(x, p):
        y = horner(x, *p)
        return open(y)

    with pytest.raises(prong.CompileError, match="`open`"):
        prong.jit(late)(np.ones(size), np.ones(3))
    with pytest.raises(prong.CompileError, match=r"(?s)number of items.*up to 64"):
        prong.jit(starred)(np.ones(size), np.ones(65))


class Pair(NamedTuple):
    count: int
    step: float


@dataclasses.dataclass(frozen=True)
class Frozen:
    step: float


G = 0.0
config = types.ModuleType("config")


def scaled(x, factor=0.0, *, offset=0.0):
    return x * factor + offset


def descend(n):
    return G if n <= 0 else descend(n - 1) + G


def set_global(wrap):
    return lambda value: globals().update(G=wrap(value))


def with_cell():
    def change(value):
        nonlocal held
        held = value

    held = 0.0
    return lambda x: x * held, change


# A function, and what changes a float that it reads.
PLACES = {
    "global": (lambda x: x * G, set_global(float)),
    "float32": (lambda x: x * G, set_global(np.float32)),
    "float64": (lambda x: x * G, set_global(np.float64)),
    "complex": (lambda x: x + G, set_global(lambda value: complex(value, -value))),
    "complex64": (lambda x: x + G, set_global(np.complex64)),
    "tuple": (lambda x: horner(x, *(G[1][0],) * G[0]), set_global(lambda value: (2, (value,)))),
    "list": (lambda x: x * G[0], set_global(lambda value: [value])),
    "named tuple": (lambda x: horner(x, *(G.step,) * G.count), set_global(lambda value: Pair(2, value))),
    "dataclass": (lambda x: x * G.step, set_global(Frozen)),
    "module": (lambda x: x * config.dt, lambda value: setattr(config, "dt", value)),
    "default": (lambda x: scaled(x), lambda value: setattr(scaled, "__defaults__", (value,))),
    "keyword default": (lambda x: scaled(x), lambda value: scaled.__kwdefaults__.update(offset=value)),
    "cell": with_cell(),
    "recursion": (lambda x: x * descend(len(x)), set_global(float)),
    "trip count": (lambda x: sum(x[0] + k for k in range(int(10 * abs(G)) + 1)), set_global(float)),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_float_that_changes_is_passed(place, compiles):
    (function, change), x = PLACES[place], np.arange(5.0)
    compiled = prong.jit(function)
    for step, value in enumerate([0.1, 0.2, 0.3, 0.1, 7.5, 2.0]):
        change(value)
        assert step < 2 or runs_natively(compiled, x)
        assert same(compiled(x), function(x))
    assert len(compiles) == 2


def test_the_cache_notices_floats_that_differ_between_processes(compiles):
    def make(dt, dx, fixed=3.25):
        return lambda x: x * dt + dx + fixed

    for k in range(1, 6):
        compiled = prong.jit(function := make(k / 7, k / 9))
        assert same(compiled(np.ones(4)), function(np.ones(4)))
        assert runs_natively(compiled, np.ones(4))
    assert len(compiles) == 2
    assert "3.25" in compiled.ir(np.ones(4)) and repr(5 / 7) not in compiled.ir(np.ones(4))


def test_floats_in_a_tuple_that_an_argument_captures_are_passed(compiles):
    compiled = prong.jit(lambda f, x: f(x))
    for pair in [(0.5, 1.5), (2.5, 3.5), (4.5, 5.5)]:
        assert compiled((lambda held: lambda x: x * held[0] + held[1])(pair), 2.0) == 2 * pair[0] + pair[1]
    assert len(compiles) == 1


def test_a_float_that_is_needed_as_a_constant_stays_one_and_the_others_do_not(compiles):
    length = step = 0.0

    def function(x):
        return horner(x, *(step,) * int(length))

    compiled = prong.jit(function)
    for length in (2.0, 3.0, 4.0):  # noqa: B007 - the function reads both
        for step in (0.1, 0.2, 0.3):  # noqa: B007
            assert same(compiled(np.ones(3)), function(np.ones(3)))
    assert len(compiles) == 4


def of_a_float(a, b, x):
    return (
        a**G, b**G, G**a, x**G, G**x, G**2, G**3, G**0.5, a / G, b / G, a // G, a % G, a * G + G, b * G + G,
        (a + 1j) ** G, (x + 1j) ** G, (a + 1j) / G, math.exp(G), math.log(G), math.sin(G), math.gamma(G), np.tanh(G),
        np.cbrt(G), math.log(x, G + 1), math.pow(x, G), np.float_power(a, G), round(G, 1), np.linalg.norm(a, G),
    )  # fmt: skip


def bits(results):
    return [(type(result), np.asarray(result).tobytes()) for result in results]


def test_a_float_gives_the_same_bits_as_a_constant_and_when_it_is_passed():
    a = np.random.default_rng(0).uniform(0.1, 9, 50)
    arguments, passing = (a, a.astype(np.float32), 1.7), prong.jit(of_a_float)
    set_global(float)(1.25)
    passing(*arguments)
    for value in (0.3, 0.5, 1.0, 2.0, 3.0, 4.0):
        set_global(float)(value)
        pairs = zip(bits(passing(*arguments)), bits(prong.jit(of_a_float)(*arguments)), strict=True)
        assert [k for k, (passed, constant) in enumerate(pairs) if passed != constant] == [], value
