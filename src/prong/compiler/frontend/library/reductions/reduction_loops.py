"""What the reductions over axes share. Each element of the result is a nest of forks, one for each reduced axis.

`where=`, a selection by a mask and the `nan` functions all come to one thing: an element that is left out counts as
the identity.
"""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from functools import partial

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_array, check_cast
from prong.compiler.frontend.library.common.axes import as_axes
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.reductions import scans
from prong.compiler.frontend.library.scalars.complex_arithmetic import has_nan, on_parts
from prong.compiler.frontend.values import arrays, layouts, masks
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import NONE, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import PY_BOOL, DType
from prong.compiler.frontend.values.model import Number, Parts, Static, Value
from prong.compiler.frontend.values.numbers import static_flag
from prong.compiler.frontend.values.views import Array, Elementwise, Index
from prong.compiler.ir import fold
from prong.compiler.ir.monoids import identity
from prong.compiler.ir.nodes import FALSE, ONE, TRUE, Node, const, value_of
from prong.compiler.ir.summation import PARTIALS
from prong.compiler.ir.types import F16, F32, part_type

Combine = Callable[[Parts, Parts], Parts]
Filter = Callable[[Index, Parts], Node]  # whether the element at an index takes part
EXTREMES: dict[np.ufunc, str] = {np.maximum: "max", np.minimum: "min"}
# Which of two zeros is the extreme would depend on the order, so the elements' sign bits are combined to say.
_SIGNS: dict[np.ufunc, str] = {np.maximum: "and", np.minimum: "or"}
_BOOL = np.dtype(bool)


class Order(Enum):
    ANY = auto()  # which changes no bit
    PAIRWISE = auto()  # of `ir/summation.py` along each axis, for floats; else any
    WRITTEN = auto()  # one element after another


def order_for(ufunc: np.ufunc, dtype: DType) -> Order:
    if dtype.kind not in "fc" or ufunc in EXTREMES:
        return Order.ANY
    return Order.PAIRWISE if ufunc is np.add else Order.WRITTEN


