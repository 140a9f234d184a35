"""A listing as plain text. Nothing is wrapped, so that a search finds a whole note."""

from prong.compiler.report.listing import Line, Listing

LEADS = "What matters most"
GUTTER = 7  # columns, for a line's number


def as_text(listing: Listing) -> str:
    leads = [
        row
        for lead in listing.leads
        for row in (f"  {lead.place}: {lead.code}", f"      {lead.note.sentence}")
        if row.strip()
    ]
    parts = [[LEADS, *leads]] * bool(leads) + [
        [
            f"{section.name} ({section.file})",
            *(row for line in section.lines for row in _rows(line, listing.time_width)),
        ]
        for section in listing.sections
    ]
    parts.append([f"{label}: {value}" for label, value in listing.summary])
    return "\n\n".join(map("\n".join, parts))


def _rows(line: Line, time_width: int) -> list[str]:
    rows = [f"{line.time:>{time_width}}{line.number:{GUTTER - 2}}  {line.text}"]
    margin = " " * (time_width + GUTTER + line.indent)
    for note in line.notes:
        rows.append(f"{margin}^ {note.sentence}  {note.names}")
        if note.fix:
            rows.append(f"{margin}  to free it: {note.fix}")
    return [row.rstrip() for row in rows]
