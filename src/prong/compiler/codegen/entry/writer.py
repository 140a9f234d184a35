"""Write LLVM functions that handle Python objects, under the rules of `runtime/entry.ll`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce

from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.types import BOOL, I32, I64, Scalar
from prong.target import cpython
from prong.target.description import Target

NULL, FRAME, HELD = Value("null", None), Value("%frame", None), Value("%held", None)
TRUE, FALSE = constant(True, BOOL), constant(False, BOOL)
_OBJECTS = Value("%objects", None)
_GIVE_UP = "%give_up"


@dataclass
class Tables:
    """What the functions of one entry share. Their text holds no address, so entries of one form share their code."""

    target: Target
    objects: list[object]
    owners: int  # how many slots, the first ones, hold arrays that a result may point into
    slots: int
    declarations: dict[str, str] = field(default_factory=dict)


class Writer(Code):
    """A function that can give up at any point. It then returns zero, and its caller drops what it held."""

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables.target, tables.declarations)
        self.tables = tables

    def text(self, header: str, result: Value) -> str:
        give_up = [f"{_GIVE_UP[1:]}:", f"  ret {result.type} zeroinitializer"]
        return self.function(f"{result.type} {header} nounwind", result, give_up)

    # Conditions

    def require(self, condition: Value) -> None:
        if condition != TRUE:
            onward = self.name("ok")
            self.do(f"br {condition}, label {onward}, label {_GIVE_UP}")
            self.begin(onward)

    def test(self, predicate: str, a: Value, b: Value | int) -> Value:
        other = b.text if isinstance(b, Value) else b
        return self.let(f"icmp {predicate} {a}, {other}", BOOL)

    def negated(self, condition: Value) -> Value:
        return self.binary("xor", condition, 1)

    def all_of(self, conditions: Iterable[Value]) -> Value:
        return self._fold("and", conditions, TRUE)

    def any_of(self, conditions: Iterable[Value]) -> Value:
        return self._fold("or", conditions, FALSE)

    def product(self, factors: Iterable[Value]) -> Value:
        return self._fold("mul", factors, constant(1))

    def sum(self, terms: Iterable[Value]) -> Value:
        return self._fold("add", terms, constant(0))

    def _fold(self, instruction: str, values: Iterable[Value], neutral: Value) -> Value:
        return reduce(lambda a, b: self.binary(instruction, a, b), list(values) or [neutral])

    def choose(self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        return self.branch(condition, lambda: [then()], lambda: [otherwise()])[0]

    # Objects

    def field(self, base: Value, offset: int, scalar: Scalar | None = None) -> Value:
        return self.load(self.offset(base, offset), scalar)

    def known(self, held: object) -> Value:
        """An object that exists now, and that the entry keeps alive."""
        self.tables.objects.append(held)
        return self.field(_OBJECTS, 8 * (len(self.tables.objects) - 1))

    def is_(self, value: Value, held: object) -> Value:
        return self.test("eq", value, self.known(held))

    def has_type(self, value: Value, cls: type) -> Value:
        return self.is_(self.field(value, cpython.TYPE), cls)

    def equals(self, value: Value, held: object) -> Value:
        answer = self.call("PyObject_RichCompareBool", [value, self.known(held), constant(cpython.EQUAL, I32)], I32)
        return self.test("eq", answer, 1)

    def length(self, sequence: Value) -> Value:
        return self.field(sequence, cpython.LENGTH, I64)

    def item(self, tuple_: Value, position: int) -> Value:
        return self.field(tuple_, cpython.TUPLE_ITEMS + 8 * position)

    def or_else(self, value: Value, otherwise: Callable[[], Value]) -> Value:
        return self.choose(self.test("ne", value, NULL), lambda: value, otherwise)

    def new_slot(self) -> int:
        self.tables.slots += 1
        return self.tables.slots - 1

    def own(self, new_reference: Value, slot: int | None = None) -> Value:
        """Give up if it is null; else drop it when the call ends."""
        self.set_word(HELD, self.new_slot() if slot is None else slot, new_reference)
        self.require(self.test("ne", new_reference, NULL))
        return new_reference

    def incref(self, value: Value) -> Value:
        self.do(self.call_text("Py_IncRef", [value], "void"))
        return value

    def keep(self, borrowed: Value, slot: int | None = None) -> Value:
        """Keep it alive, whatever other threads do to its container while the GIL is free."""
        return self.own(self.incref(borrowed), slot)

    def made_by(self, function: str, *arguments: Value) -> Value:
        """The result of a function of the C API that returns a new reference."""
        return self.own(self.call(function, arguments, None))

    def call_object(self, function: object, *arguments: Value) -> Value:
        array = self.record(arguments)
        return self.made_by("PyObject_Vectorcall", self.known(function), array, constant(len(arguments)), NULL)
