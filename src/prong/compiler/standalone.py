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
from prong.compiler.ir.derivatives import FORWARD, REVERSE
from prong.compiler.ir.function import Function, Stage
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import is_marked, loops_in, walk
from prong.compiler.ir.statements import Read
from prong.compiler.ir.verifier import verify
from prong.compiler.passes.arrays.promotion import promote_elements
from prong.compiler.passes.cleanup.forkify import forkify
from prong.compiler.passes.cleanup.hoisting import hoist
from prong.compiler.passes.cleanup.simplify import simplify
from prong.compiler.passes.derivatives.differentiate import differentiate, request
from prong.compiler.passes.forks import clean_monoid_reduces as monoid
from prong.compiler.passes.forks import (
    fork_bufferize,
    fork_coalesce,
    fork_dim_merge,
    fork_fission,
)
from prong.compiler.passes.forks.fork_fusion import fuse_forks
from prong.compiler.passes.forks.fork_split import split_forks
from prong.compiler.passes.legalize.gcm import gcm
from prong.compiler.passes.memory.add_mem import add_mem
from prong.compiler.passes.memory.mem_sep import mem_sep
from prong.compiler.passes.parallel.fma import contract_sums
from prong.compiler.passes.parallel.fuse_cooperation import fuse_cooperation
from prong.compiler.passes.parallel.narrowing import narrow_carries
from prong.compiler.passes.parallel.speculation import speculate
from prong.compiler.passes.parallel.split_reductions import split_reductions
from prong.compiler.passes.parallel.spreading import spread_loops
from prong.compiler.passes.parallel.widening import widen_kernels
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.automatic.search import search
from prong.compiler.schedule.state import LoopHandle, State
from prong.errors import CompileError, ScheduleError
from prong.target.description import Target
from prong.target.gpu import Gpu

Emit = Callable[[Rewriter], Sequence[Node]]
ForkRule = Callable[[Fork, Editor, int | None], Emit | None]  # None where the transform does not apply
StepRule = Callable[[Scheduler, list[LoopHandle], int | None], object]


class Invocation(NamedTuple):
    number: int | None
    target: Target


Run = Callable[[Function, Invocation], object]


@dataclass(frozen=True)
class Standalone:
    summary: str
    run: Run
    parameter: str | None = None  # what the number in `name=8` means
    stage: Stage = "values"


def _everywhere(rule: ForkRule, splits: bool = False) -> Run:
    """Apply the rule to the outermost forks that it suits."""

    def run(function: Function, invocation: Invocation) -> None:
        if splits:
            split_forks(function)
        editor = Editor(function)
        forks = [statement for statement in walk(function.body) if isinstance(statement, Fork)]
        done: set[object] = set()
        for fork in forks:
            if fork not in done and (emit := rule(fork, editor, invocation.number)):
                done.update(walk([fork]))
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


def _derivative(mode: str) -> Run:
    def run(function: Function, _: Invocation) -> None:
        request(function, mode)
        differentiate(function)

    return run


