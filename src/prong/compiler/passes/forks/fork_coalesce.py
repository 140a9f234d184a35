"""Join perfectly nested forks into one fork of several dimensions.

    before                                   after
    fork i < n:                              fork i < n, j < m:
        fork j < m:                              body
            body

Legal when the inner fork is the whole body, passes on all that the outer one carries, and has an extent that does not
depend on the outer index. The iterations keep their order. Reads between the two loops move into the body.
"""

from collections.abc import Callable
from dataclasses import replace

from prong.compiler.builder.builder import depends_on
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node, sizes_in, variables_in
from prong.compiler.ir.queries import defined_in, used_in, walk
from prong.compiler.ir.statements import Bind, Read


def inner_fork(outer: Fork) -> Fork | None:
    """The fork that is all of `outer`'s body, but for reads of arrays that the nest does not write."""
    before = [statement for statement in outer.body if not isinstance(statement, Bind)]
    inner = before.pop() if before else None
    if not isinstance(inner, Fork) or not all(isinstance(s, Read) and s.array not in outer.params for s in before):
        return None
    bound: dict[Node, Node] = {s.result: s.value for s in outer.body if isinstance(s, Bind)}

    def origin(node: Node) -> Node:
        return origin(bound[node]) if node in bound else node

    passes_through = {(c.param, origin(c.next)) for c in outer.carries} == {(c.init, c.result) for c in inner.carries}
    used = [*used_in(inner.body), *inner.yields, *(dim.extent for dim in inner.dims)]
    uses = variables_in([*used, *(at for s in before if isinstance(s, Read) for at in s.index)])
    is_direct = {carry.param for carry in outer.carries}.isdisjoint(uses) and bound.keys().isdisjoint(uses)
    return inner if passes_through and is_direct and len(outer.carries) == len(inner.carries) else None


def blocker_of_coalescing(outer: Fork) -> str | None:
    inner = inner_fork(outer)
    if inner is None:
        return "the outer loop does more than run the inner one"
    if any(depends_on(dim.extent, defined_in([outer])) for dim in inner.dims):
        return "the extent of the inner loop changes from one iteration of the outer one to the next"
    if any(depends_on(size, defined_in([outer])) for param in outer.params for size in sizes_in(param)):
        return "an array changes its shape or layout from one iteration to the next"
    return None


def coalesced(outer: Fork) -> Fork:
    """A fork that shares the inner one's statements. `outer` is left as it is."""
    inner = inner_fork(outer)
    assert inner is not None
    by_init = {carry.init: carry for carry in inner.carries}
    return replace(
        outer,
        carries=[replace(by_init[carry.param], init=carry.init, result=carry.result) for carry in outer.carries],
        body=[*(statement for statement in outer.body if isinstance(statement, Read)), *inner.body],
        dims=outer.dims + inner.dims,
        independent=outer.independent and inner.independent,
        reorders=outer.reorders and inner.reorders,
        pairwise=outer.pairwise or inner.pairwise,
    )


def coalesce_forks(function: Function, may_join: Callable[[Fork], bool] = lambda _: True) -> None:
    for fork in [statement for statement in walk(function.body) if isinstance(statement, Fork)][::-1]:
        if may_join(fork) and not blocker_of_coalescing(fork) and may_join(joined := coalesced(fork)):
            vars(fork).update(vars(joined))
            function.rewrites["fork-coalesce"] += 1
