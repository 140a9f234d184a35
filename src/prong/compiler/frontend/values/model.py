"""What a Python name can hold during compilation: a type that is known now, over nodes that are known at run time."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from prong.compiler.ir.function import unravel
from prong.compiler.ir.nodes import ONE, TRUE, ZERO, Const, Node, Var, const
from prong.compiler.ir.types import BOOL, F64, I64, SCALAR_OF_DTYPE, part_type

DType = np.dtype[Any]
Index = tuple[Node, ...]
Order = tuple[int, ...]  # an array's axes, from the outermost in memory to the innermost
Parts = tuple[Node, ...]  # one node for a real number, two for a complex one
Site = tuple[object, ...]  # where an array is made: stable from one attempt at a compilation to the next
_LEAF = "leaf"


def leaf_site(number: int) -> Site:
    """The site of an argument or a global."""
    return (_LEAF, number)


class Kind(NamedTuple):
    """A number's type. A weak one is Python's bool, int, float or complex, which adapts to NumPy's types (NEP 50)."""

    dtype: DType
    weak: bool = False

    @property
    def letter(self) -> str:
        return self.dtype.kind

    @property
    def python_type(self) -> type:
        weak_types: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
        return weak_types[self.letter] if self.weak else self.dtype.type

    def __str__(self) -> str:
        return self.python_type.__name__ if self.weak else f"np.{self.dtype}"


PY_BOOL, PY_INT, PY_FLOAT, PY_COMPLEX = (Kind(np.dtype(code), weak=True) for code in ("?", "i8", "f8", "c16"))
WEAK_KINDS = {bool: PY_BOOL, int: PY_INT, float: PY_FLOAT, complex: PY_COMPLEX}


def is_supported(dtype: DType) -> bool:
    return dtype in SCALAR_OF_DTYPE or dtype in (np.dtype("c8"), np.dtype("c16"))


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


def common_dtype(kinds: Iterable[Kind]) -> DType | None:
    """The dtype that these promote to, if one of them has it."""
    kinds = list(kinds)
    promoted = np.result_type(*(kind.python_type(0) for kind in kinds))
    return promoted if any(kind.dtype == promoted for kind in kinds) else None


@dataclass(eq=False)
class Root:
    """The memory behind some arrays. Its current IR value is in the `Context`."""

    sites: frozenset[Site]
    is_region: bool = False
    is_ordered: bool = True  # a step along each axis of its IR value clears all of the later axes
    is_aligned: bool = True
    is_argument: bool = False
    is_column: bool = False  # of a new structured array: dense here, where NumPy's lies between the other fields
    unnamed: list[Var] = field(default_factory=list)  # its values so far, until the program gives it a name
    aliases: set[Root] = field(default_factory=set)  # roots that may be this same memory
    doubles: set[Root] = field(default_factory=set)  # of a column: copies that NumPy might have made views
    lender: Node | None = None  # while it borrows, the number of the lent root whose memory this is

    @property
    def may_be_from_outside(self) -> bool:
        return any(site[:1] == (_LEAF,) for site in self.sites)

    def may_share_new_memory(self, other: Root) -> bool:
        """Whether both may be one array that the function made."""
        is_related = other is self or other in self.aliases
        return is_related and any(site[:1] != (_LEAF,) for site in self.sites & other.sites)


@dataclass(frozen=True)
class Array(Value):
    """A view: element `i` is at `origin + sum(i[k] * steps[k])`.

    That is an index of the root; or an address, in a region; or, after a reshape, a position in C order in `base`.
    A complex array's root has a last axis of two floats.
    """

    root: Root
    dtype: DType
    shape: Index
    origin: Index
    steps: tuple[Index, ...]
    base: Array | None = None
    writeable: Node = TRUE

    def position(self, index: Index) -> Index:
        position = self.origin
        for at, step in zip(index, self.steps, strict=True):
            position = tuple(start + at * stride for start, stride in zip(position, step, strict=True))
        return position

    def locate(self, index: Index) -> Index:
        """The index in the root."""
        position = self.position(index)
        return position if self.base is None else self.base.locate(unravel(position[0], self.base.shape))

    def with_axes(self, shape: Iterable[Node], steps: Iterable[Index]) -> Array:
        return replace(self, shape=tuple(shape), steps=tuple(steps))

    def row(self, at: Node) -> Array:
        origin = self.position((at, *(ZERO for _ in self.shape[1:])))
        return replace(self, origin=origin, shape=self.shape[1:], steps=self.steps[1:])

    def transposed(self, order: Iterable[int]) -> Array:
        order = list(order)
        return self.with_axes((self.shape[axis] for axis in order), (self.steps[axis] for axis in order))

    def untransposed(self, order: Order) -> Array:
        """The array that `transposed(order)` turns into this one."""
        return self.transposed(map(order.index, range(len(order))))

    @property
    def no_step(self) -> Index:
        return (ZERO,) * len(self.origin)

    def component(self, imaginary: bool) -> Array:
        """The real or imaginary parts of a complex array."""
        part = part_type(self.dtype)
        if self.base is not None:
            return replace(self, dtype=part.dtype, base=self.base.component(imaginary))
        shift = imaginary * (part.size if self.root.is_region else 1)
        return replace(self, dtype=part.dtype, origin=(*self.origin[:-1], self.origin[-1] + shift))

    @property
    def components(self) -> list[Array]:
        return [self.component(False), self.component(True)] if self.dtype.kind == "c" else [self]

    def describe(self) -> str:
        return f"{len(self.shape)}-D {self.dtype} array"


