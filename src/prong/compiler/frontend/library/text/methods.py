"""The methods of strings. Those that need Unicode's tables deal with ASCII, and ask CPython about the rest."""

import operator
from typing import Any

from prong.compiler.frontend.library.common.words import by_cases, does_much, is_known, method, new, outlined, sliced
from prong.compiler.frontend.library.text import cpython
from prong.compiler.frontend.library.text.core import (
    are_equal,
    as_text,
    blank,
    code_at,
    copy_into,
    part,
    repeated,
    set_code,
)
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Number, Value
from prong.compiler.frontend.values.numbers import overflow_unless

INTS_WRAP = True
_OTHER_SPACES = (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
_LINE_BREAKS = (0x0A, 0x0B, 0x0C, 0x0D, 0x1C, 0x1D, 0x1E, 0x85, 0x2028, 0x2029)


@by_cases
def plain(context: Context, value: Value) -> Value:
    """No constant, so that a function that is called is compiled only once."""
    return as_text(context, value)


# Searching


@outlined
def _search(text: str, wanted: str, start: int, count: int, step: int) -> int:
    """Where it first is, among so many positions from `start` on."""
    first = code_at(wanted, 0) if wanted else 0
    for k in range(count):
        at = start + k * step
        if not wanted or (code_at(text, at) == first and are_equal(part(text, at, len(wanted)), wanted)):
            return at
    return -1


def _bounds(text: str, start: Any, end: Any) -> tuple[int, int]:
    """Where the part starts, and its length, which is negative if it starts after its end."""
    first = 0 if start is None else operator.index(start) if start >= 0 else max(operator.index(start) + len(text), 0)
    return first, sliced(slice(None, end), len(text))[1] - first


@method(str.find)
def find(self: str, sub: str, start: Any = None, end: Any = None, /) -> int:
    first, count = _bounds(self, start, end)
    return _search(plain(self), plain(sub), first, count - len(sub) + 1, 1)


@method(str.rfind)
def find_last(self: str, sub: str, start: Any = None, end: Any = None, /) -> int:
    first, count = _bounds(self, start, end)
    return _search(plain(self), plain(sub), first + count - len(sub), count - len(sub) + 1, -1)


def _found(at: int) -> int:
    if at < 0:
        raise ValueError("substring not found")
    return at


@method(str.index)
def index(self: str, sub: str, start: Any = None, end: Any = None, /) -> int:
    return _found(find(self, sub, start, end))


@method(str.rindex)
def last_index(self: str, sub: str, start: Any = None, end: Any = None, /) -> int:
    return _found(find_last(self, sub, start, end))


@method(str.__contains__)
def contains(self: str, sub: str, /) -> bool:
    return (
        _times(self, code_at(sub, 0)) > 0 if is_known(len(plain(sub)) == 1) and len(self) < 64 else find(self, sub) >= 0
    )


def _times(text: str, code: int) -> int:
    found = 0
    for k in range(len(text)):
        found += code_at(text, k) == code
    return found


@method(str.count)
def count(self: str, sub: str, start: Any = None, end: Any = None, /) -> int:
    first, length = _bounds(self, start, end)
    if len(plain(sub)) == 1:
        return _times(part(self, first, length), code_at(sub, 0))
    return max(length + 1, 0) if not sub else _occurrences(part(self, first, length), plain(sub), -1)


@outlined
def _occurrences(text: str, sub: str, most: int) -> int:
    found, at = 0, find(text, sub)
    while at >= 0 and found != most:
        found, at = found + 1, find(text, sub, at + len(sub))
    return found


def _has_end(text: str, affix: Any, start: Any, end: Any, is_last: bool) -> bool:
    if isinstance(affix, tuple):
        return any(_has_end(text, own, start, end, is_last) for own in affix)
    first, length = _bounds(text, start, end)
    return length >= len(affix) and are_equal(part(text, first + (length - len(affix)) * is_last, len(affix)), affix)


@method(str.startswith)
def starts_with(self: str, prefix: Any, start: Any = None, end: Any = None, /) -> bool:
    return _has_end(self, prefix, start, end, False)


@method(str.endswith)
def ends_with(self: str, suffix: Any, start: Any = None, end: Any = None, /) -> bool:
    return _has_end(self, suffix, start, end, True)


# Cutting


def _is_space(code: int) -> bool:
    if code < 0x80:
        return code == 0x20 or 0x09 <= code <= 0x0D or 0x1C <= code <= 0x1F
    return 0x2000 <= code <= 0x200A or code in _OTHER_SPACES


@outlined
def _stripped(text: str, chars: Any, left: bool, right: bool) -> str:
    start, stop = 0, len(text)
    while (
        left
        and start < stop
        and (_is_space(code_at(text, start)) if chars is None else _times(chars, code_at(text, start)))
    ):
        start += 1
    while (
        right
        and start < stop
        and (_is_space(code_at(text, stop - 1)) if chars is None else _times(chars, code_at(text, stop - 1)))
    ):
        stop -= 1
    return part(text, start, stop - start)


def _optional(text: Any) -> Any:
    return None if text is None else plain(text)


@method(str.strip)
def strip(self: str, chars: Any = None, /) -> str:
    return _stripped(plain(self), _optional(chars), True, True)


@method(str.lstrip)
def strip_left(self: str, chars: Any = None, /) -> str:
    return _stripped(plain(self), _optional(chars), True, False)


@method(str.rstrip)
def strip_right(self: str, chars: Any = None, /) -> str:
    return _stripped(plain(self), _optional(chars), False, True)


@method(str.removeprefix)
def without_prefix(self: str, prefix: str, /) -> str:
    return self[len(prefix) * starts_with(self, prefix) :]


@method(str.removesuffix)
def without_suffix(self: str, suffix: str, /) -> str:
    return self[: len(self) - len(suffix) * ends_with(self, suffix)]


def _require_separator(sep: str) -> None:
    if not sep:
        raise ValueError("empty separator")


@method(str.split)
def split(self: str, sep: Any = None, maxsplit: Any = -1) -> Any:
    pieces = new(list)
    _split_into(pieces, plain(self), _optional(sep), operator.index(maxsplit))
    return pieces


@outlined
def _split_into(pieces: Any, text: str, sep: Any, most: int) -> None:
    start = 0
    if sep is not None:
        _require_separator(sep)
        while start >= 0:
            at = find(text, sep, start) if len(pieces) != most else -1
            pieces.append(part(text, start, (at if at >= 0 else len(text)) - start))
            start = at + len(sep) if at >= 0 else -1
        return
    while True:
        while start < len(text) and _is_space(code_at(text, start)):
            start += 1
        if start == len(text):
            return
        stop = start if len(pieces) != most else len(text)
        while stop < len(text) and not _is_space(code_at(text, stop)):
            stop += 1
        pieces.append(part(text, start, stop - start))
        start = stop


@method(str.rsplit)
def split_from_the_end(self: str, sep: Any = None, maxsplit: Any = -1) -> Any:
    if sep is None:
        return [piece[::-1] for piece in reversed(split(plain(self)[::-1], None, maxsplit))]
    _require_separator(plain(sep))
    pieces, stop = new(list), len(self)
    while stop >= 0:
        at = find_last(self, sep, 0, stop) if len(pieces) != maxsplit else -1
        pieces.append(plain(self)[at + len(sep) if at >= 0 else 0 : stop])
        stop = at
    pieces.reverse()
    return pieces


@method(str.splitlines)
def lines(self: str, keepends: Any = False) -> Any:
    pieces, start = new(list), 0
    while start < len(self):
        stop = start
        while stop < len(self) and code_at(self, stop) not in _LINE_BREAKS:
            stop += 1
        after = min(stop + 1 + starts_with(self, "\r\n", stop), len(self))
        pieces.append(part(self, start, (after if keepends else stop) - start))
        start = after
    return pieces


@method(str.partition)
def partition(self: str, sep: str, /) -> Any:
    _require_separator(sep)
    at = find(self, sep)
    return _in_three(self, len(self) if at < 0 else at, len(sep) * (at >= 0))


@method(str.rpartition)
def partition_last(self: str, sep: str, /) -> Any:
    _require_separator(sep)
    at = find_last(self, sep)
    return _in_three(self, max(at, 0), len(sep) * (at >= 0))


def _in_three(text: str, at: int, count: int) -> Any:
    return part(text, 0, at), part(text, at, count), part(text, at + count, len(text) - at - count)


# Building


@method(str.join)
def join(self: str, iterable: Any, /) -> str:
    pieces = iterable if isinstance(iterable, (list, tuple, str)) else list(iterable)
    total = at = 0
    for piece in pieces:
        total += len(plain(piece))
    made = blank(total + len(self) * max(len(pieces) - 1, 0))
    for k, piece in enumerate(pieces):
        if k and self:
            at = copy_into(made, at, self)
        at = copy_into(made, at, plain(piece))
    return made


@method(str.replace)
def replace(self: str, old: str, new: str, count: Any = -1, /) -> str:
    return _replaced(plain(self), plain(old), plain(new), operator.index(count))


@outlined
def _replaced(text: str, old: str, instead: str, most: int) -> str:
    times = _occurrences(text, old, most) if old else len(text) + 1 if most < 0 else min(most, len(text) + 1)
    made, start, out = blank(len(text) + times * (len(instead) - len(old))), 0, 0
    for k in range(times):
        at = find(text, old, start) if old else k
        out = copy_into(made, copy_into(made, out, part(text, start, at - start)), instead)
        start = at + len(old)
    copy_into(made, out, part(text, start, len(text) - start))
    return made


@method(str.translate)
def translate(self: str, table: Any, /) -> str:
    pieces = new(list)
    for k in range(len(self)):
        found = table.get(code_at(self, k), code_at(self, k))
        if found is not None:
            pieces.append(found if isinstance(found, str) else chr(found))
    return join("", pieces)


@method(str.maketrans, note="It takes two or three strings.")
def make_table(x: str, y: str, z: str = "", /) -> Any:
    if len(x) != len(y):
        raise ValueError("the first two maketrans arguments must have equal length")
    table = new(dict)
    for k in range(len(x)):
        table[code_at(x, k)] = code_at(y, k)
    for k in range(len(z)):
        table[code_at(z, k)] = None
    return table


def _padded(text: str, width: Any, filler: str, before: int) -> str:
    if len(filler) != 1:
        raise TypeError("The fill character must be exactly one character long")
    return f"{repeated(plain(filler), before)}{text}{repeated(plain(filler), width - len(text) - max(before, 0))}"


@method(str.ljust)
def to_the_left(self: str, width: Any, fillchar: str = " ", /) -> str:
    return _padded(self, operator.index(width), fillchar, 0)


@method(str.rjust)
def to_the_right(self: str, width: Any, fillchar: str = " ", /) -> str:
    return _padded(self, operator.index(width), fillchar, operator.index(width) - len(self))


@method(str.center)
def centred(self: str, width: Any, fillchar: str = " ", /) -> str:
    spare = max(operator.index(width) - len(self), 0)
    return _padded(self, operator.index(width), fillchar, spare // 2 + (spare & operator.index(width) & 1))


@method(str.zfill)
def with_zeros(self: str, width: Any, /) -> str:
    sign = int(starts_with(self, ("+", "-")))
    return self[:sign] + to_the_right(self[sign:], operator.index(width) - sign, "0")


# Letters and digits


@method(str.isascii)
def is_ascii(self: str, /) -> bool:
    bits = 0
    for k in range(len(self)):
        bits |= code_at(self, k)
    return bits < 0x80


@outlined
def _in_one_case(text: str, is_upper: bool) -> str:
    does_much()
    if not is_ascii(text):
        return cpython.converted(text, plain("upper") if is_upper else plain("lower"))
    made, first = blank(len(text)), 0x61 if is_upper else 0x41
    for k in range(len(text)):
        set_code(made, k, code_at(text, k) ^ 0x20 * (first <= code_at(text, k) < first + 26))
    return made


@method(str.upper)
def upper(self: str, /) -> str:
    return _in_one_case(plain(self), True)


@method(str.lower)
def lower(self: str, /) -> str:
    return _in_one_case(plain(self), False)


_DIGIT, _UPPER, _LOWER, _SPACE, _OTHER, _BEYOND = (1 << k for k in range(6))
_LETTER = _UPPER | _LOWER


def _kinds_in(text: str) -> int:
    kinds = 0
    for k in range(len(text)):
        code = code_at(text, k)
        kind = _DIGIT * (0x30 <= code <= 0x39) | _UPPER * (0x41 <= code <= 0x5A) | _LOWER * (0x61 <= code <= 0x7A)
        kinds |= kind or (_BEYOND if code > 0x7F else _SPACE if _is_space(code) else _OTHER)
    return kinds


def _register_test(name: str, needed: int, forbidden: int) -> None:
    @method(getattr(str, name))
    def test(self: str, /) -> bool:
        kinds = _kinds_in(self)
        return (
            cpython.satisfies(plain(self), plain(name))
            if kinds & _BEYOND
            else kinds & needed != 0 and kinds & forbidden == 0
        )


def _register_conversion(name: str) -> None:
    @method(getattr(str, name))
    def convert(self: str, /) -> str:
        return cpython.converted(plain(self), plain(name))


for _name in ("isdigit", "isdecimal", "isnumeric"):
    _register_test(_name, _DIGIT, ~_DIGIT)
for _name, _kinds in {"isalpha": _LETTER, "isalnum": _LETTER | _DIGIT, "isspace": _SPACE}.items():
    _register_test(_name, _kinds, ~_kinds)
_register_test("isupper", _UPPER, _LOWER)
_register_test("islower", _LOWER, _UPPER)
for _name in ("title", "capitalize", "swapcase", "casefold"):
    _register_conversion(_name)


# Numbers


@outlined
def _decimal(text: str) -> tuple[int, int]:
    """Its digits as a signed int, and how many follow a point: -1 with no point, and -2 if it is not so plain."""
    is_negative, total, digits, point = text[:1] == "-", 0, 0, -1
    for k in range(is_negative, len(text)):
        code = code_at(text, k)
        if 0x30 <= code <= 0x39:
            total, digits, point = 10 * total + code - 0x30, digits + 1, point + (point >= 0)
        elif code == 0x2E and point < 0:
            point = 0
        else:
            return 0, -2
    return -total if is_negative else total, point if 0 < digits <= 15 and (total or not is_negative) else -2


@by_cases
def _must_fit(context: Context, fits: Number) -> Value:
    overflow_unless(context, fits.node)
    return NONE


@method(intrinsics.parse_int)
def parse_int(text: str, base: int) -> int:
    value, point = _decimal(plain(text))
    if point == -1 and base == 10:
        return value
    is_int, fits, value = cpython.as_int(plain(text), base)
    if not is_int:
        raise ValueError(f"invalid literal for int() with base {base}: {plain(text)!r}")
    _must_fit(fits)
    return value


@method(intrinsics.parse_float)
def parse_float(text: str) -> float:
    digits, point = _decimal(plain(text))
    if point > -2:  # both are exact, so their quotient is rounded once
        power = 1
        for _ in range(point):
            power *= 10
        return float(digits) / float(power)
    is_float, value = cpython.as_float(plain(text))
    if not is_float:
        raise ValueError(f"could not convert string to float: {plain(text)!r}")
    return value
