"""Arguments that are in the GPU's memory.

Each is described by a NumPy array with its address, shape and strides, so that signatures, the tests for overlap and
the front end need no second kind of array. The elements of such a proxy must never be touched.
"""

from typing import Any

import numpy as np


class DeviceProxy(np.ndarray[Any, Any]):
    original: object
    borrowed: Any  # what `runtime.cuda.arrays.borrow` gave

    def __repr__(self) -> str:
        return f"<an array of {self.dtype}{list(self.shape)} on the GPU>"

    __str__ = __repr__
