"""The lines of the user's functions, as the front end found them.

`linecache` cannot stand in for this. It has nothing for `python -c` or the REPL, where many texts share one file name,
and of a file that has been edited it may have lines that are not the ones running.
"""

import linecache
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple


class _Found(NamedTuple):
    text: str  # all of the file or cell
    lines: list[str]


_found: dict[str, dict[tuple[str, range], _Found]] = defaultdict(dict)  # by file, then by function; the latest is last


def remember(file: str, text: str, functions: Iterable[tuple[str, range]]) -> None:
    """These functions, given by name and lines, are running the code that `text` has for them."""
    known = _found[file]
    found = next((old for old in known.values() if old.text == text), None) or _Found(text, re.split(r"\r\n?|\n", text))
    for function in functions:
        known.pop(function, None)
        known[function] = found


def line_of(file: str, number: int, function: str = "") -> str:
    """Without its ending; empty if it is not known."""
    found = _find(file, number, function)
    lines = found.lines if found else _filed_lines(file)
    return lines[number - 1].rstrip("\r\n") if 0 < number <= len(lines) else ""


def is_known(file: str, number: int, function: str) -> bool:
    return function.isidentifier() and _find(file, number, function) is not None


def text_of(file: str, number: int, function: str = "") -> str:
    """The whole file or cell that holds this line."""
    found = _find(file, number, function)
    return found.text if found else filed_text(file)


def filed_text(file: str, module_globals: dict[str, Any] | None = None) -> str:
    """What `linecache` has under this name, unchecked; or nothing."""
    return "".join(_filed_lines(file, module_globals))


def _filed_lines(file: str, module_globals: dict[str, Any] | None = None) -> list[str]:
    try:
        return linecache.getlines(file, module_globals)
    except (SyntaxError, ValueError):  # a loader has assumed the wrong encoding, as `zipimport` does
        return []


def _find(file: str, number: int, function: str) -> _Found | None:
    holders = {name: found for (name, lines), found in list(_found.get(file, {}).items()) if number in lines}
    if function.isidentifier():
        return holders.get(function)
    return next(reversed(holders.values()), None)
