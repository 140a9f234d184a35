"""What a compilation did, as plain data. Nothing else in the report looks at the IR."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prong.compiler.analysis.gpu import group_size, is_product
from prong.compiler.analysis.intervals import static_interval
from prong.compiler.analysis.uniformity import Uniformity, is_spread
from prong.compiler.builder.editor import name_of
from prong.compiler.ir.evaluator import can_evaluate, evaluator
from prong.compiler.ir.function import Copy, Transfer
from prong.compiler.ir.loops import Fork, Loop, Role, While, role_of
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import holds_cooperation, is_on_gpu, walk
from prong.compiler.ir.statements import Block, Cooperate
from prong.compiler.ir.types import CUDA, HOST
from prong.compiler.pipeline import PASS_NAMES, Compilation
from prong.errors import Obstacle, Span, sources

_GUESSED_TRIPS = 100.0


@dataclass(eq=False)
class LoopFacts:
    name: str
    span: Span
    outer: tuple[LoopFacts, ...] = ()  # the loops round it, outermost first
    parallel: bool = False
    lanes: int = 1
    device: str = HOST
    why_serial: str | None = None
    calls_blas: bool = False
    is_spread: bool = False  # over the lanes of a cooperation
    work: float = 0  # roughly, in statements run, with the loops inside it

    def learn_from(self, loop: Loop) -> None:
        """The pieces of a split reduction share its name, and count as one loop."""
        if isinstance(loop, Fork):
            self.parallel, self.lanes = self.parallel or loop.dim.parallel, max(self.lanes, loop.dim.lanes)
            self.why_serial = self.why_serial or loop.dim.why_serial
        elif isinstance(loop, While):
            self.why_serial = loop.why_serial

    def to_dict(self) -> dict[str, Any]:
        marks = {"parallel": self.parallel, "lanes": self.lanes, "device": self.device, "why_serial": self.why_serial}
        return {"name": self.name, "line": self.span.line, "depth": len(self.outer), **marks}


@dataclass(frozen=True, eq=False)
class Source:
    """One of the user's functions."""

    name: str
    file: str
    lines: dict[int, str]  # by number

    @staticmethod
    def of(name: str, file: str, numbers: range) -> Source:
        return Source(name, file, {number: sources.line_of(file, number, name) for number in numbers})


@dataclass(frozen=True)
class Facts:
    sources: list[Source]
    loops: list[LoopFacts]
    copies: list[Copy]
    notes: list[tuple[Span, str]]  # from the passes; one that starts `NAME: ` joins the note on that loop
    arena_bytes: int | None
    chains: list[list[str]]
    passes: dict[str, dict[str, float]]
    remarks: list[str]
    schedule: str
    transfers: list[Transfer]
    cooperations: int
    interpreted: list[Obstacle]
    seconds: dict[Span, float] = field(default_factory=dict)  # by line, for a profile

    @staticmethod
    def together(whole: list[Source], parts: Sequence[Facts], interpreted: list[Obstacle]) -> Facts:
        """Of a function that is compiled in pieces."""

        def all_of(name: str) -> list[Any]:
            return [item for part in parts for item in getattr(part, name)]

        remarks = [
            "it is compiled in pieces, each when it is first reached; those that have been so far are shown"
        ] * bool(whole)
        passes: dict[str, dict[str, float]] = {}
        for name, figures in (pair for part in parts for pair in part.passes.items()):
            passes[name] = {kind: figure + passes.get(name, {}).get(kind, 0) for kind, figure in figures.items()}
        return Facts(
            sources=whole + all_of("sources"),
            loops=all_of("loops"),
            copies=all_of("copies"),
            notes=all_of("notes"),
            arena_bytes=None,
            chains=all_of("chains"),
            passes=passes,
            remarks=list(dict.fromkeys(remarks + all_of("remarks"))),
            schedule="def schedule(s):\n    pass\n" if whole or not parts else parts[0].schedule,
            transfers=all_of("transfers"),
            cooperations=sum(part.cooperations for part in parts),
            interpreted=interpreted,
        )

    def timed(self, seconds: Mapping[Span, float]) -> Facts:
        places = {(own.file, number, own.name) for own in self.sources for number in own.lines}
        return replace(self, seconds={span: time for span, time in seconds.items() if span[:3] in places})

    @staticmethod
    def of(compilation: Compilation, arena_bytes: int, remarks: Sequence[str] = ()) -> Facts:
        functions, seconds = compilation.function.with_callees, compilation.seconds
        loops: dict[str, LoopFacts] = {}
        for function in (function for function in functions if not function.is_runtime):
            _collect_loops(function.body, (), loops)
            _weigh(function.body, 1, loops, compilation.staged.numbers if function is compilation.function else {})
            for fork in _spread_loops(function.body):
                if fork.dim.name in loops:  # a remainder is not
                    loops[fork.dim.name].is_spread = True
        rewrites = sum((function.rewrites for function in functions), Counter[str]())
        return Facts(
            sources=[Source.of(*source) for source in compilation.staged.sources],
            loops=list(loops.values()),
            copies=[copy for function in functions for copy in function.copies],
            notes=[note for function in functions for note in function.notes],
            arena_bytes=None if "prong_heap_allocate" in compilation.module.declarations else arena_bytes,
            chains=[chain for function in functions for chain in function.chains],
            passes={
                name: {"rewrites": rewrites[name], "seconds": seconds.get(name, 0.0)}
                for name in dict.fromkeys([*seconds, *PASS_NAMES, *rewrites])
            },
            remarks=[*compilation.remarks, *remarks],
            interpreted=compilation.staged.obstacles,
            schedule=compilation.schedule,
            cooperations=sum(len({s.name for s in walk(f.body) if isinstance(s, Cooperate)}) for f in functions),
            transfers=[transfer for function in functions for transfer in function.transfers],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "loops": [loop.to_dict() for loop in self.loops],
            "copies": [{"line": copy.span.line, "why": copy.why, "in_loop": copy.in_loop} for copy in self.copies],
            "transfers": [
                {"array": move.array, "to": move.to, "in_loop": move.in_loop, "line": move.span.line}
                for move in self.transfers
            ],
            "arena_bytes": self.arena_bytes,
            "memory_chains": [list(chain) for chain in self.chains],
            "cooperations": self.cooperations,
            "passes": {name: dict(figures) for name, figures in self.passes.items()},
            "notes": [{"line": span.line, "text": text} for span, text in dict.fromkeys(self.notes)],
            "remarks": list(self.remarks),
            "interpreted": [{**_place(own.span), "why": own.why, "in_loop": own.in_loop} for own in self.interpreted],
            "seconds": [{**_place(span), "seconds": self.seconds[span]} for span in sorted(self.seconds)],
        }


