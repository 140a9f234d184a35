"""Walks over statements, and the questions that one walk answers. Those that need more are in `analysis`."""

from collections.abc import Iterable, Iterator
from typing import TypeGuard

from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import FALSE, Node
from prong.compiler.ir.statements import Block, Call, Check, Cooperate, If, Statement
from prong.compiler.ir.types import CUDA


def always_fails(block: Block) -> bool:
    return any(isinstance(statement, Check) and statement.condition == FALSE for statement in block)


def may_fail(statement: Statement) -> bool:
    return isinstance(statement, Check) or (isinstance(statement, Call) and statement.operation.may_fail)


def is_ufunc(statement: Statement) -> TypeGuard[Call]:
    """Whether it is a pure function of scalars that another library computes."""
    return isinstance(statement, Call) and statement.callee == "ufunc"


def is_marked(statement: Statement) -> bool:
    """Whether it is a fork on threads or lanes."""
    return isinstance(statement, Fork) and any(dim.parallel or dim.lanes > 1 for dim in statement.dims)


def is_on_gpu(statement: Statement) -> TypeGuard[Fork]:
    """Whether it is a fork that runs there, with all that is inside it. The outermost such is a kernel."""
    return isinstance(statement, Fork) and statement.dims[0].device == CUDA


def holds_cooperation(statement: Statement) -> bool:
    return any(isinstance(inner, Cooperate) for inner in walk([statement]))


def runs_at_once(statement: Statement) -> bool:
    """Whether it is a fork on threads or lanes, or one that may be put there with no further proof."""
    return isinstance(statement, Fork) and (statement.independent or is_marked(statement))


def walk(block: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement in program order, each before those inside it."""
    stack = list(block)[::-1]
    while stack:
        statement = stack.pop()
        yield statement
        if isinstance(statement, Loop):
            stack += statement.body[::-1]
        elif isinstance(statement, If):
            stack += (statement.then + statement.otherwise)[::-1]


def loops_in(block: Block) -> list[Loop]:
    """The outermost ones."""
    found: list[Loop] = []
    for statement in block:
        if isinstance(statement, Loop):
            found.append(statement)
        else:
            found += [loop for inner in statement.blocks for loop in loops_in(inner)]
    return found


def defined_in(block: Iterable[Statement]) -> set[Node]:
    """The variables that these statements, and those inside them, define."""
    found: set[Node] = set()
    for statement in walk(block):
        found.update(statement.results, statement.mem_out, statement.params)
    return found


def used_in(block: Iterable[Statement]) -> list[Node]:
    """The operands and yields of these statements and those inside them."""
    return [node for statement in walk(block) for node in (*statement.operands, *statement.yields)]
