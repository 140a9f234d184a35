"""The exceptions that Prong raises on its own account."""

import linecache
from collections.abc import Sequence
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of one line of the user's source. Columns count UTF-8 bytes, as in Python's syntax tree."""

    file: str
    line: int
    function: str = ""
    column: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" + (f", in {self.function}" if self.function else "")


NOWHERE = Span("<ir>", 0)


class CompileError(Exception):
    """Prong refuses to compile a function. Nothing has run, and no argument has been touched."""

    def __init__(
        self, summary: str, *, at: Span | None = None, fix: str | None = None, callers: Sequence[Span] = ()
    ) -> None:
        super().__init__(summary)
        self.summary, self.at, self.fix, self.callers = summary, at, fix, tuple(callers)

    def __str__(self) -> str:
        lines = [self.summary]
        if self.at is not None:
            lines += [f"  {self.at}", *_underlined(self.at)]
        lines += [f"  called from {caller}" for caller in self.callers]
        if self.fix is not None:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(lines)


class ScheduleError(CompileError):
    """A schedule step is refused, because it is malformed or might change the result."""


class DeviceError(RuntimeError):
    """The device that was asked for is absent or failed."""


def _underlined(span: Span) -> list[str]:
    raw = linecache.getline(span.file, span.line).rstrip().encode()
    if not raw:
        return []
    before = raw[: span.column].decode(errors="replace").lstrip()
    marked = raw[span.column : span.end_column or None].decode(errors="replace")
    return [f"      {raw.decode().lstrip()}", f"      {' ' * len(before)}{'^' * max(len(marked), 1)}"]
