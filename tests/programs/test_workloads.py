"""Each benchmark program gives, compiled, what it gives uncompiled."""

import pytest

import prong
from benchmarks.catalog import load_program, program_names
from support import agrees


@pytest.mark.parametrize("name", program_names())
def test_small_size(name):
    program = load_program(name)
    agrees(program.kernel, *program.inputs("small"), rounding=True)


@pytest.mark.parametrize("name", program_names())
def test_the_reported_schedule_gives_the_same_code(name):
    program = load_program(name)
    args, automatic, namespace = program.inputs("small"), prong.jit(program.kernel), {}
    exec(automatic.explain(*args).schedule, namespace)
    assert prong.jit(program.kernel, schedule=namespace["schedule"]).source(*args) == automatic.source(*args)
