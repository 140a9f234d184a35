"""Pure values: constants, variables and the operations on them.

Two operations with the same operands are the same object, so `is` is value numbering. The table that makes it so
hangs on an operation's newest operand, and goes away with the function that it belongs to.
"""

from __future__ import annotations

import functools
import itertools
import operator
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from numpy.typing import NDArray

from prong.compiler.ir import ops
from prong.compiler.ir.ops import Constant
from prong.compiler.ir.types import BOOL, F64, I64, MemType, PointerType, RegionType, Scalar

_serial = itertools.count()
_ENTRY_RANK = -(2**60)
_CONSTANT_RANK = -(2**61)


class _Folder:
    """The operators fold, and folding makes nodes. So `fold` fills this in, as the package is imported."""

    apply: Callable[..., Node]
    cast: Callable[[Node, Scalar], Node]


folder = _Folder()


@dataclass(frozen=True)
class ArrayType:
    """An immutable array. Sizes are nodes, and strides count bytes."""

    element: Scalar
    shape: tuple[Node, ...]
    strides: tuple[Node, ...]

    def with_sizes(self, sizes: Sequence[Node]) -> ArrayType:
        """`sizes` is a new shape, then new strides."""
        return ArrayType(self.element, tuple(sizes[: len(self.shape)]), tuple(sizes[len(self.shape) :]))


Type = Scalar | ArrayType | RegionType | PointerType | MemType


@functools.lru_cache(maxsize=1024)
def _checksum(text: str) -> int:
    """Unlike `hash`, the same in every process."""
    return zlib.crc32(text.encode(errors="replace"))


def _binary(op: str) -> Callable[[Node, Node | float], Node]:
    return lambda a, b: folder.apply(op, a, b if isinstance(b, Node) else const(b, a.scalar))


def _reflected(op: str) -> Callable[[Node, Node | float], Node]:
    return lambda a, b: folder.apply(op, b if isinstance(b, Node) else const(b, a.scalar), a)


class Node:
    """An operation on scalars. Make one with `apply` or an operator, which fold it first."""

    __slots__ = ("args", "bounds", "id", "op", "order", "polynomial", "rank", "type", "users")

    def __init__(self, op: str, args: tuple[Node, ...], type_: Type) -> None:
        self.op, self.args, self.type = op, args, type_
        self.id = next(_serial)
        ranks, heights, forms, _ = zip(*map(order, args), strict=True) if args else ((_CONSTANT_RANK,), (0,), (), ())
        # The id of the newest variable below: it orders operands, so that outer terms of a sum come first.
        self.rank: int = max(ranks)
        # Ties are broken by form before age, so that the order does not depend on what an analysis happened to build.
        self.order: tuple[int, int, int, int] = self.rank, 1 + max(heights), hash((_checksum(op), *forms)), self.id
        self.users: dict[tuple[object, ...], Node] = {}
        self.polynomial: object = None  # cached by `polynomial.of`
        self.bounds: tuple[int, int] | None = None  # declared for a variable, else cached by range analysis

    @property
    def scalar(self) -> Scalar:
        assert isinstance(self.type, Scalar), self.type
        return self.type

    @property
    def array(self) -> ArrayType:
        assert isinstance(self.type, ArrayType), self.type
        return self.type

    @property
    def height(self) -> int:
        """The most operations on a path down to a variable or a constant."""
        return self.order[1]

    @property
    def is_known_at_entry(self) -> bool:
        """Whether it follows from the function's scalar parameters alone."""
        return self.rank < 0

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})"

    def __bool__(self) -> bool:
        raise TypeError("a node has no truth value at compile time")

    __add__, __sub__, __mul__, __truediv__ = map(_binary, ("add", "sub", "mul", "div"))
    __radd__, __rsub__, __rmul__, __rtruediv__ = map(_reflected, ("add", "sub", "mul", "div"))
    __floordiv__, __mod__, __and__, __or__, __xor__ = map(_binary, ("floordiv", "mod", "and", "or", "xor"))
    __lt__, __le__, eq, ne, min, max = map(_binary, ("lt", "le", "eq", "ne", "min", "max"))
    __gt__, __ge__ = map(_reflected, ("lt", "le"))

    def __neg__(self) -> Node:
        return folder.apply("neg", self)

    def __invert__(self) -> Node:
        return folder.apply("not", self)

    def cast(self, type_: Scalar) -> Node:
        return folder.cast(self, type_)


