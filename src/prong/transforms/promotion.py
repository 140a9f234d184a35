"""Carry an element that a loop updates again and again as a scalar, so that it can become a reduction.

    before                                   after
    fork k < n:                              if n > 0:
        x = read c[i, j]                         s = read c[i, j]
        c = write c[i, j], x + a[k]              s = fork k < n: s + a[k]
                                                 c = write c[i, j], s

Legal when every access to the array in the loop is a statement of the body itself, at a fixed index, and any two of those
indices are the same or differ by a constant. The index must be in range without the loop's own checks, because the read
now comes before them. If the loop raises, the element keeps its old value, which the contract allows.
"""

from dataclasses import replace

from prong.analysis.buffers import Buffers
from prong.analysis.dependence import accesses_in
from prong.construct.builder import Index, depends_on, differ_by_a_constant
from prong.construct.rewriter import Rewriter
from prong.ir import fold
from prong.ir.function import Function
from prong.ir.nodes import Node
from prong.ir.statements import Carry, Check, Fork, Read, Statement, Write, defined_in, sizes_in, walk
from prong.ir.types import ArrayType
from prong.transforms.simplify import builder_for

_MOST_ELEMENTS = 16


def promote_elements(function: Function) -> None:
    forks = (statement for statement in walk(function.body) if isinstance(statement, Fork))
    plans = {fork: plan for fork in forks if (plan := _promotable(fork))}
    if plans:
        _Promoter(function, plans).function(function)


def _promotable(fork: Fork) -> dict[Carry, list[Index]]:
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


class _Promoter(Rewriter):
    def __init__(self, function: Function, plans: dict[Fork, dict[Carry, list[Index]]]) -> None:
        super().__init__(builder_for(function))
        self._function, self._plans = function, plans

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Fork) and statement in self._plans:
            plan = {c: found for c, found in self._plans[statement].items() if self._is_in_range(statement, c, found)}
            if plan:
                self._function.rewrites["promote"] += len(plan)
                inits = self.nodes(carry.init for carry in statement.carries)
                runs = self.node(statement.dim.extent) > 0
                return self.bind(
                    statement.results,
                    self.builder.branch(runs, lambda: self._promoted(statement, plan, inits), lambda: inits),
                )
        return super().statement(statement)

    def _is_in_range(self, fork: Fork, carry: Carry, indices: list[Index]) -> bool:
        if not any(isinstance(statement, Check) for statement in walk(fork.body)):
            return True
        pairs = (
            pair
            for index in indices
            for pair in zip(self.nodes(index), self.nodes(carry.init.array.shape), strict=True)
        )
        return self.builder.facts.proves(fold.all_of((at >= 0) & (at < extent) for at, extent in pairs))

    def _promoted(self, fork: Fork, plan: dict[Carry, list[Index]], inits: list[Node]) -> list[Node]:
        builder, arrays = self.builder, dict(zip(fork.carries, inits, strict=True))
        others = [carry for carry in fork.carries if carry not in plan]
        cells = [(carry, index) for carry, indices in plan.items() for index in indices]
        written = set()

        def body(at: Index, values: list[Node]) -> list[Node]:
            held = dict(zip(cells, values[len(others) :], strict=True))
            owners: dict[Node, Carry] = {carry.param: carry for carry in plan}
            with self.scope():
                self.bind([fork.dim.index, *(carry.param for carry in others)], [*at, *values[: len(others)]])
                for statement in fork.body:
                    if isinstance(statement, Read) and statement.array in owners:
                        self.bind([statement.result], [held[owners[statement.array], statement.index]])
                    elif isinstance(statement, Write) and statement.array in owners:
                        owners[statement.result] = owners[statement.array]
                        written.add(cell := (owners[statement.array], statement.index))
                        held[cell] = self.node(statement.value)
                    else:
                        self.block([statement])
                return [*self.nodes(carry.next for carry in others), *held.values()]

        with self.scope():
            starts = [builder.read(arrays[carry], tuple(self.nodes(index))) for carry, index in cells]
            dim = replace(fork.dim, extent=self.node(fork.dim.extent))
            finals = builder.fork_like(
                replace(fork, carries=others), dim, [*(arrays[c] for c in others), *starts], body
            )
            arrays.update(zip(others, finals, strict=False))
            for (carry, index), value in zip(cells, finals[len(others) :], strict=True):
                if (carry, index) in written:
                    arrays[carry] = builder.write(arrays[carry], tuple(self.nodes(index)), value)
        return list(arrays.values())
