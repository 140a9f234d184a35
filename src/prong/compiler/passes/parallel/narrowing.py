"""On lanes, carry each int64 round its loop in the narrowest type that holds it, so that more lanes share a register.

    before                                   after
    fork i < n, on lanes:                    fork i < n, on lanes:
        c = fork k < m: c + (a[k] < b[i])        c = i64(fork k < m: i32(i64(c) + (a[k] < b[i])))

The vectorizer narrows the operations between. This hides reductions from their analysis, so it comes after the last
pass that asks.
"""

from dataclasses import replace

from prong.compiler.analysis.growth import carried_interval
from prong.compiler.analysis.intervals import narrowest_holding
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Fork, Loop
from prong.compiler.ir.monoids import COMMUTATIVE
from prong.compiler.ir.nodes import Var, sizes_in, variables_in
from prong.compiler.ir.queries import is_on_gpu, walk
from prong.compiler.ir.statements import Bind, Statement
from prong.compiler.ir.types import I64
from prong.compiler.passes.cleanup.simplify import builder_for


def narrow_carries(function: Function) -> None:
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