class Const(Node):
    """Make one with `const` or `undefined`."""

    __slots__ = ("__weakref__", "value")

    def __init__(self, value: Constant, type_: Scalar, op: str) -> None:
        super().__init__(op, (), type_)
        self.value = value
        self.order = self.rank, 0, hash(value) if value == value else 0, self.id

    def __repr__(self) -> str:
        return repr(self.value)


class Var(Node):
    """A value that a statement, a loop or the function defines."""

    __slots__ = ("contents", "name")

    def __init__(self, type_: Type, name: str = "", bounds: tuple[int, int] | None = None, entry: bool = False) -> None:
        self.op, self.args, self.type, self.id = "var", (), type_, next(_serial)
        self.name, self.bounds, self.users, self.polynomial = name, bounds, {}, None
        self.contents: NDArray[Any] | None = None  # of a small table among the parameters, which the caller tests
        self.rank = self.id + _ENTRY_RANK if entry else self.id
        self.order = self.rank, 0, _checksum(name), self.id

    def __repr__(self) -> str:
        return f"{self.name}#{self.id}"

    def fresh(self, type_: Type | None = None) -> Var:
        return Var(self.type if type_ is None else type_, self.name, self.bounds)


_constants: WeakValueDictionary[object, Const] = WeakValueDictionary()


def const(value: Constant, type_: Scalar = I64) -> Const:
    if type_ is I64 and type(value) is int and -(2**63) <= value < 2**63:
        return _constant(value, type_)
    if not type_.is_float:
        return _constant(bool(value) if type_ is BOOL else type_.wrap(int(value)), type_)
    rounded = float(value) if type_ is F64 else ops.evaluate("cast", type_, [F64], [float(value)])
    return _constant(struct.pack("d", rounded), type_)  # by its bits, since 0.0 == -0.0 and a NaN equals nothing


@functools.lru_cache(maxsize=4096)
def _constant(key: Constant | bytes, type_: Scalar, op: str = "const") -> Const:
    value = struct.unpack("d", key)[0] if isinstance(key, bytes) else key
    return _constants.setdefault((key, type_, op), Const(value, type_, op))


TRUE, FALSE = const(True, BOOL), const(False, BOOL)
ZERO, ONE = const(0), const(1)


def undefined(type_: Scalar) -> Const:
    """A value that is never used on the path that produces it. It reads as zero."""
    return _constant(bytes(8) if type_.is_float else const(0, type_).value, type_, "undefined")


def value_of(node: Node) -> Constant | None:
    return node.value if isinstance(node, Const) else None


def intern(op: str, args: tuple[Node, ...], type_: Scalar) -> Node:
    """The one node with this operation and these operands, with no folding."""
    table = max(args, key=order).users
    key = (op, type_, *args)
    node = table.get(key)
    if node is None:
        node = table[key] = Node(op, args, type_)
    return node


order = operator.attrgetter("order")


def operands_first(roots: Iterable[Node], seen: set[Node] | None = None) -> Iterator[Node]:
    """Each node under `roots` that is not in `seen`, after its operands. `seen` is kept up to date."""
    seen = set() if seen is None else seen
    path: list[Node] = []
    pending: list[Iterator[Node]] = [iter(list(roots))]
    while pending:
        for node in pending[-1]:
            if node not in seen:
                seen.add(node)
                if node.args:
                    path.append(node)
                    pending.append(iter(node.args))
                    break
                yield node
        else:
            pending.pop()
            if path:
                yield path.pop()


def variables_in(roots: Iterable[Node], seen: set[Node] | None = None) -> list[Var]:
    """In the order of `operands_first`, which takes twice as long."""
    seen = set() if seen is None else seen
    found, stack = [], list(roots)[::-1]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            if node.args:
                stack += node.args[::-1]
            elif type(node) is Var:
                found.append(node)
    return found


def is_collection(node: Node) -> bool:
    return isinstance(node.type, ArrayType | RegionType)


def is_region(node: Node) -> bool:
    return isinstance(node.type, RegionType)


def is_scalar(node: Node) -> bool:
    return isinstance(node.type, Scalar)


def holds_floats(node: Node) -> bool:
    element = node.type.element if isinstance(node.type, ArrayType) else node.type
    return isinstance(element, Scalar) and element.is_float


def sizes_in(node: Node) -> tuple[Node, ...]:
    """The nodes that the type of `node` mentions."""
    return node.type.shape + node.type.strides if isinstance(node.type, ArrayType) else ()
