"""The `native` intrinsic: compiled, interpreted, as text, and on threads."""

import numpy as np
import pytest

import prong
from prong.abi.routines.table import ROUTINES, SYMBOL_PREFIX, Convention
from prong.compiler.frontend.library.common.native import native
from prong.compiler.ir.interpreter import interpret
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.parser_values import ParseError
from prong.compiler.ir.printer import print_function
from prong.runtime import routines
from support import agrees, threads


def in_python(routine, /, *arguments):
    from prong.runtime.routines import ROUTINES, run

    operands = (getattr(getattr(argument, "ctypes", None), "data", argument) for argument in arguments)
    return run(ROUTINES[routine], [ord(operand) if isinstance(operand, str) else operand for operand in operands])


@pytest.fixture(autouse=True)
def native_runs_uncompiled_too(monkeypatch):
    monkeypatch.setattr(native, "__code__", in_python.__code__)


def factor_each(stack):
    count, n = stack.shape[:2]
    factors, failures = np.empty_like(stack), np.empty(count, np.int64)
    for k in range(count):
        matrix, pivots = stack[k].copy(), np.empty(n, np.int32)
        failures[k] = native("dgetrf", n, n, matrix, n, pivots)
        factors[k] = matrix
    return factors, failures


def factor_in_place(a, pivots):
    return native("dgetrf", 2, 2, a[1:], 2, pivots), a[0, 0]


def test_calls_run_on_threads():
    stack = np.random.default_rng(0).normal(size=(300, 20, 20))
    stack[7] = 0
    with threads(2):
        compiled = agrees(factor_each, stack)
    assert any(loop["parallel"] for loop in compiled.explain(stack).to_dict()["loops"] if loop["name"].endswith("k"))


def test_pointers_may_share_a_region():
    a = np.arange(8.0).reshape(4, 2)
    agrees(factor_in_place, a[:3], np.zeros(2, np.int32))
    agrees(factor_in_place, a, a[0].view(np.int32))


@pytest.fixture(scope="module")
def text():
    return prong.jit(factor_in_place).ir(np.ones((3, 2)), np.zeros(2, np.int32), after="simplify")


def test_text_round_trips_and_is_interpreted(text):
    function = parse_function(text)
    assert print_function(function) == text
    want, got = ([np.arange(6.0).reshape(3, 2), np.zeros(2, np.int32)] for _ in range(2))
    sizes = {"a": iter((3, 2)), "p": iter((2,))}
    values = [
        got["ap".index(p.name[0])] if p.name in ("a", "pivots") else next(sizes[p.name[0]]) for p in function.params
    ]
    assert tuple(interpret(function, values, routines.run)) == factor_in_place(*want)
    np.testing.assert_equal(got, want)


def eigenvalues_by_prongs_lapack(a):
    values = np.empty(len(a))
    return native("dsyevd", "N", "L", len(a), a.copy(), len(a), values), values


def test_a_driver_that_only_text_ir_names():
    agrees(eigenvalues_by_prongs_lapack, np.eye(20) + 1)


def test_every_routine_of_algebra_is_found():
    names = [SYMBOL_PREFIX + name for name, routine in ROUTINES.items() if routine.convention is not Convention.C]
    assert all(routines.symbols(names).values())


def eigenvalues(a):
    return np.linalg.eigvalsh(a)


def test_a_loop_of_numpys_is_interpreted():
    a = np.eye(20) + 1
    function = parse_function(prong.jit(eigenvalues).ir(a, after="simplify"))
    values, *_ = interpret(function, [a if p.name == "a" else len(a) for p in function.params], routines.run)
    np.testing.assert_equal(values, eigenvalues(a))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("'dgetrf'", "'system'", "known routine"),
        ("updates=2", "updates=1", "number of leading arrays"),
        ("pointers=(0, 1)", "pointers=(0,)", "for each pointer"),
        ("pointers=(0, 1)", "pointers=(0, 2)", "needs an array"),
        ("pivots, 2, 2", "pivots, 2.0, 2", "not the types"),
    ],
)
def test_the_verifier_checks_the_call(text, old, new, complaint):
    with pytest.raises(ParseError, match=complaint):
        parse_function(text.replace(old, new))
