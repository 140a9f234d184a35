"""Code that only reads the numbers of an object is compiled, and the object's own semantics hold."""

import dataclasses
import enum
import functools
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

import prong
from conformance.inputs import floats
from support import agrees

PARAMETERS = {"gain": 2.0, "shape": {"width": 3}}


@dataclasses.dataclass
class Rod:
    u: np.ndarray
    dt: float = 0.25
    LIMIT = 9.0

    @property
    def inner(self):
        return self.u[1:-1]

    @staticmethod
    def twice(x):
        return 2 * x

    def curvature(self):
        return self.u[2:] - self.twice(self.inner) + self.u[:-2]

    def step(self, count):
        for _ in range(count):
            self.u[1:-1] += self.dt * self.curvature()
            self.u *= self.LIMIT / 10
        return self


class Slotted:
    __slots__ = ("dt", "u")

    def __init__(self, u, dt):
        self.u, self.dt = u, dt

    def __call__(self, x):
        return x * self.dt


def test_a_method_is_compiled_and_sees_each_change_of_its_object():
    compiled, ours, theirs = prong.jit(Rod.step), Rod(floats(9)), Rod(floats(9))
    changes = {"dt": 0.1, "u": np.arange(5, dtype="f4"), "LIMIT": 5, "curvature": lambda: 1}
    for name, value in [("dt", 0.25), *list(changes.items())[:3]]:
        for rod in (ours, theirs):
            setattr(rod, name, np.copy(value) if name == "u" else value)
        for _ in range(2):
            assert compiled(ours, 3) is ours and ours.u.tobytes() == theirs.step(3).u.tobytes()
    ours.curvature = theirs.curvature = changes["curvature"]
    assert prong.jit(Rod.step, strict=False)(ours, 1).u.tobytes() == theirs.step(1).u.tobytes()


@pytest.mark.parametrize("make", [Rod, Slotted, lambda u, dt: SimpleNamespace(u=u, dt=dt)])
def test_the_numbers_of_an_object_are_passed_at_run_time(make):
    compiled = prong.jit(lambda p, n: (p.u * p.dt).sum() + n)
    assert [compiled(make(np.ones(3), dt), 1) for dt in (1, 2, 3)] == [4, 7, 10]
    assert len(compiled._dispatcher.selector.variants) == 1


def test_a_callable_object_and_a_bound_method_are_inlined():
    compiled = prong.jit(lambda f, g: f(2.0) + g().sum())
    assert compiled(Slotted(None, 4.0), Rod(np.arange(4.0) ** 2).curvature) == 12


def test_a_dict_is_read_by_constant_keys(monkeypatch):
    def scaled(a, p):
        extra = abs(p["extra"]) if "extra" in p else 0
        p["state"] += a
        return a * PARAMETERS["gain"] + p.get("offset", 1) + PARAMETERS["shape"]["width"] + extra

    compiled, state = prong.jit(scaled), np.zeros(1)
    assert [compiled(np.ones(1), {"state": state, **p}) for p in ({}, {"offset": 5}, {"extra": 1}, {})] == [6, 10, 7, 6]
    monkeypatch.setitem(PARAMETERS, "gain", 0.0)
    assert compiled(np.ones(1), {"state": state}) == 4 and state == 5
    with pytest.raises(KeyError, match="state"):
        prong.jit(scaled, strict=False)(np.ones(1), {})


class Axis(enum.IntEnum):
    X, Y = 0, 1


class Edge(enum.Enum):
    OPEN, WALL = 0.5, -1.0


@pytest.mark.parametrize("edge", Edge)
def test_enums_are_compared_and_index(edge):
    def bounce(state, edge, axis):
        if edge is Edge.WALL or edge != Edge.OPEN:
            state[:, Axis.Y] *= edge.value
        return state[0, axis] + int(axis), edge

    agrees(bounce, floats(4, 2), edge, Axis.Y)


