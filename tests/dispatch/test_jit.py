"""What `prong.jit` accepts, how its result pickles, and what a slow compilation shows."""

import dataclasses
import functools
import importlib
import inspect
import io
import pickle
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

import prong
from prong.compiler import progress


def affine(x, scale=2, shift=0):
    return x * scale + shift


def negated(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return -function(*args, **kwargs)

    return wrapper


@dataclasses.dataclass(frozen=True)
class Line:
    slope: float

    def at(self, x):
        return self.slope * x

    @prong.jit
    @staticmethod
    def half(x):
        return x / 2

    @prong.jit
    @classmethod
    def steep(cls, x):
        return cls(10 * x)

    tripled = prong.jit(functools.partial(affine, scale=3))


def test_a_decorator_is_compiled_with_its_function():
    compiled = prong.jit(negated(affine))
    for _ in range(2):
        assert [compiled(1), compiled(1, shift=5, scale=3), compiled(1, scale=5, shift=3.0)] == [-2, -8, -8.0]
    assert inspect.signature(compiled) == inspect.signature(affine)


def test_a_wrapper_is_called_by_its_own_parameters_whatever_it_claims():
    def swapped(scale, x):
        return affine(x, scale, 1) - x

    swapped.__signature__ = inspect.signature(affine)
    assert prong.jit(swapped)(x=3, scale=5) == 13


def test_a_refusal_of_a_decorator_says_how_to_leave_it_out():
    timed = functools.wraps(affine)(lambda x: (time.time(), affine(x)))
    with pytest.raises(prong.CompileError, match="below it"):
        prong.jit(timed)(1)


def test_methods_partials_and_vectorize():
    line, a = Line(3.0), np.arange(3.0)
    assert [prong.jit(line.at)(x=2), line.half(3), Line.steep(2.0), line.tripled(2, shift=1)] == [6, 1.5, Line(20), 7]
    vectorized = np.vectorize(lambda x: x if x > 0 else -1.0)
    assert prong.jit(vectorized)(a).tolist() == [-1, 1, 2]
    assert prong.jit(vectorized).py_func is vectorized


def test_a_numba_function_is_its_original_but_a_wrapper_of_one_is_not():
    dispatcher = pytest.importorskip("numba").njit(affine)
    assert prong.jit(dispatcher).py_func is affine
    wrapper = negated(dispatcher)
    assert prong.jit(wrapper)(1) == prong.jit(lambda x: wrapper(x))(1) == -2


@pytest.mark.parametrize(("target", "cause"), [(3, "type `int`"), (dict, "a class")])
def test_what_is_no_function_is_refused(target, cause):
    with pytest.raises(TypeError, match=cause):
        prong.jit(target)


@pytest.mark.parametrize(
    ("option", "value", "valid"),
    [("fp", "quick", "'fast'"), ("device", 0, "'cuda'"), ("cache", "no", "False"), ("schedule", np.ones(2), "'none'")],
)
def test_a_wrong_option_is_named_with_the_valid_ones(option, value, valid):
    with pytest.raises(ValueError, match=f"{option}=.*{valid}"):
        prong.jit(affine, **{option: value})


@prong.jit
def decorated(x):
    return x + 1


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_pickling_keeps_the_options(protocol):
    assert pickle.loads(pickle.dumps(decorated, protocol)) is decorated
    for target in (affine, decorated, functools.partial(affine, shift=1), Line(2.0).at):
        compiled = prong.jit(target, schedule="none", fp="exact", cache=False)
        copy = pickle.loads(pickle.dumps(compiled, protocol))
        assert (copy._settings, copy(4)) == (compiled._settings, compiled(4))


CELLS = [
    "class Pair(typing.NamedTuple):\n    a: int\n    def twice(self):\n        return 2 * self.a\n",
    "def helper(n):\n    return Pair(n).twice()\n",
    "@prong.jit(fp='exact')\ndef f(n):\n    return helper(n) + f(n - 1) if n else 0\n",
]
NOTEBOOK = f"""
import linecache, pickle, sys, typing
import cloudpickle, prong
for number, cell in enumerate({CELLS}):
    name = f"<cell {{number}}>"
    linecache.cache[name] = (len(cell), None, cell.splitlines(True), name)
    exec(compile(cell, name, "exec"))
assert pickle.loads(pickle.dumps(f)) is f
sys.stdout.buffer.write(cloudpickle.dumps((f, prong.jit(helper))))
"""


def test_cloudpickle_ships_the_source_of_a_notebooks_functions():
    cloudpickle = pytest.importorskip("cloudpickle")
    sent = subprocess.run([sys.executable, "-c", NOTEBOOK], check=True, stdout=subprocess.PIPE, timeout=120).stdout
    f, helper = pickle.loads(sent)
    assert (f(3), helper(4), f._settings.fp, f.__name__) == (12, 8, "exact", "f")
    assert "helper(n) + f(n - 1)" in str(f.explain(3))
    assert pickle.loads(cloudpickle.dumps(f))(2) == 6


def test_cloudpickle_ships_the_source_of_python_dash_c():
    pytest.importorskip("cloudpickle")
    script = "import cloudpickle, prong, sys\ndef g(x): return x + 1\nf = prong.jit(lambda x: 2 * g(x))\n"
    command = [sys.executable, "-c", script + "sys.stdout.buffer.write(cloudpickle.dumps(f))"]
    assert pickle.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=120).stdout)(1) == 4


