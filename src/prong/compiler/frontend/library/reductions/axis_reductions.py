"""`sum`, `max`, `any`, `argmax`, `mean` and their kin, each as a `Reduction`."""

from dataclasses import replace
from functools import partial

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_dtype
from prong.compiler.frontend.library.common.installed_numpy import installed
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing.masking import flat_position
from prong.compiler.frontend.library.indexing.reshaping import flattened, is_c_contiguous, reversed_axes
from prong.compiler.frontend.library.reductions import scans
from prong.compiler.frontend.library.reductions.reduction_loops import (
    EXTREMES,
    Order,
    Reduction,
    deliver,
    identity_of,
    leaves_none_out,
    order_for,
)
from prong.compiler.frontend.library.scalars.complex_arithmetic import has_nan, on_parts
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import NONE, boolean, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Parts, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_element
from prong.compiler.frontend.values.views import Array, Index
from prong.compiler.ir import fold
from prong.compiler.ir.monoids import identity
from prong.compiler.ir.nodes import const
from prong.compiler.ir.types import F16, F32, F64, I8, I32, I64, U64

_FALSE, _TRUE = boolean(False), boolean(True)
_BOOL = np.dtype(bool)


def widened(dtype: DType) -> DType:
    """Sums of narrow integers and of booleans are as wide as the machine's word."""
    return {"b": I64.dtype, "i": I64.dtype, "u": U64.dtype}.get(dtype.kind, dtype)


def _working_dtype(context: Context, own: DType, dtype: Value, out: Value, default: DType) -> DType:
    return as_dtype(context, dtype, np.promote_types(own, out.dtype) if isinstance(out, Array) else default)


def _reduce(
    reduction: Reduction, ufunc: np.ufunc, dtype: DType, out: Value, initial: Value | None, where: Value
) -> Value:
    """Without `initial`, an extreme needs an element; if it has only NaNs, it is NaN."""
    context, name = reduction.context, ufunc.__name__
    if initial is not None and not is_none(initial):
        if dtype == F16.dtype and ufunc is np.add:
            context.refuse("`initial` is not supported for a sum of float16", fix="add it to the result")
        first, combine = as_element(context, initial, dtype), partial(on_parts, ufunc)

        def from_initial(at: Index) -> Parts:
            if order_for(ufunc, dtype) is Order.WRITTEN:
                return reduction.with_count(ufunc, dtype, at, first)[0]
            total, count = reduction.with_count(ufunc, dtype, at)
            if not (reduction.skips_nan and ufunc in EXTREMES):
                return combine(first, total)
            is_skipped = has_nan(first) & (count > 0)
            return tuple(fold.select(is_skipped, *pair) for pair in zip(total, combine(first, total), strict=True))

        return reduction.result(dtype, from_initial, out)
    if initial is None and ufunc not in EXTREMES:
        return reduction.result(dtype, lambda at: reduction.with_count(ufunc, dtype, at)[0], out)
    if not leaves_none_out(where):
        context.fail(ValueError, f"reduction operation '{name}' has no identity, so `where` needs `initial`")
    empty = f"zero-size array to reduction operation {name} which has no identity"
    reduction.require_elements(empty)

    def element(at: Index) -> Parts:
        total, count = reduction.with_count(ufunc, dtype, at)
        if reduction.selected is not None:
            context.require((reduction.selected if reduction.skips_nan else count) > 0, ValueError, empty)
        if reduction.skips_nan and ufunc in EXTREMES:
            return tuple(fold.select(count > 0, part, const(np.nan, part.scalar)) for part in total)
        return total

    return reduction.result(dtype, element, out)


def _as_one_run(context: Context, array: Array) -> Array | None:
    """Its elements in the order of memory, if they are adjacent."""
    views = (array, reversed_axes(array))
    return next((flattened(view) for view in views if context.decide(is_c_contiguous(context, view))), None)


