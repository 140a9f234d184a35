"""Whether two items of tuples or lists count as the same: they are equal, or they are one object.

Only a NaN is one object without being equal to itself. Compiled numbers have no identity, so it is worked out from
where they were made. Where that leaves it open and two NaNs do meet, the call raises, and does not guess.
"""

from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Mixed, Number, Value
from prong.compiler.frontend.values.numbers import kinds_of
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, Node

_UNKNOWN = "two NaNs are compared as items of a tuple or list, which depends on whether they are one object"


def require_known(context: Context, a: Value, b: Value) -> None:
    """Check that `a == b` decides whether two numbers, not known to be one object, count as the same item."""
    if not (isinstance(a, Number | Mixed) and isinstance(b, Number | Mixed) and {*kinds_of(a)} & {*kinds_of(b)}):
        return
    if isinstance(a, Number) and isinstance(b, Number) and (_is_new(context, a, b) or _is_new(context, b, a)):
        return
    context.require(~(is_nan(a) & is_nan(b)), NotImplementedError, _UNKNOWN)


def _is_new(context: Context, number: Number, other: Number) -> bool:
    """Whether the number was made where the other cannot have got hold of it."""
    if number.node is other.node or not _is_made_here(context, number):
        return False
    return other.node.rank < number.node.rank or _is_made_here(context, other)


def _is_made_here(context: Context, number: Number) -> bool:
    """Arithmetic and reading an element make an object. A parameter, a carry and a choice hand one on."""
    node = number.node
    return node in context.builder.read_results or (bool(node.args) and node.op != "select")


def is_nan(number: Number | Mixed) -> Node:
    if isinstance(number, Mixed):
        return fold.any_of(flag & is_nan(number.case(kind)) for kind, flag in number.flags.items())
    return fold.any_of(part.ne(part) for part in number.parts) if number.dtype.kind in "fc" else FALSE