SEND = "import cloudpickle, sys; _ = sys.stdout.buffer.write(cloudpickle.dumps(f).hex().encode() + b'.')\n"
DEFINE = "import prong\ndef g(x): return x + 1\n\nf = prong.jit(lambda x: 2 * g(x))\n"


@pytest.mark.parametrize("origin", ["standard input", "exec"])
def test_cloudpickle_ships_source_that_is_in_no_file(origin, tmp_path):
    pytest.importorskip("cloudpickle")
    (tmp_path / "typed").write_text(DEFINE + SEND)
    options = ["-c", f"text = {DEFINE!r}; exec(text); {SEND}"] if origin == "exec" else []
    with open(tmp_path / "typed") as typed:
        sent = subprocess.check_output([sys.executable, *options], stdin=typed, timeout=120)
    receive = "import pickle, sys; print(pickle.loads(bytes.fromhex(input()[:-1]))(1))"
    assert subprocess.check_output([sys.executable, "-c", receive], input=sent, timeout=120) == b"4\n"


def test_a_latin_1_function_in_a_zip_is_compiled_and_shipped(tmp_path, monkeypatch):
    cloudpickle = pytest.importorskip("cloudpickle")
    text = "# coding: latin-1\nimport prong\n@prong.jit\ndef f(caf\xe9):\n    return caf\xe9 + 1\n"
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        archive.writestr("zipped_latin.py", text.encode("latin-1"))
    monkeypatch.syspath_prepend(tmp_path / "code.zip")
    f = importlib.import_module("zipped_latin").f
    del sys.modules["zipped_latin"]
    with pytest.raises(prong.CompileError, match="`caf\xe9`"):
        f(np.ma.ones(1))
    assert f(1) == pickle.loads(cloudpickle.dumps(f))(1) == 2


def nested(depth, width):
    return functools.reduce(lambda inner, _: (inner,) * width, range(depth), 1.0)


def containing_itself():
    items = [1.0]
    items.append(items)
    return items


def last_branch(value):
    """The class and the length of each level, down the last items."""
    levels = []
    while not isinstance(value, float) and len(levels) < 200:
        levels.append((type(value), len(value)))
        value = value[-1]
    return levels


@pytest.mark.parametrize("make", [containing_itself, lambda: nested(101, 1), lambda: nested(40, 2)])
def test_an_endless_or_vast_value_is_not_taken_apart(make):
    held = 1.0
    reads_it = prong.jit(lambda: held * 1)
    assert reads_it() == reads_it() == 1
    held = make()
    levels = [last_branch(value) for value in (held, reads_it(), prong.jit(lambda x: x * 1)(held))]
    assert levels == [levels[0]] * 3
    assert prong.jit(lambda x: x)(held) is held


def test_the_deepest_value_is_accepted():
    same = prong.jit(lambda x: x)
    assert same(nested(100, 1)) == same(nested(100, 1)) == nested(100, 1)


def test_constants_that_print_alike_are_told_apart():
    held = np.nan
    compiled = prong.jit(lambda: np.copysign(1.0, held))
    assert compiled() == compiled() == 1
    held = -np.nan
    assert compiled() == -1


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_a_slow_compilation_shows_its_pass_on_a_terminal_and_erases_it(stream, monkeypatch):
    def slow(_):
        for _ in range(1000 if screen.isatty() else 10):
            time.sleep(0 if "schedule" in screen.getvalue() else 0.01)

    monkeypatch.setattr(sys, "stderr", screen := stream())
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0.01)
    prong.jit(affine, schedule=slow)(1)
    if screen.isatty():
        *_, shown, blank, end = screen.getvalue().split("\r")
        assert "prong: compiling affine: schedule" in screen.getvalue()
        assert (blank, end) == (" " * len(shown), "")
    else:
        assert screen.getvalue() == ""
