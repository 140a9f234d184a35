"""Compile a module to machine code, and call it."""

import ctypes
import os
import struct
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.backends.cpu import vector_maths
from prong.backends.cpu.emitter import scalar_of
from prong.backends.cpu.module import ENTRY, FAILURE, FailureSite, Module
from prong.ir.function import Function
from prong.ir.types import BOOL, U64, Scalar
from prong.results import Outcome, Recipe
from prong.runtime import blas, heap, pool, recycling, routines
from prong.runtime.machine import NativeModule
from prong.runtime.workspace import Workspace

_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)
_NewResult = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_int64, ctypes.POINTER(ctypes.c_int64), ctypes.c_int64, ctypes.c_int64
)

# The calls in progress, by the address of their frame: the layouts of their results, and the arrays that they own.
_RUNNING: dict[int, tuple[list[tuple[Scalar, int]], list[NDArray[Any]]]] = {}


@_NewResult  # type: ignore[untyped-decorator]
def _new_result(frame: int, site: int, words: Any, size: int, zeroed: int) -> None:
    """`words` has room for the address, then the shape."""
    elements, owners = _RUNNING[frame]
    element, rank = elements[site]
    shape, dtype = words[1 : 1 + rank], element.dtype
    try:
        owners.append(np.zeros(shape, dtype) if zeroed else recycling.new_array(shape, dtype, size))
        words[0] = owners[-1].ctypes.data
    except (MemoryError, ValueError):
        words[0] = 0


_NEW_RESULT_ADDRESS = ctypes.cast(_new_result, ctypes.c_void_p).value


def _format(types: Sequence[Scalar | None]) -> str:
    return "".join("Q" if type_ in (None, U64) else "d" if type_ and type_.is_float else "q" for type_ in types)


def _symbols(module: Module) -> dict[str, int]:
    symbols = {name: address for name in module.declarations if (address := vector_maths.address_of(name))}
    for prefixes, library in (
        (("prong_parallel",), pool),
        (("prong_heap",), heap),
        (("prong_sgem", "prong_dgem"), blas),
    ):
        if any(name.startswith(prefixes) for name in module.declarations):
            symbols.update(library.symbols())
    return symbols | routines.symbols(module.declarations)


class Executable:
    def __init__(self, function: Function, module: Module) -> None:
        self._native = NativeModule(module.text(), _symbols(module))
        self.address = self._native.address(ENTRY)
        self.words = module.values_word + max((len(site.types) for site in module.failures), default=0)  # in a frame
        self.uses_heap = any(name.startswith("prong_heap") for name in module.declarations)
        self._entry, self._frame_type = _Entry(self.address), ctypes.c_int64 * self.words
        self._failures, self._result_elements = module.failures, module.result_elements
        self._inputs = struct.Struct("qQQqQq" + _format([scalar_of(param) for param in function.params]))
        self._outputs = struct.Struct(_format([scalar_of(node) for node in function.returns]))
        self._values_at = 8 * module.values_word

    def run(
        self, values: Sequence[Any], owners: list[NDArray[Any]], recipe: Recipe, workspace: Workspace, threads: int
    ) -> Any:
        """`owners` are the arrays that were passed in. The GIL is released while the code runs."""
        frame = self._frame_type()
        address = ctypes.addressof(frame)
        heaps = workspace.heaps_for(threads) if self.uses_heap else None
        header = 0, workspace.arena, heaps.address if heaps else 0, threads, _NEW_RESULT_ADDRESS
        self._inputs.pack_into(frame, 0, *header, sys.getrecursionlimit(), *values)
        _RUNNING[address] = self._result_elements, owners
        try:
            self._entry(address)
            return self.finish(address, owners, recipe, heaps)
        finally:
            del _RUNNING[address]
            if heaps:
                heaps.reset()

    def finish(self, address: int, owners: list[NDArray[Any]], recipe: Recipe, heaps: heap.Heaps | None) -> Any:
        """Raise the failure that the frame at `address` records, or else build its result."""
        frame = self._frame_type.from_address(address)
        if frame[FAILURE]:
            site = self._failures[frame[FAILURE] - 1]
            raise _exception(site, struct.unpack_from(_format(site.types), frame, self._values_at))
        results = self._outputs.unpack_from(frame, self._inputs.size)
        return recipe.build(Outcome(results, owners, heaps.block_at if heaps else lambda _: None))


def _exception(site: FailureSite, words: Sequence[Any]) -> BaseException:
    failure, span = site.failure, site.span
    values = [bool(word) if type_ is BOOL else word for type_, word in zip(site.types, words, strict=True)]
    if failure.message is not None and not failure.verbatim:
        return failure.error(f"{failure.message.format(*values)} ({os.path.basename(span.file)}, line {span.line})")
    error = failure.error() if failure.message is None else failure.error(failure.message.format(*values))
    error.add_note(f"raised in compiled code: {span}")
    return error
