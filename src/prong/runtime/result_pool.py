"""Make the arrays that compiled code returns, and load `result_pool.ll`, which reuses the memory of the large ones."""

import ctypes
import time
from collections.abc import Callable, Sequence
from ctypes import c_int, c_int64, c_void_p, py_object
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.runtime import loader, sweeper
from prong.target import cpython
from prong.target.llvm import Effort
from prong.target.locks import once

HANDLER_NAME = "prong_result_pool"
LEAST_BYTES = 1 << 20  # of a result whose block is kept
MOST_BYTES, MOST_BLOCKS = 256 << 20, 8  # of all that are kept
MOST_SECONDS = 1  # by a clock that ticks once a second

# Below this, malloc may hand out small pages, and to write an offered one again costs twice what it does to fill it.
_OFFERED_BYTES = 32 << 20
_ALIGNMENT, _HEADER_BYTES = 4096, 32


def new_array(shape: Sequence[int], dtype: np.dtype[Any], size: int) -> NDArray[Any]:
    """As `np.empty`, for an array of `size` bytes."""
    if size < LEAST_BYTES or not cpython.is_as_expected():
        return np.empty(shape, dtype)
    array: NDArray[Any] = _new_array()(dtype, len(shape), (c_int64 * len(shape))(*shape), size)
    return array


def address(name: str) -> int:
    """That of a function which `result_pool.ll` exports."""
    return _module().address(name)


@once
def _new_array() -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(py_object, py_object, c_int, c_void_p, c_int64)(address("prong_new_array"))


@once
def _module() -> loader.NativeModule:
    text = loader.source_of(
        "result_pool.ll",
        name=HANDLER_NAME + r"\00" * (127 - len(HANDLER_NAME)),
        least_bytes=LEAST_BYTES,
        most_bytes=MOST_BYTES,
        most_blocks=MOST_BLOCKS,
        least_swept=sweeper.LEAST_BYTES,
        most_seconds=MOST_SECONDS,
        offered_bytes=_OFFERED_BYTES,
        alignment=_ALIGNMENT,
        padding=_ALIGNMENT + _HEADER_BYTES,
    )
    module = loader.load(text, cpython.numpy_symbols() | sweeper.symbols(), Effort.LEAST)
    ctypes.PYFUNCTYPE(None)(module.address("prong_result_pool_start"))()
    sweeper.SWEEPS.append(_sweep)
    return module


def _sweep() -> bool:
    ctypes.PYFUNCTYPE(None, c_int64, c_int64)(address("prong_result_pool_trim"))(MOST_BLOCKS, int(time.time()))
    return bool(ctypes.PYFUNCTYPE(c_int64)(address("prong_result_pool_kept"))() >= sweeper.LEAST_BYTES)
