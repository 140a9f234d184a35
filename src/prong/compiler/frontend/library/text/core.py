"""Strings as an address and a length: joining, comparing and indexing them."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from prong.abi import heap
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.common.words import (
    allocate,
    by_cases,
    c_call,
    heap_base,
    is_known,
    method,
    outlined,
    peek,
    poke,
    position,
    sliced,
)
from prong.compiler.frontend.library.python.cursors import Forwards
from prong.compiler.frontend.values import enums
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import integer, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import spaces
from prong.compiler.frontend.values.heap.spaces import ALLOCATOR, TEXT
from prong.compiler.frontend.values.model import Either, Number, Static, StaticTuple, Text, Value
from prong.compiler.ir.nodes import value_of
from prong.compiler.ir.types import I64, U32

INTS_WRAP = True
_GROWS_IN_PLACE = 64  # characters: a string this long that is added to is given room for more
_UNKNOWN = object()


def as_text(context: Context, value: Value) -> Text:
    value = enums.underlying(context, value)
    if isinstance(value, Either):
        value = each_case(context, lambda case: as_text(context, case), value)
    if isinstance(value, Static) and type(value.held) is str:
        return spaces.constant_text(context, value.held)
    if not isinstance(value, Text):
        context.fail(TypeError, f"expected str, not {value.describe()}")
    return value


def constant_of(value: Value) -> Any:
    """_UNKNOWN unless it is one."""
    if isinstance(value, StaticTuple) and value.cls in (tuple, list, slice):
        items = list(map(constant_of, value.items))
        return (
            _UNKNOWN
            if any(item is _UNKNOWN for item in items)
            else slice(*items)
            if value.cls is slice
            else value.cls(items)
        )
    if isinstance(value, Number):
        return _UNKNOWN if value.constant is None else value.constant
    return value.held if isinstance(value, Static) and type(value.held) in (str, int, type(None)) else _UNKNOWN


def folded(context: Context, function: Any, positional: Sequence[Value], named: Mapping[str, Value]) -> Value | None:
    """The result of a function of Python's on constants. None if they are not, or if it is no constant."""
    arguments, keywords = (
        list(map(constant_of, positional)),
        {name: constant_of(value) for name, value in named.items()},
    )
    if function in (str.__iter__, str.encode) or any(own is _UNKNOWN for own in (*arguments, *keywords.values())):
        return None
    try:
        return lift(function(*arguments, **keywords))
    except (TypeError, ValueError, LookupError) as error:
        context.fail_like(error)


@by_cases
def address_of(context: Context, text: Value) -> Value:
    return integer(as_text(context, text).address)


@by_cases
def text_at(context: Context, address: Number, length: Number) -> Value:
    return Text(address.node, length.node if context.facts.proves(length.node >= 0) else length.node.max(0))


@by_cases
def code_at(context: Context, text: Value, k: Number) -> Value:
    if isinstance(text, Static) and k.constant is not None and 0 <= k.constant < len(text.held):
        return integer(ord(text.held[k.constant]))
    address = as_text(context, text).address + 4 * k.node
    return integer(spaces.load(context, context.space(TEXT), address, U32).cast(I64))


@primitive(str.__len__)
def length(context: Context, text: Value, /) -> Value:
    return integer(as_text(context, text).length)


def part(text: str, start: int, count: int) -> str:
    return text_at(address_of(text) + 4 * start, count)  # type: ignore[no-any-return]


def blank(count: int) -> str:
    """One that is yet to be filled."""
    if count > 2**40:
        raise MemoryError
    return text_at(allocate(4 * count), count)  # type: ignore[no-any-return]


def set_code(text: str, k: int, code: int) -> None:
    poke(TEXT, address_of(text) + 4 * k, code, 4)


def copy_into(target: str, start: int, source: str) -> int:
    """Gives where it ends."""
    if len(source) == 1:
        set_code(target, start, code_at(source, 0))
    else:
        c_call("memmove", TEXT, address_of(target) + 4 * start, address_of(source), 4 * len(source))
    return start + len(source)


