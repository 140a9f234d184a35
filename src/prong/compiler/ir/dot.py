"""Draw a function for Graphviz: a box for each branch and loop, an ellipse for each node, dashes for memory order."""

from collections.abc import Iterable

from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import Const, Node, operands_first
from prong.compiler.ir.placed import Let
from prong.compiler.ir.statements import Block, Call, Statement
from prong.compiler.ir.types import MemType


def draw(function: Function) -> str:
    drawing = _Drawing()
    for member in function.with_callees:
        for param in member.inputs:
            drawing.sources[param] = drawing.vertex(param.name or "mem", "shape=invhouse")
        drawing.block(member.body)
        end = drawing.vertex("return" + f" from {member.name}" * member.is_callee, "shape=house")
        drawing.edges([*member.returns, *member.mem_out], end)
    return "\n".join([f"digraph {_quoted(function.name)} {{", *drawing.lines, *drawing.arrows, "}", ""])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") + '"'


def _title(statement: Statement) -> str:
    if isinstance(statement, Fork):
        marks = (dim.name + " threads" * dim.parallel + f" x{dim.lanes}" * (dim.lanes > 1) for dim in statement.dims)
        return f"fork {', '.join(marks)}"
    if isinstance(statement, While):
        return statement.name
    return statement.callee if isinstance(statement, Call) else type(statement).__name__.lower()


class _Drawing:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.arrows: list[str] = []
        self.sources: dict[Node, str] = {}

    def vertex(self, label: str, style: str) -> str:
        self.lines.append(f"  n{len(self.lines)} [label={_quoted(label)}, {style}];")
        return f"n{len(self.lines) - 1}"

    def edges(self, nodes: Iterable[Node], target: str) -> None:
        for node in nodes:
            self._add(node)
            source = self.vertex(str(node.value), "shape=plain") if isinstance(node, Const) else self.sources[node]
            self.arrows.append(f"  {source} -> {target}{' [style=dashed]' * isinstance(node.type, MemType)};")

    def _add(self, root: Node) -> None:
        for node in () if root in self.sources else operands_first([root]):
            if node.args and node not in self.sources:
                self.sources[node] = self.vertex(str(node.type) if node.op == "cast" else node.op, "shape=ellipse")
                self.edges(node.args, self.sources[node])

    def block(self, block: Block) -> None:
        for statement in block:
            if isinstance(statement, Let):
                self._add(statement.node)
                continue
            if statement.blocks:
                self.lines.append(f"  subgraph cluster{len(self.lines)} {{")
            head = tail = self.vertex(_title(statement), "shape=box")
            self.edges([*statement.operands, *statement.mem_in], head)
            self.sources.update(dict.fromkeys(statement.params, head))
            for inner in statement.blocks:
                self.block(inner)
            if statement.blocks:
                tail = self.vertex("join" if isinstance(statement, Loop) else "merge", "shape=box")
                self.edges(statement.yields, tail)
                self.lines.append("  }")
                self.arrows.append(f"  {head} -> {tail} [style=bold];")
            self.sources.update(dict.fromkeys([*statement.results, *statement.mem_out], tail))
