"""Turn nodes over a function's parameters into a Python function, for the tests and sizes that a call needs first.

Integers wrap in a condition, as they do in compiled code. In a size they do not, so that an absurd one is seen to be.
"""

from collections.abc import Callable, Sequence
from typing import Any

from prong.abi import formulas
from prong.compiler.ir.nodes import Const, Node, operands_first
from prong.compiler.ir.types import BOOL, F64, I64

_TEMPLATES = {
    "add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}", "neg": "-{0}", "abs": "abs({0})",
    "eq": "{0} == {1}", "ne": "{0} != {1}", "lt": "{0} < {1}", "le": "{0} <= {1}",
    "and": "{0} & {1}", "or": "{0} | {1}", "select": "{1} if {0} else {2}",
}  # fmt: skip
_ROUNDINGS = {"floor": "math.floor", "ceil": "math.ceil", "trunc": "math.trunc", "rint": "round"}
_INTEGER_TEMPLATES = {
    "floordiv": "{1} and {0} // {1}", "mod": "{1} and {0} % {1}",
    "min": "{0} if {0} < {1} else {1}", "max": "{0} if {0} > {1} else {1}",
}  # fmt: skip
_FLOAT_TEMPLATES = {
    "div": "{0} / {1} if {1} else {0} * math.copysign(math.inf, {1})",
    **{op: f"math.copysign({how}({{0}}), {{0}}) if math.isfinite({{0}}) else {{0}}" for op, how in _ROUNDINGS.items()},
}
_TO_INTEGER = f"int({{0}}) if abs({{0}}) < {2.0**63} else out_of_range({{0}})"
_MAY_WRAP = ("add", "sub", "mul", "neg", "abs", "floordiv")


def _template(node: Node) -> str | None:
    if node.op == "cast":
        source = node.args[0].scalar
        if node.type is I64 and source is F64:
            return _TO_INTEGER
        widens = node.type is I64 and not source.is_float and source.limits[1] <= I64.limits[1]
        return "int({0})" if widens else "float({0})" if node.type is F64 else None
    if node.type is BOOL:
        return "not {0}" if node.op == "not" else _TEMPLATES.get(node.op)
    if node.type is I64:
        return _TEMPLATES.get(node.op) or _INTEGER_TEMPLATES.get(node.op)
    return _TEMPLATES.get(node.op) or _FLOAT_TEMPLATES.get(node.op) if node.type is F64 else None


def can_evaluate(root: Node) -> bool:
    return root.is_known_at_entry and all(_template(node) for node in operands_first([root]) if node.args)


def evaluator(params: Sequence[Node], roots: Sequence[Node]) -> Callable[..., tuple[Any, ...]]:
    """A function from the values of `params` to those of `roots`."""
    return formulas.defined(evaluator_text(params, roots))


def evaluator_text(params: Sequence[Node], roots: Sequence[Node]) -> str:
    names = {param: f"p{number}" for number, param in enumerate(params)}
    lines = [f"def {formulas.NAME}({', '.join(names.values())}):"]

    def compute(root: Node, known: dict[Node, str]) -> str:
        for node in operands_first([root], set(known)):
            if isinstance(node, Const):
                known[node] = f"float('{node.value}')" if node.scalar.is_float else f"({node.value})"
                continue
            template = _template(node)
            assert template is not None, node
            if root.type is BOOL and node.type is I64 and node.op in _MAY_WRAP:
                template = f"(({template}) + {2**63}) % {2**64} - {2**63}"
            known[node] = f"v{len(lines)}"
            lines.append(f"    {known[node]} = {template.format(*(known[arg] for arg in node.args))}")
        return known[root]

    in_conditions, in_sizes = dict(names), dict(names)
    results = [compute(root, in_conditions if root.type is BOOL else in_sizes) for root in roots]
    return "\n".join([*lines, f"    return ({''.join(result + ', ' for result in results)})"])
