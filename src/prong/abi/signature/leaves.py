"""The arrays and numbers that a call passes at run time, and what of them the code may be specialized on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prong.abi.device_arrays import DeviceProxy
from prong.abi.structures import columns_of

SMALL_EXTENT = 16
SHORT_EXTENT = 64  # the longest that is a constant where a program needs one; more could unroll for minutes
LARGE_CALL = 512  # elements; below it, specializing on small extents is not worth another compilation
_LARGEST_TABLE = 64  # in elements, and in the size of one


class Opaque(NamedTuple):
    """The leaf for an object that compiled code cannot hold. It can read parts of it, and pass it on."""

    held: object
    why: str
    fix: str | None


def raw_values(leaves: Sequence[Any]) -> list[Any]:
    """The leaves' machine values: an array's address, shape, strides and columns; a complex number's two parts."""
    raw: list[Any] = []
    for leaf in leaves:
        if isinstance(leaf, np.ndarray):
            raw += (address := leaf.ctypes.data, *leaf.shape, *leaf.strides)
            raw += [address + column.offset for column in columns_of(leaf.dtype)] if leaf.dtype.names else ()
        elif type(leaf) is Opaque:
            raw.append(id(leaf.held))
        else:
            number = leaf.item() if isinstance(leaf, np.generic) else leaf
            raw += (number.real, number.imag) if type(number) is complex else (number,)
    return raw


def is_large(leaves: Sequence[Any]) -> bool:
    return any(isinstance(leaf, np.ndarray) and leaf.size >= LARGE_CALL for leaf in leaves)


def is_table(array: NDArray[Any]) -> bool:
    """Whether it is a few small integers, so that code may be compiled for its contents."""
    is_small = (
        type(array) is not DeviceProxy
        and array.dtype.kind in "iu"
        and 0 < array.size <= _LARGEST_TABLE
        and array.ndim > 0
    )
    return is_small and array.flags.c_contiguous and max(-int(array.min()), int(array.max())) <= _LARGEST_TABLE


def small_extents(leaves: Sequence[Any]) -> tuple[int, ...] | None:
    """For a large call, each extent of each array if it is small and -1 if not. None where none is worth knowing."""
    if not is_large(leaves):
        return None
    arrays = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
    extents = tuple(extent if 0 < extent <= SMALL_EXTENT else -1 for array in arrays for extent in array.shape)
    return extents if max(extents) > 0 else None
