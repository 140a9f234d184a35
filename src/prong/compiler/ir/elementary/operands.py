"""The small arithmetic in which the elementary functions are written.

An `Operand` stands for a number, a vector of them or a variable of a kernel, as its `Arithmetic` chooses. Every
operation is IEEE 754's, rounded once and never rearranged, so all arithmetics give the same bits.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from prong.compiler.ir.types import BOOL, F32, F64, SCALAR_OF_DTYPE, U32, U64, Scalar


class Table(NamedTuple):
    name: str
    rows: NDArray[Any]  # of two floats each


class Arithmetic(Protocol):
    def constant(self, value: float, type_: Scalar) -> Any: ...

    def apply(self, op: str, result: Scalar, operands: Sequence[Operand]) -> Any:
        """An operation of the IR. `fma` rounds once, bits are unsigned, and shifts are by less than the width."""

    def call_libm(self, name: str, operands: Sequence[Operand]) -> Any:
        """A function of the C library, on doubles."""

    def look_up(self, table: Table, row: Operand) -> list[Any]:
        """The two numbers of a row."""

    def rarely(self, condition: Operand, rare: Callable[[], Sequence[Operand]], usual: Sequence[Operand]) -> list[Any]:
        """A `select` of each pair, which computes `rare` only if some element needs it."""


@dataclass(frozen=True)
class Format:
    fraction_bits: int
    bias: int

    @property
    def least_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def epsilon(self) -> float:
        return 2.0**-self.fraction_bits

    @property
    def negligible(self) -> float:
        """Below this, `1 + x * x` is 1."""
        return 2.0 ** -(self.fraction_bits // 2 + 1)

    @property
    def shifter(self) -> float:
        """Adding it rounds to an integer, and leaves that in the last bits of the sum."""
        return 1.5 * 2.0**self.fraction_bits


_FORMATS = {F32: Format(23, 127), F64: Format(52, 1023)}
_SAME_WIDTH = {F32: U32, U32: F32, F64: U64, U64: F64}


def _unary(op: str) -> Callable[[Operand], Operand]:
    return lambda a: a.apply(op)


def _binary(op: str) -> Callable[[Operand, Operand | float], Operand]:
    return lambda a, b: a.apply(op, b)


class Operand:
    __slots__ = ("arithmetic", "held", "type")

    def __init__(self, arithmetic: Arithmetic, type_: Scalar, held: Any) -> None:
        self.arithmetic, self.type, self.held = arithmetic, type_, held

    @property
    def format(self) -> Format:
        return _FORMATS[self.type]

    def like(self, value: Operand | float) -> Operand:
        if isinstance(value, Operand):
            return value
        return Operand(self.arithmetic, self.type, self.arithmetic.constant(value, self.type))

    def apply(self, op: str, *others: Operand | float, result: Scalar | None = None) -> Operand:
        type_ = result or self.type
        return Operand(self.arithmetic, type_, self.arithmetic.apply(op, type_, (self, *map(self.like, others))))

    def __bool__(self) -> bool:
        raise TypeError("an operand has no truth value: use `select` or `rarely`")

    __add__, __sub__, __mul__, __truediv__ = map(_binary, ("add", "sub", "mul", "div"))
    __and__, __or__, __xor__, __lshift__, __rshift__ = map(_binary, ("and", "or", "xor", "shl", "shr"))
    __neg__, __abs__, __invert__ = map(_unary, ("neg", "abs", "not"))
    with_sign_of = _binary("copysign")

    def __rsub__(self, other: float) -> Operand:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Operand:
        return self.like(other) / self

    def __lt__(self, other: Operand | float) -> Operand:
        return self.apply("lt", other, result=BOOL)

    def __gt__(self, other: Operand | float) -> Operand:
        return self.like(other) < self

    def eq(self, other: Operand | float) -> Operand:
        return self.apply("eq", other, result=BOOL)

    def reinterpret(self) -> Operand:
        """A float's bits, or the reverse."""
        return self.apply("reinterpret", result=_SAME_WIDTH[self.type])

    def cast(self, type_: Scalar) -> Operand:
        return self if type_ is self.type else self.apply("cast", result=type_)

    def at_most(self, limit: float) -> Operand:
        """NaN stays."""
        return select(self > limit, limit, self)

    def at_least(self, limit: float) -> Operand:
        """NaN stays."""
        return select(self < limit, limit, self)


def fma(a: Operand, b: Operand | float, c: Operand | float) -> Operand:
    return a.apply("fma", b, c)


def select(condition: Operand, a: Operand | float, b: Operand | float) -> Operand:
    model = a if isinstance(a, Operand) else b
    assert isinstance(model, Operand)
    return condition.apply("select", model.like(a), model.like(b), result=model.type)


def rarely(condition: Operand, rare: Callable[[], Sequence[Operand]], *usual: Operand) -> list[Operand]:
    chosen = condition.arithmetic.rarely(condition, rare, usual)
    return [Operand(own.arithmetic, own.type, held) for own, held in zip(usual, chosen, strict=True)]


def look_up(table: Table, row: Operand) -> list[Operand]:
    type_ = SCALAR_OF_DTYPE[table.rows.dtype]
    return [Operand(row.arithmetic, type_, held) for held in row.arithmetic.look_up(table, row)]


def from_libm(name: str, *operands: Operand) -> Operand:
    """An element at a time, in float64."""
    first = operands[0]
    held = first.arithmetic.call_libm(name, [operand.cast(F64) for operand in operands])
    return Operand(first.arithmetic, F64, held).cast(first.type)


def polynomial(x: Operand, coefficients: Sequence[float], by_horner: int = 1) -> Operand:
    """From the constant term up. The first terms go by Horner's rule, for accuracy, and the rest by Estrin's."""
    terms, power = [x.like(coefficient) for coefficient in coefficients[by_horner:]], x
    while len(terms) > 1:
        pairs = [fma(power, high, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms = pairs + terms[2 * len(pairs) :]
        power = power * power if len(terms) > 1 else power
    (total,) = terms
    for coefficient in reversed(coefficients[:by_horner]):
        total = fma(total, x, coefficient)
    return total


def nearest_integer(x: Operand, factor: float) -> Operand:
    """To `x * factor`, which must be far below `format.shifter`."""
    return fma(x, factor, x.format.shifter) - x.format.shifter


def is_whole(x: Operand) -> Operand:
    return x.apply("trunc").eq(x)


def power_of_two(n: Operand) -> Operand:
    """For a whole `n` that is the exponent of a normal number."""
    return ((n + (n.format.shifter + n.format.bias)).reinterpret() << n.format.fraction_bits).reinterpret()


def scaled(x: Operand, n: Operand) -> Operand:
    """`x * 2**n`, by two factors, so that the result overflows, underflows and is subnormal by itself."""
    both = (n + (n.format.shifter + 2 * n.format.bias)).reinterpret()
    half = both >> 1
    for exponent in (half, both - half):
        x *= (exponent << n.format.fraction_bits).reinterpret()
    return x
