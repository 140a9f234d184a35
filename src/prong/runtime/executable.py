"""Link a function's machine code, and call it. `backends/cpu/module.py` lays out the frame."""

import ctypes
import os
import struct
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prong.errors import Span
from prong.results import Outcome, Recipe
from prong.runtime import blas, heap, pool, recycling, routines, signals, sweeper
from prong.runtime.machine import NativeModule, ObjectCode, once
from prong.runtime.workspace import Workspace

Elements = tuple[tuple[np.dtype[Any], int], ...]  # the dtype and rank of each result array

# The frame's first word is 0, or has a failure's number in its low bits, or is negative for an exception of Python's.
SITE_BITS = 20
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
        owners.append(np.zeros(shape, dtype) if zeroed else recycling.new_array(shape, dtype, size))
        words[0] = owners[-1].ctypes.data
    except (MemoryError, ValueError):
        words[0] = 0


@once
def _new_result_address() -> int:
    return signals.new_result_callback(_new_result)


class Failure(NamedTuple):
    """What a failed check raises."""

    error: type[BaseException]
    message: str | None
    verbatim: bool  # the user wrote the message, so the line number is not added to it
    span: Span
    values: str  # those that fill in the message, as a format for `struct`
    are_bools: tuple[bool, ...]

    def exception(self, words: Sequence[Any]) -> BaseException:
        values = [bool(word) if is_bool else word for is_bool, word in zip(self.are_bools, words, strict=True)]
        keeps_message = self.verbatim or self.error is FloatingPointError  # which only its words tell apart
        if self.message is not None and not keeps_message:
            place = f"{os.path.basename(self.span.file)}, line {self.span.line}"
            return self.error(f"{self.message.format(*values)} ({place})")
        error = self.error() if self.message is None else self.error(self.message.format(*values))
        error.add_note(f"raised in compiled code: {self.span}")
        return error


@dataclass(frozen=True)
class Image:
    """A function for the CPU, as data that holds no address."""

    code: ObjectCode
    entry: str
    imports: tuple[str, ...]
    inputs: str  # the parameters' words, as a format for `struct`
    outputs: str
    values_word: int  # where a failed check's values go
    failures: tuple[Failure, ...]
    result_elements: Elements

    def load(self) -> "Executable":
        return Executable(self)


def _symbols(imports: Sequence[str]) -> dict[str, int]:
    symbols: dict[str, int] = {}
    for prefixes, addresses in (
        (("prong_parallel",), pool.symbols),
        (signals.NAMES, signals.symbols),
        (("prong_heap",), heap.symbols),
        (("prong_sgem", "prong_dgem"), blas.symbols),
        ((sweeper.SYMBOL,), sweeper.symbols),
        (blas.WRAPPERS, blas.wrappers),
    ):
        if any(name.startswith(prefixes) for name in imports):
            symbols.update(addresses())
    return symbols | routines.symbols(imports)


class Executable:
    def __init__(self, image: Image, symbols: Mapping[str, int] = {}) -> None:
        self.image, self._native = image, NativeModule(image.code, {**_symbols(image.imports), **symbols})
        self.address = self._native.address(image.entry)
        self.words = image.values_word + max((len(site.values) for site in image.failures), default=0)  # in a frame
        self.uses_heap = any(name.startswith("prong_heap") for name in image.imports)
        self._entry, self._frame_type = _Entry(self.address), ctypes.c_int64 * self.words
        self._inputs, self._outputs = struct.Struct(_HEADER + image.inputs), struct.Struct(image.outputs)

    def run(
        self, values: Sequence[Any], owners: list[NDArray[Any]], recipe: Recipe, workspace: Workspace, threads: int
    ) -> Any:
        """`owners` are the arrays that were passed in. The GIL is released while the code runs."""
        frame = self._frame_type()
        address = ctypes.addressof(frame)
        heaps = workspace.heaps_for(threads) if self.uses_heap else None
        header = 0, workspace.arena, heaps.address if heaps else 0, threads, _new_result_address()
        self._inputs.pack_into(frame, 0, *header, sys.getrecursionlimit(), *values)
        _RUNNING[address] = self.image.result_elements, owners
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
        if frame[0] < 0:
            signals.raise_kept(address)
        if frame[0]:
            failure = self.image.failures[frame[0] % 2**SITE_BITS - 1]
            raise failure.exception(struct.unpack_from(failure.values, frame, 8 * self.image.values_word))
        results = self._outputs.unpack_from(frame, self._inputs.size)
        return recipe.build(Outcome(results, owners, heaps.block_at if heaps else lambda _: None))
