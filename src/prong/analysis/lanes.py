"""What the vectorizer can take, and how wide."""

from prong.analysis.buffers import Buffers
from prong.ir.monoids import FIRST_MAX, FIRST_MIN
from prong.ir.statements import Alloc, Call, Fork, If, Loop, Read, Write, is_collection, is_scalar, walk


def obstacle_to_lanes(fork: Fork, reductions: list[str]) -> str | None:
    """For a fork whose iterations are already known to be free."""
    if {FIRST_MAX, FIRST_MIN} & {*reductions}:
        return "lanes would not keep the first of two equal extremes, such as 0.0 and -0.0"
    buffers = Buffers([fork])
    for statement in walk(fork.body):
        if isinstance(statement, Alloc | Call):
            return f"line {statement.span.line} makes an array or calls a library in each iteration"
        if isinstance(statement, Fork) and any(dim.parallel or dim.lanes > 1 for dim in statement.dims):
            return f"the loop `{statement.dims[0].name}` inside it is already on threads or lanes"
        if isinstance(statement, If | Loop):
            chosen = [
                result for result in statement.results if is_collection(result) and buffers.identity(result) is result
            ]
            if chosen:
                return f"line {statement.span.line} chooses between arrays"
    return None


def natural_lanes(fork: Fork, vector_bytes: int) -> int:
    """How many of its widest data fill a register. Integers count only where there are no floats: most are indices."""
    statements = list(walk(fork.body))
    data = [s.result if isinstance(s, Read) else s.value for s in statements if isinstance(s, Read | Write)]
    carried = [param for loop in (fork, *statements) if isinstance(loop, Loop) for param in loop.results]
    types = [value.scalar for value in (*data, *carried) if is_scalar(value)]
    return vector_bytes // max(
        [type_.size for type_ in types if type_.is_float] or [type_.size for type_ in types] or [8]
    )
