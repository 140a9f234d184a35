"""What usually holds, by the form of a node. It only chooses which test comes first, so a wrong guess is just slow."""

import math
from collections.abc import Callable

from prong.compiler.ir import fold
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import Node, operands_first, value_of
from prong.compiler.ir.placed import Let
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Check
from prong.compiler.ir.types import I64

_TALLEST_INDEX = 40


def usual_reason(condition: Node) -> Node | None:
    """Of the reasons for which a check may pass, the one for which it nearly always does."""
    if condition.op != "or":
        return None
    for side in condition.args:
        is_in_range = side.op == "not" and side.args[0].op.endswith("_overflows")
        if is_in_range or (side.op == "ne" and value_of(side.args[1]) in (0, math.inf, I64.limits[0])):
            return side
    return next((reason for side in condition.args if (reason := usual_reason(side)) is not None), None)


def usually_needed(loop: Loop) -> set[Node]:
    """The nodes that it uses while its checks pass for their usual reasons."""
    roots: list[Node] = []
    for statement in walk([loop]):
        if isinstance(statement, Check):
            roots.append(statement.condition if (reason := usual_reason(statement.condition)) is None else reason)
        elif not isinstance(statement, Let):
            roots += (*statement.operands, *statement.yields)
    return {*operands_first(roots)}


def usual_index(node: Node, is_varying: Callable[[Node], bool]) -> Node:
    """Away from the edges, where it would count from the back, wrap round or be clamped."""
    if node.type is not I64 or not node.args or node.height > _TALLEST_INDEX:
        return node
    if node.op == "select" and node.args[0].op == "lt" and not is_varying(node.args[1] - node.args[2]):
        return usual_index(node.args[2], is_varying)
    moving = [arg for arg in node.args if is_varying(arg)]
    if node.op in ("mod", "min", "max") and len(moving) == 1 and (node.op != "mod" or moving[0] is node.args[0]):
        return usual_index(moving[0], is_varying)
    if node.op in ("add", "sub", "mul"):
        return fold.remake(node, [usual_index(arg, is_varying) for arg in node.args])
    return node
