"""The places where a function's source may be. Each text is only a guess, which `source` checks against the code."""

import codeop
import inspect
import linecache
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import decode_source
from types import CodeType, FunctionType

_UNREADABLE = (OSError, ImportError, SyntaxError, ValueError)  # the last two from a wrong encoding
_LARGEST_INPUT = 2**24  # bytes of a script that is read back from standard input


def filed_texts(function: FunctionType) -> Iterator[str]:
    """What goes by the name of the function's file: a file, a member of an archive, a cell or a doctest's example."""
    file = function.__code__.co_filename
    for _ in range(2):
        with suppress(*_UNREADABLE):
            yield "".join(linecache.getlines(file, function.__globals__))
        linecache.checkcache(file)
    with suppress(*_UNREADABLE, AttributeError):  # `zipimport` gives `linecache` a text that is decoded wrongly
        yield decode_source(function.__globals__.get("__loader__").get_data(file))  # type: ignore[union-attr]
    with suppress(*_UNREADABLE):  # later releases of Python 3.13 keep the REPL's input apart
        yield "".join(inspect.findsource(function)[0])


def unfiled_texts(function: FunctionType) -> Iterator[str]:
    """For code that came from no file."""
    code = function.__code__
    if os.path.exists(code.co_filename):
        return
    mark = "lambda" if code.co_name == "<lambda>" else "def"
    if code.co_filename.startswith("<stdin"):
        yield from _typed_statements(code)
        with suppress(*_UNREADABLE):  # as in `python < script.py`; a pipe cannot be read twice
            yield decode_source(os.pread(0, _LARGEST_INPUT, 0))
    for text in (*(re.sub(r"^-[a-zA-Z]*?c", "", argument) for argument in sys.orig_argv), *_live_strings(function)):
        if mark in text and (code.co_name.strip("<>") in text or not text.isascii()):
            yield text.partition("\n")[2] if text.startswith("%%") else text  # the body of one of IPython's cell magics


def _typed_statements(code: CodeType) -> Iterator[str]:
    """From the REPL's history, latest first. Each statement counts its lines from 1."""
    readline = sys.modules.get("readline")
    if readline is None:
        return
    entries = (readline.get_history_item(k + 1) or "" for k in range(readline.get_current_history_length()))
    lines = "\n".join(entries).split("\n")
    head = re.compile(r"\blambda\b" if code.co_name == "<lambda>" else rf"^\s*(@|def\s+{re.escape(code.co_name)}\b)")
    for first in reversed(range(code.co_firstlineno - 1, len(lines))):
        if head.search(lines[first]):
            yield _statement_at(lines[first - code.co_firstlineno + 1 :], code.co_firstlineno)


def _statement_at(lines: list[str], at_least: int) -> str:
    """History has no blank lines, so a statement ends before the first line that is not indented and can follow it."""
    for end in range(at_least, len(lines)):
        if lines[end][:1] not in " \t#":
            text = "\n".join(lines[:end]) + "\n"
            try:
                if codeop.compile_command(text, symbol="exec") is not None:
                    return text
            except (SyntaxError, ValueError):
                return ""
    return "\n".join(lines) + "\n"


def _live_strings(function: FunctionType) -> list[str]:
    """What was given to `exec` is usually still a variable or a constant of some caller."""
    values = list(function.__globals__.values())
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if str(frame.f_globals.get("__package__")).partition(".")[0] != "prong":
            values += [*frame.f_code.co_consts, *frame.f_locals.values(), *frame.f_globals.values()]
    return list(dict.fromkeys(value for value in values if type(value) is str))
