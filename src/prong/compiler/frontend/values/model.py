"""What a Python name can hold during compilation: a type that is known now, over nodes that are known at run time."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from prong.compiler.frontend.values.kinds import DType, Kind, common_dtype
from prong.compiler.ir.nodes import TRUE, Const, Node

CELLS = "$cells"  # among a frame's locals: the object that holds the variables that it shares
Parts = tuple[Node, ...]  # one node for a real number, two for a complex one


class Outside(NamedTuple):
    """The origin of a list or an instance that the program was given, and can tell from a copy."""

    guard: Hashable  # that read it, or None for an argument


class Value:
    def children(self) -> Iterable[Value]:
        """The values that this one keeps alive."""
        return ()

    def describe(self) -> str:
        return type(self).__name__.lower()

    @property
    def noun(self) -> str:
        """Its description, as part of a sentence."""
        text = self.describe()
        return text if text.startswith("None") else f"{'an' if text[0] in 'aeio' else 'a'} {text}"


@dataclass(frozen=True)
class Number(Value):
    kind: Kind
    parts: Parts

    @property
    def node(self) -> Node:
        return self.parts[0]

    @property
    def dtype(self) -> DType:
        return self.kind.dtype

    @property
    def constant(self) -> Any:
        """Its value as Python or NumPy would hold it, or None if that is known only at run time."""
        values = [part.value for part in self.parts if isinstance(part, Const)]
        if len(values) < len(self.parts):
            return None
        return self.kind.python_type(complex(*values) if len(values) > 1 else values[0])

    def describe(self) -> str:
        return str(self.kind)


@dataclass(frozen=True)
class Mixed(Value):
    """A number whose type depends on the path taken, such as a sum that starts as `0` and has float32 added to it.

    Exactly one flag is true. Each dtype has a payload, which is valid when the number has that dtype. The payload of
    the `common` dtype is always valid, as a cast of the number: most operations need nothing else, so the flags and
    the other payloads usually die.
    """

    flags: dict[Kind, Node]
    payloads: dict[DType, Parts]

    @staticmethod
    def of(value: Value | None) -> Mixed | None:
        """None unless it is a number."""
        if isinstance(value, Number):
            return Mixed({value.kind: TRUE}, {value.dtype: value.parts})
        return value if isinstance(value, Mixed) else None

    @property
    def common(self) -> DType | None:
        return common_dtype(self.flags)

    def case(self, kind: Kind) -> Number:
        return Number(kind, self.payloads[kind.dtype])

    def describe(self) -> str:
        return " or ".join(map(str, self.flags))


@dataclass(frozen=True)
class StaticTuple(Value):
    """A tuple, a named tuple, a frozen dataclass, a slice or a list literal."""

    items: tuple[Value, ...]
    cls: type = tuple
    # Where a list may have been made: sites, or an `Outside`. It has neither until the expression that makes it ends.
    origins: frozenset[object] = field(default_factory=lambda: frozenset([object()]), compare=False, repr=False)

    @property
    def is_sequence(self) -> bool:
        return issubclass(self.cls, tuple | list)

    def children(self) -> Iterable[Value]:
        return self.items

    def describe(self) -> str:
        return f"{self.cls.__name__} of {len(self.items)}" if self.is_sequence else self.cls.__name__


@dataclass(frozen=True, eq=False)
class Static(Value):
    """An object that exists only during compilation: None, a string, a dtype, a module, a function, a huge int."""

    held: Any

    def describe(self) -> str:
        return "None" if self.held is None else type(self.held).__name__


@dataclass(frozen=True, eq=False)
class Foreign(Value):
    """An object of the interpreter's, which is a leaf of the call. `objects` says what can be done with one."""

    name: str
    cls: type
    leaf: int
    address: Node
    why: str  # any other use is refused
    fix: str | None = None
    numbers: Value | None = None  # if it is a view of an array in another byte order, the same view of the copy

    @staticmethod
    def at(cls: type, address: Node) -> Foreign:
        """One that is no leaf, so nothing can be read of it."""
        return Foreign(cls.__name__, cls, -1, address, f"this use of a value of type `{cls.__name__}` is not supported")

    def children(self) -> Iterable[Value]:
        return (self.numbers,) if self.numbers else ()

    def describe(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True)
class HeapObject(Value):
    """A list, a dict, a set or an instance that has an address. `type` is a number in the table of `Knowledge`."""

    cls: type
    type: int
    address: Node

    def describe(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True)
class LocalObject(Value):
    """An instance, or a dict with constant keys, that has none: see `cells`."""

    cls: type
    site: tuple[object, ...]
    number: int  # of the site
    token: object

    def describe(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True)
class Text(Value):
    """A string that is not a constant. Its code points never change, so a slice of it points into them."""

    address: Node
    length: Node

    def describe(self) -> str:
        return "str"


@dataclass(frozen=True)
class MaybeBound(Value):
    is_bound: Node
    value: Value

    def children(self) -> Iterable[Value]:
        return (self.value,)


@dataclass(frozen=True, eq=False)
class Either(Value):
    """Values that cannot merge, such as `None` and a number, each with a flag. Exactly one flag is true."""

    cases: tuple[tuple[Node, Value], ...]

    def children(self) -> Iterable[Value]:
        return (case for _, case in self.cases)

    def describe(self) -> str:
        return " or ".join(case.describe() for _, case in self.cases)


def cases_of(value: Value) -> tuple[tuple[Node, Value], ...]:
    return value.cases if isinstance(value, Either) else ((TRUE, value),)


def is_plain(value: Value) -> bool:
    """Whether it is nothing but nodes, so that its type means the same in every attempt."""
    if isinstance(value, Either | MaybeBound) or (isinstance(value, StaticTuple) and value.cls is not list):
        return all(map(is_plain, value.children()))
    return isinstance(value, Number | Mixed | Static | Text | HeapObject)


@dataclass(frozen=True, eq=False)
class Keywords(Value):
    """What a `**` parameter has collected. It can only be passed on."""

    named: dict[str, Value]

    def children(self) -> Iterable[Value]:
        return self.named.values()

    def describe(self) -> str:
        return "dict"


@dataclass(eq=False)
class Frame:
    """The locals of one inlined call. A name that is absent is dead."""

    locals: dict[str, Value]
    code: Any = None  # the front end's record of the function
    parent: Frame | None = None  # for a nested function, the frame that it was defined in
    catching: list[tuple[type, ...]] = field(default_factory=list)  # what each `try` round this point catches
    scope: object = None  # the one that it was entered in
    places: dict[ast.stmt, Value] = field(default_factory=dict)  # for those of its appends that `appending` has planned


@dataclass(frozen=True, eq=False)
class Closure(Value):
    definition: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Value] = field(default_factory=dict)

    def children(self) -> Iterable[Value]:
        return self.defaults.values()

    def describe(self) -> str:
        return "function"


@dataclass(frozen=True)
class Method(Value):
    receiver: Value
    function: Value

    def children(self) -> Iterable[Value]:
        return (self.receiver,)
