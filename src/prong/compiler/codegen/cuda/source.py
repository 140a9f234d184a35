"""Write C++: indented lines, and names for the IR's values."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from prong.compiler.codegen.cuda import expressions
from prong.compiler.ir.nodes import Const, Node


class CppWriter:
    """The body of one kernel. No text of the user's gets into it."""

    def __init__(self, capture: Callable[[Node], str | None]) -> None:
        """`capture` gives the name of a value that comes from the host, if it can."""
        self.lines: list[str] = []
        self._capture, self._depth = capture, 1
        self._names: dict[Node, str] = {}
        self._serial = itertools.count()
        self.declares_first = False  # all variables at the top, so that they outlive the braces that set them

    def line(self, text: str) -> None:
        self.lines += ["  " * self._depth + text] * bool(text)

    def name(self, stem: str = "v") -> str:
        return f"{stem}{next(self._serial)}"

    @contextmanager
    def braces(self, header: str = "", forgets: bool = True) -> Iterator[None]:
        self.line(f"{header} {{".lstrip())
        self._depth, known = self._depth + 1, dict(self._names)
        yield
        self._depth, self._names = self._depth - 1, known if forgets else self._names
        self.line("}")

    def bind(self, node: Node, name: str) -> str:
        self._names[node] = name
        return name

    def variable(self, type_name: str, text: str) -> str:
        name = self.name()
        if self.declares_first:
            self.lines.insert(0, f"  {type_name} {name} = {{}};")
        self.line(f"{'' if self.declares_first else type_name} {name} = {text};".lstrip())
        return name

    def define(self, node: Node, text: str) -> str:
        """A variable that holds the node from here on."""
        return self.bind(node, self.variable(expressions.type_name(node), text))

    def has(self, node: Node) -> bool:
        """Whether a variable of this kernel holds it."""
        return node in self._names

    def value(self, node: Node) -> str:
        if isinstance(node, Const):
            return expressions.literal(node)
        known = self._names.get(node) or self._capture(node)
        return known or self.define(node, expressions.operation(node, self.values(node.args)))

    def values(self, nodes: Sequence[Node]) -> list[str]:
        return [self.value(node) for node in nodes]

    def assign(self, variables: Sequence[Node], nodes: Sequence[Node]) -> None:
        """All at once, as a swap needs."""
        held = [self.variable(expressions.type_name(node), self.value(node)) for node in nodes]
        for variable, name in zip(variables, held, strict=True):
            self.line(f"{self.value(variable)} = {name};")
