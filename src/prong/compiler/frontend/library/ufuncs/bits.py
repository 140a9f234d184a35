"""`np.unpackbits`. Four bytes at a time become a word, whose bits are tested in SIMD lanes."""

import operator
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.indexing.composing import for_each_index, independent_indices
from prong.compiler.frontend.library.indexing.laying_out import fortran_if


@composite(np.unpackbits)
def unpackbits(a: Any, /, axis: Any = None, count: Any = None, bitorder: str = "big") -> Any:
    if bitorder not in ("big", "little"):
        raise ValueError("'order' must be either 'little' or 'big'")
    lanes = np.ravel(a) if axis is None else np.moveaxis(np.atleast_1d(a), operator.index(axis), -1)
    if lanes.dtype != np.uint8:
        raise TypeError("Expected an input array of unsigned byte data type")
    available = 8 * lanes.shape[-1]
    length = available if count is None else operator.index(count) + available * int(count < 0)
    if length < 0:
        raise ValueError("-count larger than number of elements")
    result = np.empty((*lanes.shape[:-1], length), np.uint8)
    for_each_index(lanes.shape[:-1], lambda at: _unpack(result[at], lanes[at], bitorder == "big"))
    return result if axis is None else fortran_if(np.moveaxis(result, -1, axis), a)


def _unpack(flags: Any, packed: Any, is_big: bool) -> None:
    """The flags for which there are no bits are zero."""
    given = min(len(flags), 8 * len(packed))
    for (k,) in independent_indices(given // 32):
        word = np.uint32(0)
        for byte in (0, 1, 2, 3):
            word |= np.uint32(packed[4 * k + byte]) << (24 - 8 * byte if is_big else 8 * byte)
        for bit in range(32):
            flags[32 * k + bit] = word & (np.uint32(1) << np.uint32(31 - bit if is_big else bit)) != 0
    for k in range(given // 32 * 32, given):
        flags[k] = packed[k // 8] >> np.uint8(7 - k % 8 if is_big else k % 8) & 1
    flags[given:] = 0
