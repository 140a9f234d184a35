"""Counting, clearing and trimming touch Prong's files and no others."""

import os

import pytest

from prong import cache
from prong.cache import housekeeping
from systems import posix

A, B, C = (letter * 40 for letter in "abc")


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.setenv("PRONG_CACHE_DIR", str(tmp_path))

    def put(name, size=10, time=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(size))
        os.utime(path, time and (time, time))
        return path

    return put


@posix
def test_only_prongs_files_are_counted_and_cleared(put, tmp_path):
    ours = [put(f"variants/{A}/{B}"), put(f"cuda/{C}.cubin", 5)]
    others = [put("notes.txt"), put(A), put(f"objects/{A}"), put("cuda/kernel.cu"), put("variants/mine/notes.txt")]
    (tmp_path / "runtime").symlink_to(tmp_path / "objects")
    (tmp_path / "cuda" / "link").symlink_to(tmp_path / "objects")
    assert cache.usage() == cache.clear() == (2, 15)
    assert cache.usage() == cache.clear() == (0, 0)
    assert all(path.exists() for path in others)
    assert not any(path.exists() for path in [*ours, ours[0].parent])


def test_a_missing_folder_is_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PRONG_CACHE_DIR", str(tmp_path / "absent"))
    assert cache.usage() == cache.clear() == (0, 0)


def test_trimming_removes_the_oldest_of_any_kind_and_what_killed_writers_left(put):
    files = [put(f"cuda/{A}.cubin", time=1), put(f"entries/{A}", time=2), put(f"cuda/{B}.cubin", time=3)]
    files += [put(f"entries/{B}.tmp", time=4), put(f"entries/{C}.tmp")]
    housekeeping.trim(25)
    assert [path.exists() for path in files] == [False, False, True, False, True]
