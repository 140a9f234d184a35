"""Find cuBLAS, which is optional and slow to load."""

import ctypes
import importlib

from prong.errors import DeviceError
from prong.runtime.cuda import driver, emulator
from prong.target.locks import once

FUNCTIONS = ("cublasCreate_v2", "cublasSetStream_v2", "cublasSgemm_v2_64", "cublasDgemm_v2_64")
_ALLOCATION_FAILED = 3


def library() -> ctypes.CDLL | None:
    if driver.is_emulated():
        return emulator.library() if emulator.has_blas() else None
    return _installed()


def error(name: str, status: int) -> Exception:
    """The exception for a call that gave `status`."""
    if status == _ALLOCATION_FAILED:
        return driver.load().error(name, driver.OUT_OF_MEMORY)
    return DeviceError(f"{name.partition('_')[0]} failed with cuBLAS status {status}")


@once
def _installed() -> ctypes.CDLL | None:
    try:
        found = importlib.import_module("cuda.pathfinder").load_nvidia_dynamic_lib("cublas")
        loaded = ctypes.CDLL(found.abs_path)
    except (ImportError, RuntimeError, OSError):
        return None
    return loaded if all(hasattr(loaded, name) for name in FUNCTIONS) else None
