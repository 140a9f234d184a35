"""A cache that is damaged, full, read-only or not private costs a recompile and at most one warning."""

import ctypes
import errno
import os
import warnings

import numpy as np
import pytest

import prong
from prong.cache import store
from systems import posix, windows

NAME, OTHER_NAME = (f"entries/{letter * 40}" for letter in "ab")


def triple(a):
    return a * 3


def warnings_from_calls(count=2):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(count):
            assert prong.jit(triple)(np.ones(2)).tolist() == [3, 3]
    return [str(warning.message) for warning in caught]


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


DAMAGE = {
    "flipped": lambda data: data[:-50] + bytes([data[-50] ^ 1]) + data[-49:],
    "truncated": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_files_are_replaced(damage, folder, monkeypatch):
    assert warnings_from_calls() == []
    for path in files_in(folder):
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    (message,) = warnings_from_calls()
    assert "damaged" in message
    monkeypatch.setattr(store, "_has_warned", False)
    monkeypatch.setattr("prong.compiler.translation.translate", None)
    assert warnings_from_calls() == []


def test_a_file_under_another_name_is_not_used(folder):
    store.write(NAME, b"code")
    (folder / NAME).rename(folder / OTHER_NAME)
    with pytest.warns(RuntimeWarning, match="damaged"):
        assert store.read(OTHER_NAME) is None


@posix
def test_a_write_that_runs_out_of_room_leaves_nothing(folder):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        (message,) = warnings_from_calls()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot write" in message
    assert files_in(folder) == []


def test_a_read_only_cache_still_serves(folder, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    warnings_from_calls(1)
    for change in ("mkdir", "utime", "replace"):  # permissions would not stop root
        monkeypatch.setattr(os, change, refuse)
    with pytest.warns(RuntimeWarning, match="Read-only"):
        assert prong.jit(triple)(2) == 6
    monkeypatch.setattr("prong.compiler.translation.translate", None)
    assert warnings_from_calls() == []


def test_a_file_in_the_place_of_the_folder(folder):
    folder.write_text("mine")
    assert len(warnings_from_calls()) == 1
    assert folder.read_text() == "mine"


@posix
def test_the_folder_is_private_whatever_the_umask(folder):
    before = os.umask(0)
    try:
        assert warnings_from_calls(1) == []
    finally:
        os.umask(before)
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")])


@posix
@pytest.mark.parametrize("flaw", ["folder", "file", "owner"])
def test_what_others_can_write_is_not_read(flaw, folder, monkeypatch):
    store.write(NAME, b"code")
    assert store.read(NAME) == b"code"
    if flaw == "owner":
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    else:
        (folder if flaw == "folder" else folder / NAME).chmod(0o770)
    with pytest.warns(RuntimeWarning, match="does not use its cache"):
        assert store.read(NAME) is None


@windows
@pytest.mark.parametrize("part", ["", NAME])
def test_what_everyone_can_write_on_windows_is_not_read(part, folder):
    store.write(NAME, b"code")
    assert store.read(NAME) == b"code"
    security, descriptor, access_list = ctypes.WinDLL("advapi32"), ctypes.c_void_p(), 4
    security.ConvertStringSecurityDescriptorToSecurityDescriptorW("D:(A;;FA;;;WD)", 1, ctypes.byref(descriptor), None)
    assert security.SetFileSecurityW(str(folder / part), access_list, descriptor)
    with pytest.warns(RuntimeWarning, match="other users can write"):
        assert store.read(NAME) is None


def test_a_file_that_is_being_read_can_be_written_again(folder):
    store.write(NAME, b"code")
    with (folder / NAME).open("rb"), warnings.catch_warnings(action="error"):
        store.write(NAME, b"code")
    assert store.read(NAME) == b"code" and len(files_in(folder)) == 1


def test_the_least_recently_used_files_make_room(folder, monkeypatch):
    monkeypatch.setenv("PRONG_CACHE_MB", "1")
    names = [f"entries/{k:040}" for k in range(5)]
    for k, name in enumerate(names):
        store.write(name, bytes(300_000))
        os.utime(folder / name, (k, k))
        store.mark_used(names[0])
        assert prong.cache.usage()[1] <= 10**6
    assert [(folder / name).exists() for name in names] == [True, False, False, True, True]


def test_a_group_is_bounded(folder):
    for k in range(70):
        store.write(f"variants/{'a' * 40}/{k:040}", b"")
    assert prong.cache.usage()[0] == 64


def test_a_wrong_size_limit_is_named(folder, monkeypatch):
    monkeypatch.setenv("PRONG_CACHE_MB", "1GB")
    with pytest.raises(ValueError, match=r"PRONG_CACHE_MB must be a whole number .* not '1GB'"):
        prong.jit(triple)(1)
