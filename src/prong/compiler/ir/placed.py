"""The statements that only `gcm` makes: after it, arrays are buffers and every node has a place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from prong.compiler.ir.nodes import Node
from prong.compiler.ir.statements import Definition, Statement


@dataclass(eq=False)
class Let(Statement):
    """The place where a node is computed."""

    node: Node

    @property
    def operands(self) -> Sequence[Node]:
        return self.node.args


@dataclass(eq=False)
class Load(Definition):
    pointer: Node
    offset: Node  # in bytes

    @property
    def operands(self) -> Sequence[Node]:
        return (self.pointer, self.offset)


@dataclass(eq=False)
class Store(Statement):
    pointer: Node
    offset: Node
    value: Node

    @property
    def operands(self) -> Sequence[Node]:
        return (self.pointer, self.offset, self.value)
