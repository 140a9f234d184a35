"""Turn counted loops into forks, and counters into functions of the index.

    before                                   after
    while i < n:                             fork t < n - i0:
        out = write out[k], a[i]                 out = write out[k0 + 2 * t], a[i0 + t]
        i, k = i + 1, k + 2

A counter is an int64 that gains the same amount in every iteration. A `while` is counted if its condition compares
a counter with something fixed, and the counter cannot wrap on its way there. Afterwards, range and dependence analysis
can read the indices, and the counter no longer ties one iteration to the next.
"""

from dataclasses import replace
from typing import Any

from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import polynomial
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Dim, Fork, Loop, While
from prong.compiler.ir.nodes import Node, Var, is_collection, sizes_in, value_of
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Statement
from prong.compiler.ir.types import I64
from prong.compiler.passes.cleanup.simplify import builder_for


def forkify(function: Function) -> None:
    if any(_counters(statement) for statement in walk(function.body) if isinstance(statement, Loop)):
        _Forkifier(function).function(function)


def _counters(loop: Loop) -> dict[Carry, Node]:
    """Each with its step."""
    steps = {carry: carry.next - carry.param for carry in loop.carries if carry.param.type is I64}
    if not steps or (isinstance(loop, Fork) and len(loop.dims) > 1):
        return {}
    inside = defined_in([loop])
    sizes = {size for carry in loop.carries if is_collection(carry.param) for size in sizes_in(carry.param)}
    if any(depends_on(size, inside) for size in sizes):
        return {}
    return {carry: step for carry, step in steps.items() if not depends_on(step, inside)}


class _Forkifier(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(builder_for(function))
        self._function = function

    def statement(self, statement: Statement) -> None:
        counters = _counters(statement) if isinstance(statement, Loop) else {}
        if isinstance(statement, Fork) and counters:
            dim = statement.dim
            self._count(statement, counters, replace(dim, index=dim.index.fresh(), extent=self.node(dim.extent)))
        elif isinstance(statement, While) and (trips := self._trips(statement, counters)) is not None:
            self._count(statement, counters, Dim(Var(I64, "trip"), trips, statement.name, role=statement.role))
        else:
            super().statement(statement)

    def _trips(self, loop: While, counters: dict[Carry, Node]) -> Node | None:
        if loop.condition.op not in ("lt", "le") or loop.condition.args[0].type is not I64:
            return None
        facts, inside = self.builder.facts, defined_in([loop])
        for side, sign in ((0, 1), (1, -1)):
            moving, fixed = loop.condition.args[side], loop.condition.args[1 - side]
            for carry, step in counters.items():
                stride = (value_of(step) or 0) * sign
                offset = (polynomial.of(moving) - polynomial.of(carry.param)).value
                if not 0 < stride < 2**31 or offset is None or depends_on(fixed, inside):
                    continue
                start, limit = self.node(carry.init) + offset, self.node(fixed)
                if all(facts.is_moderate(facts.exact(node)) for node in (start, limit)):
                    distance = (limit - start) * sign + (loop.condition.op == "le")
                    return distance if stride == 1 else (distance + (int(stride) - 1)) // int(stride)
        return None

    def _count(self, loop: Loop, counters: dict[Carry, Node], dim: Dim) -> None:
        self._function.rewrites["forkify"] += 1
        others = [carry for carry in loop.carries if carry not in counters]
        starts = {carry: (self.node(carry.init), self.node(step)) for carry, step in counters.items()}

        def state(trip: Node, values: list[Node]) -> list[Node]:
            known = {
                **dict(zip(others, values, strict=True)),
                **{c: start + trip * step for c, (start, step) in starts.items()},
            }
            return [known[carry] for carry in loop.carries]

        def body(index: Index, values: list[Node]) -> list[Node]:
            nexts = self.iteration(loop, index if isinstance(loop, Fork) else (), state(index[0], values))
            return [value for carry, value in zip(loop.carries, nexts, strict=True) if carry not in counters]

        flags: dict[str, Any] = {"reorders": loop.reorders}
        if isinstance(loop, Fork):
            flags.update(independent=loop.independent, pairwise=loop.pairwise)
        inits, reductions = self.nodes(carry.init for carry in others), [carry.reduction for carry in others]
        results = self.builder.fork([dim], inits, body, reductions, **flags)
        self.bind(loop.results, state(self.builder.facts.refine(dim.extent.max(0)), results))
