"""The CUDA driver, or its emulator, and the primary context of the first visible GPU.

The primary context is the one that CuPy and PyTorch use, so their memory and streams are valid here. It is current on
a thread only inside `Driver.current` or `prong_cuda_run`, which leave the thread as they found it.
"""

import ctypes
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_void_p
from typing import Any

from prong.errors import DeviceError
from prong.runtime.cuda import emulator
from prong.target.locks import once

ORDINAL = 0  # CUDA_VISIBLE_DEVICES chooses which GPU that is
OUT_OF_MEMORY = 2
STREAM_NON_BLOCKING = 1
EVENT_DISABLE_TIMING = 2
POINTER_DEVICE_ORDINAL = 9

_LIBRARY = "libcuda.so.1"
_OLDEST_VERSION = 12000
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76

# By exported name: cuda.h turns many plain names into `_v2`, and the plain symbols take older types.
# A CUdeviceptr is passed as a pointer is.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "cuInit": (c_uint,),
    "cuDriverGetVersion": (c_void_p,),
    "cuGetErrorName": (c_int, c_void_p),
    "cuGetErrorString": (c_int, c_void_p),
    "cuDeviceGet": (c_void_p, c_int),
    "cuDeviceGetName": (c_void_p, c_int, c_int),
    "cuDeviceGetAttribute": (c_void_p, c_int, c_int),
    "cuDevicePrimaryCtxRetain": (c_void_p, c_int),
    "cuCtxPushCurrent_v2": (c_void_p,),
    "cuCtxPopCurrent_v2": (c_void_p,),
    "cuCtxSynchronize": (),
    "cuMemGetInfo_v2": (c_void_p, c_void_p),
    "cuMemAlloc_v2": (c_void_p, c_size_t),
    "cuMemFree_v2": (c_void_p,),
    "cuMemHostAlloc": (c_void_p, c_size_t, c_uint),
    "cuMemHostGetDevicePointer_v2": (c_void_p, c_void_p, c_uint),
    "cuPointerGetAttribute": (c_void_p, c_int, c_void_p),
    "cuMemcpyHtoDAsync_v2": (c_void_p, c_void_p, c_size_t, c_void_p),
    "cuMemcpyDtoHAsync_v2": (c_void_p, c_void_p, c_size_t, c_void_p),
    "cuMemcpyDtoDAsync_v2": (c_void_p, c_void_p, c_size_t, c_void_p),
    "cuMemsetD8Async": (c_void_p, c_ubyte, c_size_t, c_void_p),
    "cuMemsetD2D8Async": (c_void_p, c_size_t, c_ubyte, c_size_t, c_size_t, c_void_p),
    "cuStreamCreate": (c_void_p, c_uint),
    "cuStreamSynchronize": (c_void_p,),
    "cuStreamWaitEvent": (c_void_p, c_void_p, c_uint),
    "cuEventCreate": (c_void_p, c_uint),
    "cuEventRecord": (c_void_p, c_void_p),
    "cuEventSynchronize": (c_void_p,),
    "cuModuleLoadData": (c_void_p, c_char_p),
    "cuModuleUnload": (c_void_p,),
    "cuModuleGetFunction": (c_void_p, c_void_p, c_char_p),
    "cuLaunchKernel": (c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p),
    "cuGraphCreate": (c_void_p, c_uint),
    "cuGraphAddKernelNode_v2": (c_void_p, c_void_p, c_void_p, c_size_t, c_void_p),
    "cuGraphInstantiateWithFlags": (c_void_p, c_void_p, c_uint64),
    "cuGraphExecKernelNodeSetParams_v2": (c_void_p, c_void_p, c_void_p),
    "cuGraphLaunch": (c_void_p, c_void_p),
    "cuGraphExecDestroy": (c_void_p,),
    "cuGraphDestroy": (c_void_p,),
}

_UPDATE = "update the NVIDIA driver to release 525 or later"
_SPAWN = 'start worker processes with the "spawn" or "forkserver" method, or fork before the first use of the GPU'
_RESTART = "restart the process, as CUDA cannot recover from this; if it happens again, report it as a bug in Prong"
_FIXES = {
    3: f"if this process was forked from one that had used CUDA, {_SPAWN}",
    34: "libcuda.so.1 is the toolkit's stub; take its folder out of LD_LIBRARY_PATH",
    46: "the GPU is in exclusive use by another process; wait, or choose another with CUDA_VISIBLE_DEVICES",
    100: 'check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it, or use device="cpu"',
    222: "update the NVIDIA driver, or install the NVRTC of the CUDA version that nvidia-smi shows",
    803: "the driver's library and its kernel module differ in version; reboot, or reinstall the driver",
    804: _UPDATE,
    **dict.fromkeys((700, 702, 710, 714, 715, 716, 717, 718, 719), _RESTART),
}


