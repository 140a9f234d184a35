"""A listing in colour. The colours are the terminal's own, so they suit its theme."""

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from prong.compiler.report.listing import Line, Listing, Syntax
from prong.compiler.report.text import GUTTER, LEADS, as_text
from prong.compiler.report.wording import Tone

_TONES: dict[Tone, str] = {"fast": "green", "serial": "yellow", "cost": "red", "plain": "cyan"}
_SYNTAX: dict[Syntax, str] = {"keyword": "bold", "literal": "magenta", "comment": "dim"}


def show(listing: Listing) -> None:
    console = Console()
    if (console.is_terminal or console.is_jupyter) and not (console.no_color or console.is_dumb_terminal):
        console.print(in_colour(listing))
    else:
        print(as_text(listing))


def in_colour(listing: Listing) -> RenderableType:
    rows: list[RenderableType] = []
    for lead in listing.leads:
        rows.append(_hanging(Text(f"  {lead.place}: ", "dim"), Text(lead.code)))
        rows += [_hanging(Text("      "), Text(lead.note.sentence, _TONES[lead.note.tone]))] * bool(lead.note.text)
    rows = [Text(LEADS, "bold"), *rows, Text()] if rows else []
    for section in listing.sections:
        rows.append(Text.assemble((section.name, "bold"), (f" ({section.file})", "dim")))
        rows += [row for line in section.lines for row in _rows(line, listing.time_width)]
        rows.append(Text())
    rows += [_hanging(Text(f"{label}: ", "dim"), Text(value)) for label, value in listing.summary]
    return Group(*rows)


def _rows(line: Line, time_width: int) -> Iterator[RenderableType]:
    code = Text(line.text)
    for start, end, syntax in line.highlights:
        code.stylize(_SYNTAX[syntax], start, end)
    time = (f"{line.time:>{time_width}}", "bold red" if line.share > 0.2 else "")
    yield _hanging(Text.assemble(time, (f"{line.number:{GUTTER - 2}}  {'':{line.indent}}", "dim")), code[line.indent :])
    margin = " " * (time_width + GUTTER + line.indent)
    for note in line.notes:
        colour = _TONES[note.tone]
        yield _hanging(Text(f"{margin}^ ", colour), Text.assemble((note.sentence, colour), "  ", (note.names, "dim")))
        if note.fix:
            yield _hanging(Text(f"{margin}  to free it: ", f"bold {colour}"), Text(note.fix))


def _hanging(head: Text, body: Text) -> Table:
    """`body` wraps under its own start."""
    body.rstrip()
    grid = Table.grid()
    grid.add_column(width=head.cell_len, no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(head, body)
    return grid
