"""Free a loop that writes through offsets, after a test that its iterations' segments follow one another.

    before                                   after
    fork g < n:                              ok, end = fork g < n: ok & (end <= starts[g]), starts[g + 1]
        fork k < starts[g + 1] - starts[g]:  if ok: fork g < n, independent: ...
            write a[starts[g] + k]           else: the loop as it was

Along its first axis, each access to such an array must be at one place or go through a run of them. Where the run
starts and how long it is must follow from reads at the top of the body, of arrays that the loop does not write.
"""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import Access, accesses_in, accesses_to
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.loops import SEQUENTIAL, Dim, Fork
from prong.compiler.ir.nodes import ONE, TRUE, ZERO, ArrayType, Node, const, is_collection, variables_in
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Block, Read
from prong.compiler.passes.forks.fork_chunk import emit_range, emit_remainder
from prong.compiler.passes.forks.prechecking import Guarder

_FAR = 2**48  # no array is so long, and sums of smaller numbers cannot wrap

Run = tuple[Node, Node]  # its start and its length


class Segments(NamedTuple):
    reads: Block
    runs: list[list[Run]]  # for each array that ties the iterations together


def segments_of(fork: Fork, reductions: list[str], buffers: Buffers) -> Segments | None:
    reads: Block = []
    unknown = defined_in([fork]) - {fork.dim.index}
    for read in (statement for statement in fork.body if isinstance(statement, Read)):
        is_plain = isinstance(read.array.type, ArrayType) and not buffers.may_be_absent(read.array)
        if is_plain and unknown.isdisjoint(variables_in(read.operands)):
            reads.append(read)
            unknown.remove(read.result)
    tied = [
        c for c, kind in zip(fork.carries, reductions, strict=True) if kind == SEQUENTIAL and is_collection(c.param)
    ]
    accesses, runs = list(accesses_in(fork.body)), []
    for carry in tied:
        own = [_run_of(access, unknown) for access in accesses_to(carry, accesses, buffers) or ()]
        if not own or None in own:
            return None
        runs.append(list(dict.fromkeys(filter(None, own))))
    is_from_data = any(depends_on(start, defined_in(reads)) for own in runs for start, _ in own)
    return Segments(reads, runs) if is_from_data else None


def _run_of(access: Access, unknown: set[Node]) -> Run | None:
    if not access.index:
        return None
    at = access.index[0]
    if at.op == "select" and at.args[0] is (at.args[2] < 0):  # the test finds that it is not negative
        at = at.args[2]
    runs: list[Run] = [(at, ONE)]
    for dim in (guard for guard in access.guards if isinstance(guard, Dim)):
        step, start = polynomial.of(at).split(dim.index)
        runs += [(start.node(), dim.extent)] * (step.value == 1)
    return next((run for run in runs if unknown.isdisjoint(variables_in(run))), None)


def segment(rewriter: Rewriter, fork: Fork, segments: Segments) -> list[Node]:
    """The first pass is named after the loop, with `.segments`."""
    builder, guarder, inits = rewriter.builder, Guarder(rewriter.builder), [carry.init for carry in fork.carries]

    def inspect(at: Index, values: list[Node]) -> list[Node]:
        follows, *ends = values
        with guarder.scope():
            guarder.bind([fork.dim.index], at)
            guarder.block(segments.reads)
            for k, own in enumerate(segments.runs):
                runs = [guarder.nodes(run) for run in own]
                follows &= fold.all_of(
                    (n <= 0) | ((start >= ends[k]) & (start < _FAR) & (n < _FAR)) for start, n in runs
                )
                ends[k] = reduce(Node.max, (fold.select(n > 0, start + n, const(0)) for start, n in runs), ends[k])
        return [follows, *ends]

    builder.span = fork.span
    starts = [TRUE, *(ZERO for _ in segments.runs)]
    return builder.branch(
        builder.loop([fork.dim.extent], [f"{fork.dim.name}.segments"], starts, inspect)[0],
        lambda: emit_range(rewriter, replace(fork, independent=True), fork.dim, ZERO, inits),
        lambda: emit_remainder(rewriter, fork, "~tangled", ZERO, fork.dim.extent, inits),
    )
