"""Hashes. A set's order follows from them, so there they are Python's own. A dict has quicker ones."""

import dataclasses
from typing import Any

from prong.abi import heap
from prong.abi.objects.types import DUMMY, OUTSIDE, UNUSED
from prong.compiler.frontend.library.common.words import (
    allocate,
    as_float_bits,
    by_cases,
    c_call,
    heap_base,
    is_known,
    method,
    outlined,
    peek,
    poke,
    shifted_right,
    stride,
)
from prong.compiler.frontend.library.python.attributes import get_attribute
from prong.compiler.frontend.library.python.identity import is_nan
from prong.compiler.frontend.library.text.core import address_of, as_text, code_at
from prong.compiler.frontend.values import enums, numbers
from prong.compiler.frontend.values.constants import integer, is_none, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects, spaces
from prong.compiler.frontend.values.heap.spaces import IMAGE, TEXT
from prong.compiler.frontend.values.members import class_of, is_generated, looked_up, method_of
from prong.compiler.frontend.values.model import Foreign, HeapObject, LocalObject, Mixed, Number, Static, Value
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir.types import F64, I64, U64

INTS_WRAP = True
_MODULUS = 2**61 - 1
_GOLDEN = 0x9E3779B97F4A7C15
_XXHASH = (11400714785074694791, 14029467366897019727, 2870177450012600261)  # its first, second and fifth primes


@method(hash)
def pythons_hash(obj: Any, /) -> Any:
    return hash_of(obj, ...)


