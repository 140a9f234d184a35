"""Where something outside a function is kept. Calling a place reads it.

Places are data rather than closures, so that the native entry can read them without running Python.
"""

import builtins
from dataclasses import dataclass
from types import CellType, FunctionType
from typing import Any

MISSING = type("Missing", (), {})  # what is read where a name is not bound


@dataclass(frozen=True, eq=False)
class Global:
    names: dict[str, Any]
    name: str

    def __call__(self) -> object:
        return self.names[self.name] if self.name in self.names else getattr(builtins, self.name, MISSING)


@dataclass(frozen=True, eq=False)
class Cell:
    cell: CellType

    def __call__(self) -> object:
        try:
            return self.cell.cell_contents
        except ValueError:
            return MISSING


@dataclass(frozen=True, eq=False)
class Attribute:
    owner: object
    name: str

    def __call__(self) -> object:
        return getattr(self.owner, self.name, MISSING)


@dataclass(frozen=True, eq=False)
class CodeOf:
    function: FunctionType

    def __call__(self) -> object:
        return self.function.__code__


@dataclass(frozen=True, eq=False)
class Default:
    function: FunctionType
    name: str

    def __call__(self) -> object:
        return defaults_of(self.function).get(self.name, MISSING)


def defaults_of(function: FunctionType) -> dict[str, Any]:
    code, values = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount]
    return {**dict(zip(names[::-1], values[::-1], strict=False)), **(function.__kwdefaults__ or {})}
