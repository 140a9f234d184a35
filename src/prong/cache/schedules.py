"""Describe a schedule function. Python runs it, so nothing records what it reads: it must be plain enough to tell."""

import builtins
import dis
import functools
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from prong.abi import references
from prong.abi.signature.keys import Nesting
from prong.cache.object_table import Description, Indescribable, describe_code, plain

_PURE_BUILTINS = (
    "abs", "all", "any", "bool", "dict", "divmod", "enumerate", "filter", "float", "int", "len", "list", "map", "max",
    "min", "range", "reversed", "round", "sorted", "str", "sum", "tuple", "zip",
)  # fmt: skip
_IMPURE = ("IMPORT_NAME", "STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "LOAD_BUILD_CLASS")


def describe_schedule(schedule: object) -> Description:
    """It may read immutable values, a few builtins, and other such functions."""
    return _describe(schedule, (), Nesting())


def _describe(held: Any, callers: tuple[FunctionType, ...], nesting: Nesting) -> Description:
    if type(held) is tuple:
        return "tuple", *nesting.walk(lambda item: _describe(item, callers, nesting), held)
    if type(held) is not frozenset and (value := plain(held)):  # the order of a set differs between processes
        return value
    if type(held) is functools.partial and not vars(held):
        return "partial", len(held.args), _describe(references.PartsOf(held)(), callers, nesting)
    if name := next((name for name in _PURE_BUILTINS if getattr(builtins, name) is held), None):
        return "builtin", name
    if type(held) is not FunctionType or vars(held):
        raise Indescribable(f"a schedule that reads a {type(held).__name__}")
    if held in callers:
        return "again", callers.index(held)
    code = held.__code__
    read = (
        *(references.Global(held.__globals__, name)() for name in _globals_in(code, code.co_freevars)),
        *(references.Cell(cell)() for cell in held.__closure__ or ()),
        *references.defaults_of(held).items(),
    )
    return describe_code(code), _describe(read, (*callers, held), nesting)


def _globals_in(code: CodeType, outer_cells: tuple[str, ...]) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        is_special = instruction.opcode in dis.hasname and name.startswith("__")
        if is_special or instruction.opname in _IMPURE or (instruction.opname == "STORE_DEREF" and name in outer_cells):
            raise Indescribable("a schedule with effects of its own")
        if instruction.opname == "LOAD_GLOBAL":
            yield name
        elif isinstance(name, CodeType):
            yield from _globals_in(name, outer_cells)