def _register_arithmetic(ufunc: np.ufunc, name: str) -> None:
    @primitive(*installed(name), takes_elementwise=True)
    def reduce(
        context: Context,
        a: Value,
        axis: Value = NONE,
        dtype: Value = NONE,
        out: Value = NONE,
        keepdims: Value = _FALSE,
        initial: Value | None = None,
        where: Value = _TRUE,
    ) -> Value:
        reduction = Reduction(context, a, axis, keepdims, name)
        reduction.restrict(where)
        own = reduction.source.dtype
        is_count = own == _BOOL and ufunc is np.add and is_none(dtype) and is_none(out) and initial is None
        if is_count and (mask := reduction.long_argument()):
            if flat := _as_one_run(context, mask):
                return context.call(Static(scans.count), [flat], {})
            if len(mask.shape) > 1 and context.decide(mask.shape[-1] < 2**16):
                return context.call(Static(scans.count_by_rows), [mask], {})
        return _reduce(reduction, ufunc, _working_dtype(context, own, dtype, out, widened(own)), out, initial, where)


def _register_extreme(ufunc: np.ufunc, names: str) -> None:
    @primitive(*installed(names), takes_elementwise=True)
    def reduce(
        context: Context,
        a: Value,
        axis: Value = NONE,
        out: Value = NONE,
        keepdims: Value = _FALSE,
        initial: Value | None = None,
        where: Value = _TRUE,
    ) -> Value:
        reduction = Reduction(context, a, axis, keepdims, names.split()[0])
        reduction.restrict(where)
        own = reduction.source.dtype
        return _reduce(reduction, ufunc, _working_dtype(context, own, NONE, out, own), out, initial, where)


def _register_logical(ufunc: np.ufunc, name: str) -> None:
    @primitive(*installed(name), takes_elementwise=True)
    def reduce(
        context: Context,
        a: Value,
        axis: Value = NONE,
        out: Value = NONE,
        keepdims: Value = _FALSE,
        *,
        where: Value = _TRUE,
    ) -> Value:
        reduction = Reduction(context, a, axis, keepdims, name)
        reduction.restrict(where)
        if reduction.source.dtype == _BOOL and (mask := reduction.long_argument()):
            sought = boolean(ufunc is np.logical_or)
            flat = mask if len(mask.shape) == 1 else _as_one_run(context, mask)
            scan = scans.until_found if flat else scans.first_rows_then_rest
            return deliver(context, context.call(Static(scan), [flat or mask, sought], {}), out)
        return _reduce(reduction, ufunc, _BOOL, out, None, where)


def _search(reduction: Reduction, ufunc: np.ufunc, at: Index) -> Parts:
    """The position of the first NaN, or else of the first extreme, from one pass."""
    dtype = {_BOOL: I8.dtype, F16.dtype: F32.dtype}.get(reduction.source.dtype, reduction.source.dtype)
    is_narrow = dtype.itemsize <= 4 and reduction.context.speculate(fold.product(reduction.extents) < 2**31 - 1)
    nowhere = identity("min", I32 if is_narrow else I64)

    def candidate(x: Parts, inner: Index) -> Parts:
        position = flat_position(inner, reduction.extents).cast(nowhere.scalar)
        return (*cast_parts(x, dtype), position, fold.select(has_nan(x), position, nowhere))

    def better(old: Parts, new: Parts) -> Parts:
        improves = old[0] < new[0] if ufunc is np.maximum else new[0] < old[0]
        return fold.select(improves, new[0], old[0]), fold.select(improves, new[1], old[1]), old[2].min(new[2])

    _, extreme, nan = reduction.fold(
        at, (*identity_of(ufunc, dtype), const(0, nowhere.scalar), nowhere), better, candidate
    )
    return ((fold.select(nan.eq(nowhere), extreme, nan) if dtype.kind == "f" else extreme).cast(I64),)


