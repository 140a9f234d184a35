"""The types of IR values: scalars, and after legalization pointers and tokens. `nodes` has that of arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np


class Scalar:
    """A machine number. There is one instance of each, so they compare by identity."""

    def __init__(self, name: str, dtype: str) -> None:
        self.name = name
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.size: int = self.dtype.itemsize
        self.bits = 8 * self.size
        self.is_float = self.dtype.kind == "f"
        self.is_integer = self.dtype.kind in "iu"
        self.is_signed = self.dtype.kind == "i"
        self.limits = (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) if self.is_integer else (0, 1)

    def __repr__(self) -> str:
        return self.name

    def wrap(self, value: int) -> int:
        return (value - self.limits[0]) % (1 << self.bits) + self.limits[0]


BOOL = Scalar("bool", "?")
I8, I16, I32, I64 = (Scalar(f"i{8 * size}", f"i{size}") for size in (1, 2, 4, 8))
U8, U16, U32, U64 = (Scalar(f"u{8 * size}", f"u{size}") for size in (1, 2, 4, 8))
F32, F64 = Scalar("f32", "f4"), Scalar("f64", "f8")
F16 = Scalar("f16", "f2")  # only held, chosen and converted: `fold` does its arithmetic in F32
SCALARS = {scalar.name: scalar for scalar in (BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64)}
SCALAR_OF_DTYPE = {scalar.dtype: scalar for scalar in SCALARS.values()}

MAX_EXTENT = 2**48 - 1
HOST, CUDA = "cpu", "cuda"  # the devices, each with an address space of its own


@dataclass(frozen=True)
class RegionType:
    """Several arrays that may overlap, as one value that is indexed by address and holds any scalar."""

    is_managed: bool = False  # it is part of the object heap, where the collector frees and no loop does


@dataclass(frozen=True)
class PointerType:
    """The start of a buffer."""

    space: str = HOST


@dataclass(frozen=True)
class MemType:
    """A token that orders accesses to memory. `chain` is None until `mem-sep` has split the space's token."""

    space: str = HOST
    chain: int | None = None


REGION, OBJECTS, POINTER = RegionType(), RegionType(is_managed=True), PointerType()


def part_type(dtype: np.dtype[Any]) -> Scalar:
    return SCALAR_OF_DTYPE[np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype]
