"""Which functions may meet float16. Any other is refused, whether it is given that dtype or comes upon it.

At this precision it shows where a function rounds, so one is listed only if it rounds where NumPy's version does.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from prong.compiler.frontend.library.common import registry
from prong.compiler.frontend.library.common.arguments import supported
from prong.compiler.frontend.library.common.installed_numpy import installed
from prong.compiler.frontend.library.scalars import float16
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Mixed, Number, Value
from prong.compiler.frontend.values.views import Array, Elementwise
from prong.compiler.ir.types import F16

_NAMES = """
    dtype finfo iinfo result_type promote_types can_cast issubdtype iscomplexobj isrealobj isscalar shape ndim size item
    empty empty_like zeros zeros_like ones ones_like full full_like fill eye identity tri meshgrid
    array asarray asanyarray ascontiguousarray asfortranarray astype copy copyto
    view transpose permute_dims swapaxes matrix_transpose moveaxis rollaxis atleast_1d atleast_2d atleast_3d diagonal
    flip flipud fliplr rot90 expand_dims squeeze broadcast_to broadcast_arrays reshape ravel flatten
    concatenate stack hstack vstack dstack column_stack block append insert delete tile repeat resize roll
    unstack split array_split hsplit vsplit dsplit tril triu diag diagflat fill_diagonal ndenumerate
    take put putmask place take_along_axis put_along_axis compress extract select choose where
    nonzero flatnonzero argwhere count_nonzero
    clip round around fix real imag conj conjugate iscomplex isreal isposinf isneginf nan_to_num array_equal
    sum prod mean var std nansum nanprod nanmean max amax min amin nanmax nanmin ptp any all
    argmax argmin nanargmax nanargmin cumsum cumprod nancumsum nancumprod diff outer
"""
FUNCTIONS = frozenset(
    [
        *installed(_NAMES),
        *float16.KERNELS,
        *float16.WITH_TWO_RESULTS,
        *np.sctypeDict.values(),
        *(np.ufunc.reduce, np.ufunc.accumulate, np.ufunc.outer, np.ufunc.at),
        *(np.lib.stride_tricks.sliding_window_view, np.lib.stride_tricks.as_strided),
    ]
)
_HOMES = ("builtins", "math", "cmath", "_operator", "prong")  # Python's functions, and the library's own helpers


@contextmanager
def checking_float16(context: Context, target: object, label: str, arguments: Iterable[Value]) -> Iterator[None]:
    """Round a call of a registered function."""
    outer = context.lacks_float16
    if not (outer or target in FUNCTIONS or str(getattr(target, "__module__", None)).partition(".")[0] in _HOMES):
        context.lacks_float16 = registry.spelling(target) or label or getattr(target, "__name__", "this function")
    try:
        if any(map(_holds_float16, arguments)):
            supported(context, F16.dtype)
        yield
    finally:
        context.lacks_float16 = outer


def _holds_float16(value: Value) -> bool:
    if isinstance(value, Array | Elementwise | Number):
        return value.dtype == F16.dtype
    return F16.dtype in value.payloads if isinstance(value, Mixed) else any(map(_holds_float16, value.children()))
