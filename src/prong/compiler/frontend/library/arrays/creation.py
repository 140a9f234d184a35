"""Making and converting arrays."""

import operator

import numpy as np

from prong.compiler.frontend.library.common import installed_numpy
from prong.compiler.frontend.library.common.arguments import (
    as_array,
    as_dtype,
    as_mask,
    as_option,
    as_stored_array,
    check_cast,
    dtype_of,
    promoted,
    require_default,
)
from prong.compiler.frontend.library.common.axes import as_indices, as_rank
from prong.compiler.frontend.library.common.positions import range_length
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing.reshaping import is_c_contiguous, reversed_axes
from prong.compiler.frontend.library.indexing.shapes import with_rank
from prong.compiler.frontend.library.python.python_numbers import is_exact_in_float
from prong.compiler.frontend.library.ufuncs.ufunc_calls import fill_where
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import NONE, boolean, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.kinds import PY_INT, DType, Kind, is_supported
from prong.compiler.frontend.values.model import Mixed, Number, Static, Value
from prong.compiler.frontend.values.numbers import as_element, as_float, as_index, kinds_of, static_flag
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Layout
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node, const, value_of
from prong.compiler.ir.statements import OUT_OF_MEMORY
from prong.compiler.ir.types import F64, I64, MAX_EXTENT, part_type

_C, _K = Static("C"), Static("K")
_UNSAFE, _SAME_KIND = Static("unsafe"), Static("same_kind")
_TRUE, _ZERO = boolean(True), integer(0)
_DOUBLE = F64.dtype


def checked_shape(context: Context, shape: Index, dtype: DType) -> Index:
    # An array that fusion removes is never allocated. One that no machine like this could hold must still fail.
    hopeless = min(4 * context.target.memory_bytes, MAX_EXTENT)
    size: Node = const(dtype.itemsize, F64)
    for extent in shape:
        context.require(extent >= 0, ValueError, "negative dimensions are not allowed")
        size = size * extent.max(1).cast(F64)
    if not context.facts.proves(fold.product(shape) * dtype.itemsize < hopeless):
        context.require(size < 2.0**63, ValueError, "array is too big")
        is_empty = fold.any_of(extent.eq(0) for extent in shape)
        context.require((size < hopeless) | is_empty, OUT_OF_MEMORY.error, OUT_OF_MEMORY.message, size.cast(I64))
    for extent in shape:
        context.require(extent <= MAX_EXTENT, OUT_OF_MEMORY.error, OUT_OF_MEMORY.message, size.cast(I64))
    return shape


def _new(context: Context, shape: Index, dtype: DType, value: Value | None, layout: Layout) -> Array:
    array = layouts.new_array(context, dtype, shape, layout)
    if isinstance(value, Number) and (value.kind.letter != "i" or installed_numpy.COPYTO_WRAPS_INTS):
        value = Number(Kind(value.dtype), value.parts)  # `np.full` casts it without a check
    if value is not None:
        arrays.fill(context, array, arrays.fitted(context, as_array(context, value, dtype), shape))
    return array


def _layout_for(letter: str | None, rank: int) -> Layout:
    return layouts.in_order(range(rank)[:: -1 if letter == "F" else 1])


def _layout_like(context: Context, order: Value, model: Elementwise, rank: int) -> Layout:
    letter = as_option(context, "order", order, "C", "F", "K", None)
    if letter in ("K", None) and rank == len(model.shape):
        return layouts.of_copy(model.shape, layouts.of_elementwise(model))
    return _layout_for(letter, rank)


def _with_shape(context: Context, shape: Value, dtype: DType, value: Value | None, order: Value) -> Array:
    letter = as_option(context, "order", order, "C", "F", None)
    extents = checked_shape(context, as_indices(context, shape), dtype)
    return _new(context, extents, dtype, value, _layout_for(letter, len(extents)))


def _like(context: Context, a: Value, dtype: Value, order: Value, shape: Value, value: Value | None) -> Array:
    model = arrays.elements_of(context, as_array(context, a))
    element = as_dtype(context, dtype, model.dtype)
    extents = model.shape if is_none(shape) else checked_shape(context, as_indices(context, shape), element)
    return _new(context, extents, element, value, _layout_like(context, order, model, len(extents)))


def _register(plain: object, like: object, value: Value | None) -> None:
    @primitive(plain)
    def make(context: Context, shape: Value, dtype: Value = NONE, order: Value = _C) -> Value:
        return _with_shape(context, shape, as_dtype(context, dtype, _DOUBLE), value, order)

    @primitive(like)
    def make_like(context: Context, a: Value, dtype: Value = NONE, order: Value = _K, *, shape: Value = NONE) -> Value:
        return _like(context, a, dtype, order, shape, value)


