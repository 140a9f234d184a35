"""Build entries, and link those of one function so that each hands its misses to the next, and the last to Python."""

import ctypes
import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from prong.backends.cpu.module import HEADER_WORDS
from prong.entry.admission import Form, admit_function
from prong.entry.boxing import box_function
from prong.entry.writer import Tables
from prong.runtime import cpython, entry, heap, workspace
from prong.runtime.machine import NativeModule
from prong.variant import Variant

_LONGEST_CHAIN = 32
_MOST_ARRAYS = 48  # the tests for overlap grow as the square


class Chain:
    def __init__(self, function: FunctionType, in_python: Callable[..., Any]) -> None:
        self._function, self._in_python = function, in_python
        self._linked: dict[tuple[Variant, Form], tuple[object, ...]] = {}  # the newest is last

    def lacks(self, variant: Variant, form: Form, arrays: int) -> bool:
        """Whether such calls have no entry here, and can have one."""
        return (variant, form) not in self._linked and arrays <= _MOST_ARRAYS and cpython.is_as_expected()

    def add(self, variant: Variant, form: Form, arrays: int) -> Callable[..., Any]:
        """Gives the new head of the chain."""
        if form not in variant.entries:
            variant.entries[form] = _build(self._function, variant, form, arrays)
        self._linked[variant, form] = variant.entries[form]
        for stale in list(self._linked)[:-_LONGEST_CHAIN]:
            del self._linked[stale]
        head = self._in_python
        # As in `dispatch`, general code is tried after the special code whose calls it would accept too.
        for link in sorted(self._linked, key=lambda link: (not link[1].has_any_extents, link[0].speculates)):
            head = entry.builtin((head, *self._linked[link]))
        return head


def _build(function: FunctionType, variant: Variant, form: Form, arrays: int) -> tuple[object, ...]:
    """The `Objects` of `entry.ll`, less the first."""
    compilation, executable = variant.compilation, variant.executable
    recipe, sites = compilation.staged.recipe, compilation.module.result_elements
    owners = len(sites) + arrays
    plan = (ctypes.c_uint64 * 6)()
    fixed = [None, plan, functools.partial(_finish, variant, owners), workspace.IDLE]
    tables = Tables([*fixed, *(part for element, rank in sites for part in (element.dtype, rank))], owners, owners)
    functions = [
        admit_function(tables, function, variant, form),
        box_function(tables, recipe, HEADER_WORDS + len(compilation.function.params)),
    ]
    native = _compiled("\n\n".join([*functions, *tables.declarations.values()]), tuple(tables.declarations))
    reset = heap.symbols()["prong_heap_reset"] if executable.uses_heap else 0
    plan[:] = [
        native.address("admit"),
        executable.address,
        native.address("box"),
        reset,
        tables.slots,
        executable.words,
    ]
    return (*tables.objects[1:], native)


@functools.lru_cache(maxsize=64)
def _compiled(text: str, imports: tuple[str, ...]) -> NativeModule:
    return NativeModule(text, entry.symbols(imports), optimize=False, quickly=True)


def _finish(variant: Variant, owner_count: int, frame: int, held: int, borrowed: int) -> Any:
    """Raise the failure of a call that has run, or build its result. The last three are addresses."""
    owners = [_object_at(owner) for owner in (ctypes.c_void_p * owner_count).from_address(held) if owner]
    heaps = _object_at(borrowed).heaps if variant.executable.uses_heap else None
    return variant.executable.finish(frame, owners, variant.compilation.staged.recipe, heaps)


def _object_at(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value
