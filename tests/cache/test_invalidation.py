"""A stored variant serves only where compiling would give the same one.

Running a module's text afresh stands for a new process: it shares no function, class or global with the last run.
"""

import dataclasses
import functools
import linecache
import math
import sys
import textwrap

import numpy as np
import pytest

import prong
from prong.compiler import translation
from prong.target.host import host

PRELUDE = "import collections, dataclasses, functools, math, typing\nimport numpy as np, prong\n"


@pytest.fixture
def compiles(folder, monkeypatch):
    """The requests that have reached the compiler."""
    requests, translate = [], translation.translate
    monkeypatch.setattr(translation, "translate", lambda *args: requests.append(args) or translate(*args))
    return requests


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "module.py"
        path.write_text(PRELUDE + textwrap.dedent(text))
        linecache.clearcache()
        exec(compile(path.read_text(), str(path), "exec"), names := {"__name__": "module"})
        return names

    return load


def outcome(function, *args):
    try:
        return repr(function(*args))
    except ValueError as error:
        return type(error), str(error)


POINT = "@dataclasses.dataclass(frozen=True)\nclass P:\n    x: float\n"
PAIR = "class P(typing.NamedTuple):\n    x: float\n"

# A module with a gap, and two ways to fill it. Each defines `f(x)`.
CHANGES = {
    "own code": ("def f(x): return x + @", "1", "2"),
    "helper": ("def g(x): return x + @\ndef f(x): return g(x)", "1", "1.5"),
    "compiled helper": ("g = prong.jit(lambda x: x + @)\ndef f(x): return g(x)", "1", "2"),
    "default": ("def g(x, k=@): return x + k\ndef f(x): return g(x)", "1", "2"),
    "cell": ("def make(k): return lambda x: x + k\nf = make(@)", "1", "2"),
    "global": ("def f(x): return x * K\nK = @", "0.0", "-0.0"),
    "sign of a NaN": ("def f(x): return math.copysign(x, K)\nK = @", "math.nan", "-math.nan"),
    "own default": ("def f(x, k=@): return k(x)", "np.floor", "np.ceil"),
    "order of fields": ("def f(x): return P(1, 2).a\nP = collections.namedtuple('P', @)", "'a b'", "'b a'"),
    "classes of one name": (
        PAIR + "Q = P\n" + PAIR + "def f(x): return isinstance(P(x), K)\nK = @", "P", "Q",
    ),
    "aliased globals": ("def f(x):\n    B[0] = 0\n    A[0] = x\n    return B[0]\nA = np.ones(3)\nB = @", "A", "+A"),
    "cooperation": ("def f(x): return prong.cooperate(g, g, 1, x)\ndef g(k, x): return x + @", "k", "2"),
    "type of a global": ("def f(x): return K\nK = @", "1", "True"),
    "global tuple": ("def f(x): return K[1][0]\nK = 1, (@,)", "2", "np.float32(2)"),
    "shadowed builtin": ("def f(x): return abs(x)\n@", "", "abs = np.negative"),
    "table": ("def f(x): return K[0] + K[1]\nK = np.array([1, @])", "2", "3"),
    "dtype of a global array": ("def f(x): return K + 1\nK = np.ones(2, @)", "'f4'", "'f8'"),
    "partial": ("def g(x, k): return x + k\ndef f(x): return h(x)\nh = functools.partial(g, k=@)", "1", "2"),
    "vectorize": ("def f(x): return h(np.ones(2))\nh = np.vectorize(lambda x: x + @)", "1", "2"),
    "library function": ("def f(x): return g(x)\ng = @", "np.floor", "np.ceil"),
    "identity": ("def make(): return lambda: 0\ndef f(x): return g is h\ng = make()\nh = @", "g", "make()"),
    "shared globals": ("g = lambda: K\ndef f(x): return g() + K\nK = 1\n@", "", "g = type(g)(g.__code__, {'K': 5})"),
    "name of a field": (PAIR + "    @: float = 7.0\ndef f(x): return P(x)", "y", "z"),
    "default of a field": (POINT + "    y: float = @\ndef f(x): return P(x)", "1.0", "2.0"),
    "compared field": (
        POINT + "    y: int = dataclasses.field(compare=@)\ndef f(x): return P(x, 1) == P(x, 2)", "True", "False",
    ),
    "new method": (PAIR + "def f(x): return P(x) * 2\n@", "", "P.__mul__ = lambda p, k: 9"),
    "property": (POINT + "    @property\n    def y(self): return @\ndef f(x): return P(x).y", "1", "2"),
    "class attribute": (POINT + "def f(x): return P(x).k + P.k\nP.k = @", "1", "2"),
    "base class": (POINT + "class Q(@): pass\ndef f(x): return isinstance(P(x), Q.__base__)", "P", "int"),
    "exception": ("class E(ValueError): pass\ndef f(x): raise K(f'{x}')\nK = @", "E", "ValueError"),
    "structured dtype": ("def f(x): return np.zeros(1, K)\nK = np.dtype('i1,f8', align=@)", "False", "True"),
    "returned function": ("def g(): 0\ndef f(x): return @", "np.sin", "math.sin"),
}  # fmt: skip


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_a_miss_and_no_change_is_a_hit(change, load, compiles):
    template, *fillings = CHANGES[change]
    before, _, after = template.rpartition("@")
    for filling, total in zip(fillings * 2, (1, 2, 2, 2), strict=True):
        function = load(before + filling + after)["f"]
        compiled = prong.jit(function)
        assert [outcome(compiled, 2.5) for _ in range(2)] == [outcome(function, 2.5)] * 2
        assert sum(request.function.__code__.co_name == function.__name__ for request, _ in compiles) == total


