"""Run the pass tests in this folder. `PRONG_REFRESH=1` rewrites their outputs."""

import os
from pathlib import Path

import pytest

from pass_files import TEXT, UNCHANGED, Case, check_runs
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.printer import print_function
from prong.compiler.standalone import PASSES

FILES = sorted(Path(__file__).parent.glob("*.ir"))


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

    assert print_function(parse_function(output)) == output
    check_runs(case, output)


@pytest.mark.parametrize("name", PASSES)
def test_every_pass_has_a_file_in_which_it_does_something(name: str) -> None:
    cases = [Case.read(path) for path in FILES]
    own = (case for case in cases if case.passes[-1].partition("=")[0] == name)
    assert any(case.after(case.passes) != case.after(case.passes[:-1]) for case in own if case.marker != UNCHANGED)
