"""Statements: what has a position. Control is structured, so every construct has one entry and one exit.

An array is a value. A statement that *consumes* one (a write, a loop that carries it, a branch that yields it) makes a
successor with the same identity. Using the old value afterwards is legal, and `gcm` makes it work. A write to a
successor of an argument is seen by the caller.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from prong.compiler.ir.nodes import ArrayType, Node, Var, is_collection, is_scalar
from prong.compiler.ir.operations import OPERATIONS, Operation, for_attributes
from prong.compiler.ir.types import HOST, PointerType
from prong.errors import NOWHERE, Span


@dataclass(eq=False, kw_only=True)
class Statement:
    span: Span = NOWHERE
    mem_in: tuple[Var, ...] = ()  # memory tokens, from `add-mem` on
    mem_out: tuple[Var, ...] = ()

    @property
    def operands(self) -> Sequence[Node]:
        """What it uses before its blocks run."""
        return ()

    @property
    def results(self) -> Sequence[Var]:
        return ()

    @property
    def params(self) -> Sequence[Var]:
        """What it defines for its blocks."""
        return ()

    @property
    def blocks(self) -> Sequence[Block]:
        return ()

    @property
    def consumes(self) -> Sequence[Node]:
        """The arrays, among its operands, that it may update in place."""
        return ()

    @property
    def yields(self) -> Sequence[Node]:
        """What it uses at the ends of its blocks."""
        return ()


Block = list[Statement]


@dataclass(eq=False)
class Definition(Statement):
    """A statement with one result."""

    result: Var

    @property
    def results(self) -> Sequence[Var]:
        return (self.result,)


@dataclass(eq=False)
class Alloc(Definition):
    """A new C-ordered array with unspecified elements, or an empty region."""

    @property
    def operands(self) -> Sequence[Node]:
        return self.result.type.shape if isinstance(self.result.type, ArrayType) else ()


@dataclass(eq=False)
class Read(Definition):
    """One element. The index is in range wherever the statement stands: checks are separate."""

    array: Node
    index: tuple[Node, ...]

    @property
    def operands(self) -> Sequence[Node]:
        return (self.array, *self.index)


@dataclass(eq=False)
class Write(Definition):
    """`array` with one element replaced."""

    array: Node
    index: tuple[Node, ...]
    value: Node

    @property
    def operands(self) -> Sequence[Node]:
        return (self.array, *self.index, self.value)

    @property
    def consumes(self) -> Sequence[Node]:
        return (self.array,)


@dataclass(eq=False)
class Bind(Definition):
    """Another name for a value. It lets an edit replace a statement without touching its users."""

    value: Node

    @property
    def operands(self) -> Sequence[Node]:
        return (self.value,)

    @property
    def consumes(self) -> Sequence[Node]:
        return (self.value,) if is_collection(self.value) else ()


@dataclass(frozen=True)
class Failure:
    """What a failed check raises. `message` is a template of `abi/messages` for its values, or None for none."""

    error: type[BaseException]
    message: str | None
    verbatim: bool = False  # the program raises or catches it, so arrays must then hold just what Python leaves


OVERFLOW = Failure(OverflowError, "a Python int does not fit in the 64 bits that compiled code gives it")
OUT_OF_MEMORY = Failure(MemoryError, "Unable to allocate {} bytes for an array")


@dataclass(eq=False)
class Check(Statement):
    """Abandon the call unless the condition holds."""

    condition: Node
    failure: Failure
    values: tuple[Node, ...] = ()

    @property
    def operands(self) -> Sequence[Node]:
        return (self.condition, *self.values)


@dataclass(eq=False)
class Call(Statement):
    """One of `OPERATIONS`."""

    outputs: tuple[Var, ...]
    callee: str
    arguments: tuple[Node, ...]
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def operation(self) -> Operation:
        operation = OPERATIONS[self.callee]
        if "updates" not in operation.attributes:
            return operation
        values = self.arguments + (self.outputs if self.callee == "call" else ())
        arrays, attributes = sum(not is_scalar(value) for value in values), self.attributes
        return for_attributes(self.callee, attributes.get("routine"), attributes.get("updates", 0), arrays)

    def named(self, names: str) -> list[Node]:
        """The operands that the table calls so."""
        return [self.arguments[self.operation.positions[name]] for name in names.split()]

    @property
    def device(self) -> str:
        """Whose memory it makes or frees, or where it multiplies."""
        spaces = (output.type.space for output in self.outputs if isinstance(output.type, PointerType))
        return str(self.attributes.get("device", next(spaces, HOST)))

    @property
    def operands(self) -> Sequence[Node]:
        return self.arguments

    @property
    def results(self) -> Sequence[Var]:
        return self.outputs

    @property
    def consumes(self) -> Sequence[Node]:
        return [*filter(is_collection, self.arguments[: None if self.operation.takes_all else self.operation.updates])]


@dataclass(eq=False)
class Merge:
    result: Var
    if_true: Node
    if_false: Node


@dataclass(eq=False)
class If(Statement):
    condition: Node
    then: Block
    otherwise: Block
    merges: list[Merge]

    @property
    def operands(self) -> Sequence[Node]:
        return (self.condition,)

    @property
    def results(self) -> Sequence[Var]:
        return [merge.result for merge in self.merges]

    @property
    def blocks(self) -> Sequence[Block]:
        return (self.then, self.otherwise)

    @property
    def yields(self) -> Sequence[Node]:
        return [value for merge in self.merges for value in (merge.if_true, merge.if_false)]

    @property
    def arms(self) -> Sequence[tuple[Node, Block, list[Node]]]:
        """For each side: what holds there, its block and its yields."""
        return (
            (self.condition, self.then, [merge.if_true for merge in self.merges]),
            (~self.condition, self.otherwise, [merge.if_false for merge in self.merges]),
        )


@dataclass(eq=False)
class Cooperate(If):
    """Lanes with equal keys run `then` as one, with the keys in `shared`, if all lanes are here. Else `otherwise` runs.

    The program promises that both give the same, and neither writes to an array from outside. `condition` is a variable
    of its own that nothing else uses, so to most passes this is a branch that cannot be decided.
    """

    keys: tuple[Node, ...]
    shared: tuple[Var, ...]
    name: str

    @property
    def operands(self) -> Sequence[Node]:
        return self.keys

    @property
    def params(self) -> Sequence[Var]:
        assert isinstance(self.condition, Var)
        return (self.condition, *self.shared)
