"""`bytes` and `bytearray`: sequences of ints below 256, a word each. `lists` has what they share with the others."""

import array
import operator
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.common.words import by_cases, method, new
from prong.compiler.frontend.library.containers import lists
from prong.compiler.frontend.library.text.core import blank, code_at, part, set_code
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Static, Value

INTS_WRAP = True
_LIMITS = {"utf8": 0x110000, "ascii": 0x80, "latin1": 0x100}  # of the code points that each has
_ENCODINGS = "The encoding is a constant: UTF-8, ASCII or Latin-1. A text that it does not fit is an error."


@by_cases
def _limit_of(context: Context, encoding: Value) -> Value:
    name = str(getattr(encoding, "held", "")).lower().replace("-", "").replace("_", "")
    return integer(_LIMITS.get(name) or context.refuse("the encoding must be a constant: UTF-8, ASCII or Latin-1"))


@by_cases
def _refuse(context: Context, complaint: Static) -> Value:
    context.refuse(complaint.held)


def _made(cls: type, source: Any, encoding: Any) -> Any:
    made = new(cls)
    if isinstance(source, str):
        if encoding is None:
            raise TypeError("string argument without an encoding")
        _encode_into(made, source, _limit_of(encoding))
    elif isinstance(source, (int, np.integer)):
        if source < 0:
            raise ValueError("negative count")
        lists.extend(made, lists.repeated((0,), source))
    elif isinstance(source, np.ndarray):
        lists.extend(made, np.ascontiguousarray(source).reshape(-1).view(np.uint8))
    elif isinstance(source, array.array):
        _refuse("the bytes of an `array.array` cannot be read here")
    else:
        lists.extend(made, source)
    return made


@method(bytes, note=_ENCODINGS)
def make_bytes(source: Any = (), encoding: Any = None) -> Any:
    return _made(bytes, source, encoding)


@method(bytearray, note=_ENCODINGS)
def make_bytearray(source: Any = (), encoding: Any = None) -> Any:
    return _made(bytearray, source, encoding)


@composite(np.ndarray.tobytes)
def of_array(a: Any, /) -> Any:
    return bytes(np.asarray(a))


@method(np.frombuffer, note="Of `bytes`.")
def as_array(buffer: Any, dtype: Any = float) -> Any:
    if not isinstance(buffer, bytes):
        _refuse("`np.frombuffer` is supported only for `bytes`")
    if len(buffer) % np.dtype(dtype).itemsize:
        raise ValueError("buffer size must be a multiple of element size")
    copy = np.empty(len(buffer), np.uint8)
    for k, byte in enumerate(buffer):
        copy[k] = byte
    elements = copy.view(dtype)
    return np.broadcast_to(elements, elements.shape)  # which is read-only


@method(str.encode, note=_ENCODINGS)
def encode(self: str, /, encoding: Any = "utf-8") -> Any:
    return bytes(self, encoding)


def _encode_into(made: Any, text: str, limit: int) -> None:
    for k in range(len(text)):
        code = code_at(text, k)
        if code >= limit or 0xD800 <= code < 0xE000:
            raise NotImplementedError("a text does not fit its encoding")
        more = 0 if code < 0x80 or limit <= 0x100 else 1 + (code >= 0x800) + (code >= 0x10000)
        for left in range(more, -1, -1):
            bits = code >> 6 * left
            lists.append(made, 0x80 | bits & 0x3F if left < more else bits | (0xFF80 >> more & 0xFF if more else 0))


@method(bytes.decode, bytearray.decode, note=_ENCODINGS)
def decode(self: Any, /, encoding: Any = "utf-8") -> str:
    limit, made, count, at = _limit_of(encoding), blank(len(self)), 0, 0
    while at < len(self):
        code = self[at]
        more = 0 if code < 0x80 or limit <= 0x100 else 1 + (code >= 0xE0) + (code >= 0xF0)
        is_whole = not more or (0xC0 <= code < 0xF8 and at + more < len(self))
        code &= 0x3F >> more if more else 0xFF
        for k in range(at + 1, at + 1 + more * is_whole):
            is_whole, code = is_whole and self[k] >> 6 == 2, code << 6 | self[k] & 0x3F
        is_shortest = not more or code >= (0x80 if more == 1 else 1 << 5 * more + 1)
        if not (is_whole and is_shortest) or code >= limit or 0xD800 <= code < 0xE000:
            raise NotImplementedError("some bytes do not fit their encoding")
        set_code(made, count, code)
        count, at = count + 1, at + 1 + more
    return part(made, 0, count)


@method(bytes.hex, bytearray.hex)
def in_hexadecimal(self: Any, /) -> str:
    made = blank(2 * len(self))
    for k in range(len(made)):
        set_code(made, k, code_at("0123456789abcdef", self[k // 2] >> 4 - k % 2 * 4 & 0xF))
    return made


@method(bytes.join, bytearray.join)
def join(self: Any, parts: Any, /) -> Any:
    made = new(type(self))
    for k, own in enumerate(parts):
        if not isinstance(own, (bytes, bytearray)):
            _refuse("only `bytes` and `bytearray` can be joined here")
        if k:
            lists.extend(made, self)
        lists.extend(made, own)
    return made


def _byte_of(wanted: Any) -> int:
    if isinstance(wanted, (bytes, bytearray)):
        _refuse("a search in `bytes` is supported only for one byte, given as an int")
    if not 0 <= operator.index(wanted) < 0x100:
        raise ValueError("byte must be in range(0, 256)")
    return operator.index(wanted)


@method(bytes.__contains__, bytearray.__contains__)
def contains(self: Any, wanted: Any, /) -> bool:
    return lists.contains(self, _byte_of(wanted))


@method(bytes.count, bytearray.count, note="Of an int.")
def count(self: Any, wanted: Any, /) -> int:
    return lists.count(self, _byte_of(wanted))


@method(bytes.index, bytearray.index, note="Of an int.")
def index(self: Any, wanted: Any, start: Any = 0, stop: Any = None, /) -> int:
    return lists.index(self, _byte_of(wanted), start, stop)
