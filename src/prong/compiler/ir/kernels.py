"""Where a function divides into the units that are cleaned up, tried out, emitted and cached alone.

    fork step < steps:           a driver: it runs several nests, in order
        fork i: fork j: ...      a kernel
        if it has converged:     a driver
            fork i: ...          a kernel
        fork i: ...              a kernel

The division is for speed of compilation alone. Any other would give the same results.
"""

from prong.compiler.ir.loops import Loop
from prong.compiler.ir.queries import loops_in, runs_at_once
from prong.compiler.ir.statements import If, Statement

_NESTS_OF_A_DRIVER = 3


def is_driver(statement: Statement) -> bool:
    """Of one that has only drivers round it. If it is a loop and no driver, it is a kernel."""
    if isinstance(statement, Loop):
        return not runs_at_once(statement) and len(loops_in(statement.body)) >= _NESTS_OF_A_DRIVER
    return type(statement) is If
