"""Named tuples, frozen dataclasses, and functions as arguments."""

import collections
import dataclasses
import functools
import math
from dataclasses import InitVar, dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
import pytest

import prong
from support import agrees

A = np.array([1.0, 2.0, 4.0, 3.0])


class Vec(NamedTuple):
    x: float
    y: float = 0.0

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __mul__(self, k):
        return self.__class__(self.x * k, self.y * k)

    __rmul__ = __mul__

    def __neg__(self):
        return type(self)(-self.x, -self.y)

    def __abs__(self):
        return math.sqrt(self.dot(self))

    def __bool__(self):
        return bool(self.x or self.y)

    def dot(self, other):
        return self.x * other.x + self.y * other.y

    @property
    def flipped(self):
        return self._replace(x=self.y, y=self.x)

    @classmethod
    def unit(cls, scale=1.0):
        return cls(scale)


Span = collections.namedtuple("Span", "low high weights", defaults=[A])
GRAVITY = Vec(0.0, -2.0)


def named_tuples(v, a):
    total = Vec(0.0)
    for i in range(len(a)):
        total += v * float(a[i]) + GRAVITY
        if total.x > 5:
            total = -total.flipped
    x, y = total
    span = Span(high=2 * Vec.unit(), low=Vec._make((y, x)))
    if not Vec(0.0):
        span = span._replace(weights=span.weights * abs(v))
    return span, Vec(**v._asdict()), v.unit(2.0), v == Vec(3.0, 4.0), v < GRAVITY, [*v], v[-1], len(v), v._fields


def test_named_tuples():
    agrees(named_tuples, Vec(3.0, 4.0), A)


@dataclass(frozen=True, order=True)
class Dual:
    value: float
    slope: float = field(default=0.0, compare=False)

    def __mul__(self, other):
        if isinstance(other, Dual):
            return Dual(self.value * other.value, self.value * other.slope + self.slope * other.value)
        return Dual(self.value * other, self.slope * other)

    def __rmul__(self, other):
        return self * other

    def __add__(self, other):
        return Dual(self.value + other.value, self.slope + other.slope) if isinstance(other, Dual) else NotImplemented

    def __radd__(self, other):
        return Dual(self.value + other, self.slope)

    def __float__(self):
        return float(self.value)


@dataclass(frozen=True, slots=True)
class Grid:
    cells: np.ndarray
    check: InitVar[bool] = True
    origin: Vec = field(default_factory=Vec.unit)
    scratch: np.ndarray = field(default_factory=lambda: np.zeros(2), kw_only=True)
    version: int = field(default=3, init=False)
    LIMIT: ClassVar[int] = 10

    def __post_init__(self, check):
        if check and len(self) > self.LIMIT:
            raise ValueError("too many cells")

    def __len__(self):
        return len(self.cells)

    def __getitem__(self, i):
        return self.cells[i % len(self)]

    def __setitem__(self, i, value):
        self.cells[i % len(self)] = value

    def __call__(self, x, shift=0.0):
        return self[int(x)] + shift

    @staticmethod
    def half(x):
        return x / 2


def duals(x, a):
    power = Dual(1.0)
    for k in range(3):
        power = a[k] * power * x
    return (
        1 + power + x,
        float(x),
        math.sqrt(x),
        x == Dual(2.0, 9.0),
        x != power,
        max(x, power),
        sum(x * k for k in range(3)),
    )


def grids(grid, a):
    for step in range(5):
        grid[step] += grid(step + 1, shift=grid.origin.x)
        grid = dataclasses.replace(grid, origin=grid.origin * grid.half(3.0), check=False)
    return grid, Grid(a + 1), Grid(a[:2], origin=GRAVITY).version


def test_frozen_dataclasses():
    agrees(duals, Dual(2.0, 1.0), A)
    for a in (A, np.ones(11)):
        agrees(grids, Grid(A), a)


