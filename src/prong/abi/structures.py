"""A structured dtype as a flat list of columns, each of which compiled code treats as an ordinary strided array."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DType = np.dtype[Any]
NUMBER_DTYPES = frozenset(
    np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16")
)


class Column(NamedTuple):
    """A field that has no fields of its own. One that holds no numbers, such as a string, is opaque: a row of bytes."""

    path: tuple[str, ...]
    dtype: DType
    offset: int
    shape: tuple[int, ...]  # the axes that sub-arrays add to those of the records
    strides: tuple[int, ...]
    is_opaque: bool

    def of(self, records: NDArray[Any]) -> NDArray[Any]:
        for name in self.path:
            records = records[name]
        return records[..., None].view(np.uint8) if self.is_opaque else records


@lru_cache(maxsize=256)
def columns_of(dtype: DType) -> tuple[Column, ...]:
    if dtype.subdtype is not None:
        base, shape = dtype.subdtype
        outer = tuple(base.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return tuple(c._replace(shape=shape + c.shape, strides=outer + c.strides) for c in columns_of(base))
    if dtype.names is not None and dtype.fields is not None:
        return tuple(
            column._replace(path=(name, *column.path), offset=dtype.fields[name][1] + column.offset)
            for name in dtype.names
            for column in columns_of(dtype[name])
        )
    if dtype in NUMBER_DTYPES:
        return (Column((), np.dtype(dtype.str), 0, (), (), False),)
    return (Column((), np.dtype(np.uint8), 0, (dtype.itemsize,), (1,), True),)


@lru_cache(maxsize=256)
def flaw_of(dtype: DType) -> str | None:
    """Why compiled code cannot hold records of this dtype, if it cannot."""
    if dtype.hasobject:
        return "it holds Python objects"
    if dtype.names is None or dtype.fields is None:
        return None if dtype.itemsize else "a field is empty"
    end = 0
    for field, offset, *_ in sorted((dtype.fields[name] for name in dtype.names), key=lambda entry: entry[1]):
        if flaw := "its fields overlap" if offset < end else flaw_of(field.base if field.itemsize else field):
            return flaw
        end = offset + field.itemsize
    return None if dtype.names else "it has no fields"
