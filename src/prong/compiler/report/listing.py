"""The user's source with the notes set beside it: all that a renderer needs."""

import io
import keyword
import re
import tokenize
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from prong.compiler.report.facts import Facts, Source
from prong.compiler.report.wording import Note, duration, leads_of, notes_by_line, summary_of

Syntax = Literal["keyword", "literal", "comment"]
Highlight = tuple[int, int, Syntax]  # from one column to another

_SHORT = 12  # lines, that are taken in at a glance
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SYNTAX: dict[int, Syntax] = {tokenize.NUMBER: "literal", tokenize.STRING: "literal", tokenize.COMMENT: "comment"}


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    highlights: Sequence[Highlight]
    notes: Sequence[Note]
    time: str = ""  # in a profile
    share: float = 0

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


@dataclass(frozen=True)
class Section:
    name: str
    file: str
    lines: Sequence[Line]


@dataclass(frozen=True)
class Lead:
    """A line that matters, for the top of the report."""

    place: str
    code: str
    note: Note


@dataclass(frozen=True)
class Listing:
    leads: Sequence[Lead]
    sections: Sequence[Section]
    summary: Sequence[tuple[str, str]]

    @property
    def time_width(self) -> int:
        """Of the column before the lines' numbers."""
        return 8 * any(line.time for section in self.sections for line in section.lines)


def listing_of(facts: Facts) -> Listing:
    """A function inside another has no section of its own. Notes on no line of the source go in the summary."""
    shown: list[Source] = []
    for source in facts.sources:
        if not any(other.file == source.file and source.lines.items() <= other.lines.items() for other in shown):
            shown.append(source)
    notes: dict[tuple[Source, int], list[Note]] = defaultdict(list)
    strays = []
    for (file, number, function), found in notes_by_line(facts).items():
        if home := _home_of(shown, file, number, function):
            notes[home, number] += found
        else:
            strays += [("elsewhere", f"{note.sentence}  {note.names}".rstrip()) for note in found]
    seconds: dict[tuple[Source | None, int], float] = defaultdict(float)
    for span, time in facts.seconds.items():
        seconds[_home_of(shown, span.file, span.line, span.function), span.line] += time
    total = sum(seconds.values())

    def line(source: Source, number: int, text: str, highlights: Sequence[Highlight]) -> Line:
        time = seconds.get((source, number))
        return Line(number, text, highlights, notes[source, number], *((duration(time), time / total) if time else ()))

    sections = [
        Section(own.name, _printable(own.file), [line(own, *parts) for parts in _highlighted(own)]) for own in shown
    ]
    leads = [
        Lead(
            f"line {span.line} of {span.function}" + f", {amount}" * bool(amount),
            _printable(home.lines[span.line].strip()),
            note,
        )
        for span, amount, note in leads_of(facts)
        if (home := _home_of(shown, *span[:3]))
    ]
    is_short = sum(len(own.lines) for own in shown) <= _SHORT and not total
    return Listing(
        [] if is_short else leads, sections, strays + [("time", duration(total))] * bool(total) + summary_of(facts)
    )


def _home_of(shown: Sequence[Source], file: str, number: int, function: str) -> Source | None:
    homes = [source for source in shown if source.file == file and number in source.lines]
    return max(homes, key=lambda source: source.name == function, default=None)


def _printable(text: str) -> str:
    """A terminal must not take the user's text for commands."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)


def _highlighted(source: Source) -> list[tuple[int, str, list[Highlight]]]:
    texts = [_printable(text.rstrip().expandtabs(4)) for text in source.lines.values()]
    highlights: dict[int, list[Highlight]] = defaultdict(list)
    with suppress(tokenize.TokenError, SyntaxError):  # a lambda's lines may be part of a statement
        for token in tokenize.generate_tokens(io.StringIO("\n".join(texts) + "\n").readline):
            (first, start), (last, end) = token.start, token.end
            if syntax := ("keyword" if keyword.iskeyword(token.string) else _SYNTAX.get(token.type)):
                for row in range(first, last + 1):
                    highlights[row].append(
                        (start * (row == first), end if row == last else len(texts[row - 1]), syntax)
                    )
    return [
        (number, text, highlights[row]) for row, (number, text) in enumerate(zip(source.lines, texts, strict=True), 1)
    ]