def whole(root: Root, dtype: DType, shape: Index, writeable: Node = TRUE) -> Array:
    rank = len(shape) + (dtype.kind == "c")
    steps = tuple(tuple(ONE if k == axis else ZERO for k in range(rank)) for axis in range(len(shape)))
    return Array(root, dtype, shape, (ZERO,) * rank, steps, writeable=writeable)


class Stride(NamedTuple):
    """As much of an axis's stride as decides the layout of a new array."""

    size: Node  # it compares with those of the other axes as the stride's magnitude does
    moves: Node = TRUE  # the stride is not zero


Layout = tuple[Stride, ...]


@dataclass(frozen=True)
class Elementwise(Value):
    """An elementwise expression that has not been stored. It reads its arrays as they were when it was made."""

    dtype: DType
    shape: Index
    element: Callable[[Index], Parts]
    sources: tuple[Array, ...] = ()
    layout: Layout = ()  # of the array that NumPy would have; C order unless it has a stride for each axis

    def children(self) -> Iterable[Value]:
        return self.sources

    def describe(self) -> str:
        return f"{len(self.shape)}-D {self.dtype} array"


@dataclass(frozen=True)
class Records(Value):
    """A structured array, or one record of it, which is a view too. It has an array for each of its dtype's columns."""

    dtype: DType
    rank: int
    columns: tuple[Array, ...]
    is_scalar: bool = False

    @property
    def shape(self) -> Index:
        return self.columns[0].shape[: self.rank]

    @property
    def names(self) -> tuple[str, ...]:
        return self.dtype.names or ()

    def children(self) -> Iterable[Value]:
        return self.columns

    def describe(self) -> str:
        return "record" if self.is_scalar else f"{self.rank}-D structured array"


@dataclass(frozen=True)
class StaticTuple(Value):
    """A tuple, a named tuple, a frozen dataclass, a slice or a list literal."""

    items: tuple[Value, ...]
    cls: type = tuple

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


NONE = Static(None)
EVERYTHING = StaticTuple((NONE, NONE, NONE), slice)  # the key `:`
UNBOUND = Static(UnboundLocalError)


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


@dataclass(frozen=True, eq=False)
class SizedIterable(Value):
    """Something to iterate over whose length is known before the loop starts."""

    length: Node
    item: Callable[[Node], Value]
    sources: tuple[Value, ...] = ()
    is_iterator: bool = False  # Python would use it up
    must_unroll: bool = False  # its items may differ in type
    independent: bool = False  # the library promises that no iteration writes an element that another uses
    has_len: bool = False  # though it is treated as an iterator
    excess: Node = ZERO  # the items of a range beyond the 2**63 - 1 that a length can count, modulo 2**64

    def children(self) -> Iterable[Value]:
        return self.sources

    def describe(self) -> str:
        return "iterator" if self.is_iterator else "range"


class ViewList(SizedIterable):
    """A list of views whose number is not a constant. Unlike an iterator, it can be kept and indexed."""

    def describe(self) -> str:
        return "list of run-time length"


def holds_iterator(value: Value) -> bool:
    """Compiled code does not record how far an iterator has got, so it must not be reachable twice."""
    if isinstance(value, SizedIterable):
        return value.is_iterator and not isinstance(value, ViewList)
    return any(map(holds_iterator, value.children()))


def integer(node: Node | int) -> Number:
    return Number(PY_INT, (const(node) if isinstance(node, int) else node,))


def boolean(node: Node | bool) -> Number:
    return Number(PY_BOOL, (const(node, BOOL) if isinstance(node, bool) else node,))


def real(node: Node | float) -> Number:
    return Number(PY_FLOAT, (node if isinstance(node, Node) else const(node, F64),))


def kind_of(number: object) -> Kind | None:
    if isinstance(number, np.generic):
        return Kind(np.dtype(number.dtype.str)) if is_supported(number.dtype) else None
    return WEAK_KINDS.get(type(number))


def lift(held: Any) -> Value:
    """The value for a Python constant."""
    if type(held) in (tuple, list):
        return StaticTuple(tuple(map(lift, held)), type(held))
    kind = kind_of(held)
    if kind is None or (kind == PY_INT and I64.wrap(held) != held):
        return Static(held)
    parts = (held.real, held.imag) if kind.letter == "c" else (held,)
    return Number(kind, tuple(const(part, part_type(kind.dtype)) for part in parts))


def is_none(value: Value) -> bool:
    return isinstance(value, Static) and value.held is None


def is_ellipsis(value: Value) -> bool:
    return isinstance(value, Static) and value.held is Ellipsis


def roots_under(values: Iterable[Value]) -> Iterator[Root]:
    stack = list(values)
    frames: set[Frame] = set()
    while stack:
        value = stack.pop()
        if isinstance(value, Array):
            yield value.root
        frame = value.frame if isinstance(value, Closure) else None
        while frame is not None and frame not in frames:
            frames.add(frame)
            stack += [frame.locals[name] for name in frame.code.captured if name in frame.locals]
            frame = frame.parent
        stack += value.children()
