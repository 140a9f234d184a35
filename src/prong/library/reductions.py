"""Reductions over axes. Each element of the result is a nest of forks, one for each reduced axis."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prong.ir import fold
from prong.ir.monoids import identity
from prong.ir.nodes import ONE, ZERO, Node, const
from prong.ir.types import F64, I64, U64
from prong.library import complex_kernels, kernels
from prong.library.arguments import as_array, as_axes, as_dtype, as_output
from prong.library.registry import primitive
from prong.staging import arrays
from prong.staging.casts import cast_parts
from prong.staging.context import Context
from prong.staging.numbers import static_flag
from prong.staging.values import NONE, Array, DType, Group, Index, Parts, Value, boolean, is_none, part_type

Combine = Callable[[Parts, Parts], Parts]
_FALSE = boolean(False)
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


class _Reduction:
    def __init__(self, context: Context, a: Value, axis: Value, keepdims: Value, label: str) -> None:
        self.context, self.label = context, label
        self.source = arrays.elements_of(context, as_array(context, a))
        shape = self.source.shape
        self.axes = sorted(as_axes(context, axis, len(shape)))
        self.extents = tuple(shape[k] for k in self.axes)
        keeps = static_flag(context, keepdims)
        self.kept = [k for k in range(len(shape)) if keeps or k not in self.axes]
        self.shape = tuple(ONE if k in self.axes else shape[k] for k in self.kept)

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
            return element(self.source.element(tuple(by_axis[k] for k in sorted(by_axis))), inner)

        names = [f"{self.context.name}.{self.label}[{axis}]" for axis in self.axes]
        return fold_over(self.context, self.extents, names, start, combine, at, pairwise)

    def with_ufunc(self, ufunc: np.ufunc, dtype: DType, outer: Index) -> Parts:
        if dtype.kind == "c" and ufunc not in complex_kernels.KERNELS:
            self.context.refuse(f"`{self.label}` is not supported for complex numbers")
        part = part_type(dtype)
        monoid = _EXTREMES.get(ufunc)
        start = cast_parts((identity(monoid, part) if monoid else const(ufunc.identity, part),), dtype)
        combine = (
            complex_kernels.KERNELS[ufunc] if dtype.kind == "c" else lambda a, b: (kernels.KERNELS[ufunc](a[0], b[0]),)
        )
        return self.fold(outer, start, combine, lambda x, _: cast_parts(x, dtype), ufunc is np.add and part.is_float)

    def require_elements(self, message: str) -> None:
        self.context.require(fold.all_of(extent > 0 for extent in self.extents), ValueError, message)

    def result(self, dtype: DType, element: Callable[[Index], Parts], out: Value) -> Value:
        expression = replace(self.source, dtype=dtype, shape=self.shape, element=element)
        value = arrays.stored(self.context, arrays.result_of(self.context, expression))
        if is_none(out):
            return value
        target = as_output(self.context, out, self.shape)
        if target.dtype != dtype:
            self.context.refuse(f"`out` must have the dtype of the result, {dtype}", fix="assign the result instead")
        arrays.fill(self.context, target, arrays.fitted(self.context, as_array(self.context, value), target.shape))
        return target


def _widened(dtype: DType) -> DType:
    """Sums of narrow integers and of booleans are as wide as the machine's word."""
    return {"b": I64.dtype, "i": I64.dtype, "u": U64.dtype}.get(dtype.kind, dtype)


def _register_arithmetic(ufunc: np.ufunc, name: str) -> None:
    @primitive(getattr(np, name), getattr(np.ndarray, name), takes_lazy=True)
    def reduce(
        context: Context, a: Value, axis: Value = NONE, dtype: Value = NONE, out: Value = NONE, keepdims: Value = _FALSE
    ) -> Value:
        reduction = _Reduction(context, a, axis, keepdims, name)
        element = as_dtype(context, dtype, out.dtype if isinstance(out, Array) else _widened(reduction.source.dtype))
        return reduction.result(element, lambda at: reduction.with_ufunc(ufunc, element, at), out)


def _register_idempotent(ufunc: np.ufunc, *names: str) -> None:
    @primitive(getattr(np.ndarray, names[0]), *(getattr(np, name) for name in names), takes_lazy=True)
    def reduce(context: Context, a: Value, axis: Value = NONE, out: Value = NONE, keepdims: Value = _FALSE) -> Value:
        reduction = _Reduction(context, a, axis, keepdims, names[0])
        dtype = reduction.source.dtype if ufunc.identity is None else np.dtype(bool)
        if ufunc.identity is None:
            reduction.require_elements(f"zero-size array to reduction operation {ufunc.__name__} which has no identity")
        return reduction.result(dtype, lambda at: reduction.with_ufunc(ufunc, dtype, at), out)


def _register_position(ufunc: np.ufunc, name: str) -> None:
    @primitive(getattr(np, name), getattr(np.ndarray, name))
    def position(
        context: Context, a: Value, axis: Value = NONE, out: Value = NONE, *, keepdims: Value = _FALSE
    ) -> Value:
        """The extreme, then the first position that holds it: two plain monoids. A NaN is the extreme."""
        if isinstance(axis, Group):
            context.fail(TypeError, "'tuple' object cannot be interpreted as an integer")
        reduction = _Reduction(context, a, axis, keepdims, name)
        reduction.require_elements(f"attempt to get {name} of an empty sequence")
        nowhere = identity("min", I64)

        def first_position(at: Index) -> Parts:
            (extreme,) = reduction.with_ufunc(ufunc, reduction.source.dtype, at)

            def candidate(x: Parts, inner: Index) -> Parts:
                flat: Node = ZERO
                for index, extent in zip(inner, reduction.extents, strict=True):
                    flat = flat * extent + index
                return (fold.select(x[0].eq(extreme) | kernels.is_nan(x[0]), flat, nowhere),)

            return reduction.fold(at, (nowhere,), lambda a, b: (a[0].min(b[0]),), candidate)

        return reduction.result(I64.dtype, first_position, out)


_register_arithmetic(np.add, "sum")
_register_arithmetic(np.multiply, "prod")
_register_idempotent(np.maximum, "max", "amax")
_register_idempotent(np.minimum, "min", "amin")
_register_idempotent(np.logical_or, "any")
_register_idempotent(np.logical_and, "all")
_register_position(np.maximum, "argmax")
_register_position(np.minimum, "argmin")


@primitive(np.mean, np.ndarray.mean, takes_lazy=True)
def mean(
    context: Context, a: Value, axis: Value = NONE, dtype: Value = NONE, out: Value = NONE, keepdims: Value = _FALSE
) -> Value:
    reduction = _Reduction(context, a, axis, keepdims, "mean")
    own = reduction.source.dtype
    element = as_dtype(context, dtype, own if own.kind in "fc" else F64.dtype)
    count = fold.product(reduction.extents).cast(F64)

    def average(at: Index) -> Parts:
        return cast_parts(tuple(part.cast(F64) / count for part in reduction.with_ufunc(np.add, element, at)), element)

    return reduction.result(element, average, out)