def _search_complex(reduction: Reduction, ufunc: np.ufunc, at: Index) -> Parts:
    """No single comparison orders them, so one pass finds the extreme and another its position."""
    extreme, nowhere = reduction.with_count(ufunc, reduction.source.dtype, at)[0], identity("min", I64)

    def candidate(x: Parts, inner: Index) -> Parts:
        is_extreme = fold.all_of(part.eq(best) for part, best in zip(x, extreme, strict=True)) | has_nan(x)
        return (fold.select(is_extreme, flat_position(inner, reduction.extents), nowhere),)

    return reduction.fold(at, (nowhere,), lambda a, b: (a[0].min(b[0]),), candidate)


def _register_position(ufunc: np.ufunc, name: str) -> None:
    @primitive(*installed(name))
    def position(
        context: Context, a: Value, axis: Value = NONE, out: Value = NONE, *, keepdims: Value = _FALSE
    ) -> Value:
        if isinstance(axis, StaticTuple):
            context.fail(TypeError, "'tuple' object cannot be interpreted as an integer")
        if isinstance(out, Array) and not np.can_cast(out.dtype, I64.dtype):
            context.fail(TypeError, f"Cannot cast array data from {out.dtype} to int64 according to the rule 'safe'")
        reduction = Reduction(context, a, axis, keepdims, name)
        reduction.require_elements(f"attempt to get {name} of an empty sequence")
        reduction.source = replace(reduction.source, layout=())  # NumPy's positions are in C order
        if reduction.source.dtype.kind == "c":
            return reduction.result(I64.dtype, lambda at: _search_complex(reduction, ufunc, at), out)
        if array := reduction.long_argument():
            functions = [Static(getattr(np, name)), Static(ufunc)]
            return deliver(context, context.call(Static(scans.position_of_extreme), [array, *functions], {}), out)
        return reduction.result(I64.dtype, lambda at: _search(reduction, ufunc, at), out)


def _register_mean(name: str) -> None:
    @primitive(*installed(name), takes_elementwise=True)
    def mean(
        context: Context,
        a: Value,
        axis: Value = NONE,
        dtype: Value = NONE,
        out: Value = NONE,
        keepdims: Value = _FALSE,
        *,
        where: Value = _TRUE,
    ) -> Value:
        reduction = Reduction(context, a, axis, keepdims, name)
        reduction.restrict(where)
        own = reduction.source.dtype
        element = (
            _working_dtype(context, own, dtype, out, own) if own.kind in "fc" else as_dtype(context, dtype, F64.dtype)
        )
        if reduction.skips_nan and element.kind not in "fc":
            context.fail(TypeError, "If a is inexact, then dtype must be inexact")
        if F16.dtype in (own, getattr(out, "dtype", own)) and not is_none(out):
            context.refuse("`out` is not supported for a mean with float16", fix="assign the result instead")
        working = F32.dtype if own == F16.dtype and is_none(dtype) and not reduction.skips_nan else element

        def average(at: Index) -> Parts:
            total, count = reduction.with_count(np.add, working, at)
            quotient = tuple(part.cast(F64) / count.cast(F64) for part in total)
            # NumPy divides an array of totals in place, which rounds.
            return cast_parts(cast_parts(quotient, working) if at else quotient, element)

        return reduction.result(element, average, out)


for _prefix in ("", "nan"):
    _register_arithmetic(np.add, f"{_prefix}sum")
    _register_arithmetic(np.multiply, f"{_prefix}prod")
    _register_mean(f"{_prefix}mean")
_register_extreme(np.maximum, "max amax")
_register_extreme(np.minimum, "min amin")
_register_extreme(np.maximum, "nanmax")
_register_extreme(np.minimum, "nanmin")
_register_logical(np.logical_or, "any")
_register_logical(np.logical_and, "all")
_register_position(np.maximum, "argmax")
_register_position(np.minimum, "argmin")
