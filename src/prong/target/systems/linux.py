"""Linux, on x86-64 and ARM."""

import ctypes
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from prong.target.systems.posix import Posix

_OWN_GROUPS, _GROUPS = "/proc/self/cgroup", "/sys/fs/cgroup"
_CACHE_SIZE = "/sys/devices/system/cpu/cpu0/cache/index2/size"


class Linux(Posix):
    name = "Linux"
    machines = ("x86_64", "aarch64")
    openblas_buffers = 128

    def usable_cores(self) -> int:
        return min([len(os.sched_getaffinity(0)), *_quotas()])

    def cache_bytes(self) -> int | None:
        kilobytes = _read(_CACHE_SIZE).strip().removesuffix("K")
        return int(kilobytes) * 1024 if kilobytes.isdecimal() else None

    def runtime_constants(self) -> dict[str, object]:
        own = {"default_environment": "inttoptr (i64 -1 to ptr)", "declarations": "", "errno": "__errno_location"}
        return super().runtime_constants() | own

    def c_library_release(self) -> str:
        with suppress(ValueError, OSError):
            return str(os.confstr("CS_GNU_LIBC_VERSION"))
        return "not glibc"

    def library_options(self, name: str, exported: Sequence[str], folder: Path) -> list[str]:
        """It is never unloaded, since its threads sleep in its code."""
        (folder / "symbols").write_text(f"{{ global: {' '.join(f'{own};' for own in exported)} local: *; }};", "utf-8")
        linker = f"-Wl,-soname,{name},--version-script=symbols,-z,nodelete,-z,noexecstack,-z,defs"
        return ["-shared", linker, "-pthread", "-lm", "-ldl"]

    def release_free_memory(self) -> None:
        """glibc keeps the pages of freed blocks that lie below a live one."""
        if trim := self.c_function("malloc_trim"):
            ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t)(trim)(0)


def _quotas() -> Iterator[int]:
    """In cores, those of the process's control groups and of the groups above them, under either version."""
    for line in _read(_OWN_GROUPS).splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        parts = path.rstrip("/").split("/")
        for depth in range(len(parts)):
            folder = os.path.join(_GROUPS, controllers, *parts[: depth + 1])
            with suppress(ValueError):  # no file, or no limit
                quota, period = (int(word) for name in names for word in _read(os.path.join(folder, name)).split())
                if quota > 0 and period > 0:
                    yield math.ceil(quota / period)


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
