"""The contents of a constant table are part of the text."""

import numpy as np
import pytest

import prong
from prong.compiler.ir.interpreter import InterpreterError, interpret
from prong.compiler.ir.parser import ParseError, parse_function
from prong.compiler.ir.printer import print_function
from prong.runtime import routines

OFFSETS = np.array([[0, 1], [-1, 2]], np.int8)


def with_header(line):
    return f"version(2)\ndef f(t: u8[2, n], a: f64[n], k: i64):\n    {line}\n    return []\n"


def test_a_dumped_function_keeps_its_table():
    text = prong.jit(lambda k: OFFSETS[k % 2, 1]).ir(1, after="frontend")
    (table,) = (param.contents for param in parse_function(text).params if param.contents is not None)
    np.testing.assert_array_equal(table, OFFSETS, strict=True)
    assert "table(OFFSETS, [[0, 1], [-1, 2]])" in print_function(parse_function(text))


@pytest.mark.parametrize("elements", ["[]", "[[], []]", "[1, 2]", "[[1], [2], [3]]", "[[1], [2, 3]]", "[[1], [256]]"])
def test_contents_that_do_not_fit_are_refused(elements):
    with pytest.raises(ParseError, match="nested lists of u8, in the shape of the array"):
        parse_function(with_header(f"table(t, {elements})"))


@pytest.mark.parametrize("name", ["a", "k", "3"])
def test_only_an_array_of_integers_is_a_table(name):
    with pytest.raises(ParseError, match="takes a parameter that is an array of integers"):
        parse_function(with_header(f"table({name}, [1])"))


def test_the_interpreter_tests_the_argument():
    function = parse_function(with_header("table(t, [[1], [2]])"))
    assert interpret(function, [1, np.array([[1], [2]], np.uint8), np.zeros(1), 0], routines.run) == []
    with pytest.raises(InterpreterError, match="`t` is not the table"):
        interpret(function, [1, np.array([[1], [3]], np.uint8), np.zeros(1), 0], routines.run)
