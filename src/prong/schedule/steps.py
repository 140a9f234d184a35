"""The steps of a schedule. Each checks that it cannot change the result, and records itself as a line of Python."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from prong.analysis.dependence import Conflict
from prong.analysis.lanes import natural_lanes, obstacle_to_lanes
from prong.analysis.reductions import Verdict, classify
from prong.construct.editor import Editor
from prong.construct.rewriter import Rewriter
from prong.errors import ScheduleError
from prong.ir.function import Function
from prong.ir.nodes import Node, const, value_of
from prong.ir.statements import Fork, Loop, While, walk
from prong.transforms import fork_chunk, fork_interchange, fork_peel, fork_unroll
from prong.transforms.simplify import simplify

_MOST_LANES = 64
_MOST_UNROLLED = 20_000  # statements


@dataclass(frozen=True)
class LoopHandle:
    name: str

    def __repr__(self) -> str:
        return f"s.loop({self.name!r})"


def name_loops(function: Function) -> None:
    """Make loop names unique: the second `i` in program order becomes `i#1`."""
    seen: Counter[str] = Counter()
    taken: set[str] = set()

    def unique(name: str) -> str:
        stem = name
        while name in taken:
            seen[stem] += 1
            name = f"{stem}#{seen[stem]}"
        taken.add(name)
        return name

    for statement in walk(function.body):
        if isinstance(statement, Fork):
            statement.dims = tuple(replace(dim, name=unique(dim.name)) for dim in statement.dims)
        elif isinstance(statement, While):
            statement.name = unique(statement.name)


class Schedule:
    def __init__(self, function: Function, vector_bytes: int) -> None:
        name_loops(function)
        self.function, self.vector_bytes = function, vector_bytes
        self.editor = Editor(function)
        self.lines: list[str] = []
        self._verdicts: dict[Fork, Verdict] = {}
        self._is_unsettled = False
        self._step = ""

    @property
    def source(self) -> str:
        return "def schedule(s):\n" + "".join(f"    {line}\n" for line in self.lines or ["pass"])

    def loop(self, name: str) -> LoopHandle:
        return LoopHandle(name)

    def settle(self) -> None:
        """Simplify after unrolling, so that what follows sees the constants that it exposed."""
        if self._is_unsettled:
            self._is_unsettled = False
            simplify(self.function)
            self.editor.reindex()

    def verdict(self, fork: Fork) -> Verdict:
        if fork not in self._verdicts:
            self._verdicts[fork] = classify(fork, self.editor.facts_at(fork))
        return self._verdicts[fork]

    def _begin(self, step: str, *arguments: object, settles: bool = True) -> list[Fork]:
        self._step = f"s.{step}({', '.join(map(repr, arguments))})"
        if settles:
            self.settle()
        return [self._fork(argument) for argument in arguments if isinstance(argument, LoopHandle)]

    def _fork(self, handle: LoopHandle) -> Fork:
        loop = self.editor.loops[handle.name]
        if not isinstance(loop, Fork):
            self._refuse(loop, "it is not a counted loop")
        return loop

    def _refuse(self, loop: Loop, cause: Conflict | str) -> NoReturn:
        raise ScheduleError(f"{self._step} is refused: {cause}", at=loop.span)

    def _rewrite(self, transform: str, fork: Fork, emit: Callable[[Rewriter], Sequence[Node]]) -> None:
        for ancestor in self.editor.ancestors(fork):
            self._verdicts.pop(ancestor, None)  # type: ignore[call-overload]
        self.editor.replace(fork, emit)
        self.function.rewrites[transform] += 1
        self.lines.append(self._step)

    def _mark(self, fork: Fork, **marks: object) -> None:
        verdict = self.verdict(fork)
        if verdict.obstacle:
            self._refuse(fork, verdict.obstacle)
        for carry, reduction in zip(fork.carries, verdict.reductions, strict=True):
            carry.reduction = reduction
        fork.dims = (replace(fork.dim, **marks),)  # type: ignore[arg-type]
        self.lines.append(self._step)

    def parallel(self, loop: LoopHandle) -> None:
        (fork,) = self._begin("parallel", loop)
        self._mark(fork, parallel=True)

    def vectorize(self, loop: LoopHandle, lanes: int | None = None) -> None:
        (fork,) = self._begin("vectorize", loop, lanes)
        if obstacle := self.verdict(fork).obstacle or obstacle_to_lanes(fork, self.verdict(fork).reductions):
            self._refuse(fork, obstacle)
        self._mark(fork, lanes=lanes or natural_lanes(fork, self.vector_bytes))

    def tile(self, loop: LoopHandle, size: int) -> tuple[LoopHandle, LoopHandle]:
        (fork,) = self._begin("tile", loop, size)
        count = fork_chunk.ceil_div(fork.dim.extent, size)
        self._rewrite("fork-chunk", fork, lambda rewriter: fork_chunk.chunk(rewriter, fork, count, const(size)))
        return LoopHandle(f"{loop.name}.outer"), LoopHandle(f"{loop.name}.inner")

    def unroll(self, loop: LoopHandle) -> None:
        (fork,) = self._begin("unroll", loop, settles=False)
        extent = value_of(fork.dim.extent)
        if extent is None:
            self._refuse(fork, "its extent is not a constant")
        self._rewrite("fork-unroll", fork, lambda rewriter: fork_unroll.unroll_fully(rewriter, fork, int(extent)))
        self.function.notes.append((fork.span, f"{loop.name}: unrolled"))
        self._is_unsettled = True

    def peel(self, loop: LoopHandle) -> None:
        (fork,) = self._begin("peel", loop)
        cuts = fork_peel.find_cuts(fork, self.editor.facts_at(fork))
        if cuts is None:
            self._refuse(fork, "it has no boundary test that peeling would decide")
        self._rewrite("fork-peel", fork, lambda rewriter: fork_peel.peel(rewriter, fork, cuts))

    def interchange(self, a: LoopHandle, b: LoopHandle) -> None:
        outer, inner = self._begin("interchange", a, b)
        if fork_interchange.inner_fork(outer) is not inner:
            self._refuse(outer, "the loops are not directly nested")
        if obstacle := fork_interchange.obstacle_to_interchange(outer, inner, self.editor.facts_at(outer)):
            self._refuse(outer, obstacle)
        self._rewrite("fork-interchange", outer, lambda rewriter: fork_interchange.interchange(rewriter, outer, inner))

    def finish(self) -> None:
        """Note on each serial loop what keeps it serial."""
        self.settle()
        for name, loop in self.editor.loops.items():
            if isinstance(loop, Fork) and "~" not in name and not loop.dim.parallel:
                loop.dims = (replace(loop.dim, why_serial=self.verdict(loop).obstacle),)
