"""Scratch memory for one call at a time. It is kept between calls, because fresh pages cost more than most loops."""

import numpy as np

from prong.runtime.heap import Heaps

_ALIGNMENT = 64
_MOST_KEPT = 2**30


class Workspace:
    def __init__(self) -> None:
        self.arena, self.size = 0, 0
        self._memory: object = None
        self._heaps: Heaps | None = None

    def heaps_for(self, threads: int) -> Heaps:
        if self._heaps is None or self._heaps.count < threads:
            self._heaps = Heaps(threads)
        return self._heaps

    def grow(self, size: int) -> bool:
        """Whether the arena now has this many bytes."""
        if size > self.size:
            self._memory, self.size = None, 0
            try:
                self._memory = memory = np.empty(size + _ALIGNMENT, np.uint8)
            except (MemoryError, ValueError, OverflowError):
                return False
            self.arena, self.size = memory.ctypes.data + -memory.ctypes.data % _ALIGNMENT, size
        return True


_IDLE: list[Workspace] = []  # `append` and `pop` are atomic, so threads need no lock


def borrow() -> Workspace:
    try:
        return _IDLE.pop()
    except IndexError:
        return Workspace()


def give_back(workspace: Workspace) -> None:
    if workspace.size + sum(idle.size for idle in tuple(_IDLE)) <= _MOST_KEPT:
        _IDLE.append(workspace)
