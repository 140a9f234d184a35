"""What each ufunc does to float16 elements. For most, NumPy computes in float32 and rounds once at the end."""

from collections.abc import Callable
from functools import partial

import numpy as np

from prong.compiler.frontend.library.scalars import float_bits, real_arithmetic
from prong.compiler.frontend.library.scalars.real_arithmetic import Kernel, is_finite, is_nan
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import F16, F32


def _widened(x: Node) -> Node:
    return x.cast(F32) if x.type is F16 else x


def _rounded(x: Node) -> Node:
    return x.cast(F16) if x.type is F32 else x


def in_float32(kernel: Kernel, *operands: Node) -> Node:
    return _rounded(kernel(*map(_widened, operands)))


def _both_in_float32(kernel: Callable[..., tuple[Node, Node]], *operands: Node) -> tuple[Node, Node]:
    first, second = kernel(*map(_widened, operands))
    return _rounded(first), _rounded(second)


def _spacing(x: Node) -> Node:
    """The step upwards, even from a negative number."""
    return select(is_finite(x), float_bits.next_after(x, const(np.inf, F16)) - x, const(np.nan, F16))


# Of two zeros, each of these gives the one that NumPy's loop for float16 does.
_NEXT_KEEPS_ITS_ZERO = not np.signbit(np.nextafter(np.float16(0.0), np.float16(-0.0)))
KERNELS: dict[np.ufunc, Kernel] = {
    **{ufunc: partial(in_float32, kernel) for ufunc, kernel in real_arithmetic.KERNELS.items()},
    np.maximum: lambda a, b: select((a >= b) | is_nan(a), a, b),
    np.minimum: lambda a, b: select((a <= b) | is_nan(a), a, b),
    np.fmax: lambda a, b: select((a >= b) | is_nan(b), a, b),
    np.fmin: lambda a, b: select((a <= b) | is_nan(b), a, b),
    np.nextafter: lambda a, b: select(a.eq(b) & _NEXT_KEEPS_ITS_ZERO, a, float_bits.next_after(a, b)),
    np.spacing: _spacing,
}
WITH_TWO_RESULTS: dict[np.ufunc, Callable[..., tuple[Node, Node]]] = {
    ufunc: partial(_both_in_float32, kernel) for ufunc, kernel in real_arithmetic.WITH_TWO_RESULTS.items()
}
