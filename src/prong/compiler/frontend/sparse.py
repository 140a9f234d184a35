"""SciPy's matrices in compressed rows or columns, which the program is given, alone or in containers.

Their arrays are read like any attribute, and `library/linalg/compressed.py` does the arithmetic.
Those that the program makes are in `library/linalg/sparse_classes.py`.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn, TypeGuard

import numpy as np

from prong.compiler.frontend import objects
from prong.compiler.frontend.library.linalg import compressed
from prong.compiler.frontend.library.python.attributes import get_attribute
from prong.compiler.frontend.values.constants import boolean
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Foreign, HeapObject, Method, Static, StaticTuple, Value
from prong.compiler.frontend.values.views import Array

Given = Foreign | HeapObject
_CLASSES = ("csr_matrix", "csr_array", "csc_matrix", "csc_array")
_FIELDS = ("data", "indices", "indptr", "_shape")
_METHODS = {"dot": compressed.product, "diagonal": compressed.diagonal}


@dataclass(frozen=True)
class Transposed(Value):
    """It holds its matrix, so it is refused wherever that is."""

    matrix: Given

    def children(self) -> Iterable[Value]:
        return (self.matrix,)

    def describe(self) -> str:
        return "transposed sparse matrix"


@dataclass(frozen=True)
class _Operand(Value):
    """A matrix on its way from `as_operand` to `operate`."""

    parts: StaticTuple
    star_is_product: bool

    def children(self) -> Iterable[Value]:
        return (self.parts,)


def is_matrix(value: Value) -> TypeGuard[Given | Transposed]:
    if not isinstance(value, Given):
        return isinstance(value, Transposed)
    name = value.cls.__name__
    return name in _CLASSES and getattr(sys.modules.get("scipy.sparse"), name, None) is value.cls


def _object_of(matrix: Given | Transposed) -> Given:
    return matrix.matrix if isinstance(matrix, Transposed) else matrix


def _read(context: Context, matrix: Given, name: str) -> Value:
    if isinstance(matrix, Foreign):
        return objects.attribute(context, matrix, name)
    return get_attribute(context, matrix, name) if name in _FIELDS else _refuse(context, matrix)


def _refuse(context: Context, matrix: Given) -> NoReturn:
    if isinstance(matrix, Foreign):
        objects.refuse(context, matrix)
    context.refuse(f"this use of {matrix.noun} is not supported")


def _shape(context: Context, matrix: Given | Transposed) -> StaticTuple:
    shape = _read(context, _object_of(matrix), "_shape")
    if not isinstance(shape, StaticTuple) or len(shape.items) != 2:
        _refuse(context, _object_of(matrix))
    return replace(shape, items=shape.items[::-1]) if isinstance(matrix, Transposed) else shape


def _parts(context: Context, matrix: Given | Transposed) -> StaticTuple:
    held = _object_of(matrix)
    arrays = [_read(context, held, name) for name in _FIELDS[:3]]
    if not all(isinstance(array, Array) and len(array.shape) == 1 for array in arrays):
        _refuse(context, held)
    is_by_rows = held.cls.__name__.startswith("csr") != isinstance(matrix, Transposed)
    return StaticTuple((*arrays, _shape(context, matrix), boolean(is_by_rows)))


def attribute(context: Context, matrix: Given | Transposed, name: str) -> Value:
    held = _object_of(matrix)
    if name == "T" and matrix is held:
        _shape(context, held)
        return Transposed(held)
    if name == "shape":
        return _shape(context, matrix)
    if name == "dtype":
        return get_attribute(context, _parts(context, matrix).items[0], name)
    if name == "nnz":
        return context.call(Static(compressed.stored_count), [_parts(context, matrix)], {})
    if name in _METHODS:
        return Method(_parts(context, matrix), Static(_METHODS[name]))
    return _read(context, held, name) if matrix is held else _refuse(context, held)


def as_operand(context: Context, value: Value) -> Value:
    """`objects.as_operand`, for a binary operator that `operate` is asked about."""
    if is_matrix(value):
        return _Operand(_parts(context, value), _object_of(value).cls.__name__.endswith("matrix"))
    return objects.as_operand(context, value)


def operate(context: Context, ufunc: np.ufunc, operands: Sequence[Value]) -> Value | None:
    """None if neither operand is sparse."""
    left, right = operands
    for matrix, other, product in ((left, right, compressed.product), (right, left, compressed.reflected_product)):
        if isinstance(matrix, _Operand):
            is_product = ufunc is np.matmul or (ufunc is np.multiply and matrix.star_is_product)
            if not is_product or isinstance(other, _Operand):
                context.refuse("of the operators on a sparse matrix, only its product with an array is supported")
            return context.call(Static(product), [matrix.parts, other], {})
    return None
