"""What each function signals, where that is not just what its operations signal.

An *observer* stands round a call. It is given the arguments by name and a way to make the call, muted, and it signals
what NumPy's version would have. It is used only where the error state is not silent.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common import registry
from prong.compiler.frontend.library.common.arguments import as_array, as_mask
from prong.compiler.frontend.library.common.axes import as_axes, items_of
from prong.compiler.frontend.library.common.installed_numpy import WHERE_WRAPS_INTS, installed
from prong.compiler.frontend.library.float_errors import folds
from prong.compiler.frontend.library.float_errors.flags import Flags, cast_may_signal
from prong.compiler.frontend.library.float_errors.handling import assigning, of_conversion, signal
from prong.compiler.frontend.library.ufuncs import ufunc_calls
from prong.compiler.frontend.values import arrays, error_state
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import NONE, is_none, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import Kind
from prong.compiler.frontend.values.model import Number, Static, Value
from prong.compiler.frontend.values.numbers import as_element, by_cases
from prong.compiler.frontend.values.views import Array, Elementwise

Arguments = Mapping[str, Value]
Invoke = Callable[[Sequence[Value], Arguments], Value]
Run = Callable[..., Value]  # makes the call, with any arguments that are named in place of the program's
Observer = Callable[[Context, Arguments, Run], Value]

_OBSERVERS: dict[object, Observer] = {}


# NumPy's versions never look at the flags, or set an error state of their own.
_SILENT = frozenset(
    installed(
        "einsum vdot convolve correlate polymul interp bincount digitize searchsorted array_equal "
        "arange nan_to_num isin sort argsort lexsort partition argpartition unique unravel_index ravel_multi_index "
        "linalg.solve linalg.inv linalg.cholesky linalg.eig linalg.eigvals linalg.eigh linalg.eigvalsh linalg.qr "
        "linalg.svd linalg.svdvals linalg.lstsq linalg.cond linalg.slogdet"
    )
)


def observed(context: Context, target: object, invoke: Invoke, positional: Sequence[Value], named: Arguments) -> Value:
    """`invoke(positional, named)`, which is a call of a registered function."""
    if target in _SILENT:
        with error_state.muted(context):
            return invoke(positional, named)
    if target not in _OBSERVERS or error_state.is_silent(context):
        return invoke(positional, named)
    signature = registry.signature_of(target)
    keep = partial(arrays.stored, context)  # an expression is read more than once here
    positional, named = list(map(keep, positional)), {name: keep(value) for name, value in named.items()}

    def run(**changes: Value) -> Value:
        bound = signature.bind(*positional, **named)
        bound.arguments.update(changes)
        with error_state.muted(context):
            return invoke(bound.args, bound.kwargs)

    arguments = signature.bind(*positional, **named)
    arguments.apply_defaults()
    with context.holding(*positional, *named.values()):
        return _OBSERVERS[target](context, arguments.arguments, run)


def _observer(names: str, *others: object) -> Callable[[Observer], Observer]:
    def register(observer: Observer) -> Observer:
        _OBSERVERS.update(dict.fromkeys([*installed(names), *others], observer))
        return observer

    return register


def _elements(context: Context, value: Value) -> Elementwise:
    return arrays.elements_of(context, as_array(context, value))


def _from_result(
    context: Context, name: str, arguments: Arguments, run: Run, rule: Callable[[Elementwise], Flags]
) -> Value:
    """`out` may be an operand, so the flags come from a result that is computed apart."""
    has_out = not is_none(arguments.get("out", NONE))
    result = arrays.stored(context, run(out=NONE) if has_out else run())
    with context.holding(result):
        flags = rule(_elements(context, result))
        result = run() if has_out else result
        signal(context, name, flags)
    return result


# Casts


def _conversion(
    sources: str, parts_of: Callable[[Value], Sequence[Value]], context: Context, arguments: Arguments, run: Run
) -> Value:
    """For a function that converts each part of the arguments named in `sources` to the dtype of its result."""
    result = run()
    if isinstance(result, Number | Array | Elementwise):
        with context.holding(result):
            for source in filter(None, map(arguments.get, sources.split())):
                for part in parts_of(source):
                    signal(context, "cast", of_conversion(context, part, result.dtype))
    return result


def _whole(value: Value) -> Sequence[Value]:
    return [value]


def _as_strong(value: Value) -> Sequence[Value]:
    return [Number(Kind(value.dtype), value.parts) if isinstance(value, Number) else value]


for _names, _sources, _parts_of in (
    ("array asarray asanyarray ascontiguousarray asfortranarray astype", "object a x", _whole),
    ("full full_like", "fill_value", _whole),
    ("clip", "a a_min a_max min max", _whole),
    ("concatenate stack hstack vstack", "arrays tup", items_of),
    ("where", "x y", _as_strong if WHERE_WRAPS_INTS else _whole),
):
    _observer(_names)(partial(_conversion, _sources, _parts_of))
_observer("", *filter(registry.lookup, set(np.sctypeDict.values())))(partial(_conversion, "value", _whole))


@_observer("fill")
def _fill(context: Context, arguments: Arguments, run: Run) -> Value:
    with assigning(context, arguments["value"], as_array(context, arguments["a"]).dtype):
        return run()


@_observer("copyto")
def _copy_to(context: Context, arguments: Arguments, run: Run) -> Value:
    source, target = arguments["src"], arguments["dst"]
    if not isinstance(target, Array):
        return run()
    if isinstance(source, Array) and as_mask(context, arguments["where"]) is not None:
        source = context.call(Static(np.where), [arguments["where"], source, lift(False)], {})
    with assigning(context, source, target.dtype):
        return run()


# Reductions


def _reduction(ufunc: np.ufunc, skips_nan: bool, context: Context, arguments: Arguments, run: Run) -> Value:
    source, out = _elements(context, arguments["a"]), arguments["out"]
    if isinstance(out, Array) and is_none(arguments["dtype"]):
        run = partial(run, dtype=Static(np.promote_types(source.dtype, out.dtype)))

    def rule(result: Elementwise) -> Flags:
        dtype, initial = result.dtype, arguments["initial"]
        if not (folds.ufunc_can_signal(context, ufunc, dtype) or cast_may_signal(source.dtype, dtype)):
            return Flags()
        axes = sorted(as_axes(context, arguments["axis"], len(source.shape))) if source.shape else []
        start = as_element(context, lift(ufunc.identity) if initial is None or is_none(initial) else initial, dtype)
        mask = as_mask(context, arguments["where"])
        chosen = None if mask is None else arrays.stretched(context, mask, source.shape)

        def in_order() -> Flags:
            combine = ufunc_calls.kernel_for(context, ufunc, [dtype] * 2)
            return folds.of_reduction(context, ufunc, combine, source, axes, dtype, start, chosen, skips_nan)

        if ufunc is not np.add or cast_may_signal(source.dtype, dtype):
            return in_order()
        terms = arrays.mapped([source], dtype, source.shape, lambda x: (*cast_parts(x, dtype), *start))
        return folds.of_sum(context, terms, result, in_order)

    return _from_result(context, "reduce", arguments, run, rule)


for _prefix in ("", "nan"):
    _observer(f"{_prefix}sum")(partial(_reduction, np.add, bool(_prefix)))
    _observer(f"{_prefix}prod")(partial(_reduction, np.multiply, bool(_prefix)))


# Products


def _product(name: str, context: Context, arguments: Arguments, run: Run) -> Value:
    left, right, *_ = arguments
    factors = [_elements(context, arguments[side]) for side in (left, right)]
    no_out = {"out": NONE} if "out" in arguments else {}

    def multiply(a: Elementwise, b: Elementwise) -> Elementwise:
        return _elements(context, run(**{left: a, right: b}, **no_out))

    def rule(result: Elementwise) -> Flags:
        can_signal = folds.ufunc_can_signal(context, np.multiply, result.dtype)
        return folds.of_product(context, factors, result, multiply) if can_signal else Flags()

    return _from_result(context, name, arguments, run, rule)


_observer("dot inner tensordot linalg.tensordot")(partial(_product, "dot"))
for _name in ("matmul", "vecdot", "matvec", "vecmat"):
    _observer(f"{_name} linalg.{_name}")(partial(_product, _name))


@_observer("linalg.det")
def _determinant(context: Context, arguments: Arguments, run: Run) -> Value:
    def rule(result: Elementwise) -> Flags:
        with error_state.muted(context):
            over, under, invalid = context.call(Static(_flags_of_determinant), [arguments["a"], result], {}).children()
        return Flags(Flags().divide, *(flag.node for flag in (over, under, invalid) if isinstance(flag, Number)))

    return _from_result(context, "det", arguments, run, rule)


def _flags_of_determinant(a: Any, result: Any) -> Any:
    is_tiny = np.abs(result) < np.finfo(result.dtype).smallest_normal
    under = bool(np.any(is_tiny)) and bool(np.any(is_tiny & (np.linalg.slogdet(a)[0] != 0)))
    return np.any(~np.isfinite(result) & np.isfinite(a).all((-2, -1))), under, np.any(np.isnan(result))


# Functions that NumPy computes by ufuncs, and Prong by a primitive. The result of the model is dead code.


def _modelled(model: Callable[..., Any], context: Context, arguments: Arguments, run: Run) -> Value:
    has_out = not is_none(arguments["out"])
    result = NONE if has_out else run()  # first, so that what is wrong with the arguments is its to say
    with context.holding(result):
        context.call(Static(model), [], {name: value for name, value in arguments.items() if name != "out"})
    return run() if has_out else result


def _mean(a: Any, axis: Any, dtype: Any, keepdims: Any, where: Any) -> Any:
    a = np.asarray(a)
    total = np.sum(a, axis, float if dtype is None and a.dtype.kind in "biu" else dtype, keepdims=keepdims, where=where)
    count = np.sum(np.broadcast_to(where, a.shape), axis, keepdims=keepdims)
    return (total / count).astype(total.dtype)


def _mean_without_nan(a: Any, axis: Any, dtype: Any, keepdims: Any, where: Any) -> Any:
    if np.asarray(a).dtype.kind in "biu":
        return _mean(a, axis, dtype, keepdims, where)
    return np.nansum(a, axis, dtype, keepdims=keepdims, where=where)


def _round(a: Any, decimals: Any) -> None:
    a = np.asarray(a)
    if a.dtype.kind in "fc" and decimals != 0:
        scale = float(np.power(10.0, abs(decimals)))
        for part in (a.real, a.imag) if a.dtype.kind == "c" else (a,):
            if decimals > 0:
                np.divide(np.rint(np.multiply(part, scale)), scale)
            else:
                np.multiply(np.rint(np.divide(part, scale)), scale)


_observer("mean")(partial(_modelled, _mean))
_observer("nanmean")(partial(_modelled, _mean_without_nan))
_observer("round around")(partial(_modelled, _round))


@_observer("", divmod)
def _divmod(context: Context, arguments: Arguments, run: Run) -> Value:
    """It is one operation to NumPy, not two."""

    def of_case(a: Value, b: Value) -> Value:
        if any(isinstance(x, Array | Elementwise) or (isinstance(x, Number) and not x.kind.weak) for x in (a, b)):
            ufunc_calls.call_for_two(context, np.divmod, [a, b], is_operator=True)
        return run(a=a, b=b)

    return by_cases(context, list(arguments.values()), of_case)
