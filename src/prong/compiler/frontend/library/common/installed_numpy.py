"""Where the releases of NumPy 2 differ. The installed one is asked, on a tiny example."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np


def _raises(example: Callable[[], object]) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            example()
    except (OverflowError, TypeError, ValueError):
        return True
    return False


def installed(names: str) -> list[object]:
    """Those of these functions and methods that the installed NumPy has."""
    owners = {"": (np, np.ndarray), "linalg": (np.linalg,)}
    paths = (name.rpartition(".") for name in names.split())
    return [getattr(owner, name) for prefix, _, name in paths for owner in owners[prefix] if hasattr(owner, name)]


_BYTES: Any = np.zeros(1, np.uint8)
_ROUNDED = np.full(8, (1 + 2.0**-30) * (1 + 1j))  # the square of each part is not exact

# What becomes of a Python int that is outside the dtype of the array beside it.
WHERE_WRAPS_INTS = not _raises(lambda: np.where(True, _BYTES, -1))
COPYTO_WRAPS_INTS = not _raises(lambda: np.copyto(_BYTES.copy(), 256))
CLIP_IGNORES_WIDE_LIMITS = not _raises(lambda: np.clip(_BYTES, -1, 256))

CLIP_NEEDS_A_LIMIT = _raises(lambda: _BYTES.clip(None, None))
ROUND_COPIES_INTEGERS = np.round(_BYTES) is not _BYTES
ROUND_KEEPS_ORDER = np.round(np.zeros((2, 2), complex).T).flags.f_contiguous
HISTOGRAM_REFUSES_EMPTY_BINS = _raises(lambda: np.histogram([1.0, np.nextafter(1.0, 2.0)], 10))
DIGITIZE_COMPARES_ALL_EDGES = _raises(lambda: np.digitize(0, [0, np.nan]))
UNIQUE_ON_AN_AXIS_JOINS_NANS = len(np.unique([np.nan, np.nan], axis=0)) == 1
UNIQUE_INVERSE_KEEPS_RANK = np.unique([[0]], return_inverse=True, axis=0)[1].ndim == 2
COUNT_IS_A_PYTHON_INT = not isinstance(np.count_nonzero(_BYTES), np.generic)
NONZERO_NEEDS_AN_AXIS = _raises(lambda: np.nonzero(np.array(1)))
CROSS_TAKES_PLANE_VECTORS = not _raises(lambda: np.cross((1, 0), (0, 1)))
FUSES_COMPLEX_PRODUCTS = bool((_ROUNDED * _ROUNDED).real[0])  # as the processor allows
with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
    COV_TRANSPOSES_ONE_ROW = np.cov([[0.0, 1.0]], rowvar=False).ndim == 2
    LINSPACE_JOINS_EQUAL_INFINITIES = bool(np.isinf(np.linspace(np.inf, np.inf, 2)[0]))
    RECIPROCAL_OF_ZERO_IS_INFINITE = bool(np.isinf(np.reciprocal(np.zeros(1, complex))[0]))
