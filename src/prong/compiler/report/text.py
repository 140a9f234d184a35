"""A listing as plain text. Nothing is wrapped, so that a search finds a whole note."""

from prong.compiler.report.listing import Line, Listing

GUTTER = 7  # columns, for a line's number


def as_text(listing: Listing) -> str:
    parts = [
        [f"{section.name} ({section.file})", *(row for line in section.lines for row in _rows(line))]
        for section in listing.sections
    ]
    parts.append([f"{label}: {value}" for label, value in listing.summary])
    return "\n\n".join(map("\n".join, parts))


def _rows(line: Line) -> list[str]:
    rows, margin = [f"{line.number:{GUTTER - 2}}  {line.text}"], " " * (GUTTER + line.indent)
    for note in line.notes:
        rows.append(f"{margin}^ {note.sentence}  {note.names}")
        if note.fix:
            rows.append(f"{margin}  to free it: {note.fix}")
    return [row.rstrip() for row in rows]
