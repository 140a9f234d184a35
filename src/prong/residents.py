"""Arguments that are in the GPU's memory.

Each is described by a NumPy array with its address, shape and strides, so that signatures, the tests for overlap and
the front end need no second kind of array. The elements of such a stand-in must never be touched.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from prong.errors import CompileError

if TYPE_CHECKING:
    from prong.runtime.cuda.arrays import Borrowed

_PROTOCOLS = ("__cuda_array_interface__", "__dlpack_device__")


class StandIn(np.ndarray[Any, Any]):
    original: object
    borrowed: Borrowed

    def __repr__(self) -> str:
        return f"<an array of {self.dtype}{list(self.shape)} on the GPU>"

    __str__ = __repr__


def stand_in_for(value: object) -> StandIn | None:
    """None if it is no array on a GPU."""
    has_protocol = any(hasattr(type(value), name) or name in getattr(value, "__dict__", ()) for name in _PROTOCOLS)
    if isinstance(value, np.ndarray | type) or not has_protocol:
        return None
    from prong.runtime.cuda import arrays

    if not arrays.is_device_array(value):
        return None
    try:
        borrowed = arrays.borrow(value)
    except (TypeError, ValueError) as error:
        summary, _, fix = str(error).partition("\n  fix: ")
        raise CompileError(summary, fix=fix or None) from None
    data = borrowed.address or borrowed.dtype.alignment, not borrowed.writeable  # NumPy takes no null, even if empty
    interface = {"version": 3, "shape": borrowed.shape, "strides": borrowed.strides, "data": data}
    view = np.asarray(SimpleNamespace(__array_interface__={**interface, "typestr": borrowed.dtype.str}))
    stand_in = view.view(StandIn)
    stand_in.original, stand_in.borrowed = value, borrowed
    return stand_in
