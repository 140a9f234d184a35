"""Allocate device memory from Python, giving up what Prong only keeps for later before it reports a lack."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import byref, c_void_p

from prong.runtime.cuda import driver

_MOST_BYTES = 2**46

# Each of these frees idle device memory. They are called with the context current.
RELIEFS: list[Callable[[], None]] = []


def allocate(size: int) -> int:
    """The address of `size` new bytes, which must be at least 1. The context must be current."""
    gpu, address = driver.load(), c_void_p()
    if size > _MOST_BYTES:
        raise gpu.refusal(size)
    code = gpu.attempt("cuMemAlloc_v2", byref(address), size)
    if code == driver.OUT_OF_MEMORY:
        relieve()
        code = gpu.attempt("cuMemAlloc_v2", byref(address), size)
    if code:
        raise gpu.refusal(size) if code == driver.OUT_OF_MEMORY else gpu.error("cuMemAlloc_v2", code)
    return address.value or 0


def free(address: int) -> None:
    """Give back memory that no queued work uses. The context must be current."""
    driver.load().attempt("cuMemFree_v2", address)  # it fails only in a dead context, which has been reported


def relieve() -> None:
    for relief in RELIEFS:
        relief()
