"""What the names in NumPy, `math` and their kin stand for, since a program can rebind them.

The compiler reads these names without a guard: it registers their functions when it is imported, and its versions of
them call each other by name. So code that is compiled while one is patched must not reach a process where it is not.
"""

import builtins
import cmath
import math
import operator
from types import FunctionType

import numpy as np

_MODULES = (np, np.linalg, np.lib.stride_tricks, math, cmath, operator)
# Not all, because shells and debuggers replace `input`, `print` and the like.
_BUILTINS = (
    "abs", "all", "any", "bool", "complex", "divmod", "enumerate", "float", "int", "isinstance", "len", "list", "map",
    "max", "min", "pow", "range", "reversed", "round", "slice", "sorted", "sum", "tuple", "type", "zip",
)  # fmt: skip


def bindings() -> set[str]:
    """A line for each public function, class and number."""
    members = [(module.__name__, *item) for module in _MODULES for item in list(vars(module).items())]
    members += [("builtins", name, vars(builtins).get(name)) for name in _BUILTINS]
    return {
        f"{module}.{name} {_mark(held)}"
        for module, name, held in members
        if name[0] != "_" and (callable(held) or isinstance(held, int | float | complex | np.generic))
    }


def _mark(held: object) -> str:
    if not callable(held):
        return repr(held)
    if isinstance(held, FunctionType):  # its own name may be borrowed from what it wraps
        return f"{held.__code__.co_filename} {held.__code__.co_firstlineno} {held.__name__}"
    return f"{type(held).__name__} {getattr(held, '__module__', '')} {getattr(held, '__name__', '')}"
