"""Scratch memory for one call at a time. It is kept between calls, because fresh pages cost more than most loops.

A sweep makes each workspace look empty to the native entries, so the next call that needs it comes through Python and
says how much it needs. One that still looks empty at the following sweep is dropped, and one of which less than half
was needed is made smaller. Calls thus keep no record of their own.
"""

import ctypes
import weakref
from contextlib import suppress

import numpy as np

from prong.runtime import sweeper
from prong.runtime.heap import Heaps
from prong.target.description import CACHE_LINE

_MOST_KEPT = 2**30


class ArenaRefused(MemoryError):
    """The GPU has no room for a call's arena. Nothing has run."""


class Workspace(ctypes.Structure):
    """Its fields are those of `%Workspace` in `entry.ll`."""

    _fields_ = tuple((name, ctypes.c_uint64) for name in ("arena", "size", "heaps_address", "heap_count"))
    arena: int
    size: int  # the most that a call has needed since the last sweep
    heap_count: int
    heaps: Heaps | None = None
    capacity = 0
    is_oversized = False
    _memory: object

    def heaps_for(self, threads: int) -> Heaps:
        if self.heaps is None or self.heap_count < threads:
            self.heaps = Heaps(threads)
            self.heaps_address, self.heap_count = self.heaps.address, threads
        return self.heaps

    def grow(self, size: int) -> bool:
        """Whether the arena now has this many bytes."""
        if not self.heap_count:
            self.heaps = None  # with the blocks that they kept
        if size > self.capacity or self.is_oversized:
            self._memory, self.size, self.capacity, self.is_oversized = None, 0, 0, False
            try:
                self._memory = memory = np.empty(size + CACHE_LINE, np.uint8)
            except (MemoryError, ValueError, OverflowError):
                return False
            self.arena, self.capacity = memory.ctypes.data + -memory.ctypes.data % CACHE_LINE, size
            sweeper.STATE.bytes += size
        self.size = max(self.size, size)
        return True

    def sweep(self) -> bool:
        """Says whether it needs another. A call may be using it, so nothing that it owns is freed here."""
        if self.size or self.heap_count:
            self.is_oversized = 2 * self.size < self.capacity
            self.size = self.heap_count = 0
            return self.capacity >= sweeper.LEAST_BYTES
        with suppress(ValueError):  # a call has it
            IDLE.remove(self)
            _drop(self)
            return False
        return True


# `append` and `pop` are atomic, so threads need no lock. A forked child just lacks the workspaces that were in use.
IDLE: list[Workspace] = []
_ALL: weakref.WeakValueDictionary[int, Workspace] = weakref.WeakValueDictionary()


def borrow() -> Workspace:
    try:
        return IDLE.pop()
    except IndexError:
        workspace = Workspace()
        _ALL[id(workspace)] = workspace
        return workspace


def give_back(workspace: Workspace) -> None:
    if workspace.capacity + sum(idle.capacity for idle in tuple(IDLE)) <= _MOST_KEPT:
        IDLE.append(workspace)
    else:
        _drop(workspace)
    sweeper.start_if_due()


def _drop(workspace: Workspace) -> None:
    """A traceback may keep it alive, and it would then seem to be in use for ever."""
    _ALL.pop(id(workspace), None)


def _sweep() -> bool:
    return any([workspace.sweep() for reference in _ALL.valuerefs() if (workspace := reference()) is not None])


sweeper.SWEEPS.append(_sweep)
