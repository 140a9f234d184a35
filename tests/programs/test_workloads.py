"""Each benchmark program gives, compiled, what it gives uncompiled."""

from unittest.mock import patch

import pytest

import prong
from benchmarks.catalog import ROUNDS, load_program, program_names
from support import agrees


@pytest.mark.parametrize("name", program_names())
def test_small_size(name):
    program = load_program(name)
    agrees(program.kernel, *program.inputs("small"), rounding=True)


@pytest.mark.parametrize(("folder", "name"), [(f, name) for f in ("harder", *ROUNDS) for name in program_names(f)])
def test_the_schedule_of_a_large_call(folder, name):
    program = load_program(name, folder)
    with patch("prong.compiler.pipeline.SMALL_CALL", 0):
        agrees(program.kernel, *program.inputs("small"), rounding=True)


@pytest.mark.parametrize("name", program_names())
def test_the_reported_schedule_gives_the_same_code(name):
    program = load_program(name)
    args, automatic, namespace = program.inputs("small"), prong.jit(program.kernel), {}
    exec(automatic.explain(*args).schedule, namespace)
    assert prong.jit(program.kernel, schedule=namespace["schedule"]).source(*args) == automatic.source(*args)
