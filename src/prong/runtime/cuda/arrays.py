"""Arrays in device memory: those of other libraries, used in place, and Prong's own results."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from prong.errors import DeviceError
from prong.runtime.cuda import dlpack, driver, memory, session

_LEGACY_STREAM = 1
_REMEMBERED = 1024  # layouts, which a program passes again and again


class Borrowed(NamedTuple):
    """A device array's memory, valid while this object lives. Give its stream to `Session.after` before using it."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: np.dtype[Any]
    writeable: bool
    stream: int | None  # the one behind which the producer's pending work is queued, if there may be any
    original: object
    capsule: object = None  # DLPack's, which holds the memory

    @property
    def start(self) -> int:
        """The address that compiled code is given: NumPy takes no null, even for an empty array."""
        return self.address or self.dtype.alignment


def is_device_array(x: Any) -> bool:
    """Whether `x` is an array in the memory of an NVIDIA GPU. This never loads the driver."""
    if isinstance(x, np.ndarray | type):
        return False
    if hasattr(type(x), "__dlpack_device__"):
        try:
            return x.__dlpack_device__()[0] in (dlpack.CUDA, dlpack.CUDA_MANAGED)
        except (BufferError, ValueError):  # a device for which DLPack has no name, or several
            return False
    return hasattr(x, "__cuda_array_interface__")


def borrow(x: Any) -> Borrowed:
    """Describe a device array, on the thread that will use it: a producer's current stream depends on the thread."""
    if isinstance(x, DeviceArray):  # a library that shares it most likely works on the default stream
        return Borrowed(x.address, x.shape, x.strides, x.dtype, x.writeable, _LEGACY_STREAM, x)
    if not is_device_array(x):
        raise TypeError(f"a {type(x).__name__} is not an array on a GPU")
    _refuse_pending_operations(x)
    has_dlpack = hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")
    if has_dlpack:
        _require_our_device(x.__dlpack_device__()[1])
    interface = getattr(x, "__cuda_array_interface__", None)
    if interface is not None and interface.get("mask") is not None:
        raise TypeError("a masked device array is not supported\n  fix: pass its data and its mask as two arrays")
    if has_dlpack and (interface is None or "stream" not in interface):
        capsule = dlpack.request(x, _LEGACY_STREAM)
        contents = dlpack.read(capsule)
        if interface is not None and interface["data"][1]:  # an unversioned capsule cannot say so
            contents = contents._replace(writeable=False)
        return _borrowed(contents, _LEGACY_STREAM, x, capsule)
    if interface is None:
        raise TypeError(f"a {type(x).__name__} has neither __cuda_array_interface__ nor __dlpack__")
    borrowed = _borrowed(_contents_of(interface), _stream_of(interface), x)
    if not has_dlpack and 0 not in borrowed.shape:
        _require_our_device(_device_of(borrowed.address))
    return borrowed


def like(example: object, array: DeviceArray) -> Any:
    """`array` in the library of `example`, sharing its memory; or as it is, if that library cannot express it.

    No tensor is read-only or has a negative stride. The array API's `from_dlpack` need only take dense arrays.
    """
    kind: type = type(example)
    packages = _packages_of(kind)
    if "cupy" in packages:
        return sys.modules["cupy"].asarray(array)
    if "torch" in packages and array.writeable and min(array.strides, default=0) >= 0:
        return sys.modules["torch"].as_tensor(array, device=f"cuda:{driver.ORDINAL}")
    is_dense = array.strides == _c_strides(array.shape, array.dtype)
    if hasattr(example, "__array_namespace__") and array.writeable and is_dense:
        return example.__array_namespace__().from_dlpack(array)
    return array


