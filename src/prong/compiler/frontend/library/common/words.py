"""What the containers are written over: words of memory, and the slots of an object's entries.

In a module that sets INTS_WRAP, arithmetic on Python's ints is that of 64-bit words, with no checks, and the words of
a container's header are its attributes.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from prong.abi.heap import WORD
from prong.abi.objects import types
from prong.abi.routines.table import ROUTINES
from prong.compiler.frontend.library.common import registry
from prong.compiler.frontend.library.common.native import call_native
from prong.compiler.frontend.library.common.positions import from_front, slice_bounds
from prong.compiler.frontend.values.constants import NONE, boolean, integer, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects, spaces
from prong.compiler.frontend.values.kinds import PY_BOOL, PY_INT
from prong.compiler.frontend.values.model import Either, HeapObject, Number, Static, StaticTuple, Text, Value
from prong.compiler.frontend.values.numbers import as_index, is_huge_int, truth
from prong.compiler.frontend.values.views import Array, Root
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import I64, U8, U32, U64

OUTLINING, HOT, COLD = "outlining", "hot", "cold"  # an attribute of a library function that is really called
F = TypeVar("F", bound=Callable[..., Any])
_WIDTHS = {1: U8, 4: U32, 8: I64}
_WORD = integer(WORD)
_OPS: dict[np.ufunc, Callable[..., Node]] = {
    np.add: Node.__add__, np.subtract: Node.__sub__, np.multiply: Node.__mul__, np.negative: Node.__neg__,
    np.floor_divide: Node.__floordiv__, np.remainder: Node.__mod__, np.invert: Node.__invert__,
    np.bitwise_and: operator.and_, np.bitwise_or: operator.or_, np.bitwise_xor: operator.xor,
    np.left_shift: lambda a, b: fold.apply("shl", a, b), np.right_shift: lambda a, b: fold.apply("shr", a, b),
    np.equal: Node.eq, np.not_equal: Node.ne, np.less: Node.__lt__, np.less_equal: Node.__le__,
    np.greater: Node.__gt__, np.greater_equal: Node.__ge__,
}  # fmt: skip


def method(*targets: object, note: str = "") -> Callable[[F], F]:
    """A composite that is given its arguments as a user's function is, whatever they may be."""

    def register(function: F) -> F:
        vars(function)["takes_cases"] = True
        return registry.composite(*targets, note=note)(function)

    return register


def outlined(function: F) -> F:
    """It is compiled once for each form of its arguments, and called."""
    vars(function)[OUTLINING] = HOT
    return function


def seldom(function: F) -> F:
    """Likewise, for one that is seldom called, and raises nothing that a program could catch."""
    vars(function)[OUTLINING] = COLD
    return function


def intrinsic(emit: Callable[..., Value]) -> Callable[..., Any]:
    """A primitive that is called by its own name, and is given its arguments as they are."""
    return registry.primitive(emit, takes_objects=True, takes_cases=True)(emit)


def by_cases(emit: Callable[..., Value]) -> Callable[..., Any]:
    """Likewise, but it is given one case of each at a time."""
    return registry.primitive(emit, takes_objects=True)(emit)


def on_words(ufunc: np.ufunc, operands: Sequence[Value]) -> Value | None:
    """None unless they are Python's ints."""
    kinds = [value.kind if type(value) is Number else PY_INT if is_huge_int(value) else None for value in operands]
    if ufunc not in _OPS or PY_INT not in kinds or not all(kind in (PY_INT, PY_BOOL) for kind in kinds):
        return None
    result = _OPS[ufunc](*(const(v.held) if isinstance(v, Static) else vars(v)["parts"][0].cast(I64) for v in operands))
    return integer(result) if result.type is I64 else boolean(result)


def is_header_word(context: Context, held: HeapObject, name: str) -> bool:
    return name in objects.type_of(context, held).header


def _space(context: Context, where: Value) -> Root:
    """`where` is the name of one; or a container, for its entries; or a container and the name of a part."""
    if isinstance(where, Static):
        return context.space(where.held)
    held, part = where.items if isinstance(where, StaticTuple) else (where, Static("entries"))
    assert isinstance(held, HeapObject) and isinstance(part, Static)
    return spaces.space_of(context, held, part.held)


@intrinsic
def peek(context: Context, where: Value, address: Number, width: Number = _WORD) -> Value:
    return integer(spaces.load(context, _space(context, where), address.node, _WIDTHS[width.constant]).cast(I64))


@intrinsic
def poke(context: Context, where: Value, address: Number, word: Value, width: Number = _WORD) -> Value:
    spaces.store(context, _space(context, where), address.node, as_index(context, word).cast(_WIDTHS[width.constant]))
    return NONE


