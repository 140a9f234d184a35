"""An array as bytes: `.strides`, `.flags`, `.view(dtype)` and `as_strided`.

A view of other elements over the same bytes *borrows* them, so it costs nothing while both arrays are only read. A
write through it, or to its lender while it lives, puts both in a region.
"""

from dataclasses import dataclass, replace

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_array, as_dtype, as_stored_array
from prong.compiler.frontend.library.common.axes import as_indices, integer_tuple
from prong.compiler.frontend.library.common.installed_numpy import installed
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing.reshaping import is_c_contiguous, reversed_axes
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.constants import NONE, boolean, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Mixed, Number, Parts, StaticTuple, Value
from prong.compiler.frontend.values.numbers import by_cases, static_flag, truth
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Order, Root, raw_site, roots_under, whole
from prong.compiler.ir import fold
from prong.compiler.ir.function import c_strides
from prong.compiler.ir.nodes import FALSE, TRUE, ZERO, ArrayType, Node, const
from prong.compiler.ir.types import MAX_EXTENT, SCALARS, part_type

_TRUE = boolean(True)
# NumPy's results are slices of a larger array, and ours are dense.
_SLICED_RESULTS = installed("unravel_index histogram2d histogramdd polyfit linalg.eig linalg.eigvals linalg.lstsq")
_SLICED_IF_SEVERAL = installed("nonzero where")


def noting_layout(context: Context, target: object, result: Value) -> Value:
    """The result of a registered function."""
    is_several = isinstance(result, StaticTuple) and len(result.items) > 1
    if target in _SLICED_RESULTS or (is_several and target in _SLICED_IF_SEVERAL):
        context.repacked_sites.update(site for root in roots_under([result]) for site in root.sites)
    return result


def _layout(context: Context, array: Array) -> tuple[Node, Index]:
    """Its byte offset and strides, which must be those of NumPy's array."""
    if array.root.is_column or array.root.sites & context.repacked_sites:
        context.refuse(
            "this depends on the strides of an array that NumPy lays out otherwise", fix="`.copy()` it first"
        )
    return context.layout(array, context.scope.get(array.root))


def strides_of(context: Context, a: Value) -> Value:
    return integer_tuple(_layout(context, as_stored_array(context, a))[1])


@dataclass(frozen=True)
class Flags(Value):
    """`array.flags`, of which only attributes can be read."""

    array: Array

    def children(self) -> tuple[Value]:
        return (self.array,)

    def describe(self) -> str:
        return "`.flags` object"

    def attribute(self, context: Context, name: str) -> Value:
        if name == "writeable":
            return boolean(self.array.writeable)
        if name not in ("c_contiguous", "contiguous", "f_contiguous"):
            context.refuse(f"`.flags.{name}` is not supported")
        _layout(context, self.array)
        return boolean(is_c_contiguous(context, reversed_axes(self.array) if name == "f_contiguous" else self.array))


def _over_bytes(
    context: Context, lender: Array, dtype: DType, shape: Index, strides: Index, order: Order | None = None
) -> Array:
    """An array that starts where `lender` does. `order` is that of its axes in memory, if they are known to nest."""
    root, part, (offset, _) = lender.root, part_type(dtype), _layout(context, lender)
    stays_aligned = part.size <= part_type(lender.dtype).size
    context.is_aligned &= stays_aligned
    if root.is_region:
        return Array(root, dtype, shape, (offset,), tuple((stride,) for stride in strides), None, lender.writeable)
    axes, is_complex = order or tuple(range(len(shape))), dtype.kind == "c"
    shape, strides = tuple(shape[k] for k in axes), tuple(strides[k] for k in axes)
    type_ = ArrayType(part, shape + (const(2),) * is_complex, strides + (const(part.size),) * is_complex)
    (value,) = context.builder.call("view", [context.scope.get(root), offset], [type_], context.name)
    own = Root(
        root.sites | {raw_site(context.site)},
        is_ordered=order is not None,
        is_aligned=root.is_aligned and stays_aligned,
        is_argument=root.is_argument,
        aliases={root, *root.aliases},
        doubles=set(root.doubles),
    )
    for alias in own.aliases:
        alias.aliases.add(own)
    for double in own.doubles:
        double.doubles.add(own)
    context.scope.create(own, value)
    return whole(own, dtype, shape, lender.writeable).untransposed(axes)


@primitive(np.ndarray.view, takes_elementwise=True)
def view(context: Context, a: Value, /, dtype: Value | None = None) -> Value:
    if isinstance(a, Mixed):
        return by_cases(context, [a], lambda number: view(context, number, dtype))
    source = as_array(context, a)
    old, new = source.dtype, source.dtype if dtype is None else as_dtype(context, dtype)
    if isinstance(source, Elementwise) and old.itemsize == new.itemsize and {old.kind, new.kind} <= {*"iuf"}:
        # Nothing else can see the memory of a number or a temporary, so it needs none.
        element = source.element
        result: Array | Elementwise = replace(source, dtype=new, element=lambda at: _same_bits(element(at), new))
    else:
        array = as_stored_array(context, source)
        result = replace(array) if new == old else _with_dtype(context, array, new)
    if isinstance(a, Number):
        return arrays.read_element(context, result, ())
    return result if result.shape else arrays.stored(context, result)


def _same_bits(parts: Parts, dtype: DType) -> Parts:
    (x,), target = parts, part_type(dtype)
    if x.scalar.is_float != target.is_float:
        x = fold.apply("reinterpret", x if x.scalar.is_float else x.cast(SCALARS[f"i{target.bits}"]))
    return (x.cast(target),)


