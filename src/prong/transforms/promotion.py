"""Carry an element that a loop updates again and again as a scalar, so that it can become a reduction.

    before                                   after
    fork k < n:                              if n > 0:
        x = read c[i, j]                         s = read c[i, j]
        c = write c[i, j], x + a[k]              s = fork k < n: s + a[k]
                                                 c = write c[i, j], s

Legal when every access to the array in the loop is a statement of the body itself, at a fixed index, and any two of
those indices are the same or differ by a constant. The index must be in range without the loop's own checks, because
the read now comes before them. If the loop raises, the element keeps its old value, which the contract allows.
"""

from dataclasses import replace
from functools import partial

from prong.analysis.buffers import Buffers
from prong.analysis.dependence import accesses_in
from prong.analysis.ranges import Facts
from prong.construct.builder import Index, depends_on, differ_by_a_constant
from prong.construct.editor import Editor
from prong.construct.rewriter import Rewriter
from prong.ir import fold
from prong.ir.function import Function
from prong.ir.nodes import Node
from prong.ir.statements import Carry, Check, Fork, Read, Write, defined_in, sizes_in, walk
from prong.ir.types import ArrayType

_MOST_ELEMENTS = 16


Plan = dict[Carry, list[Index]]  # the elements of each array


def promote_elements(function: Function) -> bool:
    """Whether there were any."""
    editor, before = Editor(function), function.rewrites["promote"]
    for fork in list(walk(function.body))[::-1]:
        if isinstance(fork, Fork) and (plan := plan_for(fork, editor.facts_at(fork))):
            function.rewrites["promote"] += 1
            editor.replace(fork, partial(promote, fork=fork, plan=plan))
    return function.rewrites["promote"] > before


def plan_for(fork: Fork, facts: Facts) -> Plan:
    plan = _promotable(fork)
    if not plan or not any(isinstance(statement, Check) for statement in walk(fork.body)):
        return plan

    def is_in_range(index: Index, shape: Index) -> bool:
        return facts.proves(fold.all_of((at >= 0) & (at < extent) for at, extent in zip(index, shape, strict=True)))

    return {c: found for c, found in plan.items() if all(is_in_range(index, c.init.array.shape) for index in found)}


def _promotable(fork: Fork) -> Plan:
    carries = [carry for carry in fork.carries if isinstance(carry.param.type, ArrayType)]
    if fork.independent or len(fork.dims) > 1 or not any(isinstance(statement, Write) for statement in fork.body):
        return {}
    buffers, inside, plan = Buffers([fork]), defined_in([fork]), {}
    if any(depends_on(size, inside) for carry in fork.carries for size in sizes_in(carry.param)):
        return {}
    for carry in carries:
        own = [a for a in accesses_in(fork.body) if buffers.identity(a.array) is buffers.identity(carry.param)]
        current: Node = carry.param
        for access in own:
            if access.index is None or access.statement not in fork.body or access.array is not current:
                break
            current = access.statement.results[0] if access.is_write else current
        else:
            indices = list(dict.fromkeys(access.index or () for access in own))
            are_apart = all(
                differ_by_a_constant(a, b) for k, a in enumerate(indices[:_MOST_ELEMENTS]) for b in indices[:k]
            )
            is_fixed = not any(depends_on(at, inside) for index in indices for at in index)
            if current is carry.next and len(indices) <= _MOST_ELEMENTS and are_apart and is_fixed:
                plan[carry] = indices
    return plan


def promote(rewriter: Rewriter, fork: Fork, plan: Plan) -> list[Node]:
    inits = [carry.init for carry in fork.carries]
    return rewriter.builder.branch(fork.dim.extent > 0, lambda: _promoted(rewriter, fork, plan), lambda: inits)


def _promoted(rewriter: Rewriter, fork: Fork, plan: Plan) -> list[Node]:
    builder, arrays = rewriter.builder, {carry: carry.init for carry in fork.carries}
    others = [carry for carry in fork.carries if carry not in plan]
    cells = [(carry, index) for carry, indices in plan.items() for index in indices]
    written = set()

    def body(at: Index, values: list[Node]) -> list[Node]:
        held = dict(zip(cells, values[len(others) :], strict=True))
        owners: dict[Node, Carry] = {carry.param: carry for carry in plan}
        with rewriter.scope():
            rewriter.bind([fork.dim.index, *(carry.param for carry in others)], [*at, *values[: len(others)]])
            for statement in fork.body:
                if isinstance(statement, Read) and statement.array in owners:
                    rewriter.bind([statement.result], [held[owners[statement.array], statement.index]])
                elif isinstance(statement, Write) and statement.array in owners:
                    owners[statement.result] = owners[statement.array]
                    written.add(cell := (owners[statement.array], statement.index))
                    held[cell] = rewriter.node(statement.value)
                else:
                    rewriter.block([statement])
            return [*rewriter.nodes(carry.next for carry in others), *held.values()]

    starts = [*(carry.init for carry in others), *(builder.read(carry.init, index) for carry, index in cells)]
    finals = builder.fork_like(replace(fork, carries=others), fork.dim, starts, body)
    arrays.update(zip(others, finals, strict=False))
    for (carry, index), value in zip(cells, finals[len(others) :], strict=True):
        if (carry, index) in written:
            arrays[carry] = builder.write(arrays[carry], index, value)
    return list(arrays.values())
