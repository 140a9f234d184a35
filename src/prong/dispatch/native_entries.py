"""Link the entries of one function, so that each hands its misses to the next, and the last to Python."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from prong.abi.artifact import EntryBinary, Form
from prong.abi.references import OfLeaves, Within
from prong.abi.results import Recipe
from prong.dispatch.variant import Variant
from prong.errors.frames import hide_own_frames
from prong.runtime import entry, heap, workspace
from prong.runtime.executable import Executable
from prong.runtime.loader import NativeModule
from prong.target import cpython
from prong.target.description import ObjectCode

_LONGEST_CHAIN = 32
_MOST_ARRAYS = 48  # the tests for overlap grow as the square


def why_no_entry(variant: Variant, arrays: int) -> str | None:
    if variant.artifact.conditions is None:
        return "it uses the GPU"
    if any(isinstance(guard.read, Within) and guard.read.part == "numbers" for guard in variant.guards):
        return "it converts an array"
    if any(isinstance(guard.read, OfLeaves) for guard in variant.guards):
        return "it copies lists, dicts or other objects"
    if arrays > _MOST_ARRAYS:
        return f"it has more than {_MOST_ARRAYS} arrays"
    return None if cpython.is_as_expected() else cpython.UNEXPECTED


class Chain:
    def __init__(self, in_python: Callable[..., Any]) -> None:
        self._in_python = in_python
        self._linked: dict[tuple[Variant, Form], tuple[object, ...]] = {}  # the newest is last

    def lacks(self, variant: Variant, form: Form, arrays: int) -> bool:
        """Whether such calls have no entry here, and can have one."""
        return (variant, form) not in self._linked and not why_no_entry(variant, arrays)

    def add(self, variant: Variant, form: Form, obtain: Callable[[], EntryBinary]) -> Callable[..., Any]:
        """Gives the new head of the chain."""
        if form not in variant.entries:
            variant.entries[form] = _objects(variant, obtain())
        self._linked[variant, form] = variant.entries[form]
        for stale in list(self._linked)[:-_LONGEST_CHAIN]:
            del self._linked[stale]
        head = self._in_python
        # As in `dispatch`, general code is tried after the special code whose calls it would accept too.
        for link in sorted(self._linked, key=lambda link: (not link[1].has_any_extents, link[0].speculates)):
            head = entry.builtin((head, *self._linked[link]))
        return head


def _objects(variant: Variant, binary: EntryBinary) -> tuple[object, ...]:
    """The `Objects` of `entry.ll`, less the first."""
    executable, native = variant.executable, _linked(binary.code)
    assert isinstance(executable, Executable)
    reset = heap.symbols()["prong_heap_reset"] if executable.uses_heap else 0
    plan = (ctypes.c_uint64 * 6)(
        native.address("admit"), executable.address, native.address("box"), reset, binary.slots, executable.words
    )
    finish = functools.partial(_finish, executable, variant.artifact.recipe, binary.owners)
    return plan, finish, workspace.IDLE, *binary.objects, native


@functools.lru_cache(maxsize=64)
def _linked(code: ObjectCode) -> NativeModule:
    return NativeModule([code], entry.symbols(code.declared))


def _finish(executable: Executable, recipe: Recipe, owner_count: int, frame: int, held: int, borrowed: int) -> Any:
    """Raise the failure of a call that has run, or build its result. The last three are addresses."""
    owners = [_object_at(owner) for owner in (ctypes.c_void_p * owner_count).from_address(held) if owner]
    try:
        return executable.finish(frame, owners, recipe, _object_at(borrowed).heaps if executable.uses_heap else None)
    except BaseException as error:
        hide_own_frames(error)
        raise


def _object_at(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value
