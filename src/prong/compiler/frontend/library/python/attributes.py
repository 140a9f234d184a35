"""`value.name` for arrays, numbers, tuples with fields, and the objects that describe types."""

from dataclasses import replace

import numpy as np

from prong.abi.signature.groups import field_names
from prong.compiler.frontend.library.common import registry
from prong.compiler.frontend.library.common.arguments import as_stored_array
from prong.compiler.frontend.library.indexing import raw_memory, records, shapes
from prong.compiler.frontend.library.indexing.flat import Flat
from prong.compiler.frontend.library.indexing.reshaping import fortran_or_c
from prong.compiler.frontend.library.python import classes, instances
from prong.compiler.frontend.values import arrays, enums
from prong.compiler.frontend.values.constants import integer, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import PY_INT, Kind
from prong.compiler.frontend.values.members import class_of, is_generated, is_overridden, looked_up, member_of
from prong.compiler.frontend.values.model import (
    HeapObject,
    Keywords,
    LocalObject,
    Method,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.numbers import by_cases
from prong.compiler.frontend.values.views import Array, Elementwise, Records
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, const
from prong.compiler.ir.types import part_type
from prong.errors.advice import advice_for_misspelling


def get_attribute(context: Context, value: Value, name: str) -> Value:
    match value:
        case Array() | Elementwise():
            return _of_array(context, value, name)
        case Mixed() if name != "conjugate":
            return by_cases(context, [value], lambda number: get_attribute(context, number, name))
        case Number() | Mixed():
            return _of_number(context, value, name)
        case HeapObject() | LocalObject():
            return classes.attribute(context, value, name)
        case classes.Super():
            return classes.inherited(context, value, name)
        case StaticTuple() if enums.is_member(value) and name in ("name", "value"):
            return enums.table(context, value, lambda member: getattr(member, name))
        case Text() | Static(str()) | Keywords() | StaticTuple() if method := _built_in_method(value, name):
            return method
        case StaticTuple() if name in field_names(value.cls) and not is_overridden(value.cls, name):
            return value.items[field_names(value.cls).index(name)]
        case StaticTuple() if name == "__class__":
            return Static(value.cls)
        case StaticTuple() if name in instances.TUPLE_METHODS and is_generated(getattr(value.cls, name, None)):
            return Method(value, Static(instances.TUPLE_METHODS[name]))
        case StaticTuple() if instances.is_instance(value) and (member := member_of(context, value, name)):
            return member
        case raw_memory.Flags():
            return value.attribute(context, name)
        case Records():
            return records.attribute(context, value, name)
        case Static(np.ufunc()) if registry.lookup(method := getattr(np.ufunc, name, None)):
            return Method(value, Static(method))
        case Static(None):
            context.fail(AttributeError, f"'NoneType' object has no attribute '{name}'")
        case Static(np.dtype() | np.finfo() | np.iinfo() as described) if hasattr(described, name):
            return lift(getattr(described, name))
    if (cls := class_of(value) or getattr(value, "cls", None)) in (str, tuple, list) and not hasattr(cls, name):
        context.fail(AttributeError, f"'{cls.__name__}' object has no attribute '{name}'")
    context.refuse(f"`.{name}` of {value.noun} is not supported")


def _built_in_method(value: Value, name: str) -> Value | None:
    found = looked_up(dict if isinstance(value, Keywords) else getattr(value, "cls", str), name)
    return Method(value, Static(found)) if name[0] != "_" and registry.lookup(found) else None


def _of_array(context: Context, value: Array | Elementwise, name: str) -> Value:
    if describe := {"shape": shapes.shape_of, "ndim": shapes.ndim, "size": shapes.size_of}.get(name):
        return describe(context, arrays.stored(context, value))
    if name in ("dtype", "itemsize"):
        return lift(value.dtype if name == "dtype" else value.dtype.itemsize)
    if name == "nbytes":
        return integer(fold.product(value.shape) * value.dtype.itemsize)
    if name == "flat":
        return Flat.of(context, as_stored_array(context, value))
    if name == "strides":
        return raw_memory.strides_of(context, value)
    if name == "flags":
        return raw_memory.Flags(as_stored_array(context, value))
    if name == "T":
        return shapes.transpose(context, value)
    if name == "mT":
        return shapes.matrix_transpose(context, value)
    if name in ("real", "imag"):
        array = as_stored_array(context, value)
        if array.dtype.kind == "c":
            return array.component(name == "imag")
        zeros = arrays.constant_array(array.dtype, (const(0, part_type(array.dtype)),), array.shape)
        zeros = replace(zeros, layout=fortran_or_c(context, array))
        return array if name == "real" else replace(arrays.store(context, zeros), writeable=FALSE)
    return _method(context, value, name)


def _of_number(context: Context, value: Number | Mixed, name: str) -> Value:
    if isinstance(value, Number) and name in ("real", "imag"):
        kind = (
            PY_INT
            if value.kind.weak and value.kind.letter == "b"
            else Kind(part_type(value.dtype).dtype, value.kind.weak)
        )
        zero = const(0, part_type(kind.dtype))
        return Number(kind, ((*value.parts, zero)[name == "imag"].cast(zero.scalar),))
    if name == "conjugate":
        return Method(value, Static(_conjugate))
    if (
        name in ("bit_length", "bit_count", "is_integer")
        and isinstance(value, Number)
        and (value.kind.weak or name == "is_integer")
    ):
        return Method(value, Static(getattr(float if name == "is_integer" else int, name)))
    if isinstance(value, Number) and value.kind.weak:
        if hasattr(value.kind.python_type, name):
            context.refuse(f"`.{name}` of {value.noun} is not supported")
        context.fail(AttributeError, f"'{value.describe()}' object has no attribute '{name}'")
    if isinstance(value, Number) and name in ("dtype", "itemsize", "shape", "ndim", "size", "strides"):
        return lift(getattr(value.dtype.type(0), name))
    return _method(context, value, name)


def _conjugate(context: Context, value: Value) -> Value:
    return by_cases(context, [value], lambda z: Number(z.kind, (z.parts[0], *(-part for part in z.parts[1:]))))


registry.primitive(_conjugate)(_conjugate)


def _method(context: Context, receiver: Value, name: str) -> Value:
    if method := registry.array_method(name):
        return Method(receiver, Static(method))
    fix = None if hasattr(np.ndarray, name) else advice_for_misspelling(name, dir(np.ndarray))
    context.refuse(f"`.{name}` of an array is not supported", fix)
