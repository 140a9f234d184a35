"""Read and make DLPack capsules of CUDA memory."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p, py_object
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from prong.target.cpython import api

CUDA, CUDA_MANAGED = 2, 13  # device types
VERSION = (1, 0)

_VERSIONED = b"dltensor_versioned"
_READ_ONLY, _COPIED = 1, 2
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}  # NumPy's, by type code

_name_of = api("PyCapsule_GetName", c_char_p, py_object)
_pointer_of = api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)


class _Tensor(ctypes.Structure):
    """`DLTensor`, with which an unversioned capsule's content begins."""

    _fields_ = (
        ("data", c_uint64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(ctypes.Structure):
    """`DLManagedTensorVersioned`."""

    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


class Contents(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes; None is C's order
    dtype: np.dtype[Any]
    writeable: bool


def request(producer: Any, stream: int) -> object:
    """A capsule of the producer's array, which work that is queued on `stream` from now on may use."""
    try:
        return producer.__dlpack__(stream=stream, max_version=VERSION)
    except TypeError:  # it predates versions
        return producer.__dlpack__(stream=stream)


def read(capsule: object) -> Contents:
    """Describe a capsule's array. The capsule is not consumed, so the memory lives as long as it does."""
    tensor, flags = _open(capsule)
    if tensor.code not in _KINDS or tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(
            f"NumPy has no dtype for this device array's elements (DLPack code {tensor.code}, {tensor.bits} bits)\n"
            "  fix: convert the array to float32 or another of NumPy's types"
        )
    dtype = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    strides = tuple(tensor.strides[axis] * dtype.itemsize for axis in range(tensor.ndim)) if tensor.strides else None
    # What was written to a copy would never reach the producer's array.
    return Contents(tensor.data + tensor.byte_offset, shape, strides, dtype, not flags & (_READ_ONLY | _COPIED))


def make(contents: Contents, ordinal: int, owner: object, max_version: tuple[int, int] | None) -> object:
    """A capsule that keeps `owner` alive.

    NumPy makes it, of an array that is never read, and only the device is then changed. The deleter is therefore
    NumPy's, which may be called from any thread and while an exception is in flight, as one in Python may not.
    """
    interface = {
        "version": 3,
        "data": (contents.address or 256, not contents.writeable),  # NumPy takes no null pointer
        "shape": contents.shape,
        "strides": contents.strides,
        "typestr": contents.dtype.str,
    }
    proxy = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
    is_versioned = max_version is not None and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
    capsule = proxy.__dlpack__(max_version=max_version) if is_versioned else proxy.__dlpack__()
    del proxy  # a debugger that printed it would crash
    tensor, _ = _open(capsule)
    tensor.data, tensor.device_type, tensor.device_id = contents.address, CUDA, ordinal
    return capsule


def _open(capsule: object) -> tuple[_Tensor, int]:
    name = _name_of(capsule)
    if name != _VERSIONED:
        return _Tensor.from_address(_pointer_of(capsule, b"dltensor")), 0
    managed = _Versioned.from_address(_pointer_of(capsule, name))
    if managed.major != VERSION[0]:
        raise BufferError(f"the array came as DLPack {managed.major}, though version {VERSION[0]} was asked for")
    return managed.tensor, managed.flags
