"""Show the collector the addresses that a function still needs, round each call that may collect.

    before                                   after
    node = load list + 8                     node = load list + 8
    p = call refill                          outer = push_roots(node); p = call refill; pop_roots(outer)
    store node + 16, p                       store node + 16, p

It runs when everything has its place, so no other pass need know of the collector. The collector takes any word for
an address if it points into a block, and moves nothing. So the roots need only include, for each block that is used
later, one value that points into it. An address that was computed may point outside its block, as `data - 8` does, so
the roots are the variables under the live values. Of those, only the ones that came out of an object or a call count.
A caller keeps what it passes, so no parameter does.
"""

from collections.abc import Collection, Iterable

from prong.compiler.ir.callees import is_call
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import Node, Var, is_scalar, order, variables_in
from prong.compiler.ir.placed import Let, Load
from prong.compiler.ir.queries import defined_in, used_in, walk
from prong.compiler.ir.statements import Block, Call, If
from prong.compiler.ir.types import I64


def add_roots(entry: Function) -> None:
    collecting = _collecting(entry)
    for function in entry.with_callees if collecting else ():
        marker = _Marker(function, collecting)
        marker.block(function.body, marker.among(function.returns))


def _collecting(entry: Function) -> set[str]:
    """The names of the functions in which a collection may happen."""
    calls = {own.name: [s for s in walk(own.body) if isinstance(s, Call)] for own in entry.callees}
    found = {name for name, own in calls.items() if any(call.callee == "roots" for call in own)}
    while (
        more := {name for name, own in calls.items() if any(c.attributes.get("function") in found for c in own)} - found
    ):
        found |= more
    return found


def _addresses_in(function: Function) -> set[Node]:
    """The variables that may point into the object heap."""
    statements, found = list(walk(function.body)), set[Node]()
    regions = {s.outputs[0] for s in statements if isinstance(s, Call) and s.callee == "absolute"}
    flows: list[tuple[Node, list[Var]]] = []
    for statement in statements:
        if is_call(statement) or (isinstance(statement, Load) and statement.pointer in regions):
            found.update(result for result in statement.results if result.type is I64)
        elif isinstance(statement, If):
            flows += [
                (m.result, variables_in([m.if_true, m.if_false])) for m in statement.merges if m.result.type is I64
            ]
        elif isinstance(statement, Loop):
            for carry in (carry for carry in statement.carries if carry.param.type is I64):
                flows += [(carry.param, variables_in([carry.init, carry.next])), (carry.result, [carry.param])]
    while more := [target for target, sources in flows if target not in found and not found.isdisjoint(sources)]:
        found.update(more)
    return found


class _Marker:
    def __init__(self, function: Function, collecting: Collection[str]) -> None:
        self._addresses, self._collecting = _addresses_in(function), collecting

    def among(self, nodes: Iterable[Node]) -> set[Node]:
        """One that is only compared counts too, or a new object at its address would be taken for it."""
        return self._addresses.intersection(variables_in(filter(is_scalar, nodes)))

    def block(self, block: Block, live_after: set[Node]) -> set[Node]:
        """Gives what is live before it."""
        live = set(live_after)
        for position in reversed(range(len(block))):
            statement = block[position]
            live.difference_update(statement.results)
            if isinstance(statement, If):
                live = set().union(*(self.block(arm, live | self.among(yields)) for _, arm, yields in statement.arms))
            elif isinstance(statement, Loop):
                inside = [*statement.yields, *used_in(statement.body)]
                live |= self.among(inside) - defined_in([statement])
                self.block(statement.body, live | self.among(statement.yields))
            live |= set() if isinstance(statement, Let) else self.among(statement.operands)
            if is_call(statement) and statement.attributes["function"] in self._collecting and live:
                push = Call((Var(I64, "outer"),), "push_roots", tuple(sorted(live, key=order)), span=statement.span)
                block[position : position + 1] = push, statement, Call((), "pop_roots", push.outputs, span=push.span)
        return live
