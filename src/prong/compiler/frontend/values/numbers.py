"""Using a value as a number: its truth, its conversions with their checks, and the cases of a mixed one."""

from collections.abc import Callable, Sequence

import numpy as np

from prong.compiler.frontend.values import enums
from prong.compiler.frontend.values.arrays import elements_of, read_element
from prong.compiler.frontend.values.casts import cast_parts, cast_weak, is_nonzero
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.join import payload_as
from prong.compiler.frontend.values.kinds import DType, Kind
from prong.compiler.frontend.values.members import method_of, refuse_special_methods
from prong.compiler.frontend.values.model import (
    HeapObject,
    Keywords,
    LocalObject,
    Mixed,
    Number,
    Parts,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.views import Array, Elementwise, Records
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.statements import OVERFLOW
from prong.compiler.ir.types import BOOL, F64, I64, U64, Scalar, part_type


def by_cases(context: Context, values: Sequence[Value], compute: Callable[..., Value]) -> Value:
    """`compute(*values)`, once for each type that the mixed ones may have."""
    at = next((k for k, value in enumerate(values) if isinstance(value, Mixed)), None)
    if at is None:
        return compute(*values)
    mixed = values[at]
    assert isinstance(mixed, Mixed)

    def cases(kinds: list[Kind]) -> Value:
        def first() -> Value:
            return by_cases(context, [mixed.case(kinds[-1]) if value is mixed else value for value in values], compute)

        return first() if len(kinds) == 1 else choose(context, mixed.flags[kinds[-1]], first, lambda: cases(kinds[:-1]))

    return cases(list(mixed.flags))


def settled(context: Context, value: Value) -> Value:
    """`value` without the types that it is known not to have here."""
    if not isinstance(value, Mixed):
        return value
    possible = [kind for kind, flag in value.flags.items() if not context.facts.proves(flag, False)]
    return value.case(possible[0]) if len(possible) == 1 else value


def kinds_of(value: Number | Mixed) -> list[Kind]:
    return list(value.flags) if isinstance(value, Mixed) else [value.kind]


def truth(context: Context, value: Value) -> Node:
    match value:
        case Number():
            return is_nonzero(value.parts)
        case Mixed():
            return fold.any_of(flag & is_nonzero(value.case(kind).parts) for kind, flag in value.flags.items())
        case Array() | Elementwise():
            size = fold.product(value.shape)
            context.require(size.eq(1), ValueError, "The truth value of an array with {} elements is ambiguous", size)
            return is_nonzero(elements_of(context, value).element((const(0),) * len(value.shape)))
        case Text():
            return value.length > 0
        case StaticTuple() | HeapObject() | LocalObject() if method := method_of(
            context, value, "__bool__"
        ) or method_of(context, value, "__len__"):
            return truth(context, context.call(method, [], {}))
        case Keywords():
            return const(bool(value.named), BOOL)
        case StaticTuple() if (plain := enums.underlying(context, value)) is not value:
            return truth(context, plain)
        case Records():
            context.refuse(f"the truth of {value.noun} is not supported", fix="test a field")
        case StaticTuple() if value.is_sequence:
            return const(bool(value.items), BOOL)
        case SizedIterable() if not value.is_iterator:
            return value.length > 0
        case Static():
            refuse_special_methods(context, value, "the truth of", "bool", "len")
            return const(bool(value.held), BOOL)
    return const(True, BOOL)


def overflow_unless(context: Context, fits: Node) -> None:
    context.require(fits, OVERFLOW.error, OVERFLOW.message)


def float_to_int(context: Context, x: Node, target: Scalar = I64) -> Node:
    """Python's `int(x)`, which must then fit in `target`."""
    # As an int argument is, a radius or a count that the arguments give is taken to be small.
    is_small = x.eq(x) & (x.cast(I64) > -(2**31)) & (x.cast(I64) < 2**31)
    if x.is_known_at_entry and target is I64 and context.speculate(is_small):
        return x.cast(I64)
    context.require(x.eq(x), ValueError, "cannot convert float NaN to integer")
    low, high = target.limits
    whole = x if x.op in ("floor", "ceil", "rint", "trunc") else fold.apply("trunc", x)
    fits = (whole >= float(low)) & (whole < float(high + 1))
    context.require(fits, OverflowError, f"cannot convert float {{}} to {target.dtype}", x)
    if target is I64:  # no float is nearer to 2**63, so an index plus a little cannot overflow
        context.facts.assume(x.cast(I64) <= 2**63 - 1024)
    return x.cast(target)


def _check_range(context: Context, x: Node, target: Scalar, unless: Node) -> None:
    (low, high), (least, most) = target.limits, x.scalar.limits
    fits = fold.all_of([*([x >= low] if low > least else []), *([x <= high] if high < most else [])])
    if not context.facts.proves(fits):
        context.require(unless | fits, OverflowError, f"Python integer {{}} out of bounds for {target.dtype}", x)


def as_operand(context: Context, value: Value, dtype: DType) -> Parts:
    """A number in the dtype that promotion chose for it. A Python int must fit."""
    if isinstance(value, Static):
        return _huge_int_as(context, value.held, dtype)
    mixed = Mixed.of(value)
    assert mixed is not None
    for kind, flag in mixed.flags.items():
        if kind.weak and kind.letter == "i" and dtype.kind in "iu":
            _check_range(context, mixed.case(kind).node, part_type(dtype), ~flag)
    if isinstance(value, Number):
        return (cast_weak if value.kind.weak else cast_parts)(value.parts, dtype)
    return payload_as(mixed, dtype)


def _huge_int_as(context: Context, number: int, dtype: DType) -> Parts:
    try:
        converted = dtype.type(number)
    except OverflowError as error:
        context.fail_like(error)
    return cast_parts((const(converted.real.item(), part_type(dtype)),), dtype)


def is_huge_int(value: Value) -> bool:
    return isinstance(value, Static) and type(value.held) is int


def as_number(context: Context, value: Value) -> Value:
    """The number in a zero-dimensional array. What NumPy does with a longer one depends on its version."""
    if not isinstance(value, Array | Elementwise):
        return enums.underlying(context, value)
    if value.shape:
        context.refuse("only a zero-dimensional array converts to a number", fix="index it, or use `.item()`")
    return read_element(context, value, ())


def as_element(context: Context, value: Value, dtype: DType, checks_numpy_scalars: bool = True) -> Parts:
    """A number as `a[i] = value` stores it. NumPy sends it through a Python int if it is weak or `a` is signed."""
    value = as_number(context, value)
    if is_huge_int(value):
        return as_operand(context, value, dtype)
    if isinstance(value, Text | HeapObject | LocalObject) or (
        isinstance(value, Static) and isinstance(value.held, str | None)
    ):
        context.refuse(f"{value.noun} cannot be converted to {dtype} here")
    if not isinstance(value, Number | Mixed):
        context.fail(TypeError, f"cannot store {value.noun} in an array of {dtype}")

    def is_plain(kind: Kind) -> bool:
        if kind.weak:
            return (kind.letter != "c" and (dtype.kind in "fcb" or kind.letter != "f")) or dtype.kind in "cb"
        return dtype.kind != "i" or not checks_numpy_scalars or np.can_cast(kind.dtype, dtype)

    if all(map(is_plain, kinds_of(value))):
        return as_operand(context, value, dtype)

    def store(number: Number) -> Value:
        target = part_type(dtype)
        if is_plain(number.kind):
            return Number(Kind(dtype), as_operand(context, number, dtype))
        if number.kind.weak and number.kind.letter == "c":
            context.fail(TypeError, f"cannot store a complex number in an array of {dtype}")
        if number.node.scalar.is_float:
            return Number(Kind(dtype), (float_to_int(context, number.node, target),))
        _check_range(context, number.node, target, const(False, BOOL))
        return Number(Kind(dtype), (number.node.cast(target),))

    stored = by_cases(context, [value], store)
    assert isinstance(stored, Number)
    return stored.parts


def as_index(context: Context, value: Value, error: type[Exception] = TypeError) -> Node:
    """`operator.index(value)`, as an i64."""
    if isinstance(value, Array | Elementwise) and not value.shape and value.dtype.kind in "iu":
        value = as_number(context, value)
    if method := method_of(context, value, "__index__"):
        value = context.call(method, [], {})
    if is_huge_int(value := enums.underlying(context, value)):
        overflow_unless(context, const(False, BOOL))
    complaint = f"'{value.describe()}' object cannot be interpreted as an integer"
    if (mixed := Mixed.of(value)) is None:
        context.fail(error, complaint)
    index: Node | None = None
    for kind, flag in mixed.flags.items():
        if kind.letter not in ("ib" if kind.weak else "iu"):
            context.require(~flag, error, complaint)
            continue
        node = mixed.case(kind).node
        if node.type is U64:
            overflow_unless(context, ~flag | (node.cast(I64) >= 0))
        index = node.cast(I64) if index is None else fold.select(flag, node.cast(I64), index)
    if index is None:
        context.fail(error, complaint)
    return index


def as_float(context: Context, value: Value) -> Node:
    """The argument of a function of `math`."""
    if method := method_of(context, value, "__float__"):
        value = context.call(method, [], {})
    value = as_number(context, value)
    if not isinstance(value, Number | Mixed) and not is_huge_int(value):
        context.fail(TypeError, f"must be real number, not {value.describe()}")
    return as_element(context, value, F64.dtype)[0]


def static_int(context: Context, value: Value, what: str) -> int:
    known = Number(Kind(I64.dtype), (as_index(context, value),)).constant
    if known is None:
        context.refuse(f"{what} must be a constant, because it decides a type or a rank", fix="write it as a literal")
    return int(known)


def static_flag(context: Context, value: Value) -> bool:
    return context.require_static(truth(context, value))