_register(np.empty, np.empty_like, None)
_register(np.zeros, np.zeros_like, integer(0))
_register(np.ones, np.ones_like, integer(1))


@primitive(np.ndarray)
def ndarray(context: Context, shape: Value, dtype: Value = NONE, *, order: Value = _C) -> Value:
    return _with_shape(context, shape, as_dtype(context, dtype, _DOUBLE), None, order)


@primitive(np.full)
def full(context: Context, shape: Value, fill_value: Value, dtype: Value = NONE, order: Value = _C) -> Value:
    element = dtype_of(context, fill_value) if is_none(dtype) else as_dtype(context, dtype)
    return _with_shape(context, shape, element, fill_value, order)


@primitive(np.full_like)
def full_like(
    context: Context, a: Value, fill_value: Value, dtype: Value = NONE, order: Value = _K, *, shape: Value = NONE
) -> Value:
    return _like(context, a, dtype, order, shape, fill_value)


@primitive(np.ndarray.fill)
def fill(context: Context, a: Value, value: Value) -> Value:
    array = as_stored_array(context, a)
    arrays.fill(
        context, array, arrays.constant_array(array.dtype, as_element(context, value, array.dtype), array.shape)
    )
    return NONE


def converted(context: Context, source: Array | Elementwise, dtype: DType) -> Elementwise:
    return arrays.mapped([arrays.copied(context, source)], dtype, source.shape, lambda x: cast_parts(x, dtype))


@primitive(np.ndarray.astype, takes_elementwise=True)
def astype(
    context: Context, a: Value, dtype: Value, order: Value = _K, casting: Value = _UNSAFE, *, copy: Value = _TRUE
) -> Value:
    source, element = as_array(context, a), as_dtype(context, dtype)
    check_cast(context, source.dtype, element, casting)
    keeps_order = as_option(context, "order", order, "C", "F", "K") == "K"
    if isinstance(a, Number | Mixed):
        return arrays.result_of(context, converted(context, source, element))
    if source.dtype == element and not static_flag(context, copy):
        return source if keeps_order else asarray(context, source, NONE, order)
    expression = converted(context, source, element)
    if keeps_order and source.shape:
        return arrays.result_of(context, expression)
    return copy_method(context, expression, order)


@primitive(np.astype, takes_elementwise=True)
def astype_function(context: Context, x: Value, dtype: Value, /, *, copy: Value = _TRUE) -> Value:
    return astype(context, x, dtype, copy=copy)


@primitive(np.ndarray.copy, takes_elementwise=True)
def copy_method(context: Context, a: Value, order: Value = _C) -> Value:
    elements = arrays.elements_of(context, as_array(context, a))
    layout = _layout_like(context, _C if is_none(order) else order, elements, len(elements.shape))
    return a if isinstance(a, Number | Mixed) else _new(context, elements.shape, elements.dtype, elements, layout)


@primitive(np.copy, takes_elementwise=True)
def copy(context: Context, a: Value, order: Value = _K) -> Value:
    return copy_method(context, as_array(context, a), _K if is_none(order) else order)


@primitive(np.asarray, np.asanyarray, takes_elementwise=True)
def asarray(context: Context, a: Value, dtype: Value = NONE, order: Value = NONE, *, copy: Value = NONE) -> Value:
    letter = as_option(context, "order", order, "C", "F", "K", None)
    element = dtype_of(context, a) if is_none(dtype) else as_dtype(context, dtype)
    source = as_array(context, a, element)
    if not is_none(copy) and not static_flag(context, copy):
        require_default(context, order=(order, ("K", None)))
        if source is not a or source.dtype != element:
            context.fail(ValueError, "Unable to avoid copy while creating an array as requested.")
        return arrays.stored(context, source)
    if isinstance(source, Elementwise) or source.dtype != element or (source is a and not is_none(copy)):
        return copy_method(context, converted(context, source, element), _K if is_none(order) else order)
    if letter in ("K", None):
        return source
    if source.root.is_column:
        return context.doubled(source, as_stored_array(context, copy_method(context, source, order)))
    contiguous = is_c_contiguous(context, source if letter == "C" else reversed_axes(source))
    context.decide(contiguous)
    return choose(context, contiguous, lambda: source, lambda: copy_method(context, source, order))


@primitive(np.array, takes_elementwise=True)
def array(
    context: Context,
    object: Value,
    dtype: Value = NONE,
    *,
    copy: Value = _TRUE,
    order: Value = _K,
    ndmin: Value = _ZERO,
) -> Value:
    rank = as_rank(context, ndmin, "`ndmin`")
    return with_rank(as_stored_array(context, asarray(context, object, dtype, order, copy=copy)), rank)


