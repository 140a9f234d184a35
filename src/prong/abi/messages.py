"""The template of a failure's message, which the values of its check fill in.

    {:spec}   a number          {!t:spec}   a string: its address and its length          {!q}   likewise, quoted

A template that starts with `{!=}` is instead the exception's arguments, as a tuple of Python's literals. A number
there is written `(b'float64', '{}')`, which keeps its type. A member of an enum is `(b'module:Class', position)`.
"""

import ast
import builtins
import pkgutil
import re
import string
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from prong.abi.heap import text_at

ARGUMENTS = "{!=}"


def fields_of(template: str) -> Iterator[tuple[str, str | None, str | None]]:
    """Each stretch of plain text, with the spec and the conversion of the field after it. No field has no spec."""
    for text, _, spec, conversion in string.Formatter().parse(template.removeprefix(ARGUMENTS)):
        yield text, spec, conversion


def lone_argument(template: str | None) -> tuple[str | None, bool]:
    """The template of the one int, float or string that an exception has, if any; and whether it is a string."""
    if template is None or not template.startswith(ARGUMENTS):
        return template or "", template is not None
    literal = template.removeprefix(f"{ARGUMENTS}(").removesuffix(", )")
    if re.fullmatch(r"'[^'\\]*'", literal):
        return literal[1:-1], True
    return {"(b'int', '{}')": "{}", "(b'float', '{}')": "{}", "{!q}": "{!t}"}.get(literal), literal == "{!q}"


def arguments_of(template: str | None, values: Sequence[Any]) -> tuple[Any, ...]:
    if template is None:
        return ()
    words, pieces = iter(values), []
    for text, spec, conversion in fields_of(template):
        pieces.append(text)
        if spec is not None:
            value = text_at(next(words), next(words)) if conversion in ("t", "q") else next(words)
            pieces.append(format(repr(value) if conversion == "q" else value, spec))
    return _typed(ast.literal_eval("".join(pieces))) if template.startswith(ARGUMENTS) else ("".join(pieces),)


def _typed(literal: Any) -> Any:
    if type(literal) is not tuple:
        return literal
    if not (literal and type(literal[0]) is bytes):
        return tuple(map(_typed, literal))
    name, text = literal[0].decode(), literal[1]
    if ":" in name:
        return list(pkgutil.resolve_name(name))[text]
    cls = getattr(builtins, name) if name in ("int", "float", "bool") else np.dtype(name.removeprefix("np.")).type
    return cls(text == "True" if "bool" in name else text)