def test_a_method_that_is_replaced_is_noticed(monkeypatch):
    compiled = prong.jit(lambda v: v.dot(v) + v.flipped.x)
    assert [compiled(Vec(1.0, 2.0)) for _ in range(2)] == [7, 7]
    monkeypatch.setattr(Vec, "dot", lambda self, other: 10.0)
    assert compiled(Vec(1.0, 2.0)) == 12
    monkeypatch.setattr(Vec, "flipped", property(lambda self: self))
    assert compiled(Vec(1.0, 2.0)) == 11


class Clamped(Span):
    def __new__(cls, low, *rest):
        return super().__new__(cls, max(low, 0), *rest)


class Backwards(Vec):
    def __iter__(self):
        return iter((self.y, self.x))


@dataclass(frozen=True)
class Derived:
    x: float

    def __post_init__(self):
        object.__setattr__(self, "double", 2 * self.x)


def test_an_instance_with_a_constructor_of_its_own_can_be_passed_in():
    agrees(lambda span, derived: (span._replace(low=-5), derived.x), Clamped(-1, 2), Derived(1.0))


def stores_an_instance(a):
    a[:2] = Dual(1.0, 2.0)


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (lambda x: Clamped(x, x), -1, "constructor of its own"),
        (lambda v: v.x, Backwards(1.0), "defines `__iter__`"),
        (lambda x: Derived(x), 1.0, "__setattr__"),
        (lambda d: d, Derived(1.0), "`double` is not a field"),
        (lambda a: a[0] * GRAVITY, A, "operator is not supported"),
        (stores_an_instance, A, "cannot be used as an array"),
    ],
)
def test_refusals(function, argument, message):
    with pytest.raises(prong.CompileError, match=message):
        prong.jit(function)(argument)


def identity(x):
    return x


def integrate(f, a, combine=np.add):
    total = 0.0
    for x in a:
        total = combine(total, f(x))
    return total


def scaled(k, table, power=2):
    return lambda x, shift=k: k * x**power + table[0] + shift


def twice(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


class Model(NamedTuple):
    activation: object
    gain: float

    def apply(self, x):
        return self.activation(x) * self.gain


FUNCTIONS = [
    identity, prong.jit(identity), lambda x: -x, np.sqrt, math.sqrt, abs, np.float32, scaled(2.0, A), Grid(A),
    twice(prong.jit(identity)), functools.partial(scaled(1.0, A), shift=3.0), Model(np.square, 2.0).apply,
]  # fmt: skip


def test_every_kind_of_function_can_be_a_global_or_an_argument():
    def each(a):
        return [integrate(f, a) for f in FUNCTIONS], integrate(identity, a, max)

    def passed(functions, a):
        return [integrate(f, a) for f in functions], integrate(functions[0], a, max)

    compiled, wanted = prong.jit(passed), agrees(each, A)(A)
    assert compiled(FUNCTIONS, A) == compiled(FUNCTIONS, A) == wanted


def test_closures_can_be_chosen_compared_and_returned():
    def shifted(x):
        return x + 1

    agrees(lambda functions, k: functions[k](2.0), (shifted, scaled(2.0, A), np.square), 1)
    agrees(lambda f, g: (f is shifted, g is shifted, f == g), shifted, scaled(2.0, A))
    agrees(lambda model: model._replace(gain=2.0), Model(shifted, 1.0))


def test_a_new_closure_of_the_same_code_compiles_nothing():
    compiled, reports = prong.jit(integrate), set()
    for k in (1.0, 2.0, 3.0):
        f = scaled(k, A * k)
        assert compiled(f, A) == integrate(f, A)
        reports.add(compiled.explain(f, A).to_dict()["passes"]["gcm"]["seconds"])
    assert len(reports) == 1
    assert compiled(cubic := scaled(1.0, A, 3), A) == integrate(cubic, A)


def test_a_closure_shares_its_arrays_and_follows_its_cells():
    def run(f, a):
        for i in range(1, len(a)):
            a[i] = f(i)

    compiled, unused = prong.jit(run), {}
    for k in (1.0, 2.0):
        for make in (lambda a: lambda i: a[i - 1] + k, lambda a: lambda i: a[i - 1] + k if True else unused):  # noqa: B023
            compiled(make(got := np.zeros(5)), got)
            assert got.tolist() == [i * k for i in range(5)]
