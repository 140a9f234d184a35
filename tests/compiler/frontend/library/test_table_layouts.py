"""The samples give NumPy's layouts too, and its values, on inputs whose axes are in any order.

A layout is settled in the front end, so its IR is interpreted and no machine code is made. By default each block of
samples gives a seeded draw of its lines, and `PRONG_SAMPLES=all` runs every line with every axis and order.
"""

import itertools
import random

import numpy as np
import pytest

from compiler.frontend.library.table import function_of, is_available, make_inputs, names_in, with_axes
from compiler.frontend.library.test_table import BLOCKS, EXHAUSTIVE, SEED
from conformance.oracle import leaves, mismatch, outcome
from prong.compiler.frontend.request import Request
from prong.compiler.frontend.stager import stage
from prong.compiler.pipeline import deep_stack
from prong.debug import run_interpreted
from prong.target.host import host
from support import clone, laid_out, layouts

SHAPES = {2: (3, 4), 3: (3, 4, 2)}
ORDERS = [(0, 1), (1, 0), (0, 1, 2), (2, 1, 0), (1, 2, 0), (0, 2, 1)]
DRAWS = 2
MOST_ELEMENTS = 200  # of an input; the interpreter is slow


def in_order(value, order):
    """An array of another rank than the order's is given Fortran's, unless that is C's."""
    if not isinstance(value, np.ndarray) or value.ndim < 2:
        return value
    step = 1 if list(order) == sorted(order) else -1
    return laid_out(value, order if len(order) == value.ndim else range(value.ndim)[::step])


def disagreement(calls, line, order):
    inputs, _ = outcome(make_inputs, [calls, calls.dtypes.split()[0], SHAPES[len(order)]])
    names = names_in([line], inputs or {})
    function, arguments = function_of([line], names), [in_order(inputs[name], order) for name in names]
    if any(np.size(x) > MOST_ELEMENTS for x in arguments if isinstance(x, np.ndarray)):
        return None
    want_arguments, got_arguments = clone(arguments), clone(arguments)
    want, error = outcome(function, want_arguments)
    if error or not any(np.ndim(x) > 1 for x in leaves([want, arguments]) if isinstance(x, np.ndarray)):
        return None
    with deep_stack(), np.errstate(all="ignore"):
        staged = stage(Request(function, dict(zip(names, got_arguments, strict=True)), host(), None))
        got = run_interpreted(staged, got_arguments)
        reason = mismatch(want, want_arguments, got, got_arguments, calls.rounding)
    return reason or (layouts(want) != layouts(got) and f"wanted the orders {layouts(want)}, got {layouts(got)}")


@pytest.mark.parametrize("name", [name for name, calls in BLOCKS.items() if not calls.refused])
def test_layouts(name):
    calls = BLOCKS[name]
    pairs = itertools.product(filter(is_available, calls.lines), [o for o in ORDERS if len(o) in calls.ranks])
    cases = [(spelled, order) for line, order in pairs for spelled in with_axes(line, len(order))]
    chosen = cases if EXHAUSTIVE else random.Random(f"{SEED} {name}").sample(cases, min(DRAWS, len(cases)))
    failures = [f"{line}, in order {o}: {reason}" for line, o in chosen if (reason := disagreement(calls, line, o))]
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
