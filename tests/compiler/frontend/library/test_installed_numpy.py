"""What differs between the releases of NumPy 2 follows the one that is installed."""

import numpy as np
import pytest

from compiler.frontend.library.table import function_of
from support import agrees

INPUTS = {"u": np.arange(3, dtype=np.uint8), "f": np.array([np.nan, np.nan, 1], np.float32), "k": 300}


@pytest.mark.parametrize(
    "line",
    [
        "np.where(u > 1, u, k)",
        "np.where(u > 1, u, -1)",
        "np.clip(u, -1, k)",
        "np.clip(u, None, k)",
        "np.clip(u, None, None)",
        "np.copyto(u, k)",
        "np.full(2, k, np.uint8), np.full_like(u, -1)",
        "np.round(u)",
        "f / np.count_nonzero(u)",
        "np.nonzero(np.array(k))",
        "np.unique(f, axis=0), np.unique(u[:, None], return_inverse=True, axis=0)",
        "np.histogram(u * 2.0**-53 + 1)[1]",
        "np.cov(u[None], rowvar=False).shape",
    ],
)
def test_it_is_followed(line):
    agrees(function_of([line], list(INPUTS)), *INPUTS.values())
