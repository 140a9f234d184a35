"""What the vectorizer can take, and how wide."""

import math

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.intervals import static_interval
from prong.compiler.analysis.reductions import key_of
from prong.compiler.analysis.retries import order_for_retries
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.monoids import PAYLOAD
from prong.compiler.ir.nodes import Node, is_collection, is_scalar, sizes_in
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import holds_cooperation, is_marked, walk
from prong.compiler.ir.statements import Alloc, Call, Read, Statement, Write
from prong.compiler.ir.types import CUDA

LONGEST_RAGGED = 4096
DIFFER_IN_ARRAYS = "the iterations may differ in which array they have, or in its size"
SPOILS_RETRY = "updates an array before a check, and could not be run again if that failed"


def blocker_of_lanes(fork: Fork, reductions: list[str], interleaves: bool = False) -> str | None:
    """For a fork whose iterations are already known to be free. With `interleaves`, they may make arrays."""
    if any(kind == PAYLOAD and not key_of(fork, carry) for carry, kind in zip(fork.carries, reductions, strict=True)):
        return "its search for an extreme is no longer written as one"
    buffers = Buffers([fork])
    carried = {buffers.identity(carry.param) for carry in fork.carries}
    for statement in walk(fork.body):
        if why := statement.operation.off_lanes if isinstance(statement, Call) else None:
            return f"line {statement.span.line} {why}"
        if isinstance(statement, Alloc) and not interleaves:
            return f"line {statement.span.line} makes an array or calls a library in each iteration"
        if isinstance(statement, Fork) and is_marked(statement):
            return f"the loop `{statement.dims[0].name}` inside it is already on threads or lanes"
        # Lanes may read from different arrays, which a branch or a view gives them, but they write to the same ones.
        if any(buffers.identity(a) not in carried for a in statement.consumes if buffers.may_be_from_outside(a)):
            return f"line {statement.span.line} updates an array that it has chosen among several"
        results = filter(is_collection, statement.results) if isinstance(statement, Loop) else ()
        if any(buffers.identity(result) is result and buffers.may_be_from_outside(result) for result in results):
            return f"line {statement.span.line} chooses between arrays"
    if makes_arrays(fork) and (blocker := _blocker_of_interleaving(fork)):
        return blocker
    if fork.dims[0].device != CUDA and isinstance(write := order_for_retries(fork), Statement):
        return f"line {write.span.line} {SPOILS_RETRY}"
    return None


def makes_arrays(fork: Fork) -> bool:
    return any(isinstance(statement, Alloc) for statement in walk(fork.body))


def _blocker_of_interleaving(fork: Fork) -> str | None:
    uniformity = Uniformity(fork)
    buffers = uniformity.buffers
    made = {buffers.family(s.result) for s in walk(fork.body) if isinstance(s, Alloc)}
    # Where the lanes differ in a size that has a small bound, all of them get room for that.
    allocs = (statement.result for statement in walk(fork.body) if isinstance(statement, Alloc))
    roomy = {buffers.family(a): a.type for a in allocs if _room(a, uniformity) <= LONGEST_RAGGED}
    for statement in walk(fork.body):
        for array in (value for value in (*statement.params, *statement.results) if buffers.family(value) in made):
            if buffers.is_shared(array) or buffers.may_be_from_outside(array) or holds_cooperation(statement):
                return f"line {statement.span.line} makes an array that may stand for another"
            is_sized = roomy.get(buffers.family(array)) == array.type or not any(
                map(uniformity.is_varying, sizes_in(array))
            )
            if uniformity.is_varying(array) or not is_sized:
                return f"at line {statement.span.line} {DIFFER_IN_ARRAYS}"
    return None


def _room(array: Node, uniformity: Uniformity) -> int:
    return math.prod(max(static_interval(n)[1], 0) for n in array.array.shape if uniformity.is_varying(n))


def natural_lanes(fork: Fork, vector_bytes: int) -> int:
    """How many of its widest data fill a register. Integers count only where there are no floats: most are indices."""
    statements = list(walk(fork.body))
    data: list[Node] = [s.result for s in statements if isinstance(s, Read | Load)]
    data += [s.value for s in statements if isinstance(s, Write | Store)]
    carried = [param for loop in (fork, *statements) if isinstance(loop, Loop) for param in loop.results]
    types = [value.scalar for value in (*data, *carried) if is_scalar(value)]
    return vector_bytes // max([t.size for t in types if t.is_float] or [t.size for t in types] or [8])
