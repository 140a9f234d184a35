"""The flags of operations that combine many elements.

Where there is a written order, each step is repeated in it. A sum or a matrix product has none, so its flags are read
off its result, and the operands are looked at again only if that is not an ordinary number.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from prong.compiler.frontend.library.float_errors.flags import Flags, is_tiny, lowest_bit, of_cast, of_ufunc
from prong.compiler.frontend.library.float_errors.handling import can_signal, gathered, that_matter
from prong.compiler.frontend.library.scalars.complex_arithmetic import has_nan
from prong.compiler.frontend.library.scalars.real_arithmetic import is_finite, is_nan
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.casts import cast_parts, is_nonzero
from prong.compiler.frontend.values.constants import boolean
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Number, Parts, StaticTuple, Value
from prong.compiler.frontend.values.views import Array, Elementwise, Index
from prong.compiler.ir.fold import all_of, any_of, select
from prong.compiler.ir.nodes import FALSE, TRUE, ZERO, Node, const
from prong.compiler.ir.types import part_type

Combine = Callable[[Parts, Parts], Parts]
_NEGLIGIBLE = 2.0**-48  # no array has enough terms of this size to add up to 1


def ufunc_can_signal(context: Context, ufunc: np.ufunc, dtype: DType) -> bool:
    return can_signal(context, [dtype] * 3, lambda a, b, result: of_ufunc(ufunc, [a, b], result))


def of_reduction(
    context: Context,
    ufunc: np.ufunc,
    combine: Combine,
    source: Elementwise,
    axes: Sequence[int],
    dtype: DType,
    start: Parts | None,
    mask: Elementwise | None,
    skips_nan: bool = False,
) -> Flags:
    """From left to right. With no start, the first element is one."""
    kept = [axis for axis in range(len(source.shape)) if axis not in axes]
    names = [f"{context.name}.errors.{ufunc.__name__}[{axis}]" for axis in axes]

    def of_lane(outer: Index) -> list[Node]:
        def step(inner: Index, carried: list[Node]) -> list[Node]:
            by_axis = dict(zip((*kept, *axes), (*outer, *inner), strict=True))
            index = tuple(by_axis[axis] for axis in sorted(by_axis))
            element, total = source.element(index), tuple(carried[len(Flags()) :])
            x, is_skipped = cast_parts(element, dtype), has_nan(element) if skips_nan else FALSE
            counts = all_of(mask.element(index) if mask else ()) & ~is_skipped
            is_first = FALSE if start else all_of(at.eq(0) for at in inner)
            new = tuple(select(is_first, *pair) for pair in zip(x, combine(total, x), strict=True))
            flags = of_cast(element, dtype) | of_ufunc(ufunc, [total, x], new).only_if(~is_first)
            so_far = Flags(*carried[: len(flags)]) | that_matter(context, flags.only_if(counts))
            return [*so_far, *(select(counts, *pair) for pair in zip(new, total, strict=True))]

        first = [*Flags(), *(start or cast_parts((ZERO,), dtype))]
        return context.builder.loop([source.shape[axis] for axis in axes], names, first, step)[: len(Flags())]

    return gathered(context, tuple(source.shape[axis] for axis in kept), of_lane)


def _anywhere(context: Context, elements: Elementwise, test: Callable[[Node], Node]) -> Node:
    def step(index: Index, found: list[Node]) -> list[Node]:
        return [found[0] | any_of(map(test, elements.element(index)))]

    names = [f"{context.name}.errors.any[{axis}]" for axis in range(len(elements.shape))]
    return context.builder.loop(elements.shape, names, [FALSE], step)[0]


def _is_not_finite(x: Node) -> Node:
    return ~is_finite(x)


def of_sum(context: Context, terms: Elementwise, result: Elementwise, in_order: Callable[[], Flags]) -> Flags:
    """Finite terms may overflow in the order that was used, though they would not from left to right."""

    def examined() -> Flags:
        is_new_nan = _anywhere(context, result, is_nan) & ~_anywhere(context, terms, is_nan)
        return in_order() | Flags(over=~_anywhere(context, terms, _is_not_finite), invalid=is_new_nan)

    is_suspect = _anywhere(context, result, _is_not_finite)
    return Flags(*context.builder.branch(is_suspect, examined, Flags))


def of_accumulation(context: Context, ufunc: np.ufunc, source: Array, result: Array, axis: int) -> Flags:
    terms, totals = arrays.elements_of(context, source), arrays.elements_of(context, result)

    def of_step(index: Index) -> Flags:
        following = (*index[:axis], index[axis] + 1, *index[axis + 1 :])
        x = cast_parts(terms.element(following), result.dtype)
        return of_ufunc(ufunc, [totals.element(index), x], totals.element(following))

    return gathered(
        context, (*source.shape[:axis], (source.shape[axis] - 1).max(0), *source.shape[axis + 1 :]), of_step
    )


def of_updates(
    context: Context, target: Array, places: Array, operands: Array, update: Combine, rule: Callable[..., Flags]
) -> Flags:
    """Of `ufunc.at`, by a rehearsal on `target`, which is a flat copy. `places` are indices of that."""
    part = part_type(target.dtype)

    def step(index: Index, carried: list[Node]) -> list[Node]:
        place, operand = (arrays.read_element(context, array, index).parts for array in (places, operands))
        old = tuple(context.builder.read(carried[0], half.locate(place), part) for half in target.components)
        new = update(old, operand)
        written = arrays.written(context, target, carried[0], place, cast_parts(new, target.dtype))
        return [written, *Flags(*carried[1:]) | that_matter(context, rule(new, old, operand))]

    names = [f"{context.name}.errors.at[{axis}]" for axis in range(len(places.shape))]
    return Flags(*context.builder.loop(places.shape, names, [context.value_to_update(target), *Flags()], step)[1:])


def of_product(
    context: Context, factors: Sequence[Elementwise], result: Elementwise, multiply: Callable[..., Elementwise]
) -> Flags:
    """`multiply` repeats the product on other factors of these shapes.

    On factors whose elements are 1, negligible for a zero, infinite or NaN, it tells for each element of the result
    whether a NaN or an infinity went in, and whether any term was not zero.
    """

    def may_underflow() -> list[Node]:
        left, right = (_least_bit(context, factor).cast(part_type(result.dtype)) for factor in factors)
        return [(left * right).eq(0)]

    def examined() -> Value:
        with context.privately():
            origins = multiply(*(_classified(factor) for factor in factors))

        def of_element(index: Index) -> Flags:
            parts, (origin,) = result.element(index), origins.element(index)
            return Flags(
                over=any_of(map(_is_not_finite, parts)) & is_finite(origin),
                under=loses_bits & all_of(map(is_tiny, parts)) & (origin >= 1),
                invalid=has_nan(parts) & ~is_nan(origin),
            )

        return StaticTuple(tuple(map(boolean, gathered(context, result.shape, of_element))))

    loses_bits: Node = FALSE
    if that_matter(context, Flags(under=TRUE)) != Flags():
        (loses_bits,) = context.builder.branch(_anywhere(context, result, is_tiny), may_underflow, lambda: [FALSE])
    is_suspect = _anywhere(context, result, _is_not_finite) | loses_bits
    flags = choose(context, is_suspect, examined, lambda: StaticTuple(tuple(map(boolean, Flags()))))
    return Flags(*(flag.node for flag in flags.children() if isinstance(flag, Number)))


def _classified(factor: Elementwise) -> Elementwise:
    def element(index: Index) -> Parts:
        parts, one = factor.element(index), const(1, part_type(np.dtype(float)))
        size = select(all_of(map(is_finite, parts)), select(is_nonzero(parts), one, one * _NEGLIGIBLE), one * math.inf)
        return (select(has_nan(parts), one * math.nan, size),)

    return replace(factor, dtype=np.dtype(float), element=element)


def _least_bit(context: Context, factor: Elementwise) -> Node:
    """The lowest bit that is set in any element."""
    if factor.dtype.kind not in "fc":
        return const(1)

    def step(index: Index, least: list[Node]) -> list[Node]:
        for part in factor.element(index):
            least = [least[0].min(select(is_finite(part) & part.ne(0), lowest_bit(part), nothing))]
        return least

    nothing = const(math.inf, part_type(factor.dtype))
    names = [f"{context.name}.errors.least[{axis}]" for axis in range(len(factor.shape))]
    return context.builder.loop(factor.shape, names, [nothing], step)[0]
