"""What Linux and macOS have in common."""

import ctypes
import mmap
import os
import signal
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from prong.target.systems.base import NotPrivate, System, address_in


class Posix(System):
    runtime_file = "posix.ll"
    can_export = True

    def machine(self) -> str:
        return os.uname().machine  # a build for several names them all

    def memory_bytes(self) -> int:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

    def runtime_constants(self) -> dict[str, object]:
        return {
            "clock": time.CLOCK_MONOTONIC,
            "set_mask": int(signal.SIG_SETMASK),
            "page_bytes": mmap.PAGESIZE,
            "huge_pages": getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL),
            "lazy_free": getattr(mmap, "MADV_FREE", mmap.MADV_NORMAL),
        }

    def c_function(self, name: str) -> int | None:
        return address_in(ctypes.CDLL(None), name)

    @contextmanager
    def native_variable(self, name: str, value: str) -> Iterator[None]:
        before = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p)(("getenv", ctypes.CDLL(None)))(name.encode())
        os.putenv(name, value)
        try:
            yield
        finally:
            if before is None:
                os.unsetenv(name)
            else:
                os.putenv(name, before)

    def on_fork(self, **handlers: Callable[[], object]) -> None:
        os.register_at_fork(**handlers)

    def untouched_pages(self, size: int) -> tuple[int, object]:
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE, mmap.PROT_READ)
        return np.frombuffer(pages, np.uint8).ctypes.data, pages

    def open_private(self, path: Path) -> BinaryIO:
        """It is the open file that is judged, so nobody can swap it meanwhile."""
        with ExitStack() as on_error:
            file = on_error.enter_context(open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb"))
            _require_private(path, os.fstat(file.fileno()))
            on_error.pop_all()
        return file

    def require_private(self, path: Path) -> None:
        _require_private(path, path.stat())

    def changed_at(self, status: os.stat_result) -> int:
        return status.st_ctime_ns  # which no program can set back


def _require_private(path: Path, status: os.stat_result) -> None:
    if status.st_uid != os.geteuid():
        raise NotPrivate(f"{path} belongs to another user")
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise NotPrivate(f"other users can write to {path}, which `chmod go-w` would stop")
