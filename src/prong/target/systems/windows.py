"""Windows on x86-64."""

import ctypes
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p, c_wchar_p
from functools import cache
from pathlib import Path

from prong.target.systems.base import NotPrivate, System, address_in

assert sys.platform == "win32"

# Libraries of our own, since those of `ctypes.windll` share their prototypes with the whole process.
_KERNEL, _SECURITY, _C = ctypes.WinDLL("kernel32"), ctypes.WinDLL("advapi32"), ctypes.CDLL("ucrtbase")
_KERNEL.VirtualAlloc.restype = _KERNEL.GetCurrentProcess.restype = c_void_p
_C.getenv.restype = ctypes.c_char_p
_LIBRARIES = (_C, _KERNEL, ctypes.WinDLL("ntdll"))
_NAMES = {"time": "_time64", "getpid": "_getpid"}

_COMMIT, _RESERVE, _RELEASE, _READ_WRITE = 0x1000, 0x2000, 0x8000, 4
_CACHE_RELATION, _RELATION_WORDS = 2, 4
_FILE_OBJECT, _OWNER_AND_ACCESS_LIST, _TOKEN_USER = 1, 0x1 | 0x4, 1
_OWN_TOKEN = c_void_p(-4)  # as `GetCurrentProcessToken` gives it
_ALLOWS, _ONLY_FOR_CHILDREN = 0, 0x8
_WRITING = 0x2 | 0x4 | 0x40000 | 0x80000 | 0x10000000 | 0x40000000  # data, appending, the list, the owner; generic
# The system, administrators and two names for the owner. An app's container, S-1-15, has no more rights than its user.
_TRUSTED = ("S-1-5-18", "S-1-5-32-544", "S-1-3-0", "S-1-3-4")


class Windows(System):
    name = "Windows"
    machines = ("amd64",)
    runtime_file = "windows.ll"
    library_suffix = ".dll"
    invalid_flag = 0x10
    commits_memory = True

    def usable_cores(self) -> int:
        own, everything = c_size_t(), c_size_t()
        _KERNEL.GetProcessAffinityMask(c_void_p(_KERNEL.GetCurrentProcess()), byref(own), byref(everything))
        is_limited = own.value and own.value != everything.value  # a mask covers only 64 cores
        return own.value.bit_count() if is_limited else super().usable_cores()

    def memory_bytes(self) -> int:
        status = (c_uint64 * 8)(64)  # a MEMORYSTATUSEX, which begins with its size
        _KERNEL.GlobalMemoryStatusEx(status)
        return int(status[1])

    def cache_bytes(self) -> int | None:
        size = c_uint32()
        _KERNEL.GetLogicalProcessorInformation(None, byref(size))
        records = (c_uint64 * _RELATION_WORDS * (size.value // (8 * _RELATION_WORDS)))()
        _KERNEL.GetLogicalProcessorInformation(records, byref(size))
        caches = (cache for _, relation, cache, _ in records if relation % 2**32 == _CACHE_RELATION)
        return next((cache >> 32 for cache in caches if cache % 2**8 == 2), None)

    def c_function(self, name: str) -> int | None:
        return next(filter(None, (address_in(library, _NAMES.get(name, name)) for library in _LIBRARIES)), None)

    def c_library_release(self) -> str:
        return str(tuple(sys.getwindowsversion()))

    @contextmanager
    def native_variable(self, name: str, value: str) -> Iterator[None]:
        """A library may have either of the two C runtimes, and each keeps its own copy."""
        before, runtimes = _C.getenv(name.encode()) or b"", (_C, ctypes.CDLL("msvcrt"))
        for runtime in runtimes:
            runtime._putenv(f"{name}={value}".encode())
        try:
            yield
        finally:
            for runtime in runtimes:
                runtime._putenv(name.encode() + b"=" + before)

    def untouched_pages(self, size: int) -> tuple[int, object]:
        if size >= 2**63 or not (address := _KERNEL.VirtualAlloc(None, c_size_t(size), _RESERVE, _READ_WRITE)):
            raise OSError(f"cannot reserve {size} bytes")
        owner = c_void_p(address)
        weakref.finalize(owner, _KERNEL.VirtualFree, c_void_p(address), c_size_t(0), _RELEASE)
        return address, owner

    def commit(self, address: int, size: int) -> None:
        if not _KERNEL.VirtualAlloc(c_void_p(address), c_size_t(size), _COMMIT, _READ_WRITE):
            raise MemoryError(f"Unable to allocate {size} bytes for lists, dicts and other objects")

    def require_private(self, path: Path) -> None:
        owner, entries, whole = c_void_p(), c_void_p(), c_void_p()
        parts = byref(owner), None, byref(entries), None, byref(whole)
        if error := _SECURITY.GetNamedSecurityInfoW(os.fspath(path), _FILE_OBJECT, _OWNER_AND_ACCESS_LIST, *parts):
            raise ctypes.WinError(error)
        try:
            if not _is_trusted(owner.value):
                raise NotPrivate(f"{path} belongs to another user")
            if not entries.value or not all(map(_is_trusted, _writers_in(entries.value))):
                raise NotPrivate(f"other users can write to {path}")
        finally:
            _KERNEL.LocalFree(whole)


def _writers_in(access_list: int) -> Iterator[int]:
    """The addresses of their identifiers."""
    entry = c_void_p()
    for position in range(ctypes.c_uint16.from_address(access_list + 4).value):
        _SECURITY.GetAce(c_void_p(access_list), position, byref(entry))
        assert entry.value
        (kind, flags), rights = ctypes.string_at(entry.value, 2), c_uint32.from_address(entry.value + 4).value
        if kind == _ALLOWS and not flags & _ONLY_FOR_CHILDREN and rights & _WRITING:
            yield entry.value + 8


def _is_trusted(identifier: int | None) -> bool:
    name = _text_of(identifier)
    return name in (*_TRUSTED, _user()) or name.startswith("S-1-15-")


def _text_of(identifier: int | None) -> str:
    text = c_wchar_p()
    if not _SECURITY.ConvertSidToStringSidW(c_void_p(identifier), byref(text)):
        return "nobody"
    try:
        return str(text.value)
    finally:
        _KERNEL.LocalFree(text)


@cache
def _user() -> str:
    record = (c_void_p * 16)()  # the address of the identifier, its attributes, and the identifier
    if not _SECURITY.GetTokenInformation(_OWN_TOKEN, _TOKEN_USER, record, ctypes.sizeof(record), byref(c_uint32())):
        raise OSError("the user of this process is not known")
    return _text_of(record[0])