@primitive(np.ascontiguousarray, takes_elementwise=True)
def ascontiguousarray(context: Context, a: Value, dtype: Value = NONE) -> Value:
    return array(context, a, dtype, copy=NONE, order=_C, ndmin=integer(1))


@primitive(np.asfortranarray, takes_elementwise=True)
def asfortranarray(context: Context, a: Value, dtype: Value = NONE) -> Value:
    return array(context, a, dtype, copy=NONE, order=Static("F"), ndmin=integer(1))


@primitive(np.copyto, takes_elementwise=True)
def copyto(context: Context, dst: Value, src: Value, casting: Value = _SAME_KIND, where: Value = _TRUE) -> Value:
    if not isinstance(dst, Array | Elementwise):
        context.fail(TypeError, f"copyto() argument 1 must be a numpy.ndarray, not {dst.describe()}")
    target, mask = as_stored_array(context, dst), as_mask(context, where)
    is_weak = isinstance(src, Number) and src.kind.weak
    own = promoted(context, [target, src]) if is_weak else dtype_of(context, src)
    check_cast(context, own, target.dtype, casting)
    if isinstance(src, Number) and src.kind == PY_INT and installed_numpy.COPYTO_WRAPS_INTS:
        own = src.dtype
    source = arrays.fitted(context, as_array(context, src, own), target.shape)
    fill_where(context, target, source, mask)
    return NONE


def _integer_progression(context: Context, start: Value, stop: Value, step: Value) -> tuple[Node, Node, Node]:
    """The first element, the step and the length. NumPy subtracts and divides the bounds as the program would."""
    first, stride = as_index(context, start), as_index(context, step)
    context.require(stride.ne(0), ZeroDivisionError, "division by zero")
    span = as_index(context, context.call(Static(operator.sub), [stop, start], {}))
    length = range_length(context, first, first + span, stride)
    is_exact = is_exact_in_float(span)
    if value_of(stride) in (1, -1) or context.speculate(is_exact):
        return first, stride, length
    quotient = as_float(context, context.call(Static(operator.truediv), [integer(span), step], {}))
    return first, stride, fold.apply("ceil", quotient).cast(I64)


def _real_progression(context: Context, *bounds: Value) -> tuple[Node, Node, Node]:
    numbers = (bound for bound in bounds if isinstance(bound, Number | Mixed))
    if any(kind.dtype == np.float32 for number in numbers for kind in kinds_of(number)):
        context.refuse("`np.arange` with float32 bounds is not supported", fix="convert them with `float(...)`")
    first, last, stride = (as_float(context, bound) for bound in bounds)
    context.require(stride.ne(0), ZeroDivisionError, "division by zero")
    count = fold.apply("ceil", (last - first) / stride)
    context.require(fold.apply("abs", count) < 2.0**63, ValueError, "arange: cannot compute length")
    return first, stride, count.cast(I64)


@primitive(np.arange)
def arange(context: Context, start: Value, stop: Value = NONE, step: Value = NONE, dtype: Value = NONE) -> Value:
    start, stop = (integer(0), start) if is_none(stop) else (start, stop)
    bounds = [start, stop, integer(1) if is_none(step) else step]
    natural = np.result_type(I64.dtype, *(dtype_of(context, bound) for bound in bounds))
    element = as_dtype(context, dtype, natural)
    if natural.kind == "c" or element.kind in "bc":
        context.refuse("`np.arange` is supported for integers and real numbers only")
    progression = _integer_progression if natural.kind == "i" else _real_progression
    first, stride, length = progression(context, *bounds)
    shape = checked_shape(context, (length if context.speculate(length >= 0) else length.max(0),), element)
    # NumPy stores the first two elements, and steps by their difference in the result's dtype.
    part = part_type(element)
    origin = first.cast(part)
    delta = (first + stride).cast(part) - origin
    return Elementwise(element, shape, lambda index: (origin + index[0].cast(part) * delta,))


def _register_scalar_type(scalar_type: type[np.generic]) -> None:
    dtype = np.dtype(np.dtype(scalar_type).str)

    @primitive(scalar_type, takes_elementwise=True)
    def convert(context: Context, value: Value = _ZERO) -> Value:
        if isinstance(value, Number | Mixed | Static):
            return Number(Kind(dtype), as_element(context, value, dtype, checks_numpy_scalars=False))
        if isinstance(value, Array) and value.dtype == dtype and value.shape:
            return value
        return arrays.result_of(context, converted(context, as_array(context, value, dtype), dtype))


for _type in set(np.sctypeDict.values()):
    if is_supported(np.dtype(_type)):
        _register_scalar_type(_type)
