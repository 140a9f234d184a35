"""Turn nodes over a function's parameters into a Python function, for the tests and sizes that a call needs first.

Integers do not wrap here. That is the point for sizes; for anything else, `never_wraps` says when it cannot matter.
"""

from collections.abc import Callable, Sequence
from typing import Any

from prong.ir.nodes import Const, Node, operands_first
from prong.ir.types import BOOL, F64, I64
from prong.runtime import formulas

_TEMPLATES = {
    "add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}", "neg": "-{0}", "abs": "abs({0})",
    "eq": "{0} == {1}", "ne": "{0} != {1}", "lt": "{0} < {1}", "le": "{0} <= {1}",
    "and": "{0} & {1}", "or": "{0} | {1}", "select": "{1} if {0} else {2}",
}  # fmt: skip
_INTEGER_TEMPLATES = {
    "floordiv": "{1} and {0} // {1}", "mod": "{1} and {0} % {1}",
    "min": "{0} if {0} < {1} else {1}", "max": "{0} if {0} > {1} else {1}",
}  # fmt: skip


def _template(node: Node) -> str | None:
    if node.op == "cast":
        source = node.args[0].scalar
        widens = node.type is I64 and not source.is_float and source.limits[1] <= I64.limits[1]
        return "int({0})" if widens else "float({0})" if node.type is F64 else None
    if node.type is BOOL:
        return "not {0}" if node.op == "not" else _TEMPLATES.get(node.op)
    if node.type is I64:
        return _TEMPLATES.get(node.op) or _INTEGER_TEMPLATES.get(node.op)
    return _TEMPLATES.get(node.op) if node.type is F64 else None


def can_evaluate(root: Node) -> bool:
    return root.is_known_at_entry and all(_template(node) for node in operands_first([root]) if node.args)


def evaluator(params: Sequence[Node], roots: Sequence[Node]) -> Callable[..., tuple[Any, ...]]:
    """A function from the values of `params` to those of `roots`."""
    return formulas.defined(evaluator_text(params, roots))


def evaluator_text(params: Sequence[Node], roots: Sequence[Node]) -> str:
    names = {param: f"p{number}" for number, param in enumerate(params)}
    lines = [f"def {formulas.NAME}({', '.join(names.values())}):"]
    for node in operands_first(roots, set(names)):
        if isinstance(node, Const):
            names[node] = f"float('{node.value}')" if node.scalar.is_float else f"({node.value})"
        else:
            template = _template(node)
            assert template is not None, node
            names[node] = f"v{len(lines)}"
            lines.append(f"    {names[node]} = {template.format(*(names[arg] for arg in node.args))}")
    lines.append(f"    return ({''.join(names[root] + ', ' for root in roots)})")
    return "\n".join(lines)
