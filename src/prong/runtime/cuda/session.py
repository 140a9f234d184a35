"""One call's state on the device: streams, events, an arena, a heap and a record of a failed check.

Compiled code works on it through the entry points of `session.ll`. Sessions are kept between calls, and concurrent
callers each have their own. Every call ends with all its work complete, so an idle session has none.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from ctypes import c_int32, c_int64, c_uint64, c_void_p
from typing import Any

from prong.abi.frame import PINNED_BYTES
from prong.errors import DeviceError
from prong.runtime import loader
from prong.runtime.cuda import cublas, driver, emulator, graphs, memory
from prong.runtime.cuda.kernels import Kernels
from prong.target.locks import once

STREAMS = 4
RECORD_WORDS = 16
CACHED_BYTES = 1 << 30  # the most that a session's heap keeps between calls
KEPT_ARENA_BYTES = 4 << 30

_FLAG_BYTES = 4
_HOST_ALLOC_DEVICE_MAP = 2

# The result and the number of parameters after the session, each a word.
_ENTRY_POINTS: dict[str, tuple[Any, int]] = {
    "run": (c_int32, 2),
    "launch": (c_int32, 8),
    "defer": (c_int32, 8),
    "flush": (c_int32, 0),
    "upload": (c_int32, 4),
    "download": (c_int32, 4),
    "pinned": (c_uint64, 1),
    "copy": (c_int32, 4),
    "zero": (c_int32, 3),
    "record": (c_int32, 2),
    "wait": (c_int32, 2),
    "await": (c_int32, 1),
    "synchronize": (c_int32, 1),
    "follow": (c_int32, 1),
    "allocate": (c_uint64, 1),
    "mark": (c_int64, 0),
    "release": (None, 3),
    "trim": (None, 1),
    "disown": (c_int64, 1),
    "adopt": (c_int32, 2),
    "has_blas": (c_int32, 0),
    "gemm": (c_int32, 13),
}
_DRIVER_CALLS = (
    "cuEventCreate", "cuEventRecord", "cuEventSynchronize", "cuLaunchKernel", "cuMemAlloc_v2", "cuMemFree_v2",
    "cuMemcpyDtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyHtoDAsync_v2", "cuMemsetD2D8Async", "cuMemsetD8Async",
    "cuStreamSynchronize", "cuStreamWaitEvent", "cuCtxPopCurrent_v2", "cuCtxPushCurrent_v2", "cuMemHostAlloc",
    "cuPointerGetAttribute", *graphs.CALLS,
)  # fmt: skip


def symbols() -> dict[str, int]:
    """The addresses of the functions that compiled code calls, which `session.ll` documents. This needs no GPU."""
    return {f"prong_cuda_{name}": _module().address(f"prong_cuda_{name}") for name in _ENTRY_POINTS}


def lend(kernels: Kernels | None = None, arena_bytes: int = 0, defers: bool = False) -> Session:
    """A session for one call on this thread, to be given back once its work is complete. It needs no context."""
    try:
        session = _idle.pop()
    except IndexError:
        with driver.load().current():
            session = Session(driver.load())
    try:
        session._begin(kernels, arena_bytes, defers)
    except BaseException:
        session.give_back()
        raise
    return session


@contextmanager
def running(kernels: Kernels | None = None, arena_bytes: int = 0, defers: bool = False) -> Iterator[Session]:
    """For Python, what `prong_cuda_run` does for compiled code. Nothing of the session may be used after the block.

    The block ends by waiting for all streams. Unless it ends in an exception, it then raises as `finish` does.
    """
    with driver.load().current():
        session = lend(kernels, arena_bytes, defers)
        try:
            yield session
            session.finish()
        finally:
            session.call("synchronize", -1)
            session.give_back()


class _State(ctypes.Structure):
    """Its fields are those of `%Session` in `session.ll`."""

    _fields_ = (
        *((name, c_uint64) for name in ("arena", "flag", "device_record", "host_record", "code", "call", "refused")),
        *((name, c_uint64) for name in ("kernels", "kernel_count", "has_blas", "busy", "events", "event_room")),
        *((name, c_uint64) for name in ("live", "cached", "serial", "cached_count", "cached_bytes")),
        *((name, c_uint64 * STREAMS) for name in ("streams", "joins", "blas_handles")),
        *((name, c_uint64) for name in ("batch", "deferred", "context", "producer", "behind", "pinned")),
    )


class _Block(ctypes.Structure):
    """Its fields are those of `%Block` in `heap.ll`."""

    _fields_ = tuple((name, c_uint64) for name in ("next", "capacity", "size", "serial", "start"))


class Session:
    """Get one from `lend` or `running`. Its streams, events and pinned memory last as long as the process."""

    def __init__(self, gpu: driver.Driver) -> None:
        _link_driver()
        self._gpu, self._state, self._calls = gpu, _State(context=gpu.context), _entry_points()
        self.address = ctypes.addressof(self._state)
        self._kernels: Kernels | None = None
        self._arena_bytes = 0
        self._is_error_raised = False
        state = self._state
        state.flag = memory.allocate(_FLAG_BYTES)
        state.host_record = gpu.create("cuMemHostAlloc", 8 * RECORD_WORDS, _HOST_ALLOC_DEVICE_MAP)
        state.device_record = gpu.create("cuMemHostGetDevicePointer_v2", state.host_record, 0)
        state.streams[:] = [gpu.create("cuStreamCreate", driver.STREAM_NON_BLOCKING) for _ in range(STREAMS)]
        self._record = (c_int64 * RECORD_WORDS).from_address(state.host_record)
        self._record[0] = 1  # so that the first call clears the flag

    def call(self, name: str, *arguments: int) -> Any:
        """Call `prong_cuda_<name>` on this session."""
        return self._calls[name](self.address, *arguments)

    def after(self, stream: int | None) -> None:
        """Make all streams wait for the work that an array's producer has queued on this one, if it names any."""
        if stream is not None:
            self.call("follow", stream)

    def run_after(self, streams: set[int]) -> None:
        """The same, for `prong_cuda_run`, which takes one stream. There is seldom another."""
        if streams:
            self._state.producer, *others = streams
            for stream in others:
                with self._gpu.current():
                    self.after(stream)

    def finish(self) -> None:
        """Wait for all streams, and `raise_any_error`."""
        self.call("synchronize", -1)
        self.raise_any_error()

    def raise_any_error(self) -> None:
        """Raise, once, if a driver call has failed or an allocation was refused."""
        if (self._state.code or self._state.refused) and not self._is_error_raised:
            self._is_error_raised = True
            raise self._error()

    def block_at(self, address: int) -> tuple[int, int] | None:
        """The start and size of the heap's live block that holds `address`, its end included."""
        for block in _blocks(self._state.live):
            if 0 <= address - block.start <= block.size:
                return block.start, block.size
        return None

    def hand_over(self, start: int) -> memory.Block:
        """Make a live block, on which no work is queued, the memory of a result."""
        return memory.Block(self.call("disown", start), start)

    def take_back(self, sizes: Iterable[int]) -> None:
        """Give the heap the blocks of dropped results that `heap.ll` would choose for these sizes."""
        for spare in memory.take_spares([range(size + 1, 2 * size + 4096) for size in sizes]):
            if not self.call("adopt", *spare):
                memory.keep_spare(*spare)

    def give_back(self) -> None:
        state = self._state
        self._kernels = None
        if state.live:
            self.call("release", 0, 0, 0)
        if state.cached_bytes > CACHED_BYTES or self._arena_bytes > KEPT_ARENA_BYTES:
            with self._gpu.current():
                self.call("trim", CACHED_BYTES)
                if self._arena_bytes > KEPT_ARENA_BYTES:
                    self._free_memory()
        _idle.append(self)

    def _begin(self, kernels: Kernels | None, arena_bytes: int, defers: bool) -> None:
        gpu, state = self._gpu, self._state
        gpu.require_own_process()
        self._kernels, self._is_error_raised = kernels, False
        if state.code:  # a kernel may have been stopped between the flag and the record
            self._record[0] = 1
        state.code = state.refused = state.kernel_count = state.has_blas = state.batch = state.producer = 0
        if self._record[0]:
            with gpu.current():
                self.call("zero", 0, state.flag, _FLAG_BYTES)
                self.finish()
            # Last, so that an interruption never leaves a flag that stops kernels with no record to say so.
            ctypes.memset(self._record, 0, ctypes.sizeof(self._record))
        if kernels is not None:
            state.kernels, state.kernel_count = ctypes.addressof(kernels.functions), len(kernels.functions)
            state.batch = kernels.batch_for(self) if defers else 0
            if kernels.wants_blas and (library := cublas.library()) is not None:
                _link(library, cublas.FUNCTIONS)
                state.has_blas = 1
        if arena_bytes > self._arena_bytes:
            with gpu.current():
                self._free_memory()
                state.arena, self._arena_bytes = memory.allocate(arena_bytes), arena_bytes
        elif gpu.is_emulated:
            self._poison(arena_bytes)

    def _poison(self, arena_bytes: int) -> None:
        """What the last call left behind would hide a missing transfer."""
        if arena_bytes > 0:
            emulator.poison(self._state.arena, arena_bytes)
        for block in _blocks(self._state.cached):
            emulator.poison(block.start, block.capacity)

    def _free_memory(self) -> None:
        self.call("trim", 0)
        if self._arena_bytes:
            arena, self._state.arena, self._arena_bytes = self._state.arena, 0, 0
            memory.free(arena)

    def _error(self) -> Exception:
        state = self._state
        if not state.code:
            return self._gpu.refusal(state.refused)
        for name in (*_DRIVER_CALLS, *cublas.FUNCTIONS):
            if _module().address(f"to.{name}") == state.call:
                return (self._gpu.error if name in _DRIVER_CALLS else cublas.error)(name, state.code)
        return DeviceError("compiled code named a stream, an event, a kernel or a cuBLAS that does not exist")