def _with_dtype(context: Context, array: Array, dtype: DType) -> Array:
    (_, strides), order = _layout(context, array), layouts.nested_order(context.facts, array)
    old, new = array.dtype.itemsize, dtype.itemsize
    if old == new:
        return _over_bytes(context, array, dtype, array.shape, strides, order)
    if not array.shape:
        context.fail(ValueError, "Changing the dtype of a 0d array is only supported if the itemsize is unchanged")
    *outer, last = array.shape
    context.require(
        strides[-1].eq(old) | last.eq(1) | fold.any_of(extent.eq(0) for extent in array.shape),
        ValueError,
        "To change to a dtype of a different size, the last axis must be contiguous",
    )
    if new > old:
        context.require(
            (last % (new // old)).eq(0),
            ValueError,
            "When changing to a larger dtype, its size must be a divisor of the total size in bytes of the last axis "
            "of the array.",
        )
    shape = (*outer, last // (new // old) if new > old else last * (old // new))
    order = order if order and order[-1] == len(outer) else None
    return _over_bytes(context, array, dtype, shape, (*strides[:-1], const(new)), order)


@primitive(np.lib.stride_tricks.as_strided, note="It must [stay inside the array](language.md#bytes-and-strides).")
def as_strided(
    context: Context, x: Value, shape: Value = NONE, strides: Value = NONE, *, writeable: Value = _TRUE
) -> Value:
    array = as_stored_array(context, x)
    if not all(is_none(value) or isinstance(value, StaticTuple) for value in (shape, strides)):
        context.refuse("`shape` and `strides` must be tuples or lists here")
    extents = array.shape if is_none(shape) else as_indices(context, shape)
    if not is_none(strides):
        steps = as_indices(context, strides)
    elif not is_none(shape) and static_flag(context, boolean(is_c_contiguous(context, array))):
        steps = c_strides(extents, array.dtype.itemsize)
    else:
        steps = _layout(context, array)[1]
    if len(steps) != len(extents):
        context.fail(ValueError, "mismatch in length of strides and shape")
    for extent in extents:
        context.require(extent >= 0, ValueError, "negative dimensions are not allowed")
    _require_inside(context, array, extents, steps)
    result = _over_bytes(context, array, array.dtype, extents, steps)
    return replace(result, writeable=result.writeable & truth(context, writeable))


def _require_inside(context: Context, array: Array, shape: Index, strides: Index) -> None:
    """What lies beyond the array may be another one, or may not exist here at all."""
    offset, own_strides = _layout(context, array)
    size, part = array.dtype.itemsize, part_type(array.dtype)
    spans = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    low, high = (sum((fold.apply(op, span, ZERO) for span in spans), ZERO) for op in ("min", "max"))
    memory = context.scope.get(array.root).type
    if isinstance(memory, ArrayType) and memory.strides == c_strides(memory.shape, part.size):
        is_inside = (offset + low >= 0) & (offset + high + size <= fold.product(memory.shape) * part.size)
    else:
        is_dense = is_c_contiguous(context, array) | is_c_contiguous(context, reversed_axes(array))
        is_inside = is_dense & (low >= 0) & (high + size <= fold.product(array.shape) * size)
        is_inside |= _steps_along_axes(array.shape, own_strides, shape, strides)
    is_inside &= fold.all_of((stride % part.size).eq(0) for stride in strides)
    fits = _is_modest(shape, strides) & (is_inside | fold.any_of(extent.eq(0) for extent in shape))
    complaint = "this `as_strided` reaches outside the elements of its array"
    if not fits.is_known_at_entry:
        context.require(fits, ValueError, complaint)
    elif not context.speculate(fits):
        context.refuse(complaint, fix="pass the whole array, and slice it in the function")


def _is_modest(shape: Index, strides: Index) -> Node:
    """Whether no size or offset can overflow."""
    fits: Node = TRUE
    count: Node = const(1)
    for extent, stride in zip(shape, strides, strict=True):
        fits &= (stride >= -MAX_EXTENT) & (stride <= MAX_EXTENT)
        for factor in (count, fold.apply("abs", stride)):
            fits &= (extent <= MAX_EXTENT) & (factor <= const(MAX_EXTENT) // extent.max(1))
        count *= extent.max(1)
    return fits


def _steps_along_axes(own_shape: Index, own_strides: Index, shape: Index, strides: Index) -> Node:
    """Whether each axis of the view steps along one of the array's, and together they stay within its extents."""
    fits: Node = TRUE
    reaches: list[Node] = [ZERO] * len(own_shape)
    for extent, stride in zip(shape, strides, strict=True):
        divide = [(n > 1) & own.ne(0) & (stride % own).eq(0) for n, own in zip(own_shape, own_strides, strict=True)]
        counts = [fold.select(divides, stride // own, ZERO) for divides, own in zip(divide, own_strides, strict=True)]
        is_placed: Node = FALSE
        for axis, count in enumerate(counts):  # along the one on which it takes the fewest steps
            is_chosen = ~is_placed & (count > 0) & fold.all_of((other <= 0) | (count <= other) for other in counts)
            reaches[axis] += fold.select(is_chosen, count * (extent - 1), ZERO)
            is_placed |= is_chosen
        fits &= is_placed | extent.eq(1) | stride.eq(0)
    return fits & fold.all_of(reach < n for reach, n in zip(reaches, own_shape, strict=True))
