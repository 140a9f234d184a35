"""Wrap every pure-Python function of some modules in `prong.jit`, and run those modules' own tests.

python wrapping.py MODULE...     prints a line of JSON for each
"""

import doctest
import importlib
import importlib.util
import inspect
import io
import json
import sys
import unittest
import warnings
from contextlib import redirect_stdout

import prong


def wrap(module):
    """Its functions, and the methods of its classes; in the package that exports them too."""
    wrapped = {}
    classes = [own for own in vars(module).values() if inspect.isclass(own) and own.__module__ == module.__name__]
    for holder in (module, *classes):
        for name, function in list(vars(holder).items()):
            if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("__"):
                setattr(holder, name, wrapped.setdefault(function, prong.jit(function)))
    package = sys.modules[module.__name__.partition("._")[0]]
    for name, held in list(vars(package).items()):
        if inspect.isfunction(held) and held in wrapped:
            setattr(package, name, wrapped[held])
    return list(wrapped.values())


def run_tests(name):
    """How many ran, and the names of those that failed."""
    if name.startswith("scipy."):
        return _run_pytest(name)
    suite = doctest.DocTestSuite(name, extraglobs={name: sys.modules[name]})
    if importlib.util.find_spec("test") and importlib.util.find_spec(f"test.test_{name}"):
        suite.addTests(unittest.defaultTestLoader.loadTestsFromName(f"test.test_{name}"))
    result = unittest.TextTestRunner(io.StringIO()).run(suite)
    return result.testsRun - len(result.skipped), [
        f"{test}\n{trace}" for test, trace in result.failures + result.errors
    ]


def _run_pytest(name):
    import pytest

    reports = []

    class Recorder:
        def pytest_runtest_logreport(self, report):
            reports.append(report)

    package, _, module = name.partition("._")
    tests = next(filter(importlib.util.find_spec, (f"{package}.tests.test{bar}{module}" for bar in ("_", "__"))))
    options = ["--pyargs", tests, "-c", "/dev/null", "-p", "no:cacheprovider", "-m", "not slow and not xslow"]
    pytest.main(options, [Recorder()])
    failures = [f"{report.nodeid}\n{report.longreprtext}" for report in reports if report.failed]
    return sum(report.when == "call" and not report.skipped for report in reports), failures


def count(name):
    functions = wrap(importlib.import_module(name))
    with redirect_stdout(io.StringIO()):
        tests, failures = run_tests(name)
    called = [own for own in functions if own._dispatcher.selector.variants]
    pieces = [site for own in called for _, site in own._router.sites()]
    whole, compiled = (
        [site for site in sites if any(not v.artifact.declines for v in site.selector.variants)]
        for sites in ([own._dispatcher for own in called], pieces)
    )
    figures = {"wrapped": len(functions), "called": len(called), "whole": len(whole), "pieces": len(compiled)}
    return {"module": name, **figures, "tests": tests, "failures": failures}


if __name__ == "__main__":
    warnings.simplefilter("ignore", prong.InterpreterWarning)
    for module_name in sys.argv[1:]:
        print(json.dumps(count(module_name)), flush=True)
