"""Where random generators keep their state. Compiled code changes it in place, so it is right after an error too.

Neither NumPy nor CPython shows these offsets, so each is found in a live object, and checked.
"""

import ctypes
import random
import struct
import sys
from functools import cache

from prong.abi import heap
from prong.abi.heap import Heap

_BITGEN_BYTES = 40  # its state's address, and four functions
TWISTER_WORDS = 624


def kind_of(cls: type) -> str | None:
    """A subclass may draw in another way."""
    if cls is random.Random:
        return "Random"
    is_numpys = "numpy.random" in sys.modules and cls is getattr(sys.modules["numpy.random"], cls.__name__, None)
    return cls.__name__ if is_numpys else None


def _offset_of(contents: bytes, held: object) -> int | None:
    found = ctypes.string_at(id(held), type(held).__basicsize__).find(contents)
    return found if found > 0 else None


@cache
def bitgen_offset(kind: str) -> int | None:
    """A Generator and a RandomState each have a copy of their bit generator's `bitgen_t`."""
    numpy_random = sys.modules["numpy.random"]
    source = numpy_random.PCG64(0)
    return _offset_of(ctypes.string_at(source.ctypes.bit_generator, _BITGEN_BYTES), getattr(numpy_random, kind)(source))


@cache
def spare_normal_offset() -> int | None:
    """In a RandomState, of the double that an int before it says is there."""
    state = sys.modules["numpy.random"].RandomState(0)
    state.standard_normal()
    at = _offset_of(struct.pack("d", state.get_state()[4]), state)
    return at if at and ctypes.c_int32.from_address(id(state) + at - 8).value == 1 else None


@cache
def twister_offset() -> int | None:
    """In a `random.Random`, of its position, which its words follow."""
    *words, position = (source := random.Random(0)).getstate()[1]
    return _offset_of(struct.pack(f"i{TWISTER_WORDS}I", position, *words), source)


def put_back_spare_normal(memory: Heap) -> None:
    """Compiled code keeps the `gauss_next` of one `random.Random` in the heap's state, until it uses another's."""
    owner, is_set = memory.state(heap.GAUSS_OWNER), memory.state(heap.GAUSS_IS_SET)
    if owner:
        spare = ctypes.c_double.from_address(memory.base + heap.GAUSS).value
        ctypes.cast(owner, ctypes.py_object).value.gauss_next = spare if is_set else None
        memory.words[heap.GAUSS_OWNER // heap.WORD] = 0


def take_spare_normal(arguments: int) -> None:
    """A routine, which is given the address of the heap and that of the generator whose turn it is, or 0."""
    _, base, owner = (ctypes.c_int64 * 3).from_address(arguments)
    put_back_spare_normal(memory := Heap(base))
    spare = ctypes.cast(owner, ctypes.py_object).value.gauss_next if owner else None
    memory.words[[heap.GAUSS_OWNER // heap.WORD, heap.GAUSS_IS_SET // heap.WORD]] = owner, spare is not None
    ctypes.c_double.from_address(base + heap.GAUSS).value = spare or 0.0
