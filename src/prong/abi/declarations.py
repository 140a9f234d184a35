"""The type of an array as a user writes it, such as `f64[:, 3]`, for code that is compiled before any call."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.abi.signature.keys import NARROW
from prong.abi.structures import NUMBER_DTYPES, DType
from prong.target.systems import SYSTEM

SHORT_NAMES = {dtype: "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}" for dtype in NUMBER_DTYPES}
DTYPES = {name: dtype for dtype, short in SHORT_NAMES.items() for name in (short, dtype.name)}
_TYPICAL_EXTENTS = 1_000_000, 1000, 100  # by the highest rank; the last is too long to be taken as a constant


@dataclass(frozen=True)
class ArrayType:
    dtype: DType
    shape: tuple[int | None, ...]  # None for any extent
    is_fortran: bool = False
    typical: tuple[int | None, ...] = ()  # the extents to schedule for, where they are given

    def __str__(self) -> str:
        extents = ",".join(":" if extent is None else str(extent) for extent in self.shape)
        return f"{SHORT_NAMES[self.dtype]}[{extents}]"

    @property
    def T(self) -> "ArrayType":
        return ArrayType(self.dtype, self.shape[::-1], not self.is_fortran, self.typical[::-1])

    def dense(self, extent: int) -> NDArray[Any]:
        """An example that takes no memory, and must never be read or written. Raises `OSError` if it is too large."""
        given = zip(self.shape, self.typical or self.shape, strict=True)
        shape = tuple(next(n for n in (*pair, extent) if n is not None) for pair in given)
        address, pages = SYSTEM.untouched_pages(max(math.prod(shape) * self.dtype.itemsize, 1))
        array = _at(address, self.dtype, shape[::-1] if self.is_fortran else shape, None, pages)
        return array.T if self.is_fortran else array

    def awkward(self, memory: NDArray[Any]) -> NDArray[Any]:
        """Likewise, one of which nothing can be assumed: it is huge, misaligned, and overlaps itself and the others."""
        free = iter([NARROW, *[2] * len(self.shape)])
        shape = tuple(next(free) if extent is None else extent for extent in self.shape)
        return _at(memory.ctypes.data | 1, self.dtype, shape, (0,) * len(shape), memory)


def _at(address: int, dtype: DType, shape: Sequence[int], strides: Sequence[int] | None, owner: object) -> NDArray[Any]:
    interface = {"version": 3, "shape": shape, "strides": strides, "typestr": dtype.str, "data": (address, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def parts_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """All that is no tuple or list in it, named as the front end names them."""
    if type(value) in (tuple, list):
        yield from (part for k, item in enumerate(value) for part in parts_of(f"{name}[{k}]", item))
    else:
        yield name, value


def replaced(value: Any, new: Any) -> Any:
    """With `new(part)` for each of those."""
    return type(value)(replaced(item, new) for item in value) if type(value) in (tuple, list) else new(value)


def typical_extent(value: Any) -> int:
    ranks = (part.shape.count(None) for _, part in parts_of("", value) if isinstance(part, ArrayType))
    return _TYPICAL_EXTENTS[min(max([1, *ranks]), len(_TYPICAL_EXTENTS)) - 1]


def with_dense_examples(value: Any) -> Any:
    extent = typical_extent(value)
    return replaced(value, lambda part: part.dense(extent) if isinstance(part, ArrayType) else part)
