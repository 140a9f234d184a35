"""`scipy.fft`, with SciPy's dtypes and layout. NumPy's loops do the work, so the last bits may differ from SciPy's."""

from collections.abc import Sequence

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_array
from prong.compiler.frontend.library.common.registry import Named, primitive
from prong.compiler.frontend.library.fft.arguments import (
    HALVED_INPUT,
    HALVED_OUTPUT,
    Lengths,
    conjugated,
    factor_for,
    lengths_of_one,
    lengths_of_several,
    scaling,
)
from prong.compiler.frontend.library.fft.batches import Transform, transformed
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import NONE, is_none, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Parts, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Array, Elementwise, Index
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ZERO, Node, const
from prong.compiler.ir.types import F64, part_type

_LAST, _LAST_TWO, _FALSE = lift(-1), lift((-2, -1)), lift(False)
_NOTE = "equal up to rounding; `x` is never overwritten, and `workers` and `set_backend` have no effect"


def _passes(context: Context, name: str, x: Array | Elementwise, lengths: Lengths, norm: Value) -> Value:
    if len(dict(lengths)) < len(lengths):
        context.fail(ValueError, "all axes must be unique")
    if name in HALVED_OUTPUT and x.dtype.kind == "c":
        context.fail(TypeError, "x must be a real sequence")
    precision = part_type(np.result_type(x.dtype, np.float32)) if x.dtype.kind in "fc" else F64
    factor = factor_for(scaling(context, name, norm), [points for _, points in lengths], F64).cast(precision)
    one, (*others, last) = const(1, precision), lengths

    def run(a: Array | Elementwise, steps: Sequence[Transform]) -> Array | Elementwise:
        for step in steps:
            a = transformed(context, a, step)
        return a

    def plain(loop: str, some: Lengths) -> list[Transform]:
        return [Transform(loop, axis, points, one) for axis, points in some]

    if name in HALVED_INPUT:
        x = conjugated(context, x) if name == "hfft" else x
        return run(x, [*plain("ifft", others), Transform("irfft", *last, factor)])
    if x.dtype.kind == "c":
        return run(x, [Transform(name, *lengths[0], factor), *plain(name, lengths[1:])])
    half = run(x, [Transform("rfft", *last, factor), *plain("fft", others)])
    whole = half if name in HALVED_OUTPUT else _mirrored(context, half, lengths)
    return arrays.stored(context, conjugated(context, whole) if name.startswith("i") else whole)


def _mirrored(context: Context, half: Array | Elementwise, lengths: Lengths) -> Elementwise:
    """The whole spectrum of a real array, in which `X[-k]` is the conjugate of `X[k]`."""
    elements, points, (last, _) = arrays.elements_of(context, half), dict(lengths), lengths[-1]

    def element(index: Index) -> Parts:
        def direct() -> Parts:
            return elements.element(index)

        def opposite() -> Parts:
            real, imaginary = elements.element(tuple(negated(k, at) for k, at in enumerate(index)))
            return real, -imaginary

        return tuple(context.builder.branch(index[last] < half.shape[last], direct, opposite))

    def negated(axis: int, at: Node) -> Node:
        if axis not in points:
            return at
        return points[axis] - at if axis == last else select(at.eq(0), ZERO, points[axis] - at)

    shape = tuple(points.get(axis, extent) for axis, extent in enumerate(half.shape))
    return Elementwise(half.dtype, shape, element, elements.sources)


def _check_workers(context: Context, workers: Value) -> None:
    if not is_none(workers):
        context.require(as_index(context, workers).ne(0), ValueError, "workers must not be zero")


def _register(name: str) -> None:
    @primitive(Named("scipy.fft", name), takes_elementwise=True, note=_NOTE)
    def along_one(
        context: Context,
        x: Value,
        n: Value = NONE,
        axis: Value = _LAST,
        norm: Value = NONE,
        overwrite_x: Value = _FALSE,
        workers: Value = NONE,
    ) -> Value:
        _check_workers(context, workers)
        array = as_array(context, x)
        return _passes(context, name, array, lengths_of_one(context, name, array.shape, n, axis), norm)

    for suffix, default in (("2", _LAST_TWO), ("n", NONE)):

        @primitive(Named("scipy.fft", name + suffix), takes_elementwise=True, note=_NOTE)
        def along_several(
            context: Context,
            x: Value,
            s: Value = NONE,
            axes: Value = default,
            norm: Value = NONE,
            overwrite_x: Value = _FALSE,
            workers: Value = NONE,
        ) -> Value:
            _check_workers(context, workers)
            array = as_array(context, x)
            return _passes(context, name, array, lengths_of_several(context, name, array.shape, s, axes), norm)


for _name in ("fft", "ifft", *HALVED_INPUT, *HALVED_OUTPUT):
    _register(_name)