def joined(context: Context, pieces: Sequence[Value]) -> Value:
    merged: list[Value] = []
    for piece in pieces:
        if isinstance(piece, Static) and merged and isinstance(last := merged[-1], Static):
            merged[-1] = Static(last.held + piece.held)
        elif not (isinstance(piece, Static) and piece.held == ""):
            merged.append(piece if isinstance(piece, Static) else as_text(context, piece))
    if len(merged) < 2:
        return merged[0] if merged else Static("")
    texts = [as_text(context, piece) for piece in merged]
    if len(texts) == 2 and context.loop_depth and value_of(texts[0].length) is None:
        record = context.knowledge.number((TEXT, context.site)) % heap.MOST_GROWING_TEXTS
        return context.call(Static(_extended), [*texts, integer(heap.GROWING_TEXTS + 2 * heap.WORD * record)], {})
    return context.call(Static(_concatenated), [StaticTuple(tuple(texts))], {})


@outlined
def _concatenated(pieces: Any) -> str:
    total = at = 0
    for piece in pieces:
        total += len(piece)
    made = blank(total)
    for piece in pieces:
        at = copy_into(made, at, piece)
    return made


@outlined
def _extended(first: str, second: str, offset: int) -> str:
    """So that `text += more` takes linear time. A record says where the last such result and its room end."""
    record, total, start = heap_base() + offset, len(first) + len(second), address_of(first)
    if (
        start + 4 * len(first) != peek(ALLOCATOR, record)
        or start + 4 * total >= peek(ALLOCATOR, record + heap.WORD)
        or not first
    ):
        room = blank(total if total < _GROWS_IN_PLACE else 2 * total)
        copy_into(room, 0, first)
        start = address_of(room)
        poke(ALLOCATOR, record + heap.WORD, start + 4 * len(room))
    made: str = text_at(start, total)
    copy_into(made, len(first), second)
    poke(ALLOCATOR, record, start + 4 * total)
    return made


@outlined
def repeated(text: str, times: Any) -> str:
    count = min(max(operator.index(times), 0), 2**41) * (len(text) > 0)
    made = blank(min(len(text), 2**21) * count if count > 2**20 else len(text) * count)
    for k in range(len(made) // max(len(text), 1)):
        copy_into(made, k * len(text), text)
    return made


def are_equal(first: str, second: str) -> bool:
    if len(first) != len(second):
        return False
    if is_known(len(first) == 1) or is_known(len(second) == 1):
        return code_at(first, 0) == code_at(second, 0)  # type: ignore[no-any-return]
    here, there = address_of(first), address_of(second)
    return here == there or c_call("memcmp", TEXT, here, there, 4 * len(first)) == 0  # type: ignore[no-any-return]


@outlined
def _order(first: str, second: str) -> int:
    for k in range(min(len(first), len(second))):
        if code_at(first, k) != code_at(second, k):
            return code_at(first, k) - code_at(second, k)  # type: ignore[no-any-return]
    return len(first) - len(second)


def compared(compare: Any, first: str, second: str) -> Any:
    if compare is operator.eq or compare is operator.ne:
        return are_equal(first, second) == (compare is operator.eq)
    if is_known(len(first) == 1) and is_known(len(second) == 1):
        return compare(code_at(first, 0), code_at(second, 0))
    return compare(_order(text_at(address_of(first), len(first)), text_at(address_of(second), len(second))), 0)


@method(str.__getitem__)
def get_item(self: str, key: Any, /) -> str:
    if not isinstance(key, slice):
        return part(self, position(key, len(self), "string index out of range"), 1)
    start, count, step = sliced(key, len(self))
    if step == 1:
        return part(self, start, count)
    made = blank(count)
    for k in range(count):
        set_code(made, k, code_at(self, start + k * step))
    return made


@method(str.__iter__)
def characters(self: str, /) -> Any:
    return Forwards(text_at(address_of(self), len(self)))


@method(ord)
def code_of(c: str, /) -> int:
    if len(c) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(c)} found")
    return code_at(c, 0)  # type: ignore[no-any-return]


_LATIN = "".join(map(chr, range(256)))


@method(chr)
def character(i: Any, /) -> str:
    code = operator.index(i)
    if 0 <= code < len(_LATIN):
        return part(_LATIN, code, 1)
    if not 0 <= code < 0x110000:
        raise ValueError("chr() arg not in range(0x110000)")
    made = blank(1)
    set_code(made, 0, code)
    return made