def _fission(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    groups = fork_fission.independent_groups(fork)
    is_legal = len(groups) > 1 and not shows_its_order(fork, editor.buffers)
    return partial(fork_fission.fission, fork=fork, groups=groups) if is_legal else None


def _bufferize(fork: Fork, editor: Editor, position: int | None) -> Emit | None:
    positions = range(len(fork.body) - 1, 0, -1) if position is None else [position] * (position < len(fork.body))
    cuts = (fork_bufferize.Cut(fork, at) for at in positions)
    cut = next((cut for cut in cuts if cut.crossing and not cut.blocker(editor)), None)
    return partial(fork_bufferize.bufferize, cut=cut) if cut else None


def _merge(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    name = "*".join(dim.name for dim in fork.dims)
    return partial(fork_dim_merge.merge_dims, fork=fork, name=name) if len(fork.dims) > 1 else None


def _clean(fork: Fork, editor: Editor, _: int | None) -> Emit | None:
    for carry, kind in zip(fork.carries, classify(fork, editor.facts_at(fork)).reductions, strict=True):
        carry.reduction = kind
    return partial(monoid.clean, fork=fork) if monoid.needs_cleaning(fork) else None


def _clean_everywhere(function: Function, invocation: Invocation) -> None:
    simplify(function)  # an argmin is recognized in its folded form
    _everywhere(_clean, splits=True)(function, invocation)


def _fuse(function: Function, _: Invocation) -> None:
    """Text need not say which forks are independent, so that is worked out first."""
    editor = Editor(function)
    for fork in (statement for statement in walk(function.body) if isinstance(statement, Fork)):
        fork.independent = classify(fork, editor.facts_at(fork)).is_independent
    fuse_forks(function)


def _schedule(function: Function, invocation: Invocation) -> None:
    search(State(function, invocation.target), {}).state.finish()


def _after_splitting(run: Callable[[Function], object]) -> Run:
    def both(function: Function, _: Invocation) -> None:
        split_forks(function)
        run(function)
        simplify(function)

    return both


def _as_step(take: StepRule, depth: int = 1, inner_first: bool = False) -> Run:
    """Take a step at the outermost forks that accept it, or the innermost. It is given `depth` nested loops."""

    def run(function: Function, invocation: Invocation) -> None:
        s = Scheduler(State(function, invocation.target))
        s.state.is_aligned = True  # as the text's arrays are taken to be
        s.state.clean_up()

        def visit(loops: Sequence[Loop]) -> bool:
            return bool([loop for loop in s.each(loops) if is_reached(loop)])

        def is_reached(loop: Loop) -> bool:
            inner = loops_in(loop.body)
            return visit(inner) or is_taken(loop) if inner_first else is_taken(loop) or visit(inner)

        def is_taken(loop: Loop) -> bool:
            nest = [handle(inner) for inner in walk([loop]) if isinstance(inner, Loop)][:depth]
            before = len(s.state.lines)
            with suppress(ScheduleError):
                if len(nest) == depth:
                    take(s, nest, invocation.number)
            return len(s.state.lines) > before

        visit(loops_in(function.body))
        simplify(function)
        _drop_unproved_marks(function)

    return run


def _plain(step: str, depth: int = 1, inner_first: bool = False, default: tuple[int, ...] = ()) -> Run:
    """For a step that takes loops, and perhaps the pass's number in place of each of its defaults."""

    def take(s: Scheduler, nest: list[LoopHandle], number: int | None) -> object:
        return getattr(s, step)(*nest, *([number] * max(len(default), 1) if number else default))

    return _as_step(take, depth, inner_first)


def _band(s: Scheduler, nest: list[LoopHandle], rows: int | None) -> None:
    block = s.editor.block_of(first := s.editor.loops[nest[0].name])
    s.band(*(handle(other) for other in block[block.index(first) :] if isinstance(other, Fork)), rows=rows)


def _transpose(s: Scheduler, nest: list[LoopHandle], _: int | None) -> None:
    reads = (read for read in walk([s.editor.loops[nest[0].name]]) if isinstance(read, Read) and len(read.index) > 1)
    if read := next(reads, None):
        s.transpose(array_name(read.array), 0, *nest)


PASSES = {
    "differentiate": Standalone("Replace the requests for derivatives by their code", lambda f, _: differentiate(f)),
    "jvp": Standalone("Take the tangents of the floats too, and give those of the results", _derivative(FORWARD)),
    "vjp": Standalone("Take the adjoints of the results too, and give those of the floats", _derivative(REVERSE)),
    "simplify": Standalone("Fold what is known and remove what is dead", lambda f, _: simplify(f)),
    "forkify": Standalone("Turn counted loops into forks, and counters into indices", _after_splitting(forkify)),
    "promote": Standalone("Carry accumulated elements as scalars", _after_splitting(promote_elements)),
    "fork-fission": Standalone("One fork for each group of independent reductions", _everywhere(_fission)),
    "fork-bufferize": Standalone(
        "Cut a body in two, with buffers between", _everywhere(_bufferize), "position of the cut"
    ),
    "fork-coalesce": Standalone(
        "Nested forks become one of several dimensions", lambda f, _: fork_coalesce.coalesce_forks(f)
    ),
    "fork-split": Standalone("One fork for each dimension", lambda f, _: split_forks(f)),
    "fork-chunk": Standalone("Tile the outermost forks", _plain("tile", default=(8,)), "tile size"),
    "fork-dim-merge": Standalone("A fork's dimensions become one", _everywhere(_merge)),
    "fork-interchange": Standalone("Swap the outermost two forks that may be swapped", _plain("interchange", 2)),
    "fork-unroll": Standalone("Unroll the innermost forks, fully or by a factor", _plain("unroll", 1, True), "factor"),
    "fork-fusion": Standalone("Fuse producers into consumers, and neighbours of equal extent", _fuse),
    "clean-monoid-reduces": Standalone("Start each monoid reduction at its identity", _clean_everywhere),
    "fork-extend": Standalone(
        "Round the innermost extents up, under a guard", _plain("extend", 1, True, (8,)), "multiple"
    ),
    "fork-peel": Standalone("Cut boundary iterations off the innermost forks", _plain("peel", 1, True)),
    "fork-skew": Standalone("Run nests as wavefronts of square tiles", _plain("skew", 2, default=(8, 8)), "tile size"),
    "band": Standalone("Run the forks of a block band by band", _as_step(_band), "number of rows"),
    "atomic-updates": Standalone(
        "On the GPU, make a fork's integer updates atomic",
        _as_step(lambda s, nest, _: s.accumulate(nest[0], atomic=True)),
    ),
    "scan": Standalone(
        "Find a fork's running totals for the start of each part first", _plain("scan", default=(256,)), "parts"
    ),
    "sort-updates": Standalone("Free a scatter-add by sorting its terms by their place", _plain("sort_updates")),
    "private-copies": Standalone("Give parts of a fork copies of what it accumulates in", _plain("accumulate")),
    "arbitrate": Standalone("Free a scatter by finding each element's last writer", _plain("arbitrate")),
    "stream": Standalone("Reduce down columns by going along rows", _plain("stream", 2)),
    "blas": Standalone("Give a matrix product that is written as three forks to BLAS", _plain("blas", 3)),
    "transpose": Standalone("Copy the first matrix that a nest reads, with its first axis last", _as_step(_transpose)),
    "forward": Standalone("Carry the element that the next iteration reads", _plain("forward")),
    "version": Standalone("Test the ends of a fork's indices before it", _plain("version")),
    "precheck": Standalone("Make all of a fork's checks before it", _plain("precheck")),
    "window": Standalone("Keep only the last rows of a table that a fork goes down", _plain("window")),
    "shrink": Standalone("Give each iteration its own row of an array that only its fork uses", _plain("shrink")),
    "reuse": Standalone("Keep in one buffer an array that a fork makes anew each time", _plain("reuse")),
    "unclip": Standalone("Go over the whole of a clipped window, under a test", _plain("unclip", 2)),
    "slide": Standalone("Take the sums over a moving window from running totals", _plain("slide", 2)),
    "tabulate": Standalone("Make tables of what a loop does not change", _plain("tabulate", 2), "cost"),
    "cap": Standalone("Test first that a fork's own arrays are short", _plain("cap", default=(64,)), "length"),
    "segment": Standalone("Test first that the segments which a fork writes are in order", _plain("segment")),
    "hoist": Standalone("Lift out the short loops that only compute", _after_splitting(hoist)),
    "fuse-cooperation": Standalone("Make one cooperation of several", lambda f, _: fuse_cooperation(f)),
    "spread": Standalone("Mark the loops that a cooperation's lanes may share", _after_splitting(spread_loops)),
    "speculate": Standalone("On lanes, do harmless accesses without their branches", _after_splitting(speculate)),
    "schedule": Standalone("Apply the automatic schedule", _schedule),
    "widen": Standalone(
        "Cut the inner loops of a small kernel into pieces", _after_splitting(lambda f: widen_kernels(f, Gpu()))
    ),
    "split-reductions": Standalone(
        "Cut reductions into pieces for threads, and pairwise sums into blocks", _after_splitting(split_reductions)
    ),
    "contract": Standalone("Fuse multiplications into reorderable sums", _after_splitting(contract_sums)),
    "narrow": Standalone("On lanes, carry integers in the narrowest type", _after_splitting(narrow_carries)),
    "gcm": Standalone("Legalize: clones, allocation and placement", lambda f, _: gcm(f, Gpu())),
    "add-mem": Standalone("Thread a memory token through the accesses", lambda f, _: add_mem(f), stage="buffers"),
    "mem-sep": Standalone("Split the token into independent chains", lambda f, _: mem_sep(f), stage="threaded"),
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
