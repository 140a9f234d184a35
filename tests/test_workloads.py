"""Each benchmark program gives, compiled, what it gives uncompiled."""

import pytest

from benchmarks.catalog import load_program, program_names
from support import agrees


@pytest.mark.parametrize("name", program_names())
def test_small_size(name):
    program = load_program(name)
    agrees(program.kernel, *program.inputs("small"), rounding=True)