def fold_over(
    context: Context,
    shape: Index,
    names: list[str],
    start: Parts,
    combine: Combine,
    element: Callable[[Index], Parts],
    order: Order = Order.PAIRWISE,
) -> Parts:
    """Combine the elements of `shape`."""
    builder, is_pairwise = context.builder, order is Order.PAIRWISE and start[0].scalar.is_float

    def in_turn() -> list[Node]:
        return builder.loop(shape, names, start, lambda at, total: combine(tuple(total), element(at)))

    def by_axes(index: Index) -> Parts:
        """Each level starts afresh, so that rounding errors do not pile up."""
        if len(index) == len(shape):
            return element(index)
        traits = {"reorders": True, "pairwise": is_pairwise, "reductions": ["add"] * len(start) * is_pairwise}
        extent, name = shape[len(index)], names[len(index)]
        return tuple(
            builder.loop(
                [extent], [name], start, lambda at, total: combine(tuple(total), by_axes(index + at)), **traits
            )
        )

    if order is Order.WRITTEN:
        return tuple(in_turn())
    if not is_pairwise or sum(value_of(extent) != 1 for extent in shape) < 2:
        return by_axes(())
    is_long = fold.product(extent.min(PARTIALS) for extent in shape) >= PARTIALS
    context.decide(is_long)
    return tuple(builder.branch(is_long, lambda: by_axes(()), in_turn))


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

    def position(self, outer: Index, inner: Index) -> Index:
        """In the source, from an index of the result and one of the reduced axes."""
        by_axis = dict(zip((*self.kept, *self.axes), (*outer, *inner), strict=True))
        return tuple(by_axis[axis] for axis in sorted(by_axis))

    def restrict(self, where: Value) -> None:
        """Leave elements out. A selection by a mask is read where its elements came from, so it need not be packed."""
        context = self.context
        if not leaves_none_out(where):
            mask = as_array(context, where, _BOOL)
            check_cast(context, mask.dtype, _BOOL, Static("safe"))
            arrays.check_fits(context, mask.shape, self.source.shape)
            flags = arrays.stretched(context, mask, self.source.shape)
            self.filters.append(lambda at, _: flags.element(at)[0])
        elif self.axes and (spread := masks.spread(context.builder, context.masks, self.source)):
            self.source = Elementwise(self.source.dtype, spread.mask.flags.shape, spread.element)
            self.axes, self.selected = list(range(len(self.source.shape))), spread.mask.count
            self.filters.append(lambda at, _: spread.mask.flags.element(at)[0])
        if self.skips_nan:
            self.filters.append(lambda _, x: ~has_nan(x))

    def fold(
        self,
        outer: Index,
        start: Parts,
        combine: Combine,
        element: Callable[[Parts, Index], Parts],
        order: Order = Order.ANY,
        first: Parts | None = None,
    ) -> Parts:
        """`start` is the identity. In the written order, `first` may stand before the elements instead."""

        def at(inner: Index) -> Parts:
            index = self.position(outer, inner)
            x = self.source.element(index)
            takes_part = fold.all_of(accepts(index, x) for accepts in self.filters)
            return tuple(fold.select(takes_part, *pair) for pair in zip(element(x, inner), start, strict=True))

        names = [f"{self.context.name}.{self.label}[{axis}]" for axis in self.axes]
        return fold_over(self.context, self.extents, names, first or start, combine, at, order)

    def with_count(self, ufunc: np.ufunc, dtype: DType, outer: Index, first: Parts = ()) -> tuple[Parts, Node]:
        """The reduction, and how many elements took part, from one pass. `first` is for the written order alone."""
        if dtype != F16.dtype:
            return self._with_count(ufunc, dtype, dtype, order_for(ufunc, dtype), outer, first)

        def run(working: DType, order: Order) -> Parts:
            total, count = self._with_count(ufunc, dtype, working, order, outer, first and cast_parts(first, working))
            return *cast_parts(total, dtype), count

        # NumPy keeps a float16 total in float32 only along its innermost loop.
        rounds_each_step = FALSE if ufunc in EXTREMES else self._keeps_innermost_axis()
        self.context.decide(rounds_each_step)
        total, count = self.context.builder.branch(
            rounds_each_step, lambda: run(dtype, Order.WRITTEN), lambda: run(F32.dtype, order_for(ufunc, dtype))
        )
        return (total,), count

    def _keeps_innermost_axis(self) -> Node:
        shape = self.source.shape
        layout = layouts.of_ufunc([layouts.of_elementwise(self.source)], shape)
        return fold.any_of(
            shape[k].ne(1) & fold.all_of(shape[axis].eq(1) | (layout[k].size < layout[axis].size) for axis in self.axes)
            for k in range(len(shape))
            if k not in self.axes
        )

    def _with_count(
        self, ufunc: np.ufunc, term: DType, dtype: DType, order: Order, outer: Index, first: Parts
    ) -> tuple[Parts, Node]:
        """The elements are cast to `term`, and combined in `dtype`."""
        start, combine = identity_of(ufunc, dtype), partial(on_parts, ufunc)
        sign = _SIGNS.get(ufunc) if dtype.kind == "f" else None
        helpers: dict[str, Callable[[Parts], Node]] = {"add": lambda _: ONE} if self.filters else {}
        helpers |= {sign: lambda x: fold.apply("reinterpret", x[0])} if sign else {}
        neutral = tuple(identity(op, own(start).scalar) for op, own in helpers.items())

        def with_helpers(x: Parts, _: Index) -> Parts:
            x = cast_parts(cast_parts(x, term), dtype)
            return (*x, *(own(x) for own in helpers.values()))

        def combine_all(a: Parts, b: Parts) -> Parts:
            size = len(start)
            return (*combine(a[:size], b[:size]), *map(fold.apply, helpers, a[size:], b[size:]))

        def run(order: Order) -> Parts:
            return self.fold(outer, start + neutral, combine_all, with_helpers, order, (first or start) + neutral)

        values = run(order)
        total, found = values[: len(start)], dict(zip(helpers, values[len(start) :], strict=True))
        count = found["add"] if self.filters else fold.product(self.extents)
        if sign:
            total = (fold.apply("copysign", total[0], fold.apply("reinterpret", found[sign])),)
        if order is Order.PAIRWISE and self.selected is not None:  # few terms go left to right, wherever they lie
            is_short = (count > 2) & (count < PARTIALS)
            total = tuple(
                self.context.builder.branch(is_short, lambda: run(Order.WRITTEN)[: len(start)], lambda: total)
            )
        return total, count

    def require_elements(self, message: str) -> None:
        self.context.require(fold.all_of(extent > 0 for extent in self.extents), ValueError, message)

    def long_argument(self) -> Array | None:
        """The source, if all of a long argument goes to one number. There is then no producer to fuse with."""
        context, array = self.context, self.given
        if not (isinstance(array, Array) and array.root.is_argument) or self.shape or self.filters:
            return None
        return None if context.loop_depth or context.facts.proves(fold.product(array.shape) <= scans.BLOCK) else array

    def result(self, dtype: DType, element: Callable[[Index], Parts], out: Value) -> Value:
        every = layouts.of_ufunc([layouts.of_elementwise(self.source)], self.source.shape)
        layout = tuple(every[axis] for axis in self.kept)
        expression = replace(self.source, dtype=dtype, shape=self.shape, element=element, layout=layout)
        return deliver(self.context, arrays.stored(self.context, arrays.result_of(self.context, expression)), out)


def leaves_none_out(where: Value) -> bool:
    return isinstance(where, Number) and where.kind == PY_BOOL and where.node == TRUE


def identity_of(ufunc: np.ufunc, dtype: DType) -> Parts:
    part = part_type(dtype)
    if ufunc in EXTREMES:
        return (identity(EXTREMES[ufunc], part),) * (1 + (dtype.kind == "c"))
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


primitive(deliver)(deliver)
