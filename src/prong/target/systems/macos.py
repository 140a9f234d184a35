"""macOS on ARM. This is written from Apple's documentation, and has never run."""

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

from prong.target.systems.posix import Posix


class MacOS(Posix):
    name = "macOS"
    machines = ("arm64",)
    library_suffix = ".dylib"

    def cache_bytes(self) -> int | None:
        """The fastest cores share theirs."""
        size, cores = _sysctl("hw.perflevel0.l2cachesize"), _sysctl("hw.perflevel0.cpusperl2")
        return size // cores if cores else None

    def runtime_constants(self) -> dict[str, object]:
        return super().runtime_constants() | {
            "default_environment": "@_FE_DFL_ENV",
            "declarations": "@_FE_DFL_ENV = external constant i8",
            "errno": "__error",
        }

    def c_library_release(self) -> str:
        return os.uname().version

    def library_options(self, name: str, exported: Sequence[str], folder: Path) -> list[str]:
        return [
            "-dynamiclib",
            "-mmacosx-version-min=11.0",
            f"-Wl,-install_name,@rpath/{name}",
            *(f"-Wl,-exported_symbol,_{own}" for own in exported),
        ]


def _sysctl(name: str) -> int:
    """0 if there is no such number. One of four bytes fills the low half."""
    value, size = ctypes.c_uint64(), ctypes.c_size_t(8)
    ctypes.CDLL(None).sysctlbyname(name.encode(), ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t(0))
    return value.value
