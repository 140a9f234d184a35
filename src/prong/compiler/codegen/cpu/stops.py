"""The test with which the body of a `while` ends it, as a `break` or a condition that reads memory does."""

from collections.abc import Sequence
from typing import NamedTuple

from prong.compiler.ir import fold
from prong.compiler.ir.loops import Carry, While
from prong.compiler.ir.nodes import FALSE, TRUE, Node, variables_in


class Stop(NamedTuple):
    goes_on: Node
    if_on: list[Node]  # the next values
    if_not: list[Node]


def ends_unless(loop: While, goes_on: Node) -> bool:
    """Whether the loop surely ends where this is false."""
    tested = set(variables_in([loop.condition]))
    nexts: dict[Node, Node] = {
        c.param: fold.substitute(c.next, {goes_on: FALSE}) for c in loop.carries if c.param in tested
    }
    return fold.substitute(loop.condition, nexts) == FALSE


def stop_of(loop: While, carries: Sequence[Carry]) -> Stop | None:
    """If some next value is selected by it."""
    for test in dict.fromkeys(carry.next.args[0] for carry in carries if carry.next.op == "select"):
        if ends_unless(loop, test):
            return Stop(test, *([_given(carry.next, test, truth) for carry in carries] for truth in (True, False)))
    return None


def _given(node: Node, test: Node, truth: bool) -> Node:
    if node.op == "select" and node.args[0] is test:
        return node.args[1 if truth else 2]
    return node if node is not test and node is not ~test else TRUE if (node is test) == truth else FALSE
