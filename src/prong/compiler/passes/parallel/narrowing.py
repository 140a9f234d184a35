"""On lanes, carry each int64 round its loop in the narrowest type that holds it, so that more lanes share a register.

    before                                   after
    fork i < n, on lanes:                    fork i < n, on lanes:
        c = fork k < m: c + (a[k] < b[i])        c = i64(fork k < m: i32(i64(c) + (a[k] < b[i])))

A sum of small terms that may be too long for that is made in blocks, each of which is added to the int64.

The vectorizer narrows the operations between. This hides reductions from their analysis, so it comes after the last
pass that asks.
"""

from dataclasses import replace

from prong.compiler.analysis.growth import carried_interval, growth_in_an_iteration
from prong.compiler.analysis.intervals import narrowest_holding
from prong.compiler.analysis.reductions import monoid_of
from prong.compiler.builder.builder import Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Fork, Loop, Role
from prong.compiler.ir.monoids import COMMUTATIVE
from prong.compiler.ir.nodes import ZERO, Node, Var, sizes_in, variables_in
from prong.compiler.ir.queries import is_on_gpu, loops_in, walk
from prong.compiler.ir.statements import Bind, Statement
from prong.compiler.ir.types import I64
from prong.compiler.passes.cleanup.simplify import builder_for

_BLOCK = 2**15  # terms of at most 16 bits, whose sum has at most 32


def narrow_carries(function: Function) -> None:
    if sums := _long_sums(function):
        _Blocker(function, sums).function(function)
    narrow: dict[Carry, Var] = {}
    for top in walk(function.body):
        if isinstance(top, Fork) and top.dim.lanes > 1 and not is_on_gpu(top):
            for fork in (inner for inner in walk([top]) if isinstance(inner, Fork)):
                sizes = {*variables_in(size for param in fork.params for size in sizes_in(param))}
                for carry in (c for c in fork.carries if c.param.type is I64 and c.param not in sizes):
                    if fork is not top or carry.reduction in COMMUTATIVE:
                        interval = carried_interval(fork, carry)
                        if (type_ := narrowest_holding(interval)) is not I64:
                            carry.param.bounds = carry.result.bounds = interval  # for the loops that start from it
                            narrow[carry] = Var(type_, carry.param.name, interval)
    if narrow:
        function.rewrites["narrow"] += len(narrow)
        _Narrower(function, narrow).function(function)


def _long_sums(function: Function) -> set[Statement]:
    """The loops on lanes, or in one that is, that carry nothing but such sums."""

    def is_small(fork: Fork, carry: Carry) -> bool:
        if carry.param.type is not I64:
            return False
        gain, replacement = growth_in_an_iteration(fork, carry)
        is_a_sum = monoid_of(fork, carry)[0] == "add" and replacement is None
        return is_a_sum and gain is not None and max(map(abs, gain)) < 2**31 // _BLOCK

    tops = (top for top in walk(function.body) if isinstance(top, Fork) and top.dim.lanes > 1 and not is_on_gpu(top))
    forks = (fork for fork in walk(tops) if isinstance(fork, Fork) and fork.carries and not fork.dim.parallel)
    return {
        fork
        for fork in forks
        if not loops_in(fork.body) and all(is_small(fork, carry) for carry in fork.carries)
        if any(narrowest_holding(carried_interval(fork, carry)) is I64 for carry in fork.carries)
    }


class _Blocker(Rewriter):
    def __init__(self, function: Function, sums: set[Statement]) -> None:
        super().__init__(builder_for(function))
        self._sums = sums

    def statement(self, statement: Statement) -> None:
        if statement not in self._sums:
            return super().statement(statement)
        assert isinstance(statement, Fork)
        builder, dim, extent = self.builder, statement.dim, self.node(statement.dim.extent)

        def block(at: Index, totals: list[Node]) -> list[Node]:
            start = at[0] * _BLOCK
            part = replace(dim, index=dim.index.fresh(), extent=(extent - start).min(_BLOCK))
            sums = builder.fork_like(
                statement, part, [ZERO] * len(totals), lambda k, sums: self.iteration(statement, [start + k[0]], sums)
            )
            return [total + own for total, own in zip(totals, sums, strict=True)]

        inits, count = self.nodes(carry.init for carry in statement.carries), (extent - 1) // _BLOCK + 1
        totals = builder.loop([count], [f"{dim.name}.blocks"], inits, block, role=Role.REMAINDER)
        return self.bind(statement.results, totals)


class _Narrower(Rewriter):
    def __init__(self, function: Function, narrow: dict[Carry, Var]) -> None:
        super().__init__(builder_for(function))
        self._narrow = narrow

    def statement(self, statement: Statement) -> None:
        if not isinstance(statement, Loop) or self._narrow.keys().isdisjoint(statement.carries):
            return super().statement(statement)
        carries, before, after = list(statement.carries), list[Statement](), list[Statement]()
        for k, old in enumerate(carries):
            if (param := self._narrow.get(old)) is not None:
                init, next_ = (value.cast(param.scalar) for value in (old.init, old.next))
                carries[k] = Carry(init, param, next_, param.fresh(), old.reduction)
                before.append(Bind(old.param, param.cast(I64)))
                after.append(Bind(old.result, carries[k].result.cast(I64)))
        return self.block([replace(statement, carries=carries, body=before + statement.body), *after])
