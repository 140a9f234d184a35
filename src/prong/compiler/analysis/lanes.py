"""What the vectorizer can take, and how wide."""

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.reductions import key_of
from prong.compiler.analysis.retries import order_for_retries
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.monoids import PAYLOAD
from prong.compiler.ir.nodes import Node, is_collection, is_scalar
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import is_marked, walk
from prong.compiler.ir.statements import Alloc, Call, Read, Statement, Write
from prong.compiler.ir.types import CUDA


def blocker_of_lanes(fork: Fork, reductions: list[str]) -> str | None:
    """For a fork whose iterations are already known to be free."""
    if any(kind == PAYLOAD and not key_of(fork, carry) for carry, kind in zip(fork.carries, reductions, strict=True)):
        return "its search for an extreme is no longer written as one"
    buffers = Buffers([fork])
    carried = {buffers.identity(carry.param) for carry in fork.carries}
    for statement in walk(fork.body):
        if why := statement.operation.off_lanes if isinstance(statement, Call) else None:
            return f"line {statement.span.line} {why}"
        if isinstance(statement, Alloc):
            return f"line {statement.span.line} makes an array or calls a library in each iteration"
        if isinstance(statement, Fork) and is_marked(statement):
            return f"the loop `{statement.dims[0].name}` inside it is already on threads or lanes"
        # Lanes may read from different arrays, which a branch or a view gives them, but they write to the same ones.
        if any(buffers.identity(array) not in carried for array in statement.consumes):
            return f"line {statement.span.line} updates an array that it has chosen among several"
        results = filter(is_collection, statement.results) if isinstance(statement, Loop) else ()
        if any(buffers.identity(result) is result for result in results):
            return f"line {statement.span.line} chooses between arrays"
    if fork.dims[0].device != CUDA and isinstance(write := order_for_retries(fork), Statement):
        return f"line {write.span.line} updates an array before a check, and could not be run again if that failed"
    return None


def natural_lanes(fork: Fork, vector_bytes: int) -> int:
    """How many of its widest data fill a register. Integers count only where there are no floats: most are indices."""
    statements = list(walk(fork.body))
    data: list[Node] = [s.result for s in statements if isinstance(s, Read | Load)]
    data += [s.value for s in statements if isinstance(s, Write | Store)]
    carried = [param for loop in (fork, *statements) if isinstance(loop, Loop) for param in loop.results]
    types = [value.scalar for value in (*data, *carried) if is_scalar(value)]
    return vector_bytes // max([t.size for t in types if t.is_float] or [t.size for t in types] or [8])
