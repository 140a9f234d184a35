"""Whatever the source, the front end compiles it or refuses it. It never ends in an internal error."""

import random
import sys
from types import FunctionType
from unittest.mock import MagicMock

import numpy as np
import pytest

import prong
from compiler.frontend import libraries
from conformance.oracle import outcome
from prong.compiler.frontend.syntax.scopes import Code
from support import agrees


@pytest.mark.parametrize("packages", [libraries.STANDARD, libraries.NUMERICAL], ids=["standard", "numerical"])
def test_functions_of_other_libraries_are_staged_or_refused(packages):
    rng = random.Random(0)
    functions = rng.sample(libraries.functions_of(packages), 150)
    draws = [(function, rng.choice(libraries.draw_kinds(function, rng))) for function in functions]
    assert {libraries.is_staged(*draw) for draw in draws} == {True, False}


def test_the_scope_analysis_takes_every_function():
    host = FunctionType((lambda: None).__code__, {})
    files = random.Random(0).sample(libraries.source_files(), 80)
    codes = [Code(definition, host, "f") for path in files for definition in libraries.definitions_in(path)]
    assert len(codes) > 1000
    assert all(code.locals.issuperset(code.parameters) for code in codes)


# Each binds `b`.
SUPPORTED = [
    "try:\n b = a\nexcept ValueError:\n b = a * 2\nfinally:\n a[0] = 1",
    "try:\n pass\nexcept ValueError as b:\n return a",
    "for k in a:\n try:\n  b = a\n  break\n except ValueError:\n  continue",
    "match a:\n case 1:\n  b = a",
    "match a:\n case [1, *b]:\n  return a",
    "match a:\n case b:\n  return a",
]
UNSUPPORTED = [
    "try:\n pass\nexcept* ValueError:\n b = a",
    "match a:\n case {1: 2, **b}:\n  return a",
    "class b:\n gain = 2\n def f(self):\n  return a",
    "async def b():\n async for k in a:\n  c = await k\n  return c",
    "import no_such_module as b",
    "from no_such_module import pi as b",
    "@staticmethod\ndef b():\n return a",
    "with open(a) as b:\n c = b",
    *(["type b[T] = list[T]", "class b[T]:\n c = T"] if sys.version_info >= (3, 12) else []),
]


def function_with(statement, folder):
    body = "".join(f"        {line}\n" for line in statement.splitlines())
    path = folder / "program.py"
    path.write_text(f"b = 1\n\ndef f(a, reached):\n    if reached is not None:\n{body}    return b\n")
    exec(compile(path.read_text(), path, "exec"), names := {})
    return names["f"]


@pytest.mark.parametrize("statement", UNSUPPORTED)
def test_an_unsupported_statement_is_refused_if_it_is_reached_and_binds_its_names_if_not(statement, tmp_path):
    function = function_with(statement, tmp_path)
    with pytest.raises(prong.CompileError):
        prong.jit(function)(np.ones(3), True)
    with pytest.raises(UnboundLocalError):
        prong.jit(function)(np.ones(3), None)


@pytest.mark.parametrize("statement", SUPPORTED)
@pytest.mark.parametrize("reached", [True, None])
def test_a_handler_or_a_pattern_binds_its_names_whether_it_is_reached_or_not(statement, reached, tmp_path):
    agrees(function_with(statement, tmp_path), np.ones(3), reached)


def test_a_class_body_does_not_bind_the_names_of_its_function(tmp_path):
    agrees(function_with("class C:\n b = 2", tmp_path), np.ones(3), None)


def test_a_loop_whose_return_is_never_reached():
    def search(a, n):
        while n > 0:
            if a(n):
                return n
        return a(0)

    agrees(search, np.ones(3), 2)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, n: np.asanyarray(a, float, n),
        lambda a, n: np.ndarray.item(np.sin),
        lambda a, n: slice(n) * [n],
        lambda a, n: isinstance(n, np.sin),
    ],
)
def test_an_ill_typed_call_is_refused_or_raises_as_in_python(function):
    with pytest.raises((prong.CompileError, TypeError)) as error:
        prong.jit(function)(np.ones(3), 2)
    assert "bug in Prong" not in str(getattr(error.value, "__notes__", ""))


class Echo:
    def __getattr__(self, name):
        return self

    def __call__(self, *arguments):
        return self


class Touchy:
    def __call__(self, *arguments):
        return self

    def _fail(self, *arguments):
        raise RuntimeError("do not touch")

    __bool__ = __eq__ = __ne__ = __add__ = __str__ = _fail
    __hash__ = object.__hash__


@pytest.mark.parametrize("thing", [Echo(), MagicMock(), Touchy()], ids=lambda thing: type(thing).__name__)
@pytest.mark.parametrize(
    "use",
    [
        lambda x, thing: thing(x) + 1,
        lambda x, thing: thing.plot(x),
        lambda x, thing: x + thing,
        lambda x, thing: np.full(3, thing),
        lambda x, thing: np.sin(thing),
    ],
)
def test_an_object_that_answers_anything_is_refused(use, thing):
    def as_a_global(x):
        return use(x, thing)

    for function, arguments in ((use, [2.0, thing]), (as_a_global, [2.0])):
        error = outcome(prong.jit(function), arguments)[1]
        if not isinstance(error, prong.CompileError):  # a plain class is compiled, and then fails as in Python
            assert isinstance(thing, Touchy) and error and type(error) is type(outcome(function, arguments)[1])


def raises_with(thing):
    raise ValueError(f"not {thing}")


@pytest.mark.parametrize(
    "use", [lambda thing: thing + 1, lambda thing: thing == 1, lambda thing: not thing, raises_with]
)
def test_the_special_methods_of_an_object_are_not_run_by_the_compiler(use):
    compiled = prong.jit(use)
    assert "do not touch" in compiled.ir(Touchy())
    with pytest.raises(RuntimeError, match="do not touch"):
        compiled(Touchy())
