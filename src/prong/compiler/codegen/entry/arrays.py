"""The tests that `signature` makes of arrays, in native code. Each method names the function that it mirrors."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.abi.signature.keys import NARROW, ArrayKey
from prong.abi.signature.overlap import OVERLAP_EFFORT
from prong.abi.structures import columns_of
from prong.compiler.codegen.entry.writer import FALSE, Writer
from prong.compiler.codegen.llvm.text import Value, constant
from prong.compiler.ir.types import I32, I64, SCALAR_OF_DTYPE
from prong.target import cpython

_CONTIGUITY = cpython.C_CONTIGUOUS | cpython.F_CONTIGUOUS
# For each layout, the flags that tell it, and their value.
_LAYOUT_FLAGS = {"C": (cpython.C_CONTIGUOUS, cpython.C_CONTIGUOUS), "F": (_CONTIGUITY, cpython.F_CONTIGUOUS)}


class ArrayLeaf:
    """An object that has been tested to be an array with this key, as by `_describe_array`.

    A cached property must first be used outside any branch.
    """

    def __init__(self, code: Writer, array: Value, key: ArrayKey) -> None:
        self.code, self.array, self.key = code, array, key
        self._is_contiguous, self._itemsize = key.layout in _LAYOUT_FLAGS, constant(key.dtype.itemsize)
        code.require(code.any_of(code.has_type(array, cls) for cls in (np.ndarray, np.memmap)))
        mask, flags = _LAYOUT_FLAGS.get(key.layout, (_CONTIGUITY, 0))
        mask |= cpython.WRITEABLE | cpython.ALIGNED
        flags |= cpython.WRITEABLE * key.writeable | cpython.ALIGNED * key.aligned
        same_flags = code.test("eq", code.binary("and", code.field(array, cpython.FLAGS, I32), mask), flags)
        code.require(code.all_of([same_flags, code.test("eq", code.field(array, cpython.RANK, I32), key.rank)]))
        self.data, dtype = code.field(array, cpython.DATA, I64), code.field(array, cpython.DTYPE)
        self.shape, self.strides = self._sizes(cpython.SHAPE), self._sizes(cpython.STRIDES)
        code.require(code.equals(dtype, key.dtype))
        sizes = self.shape if self._is_contiguous else [*self.shape, *self._steps]
        narrow = code.all_of(code.test("ult", size, NARROW) for size in sizes)
        code.require(narrow if key.narrow else code.negated(narrow))
        if not self._is_contiguous:
            self._require_order()

    def _sizes(self, offset: int) -> list[Value]:
        sizes = self.code.field(self.array, offset)
        return [self.code.field(sizes, 8 * axis, I64) for axis in range(self.key.rank)]

    @cached_property
    def _steps(self) -> list[Value]:
        code = self.code
        return [code.select(code.test("slt", s, 0), code.binary("sub", constant(0), s), s) for s in self.strides]

    def _require_order(self) -> None:
        code, key = self.code, self.key
        overlaps, previous = self._overlaps_itself(), constant(-1)
        conditions = [overlaps if key.order is None else code.negated(overlaps)]
        for axis in key.order or ():
            step, counts = self._steps[axis], code.test("sgt", self.shape[axis], 1)
            conditions.append(code.any_of([code.negated(counts), code.test("ule", step, previous)]))
            previous = code.select(counts, step, previous)
        for axis in range(key.unit_axis or 0, key.rank):
            conditions.append(code.test("eq" if axis == key.unit_axis else "ne", self.strides[axis], self._itemsize))
        code.require(code.all_of(conditions))

    @property
    def raw_values(self) -> list[Value]:
        columns = columns_of(self.key.dtype) if self.key.dtype.names else ()
        return [self.data, *self.shape, *self.strides, *(self.code.binary("add", self.data, c.offset) for c in columns)]

    def require_contents(self, table: NDArray[Any]) -> None:
        """As `Variant.admit` does of a table, which is contiguous."""
        code, element = self.code, SCALAR_OF_DTYPE[table.dtype]
        code.require(code.all_of(code.test("eq", n, own) for n, own in zip(self.shape, table.shape, strict=True)))
        start = code.field(self.array, cpython.DATA)
        found = (code.field(start, k * element.size, element) for k in range(table.size))
        code.require(code.all_of(code.test("eq", *pair) for pair in zip(found, table.ravel().tolist(), strict=True)))

    @cached_property
    def size(self) -> Value:
        return self.code.product(self.shape)

    @cached_property
    def _bounds(self) -> tuple[Value, Value]:
        code = self.code
        if self._is_contiguous:
            return self.data, code.sum([self.data, code.product([self.size, self._itemsize])])
        spans = self._spans(self.strides)
        below = [code.select(code.test("slt", span, 0), span, constant(0)) for span in spans]
        low = code.sum([self.data, *below])
        return low, code.sum([low, self._itemsize, *self._spans(self._steps)])

    def _spans(self, strides: list[Value]) -> list[Value]:
        code = self.code
        return [code.product([s, code.binary("sub", n, 1)]) for s, n in zip(strides, self.shape, strict=True)]

    def overlaps(self, other: "ArrayLeaf") -> Value:
        """As in `overlaps`. Only arrays whose bounds meet need NumPy's search."""
        if other is self:
            return self._overlaps_itself()
        code, (low, high), (other_low, other_high) = self.code, self._bounds, other._bounds
        meet = code.all_of([code.test("ult", low, other_high), code.test("ult", other_low, high)])

        def search() -> Value:
            effort = code.known(OVERLAP_EFFORT)
            return code.is_(code.call_object(np.may_share_memory, self.array, other.array, effort), True)

        return code.choose(meet, search, lambda: FALSE)

    def _overlaps_itself(self) -> Value:
        """As `overlaps_itself`, without sorting: each step must clear all the axes whose steps are no longer."""
        if self._is_contiguous:
            return FALSE
        code, spans, clashes = self.code, self._spans(self._steps), []
        for axis, step in enumerate(self._steps):
            inner = [
                code.select(code.test("ule", other, step), spans[k], constant(0))
                for k, other in enumerate(self._steps)
                if k != axis
            ]
            too_short = code.test("ult", step, code.sum([self._itemsize, *inner]))
            clashes.append(code.all_of([code.test("sgt", self.shape[axis], 1), too_short]))
        return code.any_of(clashes)
