"""What the differentiation of one function needs of the others: rules, and the derivatives of recursive functions."""

from collections.abc import Callable, Sequence

from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import ArrayType, Node, holds_floats, is_scalar
from prong.compiler.ir.statements import Call, Failure

_REPEATS = Failure(NotImplementedError, "a recursive function cannot be differentiated by a broadcast array")


class Program:
    def __init__(
        self,
        entry: Function,
        reorders: bool,
        expand: Callable[[Function], None],
        derive: Callable[[Function, Call, str, "Program"], Function],
    ) -> None:
        """`expand` does the differentiation that a function asks for, and `derive` makes a callee's for a mode."""
        self.functions = {callee.name: callee for callee in entry.callees}
        self.reorders, self.level = reorders, 0
        self._expand, self._derive = expand, derive
        self._names: set[str] = set()

    def apply_rule(self, builder: Builder, call: Call, seeds: Sequence[Node], captured: Sequence[Node]) -> list[Node]:
        self._expand(rule := self.functions[call.attributes["rule"]])
        rewriter, span = Rewriter(builder), builder.span
        rewriter.bind(rule.params, [*seeds, *captured])
        rewriter.block(rule.body)
        builder.span = span
        return rewriter.nodes(rule.returns)

    def derived(self, call: Call, mode: str) -> str:
        """The name of the callee's derivative. While that is being made, it already has it."""
        if (name := f"{call.attributes['function']}_{mode}{self.level}") not in self._names:
            self._names.add(name)
            self._expand(callee := self.functions[call.attributes["function"]])
            self.functions[name] = made = self._derive(callee, call, mode, self)
            made.name = name
        return name


def require_plain_strides(builder: Builder, callee: Function, scalars: Sequence[Node]) -> None:
    """An adjoint has its array's strides, and is written as if its elements were apart."""
    values: dict[Node, Node] = dict(zip(filter(is_scalar, callee.params), scalars, strict=True))
    for type_ in (p.type for p in callee.params if isinstance(p.type, ArrayType) and holds_floats(p)):
        apart = fold.all_of(
            stride.ne(0) | (extent <= 1) for extent, stride in zip(type_.shape, type_.strides, strict=True)
        )
        builder.check(fold.substitute(apart, values), _REPEATS)
