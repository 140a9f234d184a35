"""What NumPy's functions accept as an array, a dtype or an option."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from prong.compiler.frontend.values.arrays import (
    check_fits,
    constant_array,
    elements_of,
    fill,
    stored,
    write_element,
)
from prong.compiler.frontend.values.constants import is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.error_state import is_silent
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.kinds import DType, is_supported
from prong.compiler.frontend.values.model import Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_element, as_index, is_huge_int, kinds_of
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Records
from prong.compiler.ir.fold import any_of
from prong.compiler.ir.nodes import TRUE, Node, const
from prong.compiler.ir.types import BOOL, F64, I64


def supported(context: Context, dtype: DType) -> DType:
    if not is_supported(dtype):
        context.refuse(f"values of dtype {dtype} are not supported")
    if dtype == np.float16 and (context.lacks_float16 or not is_silent(context)):
        place = f"in `{context.lacks_float16}`" if context.lacks_float16 else "where `np.errstate` raises or calls"
        context.refuse(f"float16 is not supported {place}", fix="convert the operands to `np.float32`")
    return np.dtype(dtype.str)


def as_dtype(context: Context, value: Value, default: DType | None = None) -> DType:
    if is_none(value) and default is not None:
        return default
    if isinstance(value, StaticTuple):
        context.refuse("a structured dtype is not supported here", fix="assign to an array from `np.zeros`")
    if not isinstance(value, Static):
        context.fail(TypeError, f"Cannot interpret {value.noun} as a data type")
    try:
        return supported(context, np.dtype(value.held))
    except (TypeError, ValueError) as error:
        context.fail_like(error)


def dtype_of(context: Context, value: Value) -> DType:
    """The dtype of `np.array(value)`."""
    *earlier, (last, _) = _possible_dtypes(context, value).items()
    return next((dtype for dtype, flag in earlier if context.require_static(flag)), last)


def _possible_dtypes(context: Context, value: Value) -> dict[DType, Node]:
    """Each with the condition under which the array has it."""
    cases: list[tuple[DType, Node]]
    match value:
        case Array() | Elementwise() | Number():
            cases = [(value.dtype, TRUE)]
        case Mixed():
            cases = [(kind.dtype, flag) for kind, flag in value.flags.items()]
        case SizedIterable() if not value.is_iterator:
            cases = [(I64.dtype, TRUE)]
        case StaticTuple() if value.is_sequence:
            items = [_possible_dtypes(context, item) for item in value.items]
            return reduce(_promoted, items) if items else {F64.dtype: TRUE}
        case _:
            context.refuse(f"{value.noun} cannot be an element of an array here", fix=_fix_for(value))
    return _grouped(cases)


def _fix_for(value: Value) -> str | None:
    return "use one of its fields" if isinstance(value, Records | StaticTuple) else None


def _promoted(left: dict[DType, Node], right: dict[DType, Node]) -> dict[DType, Node]:
    return _grouped([(np.promote_types(a, b), left[a] & right[b]) for a in left for b in right])


def _grouped(cases: list[tuple[DType, Node]]) -> dict[DType, Node]:
    return {dtype: any_of(flag for other, flag in cases if other == dtype) for dtype, _ in cases}


def _shape_of(context: Context, value: Value) -> Index:
    if isinstance(value, StaticTuple):
        return (const(len(value.items)), *(_shape_of(context, value.items[0]) if value.items else ()))
    if isinstance(value, SizedIterable):
        return (value.length.max(0),)
    return value.shape if isinstance(value, Array | Elementwise) else ()


def as_array(context: Context, value: Value, dtype: DType | None = None) -> Array | Elementwise:
    """`value` as an array. `dtype` is for numbers and sequences; an array keeps its own."""
    if isinstance(value, Array | Elementwise):
        return value
    if isinstance(value, SizedIterable) and value.is_iterator:
        context.refuse(f"{value.noun} cannot be used as an array", fix="use `.ravel()` for `.flat`, or write a loop")
    dtype = dtype_of(context, value) if dtype is None else dtype
    if isinstance(value, Number | Mixed) or is_huge_int(value):
        return constant_array(dtype, as_element(context, value, dtype, checks_numpy_scalars=False))
    if not (isinstance(value, SizedIterable) or (isinstance(value, StaticTuple) and value.is_sequence)):
        context.refuse(f"{value.noun} cannot be used as an array", fix=_fix_for(value))
    array = context.new_array(dtype, _shape_of(context, value))
    _fill_from(context, array, value)
    return array


def _fill_from(context: Context, target: Array, value: Value) -> None:
    ragged = "setting an array element with a sequence. The requested array has an inhomogeneous shape"
    shape = _shape_of(context, value)
    if len(shape) != len(target.shape):
        context.fail(ValueError, ragged)
    for have, want in zip(shape, target.shape, strict=True):
        context.require_equal(have, want, ValueError, ragged)
    if isinstance(value, StaticTuple):
        for k, item in enumerate(value.items):
            _fill_from(context, target.row(const(k)), item)
    elif isinstance(value, Array | Elementwise):
        fill(context, target, elements_of(context, value))
    elif isinstance(value, SizedIterable):
        fill(context, target, Elementwise(I64.dtype, shape, lambda index: (as_index(context, value.item(index[0])),)))
    else:
        write_element(context, target, (), as_element(context, value, target.dtype))


def as_stored_array(context: Context, value: Value, dtype: DType | None = None) -> Array:
    array = stored(context, as_array(context, value, dtype))
    assert isinstance(array, Array)
    return array


def require_default(context: Context, **arguments: tuple[Value, tuple[object, ...]]) -> None:
    """Refuse an argument, given with the constants that it may be, that would otherwise be ignored."""
    for name, (value, allowed) in arguments.items():
        constant = value.constant if isinstance(value, Number) else None
        known = value.held if isinstance(value, Static) else value if constant is None else constant
        if known not in allowed:
            context.refuse(f"`{name}` can only be {' or '.join(map(repr, allowed))} here")


def as_option(context: Context, name: str, value: Value, *choices: str | None) -> str | None:
    """An argument that is one of a few constant strings."""
    require_default(context, **{name: (value, choices)})
    assert isinstance(value, Static)
    return next(choice for choice in choices if choice == value.held)


def promoted(context: Context, values: Iterable[Value]) -> DType:
    """`np.result_type` of numbers, arrays and dtypes."""

    def example(value: Value) -> Any:
        if isinstance(value, Number | Mixed):
            *earlier, last = kinds_of(value)
            flags = value.flags if isinstance(value, Mixed) else {}
            return next((kind for kind in earlier if context.require_static(flags[kind])), last).python_type(0)
        if is_huge_int(value):
            return 0
        return as_dtype(context, value) if isinstance(value, Static) else dtype_of(context, value)

    return supported(context, np.result_type(*map(example, values)))


def as_casting(context: Context, value: Value) -> Any:
    return as_option(context, "casting", value, "no", "equiv", "safe", "same_kind", "unsafe")


def check_cast(context: Context, source: DType, target: DType, casting: Value) -> None:
    if not np.can_cast(source, target, rule := as_casting(context, casting)):
        context.fail(TypeError, f"Cannot cast array data from {source} to {target} according to the rule '{rule}'")


def as_mask(context: Context, where: Value) -> Array | Elementwise | None:
    """The `where=` argument, or None if it leaves nothing out."""
    if isinstance(where, Number) and where.constant:
        return None
    mask = as_array(context, where, BOOL.dtype)
    check_cast(context, mask.dtype, BOOL.dtype, Static("safe"))
    return mask


def as_output(context: Context, out: Value, shape: Index) -> Array:
    """The `out=` argument, for a result of exactly this shape."""
    if not isinstance(out, Array):
        context.fail(TypeError, "return arrays must be of ArrayType")
    check_fits(context, shape, out.shape)
    check_fits(context, out.shape, shape)
    return out