# `append` and `pop` are atomic, so threads need no lock.
_idle: list[Session] = []


def _free_idle_memory() -> None:
    taken = []
    try:
        while True:
            taken.append(_idle.pop())
            taken[-1]._free_memory()
    except IndexError:
        pass
    finally:
        _idle.extend(taken)


memory.RELIEFS.append(_free_idle_memory)
_relieve = ctypes.CFUNCTYPE(None)(memory.relieve)


def _blocks(address: int) -> Iterator[_Block]:
    while address:
        block = _Block.from_address(address)
        yield block
        address = block.next


@functools.cache
def _link(library: ctypes.CDLL, names: tuple[str, ...]) -> None:
    for name in names:
        _fill(f"to.{name}", getattr(library, name))


def _fill(variable: str, function: Any) -> None:
    c_void_p.from_address(_module().address(variable)).value = ctypes.cast(function, c_void_p).value


@once
def _link_driver() -> None:
    _link(driver.load().library, _DRIVER_CALLS)
    _fill("relieve", _relieve)


@once
def _entry_points() -> dict[str, Callable[..., Any]]:
    return {
        name: ctypes.CFUNCTYPE(result, c_void_p, *[c_int64] * count)(_module().address(f"prong_cuda_{name}"))
        for name, (result, count) in _ENTRY_POINTS.items()
    }


@once
def _module() -> loader.NativeModule:
    heap = {"heap_offset": _State.live.offset, "slack_shift": 2, "cached_blocks": 2**62}
    codes = {"event_flags": driver.EVENT_DISABLE_TIMING, "out_of_memory": driver.OUT_OF_MEMORY}
    batch = {"slots": graphs.SLOTS, "slot_words": graphs.SLOT_WORDS}
    pinning = {"pinned_bytes": PINNED_BYTES, "device_ordinal": driver.POINTER_DEVICE_ORDINAL}
    files = "heap.ll cuda/session.ll cuda/device_heap.ll cuda/graphs.ll"
    return loader.load(loader.source_of(files, **heap, **codes, **batch, **pinning))
