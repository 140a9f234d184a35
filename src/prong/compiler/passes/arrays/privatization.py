"""Give each iteration its own copy of a scratch array, so that reusing it no longer ties the iterations together.

    before                                   after
    t = alloc m                              fork i < n:
    fork i < n, carrying t:                      t = alloc m
        fork k < m: write t[k], f(i, k)          fork k < m: write t[k], f(i, k)
        ... read t[j]                            ... read t[j]

Legal when nothing outside the loop reads the array, and the first thing that each iteration does with it is to
overwrite every element that it goes on to read.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product, takewhile

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import Access, accesses_in, accesses_to, array_name, assume_guards
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Dim, Fork
from prong.compiler.ir.nodes import Node, const, is_collection
from prong.compiler.ir.queries import defined_in


def blocker_of_privatizing(fork: Fork, carry: Carry, facts: Facts) -> str | None:
    """What can be seen from the loop alone. `is_needed_outside` is the rest."""
    own, name = accesses_to(carry, accesses_in(fork.body), Buffers([fork])), array_name(carry.param)
    if own is None:
        return f"`{name}` may become another array"
    if not own or any(access.index is None or access.array is carry.init for access in own):
        return f"`{name}` is not used element by element"
    limits, inside = _overwritten(own), defined_in([fork])
    if limits is None or any(depends_on(limit, inside) for limit in limits):
        return f"an iteration does not start by overwriting `{name}`"
    for access in (access for access in own if not access.is_write):
        with facts.scope():
            assume_guards(facts, (*fork.dims, *access.guards))
            sides = zip(access.index or (), limits, carry.param.array.shape, strict=True)
            is_covered = all(facts.proves(extent <= limit) or facts.proves(at < limit) for at, limit, extent in sides)
        if not is_covered or access.array is carry.param or any(dim in access.guards for dim in own[0].guards[:1]):
            return f"line {access.statement.span.line} may read an element of `{name}` that an earlier iteration wrote"
    return None


def _overwritten(accesses: Sequence[Access]) -> list[Node] | None:
    """The shape of the corner that the first nest fills. It may write a short axis, as of complex parts, one by one."""
    guards = accesses[0].guards
    places = [a.index or () for a in takewhile(lambda access: access.is_write and access.guards == guards, accesses)]
    extents: dict[Node, Node] = {dim.index: dim.extent for dim in guards if isinstance(dim, Dim)}
    looped = [at for at in places[0] if at in extents] if places else []
    if not places or not len(looped) == len({*looped}) == len(guards):
        return None
    axes = [[own[0]] if own[0] in extents else [*map(const, range(len({*own})))] for own in zip(*places, strict=True)]
    return [extents.get(axis[0], const(len(axis))) for axis in axes] if {*product(*axes)} <= {*places} else None


def is_needed_outside(function: Function, fork: Fork, carry: Carry) -> bool:
    buffers = Buffers(function.body)
    family, inside = buffers.family(carry.param), {access.statement for access in accesses_in(fork.body)}
    visible = [value for value in (*function.params, *function.returns) if is_collection(value)]
    others = [a.array for a in accesses_in(function.body) if a.statement not in inside and not (a.is_write and a.index)]
    return any(buffers.family(value) is family for value in (*visible, *others))


def privatize(rewriter: Rewriter, fork: Fork, private: Carry) -> list[Node]:
    builder, shared = rewriter.builder, [carry for carry in fork.carries if carry is not private]
    position, type_ = fork.carries.index(private), private.init.array

    def body(at: Index, values: list[Node]) -> list[Node]:
        scratch = builder.alloc(type_.element, type_.shape, private.param.name)
        nexts = rewriter.iteration(fork, at, [*values[:position], scratch, *values[position:]])
        return nexts[:position] + nexts[position + 1 :]

    results = builder.fork_like(replace(fork, carries=shared), fork.dim, [carry.init for carry in shared], body)
    return [*results[:position], private.init, *results[position:]]
