"""Products of vectors and tensors that are written in terms of `*` and `@`."""

from typing import Any

import numpy as np

from prong.library.registry import composite


@composite(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(np.asarray(a).flatten()[:, None], np.asarray(b).flatten(), out=out)


@composite(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.conj(np.asarray(a).flatten()) @ np.asarray(b).flatten()
