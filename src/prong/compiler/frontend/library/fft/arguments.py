"""What the transforms of NumPy and of SciPy take alike."""

from collections.abc import Sequence

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_array
from prong.compiler.frontend.library.common.axes import as_axis, integers_of
from prong.compiler.frontend.values.constants import is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Static, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Array, Elementwise, Index
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import Scalar

Lengths = list[tuple[int, Node]]  # each axis to transform, with its number of points

HALVED_INPUT, HALVED_OUTPUT = ("irfft", "hfft"), ("rfft", "ihfft")


def lengths_of_one(context: Context, name: str, shape: Index, n: Value, axis: Value) -> Lengths:
    along = as_axis(context, axis, len(shape))
    default = _default_points(name, shape[along])
    return _checked(context, [(along, default if is_none(n) else as_index(context, n))])


def lengths_of_several(context: Context, name: str, shape: Index, s: Value, axes: Value) -> Lengths:
    rank, sizes = len(shape), None if is_none(s) else integers_of(context, s)
    if not is_none(axes):
        chosen = [as_axis(context, axis, rank) for axis in integers_of(context, axes)]
    elif sizes is None or len(sizes) <= rank:
        chosen = list(range(0 if sizes is None else rank - len(sizes), rank))
    else:
        context.fail(np.exceptions.AxisError, "shape requires more axes than are present")
    if not chosen:
        context.refuse("a transform along no axes is not supported")
    if sizes is None:
        *others, last = chosen
        return _checked(context, [*((k, shape[k]) for k in others), (last, _default_points(name, shape[last]))])
    if len(sizes) != len(chosen):
        context.fail(ValueError, "Shape and axes have different lengths.")
    if any(map(is_none, sizes)):
        context.refuse("`None` among the lengths in `s` is not supported", fix="write -1, or the length")
    pairs = ((k, as_index(context, size)) for k, size in zip(chosen, sizes, strict=True))
    return _checked(context, [(k, context.facts.simplified(fold.select(n.eq(-1), shape[k], n))) for k, n in pairs])


def _default_points(name: str, length: Node) -> Node:
    return 2 * (length - 1) if name in HALVED_INPUT else length


def _checked(context: Context, lengths: Lengths) -> Lengths:
    for _, points in lengths:
        context.require(points >= 1, ValueError, "Invalid number of FFT data points ({}) specified.", points)
    return lengths


def scaling(context: Context, name: str, norm: Value) -> str | None:
    """How this transform's result is divided by its number of points: "whole", "root", or None if it is not."""
    held = norm.held if isinstance(norm, Static) else norm
    if held not in (None, "backward", "ortho", "forward"):
        context.fail(ValueError, 'Invalid norm value; should be "backward", "ortho" or "forward".')
    return "root" if held == "ortho" else "whole" if (held == "forward") != name.startswith("i") else None


def factor_for(scale: str | None, points: Sequence[Node], precision: Scalar) -> Node:
    one, count = const(1, precision), fold.product(points).cast(precision)
    return one if scale is None else one / (fold.apply("sqrt", count) if scale == "root" else count)


def conjugated(context: Context, a: Value) -> Array | Elementwise:
    return as_array(context, context.call(Static(np.conjugate), [a], {}))
