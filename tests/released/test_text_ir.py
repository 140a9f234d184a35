"""Text IR of version 1 opens, goes through the passes, and gives the answers that it gave."""

from pathlib import Path

import numpy as np
import pytest

from pass_files import TEXT, Case, check_runs
from prong.cli.commands.opt import arguments_for, results_of
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.parser_values import ParseError
from prong.compiler.ir.printer import print_function
from prong.compiler.standalone import run_pass
from prong.target.host import host

PRODUCT = """version(1)
def product(y: {0}[m], a: {0}[p, q], x: {0}[n]):
    y1: {0}[m] = gemv(y, a, x, 0, 0, 0, m, n, q, 1, {1})
    return [y1]
"""


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("ir").glob("*.ir")), ids=lambda path: path.stem)
def test_a_pass_test_of_the_release(path):
    case = Case.read(path)
    assert "version(1)" in case.source
    check_runs(case, case.after(case.passes), *([case.expected] if case.marker == TEXT else []))


@pytest.mark.parametrize("passes", [[], ["gcm", "add-mem", "mem-sep"]], ids=["values", "threaded"])
@pytest.mark.parametrize("is_transposed", [0, 1])
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_gemv_becomes_a_native_call(element, is_transposed, passes):
    original, function = (parse_function(PRODUCT.format(element, is_transposed)) for _ in range(2))
    for name in passes:
        run_pass(function, name, host())
    text, a = print_function(function), np.array([[1, 2, 3], [4, 5, 6]])
    assert "gemv" not in text
    arguments = arguments_for(original, [[100, 200], (a.T if is_transposed else a).tolist(), [1, 0, 2]])
    (result,) = results_of(original, parse_function(text), arguments)
    assert np.asarray(result).tolist() == [107, 216]


def test_version_2_has_no_gemv():
    with pytest.raises(ParseError, match="gemv"):
        parse_function(PRODUCT.format("f64", 0).replace("version(1)", "version(2)"))


def test_an_option_that_version_2_lacks_is_dropped():
    text = """version(1)
def alias(a: f64[n]):
    b: f64[n] = view(a, 0, element='f64')
    return [b]
"""
    migrated = print_function(parse_function(text))
    assert "element" not in migrated and print_function(parse_function(migrated)) == migrated
