"""The values that stand for a Python int which may not fit in 64 bits. `library.big_integers` computes with them.

They live in locals, in tuples and between operators. Any other code is given them narrowed to a `Number`.
"""

from __future__ import annotations

from dataclasses import dataclass

from prong.compiler.analysis.intervals import Interval, static_interval
from prong.compiler.frontend.values.kinds import PY_INT
from prong.compiler.frontend.values.model import Number, Static, Value
from prong.compiler.ir.fold import apply
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import I64, U64

WORD = 64
NO_BITS = const(0, U64)
# A loop's variable takes the next of these as a bound, so that its type settles in a few rounds.
_LOWS, _HIGHS = (0, -(2**63), -(2**64), -(2**128)), (2**63 - 1, 2**64 - 1, 2**128 - 1)
CARRIED: Interval = _LOWS[-1], _HIGHS[-1]


class BigInt(Value):
    def describe(self) -> str:
        return "int"


@dataclass(frozen=True, eq=False)
class Wide(BigInt):
    """An int in as many words as its bounds need, lowest first, in two's complement if it may be negative."""

    words: tuple[Node, ...]
    bounds: Interval
    is_large: bool = False  # it comes from a constant beyond 64 bits or from a uint64, so it is unlikely to fit

    @staticmethod
    def constant(number: int) -> Wide:
        words = (const(number >> WORD * k, U64) for k in range(word_count((number, number))))
        return Wide(tuple(words), (number, number), I64.wrap(number) != number)

    @staticmethod
    def of(value: Value | None) -> Wide | None:
        """None unless it is a Python int whose words are at hand."""
        if isinstance(value, Number) and value.kind == PY_INT:
            return Wide((value.node.cast(U64),), static_interval(value.node))
        if isinstance(value, Static) and type(value.held) is int:
            return Wide.constant(value.held)
        return value if isinstance(value, Wide) else None

    def word(self, position: int) -> Node:
        if position < len(self.words):
            return self.words[position] if position >= 0 else NO_BITS
        return NO_BITS if self.bounds[0] >= 0 else apply("shr", self.words[-1].cast(I64), const(WORD - 1)).cast(U64)

    def within(self, bounds: Interval) -> Wide:
        """The same int, which the caller knows to be in these bounds."""
        return Wide(tuple(map(self.word, range(word_count(bounds)))), bounds, self.is_large)


@dataclass(frozen=True, eq=False)
class Estimate(BigInt):
    """A number of any size, to about 100 bits: it is within `error` of `high + low`, all times `2**exponent`."""

    high: Node
    low: Node
    error: Node
    exponent: Node

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.high, self.low, self.error, self.exponent


@dataclass(frozen=True, eq=False)
class Formula(BigInt):
    """An operation on ints that has not been computed yet, because how to compute it depends on its use."""

    op: str
    operands: tuple[Value, ...]
    bounds: Interval | None  # None if they are too far apart to be of use
    is_large: bool = False
    size: int = 1  # the operations in it


def word_count(bounds: Interval) -> int:
    low, high = bounds
    bits = high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1
    return max(1, -(-bits // WORD))


def merged_bounds(wides: list[Wide], is_loop: bool) -> Interval:
    low, high = min(wide.bounds[0] for wide in wides), max(wide.bounds[1] for wide in wides)
    if is_loop:
        return next((end for end in _LOWS if end <= low), low), next((end for end in _HIGHS if end >= high), high)
    return low, high


def holds_big_int(value: Value) -> bool:
    return isinstance(value, BigInt) or any(map(holds_big_int, value.children()))
