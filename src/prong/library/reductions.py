"""Reductions over axes. Each element of the result is a nest of forks, one for each reduced axis.

`where=`, a selection by a mask and the `nan` functions all come to one thing: an element that is left out counts as
the identity.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prong.ir import fold
from prong.ir.monoids import identity
from prong.ir.nodes import ONE, TRUE, ZERO, Node, const
from prong.ir.types import F64, I8, I32, I64, U64
from prong.library import complex_kernels, kernels, scans
from prong.library.arguments import as_array, as_axes, as_dtype
from prong.library.masking import flat_position
from prong.library.registry import primitive
from prong.library.shapes import flattened, is_c_contiguous, reversed_axes
from prong.staging import arrays, masks
from prong.staging.casts import cast_parts
from prong.staging.context import Context
from prong.staging.numbers import as_element, static_flag
from prong.staging.values import (
    NONE,
    Array,
    DType,
    Group,
    Index,
    Lazy,
    Number,
    Parts,
    Static,
    Value,
    boolean,
    is_none,
    part_type,
)

Combine = Callable[[Parts, Parts], Parts]
Filter = Callable[[Index, Parts], Node]  # whether the element at an index takes part
_FALSE, _TRUE = boolean(False), boolean(True)
_BOOL = np.dtype(bool)
_EXTREMES: dict[np.ufunc, str] = {np.maximum: "max", np.minimum: "min"}


def fold_over(
    context: Context,
    shape: Index,
    names: list[str],
    start: Parts,
    combine: Combine,
    element: Callable[[Index], Parts],
    pairwise: bool = False,
) -> Parts:
    """Combine the elements of `shape`. Each level starts afresh, so that rounding errors do not pile up."""
    if not shape:
        return element(())

    def body(index: Index, total: list[Node]) -> Parts:
        inner = fold_over(context, shape[1:], names[1:], start, combine, lambda rest: element(index + rest), pairwise)
        return combine(tuple(total), inner)

    return tuple(
        context.builder.loop(
            shape[:1],
            names[:1],
            start,
            body,
            reorders=True,
            pairwise=pairwise,
            reductions=["add"] * len(start) * pairwise,
        )
    )


def is_nan(x: Parts) -> Node:
    return fold.any_of(map(kernels.is_nan, x))


class Reduction:
    def __init__(self, context: Context, a: Value, axis: Value, keepdims: Value, label: str) -> None:
        self.context, self.given, self.label = context, a, label
        self.source = arrays.elements_of(context, as_array(context, a))
        shape = self.source.shape
        is_scalar_axis = not shape and isinstance(axis, Number) and axis.constant in (0, -1) and label != "mean"
        self.axes = sorted(as_axes(context, NONE if is_scalar_axis else axis, len(shape)))
        if isinstance(keepdims, Number) and keepdims.dtype == _BOOL and not keepdims.kind.weak:
            context.refuse("`keepdims` cannot be a NumPy bool, which newer NumPy rejects", fix="use `bool(...)`")
        keeps = static_flag(context, keepdims)
        self.kept = [k for k in range(len(shape)) if keeps or k not in self.axes]
        self.shape = tuple(ONE if k in self.axes else shape[k] for k in self.kept)
        self.skips_nan = label.startswith("nan") and self.source.dtype.kind in "fc"
        self.filters: list[Filter] = []
        self.selected: Node | None = None  # if the source is a selection that is read unpacked, its length

    @property
    def extents(self) -> Index:
        return tuple(self.source.shape[k] for k in self.axes)

    def restrict(self, where: Value) -> None:
        """Leave elements out. A selection by a mask is read where its elements came from, so it need not be packed."""
        context = self.context
        if not _is_absent(where):
            mask = as_array(context, where, _BOOL)
            if mask.dtype != _BOOL:
                context.fail(
                    TypeError, f"Cannot cast array data from {mask.dtype} to bool according to the rule 'safe'"
                )
            arrays.check_fits(context, mask.shape, self.source.shape)
            flags = arrays.stretched(context, mask, self.source.shape)
            self.filters.append(lambda at, _: flags.element(at)[0])
        elif self.axes and (spread := masks.spread(context.builder, context.masks, self.source)):
            self.source = Lazy(self.source.dtype, spread.mask.flags.shape, spread.element)
            self.axes, self.selected = list(range(len(self.source.shape))), spread.mask.count
            self.filters.append(lambda at, _: spread.mask.flags.element(at)[0])
        if self.skips_nan:
            self.filters.append(lambda _, x: ~is_nan(x))

    def fold(
        self,
        outer: Index,
        start: Parts,
        combine: Combine,
        element: Callable[[Parts, Index], Parts],
        pairwise: bool = False,
    ) -> Parts:
        def at(inner: Index) -> Parts:
            by_axis = {**dict(zip(self.kept, outer, strict=True)), **dict(zip(self.axes, inner, strict=True))}
            index = tuple(by_axis[k] for k in sorted(by_axis))
            x = self.source.element(index)
            takes_part = fold.all_of(accepts(index, x) for accepts in self.filters)
            return tuple(fold.select(takes_part, *pair) for pair in zip(element(x, inner), start, strict=True))

        names = [f"{self.context.name}.{self.label}[{axis}]" for axis in self.axes]
        return fold_over(self.context, self.extents, names, start, combine, at, pairwise)

    def combiner(self, ufunc: np.ufunc, dtype: DType) -> Combine:
        if dtype.kind != "c":
            return lambda a, b: (kernels.KERNELS[ufunc](a[0], b[0]),)
        if ufunc not in complex_kernels.KERNELS:
            self.context.refuse(f"`{self.label}` is not supported for complex numbers")
        return complex_kernels.KERNELS[ufunc]

    def with_ufunc(self, ufunc: np.ufunc, dtype: DType, outer: Index) -> Parts:
        return self.fold(
            outer,
            _identity(ufunc, dtype),
            self.combiner(ufunc, dtype),
            lambda x, _: cast_parts(x, dtype),
            ufunc is np.add and dtype.kind in "fc",
        )

    def with_count(self, ufunc: np.ufunc, dtype: DType, outer: Index) -> tuple[Parts, Node]:
        """The reduction, and how many elements took part, from one pass."""
        if not self.filters:
            return self.with_ufunc(ufunc, dtype, outer), fold.product(self.extents)
        combine = self.combiner(ufunc, dtype)
        *total, count = self.fold(
            outer,
            (*_identity(ufunc, dtype), ZERO),
            lambda a, b: (*combine(a[:-1], b[:-1]), a[-1] + b[-1]),
            lambda x, _: (*cast_parts(x, dtype), ONE),
            ufunc is np.add and dtype.kind in "fc",
        )
        return tuple(total), count

    def require_elements(self, message: str) -> None:
        self.context.require(fold.all_of(extent > 0 for extent in self.extents), ValueError, message)

    def long_argument(self) -> Array | None:
        """The source, if all of a long argument goes to one number. There is then no producer to fuse with."""
        context, array = self.context, self.given
        if not (isinstance(array, Array) and array.root.is_argument) or self.shape or self.filters:
            return None
        return None if context.loop_depth or context.facts.proves(fold.product(array.shape) <= scans.BLOCK) else array

    def result(self, dtype: DType, element: Callable[[Index], Parts], out: Value) -> Value:
        expression = replace(self.source, dtype=dtype, shape=self.shape, element=element)
        return deliver(self.context, arrays.stored(self.context, arrays.result_of(self.context, expression)), out)


def _is_absent(where: Value) -> bool:
    return isinstance(where, Number) and where.kind == _TRUE.kind and where.node == TRUE


def _identity(ufunc: np.ufunc, dtype: DType) -> Parts:
    part = part_type(dtype)
    if ufunc in _EXTREMES:
        return (identity(_EXTREMES[ufunc], part),) * (1 + (dtype.kind == "c"))
    return cast_parts((const(ufunc.identity, part),), dtype)


def deliver(context: Context, result: Value, out: Value = NONE) -> Value:
    """`result`, or `out` once it holds it. Composites call this too."""
    if is_none(out):
        return result
    if not isinstance(out, Array):
        context.fail(TypeError, "output must be an array")
    source = as_array(context, result)
    # NumPy converts partial results too, at points that depend on its buffers.
    if not (np.can_cast(source.dtype, out.dtype) or source.dtype.kind == out.dtype.kind):
        context.refuse(f"`out` cannot be {out.dtype} for a result of {source.dtype}", fix="assign the result instead")
    if len(source.shape) != len(out.shape):
        context.fail(ValueError, "output array has the wrong number of dimensions")
    for have, want in zip(out.shape, source.shape, strict=True):
        context.require_equal(have, want, ValueError, "output array has the wrong shape")
    arrays.fill(context, out, replace(arrays.elements_of(context, source), shape=out.shape))
    return out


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
        first, combine = as_element(context, initial, dtype), reduction.combiner(ufunc, dtype)

        def from_initial(at: Index) -> Parts:
            total, count = reduction.with_count(ufunc, dtype, at)
            if not (reduction.skips_nan and ufunc in _EXTREMES):
                return combine(first, total)
            is_skipped = is_nan(first) & (count > 0)
            return tuple(fold.select(is_skipped, *pair) for pair in zip(total, combine(first, total), strict=True))

        return reduction.result(dtype, from_initial, out)
    if initial is None and ufunc not in _EXTREMES:
        return reduction.result(dtype, lambda at: reduction.with_ufunc(ufunc, dtype, at), out)
    if not _is_absent(where):
        context.fail(ValueError, f"reduction operation '{name}' has no identity, so `where` needs `initial`")
    empty = f"zero-size array to reduction operation {name} which has no identity"
    reduction.require_elements(empty)

    def element(at: Index) -> Parts:
        total, count = reduction.with_count(ufunc, dtype, at)
        if reduction.selected is not None:
            context.require((reduction.selected if reduction.skips_nan else count) > 0, ValueError, empty)
        if reduction.skips_nan and ufunc in _EXTREMES:
            return tuple(fold.select(count > 0, part, const(np.nan, part.scalar)) for part in total)
        return total

    return reduction.result(dtype, element, out)


def _targets(*names: str) -> list[object]:
    return [getattr(owner, name) for name in names for owner in (np, np.ndarray) if hasattr(owner, name)]


def _register_arithmetic(ufunc: np.ufunc, name: str) -> None:
    @primitive(*_targets(name), takes_lazy=True)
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
            for view in (mask, reversed_axes(mask)):
                if context.decide(is_c_contiguous(context, view)):
                    return context.call(Static(scans.count), [flattened(view)], {})
            if len(mask.shape) > 1 and context.decide(mask.shape[-1] < 2**16):
                return context.call(Static(scans.count_by_rows), [mask], {})
        return _reduce(reduction, ufunc, _working_dtype(context, own, dtype, out, widened(own)), out, initial, where)


def _register_extreme(ufunc: np.ufunc, *names: str) -> None:
    @primitive(*_targets(*names), takes_lazy=True)
    def reduce(
        context: Context,
        a: Value,
        axis: Value = NONE,
        out: Value = NONE,
        keepdims: Value = _FALSE,
        initial: Value | None = None,
        where: Value = _TRUE,
    ) -> Value:
        reduction = Reduction(context, a, axis, keepdims, names[0])
        reduction.restrict(where)
        own = reduction.source.dtype
        return _reduce(reduction, ufunc, _working_dtype(context, own, NONE, out, own), out, initial, where)


def _register_logical(ufunc: np.ufunc, name: str) -> None:
    @primitive(*_targets(name), takes_lazy=True)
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
            return deliver(context, context.call(Static(scans.until_found), [mask, sought], {}), out)
        return _reduce(reduction, ufunc, _BOOL, out, None, where)


def _search(reduction: Reduction, ufunc: np.ufunc, at: Index) -> Parts:
    """The position of the first NaN, or else of the first extreme, from one pass."""
    dtype = I8.dtype if reduction.source.dtype == _BOOL else reduction.source.dtype
    is_narrow = dtype.itemsize <= 4 and reduction.context.speculate(fold.product(reduction.extents) < 2**31 - 1)
    nowhere = identity("min", I32 if is_narrow else I64)

    def candidate(x: Parts, inner: Index) -> Parts:
        position = flat_position(inner, reduction.extents).cast(nowhere.scalar)
        return (*cast_parts(x, dtype), position, fold.select(is_nan(x), position, nowhere))

    def better(old: Parts, new: Parts) -> Parts:
        improves = old[0] < new[0] if ufunc is np.maximum else new[0] < old[0]
        return fold.select(improves, new[0], old[0]), fold.select(improves, new[1], old[1]), old[2].min(new[2])

    _, extreme, nan = reduction.fold(
        at, (*_identity(ufunc, dtype), const(0, nowhere.scalar), nowhere), better, candidate
    )
    return ((fold.select(nan.eq(nowhere), extreme, nan) if dtype.kind == "f" else extreme).cast(I64),)


def _search_complex(reduction: Reduction, ufunc: np.ufunc, at: Index) -> Parts:
    """No single comparison orders them, so one pass finds the extreme and another its position."""
    extreme, nowhere = reduction.with_ufunc(ufunc, reduction.source.dtype, at), identity("min", I64)

    def candidate(x: Parts, inner: Index) -> Parts:
        is_extreme = fold.all_of(part.eq(best) for part, best in zip(x, extreme, strict=True)) | is_nan(x)
        return (fold.select(is_extreme, flat_position(inner, reduction.extents), nowhere),)

    return reduction.fold(at, (nowhere,), lambda a, b: (a[0].min(b[0]),), candidate)


def _register_position(ufunc: np.ufunc, name: str) -> None:
    @primitive(*_targets(name))
    def position(
        context: Context, a: Value, axis: Value = NONE, out: Value = NONE, *, keepdims: Value = _FALSE
    ) -> Value:
        if isinstance(axis, Group):
            context.fail(TypeError, "'tuple' object cannot be interpreted as an integer")
        if isinstance(out, Array) and not np.can_cast(out.dtype, I64.dtype):
            context.fail(TypeError, f"Cannot cast array data from {out.dtype} to int64 according to the rule 'safe'")
        reduction = Reduction(context, a, axis, keepdims, name)
        reduction.require_elements(f"attempt to get {name} of an empty sequence")
        if reduction.source.dtype.kind == "c":
            return reduction.result(I64.dtype, lambda at: _search_complex(reduction, ufunc, at), out)
        if array := reduction.long_argument():
            functions = [Static(getattr(np, name)), Static(ufunc)]
            return deliver(context, context.call(Static(scans.position_of_extreme), [array, *functions], {}), out)
        return reduction.result(I64.dtype, lambda at: _search(reduction, ufunc, at), out)


def _register_mean(name: str) -> None:
    @primitive(*_targets(name), takes_lazy=True)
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

        def average(at: Index) -> Parts:
            total, count = reduction.with_count(np.add, element, at)
            return cast_parts(tuple(part.cast(F64) / count.cast(F64) for part in total), element)

        return reduction.result(element, average, out)


primitive(deliver)(deliver)
for _prefix in ("", "nan"):
    _register_arithmetic(np.add, f"{_prefix}sum")
    _register_arithmetic(np.multiply, f"{_prefix}prod")
    _register_mean(f"{_prefix}mean")
_register_extreme(np.maximum, "max", "amax")
_register_extreme(np.minimum, "min", "amin")
_register_extreme(np.maximum, "nanmax")
_register_extreme(np.minimum, "nanmin")
_register_logical(np.logical_or, "any")
_register_logical(np.logical_and, "all")
_register_position(np.maximum, "argmax")
_register_position(np.minimum, "argmin")