@pytest.mark.parametrize("items", [[0.5 * k for k in range(300)], list(range(300)), tuple(range(999))])
def test_a_long_list_of_numbers_is_read(items):
    def totals(xs):
        total = 0
        for i in range(1, len(xs)):
            total += xs[i] * xs[-i]
        for k, x in enumerate(xs):
            total += k * x
        return total, max(xs), np.array(xs)

    agrees(totals, items)


def test_a_long_list_is_not_converted_for_a_few_of_its_items():
    def first(xs, count):
        total = 0.0
        for i in range(count):
            total += xs[i]
        return total

    assert prong.jit(lambda xs: len(xs) * 2)(["any"] * 999) == 1998
    assert prong.jit(first)([1.0] * 999, 5) == 5
    assert prong.jit(first, strict=False).explain([1.0] * 999, 5).to_dict()["interpreted"]


def test_a_loop_sees_a_flag_that_another_thread_sets():
    def spins(state):
        x = 0.5
        while not state.is_done:
            state.turns[0] += 1
            x = np.sin(x) + 1

    state = SimpleNamespace(is_done=False, turns=np.zeros(1))
    thread = threading.Thread(target=prong.jit(spins, strict=False), args=[state], daemon=True)
    thread.start()
    while not state.turns[0] and thread.is_alive():
        time.sleep(0.01)
    state.is_done = True
    thread.join(60)
    assert state.turns[0] and not thread.is_alive()


def test_a_long_list_of_mixed_numbers_keeps_their_types():
    def count(xs):
        n = 0
        for x in xs:
            n += isinstance(x, int)
        return n

    agrees(count, [1, 2.0] * 200, strict=False)


def test_an_array_in_another_byte_order_is_read():
    def smooth(image):
        return (image[1:] - image[:-1]) * 2, image[0, 1:] + image.sum(), np.abs(image), image.shape

    def keeps(image):
        image[0] = image[1] * 2 + 1
        return image[1:], image.copy(), np.zeros_like(image)

    image = np.arange(12).reshape(3, 4).astype(">f4")
    agrees(smooth, image)
    agrees(keeps, image, strict=False)


def test_no_code_of_an_object_runs_early_or_twice():
    class Counting:
        reads = 0

        def __getattr__(self, name):
            Counting.reads += 1
            return 2.0

        @functools.cached_property
        def lazy(self):
            Counting.reads += 100
            return 3.0

    def reads(p, a):
        for i in range(len(a)):
            a[i] = p.anything * a[i] if a[i] > 0 else p.lazy * 2

    prong.jit(reads, strict=False)(Counting(), np.ones(3))
    assert Counting.reads == 3


def test_a_masked_array_keeps_its_own_arithmetic():
    a = np.ma.array([1.0, 2.0, 4.0], mask=[0, 1, 0])
    assert prong.jit(lambda a: (a * 2 + 1).sum(), strict=False)(a) == 12


def test_pandas_aligns_its_own_way_and_the_loop_over_its_numbers_is_compiled():
    pandas = pytest.importorskip("pandas")

    def decayed(a, b):
        values = (a * 2 + b).fillna(0).to_numpy()
        total = 0.0
        for x in values:
            total = total / 2 + x
        return total

    a, b = pandas.Series([1.0, 2.0, 3.0], list("xyz")), pandas.Series([10.0, 20.0], list("zx"))
    compiled = prong.jit(decayed, strict=False)
    assert compiled(a, b) == decayed(a, b) and compiled.explain(a, b).to_dict()["loops"]


def test_an_import_inside_a_function_is_no_obstacle(monkeypatch):
    def local(a):
        import colorsys

        import numpy.linalg

        for i in range(len(a)):
            from math import floor as down

            a[i] = down(a[i]) + colorsys.ONE_THIRD
        return numpy.abs(a)

    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    np.testing.assert_array_equal(prong.jit(local)(floats(5)), local(floats(5)))


def test_prange_means_range():
    numba = pytest.importorskip("numba")

    def doubled(a):
        for i in numba.prange(len(a)):
            a[i] *= 2

    agrees(doubled, floats(5))
