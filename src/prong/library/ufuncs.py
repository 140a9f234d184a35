"""Calling a ufunc: NumPy chooses the dtypes, the operands broadcast, and without `out` the result stays lazy."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prong.ir.fold import apply, select
from prong.ir.nodes import const, value_of
from prong.ir.types import F64, I64, U64
from prong.library import complex_kernels, integer_routines, kernels
from prong.library.arguments import as_array, as_dtype, supported
from prong.library.registry import primitive
from prong.staging import arrays
from prong.staging.casts import cast_parts
from prong.staging.context import Context
from prong.staging.numbers import as_operand, by_cases, is_huge_int, kinds_of, settled
from prong.staging.values import (
    NONE,
    PY_INT,
    Array,
    DType,
    Group,
    Index,
    Kind,
    Lazy,
    Mixed,
    Number,
    Parts,
    Static,
    Value,
    is_none,
    lift,
)

Signature = tuple[DType, ...]  # of the inputs, then of the result
Operand = DType | type  # a Python type stands for a weak scalar
_TAKE_ANY_OBJECT = (np.equal, np.not_equal, np.logical_and, np.logical_or, np.logical_not)


@functools.cache
def _loop_for(ufunc: np.ufunc, operands: tuple[Operand, ...], out: DType | None, dtype: DType | None) -> Signature:
    if ufunc in kernels.COMPARISONS and int in operands and all(np.dtype(t).kind in "iu" for t in operands):
        # Comparison with a Python int is exact whatever its size.
        return (*(U64.dtype if t is not int and t == U64.dtype else I64.dtype for t in operands), np.dtype(bool))
    options: dict[str, Any] = {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,)}
    return ufunc.resolve_dtypes((*operands, out), **options)


def _operand_type(kind: Kind) -> Operand:
    return kind.python_type if kind.weak and kind.letter != "b" else kind.dtype


def _operand_types(value: Value) -> list[Operand]:
    if isinstance(value, Number | Mixed):
        return [_operand_type(kind) for kind in kinds_of(value)]
    return [value.dtype if isinstance(value, Array | Lazy) else int]


def _signatures(ufunc: np.ufunc, values: Sequence[Value], out: DType | None, dtype: DType | None) -> set[Signature]:
    combinations: list[tuple[Operand, ...]] = [()]
    for value in values:
        combinations = [(*earlier, last) for earlier in combinations for last in _operand_types(value)]
    return {_loop_for(ufunc, operands, out, dtype) for operands in combinations}


def call_ufunc(
    context: Context, ufunc: np.ufunc, values: Sequence[Value], out: Value = NONE, dtype: Value = NONE
) -> Value:
    if any(map(is_none, values)) and ufunc not in _TAKE_ANY_OBJECT:
        context.fail(TypeError, f"ufunc '{ufunc.__name__}' is not supported for None")
    values = [v if isinstance(v, Number | Mixed) or is_huge_int(v) else as_array(context, v) for v in values]
    values = [settled(context, value) for value in values]
    if not is_none(out) and not isinstance(out, Array):
        context.fail(TypeError, "return arrays must be of ArrayType")
    wanted = None if is_none(dtype) else as_dtype(context, dtype)
    try:
        signatures = _signatures(ufunc, values, out.dtype if isinstance(out, Array) else None, wanted)
    except TypeError as error:
        if not any(isinstance(value, Mixed) for value in values):
            context.fail_like(error)
        signatures = set()
    if len(signatures) != 1:
        return by_cases(
            context, values, lambda *cases: arrays.stored(context, call_ufunc(context, ufunc, cases, out, dtype))
        )
    *inputs, output = (supported(context, dtype) for dtype in signatures.pop())
    if ufunc in kernels.COMPARISONS:
        values, inputs = _narrow_comparison(context, values, inputs)
    compute = _kernel(context, ufunc, values, inputs)
    if is_none(out) and not any(isinstance(value, Array | Lazy) for value in values):
        return Number(Kind(output), compute(*map(functools.partial(as_operand, context), values, inputs)))
    expression = elementwise(context, values, inputs, output, compute, out)
    if not isinstance(out, Array):
        result = arrays.result_of(context, expression)
        may_raise = ufunc is np.power and output.kind in "iu" and not _is_never_negative(context, values[1])
        return arrays.stored(context, result) if may_raise else result  # an error must not wait for the first use
    arrays.fill(context, out, expression)
    return out


def _is_never_negative(context: Context, exponent: Value) -> bool:
    return isinstance(exponent, Number) and context.speculate(exponent.node.cast(I64) >= 0)


def elementwise(
    context: Context,
    values: Sequence[Value],
    inputs: Sequence[DType],
    output: DType,
    compute: Callable[..., Parts],
    out: Value = NONE,
) -> Lazy:
    """`compute` over the broadcast values, each cast to its input dtype."""
    operands = [
        value if isinstance(value, Array | Lazy) else arrays.constant_array(dtype, as_operand(context, value, dtype))
        for value, dtype in zip(values, inputs, strict=True)
    ]
    if isinstance(out, Array):
        shape = out.shape
        for operand in operands:
            arrays.check_fits(context, operand.shape, shape)
    else:
        shape = arrays.common_shape(context, [operand.shape for operand in operands])
    sources = [arrays.stretched(context, operand, shape) for operand in operands]
    return arrays.mapped(sources, output, shape, lambda *elements: compute(*map(cast_parts, elements, inputs)))


def fill_where(context: Context, target: Array, source: Lazy, mask: Array | Lazy | None) -> None:
    """`target[...] = source` where the mask is true. Elsewhere `source` is not computed, so it cannot raise."""
    if mask is None:
        return arrays.fill(context, target, source)
    arrays.check_fits(context, mask.shape, target.shape)
    chosen, old = arrays.stretched(context, mask, target.shape), arrays.elements_of(context, target)

    def element(index: Index) -> Parts:
        kept = old.element(index)
        (is_chosen,) = chosen.element(index)
        return tuple(
            context.builder.branch(is_chosen, lambda: cast_parts(source.element(index), target.dtype), lambda: kept)
        )

    sources = (*source.sources, *chosen.sources, target)
    return arrays.fill(context, target, Lazy(target.dtype, target.shape, element, sources))


def _narrow_comparison(context: Context, values: list[Value], inputs: list[DType]) -> tuple[list[Value], list[DType]]:
    """Compare a narrow integer with a constant in its own dtype, and a huge constant as a float or a uint64."""
    for side, (value, other) in enumerate((values, values[::-1])):
        if isinstance(value, Static) and inputs[side].kind in "iu":
            fits = 0 <= value.held <= U64.limits[1]
            values[side] = lift(np.uint64(value.held) if fits else np.float64(np.inf if value.held > 0 else -np.inf))
            inputs[side] = U64.dtype
            return values, inputs if fits else [F64.dtype] * 2
        if (
            isinstance(value, Number)
            and value.kind == PY_INT
            and isinstance(other, Array | Lazy)
            and other.dtype.kind in "iu"
        ):
            low, high = context.facts.interval(value.node)
            if np.iinfo(other.dtype).min <= low and high <= np.iinfo(other.dtype).max:
                return values, [other.dtype] * 2
    return values, inputs


def _kernel(
    context: Context, ufunc: np.ufunc, values: Sequence[Value], inputs: Sequence[DType]
) -> Callable[..., Parts]:
    is_complex = any(dtype.kind == "c" for dtype in inputs)
    if ufunc is np.power:
        exponent = values[1].constant if isinstance(values[1], Number) else None
        if inputs[0].kind in "iu":
            return lambda base, power: _integer_power(context, inputs[0], base, power)
        if is_complex and exponent is not None and exponent in range(-99, 100):
            return lambda base, _: complex_kernels.whole_power(base, int(exponent.real))
        if not is_complex and isinstance(values[0], Array | Lazy) and isinstance(values[1], Number | Mixed):
            return lambda base, power: (_power_of_array(base[0], power[0]),)
    if is_complex and ufunc in complex_kernels.KERNELS:
        return complex_kernels.KERNELS[ufunc]
    if is_complex:
        context.refuse(f"`np.{ufunc.__name__}` is not supported for these complex operands")
    kernel = kernels.KERNELS[ufunc]
    return lambda *operands: (kernel(*(parts[0] for parts in operands)),)


def _power_of_array(base: Any, exponent: Any) -> Any:
    """NumPy takes an array to the scalar power 0.5 with `sqrt`, which differs from `pow` at -0.0 and -inf."""
    if value_of(exponent) is None:
        special = base.eq(0) | base.eq(-np.inf)
        return select(exponent.eq(0.5) & special, select(base.eq(0), base, base - base), apply("pow", base, exponent))
    return apply("sqrt", base) if value_of(exponent) == 0.5 else kernels.float_power(base, exponent)


def _integer_power(context: Context, dtype: DType, base: Parts, exponent: Parts) -> Parts:
    context.builder.check(exponent[0] >= 0, integer_routines.NEGATIVE_POWER)
    known = value_of(exponent[0])
    if known is not None:
        return (
            integer_routines.by_squaring(base[0], max(int(known), 0), const(1, base[0].scalar), lambda a, b: a * b),
        )
    arguments = [Number(Kind(dtype), parts) for parts in (base, exponent, (const(1, base[0].scalar),))]
    result = context.call(Static(integer_routines.power), arguments, {})
    assert isinstance(result, Number)
    return result.parts


def _register(ufunc: np.ufunc) -> None:
    @primitive(ufunc, takes_lazy=True)
    def call(context: Context, *values: Value, out: Value = NONE, dtype: Value = NONE) -> Value:
        if len(values) == ufunc.nin + 1 and is_none(out):
            values, out = values[:-1], values[-1]
        if len(values) != ufunc.nin:
            context.fail(TypeError, f"{ufunc.__name__}() takes {ufunc.nin} inputs but {len(values)} were given")
        if isinstance(out, Group) and len(out.items) == 1:
            out = out.items[0]
        return call_ufunc(context, ufunc, values, arrays.stored(context, out), dtype)


for _ufunc in kernels.KERNELS:
    _register(_ufunc)