def _place(span: Span) -> dict[str, Any]:
    return {"line": span.line, "file": span.file, "function": span.function}


def _weigh(block: Block, times: float, loops: Mapping[str, LoopFacts], numbers: Mapping[Node, float]) -> float:
    """The statements that are run, if the block runs so many times. A count that the data decide is guessed."""
    total = times * len(block)
    for statement in block:
        trips = 1.0 if not isinstance(statement, Loop) else _GUESSED_TRIPS
        if isinstance(statement, Fork) and numbers and can_evaluate(extent := statement.dim.extent):
            trips = max(evaluator(list(numbers), [extent])(*numbers.values())[0], 0)
        elif isinstance(statement, Fork):
            trips = min(max(static_interval(statement.dim.extent)[1], 0), trips)
        work = sum(_weigh(inner, times * trips / len(statement.blocks), loops, numbers) for inner in statement.blocks)
        if isinstance(statement, Loop) and name_of(statement) in loops:
            loops[name_of(statement)].work = max(loops[name_of(statement)].work, work)
        total += work
    return total


def _collect_loops(block: Block, outer: tuple[LoopFacts, ...], loops: dict[str, LoopFacts], device: str = HOST) -> None:
    """Copies and remainders are left out."""
    for statement in block:
        nest, own = outer, CUDA if is_on_gpu(statement) else device
        if isinstance(statement, Loop) and (role := role_of(statement)) is not Role.ONCE:
            if role is not Role.MAIN:
                continue
            name = name_of(statement)
            loop = loops.setdefault(name, LoopFacts(name, statement.span, outer, device=own))
            loop.learn_from(statement)
            nest = outer if loop in outer else (*outer, loop)
        elif is_product(statement) and outer:
            outer[-1].calls_blas = True
        for inner in statement.blocks:
            _collect_loops(inner, nest, loops, own)


def _spread_loops(block: Block) -> Iterator[Fork]:
    for fork in walk(block):
        is_one_to_a_thread = is_on_gpu(fork) and fork.dim.parallel and group_size(fork) == 1
        if isinstance(fork, Fork) and (fork.dim.lanes > 1 or is_one_to_a_thread) and holds_cooperation(fork):
            uniformity = Uniformity(fork)
            yield from (inner for inner in walk(fork.body) if is_spread(inner, uniformity))
