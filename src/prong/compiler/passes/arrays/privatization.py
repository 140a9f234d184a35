"""Give each iteration its own copy of a scratch array, so that reusing it no longer ties the iterations together.

    before                                   after
    t = alloc m                              fork i < n:
    fork i < n, carrying t:                      t = alloc m
        fork k < m: write t[k], f(i, k)          fork k < m: write t[k], f(i, k)
        ... read t[j]                            ... read t[j]

Legal when nothing outside the loop reads the array, and the first thing that each iteration does with it is to
overwrite every element that it goes on to read.
"""

from dataclasses import replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import accesses_in, accesses_to, array_name, assume_guards
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Dim, Fork
from prong.compiler.ir.nodes import Node, is_collection
from prong.compiler.ir.queries import defined_in


def blocker_of_privatizing(fork: Fork, carry: Carry, facts: Facts) -> str | None:
    """What can be seen from the loop alone. `is_needed_outside` is the rest."""
    own, name = accesses_to(carry, accesses_in(fork.body), Buffers([fork])), array_name(carry.param)
    if own is None:
        return f"`{name}` may become another array"
    if not own or any(access.index is None or access.array is carry.init for access in own):
        return f"`{name}` is not used element by element"
    first, *rest = own
    dims = [guard for guard in first.guards if isinstance(guard, Dim)]
    covers = first.is_write and len(dims) == len(first.guards) and {d.index for d in dims} == {*(first.index or ())}
    if (
        not covers
        or len(dims) != len(carry.param.array.shape)
        or any(depends_on(d.extent, defined_in([fork])) for d in dims)
    ):
        return f"an iteration does not start by overwriting `{name}`"
    written: dict[Node, Node] = {dim.index: dim.extent for dim in dims}
    for access in (access for access in rest if not access.is_write):
        with facts.scope():
            assume_guards(facts, (*fork.dims, *access.guards))
            limits = zip(access.index or (), first.index or (), carry.param.array.shape, strict=True)
            is_covered = all(
                facts.proves(extent <= written[axis]) or facts.proves(at < written[axis]) for at, axis, extent in limits
            )
        if not is_covered or access.array is carry.param or (dims and dims[0] in access.guards):
            return f"line {access.statement.span.line} may read an element of `{name}` that an earlier iteration wrote"
    return None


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