@intrinsic
def as_float_bits(context: Context, word: Number) -> Value:
    """From a word to the float that has its bits, or the reverse."""
    result = fold.apply("reinterpret", word.node)
    return real(result) if result.scalar.is_float else integer(result)


@intrinsic
def shifted_right(context: Context, word: Number, count: Number) -> Value:
    """With zeros coming in."""
    return integer(fold.apply("shr", word.node.cast(U64), count.node.cast(U64)).cast(I64))


@intrinsic
def heap_base(context: Context) -> Value:
    return integer(spaces.base(context))


@intrinsic
def last_roots(context: Context) -> Value:
    return integer(context.builder.call("roots", [], [I64])[0])


@intrinsic
def allocate(context: Context, size: Number) -> Value:
    """A block that holds no addresses."""
    return integer(spaces.allocate(context, size.node, False))


@intrinsic
def c_call(context: Context, name: Static, where: Value, *arguments: Number) -> Value:
    """Call a routine whose pointers go into this space. One that is left over is only there to keep the order."""
    operands, nodes = ROUTINES[name.held].operands, [*(argument.node for argument in arguments), const(0)]
    pairs = zip(operands, nodes, strict=False)
    passed = [Array(_space(context, where), I64.dtype, (), (x,), ()) if own.is_pointer else x for own, x in pairs]
    result = call_native(context, name.held, passed)
    return NONE if result is None else (real if result.scalar.is_float else integer)(result)


# Containers


@intrinsic
def new(context: Context, cls: Static, **fields: Value) -> Value:
    """An empty one, whose type is that of this site."""
    number = context.knowledge.type_at((*context.site, cls.held), cls.held)
    if cls.held is dict:
        context.knowledge.types.note(number, types.HASHED)
    return objects.new_object(context, number, {f".{name}": value for name, value in fields.items()})


@intrinsic
def get(context: Context, held: HeapObject, slot: Static, entry: Number) -> Value:
    return objects.load_slot(context, held, slot.held, entry.node)


@intrinsic
def put(context: Context, held: HeapObject, slot: Static, entry: Number, value: Value) -> Value:
    objects.note(context, held, types.WRITTEN)
    objects.store_slot(context, held, slot.held, entry.node, value)
    return NONE


@intrinsic
def admitted(context: Context, held: HeapObject, slot: Static, value: Value) -> Value:
    """The value as that slot will give it back."""
    return objects.admit(context, held.type, slot.held, value)


@intrinsic
def general(context: Context, value: Value) -> Value:
    """With no constant string in it, so that a function that is called is compiled only once."""
    if isinstance(value, StaticTuple) and value.cls is tuple:
        return replace(value, items=tuple(general(context, item) for item in value.items))
    return spaces.constant_text(context, value.held) if isinstance(value, Static) and type(value.held) is str else value


@intrinsic
def is_simple(context: Context, key: Value) -> Value:
    """Whether to compare it takes so little code that a lookup is best inlined."""
    items = key.items if isinstance(key, StaticTuple) else (key,)
    return boolean(not any(isinstance(item, Text | Static | StaticTuple | Either) for item in items))


@intrinsic
def stride(context: Context, held: HeapObject) -> Value:
    """In bytes."""
    return integer(objects.type_of(context, held).stride * WORD)


@intrinsic
def new_entries(context: Context, held: HeapObject, count: Number) -> Value:
    return integer(objects.allocate_entries(context, held, count.node))


@intrinsic
def note(context: Context, held: HeapObject, trait: Static) -> Value:
    objects.note(context, held, trait.held)
    return NONE


@intrinsic
def has_trait(context: Context, held: HeapObject, trait: Static) -> Value:
    return boolean(trait.held in objects.type_of(context, held).traits)


@intrinsic
def does_much(context: Context) -> Value:
    """Marks work in proportion to the size of a container."""
    context.knowledge.sweeps = True
    return NONE


@intrinsic
def is_known(context: Context, condition: Value) -> Value:
    """Whether it is proved."""
    return boolean(context.facts.proves(truth(context, condition)))


@by_cases
def position(context: Context, index: Value, length: Number, complaint: Static) -> Value:
    """An index counted from the front, checked."""
    at, extent = as_index(context, index), length.node
    if context.facts.proves(at >= 0):
        context.require(at < extent, IndexError, complaint.held)
        return integer(at)
    context.require((at >= -extent) & (at < extent), IndexError, complaint.held, at, extent)
    return integer(from_front(context, at, extent))


@by_cases
def sliced(context: Context, key: StaticTuple, length: Number) -> Value:
    """The start, the count and the step."""
    return StaticTuple(tuple(map(integer, slice_bounds(context, key, length.node))))
