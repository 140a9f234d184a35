"""Sums and products of Python ints whose intermediate values may exceed 64 bits, as long as the whole does not.

Wrapping arithmetic gives the right value modulo 2**64. A floating-point estimate then shows whether that is the value
itself: if it were not, the two would be at least 2**64 apart.
"""

from dataclasses import dataclass

from prong.ir.fold import apply
from prong.ir.nodes import FALSE, Node
from prong.ir.types import F64
from prong.staging.context import Context
from prong.staging.numbers import overflow_unless
from prong.staging.values import PY_INT, Number, Value, integer

_TRUSTED_MAGNITUDE = 2.0**100  # below it, the estimate's error is far less than 2**62


@dataclass(frozen=True)
class Wide(Value):
    wrapped: Node
    has_overflowed: Node
    estimate: Node
    magnitude: Node  # the same expression with every term positive

    @staticmethod
    def of(value: Value) -> "Wide | None":
        if isinstance(value, Number) and value.kind == PY_INT:
            return Wide(value.node, FALSE, value.node.cast(F64), apply("abs", value.node.cast(F64)))
        return value if isinstance(value, Wide) else None

    def combined(self, context: Context, op: str, other: "Wide") -> "Wide":
        overflows = context.facts.refine(apply(f"{op}_overflows", self.wrapped, other.wrapped))
        return Wide(
            apply(op, self.wrapped, other.wrapped),
            self.has_overflowed | other.has_overflowed | overflows,
            apply(op, self.estimate, other.estimate),
            apply("mul" if op == "mul" else "add", self.magnitude, other.magnitude),
        )


def narrowed(context: Context, value: Value) -> Value:
    if not isinstance(value, Wide):
        return value
    is_exact = (value.magnitude < _TRUSTED_MAGNITUDE) & (
        apply("abs", value.estimate - value.wrapped.cast(F64)) < 2.0**62
    )
    overflow_unless(context, ~value.has_overflowed | is_exact)
    return integer(value.wrapped)