@functools.lru_cache(maxsize=_REMEMBERED)
def reach(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> range:
    """The bytes from an array's lowest to its highest, counted from its first element."""
    if 0 in shape:
        return range(0)
    steps = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return range(sum(step for step in steps if step < 0), sum(step for step in steps if step > 0) + itemsize)


@dataclass(frozen=True, eq=False, repr=False)
class DeviceArray:
    """An array on the GPU, for handing to another library or copying to the host. Prong has no work pending on it."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: np.dtype[Any]
    base: object  # what keeps the memory alive
    writeable: bool

    @classmethod
    def empty(cls, shape: int | Sequence[int], dtype: DTypeLike) -> DeviceArray:
        """A new array in C's order."""
        extents, dtype = _extents(shape), _numeric(dtype)
        size = math.prod(extents) * dtype.itemsize
        block = memory.Block.of_at_least(size) if size else None
        return cls(block.address if block else 0, extents, _c_strides(extents, dtype), dtype, block, True)

    @classmethod
    def view(
        cls,
        address: int,
        shape: Sequence[int],
        strides: Sequence[int],
        dtype: DTypeLike,
        base: object,
        writeable: bool = True,
    ) -> DeviceArray:
        """An array in memory that `base` keeps alive."""
        extents = _extents(shape)
        return cls(int(address), extents, _strides(strides, extents), _numeric(dtype), base, bool(writeable))

    @classmethod
    def from_numpy(cls, array: ArrayLike) -> DeviceArray:
        """A copy in C's order."""
        source = np.asarray(array)
        source = np.asarray(source, source.dtype.newbyteorder("="), order="C")
        copy = cls.empty(source.shape, source.dtype)
        with session.running() as s:
            s.call("upload", 0, copy.address, source.ctypes.data, source.nbytes)
        return copy

    def to_numpy(self) -> NDArray[Any]:
        """A copy on the host, made once all work on the GPU is complete: another library may be writing to it."""
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        offsets = reach(self.shape, self.strides, self.dtype.itemsize)
        span = np.empty(len(offsets), np.uint8)
        with session.running() as s:
            driver.load().call("cuCtxSynchronize")
            s.call("download", 0, span.ctypes.data, self.address + offsets.start, span.nbytes)
        array: NDArray[Any] = np.ndarray(self.shape, self.dtype, span, -offsets.start, self.strides)
        return array if array.flags.forc else array.copy()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (0 if 0 in self.shape else self.address, not self.writeable),
            "shape": self.shape,
            "strides": None if self.strides == _c_strides(self.shape, self.dtype) else self.strides,
            "typestr": self.dtype.str,
            "stream": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, driver.ORDINAL

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is only shared, on its own device; `to_numpy` copies it to the host")
        address = 0 if 0 in self.shape else self.address
        contents = dlpack.Contents(address, self.shape, self.strides, self.dtype, self.writeable)
        return dlpack.make(contents, driver.ORDINAL, self, max_version)

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[Any]:
        raise TypeError("a DeviceArray is on the GPU; copy it to the host with its `to_numpy` method")

    def __reduce__(self) -> tuple[Any, ...]:
        return DeviceArray.from_numpy, (self.to_numpy(),)  # its address means nothing elsewhere

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


@functools.lru_cache(maxsize=64)
def _packages_of(kind: type) -> set[str]:
    return {base.__module__.partition(".")[0] for base in kind.__mro__}


def _refuse_pending_operations(x: Any) -> None:
    """A tensor can stand for more than its memory holds."""
    if getattr(x, "requires_grad", False):
        raise TypeError(
            "the tensor requires grad, and a compiled function records no gradients\n  fix: pass tensor.detach()"
        )
    for operation, test in ("conj", "is_conj"), ("neg", "is_neg"):
        if getattr(x, test, bool)():
            raise TypeError(f"the tensor has a lazy {operation} pending\n  fix: pass tensor.resolve_{operation}()")


def _require_our_device(ordinal: int) -> None:
    if ordinal != driver.ORDINAL:
        raise DeviceError(
            f"the array is on GPU {ordinal}, and Prong uses GPU {driver.ORDINAL}\n"
            "  fix: move the array, or put its GPU first in CUDA_VISIBLE_DEVICES"
        )


def _device_of(address: int) -> int:
    gpu = driver.load()
    with gpu.current():
        try:
            return gpu.number("cuPointerGetAttribute", driver.POINTER_DEVICE_ORDINAL, address)
        except DeviceError as error:
            raise DeviceError(f"the array's address, {address:#x}, is not usable on the GPU: {error}") from None


def _contents_of(interface: Mapping[str, Any]) -> dlpack.Contents:
    try:
        address, is_read_only = interface["data"]
        shape, strides, dtype = interface["shape"], interface.get("strides"), np.dtype(interface["typestr"])
    except KeyError as error:
        raise TypeError(f"the array's __cuda_array_interface__ has no {error}") from None
    return dlpack.Contents(address or 0, shape, strides, dtype, not is_read_only)


def _stream_of(interface: Mapping[str, Any]) -> int | None:
    if interface.get("version", 0) < 3:
        return _LEGACY_STREAM  # it names none, and the default stream is where such a producer works
    stream = interface.get("stream")
    if stream is not None and operator.index(stream) < 1:
        raise ValueError(f"the array's __cuda_array_interface__ names the stream {stream}, which the protocol forbids")
    return None if stream is None else int(stream)


def _borrowed(contents: dlpack.Contents, stream: int | None, original: object, capsule: object = None) -> Borrowed:
    address, shape, strides, dtype, writeable = contents
    shape, strides, is_aligned = _layout(tuple(shape), None if strides is None else tuple(strides), dtype)
    if 0 not in shape and (address % dtype.alignment or not is_aligned):
        # A misaligned access would end the context, for every library in the process.
        raise ValueError(f"the device array's elements are not aligned for {dtype}\n  fix: pass a copy of it")
    return Borrowed(address, shape, strides, dtype, writeable, stream, original, capsule)


@functools.lru_cache(maxsize=_REMEMBERED)
def _layout(
    shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: np.dtype[Any]
) -> tuple[tuple[int, ...], tuple[int, ...], bool]:
    """The shape and the strides, checked, and whether the strides keep the elements aligned."""
    shape, dtype = _extents(shape), _numeric(dtype)
    strides = _c_strides(shape, dtype) if strides is None else _strides(strides, shape)
    steps = (stride for stride, extent in zip(strides, shape, strict=True) if extent > 1)
    return shape, strides, not any(step % dtype.alignment for step in steps)


def _numeric(given: DTypeLike) -> np.dtype[Any]:
    dtype = np.dtype(given)
    if dtype.kind not in "biufc" or not dtype.isnative:
        raise TypeError(f"a device array must hold numbers in this machine's byte order, not {dtype}")
    return dtype


def _extents(shape: int | Sequence[int]) -> tuple[int, ...]:
    extents = tuple(map(operator.index, (shape,) if isinstance(shape, int) else shape))
    if min(extents, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    return extents


def _strides(strides: Sequence[int], shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(strides) != len(shape):
        raise ValueError(f"an array of {len(shape)} dimensions cannot have {len(strides)} strides")
    return tuple(map(operator.index, strides))


@functools.lru_cache(maxsize=_REMEMBERED)
def _c_strides(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    return tuple(dtype.itemsize * math.prod(max(n, 1) for n in shape[axis + 1 :]) for axis in range(len(shape)))
