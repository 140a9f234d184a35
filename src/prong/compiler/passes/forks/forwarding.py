"""Hand the element that an iteration writes to the next one in a register.

    before                                   after
    fork i < n:                              if n > 0:
        x = read a[i]                            x = read a[0]
        a = write a[i + 1], f(x)                 fork i < n, carrying x: x = f(x); a = write a[i + 1], x

Legal when that write is the loop's only one to the array, and every iteration makes it. The first read now comes before
the loop, so it must be in range without the loop's checks.
"""

from dataclasses import replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import accesses_in
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.function import is_within
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import ZERO, ArrayType, Node, sizes_in
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Bind, Read, Write

Handover = tuple[Carry, Read, Write]


def _at(index: Index, fork: Fork, iteration: Node) -> Index:
    return tuple(fold.substitute(at, {fork.dim.index: iteration}) for at in index)


def handovers_in(fork: Fork, facts: Facts, buffers: Buffers) -> list[Handover]:
    found: list[Handover] = []
    varying = defined_in([fork]) - {fork.dim.index}
    for carry in (carry for carry in fork.carries if isinstance(carry.param.type, ArrayType)):
        family = buffers.family(carry.param)
        writes = [a.statement for a in accesses_in(fork.body) if a.is_write and buffers.family(a.array) is family]
        write = writes[0] if len(writes) == 1 else None
        if not (isinstance(write, Write) and write.array is carry.param and write.result is carry.next):
            continue
        is_irregular = any(depends_on(node, varying) for node in write.index + sizes_in(carry.param))
        if is_irregular or buffers.may_be_absent(carry.init):
            continue
        previous = _at(write.index, fork, fork.dim.index - 1)
        with facts.scope():
            facts.assume(fork.dim.extent > 0)
            if previous != write.index and facts.proves(is_within(carry.init, _at(previous, fork, ZERO))):
                reads = (s for s in fork.body if isinstance(s, Read) and s.array is carry.param and s.index == previous)
                found += [(carry, read, write) for read in reads]
    return found


def forward(rewriter: Rewriter, fork: Fork, handovers: list[Handover]) -> list[Node]:
    builder = rewriter.builder

    def forwarded() -> list[Node]:
        body, carries = list(fork.body), list(fork.carries)
        for carry, read, write in handovers:
            first, held = builder.read(carry.init, _at(read.index, fork, ZERO)), read.result.fresh()
            held.name = carry.param.name
            carries.append(Carry(first, held, write.value, held.fresh()))
            body[body.index(read)] = Bind(read.result, held)
        with rewriter.scope():
            rewriter.block([replace(fork, body=body, carries=carries)])
            return rewriter.nodes(fork.results)

    return builder.branch(fork.dim.extent > 0, forwarded, lambda: [carry.init for carry in fork.carries])
