"""At every stage, the IR of a conformance case round-trips as text, and runs right when interpreted."""

import numpy as np
import pytest

import prong
from conformance.oracle import leaves, mismatch, outcome, public_type
from conformance.test_conformance import all_cases
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.printer import print_function
from prong.debug import first_broken_pass

SMALL = 400


def small_input(case):
    """The last of its inputs that the interpreter gets through quickly."""

    def size(build):
        parts = leaves(build())
        return max([p.size if isinstance(p, np.ndarray) else abs(p) if type(p) is int else 0 for p in parts], default=0)

    def shortened():
        return tuple(a[:SMALL] if isinstance(a, np.ndarray) and a.ndim == 1 else a for a in case.inputs[0]())

    return [shortened, *(build for build in case.inputs if size(build) < SMALL)][-1]


@pytest.mark.parametrize("case", [case for case in all_cases() if not case.values[0].may_refuse])
def test_every_stage(case):
    build = small_input(case)
    want_args = build()
    want, want_error = outcome(case.function, want_args)

    def is_right(got, error, got_args):
        if want_error or error:
            return isinstance(error, public_type(want_error) if want_error else case.may_raise)
        return not mismatch(want, want_args, got, got_args, case.rounding)

    assert first_broken_pass(case.function, build, is_right) is None
    compiled = prong.jit(case.function)
    for after in ("frontend", "schedule", "mem-sep"):
        text = compiled.ir(*build(), after=after)
        assert print_function(parse_function(text)) == text
