"""A listing as HTML, for notebooks.

Styles are inline, as a notebook may drop a style sheet. Each colour is mixed with that of the text round it, so it is
dark on a light theme and light on a dark one, however the page chooses its theme.
"""

from dataclasses import replace
from html import escape

from prong.compiler.report.listing import Lead, Line, Listing, Syntax
from prong.compiler.report.text import GUTTER, LEADS
from prong.compiler.report.wording import Note, Tone

_TONES: dict[Tone, str] = {"fast": "#1a9c4b", "serial": "#e08a00", "cost": "#e5484d", "plain": "#5b8bb5"}
_FAINT = "opacity:.65"
_CODE = "font-family:var(--jp-code-font-family,monospace)"
_QUOTED = f"{_CODE};padding:0 3px;border-radius:3px;background:#8883"


def _ink(colour: str) -> str:
    return f"color:color-mix(in srgb,{colour} 65%,currentColor)"


_SYNTAX: dict[Syntax, str] = {
    "keyword": f"font-weight:600;{_ink('#3b82f6')}",
    "literal": _ink("#b04fd6"),
    "comment": _FAINT,
}


def as_html(listing: Listing) -> str:
    summary = "".join(_div(_span(f"{label}: ", _FAINT) + _prose(value)) for label, value in listing.summary)
    style = f"{_CODE};font-size:13px;line-height:1.5;text-align:left"
    # The classes keep MathJax from reading the user's `$` signs as mathematics.
    opening = f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">'
    sections = [
        _titled(own.name, own.file, "".join(_line(line, listing.time_width) for line in own.lines))
        for own in listing.sections
    ]
    leads = _titled(LEADS, "", "".join(map(_lead, listing.leads))) if listing.leads else ""
    return f"{opening}{leads}{''.join(sections)}{summary}</div>"


def _titled(name: str, remark: str, body: str) -> str:
    title = _span(name, "font-weight:600") + " " + _span(remark, _FAINT)
    heading = _div(title, "border-bottom:1px solid #8886;margin-bottom:4px;overflow-wrap:anywhere")
    return _div(heading + body, "margin-bottom:1em")


def _lead(lead: Lead) -> str:
    note = _div(_note(replace(lead.note, loops=())), "padding-left:2ch") if lead.note.text else ""
    return _div(_span(f"{lead.place}: ", _FAINT) + _span(lead.code)) + note


def _line(line: Line, time_width: int) -> str:
    code, column = "", 0
    for start, end, syntax in line.highlights:
        code += escape(line.text[column:start]) + _span(line.text[start:end], _SYNTAX[syntax])
        column = end
    number = _span(
        str(line.number), f"flex:0 0 {GUTTER - 2}ch;margin-right:2ch;text-align:right;user-select:none;{_FAINT}"
    )
    hanging = f"white-space:pre-wrap;min-width:0;padding-left:{line.indent + 4}ch;text-indent:-{line.indent + 4}ch"
    bar = f"background:linear-gradient(to left,{_TONES['cost']}55 {line.share:.0%},transparent 0)"
    time = _span(line.time, f"flex:0 0 {time_width}ch;text-align:right;{bar}") if time_width else ""
    row = _div(time + number + _div(code + escape(line.text[column:]), hanging), "display:flex")
    return row + "".join(
        _div(_note(note), f"padding-left:{time_width + GUTTER + line.indent}ch") for note in line.notes
    )


def _note(note: Note) -> str:
    colour = _TONES[note.tone]
    words = _prose(note.sentence, _ink(colour)) + " " + _span(note.names, _FAINT)
    if note.fix:
        words += _div(_span("to free it: ", f"font-weight:600;{_ink(colour)}") + _prose(note.fix))
    box = f"width:fit-content;margin:1px 0 3px;padding:0 8px;border-left:3px solid {colour};background:{colour}1c"
    return _div(words, f"{box};font-family:system-ui,sans-serif")


def _prose(text: str, style: str = "") -> str:
    """What is between backticks is set as code."""
    pieces = [_span(piece, _QUOTED * (number % 2)) for number, piece in enumerate(text.split("`"))]
    return f'<span style="{style}">{"".join(pieces)}</span>'


def _span(text: str, style: str = "") -> str:
    return f'<span style="{style}">{escape(text)}</span>'


def _div(markup: str, style: str = "") -> str:
    return f'<div style="{style}">{markup}</div>'