def test_results_and_errors_hold_the_objects_of_this_process(load, compiles):
    text = f"""{POINT}{PAIR.replace("P", "Q")}class E(Exception): pass
def f(x, g):
    if x < 0: raise E("negative")
    return P(x), Q(x), P, g, slice(1, 2)"""
    for _ in range(2):
        names = load(text)
        compiled, arguments = prong.jit(names["f"]), (1.0, names["f"])
        for _ in range(2):
            result = compiled(*arguments)
            assert result == names["f"](*arguments)
            assert type(result[1]) is names["Q"]
        with pytest.raises(names["E"], match="negative"):
            compiled(-1.0, names["f"])
    assert len(compiles) == 1


def test_a_message_names_the_line_that_is_running(load, compiles):
    for blank_lines in (0, 1):
        with pytest.raises(IndexError) as raised:
            prong.jit(load("def f(a, i):" + "\n" * (1 + blank_lines) + "    return a[i]")["f"])(np.ones(2), 5)
        assert raised.traceback[-1].lineno + 1 == 4 + blank_lines


def test_a_loaded_variant_reads_global_arrays_and_notices_rebinding(load, compiles):
    for value in (1.0, 2.0):
        names = load(f"def f(x): return x * K + A[0]\nK, A = 10, np.full(3, {value})")
        compiled = prong.jit(names["f"])
        assert (compiled(1.0), len(compiles)) == (10 + value, 1)
    names["A"][0] = 5
    assert (compiled(1.0), len(compiles)) == (15, 1)
    names["K"] = 20
    assert (compiled(1.0), len(compiles)) == (25, 2)


def test_a_patched_library_constant_is_a_miss(load, compiles, monkeypatch):
    assert prong.jit(load("def f(): return math.tau")["f"])() == math.tau
    monkeypatch.setattr(math, "tau", 6.0)
    assert prong.jit(load("def f(): return math.tau")["f"])() == 6.0


def test_an_instance_with_more_than_its_fields_is_still_refused(load, compiles):
    names = load(POINT + "def f(p): return p")
    point = names["P"](1.0)
    assert prong.jit(names["f"])(point) == point
    object.__setattr__(point, "extra", 2)
    with pytest.raises(prong.CompileError, match="extra"):
        prong.jit(names["f"])(point)