class Driver:
    """An initialized driver. Get it from `load`."""

    def __init__(self, library: ctypes.CDLL, is_emulated: bool) -> None:
        self.library, self.is_emulated = library, is_emulated
        self._process = os.getpid()
        self._functions = {name: _declared(library, name) for name in SIGNATURES}
        self.version = self.number("cuDriverGetVersion")
        self.call("cuInit", 0)
        if self.version < _OLDEST_VERSION:
            raise DeviceError(
                f"the NVIDIA driver is too old: it supports CUDA {_dotted(self.version)}, and Prong needs "
                f"{_dotted(_OLDEST_VERSION)}\n  fix: {_UPDATE}"
            )
        device = self.number("cuDeviceGet", ORDINAL)
        name = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name, len(name), device)
        self.name = name.value.decode(errors="replace")
        major = self.number("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
        self.architecture = 10 * major + self.number("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
        self.context = self.create("cuDevicePrimaryCtxRetain", device)  # kept until the process ends

    def require(self, nvrtc_version: str) -> None:
        """A binary from NVRTC loads in any driver for the same major version of CUDA, or a later one."""
        own = self.version // 1000
        if own < int(nvrtc_version.partition(".")[0]):
            raise DeviceError(
                f"NVRTC {nvrtc_version} is too new for the NVIDIA driver, which supports CUDA {_dotted(self.version)}\n"
                f"  fix: pip install 'cuda-bindings[all]<{own + 1}', or update the driver"
            )

    def call(self, name: str, *arguments: object) -> None:
        if code := self._functions[name](*arguments):
            raise self.error(name, code)

    def attempt(self, name: str, *arguments: object) -> int:
        """Make a call, and give its error code."""
        return int(self._functions[name](*arguments))

    def create(self, name: str, *arguments: object) -> int:
        """Make a call whose first parameter receives a handle or an address, and give that."""
        result = c_void_p()
        self.call(name, byref(result), *arguments)
        return result.value or 0

    def number(self, name: str, *arguments: object) -> int:
        """Make a call whose first parameter receives an `int`, and give that."""
        result = c_int()
        self.call(name, byref(result), *arguments)
        return result.value

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make the context current on this thread for a while."""
        self.require_own_process()
        self.call("cuCtxPushCurrent_v2", self.context)
        try:
            yield
        finally:
            self.attempt("cuCtxPopCurrent_v2", byref(c_void_p()))

    def require_own_process(self) -> None:
        if self._process != os.getpid():
            raise DeviceError(f"CUDA cannot be used in a process forked from one that had used it\n  fix: {_SPAWN}")

    def wait_for_context(self) -> None:
        """Wait for every library's streams. Most calls with a result come here, so it does without `current`."""
        self.require_own_process()
        self.call("cuCtxPushCurrent_v2", self.context)
        try:
            self.call("cuCtxSynchronize")
        finally:
            self._functions["cuCtxPopCurrent_v2"](byref(c_void_p()))

    def when_collected(self, owner: object, release: Callable[..., object], *arguments: object) -> None:
        """Call `release` in the context once `owner` is gone; not at exit, in a forked child or in a dead context."""

        def run() -> None:
            with suppress(DeviceError), self.current():
                release(*arguments)

        weakref.finalize(owner, run).atexit = False

    def memory(self) -> tuple[int, int]:
        """The free and the total bytes of the device."""
        free, total = c_size_t(), c_size_t()
        with self.current():
            self.call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value, total.value

    def error(self, name: str, code: int) -> Exception:
        """The exception for a call that gave `code`."""
        if code == OUT_OF_MEMORY:
            return _out_of_memory(f"{name} failed")
        symbol, text = c_char_p(), c_char_p()
        self.attempt("cuGetErrorName", code, byref(symbol))
        self.attempt("cuGetErrorString", code, byref(text))
        cause = b": ".join(filter(None, (symbol.value, text.value))).decode(errors="replace") or f"error {code}"
        fix = f"\n  fix: {_FIXES[code]}" if code in _FIXES else ""
        return DeviceError(f"{name.removesuffix('_v2')} failed with {cause}{fix}")

    def refusal(self, size: int) -> MemoryError:
        """The exception for an allocation that did not fit."""
        free, total = self.memory()
        return _out_of_memory(f"{size:,} bytes were asked for, and {free:,} of {total:,} are free")


_loaded: list[Driver] = []


@once
def load() -> Driver:
    """The process's driver. `PRONG_CUDA` is read until one has been loaded."""
    emulated = is_emulated()
    _loaded.append(Driver(emulator.library() if emulated else _real_library(), emulated))
    return _loaded[0]


def is_emulated() -> bool:
    if _loaded:
        return _loaded[0].is_emulated
    value = os.environ.get("PRONG_CUDA", "")
    if value not in ("", "emulate"):
        raise DeviceError(
            f"PRONG_CUDA is {value!r}, which means nothing\n  fix: unset it to use the GPU, or set it to 'emulate'"
        )
    return value == "emulate"


def describe() -> str:
    """One line about the GPU in use, or about why there is none."""
    try:
        if is_emulated():
            return "emulated on the CPU (PRONG_CUDA=emulate)"
        gpu = load()
        return f"{gpu.name}, sm_{gpu.architecture}, {gpu.memory()[1] / 2**30:.0f} GiB, CUDA {_dotted(gpu.version)}"
    except (DeviceError, MemoryError) as error:
        return f"none ({str(error).splitlines()[0]})"


def _real_library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_LIBRARY)
    except OSError as error:
        raise DeviceError(
            f"no NVIDIA driver was found: {error}\n"
            '  fix: install the driver (release 525 or later), or use device="cpu"; '
            "in a container, pass the GPU in with --gpus"
        ) from None


def _declared(library: ctypes.CDLL, name: str) -> Any:
    try:
        function = library[name]
    except AttributeError:
        raise DeviceError(f"the NVIDIA driver is too old: it has no {name}\n  fix: {_UPDATE}") from None
    function.argtypes = SIGNATURES[name]
    return function


def _out_of_memory(cause: str) -> MemoryError:
    return MemoryError(
        f"the GPU is out of memory: {cause}\n"
        '  fix: use smaller arrays, free what other libraries or processes hold on the GPU, or use device="cpu"'
    )


def _dotted(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"