@by_cases
def hash_of(context: Context, key: Value, is_pythons: Value) -> Value:
    """`is_pythons` is None if it need not be."""

    def by(function: Any, *arguments: Value) -> Value:
        return context.call(Static(function), [*arguments, is_pythons], {})

    key = context.shared(key) if isinstance(key, Foreign) else enums.underlying(context, key)
    cls = class_of(key) or getattr(key, "cls", None)
    if isinstance(key, Mixed):
        return numbers.by_cases(context, [key], lambda number: hash_of(context, number, is_pythons))
    if isinstance(key, Number) and key.kind.letter == "f":
        context.require(~is_nan(key), NotImplementedError, "a NaN is used as a key, and is known by its identity alone")
        return by(_of_float, real(key.node.cast(F64)))
    if isinstance(key, Number) and key.kind.letter != "c":
        numbers.overflow_unless(context, key.node.cast(I64) >= 0) if key.node.type is U64 else None
        return by(_of_int, integer(key.node.cast(I64)))
    if is_none(key):
        return integer(spaces.load(context, context.space(IMAGE), spaces.base(context) + heap.NONE_HASH))
    if cls is str or enums.is_member(key):
        name = enums.table(context, key, lambda member: member.name) if enums.is_member(key) else key
        return by(_of_text, context.call(Static(_as_text), [name], {}))
    if isinstance(key, Array) or (cls and looked_up(cls, "__hash__") is None):
        context.fail(TypeError, f"unhashable type: '{'numpy.ndarray' if isinstance(key, Array) else key.describe()}'")
    if cls and issubclass(cls, tuple) and cls.__hash__ is tuple.__hash__:
        return by(_of_items, key)
    if cls is bytes:
        return by(_of_bytes, key)
    if cls is frozenset:
        return context.call(Static(_of_frozenset), [key], {})
    if own := method_of(context, key, "__hash__"):
        return by(_of_own, integer(numbers.as_index(context, context.call(own, [], {}))))
    if cls and is_generated(cls.__hash__):
        names = [f.name for f in dataclasses.fields(cls) if (f.compare if f.hash is None else f.hash)]
        return by(_of_items, context.call(Static(_as_tuple), [get_attribute(context, key, name) for name in names], {}))
    if isinstance(key, HeapObject | LocalObject):
        held = objects.on_heap(context, key)
        if OUTSIDE in objects.type_of(context, held).traits and not is_none(is_pythons):
            return context.call(Static(_of_identity), [integer(held.address)], {})
        return integer(held.address // heap.GRANULE)
    context.refuse(f"{key.noun} cannot be a key here")


@by_cases
def _as_text(context: Context, value: Value) -> Value:
    return as_text(context, value)


def _as_tuple(*items: Any) -> Any:
    return items


def _not_minus_one(code: int, instead: int = -2) -> int:
    return instead if code == -1 else code


def _of_identity(address: int) -> int:
    """A copy of an instance has that of the original."""
    if address >= heap_base() + heap.PAGE * (1 + peek(IMAGE, heap_base() + heap.IMAGE)):
        return address // heap.GRANULE
    identity = peek(IMAGE, address - heap.WORD)
    return shifted_right(identity, 4) | identity << 60  # type: ignore[no-any-return]


def _of_own(code: int, _: Any) -> int:
    return _not_minus_one(code)


def _of_int(number: int, is_pythons: Any) -> int:
    if is_pythons is None or 0 <= number < _MODULUS:
        return number
    size = -number if number < 0 else number
    rest = ((size & _MODULUS) + shifted_right(size, 61)) % _MODULUS
    return _not_minus_one(-rest if number < 0 else rest)


def _of_float(number: float, is_pythons: Any) -> int:
    """Python's is the number modulo 2**61 - 1, in which a power of two is a rotation."""
    bits: int = as_float_bits(number)
    if is_pythons is None:
        return (
            int(number)
            if abs(number) < 2.0**63 and float(int(number)) == number
            else _mixed(bits)
            if number != -(2.0**63)
            else 1 << 63
        )
    exponent = shifted_right(bits, 52) & 0x7FF
    mantissa, turn = (bits & (2**52 - 1)) | (exponent > 0) << 52, (max(exponent, 1) - 1075) % 61
    size = 314159 if exponent == 0x7FF else (mantissa << turn) & _MODULUS | mantissa >> (61 - turn)
    return _not_minus_one(-size if bits < 0 else size)


def _mixed(word: int) -> int:
    word *= _GOLDEN
    return word ^ shifted_right(word, 32)  # type: ignore[no-any-return]


def _of_items(items: Any, is_pythons: Any) -> int:
    total = _XXHASH[2]
    for item in items:
        total += hash_of(item, is_pythons) * _XXHASH[1]
        total = (total << 31 | shifted_right(total, 33)) * _XXHASH[0]
    total = _not_minus_one(total + (len(items) ^ (_XXHASH[2] ^ 3527539)), 1546275796)
    return total ^ shifted_right(total, 32) if is_pythons is None else total


def _of_bytes(items: Any, is_pythons: Any) -> int:
    """Python's is that of the string with these code points."""
    return _of_text(items.decode("latin-1"), is_pythons)


def _of_frozenset(members: Any) -> int:
    total = 0
    for k in range(members.mask + 1):
        mark = peek(members, members.data + k * stride(members))
        if mark != UNUSED and mark != DUMMY:
            total ^= (~mark ^ 89869747 ^ ~mark << 16) * 3644798167
    total ^= (members.length + 1) * 1927868237
    total ^= shifted_right(total, 11) ^ shifted_right(total, 25)
    return _not_minus_one(total * 69069 + 907133923, 590923713)


def _of_text(text: str, is_pythons: Any) -> int:
    if is_pythons is not None:
        return _pythons_of_text(text)
    return code_at(text, 0) if is_known(len(text) == 1) or len(text) == 1 else _quick_of_text(text)


@outlined
def _quick_of_text(text: str) -> int:
    total = code_at(text, len(text) - 1) if len(text) & 1 else 0
    for k in range(len(text) // 2):
        total = ((total << 23 | shifted_right(total, 41)) ^ peek(TEXT, address_of(text) + 8 * k)) * _GOLDEN
    return _mixed(total ^ shifted_right(total, 32))


@outlined
def _pythons_of_text(text: str) -> int:
    """That is the hash of its bytes, in the narrowest form that holds every character."""
    bits, count = 0, len(text)
    for k in range(count):
        bits |= code_at(text, k)
    if bits > 0xFFFF:
        return c_call("hash_bytes", TEXT, address_of(text), 4 * count)  # type: ignore[no-any-return]
    width = 1 if bits < 0x100 else 2
    narrow = (
        heap_base() + heap.SCRATCH if 4 + width * count <= heap.PAGE - heap.SCRATCH else allocate(4 + width * count)
    )
    for k in range(count):
        poke(TEXT, narrow + width * k, code_at(text, k), 4)
    return c_call("hash_bytes", TEXT, narrow, width * count)  # type: ignore[no-any-return]
