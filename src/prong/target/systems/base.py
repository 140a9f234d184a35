"""What Prong needs of an operating system."""

import ctypes
import os
import sys
import sysconfig
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO


class System:
    """As it stands, one for which nothing is compiled."""

    name = sys.platform
    machines: tuple[str, ...] = ()  # the processors that are supported, as `sysconfig` names them
    runtime_file = ""  # in `runtime/systems`: the threads, the clock and the memory of native code
    library_suffix = ".so"
    openblas_buffers = 50  # the fewest that any build has
    invalid_flag = 1  # C's FE_INVALID
    can_export = False
    commits_memory = False  # a range of addresses cannot be used before `commit`

    def machine(self) -> str:
        return sysconfig.get_platform().rpartition("-")[2]

    def why_unsupported(self) -> str | None:
        if self.machine() in self.machines and sys.maxsize > 2**32 and sys.implementation.name == "cpython":
            return None
        return (
            f"Prong cannot compile for {sys.implementation.name} on {sysconfig.get_platform()}: it supports "
            "64-bit CPython on Linux (x86-64 and ARM), Windows (x86-64) and macOS (ARM)"
        )

    # The machine

    def usable_cores(self) -> int:
        return os.cpu_count() or 1

    def memory_bytes(self) -> int:
        raise NotImplementedError

    def cache_bytes(self) -> int | None:
        """Of a core's second level."""
        return None

    # Native code

    def runtime_constants(self) -> dict[str, object]:
        """The dollar names of `runtime_file`."""
        return {}

    def c_function(self, name: str) -> int | None:
        """Its address in the C library that CPython itself calls, or in the system's own."""
        raise NotImplementedError

    def c_library_release(self) -> str:
        """A folded constant may hold what that library gave."""
        raise NotImplementedError

    def native_variable(self, name: str, value: str) -> AbstractContextManager[None]:
        """Set it for the libraries that are loaded meanwhile. `os.environ` never shows it."""
        raise NotImplementedError

    def on_fork(self, **handlers: Callable[[], object]) -> None:
        """As `os.register_at_fork`."""

    def library_options(self, name: str, exported: Sequence[str], folder: Path) -> list[str]:
        """For `cc`, run in `folder`, to link a shared library that shows only these symbols."""
        raise NotImplementedError

    # Memory

    def untouched_pages(self, size: int) -> tuple[int, object]:
        """The address of a range that takes no memory, and what keeps it. Raises `OSError`."""
        raise NotImplementedError

    def commit(self, address: int, size: int) -> None:
        """Make a part of what `prong_reserve` gave usable. Raises `MemoryError`."""

    def release_free_memory(self) -> None:
        """That which `malloc` keeps."""

    # Files

    def open_private(self, path: Path) -> BinaryIO:
        """For reading, as `require_private` allows."""
        self.require_private(path)
        return path.open("rb")

    def require_private(self, path: Path) -> None:
        """Raise `NotPrivate` if another user could have written it."""
        raise NotPrivate(f"nothing is known of who can write to {path}")

    def changed_at(self, status: os.stat_result) -> int:
        """When a file was last changed, in nanoseconds."""
        return status.st_mtime_ns


class NotPrivate(OSError):
    pass


def address_in(library: ctypes.CDLL, name: str) -> int | None:
    try:
        return ctypes.cast(library[name], ctypes.c_void_p).value
    except AttributeError:
        return None
