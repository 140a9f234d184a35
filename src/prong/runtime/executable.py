"""Link a function's machine code, and call it. `abi/frame.py` lays out the frame."""

import ctypes
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.abi.artifact import Elements, HostBinary
from prong.abi.frame import SITE_BITS, SWEEPER
from prong.abi.heap import KEPT, Heap
from prong.abi.objects.reading import Reader
from prong.abi.objects.writing import Image
from prong.abi.results import Declined, Outcome, Recipe
from prong.abi.streams import put_back_spare_normal
from prong.errors.frames import raise_at
from prong.runtime import blas, heap, pool, result_pool, routines, signals, sweeper, ufunc_loops
from prong.runtime.loader import NativeModule
from prong.runtime.workspace import Workspace
from prong.target.locks import once

_HEADER = "qQQqQq"
_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)

# The calls in progress, by the address of their frame: the layouts of their results, and the arrays that they own.
_RUNNING: dict[int, tuple[Elements, list[NDArray[Any]]]] = {}


def _new_result(arguments: int) -> None:
    """The words have room for the address, then the shape."""
    frame, site, words_at, size, zeroed = (ctypes.c_int64 * 5).from_address(arguments)
    elements, owners = _RUNNING[frame]
    dtype, rank = elements[site]
    words = ctypes.cast(words_at, ctypes.POINTER(ctypes.c_int64))
    shape = words[1 : 1 + rank]
    try:
        owners.append(np.zeros(shape, dtype) if zeroed else result_pool.new_array(shape, dtype, size))
        words[0] = owners[-1].ctypes.data
    except (MemoryError, ValueError):
        words[0] = 0


@once
def _new_result_address() -> int:
    return signals.new_result_callback(_new_result)


def _symbols(imports: Sequence[str]) -> dict[str, int]:
    symbols: dict[str, int] = {}
    for prefixes, addresses in (
        (("prong_parallel",), pool.symbols),
        (signals.NAMES, signals.symbols),
        (("prong_heap",), heap.symbols),
        (("prong_sgem", "prong_dgem"), blas.symbols),
        ((SWEEPER,), sweeper.symbols),
        (blas.WRAPPERS, blas.wrappers),
        (ufunc_loops.WRAPPERS, ufunc_loops.wrappers),
    ):
        if any(name.startswith(prefixes) for name in imports):
            symbols.update(addresses())
    return symbols | routines.symbols(imports) | ufunc_loops.symbols(imports)


class Executable:
    def __init__(self, binary: HostBinary, symbols: Mapping[str, int] = {}) -> None:
        self.binary, self._native = binary, NativeModule(binary.code, {**_symbols(binary.imports), **symbols})
        self.address = self._native.address(binary.entry)
        self.words = binary.values_word + max((len(site.values) for site in binary.failures), default=0)  # in a frame
        self.uses_heap = any(name.startswith("prong_heap") for name in binary.imports)
        self._entry, self._frame_type = _Entry(self.address), ctypes.c_int64 * self.words
        self._inputs, self._outputs = struct.Struct(_HEADER + binary.inputs), struct.Struct(binary.outputs)

    def run(
        self,
        values: Sequence[Any],
        owners: list[NDArray[Any]],
        recipe: Recipe,
        workspace: Workspace,
        threads: int,
        copy_in: Callable[[Heap], Image] | None = None,
    ) -> Any:
        """`owners` are the arrays that were passed in. The GIL is released while the code runs."""
        frame = self._frame_type()
        address = ctypes.addressof(frame)
        heaps = workspace.heaps_for(threads) if self.uses_heap or copy_in else None
        header = 0, workspace.arena, heaps.address if heaps else 0, threads, _new_result_address()
        self._inputs.pack_into(frame, 0, *header, sys.getrecursionlimit(), *values)
        _RUNNING[address] = self.binary.result_elements, owners
        try:
            image = copy_in(heaps.obtain_objects()) if copy_in and heaps else None
            self._entry(address)
            return self.finish(address, owners, recipe, heaps, image)
        finally:
            del _RUNNING[address]
            if heaps:
                heaps.reset()

    def finish(
        self,
        address: int,
        owners: list[NDArray[Any]],
        recipe: Recipe,
        heaps: heap.Heaps | None,
        image: Image | None = None,
    ) -> Any:
        """Raise the failure that the frame at `address` records, or else build its result."""
        frame, objects = self._frame_type.from_address(address), heaps.objects if heaps else None
        failure = self.binary.failures[frame[0] % 2**SITE_BITS - 1] if frame[0] > 0 else None
        if frame[0] and "prong_mark" in self.binary.imports:
            signals.marks()[1].value = 0
        results = self._outputs.unpack_from(frame, self._inputs.size)
        owners = owners + image.arrays if image else owners
        outcome = Outcome(results, owners, heaps.block_at if heaps else lambda _: None, objects=objects)
        try:
            if failure and failure.declines:
                return Declined
            if objects:
                put_back_spare_normal(objects)
            if image:
                Reader(outcome, image).write_back()
            if frame[0] < 0:
                signals.raise_kept(address)
            if failure:
                values = struct.unpack_from(failure.values, frame, 8 * self.binary.values_word)
                raise_at(failure.span, failure.exception(values))
            return recipe.build(outcome)
        finally:
            KEPT.pop(objects.base if objects else 0, None)
