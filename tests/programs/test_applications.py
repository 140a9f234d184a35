"""Whole programs, written as plain NumPy, compile as they are and give NumPy's answer."""

import pytest

from benchmarks.catalog import load_program, program_names
from support import agrees


@pytest.mark.parametrize("name", program_names("applications"))
def test_small_size(name):
    program = load_program(name, "applications")
    agrees(program.kernel, *program.inputs("small"), rounding=True)
