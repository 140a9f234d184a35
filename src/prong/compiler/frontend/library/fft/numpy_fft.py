"""`np.fft`, by the same passes as NumPy's, in the same order and precision, so with the same bits."""

import numpy as np

from prong.abi.routines.ufunc_loops import POCKETFFT, ufunc_at
from prong.compiler.frontend.library.common.arguments import as_array
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.fft.arguments import (
    Lengths,
    conjugated,
    factor_for,
    lengths_of_one,
    lengths_of_several,
    scaling,
)
from prong.compiler.frontend.library.fft.batches import Transform, converted, transformed
from prong.compiler.frontend.library.ufuncs.ignored_errors import require_ignored
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.constants import NONE, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Mixed, Number, Static, Value
from prong.compiler.frontend.values.views import Array, Elementwise
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.types import part_type

_LAST, _LAST_TWO = lift(-1), lift((-2, -1))
_NOTE = "not under an `np.errstate` that heeds `over`, `under` or `invalid`"

# Where the releases of NumPy differ
_KEEPS_ORDER = np.fft.fft(np.zeros((2, 2)).T).flags.f_contiguous
_RFFTN_GOES_BACKWARDS = len(np.fft.rfftn(np.zeros((1, 1)), (1, 2, 1), (0, 0, 1))) == 1


def _one_pass(
    context: Context, name: str, a: Array | Elementwise, axis: int, points: Node, scale: str | None
) -> Array | Elementwise:
    if name == "rfft" and a.dtype.kind == "c":
        context.fail(TypeError, "ufunc 'rfft' not supported for the input types")
    real = np.finfo(np.result_type(a.dtype, 1.0)).dtype
    result = real if name == "irfft" else np.result_type(a.dtype, 1j)
    # With no scale the factor is the int 1, for which NumPy works in double precision.
    ufunc = ufunc_at(f"{POCKETFFT}.{'rfft_n_even' if name == 'rfft' else name}")
    _, precision, _ = ufunc.resolve_dtypes((a.dtype, int if scale is None else real, result))
    transform = Transform(name, axis, points, factor_for(scale, [points], part_type(real)).cast(part_type(precision)))
    layout = layouts.of_copy(transform.result_shape(a.shape), arrays.layout_of(context, a)) if _KEEPS_ORDER else ()
    found = transformed(context, a, transform, layout)
    return found if found.dtype == result else converted(context, found, result)


def _passes(context: Context, name: str, a: Array | Elementwise, lengths: Lengths, norm: Value) -> Value:
    require_ignored(context, Static(f"np.fft.{name}"), Static("over under invalid"))
    scale, (*others, last) = scaling(context, name, norm), lengths
    if name in ("irfft", "hfft"):
        a = conjugated(context, a) if name == "hfft" else a
        steps = [*(("ifft", *length) for length in others), ("irfft", *last)]
    elif name in ("rfft", "ihfft"):
        steps = [("rfft", *last), *(("fft", *length) for length in others[:: -1 if _RFFTN_GOES_BACKWARDS else 1])]
    else:
        steps = [(name, *length) for length in lengths[::-1]]
    for loop, axis, points in steps:
        a = _one_pass(context, loop, a, axis, points, scale)
    return arrays.stored(context, conjugated(context, a) if name == "ihfft" else a)


def _register_one(name: str) -> None:
    @primitive(getattr(np.fft, name), takes_elementwise=True, note=_NOTE)
    def along_one(context: Context, a: Value, n: Value = NONE, axis: Value = _LAST, norm: Value = NONE) -> Value:
        array = as_array(context, a)
        return _passes(context, name, array, lengths_of_one(context, name, array.shape, n, axis), norm)


def _register_several(name: str, suffix: str, default: Value) -> None:
    @primitive(getattr(np.fft, name + suffix), takes_elementwise=True, note=_NOTE)
    def along_several(context: Context, a: Value, s: Value = NONE, axes: Value = default, norm: Value = NONE) -> Value:
        array = as_array(context, a)
        if isinstance(s, Number | Mixed) or isinstance(axes, Number | Mixed):
            context.fail(TypeError, "`s` and `axes` must be sequences")
        return _passes(context, name, array, lengths_of_several(context, name, array.shape, s, axes), norm)


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    _register_one(_name)
for _name in ("fft", "ifft", "rfft", "irfft"):
    _register_several(_name, "2", _LAST_TWO)
    _register_several(_name, "n", NONE)
