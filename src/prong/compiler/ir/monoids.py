"""The reductions that can be split: each part starts at the identity, and the parts are combined in order."""

import math

from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Const, Node, const
from prong.compiler.ir.types import Scalar

CHECKED_ADD = "checked_add"  # of Python ints: a part or a total that does not fit raises

# `if x > best: best = x`, for floats. It skips NaN and keeps the first of two zeros, so parts must stay in order.
FIRST_MAX, FIRST_MIN = "first_max", "first_min"

# `if x > best: best, where = x, i`. A payload has no identity or combiner of its own: it goes where its key goes.
PAYLOAD = "payload"

# A float sum or product that keeps its written order. Each iteration gives one term, and only those are found at once.
IN_ORDER = {"add": "ordered_add", "mul": "ordered_mul"}

COMMUTATIVE = ("add", CHECKED_ADD, "mul", "min", "max", "and", "or", "xor")
MONOIDS = (*COMMUTATIVE, FIRST_MAX, FIRST_MIN, PAYLOAD, *IN_ORDER.values())


def operation_of(monoid: str) -> str:
    return monoid.removeprefix("checked_").removeprefix("ordered_")


def is_ordered(reduction: str) -> bool:
    return reduction in IN_ORDER.values()


def identity(monoid: str, type_: Scalar) -> Const:
    low, high = (-math.inf, math.inf) if type_.is_float else type_.limits
    # Adding -0.0 changes nothing; adding 0.0 would change -0.0.
    special = {"mul": 1, "and": -1, "min": high, FIRST_MIN: high, "max": low, FIRST_MAX: low}
    return const(special.get(operation_of(monoid), -0.0), type_)


def beats(monoid: str, later: Node, earlier: Node) -> Node:
    return later > earlier if monoid in (FIRST_MAX, "max") else later < earlier


def combine(monoid: str, earlier: Node, later: Node) -> Node:
    """For CHECKED_ADD, the caller adds the check."""
    if monoid in (FIRST_MAX, FIRST_MIN):
        return fold.select(beats(monoid, later, earlier), later, earlier)
    return fold.apply(operation_of(monoid), earlier, later)
