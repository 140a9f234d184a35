"""Each pass by name, for running alone on text IR. A fork transform is applied wherever its own check allows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.effects import shows_its_order
from prong.compiler.analysis.reductions import classify
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.function import Function, Stage
from prong.compiler.ir.nodes import Node, const, value_of
from prong.compiler.ir.statements import Fork, Loop, Read, is_marked, loops_in, walk
from prong.compiler.ir.verifier import verify
from prong.compiler.passes.arrays.promotion import promote_elements
from prong.compiler.passes.cleanup.forkify import forkify
from prong.compiler.passes.cleanup.simplify import simplify
from prong.compiler.passes.forks import clean_monoid_reduces as monoid
from prong.compiler.passes.forks import (
    fork_bufferize,
    fork_chunk,
    fork_coalesce,
    fork_dim_merge,
    fork_extend,
    fork_fission,
    fork_interchange,
    fork_peel,
    fork_unroll,
)
from prong.compiler.passes.forks.fork_fusion import fuse_forks
from prong.compiler.passes.forks.fork_split import split_forks
from prong.compiler.passes.legalize.gcm import gcm
from prong.compiler.passes.memory.add_mem import add_mem
from prong.compiler.passes.memory.mem_sep import mem_sep
from prong.compiler.passes.parallel.fma import contract_sums
from prong.compiler.passes.parallel.fuse_cooperation import fuse_cooperation
from prong.compiler.passes.parallel.speculation import speculate
from prong.compiler.passes.parallel.split_reductions import split_reductions
from prong.compiler.passes.parallel.spreading import spread_loops
from prong.compiler.schedule.automatic import schedule_automatically
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.state import State
from prong.compiler.schedule.unrolling import is_too_large
from prong.errors import CompileError, ScheduleError
from prong.target.description import Target

Emit = Callable[[Rewriter], Sequence[Node]]
ForkRule = Callable[[Fork, Editor, int | None], Emit | None]  # None where the transform does not apply
StepRule = Callable[[Scheduler, Fork, int | None], object]

_DEFAULT_SIZE = 8


class Invocation(NamedTuple):
    number: int | None
    target: Target


@dataclass(frozen=True)
class Standalone:
    summary: str
    run: Callable[[Function, Invocation], object]
    stage: Stage = "values"
    parameter: str | None = None  # what the number in `name=8` means


def _everywhere(
    rule: ForkRule, splits: bool = True, inner_first: bool = False
) -> Callable[[Function, Invocation], None]:
    """Apply the rule to the outermost forks that it suits, or the innermost."""

    def run(function: Function, invocation: Invocation) -> None:
        if splits:
            split_forks(function)
        editor = Editor(function)
        forks = [statement for statement in walk(function.body) if isinstance(statement, Fork)]
        done: set[object] = set()
        for fork in forks[::-1] if inner_first else forks:
            if fork not in done and (emit := rule(fork, editor, invocation.number)):
                done.update(editor.ancestors(fork) if inner_first else walk([fork]))
                editor.replace(fork, emit)
        simplify(function)
        _drop_unproved_marks(function)

    return run


def _drop_unproved_marks(function: Function) -> None:
    editor = Editor(function)
    for fork in (statement for statement in walk(function.body) if isinstance(statement, Fork)):
        has_marks = is_marked(fork) or any(dim.is_spread for dim in fork.dims)
        if has_marks and classify(fork, editor.facts_at(fork)).blocker:
            fork.dims = tuple(replace(dim, parallel=False, lanes=1, is_spread=False) for dim in fork.dims)


def _fission(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    groups = fork_fission.independent_groups(fork)
    is_legal = len(groups) > 1 and not shows_its_order(fork, editor.buffers)
    return partial(fork_fission.fission, fork=fork, groups=groups) if is_legal else None


def _bufferize(fork: Fork, editor: Editor, position: int | None) -> Emit | None:
    positions = range(len(fork.body) - 1, 0, -1) if position is None else [position] * (position < len(fork.body))
    cuts = (fork_bufferize.Cut(fork, at) for at in positions)
    cut = next((cut for cut in cuts if cut.crossing and not cut.blocker(editor)), None)
    return partial(fork_bufferize.bufferize, cut=cut) if cut else None


def _chunk(fork: Fork, editor: Editor, size: int | None) -> Emit:
    count = ceil_div(fork.dim.extent, size or _DEFAULT_SIZE)
    return partial(fork_chunk.chunk, fork=fork, count=count, size=const(size or _DEFAULT_SIZE))


def _merge(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    name = "*".join(dim.name for dim in fork.dims)
    return partial(fork_dim_merge.merge_dims, fork=fork, name=name) if len(fork.dims) > 1 else None


def _interchange(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    inner = fork_coalesce.inner_fork(fork)
    if inner is None or fork_interchange.blocker_of_interchange(fork, inner, editor):
        return None
    return partial(fork_interchange.interchange, outer=fork, inner=inner)


def _unroll(fork: Fork, editor: Editor, factor: int | None) -> Emit | None:
    copies = factor or value_of(fork.dim.extent)
    if copies is None or is_too_large(fork, int(copies)):
        return None
    return lambda rewriter: (fork_unroll.unroll_by if factor else fork_unroll.unroll_fully)(rewriter, fork, int(copies))


def _extend(fork: Fork, editor: Editor, multiple: int | None) -> Emit:
    return partial(fork_extend.extend, fork=fork, multiple=multiple or _DEFAULT_SIZE)


def _peel(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    cuts = fork_peel.find_cuts(fork, editor.facts_at(fork))
    return partial(fork_peel.peel, fork=fork, cuts=cuts) if cuts else None


def _clean(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    for carry, kind in zip(fork.carries, classify(fork, editor.facts_at(fork)).reductions, strict=True):
        carry.reduction = kind
    return partial(monoid.clean, fork=fork) if monoid.needs_cleaning(fork) else None


def _clean_everywhere(function: Function, invocation: Invocation) -> None:
    simplify(function)  # an argmin is recognized in its folded form
    _everywhere(_clean)(function, invocation)


def _fuse(function: Function, _: Invocation) -> None:
    """Text need not say which forks are independent, so that is worked out first."""
    editor = Editor(function)
    for fork in (statement for statement in walk(function.body) if isinstance(statement, Fork)):
        fork.independent = classify(fork, editor.facts_at(fork)).is_independent
    fuse_forks(function)


def _schedule(function: Function, invocation: Invocation) -> None:
    state = State(function, invocation.target)
    schedule_automatically(state)
    state.finish()


def _after_splitting(run: Callable[[Function], object]) -> Callable[[Function, Invocation], None]:
    def both(function: Function, _: Invocation) -> None:
        split_forks(function)
        run(function)
        simplify(function)

    return both


def _as_step(take: StepRule) -> Callable[[Function, Invocation], None]:
    """Take a step of a schedule at the outermost forks that do not refuse it."""

    def run(function: Function, invocation: Invocation) -> None:
        s = Scheduler(State(function, invocation.target))
        s.state.is_aligned = True  # as the text's arrays are taken to be
        s.state.clean_up()

        def visit(loops: Sequence[Loop]) -> None:
            for loop in s.each(loops):
                if not (isinstance(loop, Fork) and is_taken(loop)):
                    visit(loops_in(loop.body))

        def is_taken(fork: Fork) -> bool:
            before = len(s.state.lines)
            with suppress(ScheduleError):
                take(s, fork, invocation.number)
            return len(s.state.lines) > before

        visit(loops_in(function.body))
        simplify(function)

    return run


def _band(s: Scheduler, fork: Fork, rows: int | None) -> None:
    block = s.editor.block_of(fork)
    s.band(*(handle(other) for other in block[block.index(fork) :] if isinstance(other, Fork)), rows=rows)


def _skew(s: Scheduler, fork: Fork, size: int | None) -> None:
    if inner := fork_coalesce.inner_fork(fork):
        s.skew(handle(fork), handle(inner), size or _DEFAULT_SIZE, size or _DEFAULT_SIZE)


def _stream(s: Scheduler, fork: Fork, _: int | None) -> None:
    for inner in loops_in(fork.body)[:1]:
        s.stream(handle(fork), handle(inner))


def _blas(s: Scheduler, fork: Fork, _: int | None) -> None:
    for columns in loops_in(fork.body)[:1]:
        for depth in loops_in(columns.body)[:1]:
            s.blas(handle(fork), handle(columns), handle(depth))


def _transpose(s: Scheduler, fork: Fork, _: int | None) -> None:
    for read in [read for read in walk(fork.body) if isinstance(read, Read) and len(read.index) > 1][:1]:
        s.transpose(array_name(read.array), 0, handle(fork))


PASSES = {
    "simplify": Standalone("Fold what is known and remove what is dead", lambda f, _: simplify(f)),
    "forkify": Standalone("Turn counted loops into forks, and counters into indices", _after_splitting(forkify)),
    "promote": Standalone("Carry accumulated elements as scalars", _after_splitting(promote_elements)),
    "fork-fission": Standalone("One fork for each group of independent reductions", _everywhere(_fission, False)),
    "fork-bufferize": Standalone(
        "Cut a body in two, with buffers between", _everywhere(_bufferize, False), parameter="position of the cut"
    ),
    "fork-coalesce": Standalone(
        "Nested forks become one of several dimensions", lambda f, _: fork_coalesce.coalesce_forks(f)
    ),
    "fork-split": Standalone("One fork for each dimension", lambda f, _: split_forks(f)),
    "fork-chunk": Standalone("Tile the outermost forks", _everywhere(_chunk), parameter="tile size"),
    "fork-dim-merge": Standalone("A fork's dimensions become one", _everywhere(_merge, False)),
    "fork-interchange": Standalone("Swap the outermost two forks that may be swapped", _everywhere(_interchange)),
    "fork-unroll": Standalone(
        "Unroll the innermost forks, fully or by a factor", _everywhere(_unroll, inner_first=True), parameter="factor"
    ),
    "fork-fusion": Standalone("Fuse producers into consumers, and neighbours of equal extent", _fuse),
    "clean-monoid-reduces": Standalone("Start each monoid reduction at its identity", _clean_everywhere),
    "fork-extend": Standalone(
        "Round the innermost extents up, under a guard", _everywhere(_extend, inner_first=True), parameter="multiple"
    ),
    "fork-peel": Standalone("Cut boundary iterations off the innermost forks", _everywhere(_peel, inner_first=True)),
    "fork-skew": Standalone("Run nests as wavefronts of square tiles", _as_step(_skew), parameter="tile size"),
    "band": Standalone("Run the forks of a block band by band", _as_step(_band), parameter="number of rows"),
    "private-copies": Standalone(
        "Give parts of a fork copies of what it accumulates in", _as_step(lambda s, fork, _: s.accumulate(handle(fork)))
    ),
    "arbitrate": Standalone(
        "Free a scatter by finding each element's last writer", _as_step(lambda s, fork, _: s.arbitrate(handle(fork)))
    ),
    "stream": Standalone("Reduce down columns by going along rows", _as_step(_stream)),
    "blas": Standalone("Give a matrix product that is written as three forks to BLAS", _as_step(_blas)),
    "transpose": Standalone("Copy the first matrix that a nest reads, with its first axis last", _as_step(_transpose)),
    "forward": Standalone(
        "Carry the element that the next iteration reads", _as_step(lambda s, fork, _: s.forward(handle(fork)))
    ),
    "version": Standalone(
        "Test the ends of a fork's indices before it", _as_step(lambda s, fork, _: s.version(handle(fork)))
    ),
    "precheck": Standalone(
        "Make all of a fork's checks before it", _as_step(lambda s, fork, _: s.precheck(handle(fork)))
    ),
    "fuse-cooperation": Standalone("Make one cooperation of several", lambda f, _: fuse_cooperation(f)),
    "spread": Standalone("Mark the loops that a cooperation's lanes may share", _after_splitting(spread_loops)),
    "speculate": Standalone("On lanes, do harmless accesses without their branches", _after_splitting(speculate)),
    "schedule": Standalone("Apply the automatic schedule", _schedule),
    "split-reductions": Standalone(
        "Cut reductions into pieces for threads, and pairwise sums into blocks", _after_splitting(split_reductions)
    ),
    "contract": Standalone("Fuse multiplications into reorderable sums", _after_splitting(contract_sums)),
    "gcm": Standalone("Legalize: clones, allocation and placement", lambda f, _: gcm(f)),
    "add-mem": Standalone("Thread a memory token through the accesses", lambda f, _: add_mem(f), "buffers"),
    "mem-sep": Standalone("Split the token into independent chains", lambda f, _: mem_sep(f), "threaded"),
}


def run_pass(function: Function, request: str, target: Target) -> None:
    """`request` is a name, or `name=number`. The result is verified."""
    name, _, text = request.partition("=")
    if name not in PASSES:
        raise CompileError(f"there is no pass named `{name}`; the passes are {', '.join(PASSES)}")
    chosen = PASSES[name]
    if text and not (chosen.parameter and text.isascii() and text.isdigit() and 1 <= int(text[:12]) <= 2**31):
        wanted = f"a {chosen.parameter} of at least 1" if chosen.parameter else "no number"
        raise CompileError(f"`{name}` takes {wanted}, not `{text}`")
    if function.stage != chosen.stage:
        raise CompileError(
            f"`{name}` takes IR at the stage `{chosen.stage}`, and this is at `{function.stage}`",
            fix="run gcm, add-mem and mem-sep last, in that order",
        )
    function.apply_to_all(lambda member: chosen.run(member, Invocation(int(text) if text else None, target)))
    verify(function)
