"""What the interpreter keeps arrays in: values before `gcm`, and blocks with real addresses after it."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from prong.abi import heap
from prong.compiler.ir.types import CUDA, HOST, Scalar

Bytes = NDArray[np.uint8]
_POISON = 0xCD
_MOST_BYTES = 2**32
_OBJECT_PAGES = 2**10  # nothing is collected here


class InterpreterError(Exception):
    """The program did something that has no meaning, or ran too long."""


@dataclass(frozen=True)
class ArrayValue:
    data: Bytes
    start: int = 0  # where its element 0 is in `data`
    home: Bytes | None = None  # the caller's memory that `data` stands for


class Memory:
    def __init__(self) -> None:
        self.blocks: list[Bytes] = []  # what has an address
        self._heaps: dict[str, list[tuple[int, Bytes]]] = {HOST: [], CUDA: []}  # each block with when it was made
        self._clock = 0

    def admit(self, array: NDArray[Any]) -> ArrayValue:
        """An argument."""
        low, high = byte_bounds(array)
        home = np.frombuffer(memoryview((ctypes.c_uint8 * (high - low)).from_address(low)), np.uint8)
        self.blocks.append(home)
        return ArrayValue(home.copy(), array.ctypes.data - low, home)

    def address_of(self, array: ArrayValue) -> int:
        memory = array.data if array.home is None else array.home
        self.blocks += [] if any(block is memory for block in self.blocks) else [memory]
        return memory.ctypes.data + array.start

    def adopt(self, array: ArrayValue) -> int:
        return self.address_of(replace(array, data=array.data.copy()))

    def elements(
        self, array: Any, offset: int, type_: Scalar, shape: Sequence[int], steps: Sequence[int] = (1,)
    ) -> Any:
        """A NumPy view of an array or a pointer, from a byte offset on. `steps` count elements."""
        if 0 in shape:
            return np.empty(shape, type_.dtype)
        data, at = (array.data, array.start + offset) if isinstance(array, ArrayValue) else self.find(array + offset, 1)
        try:
            return np.ndarray(shape, type_.dtype, data, at, [step * type_.size for step in steps])
        except (TypeError, ValueError):
            raise InterpreterError(f"an operation at byte {offset} reaches outside its array") from None

    def allocate(self, size: int) -> int:
        self.blocks.append(poisoned(size))
        return self.blocks[-1].ctypes.data

    @cached_property
    def object_heap(self) -> int:
        self.blocks.append(block := np.zeros(heap.PAGE + _OBJECT_PAGES * heap.BYTES_FOR_A_PAGE, np.uint8))
        for offset, word in (
            (heap.CAPACITY, _OBJECT_PAGES),
            (heap.COMMITTED, _OBJECT_PAGES),
            (heap.NONE_HASH, hash(None)),
        ):
            block.view(np.int64)[offset // heap.WORD] = word
        return block.ctypes.data

    def constant(self, contents: bytes) -> int:
        self.blocks.append(np.frombuffer(contents + bytes(8), np.uint8))
        return self.blocks[-1].ctypes.data

    def find(self, address: int, size: int) -> tuple[Bytes, int]:
        for block in reversed(self.blocks):
            if 0 <= (offset := address - block.ctypes.data) <= len(block) - size:
                return block, offset
        raise InterpreterError("an access is outside all live memory")

    def allocate_on_heap(self, device: str, size: int) -> int:
        address = self.allocate(size)
        self._heaps[device].append((self._clock, self.blocks[-1]))
        return address

    def mark(self) -> int:
        self._clock += 1
        return self._clock

    def release(self, device: str, mark: int, survivors: Sequence[int]) -> None:
        heap = self._heaps[device]
        newer = (block for time, block in heap if time >= mark)
        freed = {id(b) for b in newer if not any(0 <= address - b.ctypes.data <= len(b) for address in survivors)}
        heap[:] = [entry for entry in heap if id(entry[1]) not in freed]
        self.blocks = [block for block in self.blocks if id(block) not in freed]


def updated(old: Any, data: Bytes, change: Callable[[Bytes], object]) -> Any:
    """The successor of an array. A region, or a pointer, is changed in place."""
    if not isinstance(old, ArrayValue):
        change(data)
        return old
    new = replace(old, data=data.copy())
    for target in (new.data, *([] if old.home is None else [old.home])):
        change(target)
    return new


def shifted(array: Any, offset: int) -> Any:
    return replace(array, start=array.start + offset) if isinstance(array, ArrayValue) else array + offset


def address_in(array: Any) -> int:
    return int(array.data.ctypes.data + array.start if isinstance(array, ArrayValue) else array)


def poisoned(size: int) -> Bytes:
    if not 0 <= size <= _MOST_BYTES:
        raise MemoryError(f"Unable to allocate {size} bytes for an array")
    return np.full(size + 1, _POISON, np.uint8)[:size]


def get(data: Bytes, offset: int, type_: Scalar) -> Any:
    return struct.unpack_from(type_.dtype.char, data.data, offset)[0]


def put(data: Bytes, offset: int, type_: Scalar, value: Any) -> None:
    struct.pack_into(type_.dtype.char, data.data, offset, value)