def copy_into(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def test_a_call_gets_the_code_that_it_would_compile_though_other_code_admits_it(compiles):
    x, y = np.ones(9), np.ones(9)
    for arguments, total in zip([(x, x, x), (x, x, y), (x, y, y)] * 2, (1, 2, 3, 3, 3, 3), strict=True):
        prong.jit(copy_into)(*arguments)
        assert len(compiles) == total


def test_small_extents_of_a_global_select_code(load, compiles):
    for size, total in [(100, 1), (200, 1), (4, 2), (4, 2)]:
        names = load(f"def f(a): return a.sum() + K.sum()\nK = np.ones({size})")
        assert (prong.jit(names["f"])(np.ones((300, 2))), len(compiles)) == (600 + size, total)


def double(a):
    for i in range(len(a)):
        a[i] *= 2


def test_options_switches_and_the_processor_select_code(compiles, monkeypatch):
    def count(**options):
        prong.jit(double, **options)(np.ones(40))
        return len(compiles)

    assert [count(), count(), count(fp="fast"), count(schedule="none"), count(fp="fast")] == [1, 1, 2, 3, 3]
    monkeypatch.setenv("PRONG_SOME_SWITCH", "1")
    assert count() == 4
    other = dataclasses.replace(host(), cache_bytes=1)
    for module in ("prong.target.host", "prong.cache.variant_store"):
        monkeypatch.setattr(f"{module}.host", lambda: other)
    assert [count(), count()] == [5, 5]
    other = dataclasses.replace(other, memory_bytes=2 * other.memory_bytes)
    assert [count(), count()] == [6, 6]


def test_a_schedule_is_cached_only_if_all_that_it_reads_is_plain(load, compiles):
    def count(text):
        prong.jit(double, schedule=load(text)["schedule"])(np.ones(40))
        return len(compiles)

    plain = "def size(): return K\ndef schedule(s): s.tile(s.loop('i'), size())\nK = "
    assert [count(plain + size) for size in "4484"] == [1, 1, 2, 2]
    assert [count("def schedule(s): s.tile(s.loop('i'), K[0])\nK = [4]") for _ in range(2)] == [3, 4]
    assert [count("def schedule(s): import os") for _ in range(2)] == [5, 6]


def test_what_cannot_be_described_is_compiled_and_not_stored(load, compiles, folder):
    names = load("class M(type): pass\nclass C(metaclass=M): pass\ndef f(x): return x is C")
    assert [prong.jit(names["f"])(None) for _ in range(2)] == [False, False]
    assert len(compiles) == 2
    assert not list(folder.glob("variants/*/*"))


@pytest.mark.parametrize("nest", ["T = T, T", "T = (T,) if k else (); T = ((((T,),),),)"])
def test_what_is_too_large_to_describe_is_compiled_and_not_stored(nest, load, folder):
    names = load(f"T = ()\nfor k in range(40): {nest}\nclass C: t, k = T, 1\ndef f(): return C.k\ndef schedule(s): T")
    assert prong.jit(names["f"])() == 1
    prong.jit(double, schedule=names["schedule"])(np.ones(3))
    assert not list(folder.glob("variants/*/*"))


def test_an_entry_for_small_calls_does_not_stand_in_for_one_that_takes_large_ones(compiles, monkeypatch):
    monkeypatch.setattr("prong.dispatch.selection._MOST_SPECULATIONS", 0)
    prong.jit(double)(np.ones(3))
    compiled, large, ran = prong.jit(double), np.ones(1000), []
    compiled(large)
    sys.setprofile(
        lambda frame, event, _: event == "call" and "(compiled)" not in frame.f_code.co_name and ran.append(frame)
    )
    compiled(large)
    sys.setprofile(None)
    assert (large[0], ran, len(compiles)) == (4, [], 1)


def test_cache_false_reads_and_writes_nothing(compiles, folder):
    prong.jit(double, cache=False)(np.ones(3))
    assert not folder.exists()
    prong.jit(double)(np.ones(3))
    prong.jit(double, cache=False)(np.ones(3))
    assert len(compiles) == 3


def test_a_loaded_variant_gets_new_entries_and_can_be_explained(compiles):
    first, a = prong.jit(double), np.ones(40)
    first(a)
    second, ran = prong.jit(double), []
    second(a=a)
    sys.setprofile(
        lambda frame, event, _: event == "call" and "(compiled)" not in frame.f_code.co_name and ran.append(frame)
    )
    second(a=a)
    sys.setprofile(None)
    assert (a[0], ran, len(compiles)) == (8, [], 1)
    assert second.explain(a).schedule == first.explain(a).schedule
    assert (second.ir(a), second.source(a)) == (first.ir(a), first.source(a))


def test_an_entry_serves_only_the_compilation_that_it_was_built_for(compiles, folder, monkeypatch):
    prong.jit(double)(np.ones(3))
    next(folder.glob("variants/*/*")).unlink()
    monkeypatch.setattr("prong.compiler.codegen.entry.gil_policy._MOST_STEPS", 1)
    prong.jit(double)(np.ones(3))
    assert len(list(folder.glob("entries/*"))) == 2


def test_closures_and_wrappers_are_cached(compiles):
    for k in (1.0, 2.0):
        assert prong.jit(apply)(lambda x, k=k: x * k, 3.0) == 3 * k
        assert prong.jit(functools.partial(apply, np.negative))(k) == -k
    assert len(compiles) == 2


def apply(function, x):
    return function(x)
