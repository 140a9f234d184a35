"""Write LLVM IR. A `Value` is a scalar or a vector; everything that takes one works on both."""

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prong.compiler.ir.ops import Constant
from prong.compiler.ir.types import BOOL, F16, F32, F64, I32, I64, Scalar
from prong.target.description import CACHE_LINE, Target

SPARE_BYTES = 128


class Value(NamedTuple):
    text: str
    scalar: Scalar | None  # None for a pointer
    lanes: int = 1

    @property
    def type(self) -> str:
        return type_text(self.scalar, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def type_text(scalar: Scalar | None, lanes: int = 1) -> str:
    if scalar is None:
        element = "ptr"
    elif scalar in (F32, F64):
        element = "float" if scalar is F32 else "double"
    else:
        element = "i1" if scalar is BOOL else f"i{scalar.bits}"
    return element if lanes == 1 else f"<{lanes} x {element}>"


def constant(number: Constant, scalar: Scalar = I64, lanes: int = 1) -> Value:
    number = int(np.float16(number).view(np.int16)) if scalar is F16 else number
    text = f"0x{struct.pack('>d', number).hex()}" if scalar in (F32, F64) else str(int(number))
    return Value(text, scalar) if lanes == 1 else vector([Value(text, scalar)] * lanes)


def vector(elements: Sequence[Value]) -> Value:
    return Value(f"<{', '.join(map(str, elements))}>", elements[0].scalar, len(elements))


def overload(value: Value) -> str:
    """The part of an intrinsic's name that stands for this type."""
    assert value.scalar is not None
    element = f"f{value.scalar.bits}" if value.scalar in (F32, F64) else type_text(value.scalar)
    return element if value.lanes == 1 else f"v{value.lanes}{element}"


_SUCCESS = constant(0, I32)

Arm = Callable[[], Sequence[Value] | None]  # writes one side of a branch, and gives any values that are to be merged
Test = Callable[[list[Value]], Value]
Step = Callable[[list[Value]], Sequence[Value]]


class Code:
    """The body of one function."""

    def __init__(self, target: Target, declarations: dict[str, str]) -> None:
        self.target, self._declarations = target, declarations
        self._serial = itertools.count()
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.label = "start"
        self._open_loops: list[tuple[str, list[tuple[Sequence[Value], str]]]] = []  # each with its ways out

    def name(self, stem: str = "v") -> str:
        return f"%{stem}{next(self._serial)}"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def let(self, instruction: str, scalar: Scalar | None, lanes: int = 1) -> Value:
        self.lines.append(f"  {(name := self.name())} = {instruction}")
        return Value(name, scalar, lanes)

    def at_entry(self, instruction: str, scalar: Scalar | None) -> Value:
        self.prologue.append(f"  {(name := self.name())} = {instruction}")
        return Value(name, scalar)

    @cached_property
    def spare(self) -> Value:
        """A few bytes that may be read and written to no effect."""
        spare = self.at_entry(f"alloca [{SPARE_BYTES} x i8], align {CACHE_LINE}", None)
        self.prologue.append(f"  store [{SPARE_BYTES // 8} x i64] zeroinitializer, {spare}")
        return spare

    def call(
        self, callee: str, arguments: Sequence[Value], scalar: Scalar | None, lanes: int = 1, pure: bool = False
    ) -> Value:
        return self.let(self.call_text(callee, arguments, type_text(scalar, lanes), pure), scalar, lanes)

    def call_text(self, callee: str, arguments: Sequence[Value], returns: str, pure: bool = False) -> str:
        attributes = " nounwind" + " willreturn memory(none)" * pure
        self._declarations.setdefault(
            callee, f"declare {returns} @{callee}({', '.join(a.type for a in arguments)}){attributes}"
        )
        return f"call {returns} @{callee}({', '.join(map(str, arguments))})"

    def constants(self, name: str, numbers: Sequence[Constant], scalar: Scalar) -> Value:
        """An array that the module's functions share."""
        if name not in self._declarations:
            array = f"[{len(numbers)} x {type_text(scalar)}] [{', '.join(str(constant(n, scalar)) for n in numbers)}]"
            self._declarations[name] = f"@{name} = internal constant {array}, align {CACHE_LINE}"
        return Value(f"@{name}", None)

    def binary(self, instruction: str, a: Value, b: Value | Constant) -> Value:
        assert a.scalar is not None
        b = b if isinstance(b, Value) else constant(b, a.scalar, a.lanes)
        return self.let(f"{instruction} {a}, {b.text}", BOOL if "cmp " in instruction else a.scalar, a.lanes)

    def extreme(self, op: str, a: Value, b: Value) -> Value:
        """The `min` or the `max` of two signed words."""
        return self.call(f"llvm.s{op}.i64", [a, b], I64)

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return self.let(f"select {condition}, {a}, {b}", a.scalar, a.lanes)

    def convert(self, instruction: str, value: Value, scalar: Scalar | None) -> Value:
        return self.let(f"{instruction} {value} to {type_text(scalar, value.lanes)}", scalar, value.lanes)

    def offset(self, pointer: Value, offset: Value | int) -> Value:
        return self.let(f"getelementptr i8, {pointer}, {constant(offset) if isinstance(offset, int) else offset}", None)

    def load(self, pointer: Value, scalar: Scalar | None, lanes: int = 1) -> Value:
        return self.let(f"load {type_text(scalar, lanes)}, {pointer}", scalar, lanes)

    # Records of eight-byte words

    def word(self, record: Value, position: int, scalar: Scalar | None = I64) -> Value:
        return self.load(self.offset(record, 8 * position), scalar)

    def set_word(self, record: Value, position: int, value: Value) -> None:
        self.do(f"store {value}, {self.offset(record, 8 * position)}")

    def set_words(self, record: Value, values: Sequence[Value]) -> None:
        for position, value in enumerate(values):
            self.set_word(record, position, value)

    def record(self, values: Sequence[Value]) -> Value:
        """On the stack, until the function returns."""
        record = self.at_entry(f"alloca i64, i32 {max(len(values), 1)}", None)
        self.set_words(record, values)
        return record

    # Vectors

    def splat(self, value: Value, lanes: int) -> Value:
        if value.lanes == lanes:
            return value
        if not value.text.startswith("%"):
            return vector([value] * lanes)
        one = self.let(f"insertelement {type_text(value.scalar, lanes)} poison, {value}, i32 0", value.scalar, lanes)
        return self.shuffle(one, [0] * lanes)

    def shuffle(self, value: Value, picks: Sequence[int], second: Value | None = None) -> Value:
        if len(picks) == 1:
            return self.lane(value, picks[0])
        order = vector([constant(pick, I32) for pick in picks])
        return self.let(f"shufflevector {value}, {second or value.type + ' poison'}, {order}", value.scalar, len(picks))

    def joined(self, parts: Sequence[Value]) -> Value:
        """Vectors of one length, end to end, with the last repeated up to a power of two."""
        while len(parts) > 1:
            parts = [*parts, parts[-1]] if len(parts) % 2 else parts
            parts = [self.shuffle(a, range(2 * a.lanes), b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    def lane(self, value: Value, lane: int | Value) -> Value:
        position = constant(lane, I32) if isinstance(lane, int) else lane
        return value if value.lanes == 1 else self.let(f"extractelement {value}, {position}", value.scalar)

    def from_lanes(self, lanes: int, element: Callable[[int], Value]) -> Value:
        elements = [element(lane) for lane in range(lanes)]
        result = Value("poison", elements[0].scalar, lanes)
        for lane, value in enumerate(elements if lanes > 1 else []):
            result = self.let(f"insertelement {result}, {value}, i32 {lane}", value.scalar, lanes)
        return result if lanes > 1 else elements[0]

    def any(self, mask: Value) -> Value:
        return mask if mask.lanes == 1 else self.call(f"llvm.vector.reduce.or.{overload(mask)}", [mask], BOOL)

    # Control

    def begin(self, label: str) -> None:
        self.label = label.lstrip("%")
        self.lines.append(f"{self.label}:")

    def jump(self, label: str) -> str:
        """Returns the label that is left."""
        self.do(f"br label {label}")
        return f"%{self.label}"

    def branch(self, condition: Value, then: Arm, otherwise: Arm = list, is_rare: bool = False) -> list[Value]:
        labels, end = (self.name("then"), self.name("else")), self.name("merge")
        self.do(f"br {condition}, label {labels[0]}, label {labels[1]}{', !prof !0' * is_rare}")
        exits = []
        for label, arm in zip(labels, (then, otherwise), strict=True):
            self.begin(label)
            exits.append((arm() or [], self.jump(end)))
        self.begin(end)
        (first, left), (second, right) = exits
        return [
            self.let(f"phi {a.type} [{a.text}, {left}], [{b.text}, {right}]", a.scalar, a.lanes)
            for a, b in zip(first, second, strict=True)
        ]

    def loop(self, inits: Sequence[Value], test: Test, body: Step) -> list[Value]:
        head, inside, end = self.name("head"), self.name("body"), self.name("exit")
        self._open_loops.append((end, exits := []))
        before = self.jump(head)
        self.begin(head)
        position, params = len(self.lines), [init._replace(text=self.name()) for init in inits]
        self.lines.append("")  # the phis, once the body is known
        self.do(f"br {test(params)}, label {inside}, label {end}")
        exits.append((params, f"%{self.label}"))
        self.begin(inside)
        nexts = body(params)
        self._open_loops.pop()
        latch = self.jump(head)
        phis = zip(params, inits, nexts, strict=True)
        self.lines[position] = "\n".join(
            f"  {p.text} = phi {p.type} [{i.text}, {before}], [{n.text}, {latch}]" for p, i, n in phis
        )
        self.begin(end)
        if len(exits) == 1:
            return params
        ways = ([f"[{values[k].text}, {label}]" for values, label in exits] for k in range(len(params)))
        return [
            self.let(f"phi {p.type} {', '.join(own)}", p.scalar, p.lanes) for p, own in zip(params, ways, strict=True)
        ]

    def leave_unless(self, condition: Value, finals: Sequence[Value]) -> None:
        """The innermost loop that is being written, with this state."""
        (end, exits), onward = self._open_loops[-1], self.name("onward")
        self.do(f"br {condition}, label {onward}, label {end}")
        exits.append((finals, f"%{self.label}"))
        self.begin(onward)

    @contextmanager
    def leaving_if(self, condition: Value, to: str | None = None) -> Iterator[None]:
        """A cold path that returns failure, or goes to a label."""
        cold, onward = self.name("failed"), self.name("ok")
        self.do(f"br {condition}, label {cold}, label {onward}, !prof !0")
        self.begin(cold)
        yield
        self.do("ret i32 1" if to is None else f"br label {to}")
        self.begin(onward)

    def pass_on_failure(self, status: Value) -> None:
        """Of a worker or a callee, which has reported it already."""
        with self.leaving_if(self.binary("icmp ne", status, 0)):
            pass

    def function(self, header: str, result: Value = _SUCCESS, last_block: Sequence[str] = ()) -> str:
        entry = ["entry:", *self.prologue, "  br label %start"]
        return "\n".join([f"define {header} {{", *entry, "start:", *self.lines, f"  ret {result}", *last_block, "}"])
