"""Scratch memory for one call at a time. It is kept between calls, because fresh pages cost more than most loops."""

import ctypes

import numpy as np

from prong.runtime.heap import Heaps
from prong.runtime.machine import CACHE_LINE

_MOST_KEPT = 2**30


class ArenaRefused(MemoryError):
    """The GPU has no room for a call's arena. Nothing has run."""


class Workspace(ctypes.Structure):
    """Its fields are those of `%Workspace` in `entry.ll`."""

    _fields_ = tuple((name, ctypes.c_uint64) for name in ("arena", "size", "heaps_address", "heap_count"))
    arena: int
    size: int
    heap_count: int
    heaps: Heaps
    _memory: object

    def heaps_for(self, threads: int) -> Heaps:
        if self.heap_count < threads:
            self.heaps = Heaps(threads)
            self.heaps_address, self.heap_count = self.heaps.address, threads
        return self.heaps

    def grow(self, size: int) -> bool:
        """Whether the arena now has this many bytes."""
        if size > self.size:
            self._memory, self.size = None, 0
            try:
                self._memory = memory = np.empty(size + CACHE_LINE, np.uint8)
            except (MemoryError, ValueError, OverflowError):
                return False
            self.arena, self.size = memory.ctypes.data + -memory.ctypes.data % CACHE_LINE, size
        return True


# `append` and `pop` are atomic, so threads need no lock. A forked child just lacks the workspaces that were in use.
IDLE: list[Workspace] = []


def borrow() -> Workspace:
    try:
        return IDLE.pop()
    except IndexError:
        return Workspace()


def give_back(workspace: Workspace) -> None:
    if workspace.size + sum(idle.size for idle in tuple(IDLE)) <= _MOST_KEPT:
        IDLE.append(workspace)
