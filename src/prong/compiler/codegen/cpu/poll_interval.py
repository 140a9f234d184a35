"""How often a loop must poll, so that Ctrl-C stops it soon and yet its hot path does no more than before.

    fork t < steps:                  each iteration: it holds loops
        fork i < n: b[i] = a[i]      at its end, if no loop round it does: a light pass over an array
        fork k < m: x = x * x + c    each strip of iterations: nothing bounds it
        while x > 1: x = x / 2       each iteration

A *pass* moves through an array, so memory bounds its length. A light one takes about as long as the passes of NumPy,
which cannot be interrupted either. A mistake here can delay a signal, and never changes a result.
"""

import math
from collections.abc import Iterator
from enum import Enum, auto

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.codegen.cpu.stops import ends_unless
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import FALSE, Node, value_of, variables_in
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import is_on_gpu, walk
from prong.compiler.ir.statements import Block, Call, If, Statement
from prong.compiler.ir.types import I64

_MOST_UNWATCHED = 2**18  # statements run
_MOST_LIGHT = 100  # cycles for an element


class PollInterval(Enum):
    SHORT = auto()  # with all that is in it
    PASS = auto()
    EACH_STRIP = auto()
    EACH_ITERATION = auto()


def poll_interval_of(loop: Loop) -> PollInterval:
    """Loops under a branch may seldom run, so they poll for themselves and leave the loop round them alone."""
    if _most_steps(loop.body) * _most_trips(loop) <= _MOST_UNWATCHED:
        return PollInterval.SHORT
    lanes = loop.dim.lanes if isinstance(loop, Fork) else 1
    inner = walk(loop.body) if lanes > 1 else loop.body
    if any(isinstance(statement, Loop) for statement in inner) or any(map(_runs_elsewhere, walk(loop.body))):
        return PollInterval.EACH_ITERATION
    if _is_a_pass(loop) and flat_cost(loop.body, loop.yields) <= _MOST_LIGHT * lanes:
        return PollInterval.PASS
    return PollInterval.EACH_STRIP if isinstance(loop, Fork) else PollInterval.EACH_ITERATION


def _runs_elsewhere(statement: Statement) -> bool:
    """In a library, a callee, the pool or the GPU, for a time that is not known here."""
    if isinstance(statement, Call):
        return statement.operation.accesses_memory or statement.operation.may_fail
    return isinstance(statement, Fork) and (statement.dim.parallel or is_on_gpu(statement))


def _most_steps(block: Block) -> float:
    total = 1.0
    for statement in block:
        inside = math.inf if _runs_elsewhere(statement) else 1 + sum(map(_most_steps, statement.blocks))
        total += inside * _most_trips(statement) if isinstance(statement, Loop) else inside
    return total


def _most_trips(loop: Loop) -> float:
    if not isinstance(loop, Fork):
        return math.inf
    extent, bounds = value_of(loop.dim.extent), loop.dim.index.bounds
    return max(extent if extent is not None else math.inf if bounds is None else bounds[1] + 1, 1)


def _is_a_pass(loop: Loop) -> bool:
    for counter, goes_on in _counters(loop):
        guarded = (s for b in loop.body if isinstance(b, If) and _is_taken(b, goes_on) for s in b.then)
        if any(isinstance(s, Load | Store) and _moves_with(s.offset, counter) for s in (*loop.body, *guarded)):
            return True
    return False


def _is_taken(branch: If, goes_on: Node | None) -> bool:
    """Whether its first side runs whenever `goes_on` holds: it tests that, or the left half of an `and` that is it."""
    ands = (merge.result for merge in branch.merges if merge.if_false in (FALSE, branch.condition))
    return goes_on in (branch.condition, *ands)


def _counters(loop: Loop) -> Iterator[tuple[Node, Node | None]]:
    """Integers that take the same step in every iteration but the last, each with the condition for that, if any."""
    if isinstance(loop, Fork):
        yield loop.dim.index, None
        return
    assert isinstance(loop, While)
    for carry in loop.carries:
        goes_on, stepped = carry.next.args[:2] if carry.next.op == "select" else (None, carry.next)
        if (
            carry.param.type is I64
            and value_of(stepped - carry.param)
            and (goes_on is None or ends_unless(loop, goes_on))
        ):
            yield carry.param, goes_on


def _moves_with(offset: Node, counter: Node) -> bool:
    """The selects are those of indices that may count from the back."""
    moving = [atom for atom in polynomial.of(offset).atoms() if counter in variables_in([atom])]
    return bool(moving) and all(
        atom is counter or (atom.op == "select" and all(_moves_with(arm, counter) for arm in atom.args[1:]))
        for atom in moving
    )
