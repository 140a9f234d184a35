"""What the compiler did with a function, for people and for programs."""

import html
import linecache
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from prong.construct.editor import name_of
from prong.errors import Span
from prong.ir.statements import Block, Fork, Loop, While
from prong.ir.types import HOST
from prong.pipeline import PASS_NAMES, Compilation


@dataclass
class _LoopRow:
    name: str
    line: int
    depth: int
    parallel: bool = False
    lanes: int = 1
    device: str = HOST
    why_serial: str | None = None

    def note(self) -> str:
        ways = ["threads"] * self.parallel + [f"{self.lanes} lanes"] * (self.lanes > 1)
        return f"{self.name}: {' + '.join(ways) or 'serial'}" + (
            f", because {self.why_serial}" if self.why_serial else ""
        )


class Report:
    """`str(report)` is the source with notes; `to_dict()` has the same facts for programs."""

    def __init__(self, compilation: Compilation, arena_bytes: int) -> None:
        self._compilation, self._function = compilation, compilation.function
        self._arena_bytes = None if "prong_heap_allocate" in compilation.module.declarations else arena_bytes
        self._loops: dict[str, tuple[_LoopRow, Span]] = {}
        self._copies = [copy for function in self._function.with_callees for copy in function.copies]
        self._chains = [chain for function in self._function.with_callees for chain in function.chains]
        for function in self._function.with_callees:
            self._collect(function.body, ())

    def _collect(self, block: Block, outer: tuple[str, ...]) -> None:
        """The pieces of a split reduction share its name and make one row. Remainders have a `~` in theirs."""
        for statement in block:
            names = outer
            if isinstance(statement, Loop):
                if "~" in (name := name_of(statement)):
                    continue
                row, _ = self._loops.setdefault(name, (_LoopRow(name, statement.span.line, len(outer)), statement.span))
                names = outer if name in outer else (*outer, name)
                if isinstance(statement, Fork):
                    row.parallel, row.lanes = (
                        row.parallel or statement.dim.parallel,
                        max(row.lanes, statement.dim.lanes),
                    )
                    row.why_serial = row.why_serial or statement.dim.why_serial
                elif isinstance(statement, While):
                    row.why_serial = statement.why_serial
            for inner in statement.blocks:
                self._collect(inner, names)

    @property
    def schedule(self) -> str:
        """Python source that defines `schedule(s)`, which gives the same code when it is passed back."""
        return self._compilation.schedule

    def to_dict(self) -> dict[str, Any]:
        seconds = self._compilation.seconds
        rewrites = sum((function.rewrites for function in self._function.with_callees), Counter[str]())
        return {
            "loops": [asdict(row) for row, _ in self._loops.values()],
            "copies": [{"line": copy.span.line, "why": copy.why, "in_loop": copy.in_loop} for copy in self._copies],
            "transfers": [],
            "arena_bytes": self._arena_bytes,
            "memory_chains": [list(chain) for chain in self._chains],
            "cooperations": 0,
            "passes": {
                name: {"rewrites": rewrites[name], "seconds": seconds.get(name, 0.0)}
                for name in dict.fromkeys([*seconds, *PASS_NAMES, *rewrites])
            },
            "remarks": list(self._compilation.remarks),
        }

    def __str__(self) -> str:
        notes: dict[tuple[str, int], list[str]] = defaultdict(list)
        for row, span in self._loops.values():
            notes[span.file, span.line].append(row.note())
        for copy in self._copies:
            notes[copy.span.file, copy.span.line].append(copy.why)
        for span, note in self._function.notes:
            if (span.file, span.line) not in notes:
                notes[span.file, span.line].append(note)
        lines: list[str] = []
        shown = set()
        for name, file, numbers in self._compilation.staged.sources:
            for number in (number for number in numbers if (file, number) not in shown):
                if number == numbers[0]:
                    lines += [""] * bool(lines) + [f"{name} ({file})"]
                shown.add((file, number))
                text = linecache.getline(file, number).rstrip().expandtabs(4)
                lines.append(f"{number:5}  {text}".rstrip())
                lines += [f"{'':{7 + len(text) - len(text.lstrip())}}^ {note}" for note in notes[file, number]]
        return "\n".join([*lines, "", *self._summary()])

    def _summary(self) -> list[str]:
        arena = "depends on the data" if self._arena_bytes is None else f"{self._arena_bytes:,} bytes"
        chains = " | ".join(", ".join(chain) for chain in self._chains) or "none"
        return [
            *self._compilation.remarks,
            f"scratch memory: {arena}",
            f"copies added: {len(self._copies)}",
            f"memory chains: {chains}",
        ]

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"
