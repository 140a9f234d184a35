"""Run the pass tests in this folder. docs/ir.md describes their form, and `PRONG_REFRESH=1` rewrites their outputs."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from prong.cli.commands.opt import arguments_for, results_of
from prong.compiler.ir.function import Function
from prong.compiler.ir.interpreter import InterpreterError
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.printer import print_function
from prong.compiler.standalone import PASSES, run_pass
from prong.target.host import host

FILES = sorted(Path(__file__).parent.glob("*.ir"))
TEXT, UNCHANGED, CHANGED = "# expected:\n", "# expected: unchanged\n", "# expected: changed\n"


def _literals(text: str) -> list[Any]:
    return eval(f"[{text}]", {"__builtins__": {}, "nan": math.nan, "inf": math.inf})


@dataclass(frozen=True)
class Case:
    source: str  # with its comments, so that a parse error has the file's line number
    marker: str
    expected: str

    @classmethod
    def read(cls, path: Path) -> "Case":
        case = cls(*re.split(r"^(# expected:.*\n)", path.read_text("utf-8"), flags=re.MULTILINE))
        assert case.marker in (TEXT, UNCHANGED, CHANGED)
        return case

    def lines(self, word: str) -> list[str]:
        return re.findall(rf"^# {word}: (.*)", self.source, re.MULTILINE)

    @property
    def passes(self) -> list[str]:
        (line,) = self.lines("passes")
        return line.split(", ")

    def after(self, passes: list[str]) -> str:
        function = parse_function(self.source)
        for request in passes:
            run_pass(function, request, host())
        return print_function(function)


def _arguments(function: Function, text: str) -> dict[str, Any]:
    literals = _literals(text)
    if function.stage == "values":
        values = arguments_for(function, literals)
    else:  # a pointer has no dtype, so the literal's own is used
        values = [np.array(literal) if isinstance(literal, list) else literal for literal in literals]
    return {param.name: value for param, value in zip(function.params, values, strict=True)}


def _arrays(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value.tolist() for name, value in arguments.items() if isinstance(value, np.ndarray)}


def _observed(original: Function, function: Function, text: str) -> dict[str, Any]:
    arguments = _arguments(original, text)
    try:
        results = results_of(original, function, list(arguments.values()))
    except InterpreterError:
        raise
    except Exception as error:
        return {"raises": f"{type(error).__name__}: {error}"}
    return {"returns": [np.asarray(result).tolist() for result in results], **_arrays(arguments)}


def _stated(original: Function, text: str, outcome: str) -> dict[str, Any]:
    if outcome.startswith("raises "):
        return {"raises": outcome.removeprefix("raises ")}
    results, *writes = outcome.split("; ")
    written = {name: _literals(value)[0] for name, value in (write.split(" = ") for write in writes)}
    returns = [] if results == "nothing" else _literals(results)
    return {"returns": returns, **_arrays(_arguments(original, text)), **written}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file(path: Path) -> None:
    case = Case.read(path)
    output = case.after(case.passes)
    if case.marker != TEXT:
        # Most passes end by simplifying, which does not count as a change.
        untouched = (case.after(case.passes[:-1]), case.after([*case.passes[:-1], "simplify"]))
        assert (output in untouched) == (case.marker == UNCHANGED), output
    elif os.environ.get("PRONG_REFRESH") == "1":
        path.write_text(case.source + TEXT + output, "utf-8")
    else:
        assert output == case.expected

    before, after = parse_function(case.source), parse_function(output)
    assert print_function(after) == output
    assert case.lines("run")
    for line in case.lines("run"):
        arguments, outcome = line.split(" -> ")
        for label, function in (("input", before), ("output", after)):
            # This comparison tells -0.0 from 0.0, and takes NaN to equal NaN.
            np.testing.assert_equal(
                _observed(before, function, arguments), _stated(before, arguments, outcome), f"the {label}, on {line}"
            )


@pytest.mark.parametrize("name", PASSES)
def test_every_pass_has_a_file_in_which_it_does_something(name: str) -> None:
    cases = [Case.read(path) for path in FILES]
    own = (case for case in cases if case.passes[-1].partition("=")[0] == name)
    assert any(case.after(case.passes) != case.after(case.passes[:-1]) for case in own if case.marker != UNCHANGED)
