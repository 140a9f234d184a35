"""Run every conformance case, compiled once, on one thread and on four."""

import importlib
import pkgutil

import pytest

import prong
from conformance import cases, regressions
from conformance.oracle import judge
from support import threads


def all_cases(package=cases):
    for found in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{package.__name__}.{found.name}")
        for name, value in list(vars(module).items()):
            if callable(value) and hasattr(value, "case"):
                yield pytest.param(value.case, id=f"{found.name}.{name}")


@pytest.mark.parametrize("case", [*all_cases(), *all_cases(regressions)])
def test_case(case):
    try:
        compiled = prong.jit(case.function)
    except prong.CompileError:
        if case.may_refuse:
            return
        raise
    for count in (1, 4):
        with threads(count):
            verdict, reason = judge(case, compiled, prong.CompileError)
        if verdict != "ok":
            pytest.fail(f"{verdict} with {count} thread(s), {reason}", pytrace=False)
